"""The priors in words and numbers. The tests hold the compiled ones against these."""

import numpy as np

from irtfish.core.arrays import Floats
from irtfish.models.record import Model

# Those of stan/include/priors.stan: the scale of the pooled prior, and the SDs of the others.
_SCALES = {
    "location_prior": {"default": 1.5, "wide": 3, "paper": 1},
    "log_location_prior": {"default": 1.5, "wide": 3, "paper": 1},
    "slope_prior": {"default": 0.5, "wide": 1, "paper": 1},
}
_POOLED = (
    "a common normal distribution for {logs}the items' {label} parameters, with mean "
    "μ ~ Normal(0, 2τ) and variance τ² ~ scaled inverse χ² (4 degrees of freedom, scale {scale}), "
    "with normal tails beyond τ = {most:g}"
)
_FAMILIES = {"lognormal": "LogNormal"}


def trait_sd_prior(priors: str) -> str:
    return "Gamma(shape 0.001, rate 0.001)" if priors == "paper" else "LogNormal(0, 1)"


def regression_prior(with_steps: bool) -> str:
    """What --item-covariates puts in place of the pooled prior."""
    words = (
        "Normal(0, 3) on each orthogonalised and standardised effect of the items' properties, and "
        "scaled inverse χ² (1 degree of freedom, scale 0.25) on their residual variance"
    )
    of_steps = (
        "; a normal distribution with a learned variance for thresholds around their item's mean"
    )
    return words + of_steps if with_steps else words


def item_prior(model: Model, name: str, priors: str, label: str) -> str:
    """The prior of the variable `name`, which the words call `label`."""
    family, arguments = model.priors[name]
    if family not in _SCALES:
        return f"{_FAMILIES.get(family, family.capitalize())}({arguments}) on each {label}"
    scale, of_logs = _SCALES[family][priors], family != "location_prior"
    if priors != "default":
        return f"{'LogNormal' if of_logs else 'Normal'}(0, {scale}) on each {label}"
    logs = "the logarithms of " if of_logs else ""
    return _POOLED.format(logs=logs, label=label, scale=scale, most=2 * scale)


def prior_variance(model: Model, name: str, priors: str, draws: Floats) -> float | None:
    """Of one value, given the others' draws (draws, values) on the scale where the prior is normal.

    None unless the variable has one of the priors that --priors chooses.
    """
    family = model.priors.get(name, ("", ""))[0]
    if family not in _SCALES:
        return None
    scale, n = _SCALES[family][priors], draws.shape[1]
    if priors != "default":
        return scale**2
    implied = (4 * scale**2 + n * draws.var(axis=1)) / (4 + n)
    return float(np.minimum(implied, (2 * scale) ** 2).mean())
