"""Tell differential item functioning apart from the groups' true difference."""

import numpy as np

from irtfish.engine.draws import Draws
from irtfish.engine.items import ItemModel
from irtfish.measures.shifts import reference_weights


def centred(draws: Draws, items: ItemModel) -> Draws:
    """Move what the DIF-free items share into the group's mean. No probability changes.

    Anchored items have no DIF by definition, so an anchored fit stays as it is.
    """
    if items.comparable is None or items.anchors:
        return draws
    moved = Draws(draws.names, draws.values.copy())
    for group, dif in enumerate(np.split(moved["dif"], items.n_versions - 1, axis=1)):
        known = dif[:, items.comparable[group]]  # The others' DIF is only their prior.
        relative = known - np.median(known, axis=1, keepdims=True)
        shared = known @ reference_weights(relative.mean(axis=0), relative.var(axis=0))
        dif -= shared[:, None]
        moved["group_mean"][:, group] -= shared
    return moved


def centred_like(mode: Draws, draws: Draws, items: ItemModel) -> Draws:
    """The mode, with the same origin for DIF as these centred draws."""
    if items.comparable is None:
        return mode
    return centred(Draws.joined([draws.parameters(), mode.parameters()]), items).take([-1])
