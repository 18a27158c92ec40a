"""Pareto-smoothed importance weights (Vehtari, Simpson, Gelman, Yao and Gabry, 2024).

ArviZ has this too, but importing it takes a quarter of a small fit's time.
"""

import numpy as np
from scipy.special import exprel

from irtfish.core.arrays import Floats

_FEWEST_IN_TAIL = 5


def _shape_and_scale(excess: Floats) -> tuple[float, float]:
    """Of a generalised Pareto distribution, from ascending values, by Zhang and Stephens (2009).

    They average -shape / scale over a grid, weighted by its profile likelihood.
    """
    n = len(excess)
    n_points = 30 + int(np.sqrt(n))
    spread = 1 - np.sqrt(n_points / (np.arange(n_points) + 0.5))
    rates = 1 / excess[-1] + spread / (3 * excess[int(n / 4 + 0.5) - 1])
    shapes = np.log1p(-rates[:, None] * excess).mean(axis=1)
    profile = n * (np.log(-rates / shapes) - shapes - 1)
    rate = np.exp(profile - np.logaddexp.reduce(profile)) @ rates
    shape = float(np.log1p(-rate * excess).mean())
    # The paper's weak prior counts as ten values with a shape of 0.5.
    return (n * shape + 5) / (n + 10), float(-shape / rate)


def smoothed(log_ratio: Floats) -> tuple[Floats, float]:
    """Normalised log weights, and the shape k of their tail, which is infinite if it has none."""
    log_ratio = np.where(np.isfinite(log_ratio), log_ratio, -1e300)
    log_weight, order = log_ratio - log_ratio.max(), np.argsort(log_ratio, kind="stable")
    n_tail, shape = int(min(len(order) / 5, 3 * np.sqrt(len(order)))), np.inf
    if n_tail >= _FEWEST_IN_TAIL:
        tail, cutoff = order[-n_tail:], np.exp(log_weight[order[-n_tail - 1]])
        with np.errstate(all="ignore"):
            shape, scale = _shape_and_scale(np.exp(log_weight[tail]) - cutoff)
            exponential = -np.log1p(-(np.arange(n_tail) + 0.5) / n_tail)
            quantiles = cutoff + scale * exponential * exprel(shape * exponential)
        if np.isfinite(quantiles).all():
            log_weight[tail] = np.log(np.minimum(quantiles, 1))
        else:
            shape = np.inf
    return log_weight - np.log(np.exp(log_weight).sum()), shape
