"""A few draws stand for all of them."""

import numpy as np
import pytest

from irtfish.core.draws import Draws
from irtfish.core.selection import representative


def posterior(rng, n_draws=4000, n_items=30):
    """Thresholds that share an uncertain origin, an anchored value, and their log-likelihood."""
    origin, own = rng.normal(size=(n_draws, 1)), rng.normal(size=(n_draws, n_items))
    names = (*(f"threshold.{n + 1}" for n in range(n_items)), "fixed")
    values = np.column_stack([origin + own, np.ones(n_draws)])
    return Draws(names, values), -(origin[:, 0] ** 2 + (own**2).sum(axis=1)) / 2


@pytest.mark.parametrize("seed", range(5))
def test_the_chosen_draws_keep_the_origin_and_its_spread(seed):
    """By chance, 100 draws would miss the mean by 0.1 SD and the SD by 7%."""
    rng = np.random.default_rng(seed)
    draws, log_lik = posterior(rng)
    index, origin = representative(draws, log_lik, 100, rng), draws["threshold"].mean(axis=1)
    assert origin[index].mean() == pytest.approx(origin.mean(), abs=0.05)
    assert origin[index].std() == pytest.approx(origin.std(), rel=0.04)
    assert log_lik[index].mean() == pytest.approx(log_lik.mean(), abs=0.03 * log_lik.std())


def test_no_draw_is_favoured():
    rng = np.random.default_rng(1)
    draws, log_lik = posterior(rng, 16, 2)
    times = np.bincount(np.ravel([representative(draws, log_lik, 4, rng) for _ in range(2000)]))
    assert times == pytest.approx(np.full(16, 500), abs=70)


@pytest.mark.parametrize(("n_draws", "n"), [(1, 1), (100, 100), (199, 100), (200, 100), (999, 7)])
def test_any_number_of_distinct_draws_can_be_chosen(n_draws, n):
    rng = np.random.default_rng(n_draws)
    assert len(set(representative(*posterior(rng, n_draws), n, rng))) == n
