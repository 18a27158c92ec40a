"""The facts of a fit that its methods paragraph states and fit.json holds only implicitly."""

from dataclasses import dataclass
from pathlib import Path

from irtfish.models.priors import item_prior, trait_sd_prior
from irtfish.results.comparison import built_in
from irtfish.results.fit import Fit


@dataclass(frozen=True)
class Methods:
    user_file: str  # the name of the user's Stan file, or ""
    item_priors: list[str]  # in words, for each kind of item parameter that was estimated
    trait_sd_prior: str
    unit_sd: bool  # the first group's SD is fixed at 1
    covariates: list[str]
    chains: int


def methods_of(fit: Fit) -> Methods:
    model, priors, design = built_in(fit), fit.run.options["priors"], fit.scale.design
    item_priors = []
    for name in fit.posterior["posterior"].data_vars if model else ():
        if model and name in model.priors:
            label = f"estimated {name}" if fit.anchors is not None else str(name)
            words = item_prior(model, str(name), priors, label)
            if name == "threshold" and model.ordered and fit.table.structure.n_categories.max() > 2:
                words += ", restricted to increasing values within an item"
            item_priors.append(words)
    return Methods(
        "" if model else Path(fit.run.options["model"]).name,
        item_priors,
        trait_sd_prior(priors),
        (fit.parameters["parameter"] == "trait_sd").sum() < len(design.groups),
        list(dict.fromkeys(term.column for term in design.terms if term.column != design.group)),
        fit.posterior["posterior"].sizes["chain"],
    )
