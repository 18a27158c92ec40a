"""One overall check that a single trait explains how the items go together."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from scipy.sparse import csr_array

from irtfish.analysis.checks.clusters import find_clusters, overstatement
from irtfish.analysis.checks.panels import Pairs
from irtfish.analysis.checks.reference import LEVEL, interval, p_value, ratio
from irtfish.analysis.checks.replication import Replication
from irtfish.core.arrays import Floats, Ints

_MOST_DENSE_ITEMS = 200  # Beyond this, iterating is quicker than finding every eigenvalue.
_LOWEST_RELIABILITY = 0.3  # dividing by less would magnify little but noise


@dataclass(frozen=True)
class Dimension:
    eigenvalues: Floats  # stack; NaN with fewer than three pairs
    cluster: Ints  # (items,) counted from 1, or 0 for an item that is in none
    overstatement: Floats  # (3,) of the reliability, and the ends of its 95% interval


def dimension(replication: Replication, pairs: Pairs) -> Dimension:
    """Clusters are looked for only where the eigenvalue shows that there is something to find."""
    n_sets, n_items = replication.residuals.infit.shape
    cluster: Ints = np.zeros(n_items, dtype=np.int64)
    undefined = np.full(3, np.nan)
    if len(pairs) < 3:
        return Dimension(np.full(n_sets, np.nan), cluster, undefined)
    residuals = np.nan_to_num(np.array(list(_unexplained(replication, pairs))), copy=False)
    eigenvalues = _largest_eigenvalues(residuals, pairs)
    if p_value(eigenvalues) <= LEVEL:
        cluster = find_clusters(residuals, pairs, n_items)
    if not cluster.any():
        return Dimension(eigenvalues, cluster, np.r_[0, undefined[1:]])
    stack = overstatement(replication, residuals, pairs, cluster)
    # Along a cluster, the data vary more than the replicates do, by up to the eigenvalue.
    below, above = interval(eigenvalues[0] * (stack[1:] - stack[1:].mean()))
    found = stack[0] - stack[1:].mean() - np.array([0, above, below])
    return Dimension(eigenvalues, cluster, np.clip(found, 0, max(replication.reliability, 0)))


def _largest_eigenvalues(residuals: Floats, pairs: Pairs) -> Floats:
    """The stack of the largest eigenvalue, from that of the residuals' correlations (pairs,).

    A pair that fewer persons answered is shrunk to carry no more noise than the others, and one
    that is not listed counts as 0.
    """
    items, (a, b) = np.unique([pairs.a, pairs.b], return_inverse=True)
    size = len(items)
    weight = np.sqrt(pairs.persons / pairs.persons.max())
    largest = []
    for q3 in residuals:
        entries = q3 * weight
        if size > _MOST_DENSE_ITEMS:
            largest.append(_largest_sparse(csr_array((entries, (a, b)), shape=(size, size))))
        else:
            matrix = np.zeros((size, size))
            matrix[b, a] = entries
            largest.append(np.linalg.eigvalsh(matrix, UPLO="L")[-1])
    return np.asarray(1 + np.array(largest))


def _unexplained(replication: Replication, pairs: Pairs) -> Iterator[Floats]:
    """(pairs,) Each data set's Q3, less what comes of curves that have the wrong shape.

    Two items that are both steeper than their curves have correlated residuals although there is
    one trait. In the linear case, with fitted curves c, errors e in them and reliability r, the
    covariance of the residuals gains e·e + (1 - r)(c·e + e·c), and their trend on the trait is r·e.
    Here the products run over the bins of the trait.
    """
    residuals, reliability = replication.residuals, replication.reliability
    persons = replication.persons @ replication.bins
    share = ratio(persons, persons.sum(axis=(0, 2), keepdims=True))
    curve = ratio((replication.persons * replication.expected) @ replication.bins, persons)
    curve -= np.nansum(curve * share, axis=(0, 2), keepdims=True)
    curve *= 1 - reliability
    for q3, trend, mean_square in zip(
        residuals.q3, residuals.bin_residual, residuals.mean_square, strict=True
    ):
        terms = np.stack([trend / max(reliability, _LOWEST_RELIABILITY), curve])
        terms *= np.sqrt(ratio(share, mean_square[:, None]))
        error, fitted = np.concatenate(np.where(np.isnan(terms), 0, terms).swapaxes(0, 1), axis=2)
        left = np.hstack([error, fitted], dtype=np.float32)
        right = np.hstack([error + fitted, error], dtype=np.float32)
        yield q3 - np.einsum("pb,pb->p", left[pairs.a], right[pairs.b])


def _largest_sparse(upper: csr_array) -> float:
    from scipy.sparse.linalg import eigsh  # slow to import, and few tests are this long

    start = np.cos(np.arange(upper.shape[0]))
    found = eigsh(upper + upper.T, k=1, which="LA", v0=start, tol=1e-5, return_eigenvectors=False)
    return float(found[0])
