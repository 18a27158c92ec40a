"""Tell differential item functioning apart from the groups' true difference."""

from dataclasses import dataclass

import numpy as np

from irtfish.arrays import Bools, Floats
from irtfish.engine.draws import Draws
from irtfish.engine.items import ItemModel
from irtfish.measures.shifts import majority_agrees, reference_weights


@dataclass(frozen=True)
class Origins:
    """For each group after the first, the items whose mean DIF is taken to be 0."""

    weights: Floats  # (groups - 1, items) summing to one over those items
    clear: Bools  # (groups - 1,) whether they are clearly a majority that agrees


def origins(draws: Draws, items: ItemModel) -> Origins | None:
    """None without DIF, and where anchors are the DIF-free items by definition."""
    if items.comparable is None or items.anchors:
        return None
    weights, clear = np.zeros(items.comparable.shape), []
    trait_sd = items.population(draws).trait_sd[:, 0].mean()
    for group, dif in enumerate(np.split(draws["dif"], items.n_versions - 1, axis=1)):
        known = dif[:, items.comparable[group]]  # The others' DIF is only their prior.
        relative = (known - np.median(known, axis=1, keepdims=True)) / trait_sd
        estimate, variance = relative.mean(axis=0), relative.var(axis=0)
        weights[group, items.comparable[group]] = reference_weights(estimate, variance)
        clear.append(majority_agrees(estimate, variance))
    return Origins(weights, np.array(clear))


def centred(draws: Draws, found: Origins | None) -> Draws:
    """Move what the DIF-free items share into the group's mean. No probability changes."""
    if found is None:
        return draws
    moved = Draws(draws.names, draws.values.copy())
    for group, dif in enumerate(np.split(moved["dif"], len(found.weights), axis=1)):
        shared = dif @ found.weights[group]
        dif -= shared[:, None]
        moved["group_mean"][:, group] -= shared
    return moved
