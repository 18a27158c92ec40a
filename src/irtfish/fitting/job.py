"""Read and check everything that a fit needs, before anything is compiled."""

import os
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import chain
from pathlib import Path

import numpy as np

from irtfish import models
from irtfish.core.dataset import Dataset
from irtfish.core.structure import TestStructure
from irtfish.data.codebook import Codebook
from irtfish.data.coded import Item, Responses
from irtfish.data.item_properties import ItemProperties, item_properties
from irtfish.data.item_sets import ItemSets, item_sets, named_lists
from irtfish.data.key import chance_by_key
from irtfish.data.options import Reading
from irtfish.data.read import read_responses
from irtfish.data.regression import LatentRegression, group_column, regression_for
from irtfish.data.sources import Source
from irtfish.errors import InputError
from irtfish.fitting import refusals
from irtfish.fitting.structure import structure_under
from irtfish.inference.contract import check_source
from irtfish.linking.anchor_file import AnchorFile
from irtfish.linking.reading import read_anchors
from irtfish.models import Model
from irtfish.options import Modelling, Running, as_arguments

ALL = "all"
_MOST_SMALL_RESPONSES = 50_000  # in the distinct patterns


@dataclass(frozen=True)
class Choice:
    """A model with its options, under the name that its folder gets."""

    label: str
    model: Model
    modelling: Modelling


@dataclass(frozen=True)
class Job:
    source: str
    reading: Reading
    running: Running
    responses: Responses
    design: LatentRegression
    dataset: Dataset
    anchors: AnchorFile | None
    choices: tuple[Choice, ...]
    sets: ItemSets
    properties: ItemProperties | None = None

    def structure(self, choice: Choice) -> tuple[TestStructure, list[str]]:
        """With the choice's guessing and rating scales, and notices on those."""
        responses = self.responses
        known = responses.items, responses.codebook, chance_by_key(responses.keyed)
        structure, notices = structure_under(choice.model, choice.modelling, *known)
        return self.sets.applied(structure, responses.items), notices

    @property
    def is_small(self) -> bool:
        """Whether any build of a model will fit it in seconds."""
        return bool(self.dataset.patterns.chosen.nnz < _MOST_SMALL_RESPONSES)


def choice_of(model: Model, modelling: Modelling) -> Choice:
    ignored = {name: getattr(Modelling, name) for name in model.unheeded(modelling)}
    modelling = replace(modelling, **ignored)
    return Choice(model.labelled(modelling), model, modelling)


def named_choices(names: Sequence[str], modelling: Modelling) -> list[Choice]:
    """The models that were asked for by name, checked against the options."""
    found = [models.find(name, modelling) for name in names if name.lower() != ALL]
    for model, options in found:
        if len(names) > 1:  # Among several models, --gamma is meant for those that have one.
            options = replace(options, gamma=Modelling.gamma)
        models.refuse_unheeded(model, options)
        if model.user_file:
            check_source(model)
    return [choice_of(*pair) for pair in found]


def _anchor_file(modelling: Modelling, several: bool, named: Model | None) -> AnchorFile | None:
    if not modelling.anchor:
        if modelling.scaling != 1:
            raise InputError(
                "--scaling says which metric the slopes of --anchor are on. Add --anchor, or drop "
                "it: irtfish's own slopes are always logistic ones, or normal with --link probit."
            )
        if modelling.free:
            raise InputError("--free sets some items of --anchor free. Add --anchor, or drop it.")
        return None
    if several:
        raise InputError("Anchor values belong to one model. Give --anchor a single --model.")
    anchors = read_anchors(modelling.anchor, named, modelling.scaling, one_trait=False).freeing(
        modelling.free
    )
    if anchors.needs_model and not named:
        raise InputError(
            f"{modelling.anchor} does not say which model its values are for. Add --model, and "
            "--link or --gamma if they were fitted with one."
        )
    return anchors


def prepare(
    data: Source,
    names: Sequence[str],
    reading: Reading,
    modelling: Modelling,
    running: Running,
    out: str | os.PathLike[str] | None = None,
    known: Sequence[Item] = (),
    described: Codebook | None = None,
) -> Job:
    """Items in `known` keep their codes and stay, even where nobody's responses vary.

    `described` has the properties of simulated items, for which there is no file.
    """
    refusals.refuse_with_raters(reading, modelling)
    refusals.refuse_with_item_covariates(modelling)
    choices = named_choices(names, modelling)
    everything = ALL in map(str.lower, names)
    several = everything or len(choices) > 1
    anchors = _anchor_file(modelling, several, choices[0].model if choices else None)
    if anchors and anchors.model and not choices:
        modelling = anchors.completing(modelling)
        choices = named_choices([anchors.model], modelling)
    group, on_traits = group_column(modelling), named_lists(modelling.trait, "trait")
    if on_traits and not reading.items:
        reading = replace(reading, items=tuple(chain(*on_traits.values())))
    typed = [f"--model={name}" for name in names] + as_arguments(modelling) + as_arguments(running)
    responses = read_responses(
        data,
        reading,
        variables=modelling.covariates,
        factors=[group] if group else [],
        # A user's own file may well have rising curves, so only the known models are excused.
        curves_may_fall=bool(choices)
        and not everything
        and all(choice.model.curves_may_fall and not choice.model.user_file for choice in choices),
        one_trait=not modelling.trait,
        whole_scales=any(
            x.thresholds == "shared" for x in (modelling, *(c.modelling for c in choices))
        ),
        anchors=anchors.step_codes if anchors else {},
        known=known or (anchors.items if anchors else ()),
        earlier=anchors.coding if anchors else None,
        other_options=[*typed, f"--out={os.fspath(out)}"] if out else typed,
    )
    sets, of_sets = item_sets(modelling, responses.items, responses.codebook)
    refusals.refuse_with_sets(sets, modelling)
    refusals.refuse_with_design(responses, modelling, running)
    ordinal = any(len(item.codes) > 2 for item in responses.items)
    if everything:
        if not (suitable := models.suitable(ordinal, modelling)):
            raise InputError("Binary items have no thresholds to share. Drop --thresholds.")
        choices = [choice_of(model, modelling) for model in suitable] + choices
    choices = choices or named_choices(
        [models.default(ordinal or modelling.thresholds == "shared").name], modelling
    )
    for choice in choices:
        if ordinal and not choice.model.ordinal:
            refusals.refuse_ordinal(choice.model, responses)
    distinct = {choice.label: choice for choice in choices}
    for choice in choices:
        if distinct[choice.label].model.path != choice.model.path:
            raise InputError(f"Two of the models are called {choice.label}. Rename your file.")
    fixed = np.zeros(len(responses.items), dtype=bool)
    if anchors:
        model, modelling = choices[0].model, choices[0].modelling
        fixed[anchors.for_items(model, modelling, responses.items).items] = True
        anchors.refuse_other_units(model)
        anchors.refuse_other_sets(sets, responses)
        if fixed.all():
            refusals.refuse_shared_parameters(model)
        responses = replace(
            responses, notices=(*responses.notices, *anchors.notices(responses, modelling))
        )
    refusals.refuse_too_few_ratings(responses)
    item_names, codebook = [item.name for item in responses.items], described or responses.codebook
    properties, of_properties = item_properties(
        modelling, reading.categorical, item_names, codebook
    )
    regression = regression_for(responses, modelling)
    dataset = regression.dataset(responses)
    refusals.refuse_large_log_lik(dataset.patterns.n_persons, running)
    structure = sets.applied(responses.patterns.structure, responses.items)
    for trait in range(structure.n_traits) if regression.group else ():
        items = structure.items_of(trait)
        answered = dataset.answered_by_group()[:, items]
        refusals.refuse_unlinked_groups(regression, answered, fixed[items], bool(modelling.dif))
    refusals.refuse_weightless_groups(regression, dataset)
    refusals.refuse_traits_apart(sets, dataset, structure)
    source = Path(data).name if isinstance(data, str | os.PathLike) else ""
    known_now = responses, regression, dataset, anchors, tuple(distinct.values()), sets, properties
    job = Job(source, reading, running, *known_now)
    refusals.refuse_anchored_scale(job.structure(job.choices[0])[0], fixed, job.choices[0].model)
    notices = dict.fromkeys(x for choice in job.choices for x in job.structure(choice)[1])
    every_notice = (*responses.notices, *of_sets, *of_properties, *notices)
    return replace(job, responses=replace(responses, notices=every_notice))
