"""The priors in words, for a methods paragraph. The tests hold the compiled ones against these."""

from irtfish.models.record import Model

# Those of stan/include/priors.stan and likelihood.stan, for each choice of --priors.
_POOLED = (
    "a common normal distribution for {logs}{{all}}, with mean μ ~ Normal(0, 2τ) and variance "
    "τ² ~ scaled inverse χ² (4 degrees of freedom, scale {scale}), with normal tails "
    "beyond τ = {most}"
)
_SHARED = {
    "location_prior": {
        "default": _POOLED.format(logs="", scale=1.5, most=3),
        "wide": "Normal(0, 3) on {each}",
        "paper": "Normal(0, 1) on {each}",
    },
    "log_location_prior": {
        "default": _POOLED.format(logs="the logarithms of ", scale=1.5, most=3),
        "wide": "LogNormal(0, 3) on {each}",
        "paper": "LogNormal(0, 1) on {each}",
    },
    "slope_prior": {
        "default": _POOLED.format(logs="the logarithms of ", scale=0.5, most=1),
        "wide": "LogNormal(0, 1) on {each}",
        "paper": "LogNormal(0, 1) on {each}",
    },
}
_FAMILIES = {"lognormal": "LogNormal"}


def trait_sd_prior(priors: str) -> str:
    return "Gamma(shape 0.001, rate 0.001)" if priors == "paper" else "LogNormal(0, 1)"


def item_prior(model: Model, name: str, priors: str, label: str) -> str:
    """The prior of the variable `name`, which the words call `label`."""
    family, arguments = model.priors[name]
    words = f"{_FAMILIES.get(family, family.capitalize())}({arguments}) on {{each}}"
    if family in _SHARED:
        words = _SHARED[family][priors]
    return words.format(each=f"each {label}", all=f"the items' {label} parameters")
