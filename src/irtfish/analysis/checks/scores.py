"""The distribution of sum scores."""

from dataclasses import replace

import numpy as np
import pandas as pd

from irtfish.analysis.checks.groups import cut_points
from irtfish.analysis.checks.reference import interval, p_value
from irtfish.analysis.checks.sizes import Size, size_of
from irtfish.core.arrays import Ints

_MOST_BINS = 20  # More would bury a smooth departure in their noise.
_BIN_PERSONS = 10  # The root of a much smaller count does not have a steady variance.


def score_distribution(stack: Ints) -> tuple[pd.DataFrame, Size]:
    """The frame `score_distribution` and Cohen's w, from the stack of counts (sum scores,)."""
    score = np.arange(np.flatnonzero(stack.any(axis=0))[-1] + 1)
    stack = stack[:, score]
    lower, upper = interval(stack[1:])
    frame = pd.DataFrame(
        {
            "score": score,
            "observed": stack[0],
            "expected": stack[1:].mean(axis=0),
            "lower": lower,
            "upper": upper,
        }
    )
    n_bins = min(_MOST_BINS, int(stack[0].sum()) // _BIN_PERSONS)
    cuts = cut_points(score, stack.mean(axis=0), n_bins) if n_bins > 2 else np.zeros(0)
    if len(cuts) < 2:
        return frame, Size.undefined()
    counts = np.add.reduceat(stack, np.append(0, np.ceil(cuts)).astype(np.intp), axis=1)
    expected = counts[1:].mean(axis=0)
    residuals = (counts - expected) / np.sqrt(np.maximum(expected, 1) * expected.sum())
    # Freeman and Tukey's discrepancy: square roots give every count the same variance.
    roots = np.sqrt(counts)
    p = p_value(((roots - roots.mean(axis=0)) ** 2).sum(axis=1))
    return frame, replace(size_of(residuals[0], residuals[1:]), p_value=p)
