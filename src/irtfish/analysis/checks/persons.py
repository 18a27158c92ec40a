"""Person fit, for every pattern, at the posterior mean of the items' curves."""

import numpy as np
import pandas as pd
from scipy.sparse import csr_array

from irtfish.analysis.checks.curves import Curves
from irtfish.analysis.checks.reference import ratio, without_skew
from irtfish.core.arrays import Floats, Ints
from irtfish.core.dataset import Dataset
from irtfish.core.patterns import Block
from irtfish.core.quadrature import Quadrature
from irtfish.core.ratings import Ratings
from irtfish.core.table import ProbabilityTable, finite

_LOWEST_LZ = -1.6449  # the normal distribution's 5% point
# The moments that lz needs, as powers of the log-likelihood and of its slope.
_POWERS = ((2, 0), (1, 1), (0, 2), (3, 0), (2, 1), (1, 2), (0, 3))


def person_fit(table: ProbabilityTable, dataset: Dataset) -> pd.DataFrame:
    """One row per pattern: infit, outfit, lz and flagged.

    Infit and outfit are averaged over the person's posterior. lz is about standard normal under
    the model, and low for an unlikely pattern; it is NaN where the responses say nothing beyond
    the trait, as a single response does.
    """
    table = table.averaged()
    table = table.with_log_prob(finite(table.log_prob))
    curves = [Curves(table.structure, log_prob) for log_prob in table.log_prob[0]]
    terms = [_lz_terms(curve_set, table.quadrature) for curve_set in curves]
    infit, outfit, lz = np.empty((3, len(dataset)))
    for posterior in table.posteriors(dataset):
        index, block, weights = posterior.index, posterior.block, posterior.weights[0]
        curve_set = table.curve_set(posterior.group)
        sums = table.summed(curves[curve_set].mean_square_terms, block)
        squared, variance, standardised = np.einsum("tnp,np->tn", sums, weights.T.copy())
        infit[index] = squared / variance
        outfit[index] = standardised / dataset.patterns.answered[index]

        # Blending the two points around the mode keeps lz continuous in the data.
        point, onward = _mode(weights)
        below, above = map(_lz, _sums_at(table, block, terms[curve_set], [point, point + 1]))
        lz[index] = below + onward * (above - below)
    lz[dataset.patterns.answered < 2] = np.nan
    return pd.DataFrame({"infit": infit, "outfit": outfit, "lz": lz, "flagged": lz < _LOWEST_LZ})


def _mode(weights: Floats) -> tuple[Ints, Floats]:
    """The point below each posterior's mode, and the share of the way to the next (patterns,)."""
    last = len(weights) - 1
    top = np.clip(weights.argmax(axis=0), 1, last - 1)
    left, middle, right = np.log(np.take_along_axis(weights, top + np.c_[-1:2], axis=0))
    vertex = top + np.clip(
        (right - left) / np.maximum(2 * (2 * middle - left - right), 1e-6), -1, 1
    )
    point = np.minimum(vertex.astype(np.intp), last - 1)
    return point, vertex - point


def _lz_terms(curves: Curves, quadrature: Quadrature) -> Floats:
    """(points, rows, 9) What a response adds to each sum that lz is made from.

    First the response's log probability and its slope, each less its expectation, and then the
    item's joint moments of the two.
    """
    structure, log_prob = curves.structure, curves.log_prob.astype(np.float64)
    prob = np.exp(np.maximum(log_prob, -60))
    prob /= structure.sum_by_item(prob, axis=0)[structure.item]

    def expectation(values: Floats) -> Floats:
        return structure.sum_by_item(prob * values, axis=0)[structure.item]

    value, slope = (x - expectation(x) for x in (log_prob, quadrature.derivative(log_prob)))
    terms = np.empty((*log_prob.T.shape, 2 + len(_POWERS)), dtype=np.float32)
    terms[..., 0], terms[..., 1] = value.T, slope.T
    for column, (m, n) in enumerate(_POWERS, start=2):
        terms[..., column] = expectation(np.prod([value] * m + [slope] * n, axis=0)).T
    return terms


def _sums_at(
    table: ProbabilityTable, block: Block, terms: Floats, points: list[Ints]
) -> list[Floats]:
    """(9, patterns) Each pattern's sums of the terms, for each of the points (patterns,)."""
    chosen = block.sparse
    n_patterns, n_rows = chosen.shape
    if isinstance(block.source, Ratings):
        everywhere = table.summed(terms.T, block)
        return [everywhere[:, np.arange(n_patterns), point] for point in points]
    found, terms = [], terms.reshape(-1, terms.shape[2])
    for point in points:
        start = (point * n_rows).astype(chosen.indices.dtype)
        columns = chosen.indices + np.repeat(start, np.diff(chosen.indptr))
        picked = csr_array((chosen.data, columns, chosen.indptr), shape=(n_patterns, len(terms)))
        found.append((picked @ terms).T)
    return found


def _lz(sums: Floats) -> Floats:
    """(patterns,) The standardised log-likelihood, from the sums of its terms.

    Estimating the trait takes up the part of the log-likelihood that goes with its slope. That
    part is regressed out, which is Snijders' correction, and what is left is freed of its skew.
    """
    value, slope, vv, vs, ss, vvv, vvs, vss, sss = sums.astype(np.float64)
    c = vs / np.maximum(ss, 1e-20)
    variance = vv - c * vs
    # Less than this is rounding: the items are alike, and only the score can vary.
    spread = np.sqrt(np.where(variance > 1e-5 * vv + 1e-12, variance, 0))
    third = vvv - c * (3 * vvs - c * (3 * vss - c * sss))
    return without_skew(ratio(value - c * slope, spread), ratio(third, spread * variance))
