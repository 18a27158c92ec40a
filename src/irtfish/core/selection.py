"""Choose some posterior draws to stand for all."""

import numpy as np

from irtfish.core.arrays import Floats, Ints
from irtfish.core.draws import Draws


def _quantiles(values: Floats, n: int) -> Ints:
    """The indices of `n` evenly spaced quantiles of the values, from the lowest up."""
    order = np.argsort(values, kind="stable")
    return order.take(((np.arange(n) + 0.5) * len(order) / n).astype(int))


def spread_over(values: Floats, n: int, rng: np.random.Generator) -> Ints:
    """The indices of `n` evenly spaced quantiles of the values, in random order."""
    return rng.permutation(_quantiles(values, n))


def _standardised(values: Floats) -> Floats:
    return np.asarray((values - values.mean(axis=0)) / np.maximum(values.std(axis=0), 1e-12))


def _features(draws: Draws) -> Floats:
    """(draws, features) Each parameter, and the square of each variable's mean.

    The trait's origin or unit moves all of a variable's elements together. The square keeps that
    spread, and weighs as much as the shift does.
    """
    parts = []
    for variable in draws.take([0]).parameters().columns:
        values = _standardised(draws[variable]).astype(np.float32)
        shift = values.sum(axis=1, keepdims=True) / np.float32(values.shape[1] ** 0.5)
        parts += [values, shift**2 / max(shift.std() * 2**0.5, 1e-12)]
    return np.hstack(parts, dtype=np.float32)


def _halved(features: Floats, index: Ints, rng: np.random.Generator) -> Ints:
    """One of each two neighbours in the index, so that both halves have about the same sums."""
    pairs = index.reshape(-1, 2)
    excess, kept = np.zeros_like(features[0]), np.empty(len(pairs), dtype=np.intp)
    for n, (first, second) in enumerate(pairs):
        difference = features[first] - features[second]
        kept[n] = excess @ difference > 0
        excess += -difference if kept[n] else difference
    # The other half is as well balanced. Tossing for it gives every draw the same chance.
    return np.asarray(pairs[np.arange(len(pairs)), kept ^ rng.integers(2)])


def representative(draws: Draws, log_lik: Floats, n: int, rng: np.random.Generator) -> Ints:
    """The indices of `n` draws whose parameters have nearly the means of all, in random order.

    They are also spread evenly over the log-likelihoods (draws,), which steadies the criteria. A
    random choice would move every person's score alike, by the error in the origin that it had.
    """
    index = _quantiles(log_lik, n << ((len(draws) // n).bit_length() - 1))
    features = _features(draws)
    while len(index) > n:
        index = _halved(features, index, rng)
    return rng.permutation(index)
