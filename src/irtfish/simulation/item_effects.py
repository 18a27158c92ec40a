"""Simulated items whose properties explain their locations."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from irtfish.core.arrays import Floats
from irtfish.data.cells import number, plain
from irtfish.data.codebook import Codebook
from irtfish.errors import InputError
from irtfish.simulation.options import REALISTIC, Simulating

_ITEM_SD = 0.4  # about what the properties of the verbal aggression items leave
_LARGEST = 10  # of an effect or a residual SD, which then puts items out of anyone's reach


@dataclass(frozen=True)
class ItemEffects:
    """Each property is 0 or 1, and the items run through all their combinations in turn."""

    items: Sequence[str]
    effects: Floats  # (properties,)
    sd: float

    @property
    def names(self) -> list[str]:
        return [f"x{n + 1}" for n in range(len(self.effects))]

    @property
    def _properties(self) -> Floats:
        """(items, properties)"""
        return np.asarray(np.arange(len(self.items))[:, None] >> np.arange(len(self.effects)) & 1)

    @property
    def _intercept(self) -> float:
        """It centres the items on the persons."""
        return float(-self._properties.mean(axis=0) @ self.effects)

    def table(self) -> pd.DataFrame:
        """A codebook."""
        return pd.DataFrame(
            {"item": self.items, **dict(zip(self.names, self._properties.T, strict=True))}
        )

    def codebook(self) -> Codebook:
        return Codebook({row["item"]: row for row in self.table().astype(str).to_dict("records")})  # type: ignore[misc]

    def locations(self, rng: np.random.Generator) -> Floats:
        """(items,)"""
        return rng.normal(self._intercept + self._properties @ self.effects, self.sd)

    def rows(self) -> list[tuple[str, str, str, float]]:
        """As parameters.csv has them."""
        return [
            ("item_intercept", "", "", self._intercept),
            *(
                ("item_coefficient", x, "", y)
                for x, y in zip(self.names, self.effects, strict=True)
            ),
            ("item_sd", "", "", self.sd),
        ]


def effects_for(simulating: Simulating, items: Sequence[str]) -> ItemEffects | None:
    if not simulating.item_effects:
        if simulating.item_sd is not None:
            raise InputError("--item-sd is what --item-effects leave unexplained. Give those too.")
        return None
    if simulating.values != REALISTIC:
        raise InputError("--item-effects sets the items' locations. Drop --values.")
    effects = np.array([number(plain(text)) for text in simulating.item_effects], dtype=float)
    sd = _ITEM_SD if simulating.item_sd is None else simulating.item_sd
    if not np.abs([*effects, sd]).max() <= _LARGEST:
        raise InputError(
            f"--item-effects takes numbers, such as 0.5,-1. They and --item-sd may be at most "
            f"{_LARGEST} in size."
        )
    if len(items) < 2 ** len(effects):
        raise InputError(
            f"Every combination of {len(effects)} properties needs an item, so give at least "
            f"{2 ** len(effects):,} --items."
        )
    return ItemEffects(items, effects, sd)
