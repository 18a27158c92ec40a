"""A simulation study's measures, with their Monte Carlo errors.

The items and persons of one replicate share a fit, so their errors are not independent. Each
measure is therefore averaged within a replicate first, and its error comes from the replicates.
"""

import numpy as np
import pandas as pd
from scipy.special import chdtrc

from irtfish.core.arrays import Floats

ERRORS = ["error", "squared_error", "covered", "width"]
_DEGREES = 4  # of the polynomials that test the ranks: shift, spread, skew and tails
_REPLICATES_OF_DOUBT = 100  # With this many, small p-values keep their level from 20 replicates up.
_FEWEST_FOR_TEST = 20  # replicates; the chi-squared distribution holds only for many


def recovery(errors: pd.DataFrame, keys: list[str]) -> pd.DataFrame:
    """Bias, RMSE, coverage and interval width, from rows with `keys`, `replicate` and ERRORS."""
    each = errors.groupby([*keys, "replicate"], sort=False)[ERRORS].mean()
    groups = each.groupby(keys, sort=False)
    mean, mcse = groups.mean(), groups.sem()
    rmse = mean["squared_error"] ** 0.5
    return pd.DataFrame(
        {
            "replicates": groups.size(),
            "bias": mean["error"],
            "bias_mcse": mcse["error"],
            "rmse": rmse,
            "rmse_mcse": mcse["squared_error"] / (2 * rmse),  # by the delta method
            "coverage": mean["covered"],
            "coverage_mcse": mcse["covered"],
            "width": mean["width"],
            "width_mcse": mcse["width"],
        }
    ).reset_index()


def uniformity(shares: Floats) -> float:
    """The p-value for flat ranks, from each replicate's share in each bin (replicates, bins).

    Polynomials over the bins have mean 0 if the ranks are flat, and the replicates give their
    covariance.
    """
    if len(shares) < _FEWEST_FOR_TEST:
        return float("nan")
    powers = np.vander(np.linspace(-1, 1, shares.shape[1]), _DEGREES + 1)[:, :-1]
    powers -= powers.mean(axis=0)
    scores = shares @ np.linalg.qr(powers)[0]  # uncorrelated, where a fit has one flat rank
    total, covariance = scores.sum(axis=0), scores.T @ scores
    # A few replicates can miss the rare outer bins, and so understate one direction's variance.
    weight = _REPLICATES_OF_DOUBT / (_REPLICATES_OF_DOUBT + len(shares))
    covariance += weight * (np.trace(covariance) / _DEGREES * np.eye(_DEGREES) - covariance)
    return float(chdtrc(_DEGREES, total @ np.linalg.pinv(covariance) @ total))


def rates(events: pd.DataFrame, keys: list[str]) -> pd.DataFrame:
    """How often `selected` holds, from a row for each replicate."""
    groups = events.groupby(keys, sort=False)["selected"]
    rate, n = groups.mean(), groups.size()
    mcse = (rate * (1 - rate) / n) ** 0.5
    return pd.DataFrame({"replicates": n, "rate": rate, "rate_mcse": mcse}).reset_index()
