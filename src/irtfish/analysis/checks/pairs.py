"""Dependence between items that the trait does not explain."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from scipy.special import ndtr

from irtfish.analysis.checks.panels import Pairs
from irtfish.analysis.checks.reference import (
    LEVEL,
    average,
    columns,
    ratio,
    standard_deviation,
    without_skew,
)
from irtfish.analysis.checks.sizes import LEAST_Q3
from irtfish.core.arrays import Bools, Floats

_PAIRS_AT_ONCE = 20_000  # to bound the memory that sorting their replicates takes


def pair_fit(q3: Floats, pairs: Pairs, names: Sequence[str]) -> pd.DataFrame:
    """The frame `pair_fit`, from the stack of Q3 (pairs,)."""
    pieces = np.array_split(q3, len(pairs) // _PAIRS_AT_ONCE + 1, axis=1)
    found = pd.concat(
        [pd.DataFrame({**columns("q3", piece), "z": _deviate(piece)}) for piece in pieces],
        ignore_index=True,
    )
    outside = (found["q3"] < found["q3_lower"]) | (found["q3"] > found["q3_upper"])
    label = pd.Index(names, dtype=str)
    frame = pd.DataFrame(
        {"item_a": label[pairs.a], "item_b": label[pairs.b], "persons": pairs.persons}
    ).join(found)
    real = outside & discoveries(2 * ndtr(-np.abs(found["z"].to_numpy())))
    reach = (found["q3_upper"] - found["q3_lower"]) / 2
    return frame.assign(
        # The trait absorbs part of what a pair shares, so it suffices that the interval gets there.
        flagged=real & (found["q3"].abs() + reach >= LEAST_Q3),
        q3_from=(found["q3"] - reach).clip(lower=-1),
        q3_to=(found["q3"] + reach).clip(upper=1),
    )


def _deviate(stack: Floats) -> Floats:
    """(pairs,) Among hundreds of pairs, a tail is needed far beyond the replicates' range."""
    replicated = stack[1:]
    centred = stack - average(replicated)
    scaled = ratio(centred, standard_deviation(replicated))
    z, skewness = scaled[0], average(scaled[1:] ** 2 * scaled[1:])
    # The skewness is itself noisy, so it may only make a pair less extreme.
    unskewed = without_skew(z, skewness)
    z = np.where(np.abs(unskewed) < np.abs(z), unskewed, z)
    # From Student's t to the normal, as the spread was estimated.
    freedom = len(replicated) - 1
    return np.asarray(np.sign(z) * np.sqrt(freedom * np.log1p(z**2 / (freedom + 2))))


def discoveries(p_values: Floats) -> Bools:
    """Benjamini and Hochberg's rule, which keeps the expected share of false flags at LEVEL."""
    ordered = np.sort(p_values[np.isfinite(p_values)])
    passed = ordered[ordered * len(ordered) <= LEVEL * np.arange(1, len(ordered) + 1)]
    return np.asarray(p_values <= passed.max(initial=-1))
