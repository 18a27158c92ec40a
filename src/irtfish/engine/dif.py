"""Tell differential item functioning apart from the groups' true difference."""

import numpy as np

from irtfish.arrays import Floats
from irtfish.engine.draws import Draws
from irtfish.engine.items import ItemModel

_MOST_Z_FOR_REFERENCE = 2.5


def reference_weights(dif: Floats) -> Floats:
    """(items,) Weights that sum to one over the items that show no DIF, from (draws, items).

    This is purification: drop the item that differs most from the rest, until none stands out or
    only a bare majority is left. The precise items count for more.
    """
    relative = dif - np.median(dif, axis=1, keepdims=True)
    estimate, variance = relative.mean(axis=0), relative.var(axis=0)
    variance = np.maximum(variance, max(np.median(variance) / 2, 1e-12))
    weights = 1 / variance
    for _ in range((len(weights) - 1) // 2):
        z = np.abs(estimate - np.average(estimate, weights=weights)) / np.sqrt(variance)
        z[weights == 0] = 0
        if z.max() < _MOST_Z_FOR_REFERENCE:
            break
        weights[z.argmax()] = 0
    return np.asarray(weights / weights.sum())


def centred(draws: Draws, items: ItemModel) -> Draws:
    """Move what the DIF-free items share into the group's mean. No probability changes.

    Anchored items have no DIF by definition, so an anchored fit stays as it is.
    """
    if items.n_versions == 1 or items.anchors:
        return draws
    moved = Draws(draws.names, draws.values.copy())
    for group, dif in enumerate(np.split(moved["dif"], items.n_versions - 1, axis=1)):
        shared = dif @ reference_weights(dif)
        dif -= shared[:, None]
        moved["group_mean"][:, group] -= shared
    return moved


def centred_like(mode: Draws, draws: Draws, items: ItemModel) -> Draws:
    """The mode, with the same origin for DIF as these centred draws."""
    if items.n_versions == 1 or items.anchors:
        return mode
    own = draws.parameters()
    return centred(Draws.joined([own, mode.parameters()]), items).take([-1])
