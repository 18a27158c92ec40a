"""One overall check that a single trait explains how the items go together."""

from collections.abc import Iterator

import numpy as np
from scipy.sparse import csr_array

from irtfish.analysis.checks.panels import Pairs
from irtfish.analysis.checks.reference import ratio
from irtfish.analysis.checks.replication import Replication
from irtfish.core.arrays import Floats

_MOST_DENSE_ITEMS = 200  # Beyond this, iterating is quicker than finding every eigenvalue.
_LOWEST_RELIABILITY = 0.3  # dividing by less would magnify little but noise


def largest_eigenvalues(replication: Replication, pairs: Pairs) -> Floats:
    """The stack of the largest eigenvalue of the Q3 that the items' curves leave unexplained.

    A pair that fewer persons answered is shrunk to carry no more noise than the others, and one
    that is not listed counts as 0. NaN with fewer than three pairs.
    """
    if len(pairs) < 3:
        return np.full(len(replication.residuals.q3), np.nan)
    items, (a, b) = np.unique([pairs.a, pairs.b], return_inverse=True)
    size = len(items)
    weight = np.sqrt(pairs.persons / pairs.persons.max())
    largest = []
    for q3 in _unexplained(replication, pairs):
        entries = np.where(np.isfinite(q3), q3, 0) * weight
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
