"""Raters' ratings as averages on the original codes."""

from collections.abc import Sequence

import numpy as np

from irtfish.core.arrays import Floats
from irtfish.core.patterns import Patterns, sums
from irtfish.core.ratings import Ratings
from irtfish.core.table import ProbabilityTable
from irtfish.data.cells import number, plain
from irtfish.data.coded import Item
from irtfish.scoring.posteriors import TraitPosteriors


def code_values(items: Sequence[Item]) -> Floats:
    """(rows,) Each category's code. A reversed item's are mirrored, and labels count from 0.

    Items with the same highest code are on one scale, even if some lack its lowest codes.
    """
    by_item = [np.array([number(plain(code)) for code in item.codes], float) for item in items]
    by_item = [np.arange(len(x), dtype=float) if np.isnan(x).any() else x for x in by_item]
    lowest = {x.max(): x.min() for x in sorted(by_item, key=np.min, reverse=True)}
    return np.concatenate([lowest[x[0]] + x[0] - x if x[0] > x[-1] else x for x in by_item])


def observed_averages(patterns: Patterns, items: Sequence[Item]) -> Floats:
    """(patterns,)"""
    return np.asarray(sums(patterns.chosen, code_values(items)) / patterns.answered)


class FairAverages:
    """The mean code that a rater of average severity would be expected to give, over all items."""

    def __init__(self, table: ProbabilityTable, items: Sequence[Item], patterns: Patterns) -> None:
        self._curve, self._quadrature = None, table.quadrature
        if isinstance(patterns, Ratings):
            probability = np.exp(table.log_prob[:, 0], dtype=float).mean(axis=0)
            self._curve = code_values(items) @ probability / len(items)

    def of(self, block: TraitPosteriors) -> dict[str, Floats]:
        """The column, which is averaged over each posterior. There is none without raters."""
        if (curve := self._curve) is None:
            return {}
        if block.quadrature is not self._quadrature:
            inside = block.quadrature.points.clip(*self._quadrature.points[[0, -1]])
            curve = curve @ self._quadrature.interpolation(inside)
        return {"fair_average": curve @ block.weights}
