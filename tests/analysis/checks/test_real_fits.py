"""A quick, seeded part of benchmarks/studies/checks.py, through Stan."""

import runpy

import pandas as pd
import pytest

from helpers import DATA, ROOT, quick

STUDY = runpy.run_path(str(ROOT / "benchmarks" / "studies" / "checks.py"))


def test_little_is_flagged_when_the_model_is_true():
    runs = [STUDY["false_alarms"](model, 10, 0) for model in ("fishburn2", "fishburn4", "pcm")]
    rates = pd.DataFrame(runs).mean()
    assert (rates[["Items", "Persons", "Pairs"]] <= 0.07).all()
    assert rates["Persons"] > 0.02


@pytest.mark.parametrize("fault", ["flat item", "dependent pair", "second dimension"])
def test_a_planted_fault_is_found(fault):
    assert list(STUDY["findings"]("fishburn1", 10, 0, fault).values()) == [True]


def test_the_miskeyed_item_of_sat12_is_flagged():
    fit = quick(
        DATA / "sat12_raw.csv", key=DATA / "sat12_key.csv", missing="8", checks=True, seed=1
    )
    item = fit.checks.item_fit.set_index("item").loc["Item.32"]
    assert item["flagged"]
    assert item["item_rest"] < item["item_rest_lower"]
