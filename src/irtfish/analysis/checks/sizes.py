"""How large a misfit is, apart from sampling error, and from what size it matters.

docs/checks.md gives the source of each limit.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from irtfish.analysis.checks.reference import interval, p_value
from irtfish.core.arrays import Bools, Floats

LEAST_RMSD = 0.05  # medium misfit (Köhler, Robitzsch and Hartig, 2020)
USUAL_INFIT = 0.7, 1.3  # Wright and Linacre (1994)
FEWEST_ENDS = 0.7  # of the ratings in end categories that the model expects, as low as that infit
LEAST_SRMSR = 0.05  # Maydeu-Olivares (2013)
LEAST_CROSS_CORRELATION = 0.1  # between an item and another trait's score, beyond the model's
LEAST_Q3 = 0.2  # Christensen, Makransky and Horton (2017)
LEAST_W = 0.1  # a small effect (Cohen, 1988)
LEAST_OVERSTATEMENT = 0.05  # half the step between the customary grades of reliability
# An item barely measures below the first loading, which goes with a very low slope (Baker, 2001),
# if its interval also stays below the second, the least that factor analysts customarily accept.
WEAK_LOADING, USUAL_LOADING = 0.2, 0.3


@dataclass(frozen=True)
class Size:
    """The length of a vector of residuals. All the arrays have one shape."""

    raw: Floats
    corrected: Floats  # for the length that sampling error adds
    low: Floats  # of the 95% interval of the corrected length
    high: Floats
    p_value: Floats

    @classmethod
    def undefined(cls) -> "Size":
        return cls(*np.full(5, np.nan))

    def columns(self, name: str) -> dict[str, Floats]:
        parts = {"": self.raw, "_corrected": self.corrected, "_from": self.low, "_to": self.high}
        return {name + ending: values for ending, values in parts.items()}


def runs_against_trait(loading: ArrayLike, upper_end: ArrayLike) -> Bools:
    """Whether the loading is clearly negative, and would not be weak in the other direction."""
    return np.asarray(np.less(loading, -WEAK_LOADING) & np.less(upper_end, 0))


def squared_length(residuals: Floats) -> Floats:
    """Along the last axis, where an undefined residual counts as 0."""
    return np.asarray(np.nansum(residuals**2, axis=-1, dtype=np.float64))


def size_of(residuals: Floats, noise: Floats, squared: Floats | None = None) -> Size:
    """From the data's residuals (..., cells), and the replicates' (replicates, ..., cells).

    Fitting shortens the data's residuals and not the replicates'. Where it is known, `squared`
    (...) is the squared length that the data's would have without that.

    Each replicate gives the true length t that its noise e would have turned into the observed
    one, which solves t² + 2·t·(e along the residuals) + |e|² = squared. Those give the interval.
    """
    raw = np.sqrt(squared_length(residuals))
    squared = raw**2 if squared is None else squared
    of_noise = squared_length(noise)
    along = np.nansum(noise * residuals, axis=-1) / np.maximum(raw, 1e-12)
    along, excess = np.concatenate([along, -along]), squared - np.concatenate([of_noise, of_noise])
    solvable = along**2 + excess > 0
    lengths = np.where(solvable, np.sqrt(np.abs(along**2 + excess)) - along, 0).clip(0)
    corrected = np.sqrt(np.maximum(squared - of_noise.mean(axis=0), 0))
    low, high = interval(lengths)
    p_values = p_value(np.concatenate([squared[None], of_noise]))
    found = raw, corrected, np.minimum(low, corrected), np.maximum(high, corrected), p_values
    defined = np.isfinite(residuals).any(axis=-1)
    return Size(*(np.where(defined, values, np.nan) for values in found))
