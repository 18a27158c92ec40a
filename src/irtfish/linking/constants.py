"""The line that takes one calibration's trait to another's, from their common items' curves.

Stocking and Lord (1983) match the sums of the items' expected scores, and Haebara (1980) each
category's curve. Both minimise squared differences over the base population.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from irtfish.core.arrays import Floats
from irtfish.core.structure import TestStructure
from irtfish.data.coded import Item, structure_of
from irtfish.errors import InputError
from irtfish.linking.bank import Bank

METHODS = ("stocking-lord", "haebara")
_SCORES = np.linspace(-4, 4, 33)  # in SDs of the base population
_ROOT_WEIGHT = np.exp(-(_SCORES**2) / 4)
_NUDGE, _SETTLED, _MOST_STEPS = 1e-6, 1e-6, 100
BLOCK_CELLS = 2_000_000  # of the curves at once, to bound memory
Values = Mapping[str, Floats]


@dataclass(frozen=True)
class _Terms:
    """Weighted differences between the curves, and their derivatives by the line's two numbers."""

    parts: Floats  # (draws, items or rows, points, 3) the derivatives, and then the differences
    summed: bool  # whether the items' parts add up before they are squared

    def _solved(self, products: Floats, free_unit: bool) -> Floats:
        """(..., 2) A Gauss-Newton step, from products (..., 3, 3)."""
        normal, right = products[..., :2, :2].copy(), products[..., :2, 2].copy()
        if not free_unit:
            normal[..., 1, :], normal[..., :, 1], normal[..., 1, 1], right[..., 1] = 0, 0, 1, 0
        return np.asarray(np.linalg.solve(normal + 1e-14 * np.eye(2), right[..., None])[..., 0])

    def step(self, free_unit: bool) -> Floats:
        """(draws, 2)"""
        parts = (
            self.parts.sum(axis=1) if self.summed else self.parts.reshape(len(self.parts), -1, 3)
        )
        return self._solved(parts.swapaxes(1, 2) @ parts, free_unit)

    def steps_without(self, structure: TestStructure, free_unit: bool) -> Floats:
        """(draws, items, 2) With each item left out in turn."""
        parts = self.parts.sum(axis=1, keepdims=True) - self.parts if self.summed else self.parts
        products = parts.swapaxes(2, 3) @ parts
        if not self.summed:
            products = products.sum(axis=1, keepdims=True) - structure.sum_by_item(products, axis=1)
        return self._solved(products, free_unit)


@dataclass(frozen=True)
class CommonItems:
    """A line is held as the new trait at the base population's mean, and the log of its change over
    one SD of that population.
    """

    base: Bank
    new: Bank
    items: Sequence[Item]  # as the base has them
    new_items: Sequence[Item]

    @property
    def free_unit(self) -> bool:
        """Without slopes on either side, the model fixes the unit."""
        base, new = self.base.modelling, self.new.modelling
        return base.slopes or new.slopes or base.link != new.link

    def _terms(self, base: Values, new: Values, line: Floats, method: str) -> _Terms:
        structure, summed = structure_of(self.items), method == METHODS[0]

        def curves(bank: Bank, items: Sequence[Item], values: Values, traits: Floats) -> Floats:
            probability = np.exp(bank.log_prob(items, values, traits))
            return _ROOT_WEIGHT * (
                structure.expected_scores(probability) if summed else probability
            )

        target = curves(
            self.base, self.items, base, self.base.trait_mean + self.base.trait_sd * _SCORES
        )
        distance, nudge = np.exp(line[:, 1:]) * _SCORES, _NUDGE * self.new.trait_sd
        here, beside = (
            curves(self.new, self.new_items, new, line[:, :1] + distance + x) for x in (0, nudge)
        )
        slope = (beside - here) / nudge
        return _Terms(np.stack([slope, slope * distance[:, None], target - here], axis=-1), summed)

    def _start(self) -> Floats:
        """(1, 2) By the items' mean locations and slopes."""
        centres, slopes = [], []
        for bank, items in (self.base, self.items), (self.new, self.new_items):
            values = bank.values(items)
            sign = -1 if bank.model.location == "easiness" else 1
            centres.append(sign * np.median(values[bank.model.location]))
            slopes.append(np.median(values.get("slope", 1)))
        stretch = slopes[0] / slopes[1] if self.free_unit else 1
        at_mean = centres[1] + stretch * (self.base.trait_mean - centres[0])
        return np.array([[at_mean, np.log(stretch * self.base.trait_sd)]])

    def _matched(
        self, base: Values, new: Values, line: Floats, method: str
    ) -> tuple[Floats, Floats]:
        """The lines (draws, 2), and those with each item left out (draws, items, 2)."""
        for _ in range(_MOST_STEPS):
            terms = self._terms(base, new, line, method)
            unit = np.column_stack([np.exp(line[:, 1]), np.ones(len(line))])
            step = np.clip(terms.step(self.free_unit) / unit, -0.5, 0.5)
            if np.abs(step).max() < _SETTLED:
                without = terms.steps_without(structure_of(self.items), self.free_unit)
                return line, line[:, None] + without.clip(-5 * unit[:, None], 5 * unit[:, None])
            line = line + step * unit
        if len(line) > 1:
            raise InputError(
                "The common items' values are so uncertain that at some of their draws no line "
                "brings the curves together. Link by more items, or give result folders."
            )
        raise InputError(
            "No line brings the common items' curves together. Check that the same names stand "
            "for the same items, scored in the same direction."
        )

    def _constants(self, line: Floats) -> Floats:
        """(..., 2) The offset and the multiplier."""
        multiplier = self.base.trait_sd / np.exp(line[..., 1])
        return np.stack([self.base.trait_mean - multiplier * line[..., 0], multiplier], axis=-1)

    def constants(self, base: Values, new: Values, method: str) -> tuple[Floats, Floats, Floats]:
        """The offset and multiplier at each draw (draws, 2), and two of their variances (2,).

        Those are the jackknife's over the items: at the stated values, and on average at the draws.
        """
        stated = self.base.values(self.items), self.new.values(self.new_items)
        found = [self._matched(*stated, self._start(), method)]
        n_draws, cells = (
            len(base[self.base.model.location]),
            structure_of(self.items).n_rows * len(_SCORES),
        )
        for part in np.array_split(np.arange(n_draws), -(-n_draws * cells // BLOCK_CELLS)):
            sides = [{name: x[part] for name, x in values.items()} for values in (base, new)]
            found.append(
                self._matched(sides[0], sides[1], found[0][0].repeat(len(part), 0), method)
            )
        lines, without = (self._constants(np.concatenate(x)) for x in zip(*found, strict=True))
        variances = (len(self.items) - 1) * without.var(axis=1)
        return lines[1:], variances[0], variances[1:].mean(axis=0)
