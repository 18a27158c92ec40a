"""The controls of a comparison, and what is concluded from them."""

import json
from dataclasses import replace
from functools import cache

import numpy as np
import pandas as pd
import pytest
from reporting.cases import saved, words

import irtfish

from helpers import quick, study
from numpy_models import simulate


@cache
def sequential():
    frame = simulate("sequential", 4000, 6, seed=1, categories=4)[0]
    return frame, quick(frame, "all")


def outcomes(comparison):
    return {found.control: found.outcome for found in comparison.conclusion.outcomes}


def test_a_true_ordinal_model_is_backed_in_its_own_direction():
    found = sequential()[1]
    assert found.conclusion.backed == "sequential"
    expected = {"coding": "one direction only", "slopes": "survives", "population": "survives"}
    assert outcomes(found) == expected
    assert "only for the direction" in found.conclusion.statement


@pytest.mark.parametrize(
    ("control", "model", "options"),
    [
        ("coding", "sequential", {}),
        ("slopes", "gpcm", {}),
        ("population", "grm", {"population": "flexible"}),
    ],
)
def test_a_control_is_the_fit_that_a_user_would_make(control, model, options):
    frame, found = sequential()
    alone = quick(3 - frame if control == "coding" else frame, model, **options)
    row = found.controls.query("refitted").set_index(["control", "model"]).loc[control, model]
    assert row["elpd_loo"] == pytest.approx(alone.indices.elpd_loo, abs=1)


def test_the_controls_are_written_read_back_and_reported(tmp_path):
    found = sequential()[1]
    folder = saved(found, tmp_path / "all", report=True)
    assert irtfish.load(folder).conclusion == found.conclusion
    record = json.loads((folder / "comparison.json").read_text())
    assert record["conclusion"]["backed"] == "sequential"
    text = words((folder / "report.html").read_text(encoding="utf-8"))
    conclusion = found.conclusion
    for sentence in (conclusion.statement, conclusion.transformations, *conclusion.limits):
        assert sentence in text


def with_rival(control, **values):
    found = sequential()[1]
    controls = found.controls.copy()
    rival = controls.index[(controls["control"] == control) & ~controls["winner"]][0]
    for name, value in values.items():
        controls.loc[rival, name] = value
    return replace(found, controls=controls)


@pytest.mark.parametrize("control", ["coding", "slopes", "population"])
@pytest.mark.parametrize(
    ("difference", "outcome"),
    [(30, "fails"), (8, "unsettled"), (-8, "unsettled"), (np.nan, "unsettled")],
)
def test_a_rival_that_is_not_ruled_out_withholds_the_backing(control, difference, outcome):
    found = with_rival(control, elpd_diff=difference, elpd_diff_se=5.0, trusted=difference < np.inf)
    assert outcomes(found)[control] == outcome
    assert found.conclusion.backed is None
    assert found.conclusion.statement.startswith("No model is backed.")


def test_an_ordinal_winner_that_already_has_slopes_must_rule_out_the_others_with_slopes():
    found = with_rival("slopes", elpd_diff=0.0, elpd_diff_se=1.5)
    found = replace(found, controls=found.controls.assign(refitted=~found.controls["winner"]))
    assert (outcomes(found)["slopes"], found.conclusion.backed) == ("unsettled", None)


def test_without_controls_nothing_is_backed():
    found = quick(sequential()[0], "all", controls=False)
    assert (found.decisive, found.controls, found.conclusion.backed) == (True, None, None)
    pd.testing.assert_frame_equal(found.table, sequential()[1].table)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("truth", "shape", "backed"), [("fishburn4", "normal", True), ("2pl", "skewed", False)]
)
def test_a_seeded_part_of_the_selection_study(truth, shape, backed):
    found = study("selection")["outcome"](truth, shape, 0)
    assert (found["Backed"], found["Another is backed"]) == (backed, False)
