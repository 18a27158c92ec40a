import numpy as np
import pytest


@pytest.mark.parametrize("cuts", [[15], [12, 18]])
@pytest.mark.parametrize("way", [1, -1])
def test_a_grade_from_the_sum(read, saved, simulate, cuts, way):
    frame = simulate(300, [4] * 6)
    grade = np.digitize(frame.sum(axis=1), cuts)
    path = saved(frame.assign(result=1 + (grade if way > 0 else len(cuts) - grade)))
    assert read.mended(path).digest == read(frame).digest
    assert len(read(path, keep="result").items) == 7


@pytest.mark.parametrize(("total", "cut"), [("sum", 13), ("mean", 2.5)])
def test_a_pass_mark_beside_missing_responses(read, simulate, total, cut):
    frame = simulate(400, [4] * 6).mask(np.random.default_rng(0).random((400, 6)) < 0.1)
    assert "decides ok" in read.refusal(frame.assign(ok=frame.agg(total, axis=1) > cut))


@pytest.mark.parametrize("persons", [15, 40, 400])
def test_steep_items_are_no_pass_marks(read, simulate, persons):
    for seed in range(10):
        frame = simulate(persons, [2] * 10, slopes=6, seed=seed)
        assert len(read(frame).items) == 10


@pytest.mark.parametrize("code", [0, 6])
def test_a_false_end_that_some_persons_favour_beside_a_reversed_item(read, saved, simulate, code):
    frame, rng = simulate(500, [5] * 8), np.random.default_rng(1)
    unsure = rng.random(frame.shape) < rng.beta(0.5, 5, (500, 1))
    path = saved(frame.assign(q2=6 - frame["q2"]).mask(unsure, code))
    assert read.mended(path).digest == read(frame.mask(unsure)).digest


@pytest.mark.parametrize("persons", [40, 300, 3000])
def test_a_rare_real_end_passes(read, simulate, persons):
    for seed in range(8):
        frame = simulate(persons, [9] * 6, slopes=0.8, seed=seed).clip(lower=4)
        assert len(read(frame).items) == 6


def test_filter_questions_and_stop_rules_are_no_pass_marks(read, simulate):
    frame = simulate(2000, [2] * 8, lowest=0)
    filtered = frame.astype(float)
    filtered.loc[frame["q1"] == 0, "q5":] = np.nan
    stopped = frame.where((1 - frame).cumsum(axis=1) - (1 - frame) == 0)
    assert [len(read(each).items) for each in (filtered, stopped)] == [8, 8]


def test_persons_who_favour_both_ends_make_neither_false(read):
    for seed in range(6):
        rng = np.random.default_rng(seed)
        latent = rng.normal(size=(1000, 1)) * 1.2 + rng.logistic(size=(1000, 10))
        latent *= rng.lognormal(0, 0.7, (1000, 1))
        assert len(read(1 + np.digitize(latent, [-2.5, -0.8, 0.8, 2.5])).items) == 10
