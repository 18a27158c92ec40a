"""Items whose curves have moved along the trait: between groups, or since they were anchored."""

import numpy as np
import pandas as pd

from irtfish.core.arrays import Floats
from irtfish.core.dataset import Dataset
from irtfish.core.table import ProbabilityTable

_MOST_Z_FOR_REFERENCE = 2.5  # Only one sound item in 80 lies further out.
# In SDs of the item's score. For a Rasch item of middling difficulty, about a quarter of a logit.
SMALLEST_EFFECT = 0.1


def reference_weights(estimate: Floats, variance: Floats) -> Floats:
    """(items,) Weights that sum to one over the items that have not moved against the rest.

    This is purification: drop the item that differs most from the rest, until none stands out or
    only a bare majority is left. Precise items count for more.
    """
    variance = np.maximum(variance, max(float(np.median(variance)) / 2, 1e-12))
    weights = 1 / variance
    for _ in range((len(weights) - 1) // 2):
        z = np.abs(estimate - np.average(estimate, weights=weights)) / np.sqrt(variance)
        z[weights == 0] = 0
        if z.max() < _MOST_Z_FOR_REFERENCE:
            break
        weights[z.argmax()] = 0
    return np.asarray(weights / weights.sum())


def effect_sizes(table: ProbabilityTable, dataset: Dataset, shift: Floats) -> Floats:
    """(items,) How much a shift towards harder lowers each item's mean score, in SDs of that score.

    The mean is over the dataset's trait distribution, and the curves are the first group's.
    """
    typical, pilot = table.averaged(), dataset.thinned(1000)
    mass = sum(
        block.weights[0] @ pilot.patterns.counts[block.index] for block in typical.posteriors(pilot)
    )
    mass = np.asarray(mass) / pilot.patterns.n_persons
    structure, expected = table.structure, typical.expected_scores()[0, 0]
    moved = [
        np.interp(table.points - d, table.points, e) for d, e in zip(shift, expected, strict=True)
    ]
    square = structure.sum_by_item(
        np.exp(typical.log_prob[0, 0]) @ mass * structure.category**2, axis=0
    )
    sd = np.sqrt(np.maximum(square - (expected @ mass) ** 2, 1e-12))
    return np.asarray((expected - np.array(moved)) @ mass / sd)


def judged(rows: pd.DataFrame, ends: Floats, effect: Floats) -> pd.DataFrame:
    """A shift is flagged if its interval `ends` (2, rows) leaves out 0 and it is large enough."""
    flagged = ((ends[0] > 0) | (ends[1] < 0)) & (np.abs(effect) >= SMALLEST_EFFECT)
    return rows.assign(effect_size=effect, flagged=flagged)
