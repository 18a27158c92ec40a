"""Fewer points and draws stand for the whole table."""

import numpy as np
import pytest
from analysis.checks.tables import Items, dataset_of, with_population

from irtfish.analysis.checks.thinning import balanced_draws, needed_points

pytestmark = pytest.mark.filterwarnings("error")

ITEMS = Items.spread(7, [2, 3, 5, 2, 4, 2, 3], [1, 0.7, 0.8, 1.5, 1, 1.2, 0.9])


def test_thinning_keeps_each_likelihood():
    rng = np.random.default_rng(6)
    table = ITEMS.table(201)
    dataset = dataset_of(ITEMS.respond(rng.normal(size=300), rng), ITEMS.structure)
    thin = table.take_points(needed_points(table, dataset))
    assert len(thin.points) < 50
    full, thinned = (next(each.posteriors(dataset)).log_lik for each in (table, thin))
    np.testing.assert_allclose(thinned, full, atol=1e-3)


def test_balanced_draws_keep_the_mean_and_the_spread():
    values = np.random.default_rng(7).normal(size=(1000, 20))
    table = with_population(ITEMS.table().take(np.zeros(1000, int)), values, np.ones((1000, 1)))
    chosen = balanced_draws(table, 40)
    assert len(set(chosen)) == 40
    error = values[chosen].mean(axis=0) - values.mean(axis=0)
    assert error.std() < 0.25 / np.sqrt(40)
    assert values[chosen].std() == pytest.approx(1, abs=0.06)
