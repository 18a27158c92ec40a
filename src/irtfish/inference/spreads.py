"""Draw the learned SDs and effects that stan/include/priors.stan integrates out.

Given one draw of the severities or of the items' locations, their posterior is that of a linear
regression, and is known exactly.
"""

import numpy as np

from irtfish.core import names
from irtfish.core.arrays import Floats

_SEVERITY_SCALE, _ITEM_SCALE = 0.5, 0.25  # as in priors.stan


def factorised(predictors: Floats) -> tuple[Floats, Floats]:
    """Q (items, 1 + terms) and R, of the intercept and the predictors (items, terms)."""
    return np.linalg.qr(np.column_stack([np.ones(len(predictors)), predictors]))


def _spread(residuals: Floats, n_free: int, scale: float, rng: np.random.Generator) -> Floats:
    """(draws, 1) The SD behind residuals (draws, values) with so many degrees of freedom."""
    squares = scale**2 + (residuals**2).sum(axis=1, keepdims=True)
    return np.asarray(np.sqrt(squares / rng.chisquare(1 + n_free, squares.shape)))


def of_raters(severity: Floats, rng: np.random.Generator) -> dict[str, Floats]:
    """From severities (draws, raters) with a mean of 0."""
    return {names.SEVERITY_SD: _spread(severity, severity.shape[1] - 1, _SEVERITY_SCALE, rng)}


def of_items(locations: Floats, predictors: Floats, rng: np.random.Generator) -> dict[str, Floats]:
    """From locations (draws, items) and predictors (items, terms)."""
    basis, triangle = factorised(predictors)
    along = locations @ basis
    sd = _spread(locations - along @ basis.T, len(basis) - len(triangle), _ITEM_SCALE, rng)
    effects = np.linalg.solve(triangle, (along + sd * rng.standard_normal(along.shape)).T).T
    return {
        names.ITEM_INTERCEPT: effects[:, :1],
        names.ITEM_COEFFICIENT: effects[:, 1:],
        names.ITEM_SD: sd,
        names.ITEM_EXPLAINED: 1 - sd**2 / locations.var(axis=1, ddof=1, keepdims=True),
    }
