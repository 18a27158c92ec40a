"""Each person's posterior for the trait, with the items' uncertainty carried into it."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy.special import ndtr, ndtri

from irtfish.arrays import Floats, Ints
from irtfish.errors import InputError
from irtfish.measures.table import Sample, Table

_PILOT = 200
# The error that using only some draws may add to a typical mean or SD, as a share of that SD.
_DRAW_ERROR = 0.004
_MOST_EDGE_MASS = 1e-5
_MOST_RESAMPLINGS = 3
_CHOICES_OF_DRAWS = 500
_TINY = 1e-15


@dataclass(frozen=True)
class TraitPosteriors:
    """The posteriors of a block of patterns."""

    index: Ints  # (patterns,) in the sample
    points: Floats  # (points,)
    weights: Floats  # (points, patterns)

    def moments(self, ratio_scale: bool = False) -> tuple[Floats, Floats]:
        """(patterns,) The mean and SD of the trait, or of its exponential."""
        values = np.exp(self.points) if ratio_scale else self.points
        mean, square = np.array([values, values**2]) @ self.weights
        return mean, np.sqrt(np.maximum(square - mean**2, 0))

    @cached_property
    def _cumulative(self) -> Floats:
        """(patterns, points - 1) The mass below each midpoint, with Euler and Maclaurin's term."""
        below = np.cumsum(self.weights[:-1], axis=0) + np.diff(self.weights, axis=0) / 24
        return np.ascontiguousarray(np.clip(below, _TINY, 1 - _TINY).T)

    def _cell(self, pattern: Ints, left: Ints) -> tuple[Floats, Floats, Floats]:
        """A cell's lower end, and the normal scores at its ends, which are close to linear."""
        left = np.clip(left, 0, len(self.points) - 3)
        scores = ndtri(self._cumulative[pattern, left]), ndtri(self._cumulative[pattern, left + 1])
        return (self.points[left] + self.points[left + 1]) / 2, *scores

    def quantile(self, share: Floats | float, pattern: Ints | None = None) -> Floats:
        """The quantile of each pattern in the block, or of those listed, each at its own share."""
        if pattern is None:
            pattern = np.arange(len(self.index))
            left = (self._cumulative < share).sum(axis=1) - 1
        else:
            stacked = self._cumulative + np.arange(len(self.index))[:, None]
            left = (
                np.searchsorted(stacked.ravel(), pattern + share) - 1 - pattern * stacked.shape[1]
            )
        start, low, high = self._cell(pattern, left)
        way = np.clip((ndtri(share) - low) / np.maximum(high - low, _TINY), 0, 1)
        return np.asarray(start + way * (self.points[1] - self.points[0]))

    def above(self, cut: float) -> Floats:
        """(patterns,) The probability that the trait exceeds `cut`."""
        spacing = self.points[1] - self.points[0]
        cut = float(np.clip(cut, self.points[0], self.points[-1]))
        left = np.floor((cut - self.points[0]) / spacing - 0.5).astype(int)
        start, low, high = self._cell(np.arange(len(self.index)), left)
        return np.asarray(ndtr(-(low + (cut - start) / spacing * (high - low))))


def trait_posteriors(table: Table, sample: Sample, depth: int = 0) -> Iterator[TraitPosteriors]:
    """The posteriors, averaged over the table's draws.

    New persons can answer more items, or lie further out, than anyone in the fit. A posterior that
    is too narrow for the points, or reaches their end, is computed again on better ones.
    """
    # Double precision keeps a person's digits the same, whoever shares the block.
    table = table.precise()
    narrow, outside = [], []
    for own in table.posteriors(sample):
        index = own.index
        block = TraitPosteriors(index, table.points, own.weights.mean(axis=0))
        at_edge = block.weights[[0, -1]].max(axis=0) > _MOST_EDGE_MASS
        if at_edge.any() and depth == _MOST_RESAMPLINGS:
            raise InputError(
                "Some persons lie far outside the range of the fit. Check their covariates."
            )
        too_narrow = (block.moments()[1] < table.spacing) & ~at_edge & (depth < _MOST_RESAMPLINGS)
        narrow.append(index[too_narrow])
        outside.append(index[at_edge])
        done = ~(too_narrow | at_edge)
        if done.any():
            yield (
                block
                if done.all()
                else replace(block, index=index[done], weights=block.weights[:, done])
            )
    n = len(table.points)
    finer = np.linspace(table.points[0], table.points[-1], 2 * n - 1)
    wider = table.points[0] + table.spacing * np.arange(-(n // 2), n + n // 2)
    for again, points in ((np.concatenate(narrow), finer), (np.concatenate(outside), wider)):
        if len(again):
            for block in trait_posteriors(table.at(points), sample.take(again), depth + 1):
                yield replace(block, index=again[block.index])


def _pilot(sample: Sample) -> Sample:
    """Patterns from the lowest mean score to the highest, as the extremes feel the items most."""
    order = np.argsort(sample.patterns.score / sample.patterns.answered, kind="stable")
    return sample.take(order[np.unique(np.linspace(0, len(order) - 1, _PILOT).astype(int))])


def scoring_draws(table: Table, sample: Sample, ratio_scale: bool) -> tuple[Ints, float]:
    """The fewest draws that give persons nearly the posteriors that all would, and their error.

    They are chosen to match the means and variances of a pilot sample of persons. With many
    persons the items are so certain that one or two will do.
    """
    values = np.exp(table.points) if ratio_scale else table.points
    errors = []
    for own in table.precise().posteriors(_pilot(sample)):
        mean, square = np.moveaxis(np.array([values, values**2]) @ own.weights, 1, 0)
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


def representative_draws(table: Table, n: int, rng: np.random.Generator) -> Ints:
    """`n` random draws whose means and variances are close to those of all, for the population.

    Rubin's rules take the variance between so few sets for the parameters' uncertainty.
    """
    population = np.column_stack([table.trait_mean, table.coefficients, table.trait_sd])
    population = population[:, np.ptp(population, axis=0) > 0]
    z = (population - population.mean(axis=0)) / population.std(axis=0, ddof=1)
    choices = [np.resize(rng.permutation(table.n_draws), n) for _ in range(_CHOICES_OF_DRAWS)]

    def mismatch(draws: Ints) -> float:
        spread = z[draws].std(axis=0, ddof=1) if n > 1 else 1
        return float(np.sum(z[draws].mean(axis=0) ** 2 + (spread - 1) ** 2))

    return min(choices, key=mismatch)


def reliability(mean: Floats, sd: Floats, counts: Ints) -> float:
    """The share of the trait's variance that lies between the persons' posterior means."""
    between = np.average((mean - np.average(mean, weights=counts)) ** 2, weights=counts)
    return float(between / (between + np.average(sd**2, weights=counts)))
