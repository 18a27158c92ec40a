"""Choose the few posterior draws that persons' posteriors are averaged over."""

import numpy as np

from irtfish.core.arrays import Floats, Ints
from irtfish.core.dataset import Dataset
from irtfish.core.table import ProbabilityTable

_PILOT = 200  # patterns, from the lowest score to the highest
# The error that using only some draws may add to a typical mean or SD, as a share of that SD.
_DRAW_ERROR = 0.004


def _pilot(dataset: Dataset) -> Dataset:
    """Patterns from the lowest mean score to the highest, as the extremes feel the items most."""
    order = np.argsort(dataset.patterns.score / dataset.patterns.answered, kind="stable")
    return dataset.take(order[np.unique(np.linspace(0, len(order) - 1, _PILOT).astype(int))])


def scoring_draws(
    table: ProbabilityTable, dataset: Dataset, ratio_scale: bool
) -> tuple[Ints, float]:
    """The fewest draws that give persons nearly the posteriors that all would, and their error.

    They are chosen to match the means and variances of a pilot sample of persons. With many
    persons the items are so certain that one or two will do.
    """
    values = np.exp(table.points) if ratio_scale else table.points
    errors = []
    for block in table.precise().posteriors(_pilot(dataset)):
        mean, square = np.moveaxis(np.array([values, values**2]) @ block.weights, 1, 0)
        centre = mean.mean(axis=0)
        spread = square - 2 * centre * mean + centre**2
        variance = np.maximum(spread.mean(axis=0), 1e-12)
        errors += [(mean - centre) / np.sqrt(variance), (spread - variance) / (2 * variance)]
    error = np.hstack(errors)
    products = error @ error.T / (error.shape[1] / 2)
    size = 1
    while True:
        chosen = _best_subset(products, size)
        left = float(np.sqrt(max(products[np.ix_(chosen, chosen)].sum(), 0)) / size)
        worst = np.abs(error[chosen].mean(axis=0)).max()
        if (left < _DRAW_ERROR and worst < 2 * _DRAW_ERROR) or size == table.n_draws:
            return chosen, left
        size = min(size + 1 + size // 3, table.n_draws)


def _best_subset(products: Floats, size: int) -> Ints:
    """Vectors with a short sum, given their inner products, found by exchanging one at a time."""
    chosen, lengths = np.arange(size), np.diag(products)
    for _ in range(3 * size):
        pull = products[chosen].sum(axis=0)
        change = lengths + 2 * pull + (lengths - 2 * pull)[chosen, None] - 2 * products[chosen]
        change[:, chosen] = 0
        old, new = np.unravel_index(change.argmin(), change.shape)
        if change[old, new] >= 0:
            break
        chosen[old] = new
    return chosen
