"""A flexible population's estimated shape, as a table and in words."""

import numpy as np
import pandas as pd

from irtfish.core.arrays import Floats
from irtfish.core.table import ProbabilityTable
from irtfish.data.regression import LatentRegression

_REACH, _POINTS = 8, 161  # in SDs; the moments need the far tails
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
    if not table.population.is_flexible:
        return []
    scores, _, density = _densities(table, 0)
    shares = density / density.sum(axis=1, keepdims=True)
    centred = scores - (shares @ scores)[:, None]
    variance, third, fourth = ((shares * centred**power).sum(axis=1) for power in (2, 3, 4))
    skewness, kurtosis = (
        "{:z.2f} (95% interval {:z.2f} to {:z.2f})".format(*np.quantile(values, _QUANTILES))
        for values in (third / variance**1.5, fourth / variance**2 - 3)
    )
    return [
        f"The population's shape has a skewness of {skewness} and an excess kurtosis of "
        f"{kurtosis}. The probability that it has more than one peak is "
        f"{_has_two_peaks(density).mean():.2f}."
    ]
