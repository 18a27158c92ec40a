"""Clusters of items that share more than the trait, and what they do to the reliability."""

from math import lgamma

import numpy as np

from irtfish.analysis.checks.panels import Pairs
from irtfish.analysis.checks.reference import ratio
from irtfish.analysis.checks.replication import Replication
from irtfish.core.arrays import Floats, Ints

_MOST_ITEMS = 2000  # The tree of clusters takes their square in memory.
_LARGEST_SHARE = 2 / 3  # A cluster with more of the items is the trait itself.


def _evidence(sums: Floats, size: int, n_items: int) -> float:
    """The squared z of a cluster's residuals, less the most that choosing its items could give."""
    z = (sums[0] - sums[1:].mean()) / max(sums[1:].std(), 1e-12)
    choices = lgamma(n_items + 1) - lgamma(size + 1) - lgamma(n_items - size + 1)
    return float(max(z, 0) ** 2 - 2 * choices)


def find_clusters(residuals: Floats, pairs: Pairs, n_items: int) -> Ints:
    """(items,) Each one's cluster, counted from 1 for the clearest, or 0.

    `residuals` is the stack of their correlations (pairs,), all defined. Average linkage proposes a
    tree of clusters, and the ones that together have the most evidence are taken from it.
    """
    from scipy.cluster.hierarchy import linkage  # slow to import, and many fits do not need it

    shrunk = residuals[0] * np.sqrt(pairs.persons / pairs.persons.max())
    involvement = sum(np.bincount(ends, shrunk**2, n_items) for ends in (pairs.a, pairs.b))
    items = np.sort(np.argsort(-involvement, kind="stable")[:_MOST_ITEMS])
    listed = np.flatnonzero(np.isin(pairs.a, items) & np.isin(pairs.b, items))
    a, b = np.searchsorted(items, [pairs.a[listed], pairs.b[listed]])
    pair_at = np.full((len(items), len(items)), -1, dtype=np.int32)
    pair_at[a, b] = pair_at[b, a] = listed
    tree = linkage(2 - np.append(shrunk, 0)[pair_at[np.triu_indices(len(items), 1)]], "average")

    # For each node: its items, the stack of its residuals' sum, and the best clusters within it.
    members = [[n] for n in range(len(items))]
    sums = [np.zeros(len(residuals))] * len(items)
    best: list[list[tuple[float, int]]] = [[] for _ in items]
    for left, right in tree[:, :2].astype(int):
        across = pair_at[np.ix_(members[left], members[right])]
        across = across[across >= 0]
        members.append(members[left] + members[right])
        sums.append(sums[left] + sums[right] + residuals[:, across] @ pairs.persons[across])
        apart, size = best[left] + best[right], len(members[-1])
        together = _evidence(sums[-1], size, n_items) if size < len(items) else 0
        is_better = together > sum(evidence for evidence, _ in apart)
        best.append([(together, len(best))] if is_better else apart)

    cluster = np.zeros(n_items, dtype=np.int64)
    for _, node in sorted(best[-1], reverse=True):
        if len(members[node]) <= _LARGEST_SHARE * n_items:
            cluster[items[members[node]]] = cluster.max() + 1
    return cluster


def overstatement(
    replication: Replication, residuals: Floats, pairs: Pairs, cluster: Ints
) -> Floats:
    """The stack of how far the reliability exceeds that for what all the clusters share.

    Only items from different clusters show the shared trait alone. The reliability shrinks by the
    factor by which they covary less, against the model, than all the pairs do.
    """
    share = replication.persons.sum(axis=1, keepdims=True)
    share /= share.sum()
    curves = replication.expected - (replication.expected * share).sum(axis=(0, 2), keepdims=True)
    curves *= np.sqrt(ratio(share, replication.residuals.mean_square[0][:, None]))
    by_item = np.nan_to_num(np.concatenate(curves, axis=1)).astype(np.float32)
    modelled = np.einsum("pq,pq->p", by_item[pairs.a], by_item[pairs.b])
    weights = pairs.persons * modelled
    between = (cluster[pairs.a] != cluster[pairs.b]) | (cluster[pairs.a] == 0)
    of_between, of_all = (
        1 + ratio(residuals @ some, np.asarray(modelled @ some))
        for some in (weights * between, weights)
    )
    return np.asarray(replication.reliability * (1 - ratio(of_between, of_all)))
