"""Items whose curves have moved along the trait: between groups, or since they were anchored."""

import numpy as np
from scipy.special import expit, logit, ndtr

from irtfish.arrays import Bools, Floats, Ints
from irtfish.measures.table import Sample, Table

_MOST_Z_FOR_REFERENCE = 2.5
# In SDs of the item's score. For a Rasch item of middling difficulty, about a quarter of a logit.
SMALLEST_EFFECT = 0.1
_MOST_PERSONS = 20_000
# Real items always differ a little. Shifts with this SD, in SDs of the trait, count as none.
_NEGLIGIBLE_SD = 0.07
# A majority is in doubt if this share of the items stand apart, and it is less probable than this.
_SHARE_APART, _CLEAR_MAJORITY = 0.3, 0.9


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


def majority_agrees(estimate: Floats, variance: Floats) -> bool:
    """Whether more than half of the items clearly share one shift, given in SDs of the trait.

    A mixture is fitted by EM: the agreeing items have one shift, and the others' are normal.
    """
    variance = variance + _NEGLIGIBLE_SD**2
    z = (estimate - estimate @ reference_weights(estimate, variance)) / np.sqrt(variance)
    if (np.abs(z) > 2).sum() < max(_SHARE_APART * len(z), 2):
        return True
    agrees = np.exp(-(z**2) / 8)
    for _ in range(100):
        agrees = agrees.clip(1e-9, 1 - 1e-9)
        near = estimate - np.average(estimate, weights=agrees / variance)
        far = estimate - np.average(estimate, weights=(1 - agrees) / variance)
        wider = variance + max(np.average(far**2 - variance, weights=1 - agrees), 0)
        log_ratio = (far**2 / wider - near**2 / variance + np.log(wider / variance)) / 2
        agrees = expit(logit(agrees.mean()) + log_ratio)
    surplus = agrees.sum() - (len(agrees) // 2 + 0.5)
    return bool(ndtr(surplus / np.sqrt(agrees @ (1 - agrees) + 1e-9)) > _CLEAR_MAJORITY)


def effect_sizes(table: Table, sample: Sample, shift: Floats) -> Floats:
    """(items,) How much a shift towards harder lowers each item's mean score, in its own SDs.

    The mean is over the sample's trait distribution, and the curves are the first group's.
    """
    typical, pilot = table.averaged(), sample.thinned(1000)
    mass = sum(
        own.weights[0] @ pilot.patterns.counts[own.index] for own in typical.posteriors(pilot)
    )
    mass = np.asarray(mass) / pilot.patterns.n_persons
    layout, expected = table.layout, typical.expected_scores()[0, 0]
    moved = [
        np.interp(table.points - d, table.points, e) for d, e in zip(shift, expected, strict=True)
    ]
    square = layout.sum_by_item(np.exp(typical.log_prob[0, 0]) @ mass * layout.category**2, axis=0)
    sd = np.sqrt(np.maximum(square - (expected @ mass) ** 2, 1e-12))
    return np.asarray((expected - np.array(moved)) @ mass / sd)


def flagged(lower: Floats, upper: Floats, effect: Floats) -> Bools:
    """A shift counts when its interval leaves out 0 and it is large enough to matter."""
    return ((lower > 0) | (upper < 0)) & (np.abs(effect) >= SMALLEST_EFFECT)


def drift(table: Table, sample: Sample, items: Ints) -> tuple[Floats, Floats]:
    """(items,) The posterior mean and variance of each item's shift, were it alone set free."""
    from scipy.interpolate import CubicSpline

    typical, sample = table.averaged(), sample.thinned(_MOST_PERSONS)
    unit = float(typical.trait_sd[0, 0])
    shifts = np.linspace(-4, 4, 33) * max(unit, 1)
    rows = np.flatnonzero(np.isin(table.layout.item, items))
    log_prob = typical.log_prob[0, 0, rows]
    inside = np.clip(table.points - shifts[:, None], table.points[0], table.points[-1])
    moved = CubicSpline(table.points, log_prob, axis=1)(inside)
    ratio = np.exp(np.clip(moved - log_prob[:, None], -300, 30))  # (rows, shifts, points)

    log_lik = np.zeros((table.layout.n_items, len(shifts)))
    for own in typical.posteriors(sample):
        index, weights = own.index, own.weights
        chosen = sample.patterns.chosen[index][:, rows].tocsc()
        for n, row in enumerate(rows):
            who = chosen.indices[chosen.indptr[n] : chosen.indptr[n + 1]]
            gain = np.log(ratio[n] @ weights[0][:, who])
            log_lik[table.layout.item[row]] += gain @ sample.patterns.counts[index[who]]

    fine = np.linspace(shifts[0], shifts[-1], 4001)
    log_density = CubicSpline(shifts, log_lik[items], axis=1)(fine) - (fine / 3) ** 2 / 2
    density = np.exp(log_density - log_density.max(axis=1, keepdims=True))
    density /= density.sum(axis=1, keepdims=True)
    mean = density @ fine
    return mean, density @ fine**2 - mean**2
