"""How closely the model reproduces the correlations between the items' scores."""

from collections.abc import Sequence

import numpy as np

from irtfish.analysis.checks.panels import Pairs, Panel, PanelData
from irtfish.analysis.checks.reference import ratio
from irtfish.analysis.checks.sizes import LEAST_SRMSR, Size, size_of
from irtfish.core.arrays import Floats


def correlations(panels: Sequence[Panel], data: Sequence[PanelData], pairs: Pairs) -> Floats:
    """(pairs,) Among the persons who answered both items. `data` has an entry for each panel."""
    of_scores, of_roots = np.zeros((2, 3, len(pairs)))
    for panel, answers in zip(panels, data, strict=True):
        scores = answers.scores.astype(np.float32)
        panel.add_pair_sums([answers.weighted(scores, 0.5)], of_scores)
        panel.add_pair_sums([answers.weighted(np.sqrt(scores), 0.5)], of_roots)
    totals = of_roots[1:]  # The squares of the roots add up to the scores.
    spreads = of_scores[1:] - totals**2 / pairs.persons
    # The sums were made in float32, so a constant score leaves a little rounding.
    spreads[spreads < 1e-5 * of_scores[1:]] = 0
    covariance = of_scores[0] - totals.prod(axis=0) / pairs.persons
    return ratio(covariance, np.sqrt(spreads.prod(axis=0))).astype(np.float32)


def srmsr(observed: Floats, replicated: Floats) -> Size:
    """From the correlations (pairs,), and those of two replicates at each draw (draws, 2, pairs).

    The two share their parameters, so their difference is sampling error alone, and the product of
    their residuals is free of their own.
    """
    defined = np.isfinite(observed) & np.isfinite(replicated).all(axis=(0, 1))
    residuals = (observed - replicated)[..., defined] / np.sqrt(max(defined.sum(), 1))
    first, second = residuals.swapaxes(0, 1)
    squared = np.asarray((first * second).sum(axis=1, dtype=np.float64).mean())
    return size_of(residuals.mean(axis=(0, 1)), (first - second) / np.sqrt(2), squared)


def srmsr_matters(size: Size) -> bool:
    """A mean over all pairs dilutes the misfit of some, so an interval around the limit will do."""
    return bool(
        size.corrected >= LEAST_SRMSR or LEAST_SRMSR / 2 <= size.low <= LEAST_SRMSR <= size.high
    )
