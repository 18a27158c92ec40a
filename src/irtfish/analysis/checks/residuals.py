"""Statistics of the residuals, averaged over each person's posterior for the trait.

At a point estimate of the trait the residuals are too small and correlate negatively. Averaged
over the posterior, infit and outfit have a mean of 1 and Q3 a mean of 0, however short the test.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from irtfish.analysis.checks.curves import Curves
from irtfish.analysis.checks.panels import Panel, PanelData
from irtfish.analysis.checks.reference import ratio
from irtfish.core.arrays import Floats, Ints
from irtfish.core.table import ProbabilityTable, normalise

_BIN_WIDTH = 0.35  # in SDs of the trait, within which a curve is nearly straight
_BIN_TAIL = 0.01  # of the persons at either end, who are too thinly spread to get bins


@dataclass(frozen=True)
class Residuals:
    """The statistics of one data set at one draw. A stack of them has a leading axis."""

    infit: Floats  # (items,)
    outfit: Floats  # (items,)
    mean_square: Floats  # (items,) of the raw residuals
    q3: Floats  # (pairs,)
    bin_residual: Floats  # (curve sets, items, bins) the mean residual in a narrow bin of the trait


def population_shares(table: ProbabilityTable, panels: Sequence[Panel]) -> Floats:
    """(points,) The share of the persons at each point, under a one-draw table's prior."""
    shares = [np.exp(table.log_prior(p.predictors, p.group)[0]).mean(axis=1) for p in panels]
    return np.asarray(np.average(shares, axis=0, weights=[p.n_persons for p in panels]))


def trait_bins(share: Floats) -> Floats:
    """(points, bins) 0/1 membership, from the share of the persons at each point."""
    position = np.arange(len(share))
    spread = float(np.sqrt(share @ (position - share @ position) ** 2))
    stride = max(1, round(_BIN_WIDTH * spread))
    first, last = np.searchsorted(np.cumsum(share), [_BIN_TAIL, 1 - _BIN_TAIL])
    n_bins = (last - first) // stride + 1
    start = first - (n_bins * stride - (last - first + 1)) // 2
    member = (position[:, None] - start) // stride == np.arange(n_bins)
    return np.asarray(member, dtype=np.float32)


class ResidualSums:
    """Adds up one data set's panels, at one draw."""

    def __init__(self, table: ProbabilityTable, curves: Sequence[Curves], n_pairs: int) -> None:
        self._table, self.curves = table, curves
        self._positions = np.arange(len(table.points), dtype=np.float32)
        self._pair_sums = np.zeros((3, n_pairs))
        # (curve sets, rows, points) The persons who chose each row, spread over their posteriors.
        self.counts = np.zeros(table.log_prob.shape[1:], dtype=np.float32)

    def add(self, panel: Panel, answers: PanelData, log_prior: Floats) -> Floats:
        """Returns the trait's posterior (points, patterns)."""
        curve_set = self._table.curve_set(panel.group)
        curves = self.curves[curve_set]
        chosen = panel.indicator(answers.scores)
        weights = np.ascontiguousarray(curves.log_prob[panel.rows].T @ chosen)
        weights += log_prior
        normalise(weights)
        self.counts[curve_set, panel.rows] += chosen @ answers.weighted(weights).T
        if self._pair_sums.size:
            parts = self._parts(panel, answers.scores, curves.mean, weights)
            panel.add_pair_sums([answers.weighted(part, 0.5) for part in parts], self._pair_sums)
        return np.asarray(weights)

    def _parts(self, panel: Panel, scores: Ints, mean: Floats, weights: Floats) -> list[Floats]:
        """Each residual's coefficients (cells) on polynomials orthonormal under the posterior.

        The posterior mean of a product of two residuals is the sum of the products of these. The
        terms fall off fast: the bend of a curve matters only under a short test's wide posteriors.
        """
        centred = self._positions[:, None] - self._positions @ weights
        linear = centred * weights
        variance = np.maximum(np.einsum("pn,pn->n", linear, centred), 1e-4)
        weighted = [(linear, variance)]
        if panel.short:
            square = centred * centred
            square -= centred * (np.einsum("pn,pn->n", linear, square) / variance) + variance
            bend = square * weights
            weighted.append((bend, np.maximum(np.einsum("pn,pn->n", bend, square), 1e-4)))
        parts: list[Floats] = [scores - panel.averaged(mean, weights)]
        parts += [panel.averaged(mean, values * norm**-0.5) for values, norm in weighted]
        for part in parts:
            panel.mask(part)
        return parts

    def statistics(self, bins: Floats) -> Residuals:
        structure = self._table.structure
        by_row = sum(
            np.einsum("trp,rp->tr", curves.mean_square_terms, counts)
            for curves, counts in zip(self.curves, self.counts, strict=True)
        )
        squared, variance, standardised = structure.sum_by_item(np.asarray(by_row), axis=1)
        persons = structure.sum_by_item(self.counts.sum(axis=(0, 2)), axis=0)
        residual = np.stack([curves.residual for curves in self.curves])
        product, square_a, square_b = self._pair_sums
        return Residuals(
            infit=ratio(squared, variance),
            outfit=ratio(standardised, persons),
            mean_square=ratio(squared, persons),
            q3=ratio(product, np.sqrt(square_a * square_b)).astype(np.float32),
            bin_residual=ratio(
                structure.sum_by_item((self.counts * residual) @ bins, axis=1),
                structure.sum_by_item(self.counts @ bins, axis=1),
            ),
        )
