"""The curves of several models in one chart."""

import numpy as np
import pandas as pd
import pytest
from reporting.cases import comparison, stroke

from irtfish.reporting.chart import INK
from irtfish.reporting.overlay import Overlay

from helpers import DATA


def test_the_overlay_has_one_set_of_points_at_the_raw_means():
    frame = pd.read_csv(DATA / "lsat7.csv")
    means = frame.iloc[:, 1].groupby(frame.sum(axis=1) - frame.iloc[:, 1]).mean()
    overlay = Overlay.of(comparison())
    [chart] = overlay.charts(np.array([1]))
    assert [name for name, _ in chart.key] == list(comparison().fits)
    assert sum(getattr(mark, "colour", "") == INK for mark in chart.marks) == 1
    heights = (stroke(chart, INK)[1][::2] - (chart.height - 92)) / 86
    assert heights[-3:] == pytest.approx(means.to_numpy()[-3:], abs=0.002)
