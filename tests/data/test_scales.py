import numpy as np
import pytest


def codes(responses):
    return ["".join(item.codes) for item in responses.items]


@pytest.mark.parametrize("lowest", [0, 1, -1, -2])
def test_codes_may_start_anywhere(read, clean, lowest):
    assert read(clean.set_index("id") - 1 + lowest).digest == read(clean).digest


@pytest.mark.parametrize("pair", [(1, 2), (False, True), ("No", "YES"), ("FALSE", "TRUE")])
def test_binary_codes(read, simulate, pair):
    frame = simulate(100, [2] * 5, lowest=0)
    np.testing.assert_array_equal(read.matrix(read(frame.map(lambda k: pair[k]))), frame)


@pytest.mark.parametrize(
    "categories", [[3, 3, 7, 7, 7], [7, 3, 3, 3, 3], [5, 5, 2, 5, 5], [2] * 6 + [3, 4]]
)
def test_mixed_scales_keep_their_own_categories(read, simulate, categories):
    responses = read(simulate(300, categories))
    assert responses.patterns.structure.n_categories.tolist() == categories


def test_scales_that_start_at_different_codes(read, simulate):
    frame = simulate(400, [11, 11, 11, 5, 5], lowest=0)
    frame[["q4", "q5"]] += 1
    assert codes(read(frame))[3:] == ["12345", "12345"]


def test_unused_ends(read, simulate):
    frame = simulate(40, [5] * 6)
    frame["q1"] = frame["q1"].replace({1: 3}).mask(frame.index == 0, 2)
    frame["q2"] = frame["q2"].clip(upper=4)
    # Scores count from the scale's lowest code. An unused top code needs no threshold.
    assert codes(read(frame))[:2] == ["12345", "1234"]
    assert codes(read(frame, levels="1,2,3,4,5"))[:2] == ["12345", "12345"]
    turned = read(frame.assign(q1=6 - frame["q1"], q2=6 - frame["q2"]), reverse="q1,q2")
    assert codes(turned)[:2] == ["54321", "5432"]
    assert turned.digest == read(frame).digest


def test_a_short_scale_is_reversed_on_its_own_range(read, simulate):
    frame = simulate(30, [3, 7, 7, 7, 7])
    assert codes(read(frame.assign(q1=4 - frame["q1"]), reverse="q1"))[0] == "321"


def test_split(read, clean):
    expected = (clean.drop(columns="id") >= 4).astype(int)
    levels = "Never,Rarely,Sometimes,Often,Always"
    for responses in (
        read(clean, split=4),
        read("labels.csv", levels=levels, split="often"),
        read("reverse_keyed.csv", reverse="rested", split=4),
    ):
        np.testing.assert_array_equal(read.matrix(responses), expected)
    for split in (1, 6, "often"):
        assert "--split must be" in read.refusal(clean, split=split)


def test_reversing_before_a_split_needs_the_ends(read, saved, clean):
    clean["calm"] = clean["calm"].clip(lower=2)
    path = saved(clean.assign(calm=6 - clean["calm"]))
    assert read.mended(path, reverse="calm", split=3).digest == read(clean, split=3).digest


@pytest.mark.parametrize("points", [(-0.25, 0, 1), (0, 0.25, 1), (0, 50, 100)])
def test_spaced_codes_gain_no_empty_or_missing_category(read, saved, simulate, points):
    frame = simulate(400, [3] * 6, lowest=0)
    frame = frame.mask(np.random.default_rng(0).random(frame.shape) < 0.05)
    responses = read.mended(saved(frame.replace(dict(enumerate(points))).fillna(999)))
    np.testing.assert_array_equal(read.matrix(responses), frame.fillna(-1))
