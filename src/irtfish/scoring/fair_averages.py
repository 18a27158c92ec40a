"""Raters' ratings as averages on the original codes."""

from collections import Counter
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

    An item that ends where most do is on their scale, even if nobody used its lowest codes.
    """
    by_item = [np.array([number(plain(code)) for code in item.codes], float) for item in items]
    by_item = [np.arange(len(x), dtype=float) if np.isnan(x).any() else x for x in by_item]
    spans = Counter((x.min(), x.max()) for x in by_item)
    low, high = max(spans, key=lambda span: (spans[span], span[1] - span[0]))

    def mirrored(codes: Floats) -> Floats:
        lowest = min(low, codes[-1]) if codes[0] == high else codes[-1]
        return np.asarray(lowest + codes[0] - codes)

    return np.concatenate([mirrored(x) if x[0] > x[-1] else x for x in by_item])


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
