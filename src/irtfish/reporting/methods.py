"""The facts of a fit that its methods paragraph states and fit.json holds only implicitly."""

from dataclasses import dataclass
from pathlib import Path

from irtfish.data.conditioning import COMPONENT
from irtfish.models.priors import item_prior, regression_prior, trait_sd_prior
from irtfish.models.record import LOCATION, SHARED_THRESHOLD, Model
from irtfish.results.comparison import built_in
from irtfish.results.fit import Fit


@dataclass(frozen=True)
class Methods:
    user_file: str  # the name of the user's Stan file, or ""
    item_priors: list[str]  # in words, for each kind of item parameter that was estimated
    ordered: bool  # the model keeps each item's thresholds in order
    trait_sd_prior: str
    unit_sd: bool  # the first group's SD is fixed at 1
    covariates: list[str]
    chains: int
    shared: bool  # the items on a rating scale share their thresholds


def _item_priors(fit: Fit, model: Model) -> list[str]:
    found, names = [], list(map(str, fit.posterior["posterior"].data_vars))
    for name in names:
        if name in model.priors and not (name == "threshold" and LOCATION in names):
            label = ("" if fit.anchors is None else "estimated ") + name.replace("_", " ")
            words = item_prior(model, name, fit.run.options["priors"], label)
            if fit.item_predictions is not None and name == model.explained_variable(names):
                words = regression_prior(name == "threshold" and fit.table.structure.is_ordinal)
            if name == "threshold" and model.ordered and fit.table.structure.is_ordinal:
                words += ", restricted to increasing values within an item"
            if name == SHARED_THRESHOLD:
                words += f", restricted to {'increasing ' * model.ordered}values that sum to 0"
            found.append(words)
    return found


def methods_of(fit: Fit) -> Methods:
    model, design = built_in(fit), fit.scale.design
    covariates = [
        term.column
        for term in design.terms
        if term.column != design.group and COMPONENT not in term.column
    ]
    return Methods(
        user_file="" if model else Path(fit.run.options["model"]).name,
        item_priors=_item_priors(fit, model) if model else [],
        ordered=model is not None and model.ordered,
        trait_sd_prior=trait_sd_prior(fit.run.options["priors"]),
        unit_sd=(fit.parameters["parameter"] == "trait_sd").sum()
        < len(design.groups) * len(fit.scale.sets.trait_names),
        covariates=list(dict.fromkeys(covariates)),
        chains=fit.posterior["posterior"].sizes["chain"],
        shared=LOCATION in fit.posterior["posterior"] and fit.run.options["thresholds"] == "shared",
    )
