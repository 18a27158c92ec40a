"""Intervals, p-values and the correction for skew."""

import numpy as np
import pytest
from scipy import stats

from irtfish.analysis.checks.reference import interval, p_value, without_skew

pytestmark = pytest.mark.filterwarnings("error")


def test_intervals_and_p_values_skip_undefined_replicates():
    values = np.random.default_rng(4).normal(size=(120, 3))
    values[:20, 1], values[:100, 2] = np.nan, np.nan
    expected = np.nanquantile(values[:, :2], [0.025, 0.975], axis=0, method="weibull")
    np.testing.assert_allclose(interval(values), np.c_[expected, [np.nan] * 2])
    stack = np.array([[2, np.nan], [1, 1], [2, 1], [np.nan, 1], [0, 1]])
    np.testing.assert_allclose(p_value(stack), [2 / 4, np.nan])


@pytest.mark.parametrize("skewness", [-1.2, 0.0, 0.6])
def test_skew_correction_recovers_a_gamma_tail(skewness):
    normal = np.linspace(-0.5, 3, 8) * (np.sign(skewness) or 1)
    skewed = stats.pearson3.ppf(stats.norm.cdf(normal), skewness)
    np.testing.assert_allclose(without_skew(skewed, np.array(skewness)), normal, atol=0.03)
