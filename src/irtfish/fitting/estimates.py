"""Put the user's names on the draws, and summarise them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from irtfish.core.arrays import Floats, Ints
from irtfish.core.names import (
    CORRELATION,
    DRAWN_AFTERWARDS,
    GUESSING,
    INCLUDED,
    ITEM_COEFFICIENT,
    ITEM_EXPLAINED,
    ITEM_INTERCEPT,
    ITEM_SD,
    POPULATION,
    SEVERITY,
    SEVERITY_SD,
    SLOPE_DIF,
    TESTLET_SD,
)
from irtfish.data.coded import Item, Responses
from irtfish.data.conditioning import COMPONENT
from irtfish.data.item_properties import ItemProperties
from irtfish.data.item_sets import ItemSets
from irtfish.data.regression import LatentRegression
from irtfish.inference.item_model import ItemModel
from irtfish.inference.trust import PosteriorDraws
from irtfish.models.record import SHARED_THRESHOLD
from irtfish.results.fit import coordinate

if TYPE_CHECKING:
    import xarray as xr

_PRECISION = ("mcse", "ess_bulk", "ess_tail", "r_hat")


@dataclass(frozen=True)
class LabelledDraws:
    """One reported parameter's draws, in the user's units."""

    name: str
    dimension: str | None
    labels: list[tuple[str, str]]  # (elements,) what goes under `item` and `category`
    draws: Floats  # (draws, elements)
    precision: Floats  # (4, elements) as _PRECISION lists them. Any design effects follow.


def _item_labels(extent: str, items: list[Item]) -> list[tuple[str, str]]:
    steps = extent == "step"
    return [(item.name, code) for item in items for code in (item.codes[1:] if steps else [""])]


def _scale_labels(leaders: list[Item]) -> list[tuple[str, str]]:
    """Each of several rating scales goes by its first item."""
    return [
        (f"scale of {item.name}" if leaders[1:] else "", code)
        for item in leaders
        for code in item.codes[1:]
    ]


def variables(
    sampled: PosteriorDraws,
    model: ItemModel,
    items: tuple[Item, ...],
    design: LatentRegression,
    sets: ItemSets,
    design_effects: Floats | None = None,
    raters: Sequence[str] = (),
    properties: ItemProperties | None = None,
) -> dict[str, LabelledDraws]:
    """The items' parameters, with slopes after locations, and then the population's."""
    draws = model.reported(sampled.draws)
    precision = np.array([getattr(sampled.precision, name) for name in _PRECISION])
    precision = precision if design_effects is None else np.vstack([precision, design_effects])
    free = [items[n] for n in model.free]
    found = {}

    def add(name: str, dimension: str | None, labels: list[tuple[str, str]], *sources: str) -> None:
        spans = [draws.columns[source] for source in sources or [name] if source in draws.columns]
        if spans:
            columns = np.r_[tuple(spans)]
            values = draws.values[:, columns], precision[:, columns]
            shown = name.removeprefix(INCLUDED)
            found[name] = LabelledDraws(shown, dimension, labels, *values)

    def on_each_trait(labels: list[tuple[str, str]]) -> list[tuple[str, str]]:
        return [
            (": ".join(filter(None, [trait, item])), category)
            for trait in sets.trait_names
            for item, category in labels
        ]

    estimated = model.structure.take(model.free)
    of_items = [
        name for name in draws.columns if name not in (*POPULATION, *DRAWN_AFTERWARDS, GUESSING)
    ]
    for name in sorted(of_items, key="slope".__eq__):
        if extent := model.model.extent(name):
            add(name, extent, _item_labels(extent, free))
        elif name == SHARED_THRESHOLD and estimated.scale is not None:
            add(name, "scale_step", _scale_labels([free[n] for n in estimated.scale_leaders]))
        else:
            indices = [column.partition(".")[2] for column in draws.names[draws.columns[name]]]
            add(name, f"{name}_index" if indices[0] else None, [("", index) for index in indices])
    add(GUESSING, "guessed_item", _item_labels("item", [free[n] for n in estimated.guessed]))
    add("trait_mean", "trait" if sets.traits else None, on_each_trait([("", "")]))
    groups = [(design.group or "", level) for level in design.groups]
    groups = groups[len(groups) - draws.of_trait("trait_sd", 0).shape[1] :]
    add(
        "trait_sd",
        "group" if design.group else "trait" if sets.traits else None,
        on_each_trait(groups),
    )
    add("trait_shape", "shape", [("", str(n + 1)) for n in range(draws["trait_shape"].shape[1])])
    terms = [(term.column, design.contrast(term)) for term in design.terms]
    n_later = len(design.groups) - 1
    of_groups, others = on_each_trait(terms[:n_later]), on_each_trait(terms[n_later:])
    add("coefficient", "term", of_groups + others, "group_mean", "coefficient")
    if coefficient := found.get("coefficient"):
        scales = [1.0] * len(of_groups) + [x.scale for x in design.terms[n_later:]] * draws.n_traits
        coefficient.draws[:] /= scales
        coefficient.precision[0] /= scales
    names = sets.trait_names
    add(CORRELATION, "trait_pair", [(a, b) for n, b in enumerate(names) for a in names[:n]])
    add(TESTLET_SD, "testlet", [(name, "") for name in sets.testlets])
    add(SEVERITY, "rater", [(name, "") for name in raters])
    add(SEVERITY_SD, None, [("", "")])
    if properties:
        regression = properties.regression
        add(ITEM_INTERCEPT, None, [("", "")])
        add(
            ITEM_COEFFICIENT,
            "property",
            [(x.column, regression.contrast(x)) for x in regression.terms],
        )
        add(ITEM_SD, None, [("", "")])
        add(ITEM_EXPLAINED, None, [("", "")])
    by_group = [(item.name, level) for level in design.groups[1:] for item in free]
    add("dif", "item_group", by_group)
    add(SLOPE_DIF, "item_group", by_group)
    return found


def summary(variable: LabelledDraws) -> pd.DataFrame:
    """The variable's rows of parameters.csv."""
    quantiles = np.quantile(variable.draws, [0.025, 0.5, 0.975], axis=0)
    return pd.DataFrame(
        {
            "parameter": variable.name,
            "item": [label[0] for label in variable.labels],
            "category": [label[1] for label in variable.labels],
            "mean": variable.draws.mean(axis=0),
            "sd": variable.draws.std(axis=0, ddof=1),
            **dict(zip(("q2.5", "q50", "q97.5"), quantiles, strict=True)),
            **dict(zip((*_PRECISION, "design_effect"), variable.precision, strict=False)),
        }
    )


def anchored_variables(
    model: ItemModel, items: tuple[Item, ...], draws: Mapping[str, Floats]
) -> dict[str, LabelledDraws]:
    """The anchored items' parameters, from their `draws` (draws, values) by variable."""
    found = {}
    for name, values in draws.items():
        assert model.anchors
        if extent := model.model.extent(name):
            labels, dimension = (
                _item_labels(extent, [items[n] for n in model.anchors.items]),
                str(extent),
            )
            if name == GUESSING:
                guessed = np.flatnonzero(model.anchors.values[name])
                labels, values = [labels[n] for n in guessed], values[:, guessed]
                dimension = "guessed_item"
            unknown = np.full((len(_PRECISION), len(labels)), np.nan)
            found[name] = LabelledDraws(
                name.removeprefix(INCLUDED), dimension, labels, values, unknown
            )
    return found


def parameter_table(
    found: dict[str, LabelledDraws], model: ItemModel, items: tuple[Item, ...]
) -> pd.DataFrame:
    """parameters.csv. An anchored item has its fixed value, an SD of 0 and no diagnostics."""
    parts = {name: summary(x) for name, x in found.items() if name not in ("dif", SLOPE_DIF)}
    if model.anchors:
        position = {item.name: n for n, item in enumerate(items)}
        fixed = {name: np.array([values, values]) for name, values in model.anchors.values.items()}
        anchored = {
            name: pd.concat([parts.pop(name, None), summary(variable)]).sort_values(
                "item", key=lambda names: names.map(position), kind="stable"
            )
            for name, variable in anchored_variables(model, items, fixed).items()
        }
        parts = anchored | parts
    rows = pd.concat(parts.values(), ignore_index=True)
    is_component = (rows["parameter"] == "coefficient") & rows["item"].str.contains(COMPONENT)
    return rows[~is_component].reset_index(drop=True)


def with_anchor_sds(
    parameters: pd.DataFrame, anchored: Mapping[str, LabelledDraws]
) -> pd.DataFrame:
    """With the SDs that the anchors had where they were calibrated, in place of 0."""
    sds = {
        (variable.name, *label): sd
        for variable in anchored.values()
        for label, sd in zip(variable.labels, variable.draws.std(axis=0), strict=True)
    }
    rows = parameters[["parameter", "item", "category", "sd"]].to_numpy()
    return parameters.assign(sd=[sds.get(tuple(row[:3]), row[3]) for row in rows])


def persons_log_lik(by_pattern: Floats | None, responses: Responses) -> tuple[Ints, Floats] | None:
    """Each person's row of persons.csv, counted from 1, and log-likelihood (draws, persons)."""
    if by_pattern is None:
        return None
    rows = np.flatnonzero(responses.pattern_of >= 0)
    if responses.row_counts is not None:
        rows = np.repeat(rows, responses.row_counts[rows])
    return rows + 1, by_pattern[:, responses.pattern_of[rows]]


def posterior_tree(
    found: dict[str, LabelledDraws],
    anchored: dict[str, LabelledDraws],
    sampled: PosteriorDraws,
    pointwise: tuple[Ints, Floats] | None,
) -> "xr.DataTree":
    """The draws in ArviZ's layout. Those of the anchors let a later fit link on to this one."""
    import xarray as xr  # The command line imports it while CmdStan is at work.

    def by_chain(values: Floats) -> Floats:
        return values.reshape(sampled.n_chains, -1, *values.shape[1:])

    axes = ("chain", "draw")
    base = {
        "chain": np.arange(sampled.n_chains),
        "draw": np.arange(len(sampled.draws) // sampled.n_chains),
    }

    def group(variables: dict[str, LabelledDraws]) -> xr.Dataset:
        dataset = xr.Dataset(coords=base)
        for variable in variables.values():
            name = variable.name
            if variable.dimension is None:
                dataset[name] = axes, by_chain(variable.draws[:, 0])
            else:
                # A dimension may not share its name with a variable of a user's model.
                dimension = variable.dimension
                if dimension in variables:
                    dimension += "_"
                dataset[name] = (*axes, dimension), by_chain(variable.draws)
                labels = [coordinate(*label) for label in variable.labels]
                dataset.coords[dimension] = np.array(labels, dtype=object)
        return dataset

    stats = {"log_lik": by_chain(sampled.log_lik)}
    if sampled.divergences is not None:
        stats |= {name: by_chain(x) for name, x in sampled.draws.sampler_statistics().items()}
    sample_stats = xr.Dataset({name: (axes, values) for name, values in stats.items()}, base)
    groups = {"posterior": group(found), "sample_stats": sample_stats}
    if pointwise:
        rows, log_lik = pointwise
        terms = {"responses": ((*axes, "person"), by_chain(log_lik))}
        groups["log_likelihood"] = xr.Dataset(terms, {**base, "row": ("person", rows)})
    return xr.DataTree.from_dict(groups | ({"anchors": group(anchored)} if anchored else {}))
