"""The charts along the trait show the model's numbers."""

import re

import numpy as np
import pytest
from reporting.cases import CASES, stroke

from irtfish.reporting import scale
from irtfish.reporting.chart import BLUE

from helpers import fitted, rows
from numpy_models import probabilities


def test_a_curve_read_off_by_its_printed_ticks_is_the_models_own():
    fit = CASES["ratio"]()
    chart = scale.item_curves(fit, scale.TraitSpan.of(fit), np.array([1]), set())[0]
    labels = [mark for mark in chart.marks if re.fullmatch(r"[\d.]+", getattr(mark, "text", ""))]
    across = [(label.x, np.log(float(label.text))) for label in labels if label.align == "middle"]
    up = [(label.y + 2.8, float(label.text)) for label in labels if label.align == "end"]
    trait, drawn = (
        np.polyval(np.polyfit(*zip(*ticks, strict=True), 1), places)
        for ticks, places in zip((across, up), stroke(chart, BLUE), strict=True)
    )
    expected = probabilities("fishburn2", trait, rows(fit, "easiness")["q50"].iloc[1])[:, 1]
    assert drawn == pytest.approx(expected, abs=0.015)


def test_the_wright_map_puts_graded_items_at_their_thresholds():
    fit = fitted("science", "grm", method="importance")
    places = scale.halfway_points(fit.table)
    assert np.isnan(places[fit.table.structure.first_row]).all()
    # The table holds only some of the draws, which their trait_sd identifies.
    draws = fit.posterior["posterior"]
    stored = np.abs(fit.table.population.trait_sd - draws["trait_sd"].to_numpy().ravel()).argmin(
        axis=1
    )
    thresholds = draws["threshold"].to_numpy()[0, stored].mean(axis=0)
    assert places[fit.table.structure.category > 0] == pytest.approx(thresholds, abs=0.001)
