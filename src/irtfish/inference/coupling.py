"""Bend a proposal's scores by those of the same item's guessing and slope.

An item's parameters lie along a curved ridge, which no map of one score at a time can follow.
"""

from dataclasses import dataclass, replace

import numpy as np

from irtfish.core.arrays import Floats, Ints
from irtfish.core.draws import Draws
from irtfish.core.names import GUESSING, TESTLET_SD
from irtfish.core.structure import TestStructure
from irtfish.models import Model

_REACH = 3.5  # in SDs. Further out, which no gradient reaches, a parent's effect stays as it is.
_LARGEST_STEP = 0.15  # in one term, so that a wild gradient cannot throw it
# What each of the gradient's terms, with a coefficient of 1, adds to the log weights' variance.
VARIANCE_OF_TERM = np.array([2, 2, 1, 1 / 2, 1 / 2])


@dataclass(frozen=True)
class Coupling:
    """A score u whose parents' scores are x and y becomes, with its terms t,

    u·exp(t3·x + t4·y) + t0·(x² - 1) + t1·(y² - 1) + t2·x·y.
    """

    parents: Ints  # (2, parameters) -1 for none. No parameter is its own ancestor.
    terms: Floats  # (5, parameters)

    @classmethod
    def none(cls, parents: Ints) -> "Coupling":
        return cls(parents, np.zeros((len(VARIANCE_OF_TERM), parents.shape[1])))

    def _of_parents(self, normal: Floats) -> Floats:
        """(2, draws, parameters)"""
        scores = np.clip(normal, -_REACH, _REACH)[:, self.parents] * (self.parents >= 0)
        return np.asarray(scores.swapaxes(0, 1))

    def basis(self, normal: Floats) -> Floats:
        """(draws, parameters, 5) What each term adds to a score, to first order."""
        x, y = both = self._of_parents(normal)
        squares = both**2 - (self.parents >= 0)[:, None]
        return np.dstack([*squares, x * y, normal * x, normal * y])

    def apply(self, normal: Floats) -> tuple[Floats, Floats]:
        """(draws, parameters) The bent scores, and the logs of the factors that stretch them."""
        (x, y), t = self._of_parents(normal), self.terms
        log_stretch = t[3] * x + t[4] * y
        shift = t[0] * (x**2 - 1) + t[1] * (y**2 - 1) + t[2] * x * y
        return normal * np.exp(log_stretch) + shift, log_stretch

    def by_normal(self, normal: Floats, gradients: Floats) -> Floats:
        """Gradients by the bent scores become those by the normal ones, with the Jacobian's."""
        (x, y), t = self._of_parents(normal), self.terms
        direct = gradients * np.exp(t[3] * x + t[4] * y)
        by_x = gradients * (2 * t[0] * x + t[2] * y) + t[3] * (direct * normal + 1)
        by_y = gradients * (2 * t[1] * y + t[2] * x) + t[4] * (direct * normal + 1)
        for parents, through_child in zip(self.parents, (by_x, by_y), strict=True):
            np.add.at(direct.T, parents[parents >= 0], through_child.T[parents >= 0])
        return np.asarray(direct)

    def improved(self, found: Floats) -> "Coupling":
        """A Newton step that cancels these coefficients (5, parameters) of the gradient."""
        step = found * np.array([1, 1, 1, 1 / 2, 1 / 2])[:, None]
        return replace(self, terms=self.terms + np.clip(step, -_LARGEST_STEP, _LARGEST_STEP))


def parents_of(values: Draws, n_parameters: int, model: Model, structure: TestStructure) -> Ints:
    """(2, parameters) Where each one's item has its guessing and its slope, or -1.

    `structure` has the estimated items, and the sampler's parameters come in the order of the first
    values. Guessing has no parent, and a slope only that one. A testlet's SD stands in where an
    item has no guessing.
    """
    owners = {
        "item": np.arange(structure.n_items),
        "step": structure.item[structure.category > 0],
    }
    found, places = np.full((2, len(values.names)), -1), np.full((2, structure.n_items), -1)
    columns = {name: np.arange(x.start, x.stop) for name, x in values.columns.items()}
    if structure.testlet is not None:
        places[0] = np.r_[columns[TESTLET_SD], -1][structure.testlet]
    places[0, structure.guessed] = columns.pop(GUESSING, ())
    if model.extent("slope") == "item" and "slope" in columns:
        places[1] = columns.pop("slope")
        found[0, places[1]] = places[0]
    for name, places_of in columns.items():
        if extent := model.extent(name):
            found[:, places_of] = places[:, owners[extent]]
    return np.where(found < n_parameters, found, -1)[:, :n_parameters]
