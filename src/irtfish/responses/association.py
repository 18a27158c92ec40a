"""How items go together, from the pairs of responses that are there.

Time grows with the number of responses, never with the square of the number of items.
"""

from dataclasses import dataclass

import numpy as np
from scipy.sparse import csr_array

from irtfish.arrays import Floats, Ints
from irtfish.patterns import Patterns, runs


@dataclass(frozen=True)
class Scores:
    """One value for each response, less its item's mean."""

    centred: csr_array  # (patterns, items)
    answered: csr_array  # (patterns, items), ones
    counts: Ints  # (patterns,)

    @classmethod
    def of(cls, patterns: Patterns, values: Floats | Ints) -> "Scores":
        """`values` (rows,) is the value of each category."""
        layout, chosen = patterns.layout, patterns.chosen
        totals = patterns.totals.astype(float)
        mean = _ratio(layout.sum_by_item(totals * values, 0), layout.sum_by_item(totals, 0))
        centred = (values - np.nan_to_num(mean)[layout.item])[chosen.indices]
        where = layout.item.astype(chosen.indices.dtype)[chosen.indices], chosen.indptr
        shape = len(patterns), layout.n_items
        return cls(
            csr_array((centred, *where), shape=shape),
            csr_array((np.ones(len(centred), dtype=np.int8), *where), shape=shape),
            patterns.counts,
        )

    def squares(self) -> csr_array:
        return csr_array(
            (self.centred.data**2, self.centred.indices, self.centred.indptr), self.centred.shape
        )

    def item_rest(self, weights: Floats) -> tuple[Floats, Floats]:
        """(items,) Each item's correlation with the rest, and the persons behind it.

        A person's rest is the weighted sum over the other items that they answered, divided by
        the number of those. With complete data this gives the usual item-rest correlation.
        """
        n_items = len(weights)
        total, size = self.centred @ weights, self.answered @ (weights != 0).astype(np.int16)
        sums = np.zeros((6, n_items))
        indptr = self.centred.indptr
        for run in runs(len(total), self.centred.nnz, 1 << 20):
            bounds = indptr[run.start : run.stop + 1]
            part = slice(bounds[0], bounds[-1])
            item, own = self.centred.indices[part], self.centred.data[part]
            pattern = run.start + np.repeat(np.arange(len(bounds) - 1), np.diff(bounds))
            others = size[pattern] - (weights != 0)[item]
            rest = (total[pattern] - own * weights[item]) / np.maximum(others, 1)
            counts = self.counts[pattern] * (others > 0)
            for row, term in zip(sums, (1, own, rest, own**2, rest**2, own * rest), strict=True):
                row += np.bincount(item, counts * term, minlength=n_items)
        x, y, xx, yy, xy = (_ratio(row, sums[0]) for row in sums[1:])
        spread = np.where(np.minimum(xx - x**2, yy - y**2) > 1e-12, (xx - x**2) * (yy - y**2), 0)
        return np.clip(_ratio(xy - x * y, np.sqrt(spread)), -1, 1), sums[0]

    def directions(self) -> Floats:
        """(items,) Weights that standardise the items and turn them the way that most of them run.

        The signs are those of the first principal component. Plain item-rest correlations would
        not do: where half of the items are reversed, the rest is mere noise.
        """
        scale = np.nan_to_num(_ratio(np.ones(1), np.sqrt(self.squares().T @ self.counts)))
        loading = np.random.default_rng(0).uniform(0.2, 1, len(scale))
        for _ in range(30):
            product = scale * (self.centred.T @ (self.counts * (self.centred @ (scale * loading))))
            loading = product - 0.5 * loading  # a shift, for faster convergence
            loading /= np.abs(loading).max() or 1
        signs = np.sign(loading) * (scale > 0)
        signs *= np.sign(signs.sum()) or signs[np.abs(signs).argmax()]
        return np.asarray(signs * scale * np.sqrt(self.answered.T @ self.counts))

    def mean_correlation(self) -> float:
        """The mean covariance over all available pairs of responses, over the mean variance."""
        ones = np.ones(self.centred.shape[1])
        total, squares = self.centred @ ones, self.squares() @ ones
        size = np.diff(self.centred.indptr).astype(float)
        covariance = _ratio(self.counts @ (total**2 - squares), self.counts @ (size * (size - 1)))
        return float(_ratio(covariance, (self.counts @ squares) / (self.counts @ size)))


def _ratio(top: Floats, bottom: Floats) -> Floats:
    """NaN where there is nothing to divide by."""
    return np.asarray(top / np.where(bottom > 0, bottom, np.nan))
