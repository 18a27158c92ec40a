"""A population that is held as a density and a tilt, against the normal distribution itself."""

import numpy as np
import pytest
from scipy.special import log_softmax
from scipy.stats import norm

from irtfish.core.population import Population

POINTS = np.linspace(-12, 12, 241)


def normal_population(rng, n_draws):
    """Two groups and two covariates."""
    mean, coefficients = rng.normal(size=n_draws), rng.normal(0, 0.5, (n_draws, 3))
    sd = rng.uniform(0.3, 1.5, (n_draws, 2))
    centres = np.column_stack([mean, mean + coefficients[:, 0]])
    z = (POINTS - centres[:, :, None]) / sd[:, :, None]
    return Population(mean, coefficients, sd, -(z**2) / 2, z / sd[:, :, None], sd, sd[:, :0])


@pytest.mark.parametrize("group", [0, 1])
@pytest.mark.parametrize("seed", range(3))
def test_covariates_move_each_persons_prior(seed, group):
    rng = np.random.default_rng(seed)
    population = normal_population(rng, 4)
    predictors = np.column_stack([np.full(6, group), rng.normal(size=(6, 2))])
    mean, sd = population.centres(predictors)[:, None], population.trait_sd[:, group, None, None]
    expected = log_softmax(norm.logpdf(POINTS[:, None], mean, sd), axis=1)
    np.testing.assert_allclose(population.log_weights(predictors, group), expected, atol=1e-9)


@pytest.mark.parametrize("seed", range(3))
def test_the_average_has_the_moments_that_it_states(seed):
    average = normal_population(np.random.default_rng(seed), 50).averaged()
    weights = np.exp(average.log_weights(np.array([[1.0, 0, 0]]), 1))[0, :, 0]
    mean = weights @ POINTS
    assert mean == pytest.approx(average.trait_mean[0] + average.coefficients[0, 0])
    assert np.sqrt(weights @ (POINTS - mean) ** 2) == pytest.approx(average.trait_sd[0, 1])
