"""The moments of each item's score along the trait, at one draw."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from irtfish.analysis.replicates import exceedance
from irtfish.core.arrays import Floats
from irtfish.core.structure import TestStructure

# Keeps every variance above zero, and products clear of slow subnormal floats.
_LOG_RAREST = -25.0


@dataclass(frozen=True)
class Curves:
    """An item's score is its category counted from 0."""

    structure: TestStructure
    log_prob: Floats  # (rows, points), finite

    @cached_property
    def _prob(self) -> Floats:
        prob = np.exp(np.maximum(self.log_prob, _LOG_RAREST))
        return np.asarray(prob / self.structure.sum_by_item(prob, axis=0)[self.structure.item])

    @cached_property
    def _score(self) -> Floats:
        return self.structure.category[:, None].astype(np.float32)

    @cached_property
    def mean(self) -> Floats:
        """(items, points) The expected score."""
        return self.structure.expected_scores(self._prob)

    @cached_property
    def residual(self) -> Floats:
        """(rows, points) The row's score less the expected score."""
        return self._score - self.mean[self.structure.item]

    @cached_property
    def mean_square_terms(self) -> Floats:
        """(3, rows, points) The squared residual, the item's variance, and their ratio.

        Infit is the sum of the first over the sum of the second; outfit is the mean of the third.
        """
        squared = self.residual**2
        variance = self.structure.sum_by_item(self._prob * squared, axis=0)[self.structure.item]
        return np.stack([squared, variance, squared / variance])

    @cached_property
    def above(self) -> Floats:
        """(steps, items, points) P(score > step)."""
        return exceedance(self.log_prob, self.structure)
