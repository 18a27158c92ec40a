"""Find the sets of items that form separate scales, whichever way each item is scored."""

import numpy as np

from irtfish.core.arrays import Floats, Ints
from irtfish.data.association import CentredScores

_MOST_ITEMS = 400  # The work grows with their square, and inventories are shorter.
_FEWEST_PERSONS = 50  # for every pair of items, or else the correlations are too rough
_FEWEST_ITEMS = 3  # Two items that go together are a dependent pair, and no scale.
_ABOVE_CHANCE = 1.1  # times the largest eigenvalue that unrelated items would give
_LEAST_LOADING = 0.25  # A weaker item's direction is mostly noise.
# These three are correlations free of error. Items are gathered while their traits correlate so.
_GATHERED = 0.6
_SAME_SCALE = 0.65  # as facets of a scale do, and its positively and negatively worded halves
_DISTINCT = 0.5  # Unless two of the sets correlate less, one trait describes them tolerably.


def find_clusters(scores: CentredScores) -> list[Floats]:
    """For each of two or more scales, `CentredScores.directions` with 0 for the other items."""
    n_patterns, n_items = scores.centred.shape
    # Where persons answer under half of the items, many pairs have nobody in common.
    if (
        not 2 * _FEWEST_ITEMS <= n_items <= _MOST_ITEMS
        or 2 * scores.centred.nnz < n_patterns * n_items
    ):
        return []
    root = np.sqrt(scores.counts)[:, None]
    centred, answered = scores.centred.toarray() * root, scores.answered.toarray() * root
    pairs = answered.T @ answered
    if pairs.min() < _FEWEST_PERSONS:
        return []
    covariance = centred.T @ centred / pairs
    sd = np.sqrt(covariance.diagonal())
    scale = np.divide(1, sd, out=np.zeros(n_items), where=sd > 1e-9)
    correlation = covariance * np.outer(scale, scale)
    values, vectors = np.linalg.eigh(correlation)
    real = values > _ABOVE_CHANCE * (1 + np.sqrt(n_items / np.median(pairs))) ** 2
    if real.sum() < 2:
        return []
    # Without the items' unique variance, a cosine of two items' loadings is free of error.
    loadings = vectors[:, real] * np.sqrt(values[real] - values[~real].mean())
    length = np.linalg.norm(loadings, axis=1)
    items = np.flatnonzero(length > _LEAST_LOADING)
    if len(items) < 2 * _FEWEST_ITEMS:
        return []
    unit = loadings[items] / length[items, None]
    sets = [items[members] for members in _gathered(np.abs(unit @ unit.T))]
    sets = [members for members in sets if len(members) >= _FEWEST_ITEMS]
    while len(sets) > 1:
        signs = np.array([_signs(correlation, members) for members in sets])
        related = _trait_correlations(correlation, signs)
        if related.max() < _SAME_SCALE:
            return (
                list(signs * scale)
                if related[np.triu_indices(len(sets), 1)].min() < _DISTINCT
                else []
            )
        first, second = np.unravel_index(related.argmax(), related.shape)
        sets[first] = np.union1d(sets[first], sets[second])
        del sets[second]
    return []


def _gathered(likeness: Floats) -> list[Ints]:
    """Sets joined by average linkage. SciPy's takes a thirtieth of a small fit's time to import."""
    label, sums = np.arange(len(likeness)), likeness.copy()
    sizes = np.ones(len(likeness))
    while True:
        means = np.triu(sums / np.outer(sizes, sizes), 1)
        first, second = np.unravel_index(means.argmax(), means.shape)
        if means[first, second] < _GATHERED:
            return [np.flatnonzero(label == kept) for kept in np.unique(label)]
        label[label == second], sizes[first] = first, sizes[first] + sizes[second]
        sums[first] += sums[second]
        sums[:, first] += sums[:, second]
        sums[second] = sums[:, second] = 0


def _signs(correlation: Floats, members: Ints) -> Floats:
    """(items,) 1 for the members that run as most of them do, -1 for the others, and else 0."""
    leading = np.sign(np.linalg.eigh(correlation[np.ix_(members, members)])[1][:, -1])
    signs = np.zeros(len(correlation))
    signs[members] = leading * (np.sign(leading.sum()) or leading[0])
    return signs


def _trait_correlations(correlation: Floats, signs: Floats) -> Floats:
    """(sets, sets) Above the diagonal, the size of the heterotrait-monotrait ratio.

    That is the items' mean correlation between two sets, over the geometric mean of those within.
    """
    sizes = np.count_nonzero(signs, axis=1)
    sums = signs @ correlation @ signs.T - np.diag(sizes)
    means = np.abs(sums / (np.outer(sizes, sizes) - np.diag(sizes))).clip(1e-9)
    return np.asarray(np.triu(means / np.sqrt(np.outer(means.diagonal(), means.diagonal())), 1))
