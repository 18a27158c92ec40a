import numpy as np
import pytest
from analysis.checks.tables import Items, table_of
from scipy import stats
from scipy.special import expit

from irtfish.analysis.information import information
from irtfish.core.quadrature import Quadrature
from irtfish.core.structure import TestStructure

pytestmark = pytest.mark.filterwarnings("error")


def test_derivative_is_exact_for_a_polynomial_up_to_the_ends():
    x = np.linspace(-1, 2, 13)
    np.testing.assert_allclose(Quadrature(x).derivative(x**6 - x), 6 * x**5 - 1, atol=1e-9)


def item_information(log_prob, points):
    """(points,) Of a test with one item, whose table is log_prob (categories, points)."""
    table = table_of(TestStructure(np.array([len(log_prob)])), points, log_prob[None], np.ones(1))
    return information(table)["information"]


def test_partial_credit_information_is_the_variance_times_the_squared_slope():
    items = Items.spread(4, [2, 3, 5, 2], [1, 0.7, 1.1, 1.5])
    table = items.table(49)
    for item, slope in enumerate(items.slopes):
        prob = np.exp(items.item_log_prob(item, table.points))
        score = np.arange(len(prob))
        variance = score**2 @ prob - (score @ prob) ** 2
        found = item_information(table.log_prob[0, 0, table.structure.item == item], table.points)
        np.testing.assert_allclose(found, slope**2 * variance, rtol=1e-3, atol=1e-6)


def test_a_curve_that_turns_down_has_no_information_at_its_peak():
    x = np.linspace(-6, 6, 61)
    index = 1 - x**2 / 8
    log_prob = stats.norm.logcdf([-index, index])
    found = item_information(log_prob, x)
    expected = (stats.norm.pdf(index) * x / 4) ** 2 / (stats.norm.cdf(index) * stats.norm.sf(index))
    np.testing.assert_allclose(found, expected, atol=1e-6)


def test_bands_are_quantiles_over_the_draws():
    points = np.linspace(-6, 6, 49)
    easiness = np.random.default_rng(1).normal([-1, 0.5], 0.3, (200, 2))
    p = expit(easiness[..., None] + points)
    log_prob = np.log(np.stack([1 - p, p], axis=2)).reshape(200, 4, -1)
    found = information(table_of(TestStructure(np.array([2, 2])), points, log_prob, np.ones(200)))
    total = (p * (1 - p)).sum(axis=1)
    assert found["trait"].tolist() == points.tolist()
    for suffix, share in (("", 0.5), ("_lower", 0.025), ("_upper", 0.975)):
        for name, draws in (("information", total), ("standard_error", total**-0.5)):
            np.testing.assert_allclose(
                found[name + suffix], np.quantile(draws, share, 0), rtol=1e-3
            )
