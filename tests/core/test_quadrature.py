"""The calculus on a table's points, against closed forms."""

import numpy as np
import pytest
from scipy.stats import norm

from irtfish.core.quadrature import Quadrature

SEEDS = pytest.mark.parametrize("seed", range(5))


def random_quadrature(rng):
    return Quadrature.covering(rng.uniform(-9, -6), rng.uniform(6, 9), rng.uniform(0.05, 0.3))


def test_a_limit_on_the_points_widens_the_spacing():
    found = Quadrature.covering(-3.3, 7.1, 0.001, most=50)
    assert len(found) <= 50
    assert found.points[0] <= -3.3
    assert found.points[-1] >= 7.1


@SEEDS
def test_positions_lead_back_to_their_traits(seed):
    rng = np.random.default_rng(seed)
    quadrature, traits = random_quadrature(rng), rng.normal(0, 8, 20)
    np.testing.assert_allclose(quadrature.trait_at(quadrature.position_of(traits)), traits)
    np.testing.assert_allclose(quadrature.finer().points[::2], quadrature.points, atol=1e-12)


@SEEDS
def test_derivatives_and_cumulative_mass(seed):
    quadrature = random_quadrature(np.random.default_rng(seed))
    points = quadrature.points
    np.testing.assert_allclose(quadrature.derivative(np.sin(points)), np.cos(points), atol=2e-4)
    below = quadrature.mass_below(norm.pdf(points) / norm.pdf(points).sum())
    np.testing.assert_allclose(below, norm.cdf((points[1:] + points[:-1]) / 2), atol=2e-5)


@SEEDS
def test_lines_and_parabolas_are_carried_beyond_the_ends(seed):
    rng = np.random.default_rng(seed)
    quadrature, traits = random_quadrature(rng), rng.normal(0, 15, 30)
    for degree, curved in [(1, False), (2, True)]:
        polynomial = np.polynomial.Polynomial(rng.normal(size=degree + 1))
        carried = polynomial(quadrature.points) @ quadrature.interpolation(traits, curved)
        np.testing.assert_allclose(carried, polynomial(traits), atol=1e-7)
