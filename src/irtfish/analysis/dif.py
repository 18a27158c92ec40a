"""Differential item functioning: tell it from the groups' true difference, and judge each item."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.special import expit, logit, ndtr

from irtfish.analysis.shifts import effect_sizes, judged, reference_weights
from irtfish.core.arrays import Bools, Floats, Ints
from irtfish.core.dataset import Dataset
from irtfish.core.draws import Draws
from irtfish.core.population import Moments
from irtfish.core.table import ProbabilityTable
from irtfish.wording import listed, naming

# Real items always differ a little. Shifts with this SD, in SDs of the trait, count as none.
_NEGLIGIBLE_SD = 0.07
# A majority is in doubt if this share of the items stand apart, and it is less probable than this.
_SHARE_APART, _CLEAR_MAJORITY = 0.3, 0.9


@dataclass(frozen=True)
class DifOrigins:
    """For each group after the first, the items whose mean DIF is taken to be 0."""

    weights: Floats  # (groups - 1, items) summing to one over those items
    clear: Bools  # (groups - 1,) whether they are clearly a majority that agrees


def comparable_items(dataset: Dataset) -> Bools:
    """(groups - 1, items) Whether both that group and the first answered the item."""
    answered = dataset.answered_by_group()
    return np.asarray(answered[0] & answered[1:])


def majority_agrees(estimate: Floats, variance: Floats) -> bool:
    """Whether more than half of the items clearly share one shift, given in SDs of the trait.

    A mixture is fitted by EM: the agreeing items have one shift, and the others' are normal.
    """
    variance = variance + _NEGLIGIBLE_SD**2
    z = (estimate - estimate @ reference_weights(estimate, variance)) / np.sqrt(variance)
    if (np.abs(z) > 2).sum() < max(_SHARE_APART * len(z), 2):
        return True
    agrees = np.exp(-(z**2) / 8)
    for _ in range(100):
        agrees = agrees.clip(1e-9, 1 - 1e-9)
        near = estimate - np.average(estimate, weights=agrees / variance)
        far = estimate - np.average(estimate, weights=(1 - agrees) / variance)
        wider = variance + max(np.average(far**2 - variance, weights=1 - agrees), 0)
        log_ratio = (far**2 / wider - near**2 / variance + np.log(wider / variance)) / 2
        agrees = expit(logit(agrees.mean()) + log_ratio)
    surplus = agrees.sum() - (len(agrees) // 2 + 0.5)
    return bool(ndtr(surplus / np.sqrt(agrees @ (1 - agrees) + 1e-9)) > _CLEAR_MAJORITY)


def dif_origins(draws: Draws, comparable: Bools) -> DifOrigins:
    weights, clear = np.zeros(comparable.shape), []
    trait_sd = Moments.of(draws).trait_sd[:, 0].mean()
    for group, dif in enumerate(np.split(draws["dif"], len(comparable), axis=1)):
        known = dif[:, comparable[group]]  # The others' DIF is only their prior.
        relative = (known - np.median(known, axis=1, keepdims=True)) / trait_sd
        estimate, variance = relative.mean(axis=0), relative.var(axis=0)
        weights[group, comparable[group]] = reference_weights(estimate, variance)
        clear.append(majority_agrees(estimate, variance))
    return DifOrigins(weights, np.array(clear))


def centred(draws: Draws, origins: DifOrigins | None) -> Draws:
    """Move what the DIF-free items share into the group's mean. No probability changes."""
    if origins is None:
        return draws
    moved = Draws(draws.names, draws.values.copy())
    for group, dif in enumerate(np.split(moved["dif"], len(origins.weights), axis=1)):
        shared = dif @ origins.weights[group]
        dif -= shared[:, None]
        moved["group_mean"][:, group] -= shared
    return moved


def dif_table(
    summary: pd.DataFrame,
    draws: Floats,
    tested: Ints,
    origins: DifOrigins | None,
    table: ProbabilityTable,
    dataset: Dataset,
    reference: str,
) -> pd.DataFrame:
    """dif.csv, from the summary and the draws (draws, rows) of the `tested` items' DIF.

    An item that either group never answered has no estimate.
    """
    comparable = comparable_items(dataset)
    rows = summary.drop(columns=["parameter", "q50"])
    rows = rows.rename(columns={"category": "level", "mean": "difference"})
    rows.insert(2, "reference", reference)
    rows.loc[~comparable[:, tested].ravel(), "difference":] = np.nan
    shift = np.zeros(comparable.shape)
    shift[:, tested] = rows["difference"].to_numpy().reshape(len(shift), -1)
    effects = [
        effect_sizes(table, members, shift[group - 1])[tested]
        for group, _, members in dataset.by_group()
        if group > 0
    ]
    tail = 0.025 / len(comparable)  # Each further group is another chance of a false flag.
    rows = judged(rows, np.quantile(draws, [tail, 1 - tail], axis=0), np.concatenate(effects))
    return rows.assign(dif_free=origins.weights.ravel() > 0 if origins else False)


def dif_findings(
    dif: pd.DataFrame | None, origins: DifOrigins | None, groups: Sequence[str]
) -> list[str]:
    if dif is None:
        return []
    found = naming("These items work differently between groups: {}.", dif["item"][dif["flagged"]])
    if origins is not None and not origins.clear.all():
        unclear = listed(np.array(groups[1:])[~origins.clear])
        found.append(
            f"No clear majority of the items is free of DIF for {unclear} against {groups[0]}. So "
            "the groups' difference is not identified, and nor is which items have DIF: both rest "
            "on the items marked dif_free in dif.csv, and another choice could be as good. If you "
            "know items that are free of DIF, fix them with --anchor."
        )
    return found
