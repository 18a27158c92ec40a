"""The reader recognises adaptive tests, and judges the direction of their items soundly."""

from functools import partial

import numpy as np
import pandas as pd
import pytest
from analysis.checks.designs import ADAPTIVE, FIXED, Bank, administer, frame_of, item_by_item

from irtfish.data import adaptation
from irtfish.data.options import Reading
from irtfish.data.read import read_responses

from numpy_models import simulate as ordinary_test

pytestmark = pytest.mark.filterwarnings("error")

BANKS = [("fishburn1", False), ("fishburn1", True), ("grm", True)]


def simulated(design, model="fishburn1", slopes=False, persons=1000, n_items=60, fault=None):
    rng = np.random.default_rng(1)
    bank = Bank.of(model, rng, n_items, slopes)
    return frame_of(administer(design, bank, rng, persons, fault))


def noticed(responses, words):
    return any(words in notice for notice in responses.notices)


@pytest.mark.parametrize(("model", "slopes"), BANKS)
@pytest.mark.parametrize("design", ADAPTIVE)
def test_an_adaptive_test_is_recognised_and_no_item_is_doubted(read, design, model, slopes):
    responses = read(simulated(ADAPTIVE[design], model, slopes))
    assert noticed(responses, "adaptive test")
    assert not noticed(responses, "direction")


def test_a_long_test_from_a_large_bank_is_recognised(read):
    design = partial(item_by_item, length=40, nearest=True, among=10)
    assert noticed(read(simulated(design, n_items=500)), "adaptive test")


@pytest.mark.parametrize(("model", "slopes"), BANKS)
@pytest.mark.parametrize("design", FIXED)
def test_other_missing_responses_are_not_taken_for_adaptation(read, design, model, slopes):
    assert not noticed(read(simulated(FIXED[design], model, slopes)), "adaptive test")


@pytest.mark.parametrize("design", ["few missing", "most missing", "booklets", "aimed forms"])
def test_many_reversed_items_are_not_taken_for_adaptation(read, design):
    frame = simulated(FIXED[design], "grm", n_items=24)
    frame.iloc[:, ::2] = 3 - frame.iloc[:, ::2]
    assert "against the other items" in read.refusal(frame)
    assert not noticed(read(frame, keep="*"), "adaptive test")


@pytest.mark.parametrize("design", [*ADAPTIVE, "most missing", "booklets", "aimed forms"])
def test_an_item_that_was_reversed_afterwards_is_refused(read, design):
    frame = simulated((ADAPTIVE | FIXED)[design], persons=2000)
    assert "reverse=('i28',)" in read.refusal(frame.assign(i28=1 - frame["i28"]))


def test_long_and_counted_data_are_recognised_too(read):
    wide = pd.read_csv(read.inputs / "adaptive.csv")
    long = wide.rename_axis("id").reset_index().melt("id", var_name="item", value_name="resp")
    assert noticed(read(long.dropna().sample(frac=1, random_state=1)), "adaptive test")
    many = simulated(ADAPTIVE["stages 1-2"], persons=20_000, n_items=12)
    counted = many.value_counts(dropna=False).reset_index(name="n")
    assert noticed(read(counted, count="n"), "adaptive test")


def test_hundreds_of_elective_items_are_not_taken_for_adaptation(read, simulate):
    """Cohorts take different courses, and some persons rate few of theirs."""
    rng = np.random.default_rng(0)
    frame = simulate(3000, [5] * 500, slopes=0.6)
    offered = rng.integers(0, 25, (3000, 1)) == np.arange(500) // 20
    rated = rng.random(frame.shape) < rng.beta(2, 0.6, (3000, 1))
    shared = rng.random(frame.shape) < 0.004
    assert not noticed(read(frame.where(offered & rated | shared)), "adaptive test")


def test_a_short_booklet_that_shares_one_item_is_not_routing(read, simulate):
    frame = simulate(1500, [2] * 24, lowest=0, slopes=1).astype(float)
    frame.iloc[:150, 1:18] = frame.iloc[150:1300, 18:] = np.nan
    assert not noticed(read(frame), "adaptive test")


@pytest.mark.parametrize("items", [200, 1400])
def test_a_long_test_of_few_persons_with_random_gaps_is_not_adaptive(items):
    for seed in range(4):
        frame = ordinary_test("fishburn1", 30, items, seed, missing=0.1)[0]
        assert not adaptation.is_adaptive(read_responses(frame, Reading(keep="*")).patterns)
