"""Stop at models and options that do not suit the data, or one another."""

import shlex

import numpy as np

from irtfish import models
from irtfish.core.arrays import Bools
from irtfish.core.dataset import Dataset
from irtfish.core.patterns import sums
from irtfish.core.structure import TestStructure
from irtfish.data.coded import Responses
from irtfish.data.item_sets import ItemSets
from irtfish.data.options import Reading
from irtfish.data.regression import LatentRegression
from irtfish.errors import InputError
from irtfish.models import Model
from irtfish.options import Modelling, Running
from irtfish.wording import listed

# The most terms that --log-lik writes, which then take 400 MB, and the draws of a usual fit.
_MOST_LOG_LIK_TERMS, _USUAL_DRAWS = 100_000_000, 4000


def refuse_ordinal(model: Model, responses: Responses) -> None:
    item = next(item for item in responses.items if len(item.codes) > 2)
    others = ", ".join(other.name for other in models.suitable(ordinal=True))
    raise InputError(
        f"{model.name} is for binary items, but {item.name!r} has {len(item.codes)} categories: "
        f"{', '.join(item.codes)}. Choose --model from {others}, or make the items binary, for "
        f"example with --split={shlex.quote(item.codes[len(item.codes) // 2])}."
    )


def refuse_unlinked_groups(
    regression: LatentRegression, answered: Bools, anchored: Bools, dif: bool
) -> None:
    """Without items in common, an abler group looks the same as an easier form.

    `answered` (groups, items) and `anchored` (items,) are for the items of one trait.
    """
    if dif and anchored.all():
        raise InputError(
            "Every item is anchored, so --dif has none to test. Use --free or --group."
        )
    if dif:  # Each group needs items that are known, or can be shown, to be free of DIF.
        linked = answered[:, anchored].any(axis=1) if anchored.any() else answered @ answered[0]
    else:
        linked = answered @ (anchored if anchored.any() else answered[0])
        for _ in regression.groups:
            linked |= answered @ answered[linked].any(axis=0)
    if not linked.all():
        group = int(linked.argmin())
        other = "the anchors" if anchored.any() else repr(regression.groups[0])
        raise InputError(
            f"No items link group {regression.groups[group]!r} of {regression.group} to {other}, "
            "so its mean cannot be estimated. Leave the groups out, or fit each alone."
        )


def refuse_with_sets(sets: ItemSets, modelling: Modelling) -> None:
    if sets.traits and modelling.population == "flexible":
        raise InputError(
            "Several traits are always jointly normal. Drop --population, or fit one at a time."
        )


def refuse_with_raters(reading: Reading, modelling: Modelling) -> None:
    others = {
        "--trait": (modelling.trait, "Fit one trait's items at a time, with --items."),
        "--testlet": (modelling.testlet, "Fit without it, and see pair_fit.csv for dependence."),
        "--population flexible": (modelling.population == "flexible", "Drop that option."),
        "--anchor": (modelling.anchor, "Fit the old and the new ratings together, with --group."),
    }
    for option, (is_given, remedy) in others.items():
        if reading.rater and is_given:
            raise InputError(f"irtfish cannot combine --rater with {option}. {remedy}")


def refuse_too_few_ratings(responses: Responses) -> None:
    if len(raters := responses.coding.raters) == 1:
        raise InputError(
            f"All the ratings are by {raters[0]}, so there is no severity to estimate. Name "
            f"{responses.coding.rater} in --exclude, and not in --rater."
        )
    if raters and responses.patterns.answered.max() == 1:
        raise InputError(
            "Every person has a single rating, so nothing tells their trait from chance. At least "
            "some need a second rater, or a second item."
        )
    if raters and responses.keyed:
        raise InputError("irtfish cannot combine --rater with a key, which needs no rater.")


def refuse_with_item_covariates(modelling: Modelling) -> None:
    if modelling.item_covariates and modelling.priors != "default":
        raise InputError(
            f"--item-covariates is part of the pooled prior. Drop --priors {modelling.priors}."
        )
    if modelling.item_covariates and modelling.anchor:
        raise InputError(
            "irtfish cannot combine --item-covariates with --anchor. Fit the old and the new "
            "responses together, with --group."
        )


def refuse_with_design(responses: Responses, modelling: Modelling, running: Running) -> None:
    if responses.survey and modelling.population == "flexible":
        raise InputError("irtfish cannot combine --population flexible with a sampling design.")
    if responses.survey and running.log_lik:
        raise InputError(
            "ArviZ would take the terms of --log-lik as unweighted and independent. Drop it."
        )


def refuse_weightless_groups(regression: LatentRegression, dataset: Dataset) -> None:
    for group in np.flatnonzero(np.bincount(dataset.group, dataset.sizes) == 0):
        raise InputError(
            f"Everyone in group {regression.groups[group]!r} of {regression.group} has a weight of "
            "0. Delete their rows, or leave the groups out."
        )


def refuse_traits_apart(sets: ItemSets, dataset: Dataset, structure: TestStructure) -> None:
    if not sets.traits:
        return
    on_trait = np.eye(structure.n_traits, dtype=np.int32)[structure.traits[structure.item]]
    answered = sums(dataset.patterns.chosen, on_trait) > 0
    for pair in np.argwhere(~(answered.T @ answered)):
        raise InputError(
            f"Nobody answered items of both {listed(sets.trait_names[n] for n in pair)}, so their "
            "correlation cannot be estimated. Leave one of them out."
        )


def refuse_shared_parameters(model: Model) -> None:
    """Where every item is anchored. Such parameters are estimated from the other items."""
    shared = [name for name in model.curve_variables if not model.extent(name)]
    if shared:
        raise InputError(
            f"Every item is anchored, so none is left to estimate {shared[0]} from in "
            f"{model.name}. Name an item in --free, or use `irtfish score`."
        )


def refuse_anchored_scale(structure: TestStructure, fixed: Bools, model: Model) -> None:
    """The new items would estimate the shared thresholds anew, and the scale would have two."""
    scale, rated = structure.scale, structure.n_categories > 2
    if scale is not None and np.isin(scale[rated & ~fixed], scale[fixed]).any():
        raise InputError(
            "irtfish cannot give new items the shared thresholds of anchors. Give them thresholds "
            f"of their own, with --model {model.name} and no --thresholds, or fit the old and "
            "the new responses together with --group."
        )


def refuse_large_log_lik(n_persons: int, running: Running) -> None:
    n_draws = running.chains * running.draws if running.draws else _USUAL_DRAWS
    if running.log_lik and n_draws * n_persons > _MOST_LOG_LIK_TERMS:
        raise InputError(
            f"--log-lik would write {n_draws:,} draws for each of {n_persons:,} persons, and the "
            f"limit is {_MOST_LOG_LIK_TERMS:,} numbers. Drop it, as fit.json has elpd_loo anyway."
        )
