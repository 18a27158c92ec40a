"""A flexible population's estimated shape, as a table and in words."""

import numpy as np
import pandas as pd

from irtfish.core.arrays import Floats
from irtfish.core.table import ProbabilityTable
from irtfish.data.regression import LatentRegression

_REACH, _POINTS = 6, 121  # in SDs, beyond which there is next to nobody
_TABULATED = 4  # SDs on each side of the mean
_LEAST_PEAK, _LEAST_DIP = 0.2, 0.05  # as shares of the highest peak, and of the lower one
_QUANTILES = 0.5, 0.025, 0.975


def _densities(table: ProbabilityTable, group: int) -> tuple[Floats, Floats, Floats]:
    """Standard scores (points,), their traits, and the density (draws, points) of one group."""
    population, scores = table.population, np.linspace(-_REACH, _REACH, _POINTS)
    predictors = np.arange(1, population.coefficients.shape[1] + 1)[None] == group
    centre = population.centres(predictors.astype(float)).mean()
    traits = centre + population.trait_sd[:, group].mean() * scores
    carry = table.quadrature.interpolation(traits, curved=True)
    there = population.on_other_points(lambda values: values @ carry)
    weights = np.exp(there.log_weights(predictors.astype(float), group)[..., 0])
    return scores, traits, weights / (traits[1] - traits[0])


def density_table(table: ProbabilityTable, regression: LatentRegression) -> pd.DataFrame | None:
    """population.csv."""
    if not table.population.is_flexible:
        return None
    frames = []
    for group, level in enumerate(regression.groups):
        scores, traits, density = _densities(table, group)
        bands = np.quantile(density, _QUANTILES, axis=0)
        columns = dict(zip(("density", "density_lower", "density_upper"), bands, strict=True))
        frame = pd.DataFrame({"level": level, "trait": traits, **columns})
        frames.append(frame[np.abs(scores) < _TABULATED + 1e-9])
    return pd.concat(frames, ignore_index=True)


def _has_two_peaks(density: Floats) -> Floats:
    """(draws,)"""
    before = np.maximum.accumulate(density, axis=1)
    lower_peak = np.minimum(before, np.maximum.accumulate(density[:, ::-1], axis=1)[:, ::-1])
    high_enough = lower_peak > _LEAST_PEAK * before[:, -1:]
    return np.asarray((high_enough & (density < (1 - _LEAST_DIP) * lower_peak)).any(axis=1))


def shape_findings(table: ProbabilityTable) -> list[str]:
    """The moments' skewness would rest on the far tails, of which responses say next to nothing."""
    if not table.population.is_flexible:
        return []
    scores, _, density = _densities(table, 0)
    below = (np.cumsum(density, axis=1) - density / 2) / density.sum(axis=1, keepdims=True)
    low, middle, high = np.transpose([np.interp([0.1, 0.5, 0.9], row, scores) for row in below])
    skewness, lower, upper = np.quantile((high + low - 2 * middle) / (high - low), _QUANTILES)
    side = "to the right" if lower > 0 else "to the left"
    shape = f"is skewed {side}" if lower * upper > 0 else "shows no clear skew"
    return [
        f"The population {shape}: Kelly's percentile skewness is {skewness:z.2f} (95% interval "
        f"{lower:z.2f} to {upper:z.2f}). The probability that it has more than one peak is "
        f"{_has_two_peaks(density).mean():.2f}."
    ]
