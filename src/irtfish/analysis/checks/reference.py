"""Judge an observed statistic against its values in replicated data.

A `stack` holds the observed value first along axis 0, and the replicates after it. NaN marks a
value that is undefined.
"""

import numpy as np

from irtfish.core.arrays import Floats, Ints

LEVEL = 0.05  # the customary share of false alarms, which goes with 95% intervals
# Beyond this the cube-root approximation to a gamma distribution breaks down.
_MOST_SKEW = 3.0


def ratio(top: Floats | Ints, bottom: Floats | Ints) -> Floats:
    """top / bottom, and NaN where bottom is not positive."""
    return np.asarray(top / np.where(bottom > 0, bottom, np.nan))


def average(values: Floats) -> Floats:
    """The mean along axis 0 of the values that are defined."""
    total = np.asarray(np.nansum(values, axis=0, dtype=np.float64))
    return ratio(total, np.isfinite(values).sum(axis=0))


def standard_deviation(values: Floats) -> Floats:
    """The standard deviation along axis 0 of the values that are defined."""
    return np.sqrt(average((values - average(values).astype(values.dtype)) ** 2))


def interval(replicated: Floats | Ints) -> tuple[Floats, Floats]:
    """The central 95% along axis 0. NaN where most of the replicates are undefined."""
    ordered = np.sort(replicated, axis=0)
    defined = np.isfinite(ordered).sum(axis=0)
    last = np.maximum(defined - 1, 0)

    def quantile(share: float) -> Floats:
        # With these positions a further replicate falls outside 5% of the time on average.
        position = np.clip(share * (defined + 1) - 1, 0, last)
        below = position.astype(np.intp)
        low, high = (
            np.take_along_axis(ordered, index[None], axis=0)[0]
            for index in (below, np.minimum(below + 1, last))
        )
        between = low + (position - below) * (high - low)
        return np.where(2 * defined >= len(ordered), between, np.nan)

    return quantile(LEVEL / 2), quantile(1 - LEVEL / 2)


def columns(name: str, stack: Floats) -> dict[str, Floats]:
    """The observed value and its reference interval, under their names in a frame."""
    lower, upper = interval(stack[1:])
    return {name: stack[0].astype(np.float64), f"{name}_lower": lower, f"{name}_upper": upper}


def standardised(stack: Floats) -> Floats:
    """Centre and scale by the whole stack, which treats the data like any replicate."""
    spread = standard_deviation(stack)
    return ratio(stack - average(stack), np.where(spread > 1e-9, spread, 0))


def p_value(stack: Floats) -> Floats:
    """The share of the stack that is at least as large as the observed value."""
    as_large = stack >= stack[0] - 1e-9 * np.abs(stack[0])
    share = ratio(as_large.sum(axis=0), np.isfinite(stack).sum(axis=0))
    return np.where(np.isfinite(stack[0]), share, np.nan)


def without_skew(z: Floats, skewness: Floats) -> Floats:
    """The normal deviate that has the tail probability of z, a standardised skewed variable.

    The long tail takes Wilson and Hilferty's cube root. That has a pole in the short tail, which
    takes the Cornish-Fisher term instead; the two agree to second order where they meet.
    """
    skewness = np.clip(skewness, -_MOST_SKEW, _MOST_SKEW)
    root = np.cbrt(1 + np.maximum(skewness * z, 0) / 2)
    long_tail = 3 * z / (root**2 + root + 1)
    return np.where(skewness * z > 0, long_tail, z - skewness * z**2 / 6) + skewness / 6
