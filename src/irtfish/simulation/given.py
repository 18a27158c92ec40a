"""Item values that the user chose, or that a finished fit estimated."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path

import pandas as pd

from irtfish.arrays import Floats
from irtfish.errors import InputError
from irtfish.fitting.anchors import AnchorFile, read_anchors
from irtfish.models import Model
from irtfish.options import Modelling
from irtfish.responses.coded import Item
from irtfish.responses.key import read_rows
from irtfish.results.files import read_fit


@dataclass(frozen=True)
class Given:
    file: AnchorFile
    population: tuple[tuple[str, float], ...]  # the source's rows on the trait's distribution
    persons: int | None = None
    # Known once the model is.
    items: tuple[Item, ...] = ()
    values: Mapping[str, Floats] = field(default_factory=dict)

    def trait_sd(self) -> float:
        if not self.population:
            return 1.0
        (name, value), *others = self.population
        if others or name != "trait_sd":
            raise InputError(
                f"{self.file.path} describes groups, covariates or a shifted mean, but simulated "
                "persons come from one population with mean 0. To accept that, give --trait-sd."
            )
        if not value >= 0:
            raise InputError(f"In {self.file.path}, trait_sd must be a number, 0 or above.")
        return value

    def for_model(self, model: Model, modelling: Modelling, categories: int | None) -> "Given":
        """`categories` serves a model whose item values do not tell how many there are."""
        rows = self.file.rows[self.file.rows["item"] != ""]
        items = self.file.items or tuple(
            self._item(model, str(name), own, categories if model.ordinal else None)
            for name, own in rows.groupby("item", sort=False)
        )
        if not items:
            raise InputError(f"{self.file.path} gives the values of no item.")
        return replace(
            self, items=items, values=self.file.for_items(model, modelling, items).values
        )

    def _item(self, model: Model, name: str, rows: pd.DataFrame, categories: int | None) -> Item:
        """An item has one category more than it has steps, which come in the file's order."""
        stepped = [own for own in rows["parameter"].unique() if model.extent(own) == "step"]
        if not stepped:
            return Item(name, tuple(map(str, range(categories or 2))))
        codes = rows["category"][rows["parameter"] == stepped[0]]
        if not codes.any():
            return Item(name, tuple(map(str, range(len(codes) + 1))))
        numbers = pd.to_numeric(codes, errors="coerce")
        in_order = numbers.is_monotonic_increasing or numbers.is_monotonic_decreasing
        if codes.duplicated().any() or not (in_order or numbers.isna().any()):
            raise InputError(
                f"{self.file.path} must list the categories of {name!r} once each and in order, "
                f"but lists {', '.join(codes)}."
            )
        return Item(name, ("", *codes))


def _population(rows: pd.DataFrame, column: str) -> tuple[tuple[str, float], ...]:
    if "parameter" not in rows:
        return ()
    own = rows[rows["parameter"].isin(["trait_sd", "trait_mean", "coefficient"])]
    numbers = pd.to_numeric(own[column].astype(str).str.replace(",", "."), errors="coerce")
    return tuple(zip(own["parameter"], numbers, strict=True))


def read_given(path: str) -> Given:
    file = read_anchors(path)
    if Path(path).expanduser().is_dir():
        fit = read_fit(path, light=True)
        return Given(file, _population(fit.parameters, "mean"), fit.data.persons)
    cells = read_rows(path, "the file of values")[1]
    headers = [[cell.lower() for cell in row] for row in cells]
    top = next(n for n, row in enumerate(headers) if "item" in row)
    rows = pd.DataFrame(cells[top + 1 :], columns=headers[top])
    return Given(file, _population(rows, "value" if "value" in rows else "mean"))
