"""Stacking and the pairing of rows, against computations that share nothing with them."""

import numpy as np
import pytest
from scipy.optimize import minimize
from scipy.stats import norm

from irtfish.analysis.ranking import aligned, stacking_weights


def normal_models(means, rows, seed=0):
    rng = np.random.default_rng(seed)
    return norm.logpdf(rng.normal(0, 1.2, rows), np.array(means)[:, None]) - 300, rng.integers(
        1, 5, rows
    )


@pytest.mark.parametrize("means", [(-1, 1), (-1, 0.2, 1.5), (-0.5, 0.4, 6), (-2, -1, 0, 1, 2, 9)])
def test_stacking_agrees_with_a_general_optimiser_on_expanded_rows(means):
    elpd, counts = normal_models(means, 400)
    persons = np.exp(np.repeat(elpd, counts, axis=1) + 300)
    best = minimize(
        lambda weights: -np.log(weights @ persons).mean(),
        np.full(len(means), 1 / len(means)),
        method="SLSQP",
        bounds=[(0, 1)] * len(means),
        constraints={"type": "eq", "fun": lambda weights: weights.sum() - 1},
        options={"ftol": 1e-15, "maxiter": 1000},
    )
    assert stacking_weights(elpd, counts) == pytest.approx(best.x, abs=1e-4)


def test_models_that_each_predict_their_own_persons_get_those_persons_shares():
    elpd = np.where(np.eye(3), -1.0, -2000)
    assert stacking_weights(elpd, np.array([1, 9, 990])) == pytest.approx([0.001, 0.009, 0.99])


@pytest.mark.parametrize("seed", range(10))
def test_a_person_whom_only_a_poor_model_predicts_does_not_stall_the_search(seed):
    elpd, counts = normal_models([-0.6, 0.1, 0.9, 4], 500, seed)
    elpd[3, 0] += 200
    counts[1:] *= 1000
    density = np.exp(elpd - elpd.max(axis=0))
    expected = np.full(4, 0.25)
    for _ in range(5000):  # The EM algorithm for a mixture's weights is slow, but cannot stall.
        expected *= density / (expected @ density) @ counts / counts.sum()
    assert stacking_weights(elpd, counts) == pytest.approx(expected, abs=1e-6)


def test_a_model_that_is_worse_for_everyone_gets_nothing():
    elpd, counts = normal_models([0], 100)
    weights = stacking_weights(np.vstack([elpd - 1e-3, elpd]), counts)
    assert weights == pytest.approx([0, 1], abs=1e-9)


def test_equal_models_share_the_weight_of_one():
    elpd, counts = normal_models([-1, 1], 300)
    twice = stacking_weights(elpd[[0, 0, 1]], counts)
    assert [twice[:2].sum(), twice[2]] == pytest.approx(stacking_weights(elpd, counts), abs=1e-6)


def test_a_million_rows_of_similar_models_reach_the_optimum():
    elpd, counts = normal_models([-0.02, 0, 0.01, 0.03], 1_000_000)
    weights, density = stacking_weights(elpd, counts), np.exp(elpd + 300)
    # By concavity, no mixture gains more than this in total log score.
    assert (density / (weights @ density) @ counts).max() - counts.sum() < 0.01
    assert weights.sum() == pytest.approx(1)


def test_rows_that_are_split_differently_are_paired_person_by_person():
    elpds = [np.array([-1.0, -2, -3]), np.array([-4.0, -5, -6, -7])]
    counts = [np.array([100, 100, 100], np.int8), np.array([30, 70, 150, 50])]
    terms, shared = aligned(elpds, counts)
    expected = [np.repeat(*pair) for pair in zip(elpds, counts, strict=True)]
    assert np.array_equal(np.repeat(terms, shared, axis=1), expected)
