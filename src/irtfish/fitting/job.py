"""Read and check everything that a fit needs, before anything is compiled."""

import os
import shlex
from collections.abc import Sequence
from dataclasses import dataclass, replace

from irtfish import models
from irtfish.design import Design, design_for, group_column
from irtfish.engine.contract import check_source
from irtfish.errors import InputError
from irtfish.fitting.anchors import AnchorFile, read_anchors
from irtfish.measures.table import Sample
from irtfish.models import Model
from irtfish.options import Modelling, Running, as_arguments
from irtfish.responses.coded import Item, Responses
from irtfish.responses.options import Reading
from irtfish.responses.read import read_responses
from irtfish.responses.sources import Source

ALL = "all"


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
    design: Design
    sample: Sample
    anchors: AnchorFile | None
    choices: tuple[Choice, ...]


def _choice(model: Model, modelling: Modelling) -> Choice:
    ignored = {name: getattr(Modelling, name) for name in model.unheeded(modelling)}
    modelling = replace(modelling, **ignored)
    label = (model.with_slopes or f"{model.name}-slopes") if modelling.slopes else model.name
    return Choice(label, model, modelling)


def named_choices(names: Sequence[str], modelling: Modelling) -> list[Choice]:
    """The models that were asked for by name, checked against the options."""
    found = [models.find(name, modelling) for name in names if name.lower() != ALL]
    for model, own in found:
        # Among several models, --gamma is meant for those that have one.
        models.refuse_unheeded(
            model, own if len(names) == 1 else replace(own, gamma=Modelling.gamma)
        )
        if model.own_file:
            check_source(model)
    return [_choice(*pair) for pair in found]


def _refuse_ordinal(model: Model, responses: Responses) -> None:
    item = next(item for item in responses.items if len(item.codes) > 2)
    others = ", ".join(own.name for own in models.suitable(ordinal=True))
    raise InputError(
        f"{model.name} is for binary items, but {item.name!r} has {len(item.codes)} categories: "
        f"{', '.join(item.codes)}. Choose --model from {others}, or make the items binary, for "
        f"example with --split={shlex.quote(item.codes[len(item.codes) // 2])}."
    )


def prepare(
    data: Source,
    names: Sequence[str],
    reading: Reading,
    modelling: Modelling,
    running: Running,
    out: str | os.PathLike[str] | None = None,
    known: Sequence[Item] = (),
) -> Job:
    """Items in `known` keep their codes and stay, even where nobody's responses vary."""
    choices = named_choices(names, modelling)
    everything = ALL in map(str.lower, names)
    anchors = read_anchors(modelling.anchor) if modelling.anchor else None
    if anchors and (everything or len(choices) > 1):
        raise InputError("Anchor values belong to one model. Give --anchor a single --model.")
    if anchors and anchors.model and not choices:
        modelling = anchors.completing(modelling)
        choices = named_choices([anchors.model], modelling)
    group = group_column(modelling)
    typed = [f"--model={name}" for name in names] + as_arguments(modelling) + as_arguments(running)
    responses = read_responses(
        data,
        reading,
        variables=modelling.covariates,
        factors=[group] if group else [],
        # A user's own file may well have rising curves, so only the known models are excused.
        curves_may_fall=bool(choices)
        and not everything
        and all(own.model.curves_may_fall and not own.model.own_file for own in choices),
        linked=anchors is not None,
        known=known or (anchors.items if anchors else ()),
        other_options=[*typed, f"--out={os.fspath(out)}"] if out else typed,
    )
    ordinal = any(len(item.codes) > 2 for item in responses.items)
    if everything:
        choices = [
            _choice(model, modelling) for model in models.suitable(ordinal, modelling)
        ] + choices
    choices = choices or named_choices([models.default(ordinal).name], modelling)
    for choice in choices:
        if ordinal and not choice.model.ordinal:
            _refuse_ordinal(choice.model, responses)
    distinct = {choice.label: choice for choice in choices}
    for choice in choices:
        if distinct[choice.label].model.path != choice.model.path:
            raise InputError(f"Two of the models are called {choice.label}. Rename your file.")
    if anchors:
        anchors.for_items(choices[0].model, choices[0].modelling, responses.items)
    design = design_for(responses, modelling)
    source = os.path.basename(data) if isinstance(data, str | os.PathLike) else ""  # noqa: PTH119
    sample = design.sample(responses)
    return Job(
        source, reading, running, responses, design, sample, anchors, tuple(distinct.values())
    )
