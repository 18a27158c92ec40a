"""The facts of a fit that its methods paragraph states and fit.json holds only implicitly."""

import re
from dataclasses import dataclass
from pathlib import Path

from irtfish.results.comparison import built_in
from irtfish.results.fit import Fit

# As stan/include/transformed_data.stan and population_functions.stan have them.
_ITEM_PRIOR_SD = {"default": "3", "paper": "1"}
_TRAIT_SD_PRIOR = {"default": "LogNormal(0, 1)", "paper": "Gamma(shape 0.001, rate 0.001)"}
_FAMILIES = {"normal": "Normal", "lognormal": "LogNormal"}


@dataclass(frozen=True)
class Methods:
    own_file: str  # the name of the user's Stan file, or ""
    item_priors: list[tuple[str, str]]  # each estimated item parameter, and its distribution
    ordered: bool  # the thresholds' prior is restricted to rising values
    trait_sd_prior: str
    unit_sd: bool  # the first group's SD is fixed at 1
    covariates: list[str]
    chains: int


def methods_of(fit: Fit) -> Methods:
    model, priors, design = built_in(fit), fit.run.options["priors"], fit.scale.design
    code, estimated = model.code if model else "", fit.posterior["posterior"].data_vars
    item_priors = [
        (name, f"{_FAMILIES[family]}({values.replace('item_prior_sd', _ITEM_PRIOR_SD[priors])})")
        for name, family, values in re.findall(r"(\w+) ~ (\w+)\(([^()]*)\);", code)
        if name in estimated
    ]
    return Methods(
        "" if model else Path(fit.run.options["model"]).name,
        sorted(item_priors, key=lambda prior: prior[0] == "slope"),
        "ordered_thresholds" in code and fit.table.layout.n_categories.max() > 2,
        _TRAIT_SD_PRIOR[priors],
        (fit.parameters["parameter"] == "trait_sd").sum() < len(design.groups),
        list(dict.fromkeys(term.column for term in design.terms if term.column != design.group)),
        fit.posterior["posterior"].sizes["chain"],
    )
