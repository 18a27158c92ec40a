"""Axes and marks."""

import numpy as np
import pytest

from irtfish.reporting.chart import Axis


@pytest.mark.parametrize("ends", [(-0.3, 0.3), (-2, 2), (-12, 9), (-60, 60)])
def test_ratio_ticks_stand_at_their_logarithms(ends):
    ticks = Axis.trait(*ends, ratio=True).ticks
    assert 1 <= len(ticks) <= 9
    assert [at for at, _ in ticks] == pytest.approx([np.log(float(text)) for _, text in ticks])


def test_an_axis_that_starts_at_zero_has_no_margin_there():
    assert Axis.holding([0, 10, np.nan]).low == 0
    assert Axis.holding([2, 12, np.inf]).low == 1.5
