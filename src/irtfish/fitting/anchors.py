"""Read the values that --anchor fixes items at."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pandas as pd

from irtfish.arrays import Floats
from irtfish.engine.items import POPULATION, Anchors
from irtfish.errors import InputError
from irtfish.models import Model
from irtfish.options import Modelling
from irtfish.responses.cells import plain
from irtfish.responses.coded import Coding, Item, Responses
from irtfish.responses.key import read_rows
from irtfish.responses.roles import matching
from irtfish.responses.wording import counted, listed
from irtfish.results.files import read_fit
from irtfish.results.tables import unguarded

_CURVE_OPTIONS = ("link", "gamma", "slopes")


@dataclass(frozen=True)
class AnchorFile:
    path: str
    rows: pd.DataFrame  # parameter, item, category, value, sd
    population: tuple[tuple[str, float], ...]  # the rows on the trait's distribution
    # Known only for a result folder.
    items: tuple[Item, ...] = ()
    model: str | None = None
    options: dict[str, object] | None = None
    coding: Coding | None = None
    persons: int | None = None
    needs_model: bool = False  # whether its values could belong to several models

    @property
    def names(self) -> list[str]:
        return [name for name in self.rows["item"].unique() if name]

    def freeing(self, patterns: Sequence[str]) -> "AnchorFile":
        for pattern in patterns:
            if not matching([pattern], self.names):
                raise InputError(f"--free names {pattern}, which is not in {self.path}.")
        free = matching(patterns, self.names)
        items = tuple(item for item in self.items if item.name not in free)
        return replace(self, rows=self.rows[~self.rows["item"].isin(free)], items=items)

    def notices(self, responses: Responses) -> list[str]:
        """Say what was anchored. Stop if these responses cannot mean what the anchors' did."""
        now, layout = responses.coding, responses.patterns.layout
        answered = {now.items[n].name for n in layout.item[responses.patterns.totals > 0]}
        used = [name for name in self.names if name in answered]
        if not used:
            raise InputError(f"Nobody answered any of the items in {self.path}.")
        notices = [f"Anchored {counted(len(used), 'item')}: {listed(used)}."]
        if absent := [name for name in self.names if name not in answered]:
            notices.append(f"These items of {self.path} have no responses here: {listed(absent)}.")
        if then := self.coding:
            if then.split and now.split and plain(then.split) != plain(now.split):
                raise InputError(
                    f"The anchors were fitted with --split={then.split}, and are other items "
                    f"under --split={now.split}. Use the same split."
                )
            keyed = [name for name in used if name in then.key and name in now.key]
            if changed := [name for name in keyed if then.key[name] != now.key[name]]:
                notices.append(
                    f"The key has changed since the anchors' fit, for {listed(changed)}."
                )
            if again := [name for name in used if name in then.reverse and name not in now.reverse]:
                notices.append(f"Reversed {listed(again)}, as in the anchors' fit.")
        return notices

    def completing(self, modelling: Modelling) -> Modelling:
        """The options, with the earlier fit's where the user set none."""
        unset = [n for n in _CURVE_OPTIONS if getattr(modelling, n) == getattr(Modelling, n)]
        return replace(modelling, **{name: (self.options or {})[name] for name in unset})  # type: ignore[arg-type]

    def _refuse_other_model(self, model: Model, modelling: Modelling) -> None:
        if self.options is None:
            return
        earlier = {"model": self.model, **{name: self.options[name] for name in _CURVE_OPTIONS}}
        now = {"model": model.name, **{name: getattr(modelling, name) for name in _CURVE_OPTIONS}}
        for name, value in earlier.items():
            if Path(str(value)).stem != str(now[name]):
                raise InputError(
                    f"The anchors in {self.path} were fitted with {name} {value}, not {now[name]}, "
                    "and mean nothing otherwise. Leave out --model to use the same model."
                )

    def _values(self, model: Model, variable: str, item: Item) -> Floats:
        rows = self.rows[(self.rows["parameter"] == variable) & (self.rows["item"] == item.name)]
        steps = list(item.codes[1:]) if model.extent(variable) == "step" else [""]
        given = list(map(plain, rows["category"]))
        if any(given) and sorted(given) == sorted(map(plain, steps)):
            return rows["value"].to_numpy()[[given.index(plain(step)) for step in steps]]
        if len(rows) == len(steps) and (not any(given) or steps == [""]):
            return rows["value"].to_numpy()
        wanted = f"a {variable} for each of the categories {', '.join(steps)}"
        if not any(steps):
            wanted = f"one {variable}"
        found = f"them for {', '.join(given)}" if any(given) else len(rows)
        hint = " If the data leave a category unused, name them all with --levels." * any(steps)
        raise InputError(f"{self.path} must give {item.name!r} {wanted}, but gives {found}.{hint}")

    def for_items(self, model: Model, modelling: Modelling, items: Sequence[Item]) -> Anchors:
        """The values of those of `items` that the file names."""
        self._refuse_other_model(model, modelling)
        named = set(self.names)
        index = [n for n, item in enumerate(items) if item.name in named]
        if not index:
            raise InputError(
                f"None of the items in {self.path} ({', '.join(sorted(named)[:5])}) is in the "
                "data. Anchors are matched by name."
            )
        values = {}
        for variable in self.rows["parameter"].unique():
            if variable == "slope" and model.takes("slopes") and not modelling.slopes:
                raise InputError(f"{self.path} gives slopes. Add --slopes.")
            if model.extent(variable):
                values[variable] = np.concatenate(
                    [self._values(model, variable, items[n]) for n in index]
                )
            elif re.search(rf"\b{re.escape(variable)}\s*[;=]", model.code):
                values[variable] = self.rows["value"][self.rows["parameter"] == variable].to_numpy()
            else:
                raise InputError(
                    f"{self.path} gives {variable!r}, which {model.name} does not have."
                )
        if modelling.slopes and "slope" not in values:
            raise InputError(f"{self.path} gives no slopes. Add them, or drop --slopes.")
        positive = values if model.ratio_scale else {"slope": values.get("slope", np.ones(1))}
        for variable, own in positive.items():
            if own.min() <= 0:
                raise InputError(f"In {self.path}, every {variable} must be above 0.")
        return Anchors(np.array(index), values)

    def location_variance(self, names: Sequence[str], ratio_scale: bool) -> Floats:
        """(items,) Roughly how uncertain the earlier fit left each item's place on the trait."""
        rows = self.rows[self.rows["parameter"] != "slope"]
        variance = ((rows["sd"] / rows["value"] if ratio_scale else rows["sd"]) ** 2).fillna(0)
        by_item = variance.groupby(rows["item"])
        return np.asarray((by_item.mean() / by_item.size()).reindex(list(names), fill_value=0))


def _numbers(column: pd.Series) -> pd.Series:
    """An item's value never needs a thousands separator, so a comma is a decimal one."""
    return pd.to_numeric(column.astype(str).str.replace(",", "."), errors="coerce")


def _parsed(frame: pd.DataFrame, path: str) -> AnchorFile:
    """From the layout of parameters.csv, or from a column for each parameter."""
    frame = frame.rename(columns=lambda name: str(name).strip().lower())
    frame = frame.loc[:, frame.columns != ""]
    if "item" not in frame or frame.columns.has_duplicates:
        raise InputError(
            f"{path} needs the columns parameter,item,category,value, or item,easiness."
        )
    if "category" not in frame:
        frame["category"] = ""
    if "parameter" not in frame:
        frame = frame.melt(["item", "category"], var_name="parameter").query("value != ''")
    # With slopes, a weak item's location is skewed, and only the medians describe one curve.
    summary = "q50" if "q50" in frame and (frame["parameter"] == "slope").any() else "mean"
    column = next((name for name in ("value", summary) if name in frame), None)
    if column is None:
        raise InputError(f"{path} needs a column called value or mean.")
    own = frame[frame["parameter"].isin(["trait_sd", "trait_mean", "coefficient"])]
    population = tuple(dict.fromkeys(zip(own["parameter"], _numbers(own[column]), strict=True)))
    frame = frame[~frame["parameter"].isin(POPULATION)]
    values = _numbers(frame[column])
    for _, row in frame[~np.isfinite(values)].iterrows():
        raise InputError(
            f"In {path}, the {row['parameter']} of {row['item']!r} is no number: {row[column]!r}."
        )
    sd = _numbers(frame["sd"]) if "sd" in frame else 0.0
    rows = frame[["parameter", "item", "category"]].assign(value=values, sd=sd)
    # A slope may be repeated on each of its item's rows.
    slopes = rows["parameter"] == "slope"
    rows = pd.concat([rows[~slopes], rows[slopes].assign(category="").drop_duplicates()])
    return AnchorFile(path, rows, population)


def read_anchors(path: str) -> AnchorFile:
    file = Path(path).expanduser()
    beside_its_fit = file.name == "parameters.csv" and file.with_name("fit.json").exists()
    if not (beside_its_fit or file.is_dir()):
        cells = [list(map(unguarded, row)) for row in read_rows(path, "the anchor file")[1]]
        top = next((n for n, row in enumerate(cells) if "item" in map(str.lower, row)), 0)
        found = _parsed(pd.DataFrame(cells[top + 1 :], columns=cells[top]), path)
        ambiguous = "q50" in cells[top] or "threshold" in set(found.rows["parameter"])
        return replace(found, needs_model=ambiguous)
    fit = read_fit(file.parent if beside_its_fit else file, light=True)
    if not (fit.trusted or beside_its_fit):
        raise InputError(
            f"The fit in {path} is not trusted. To anchor on it all the same, give --anchor its "
            "parameters.csv."
        )
    coding, options = fit.data.coding, fit.run.options
    return replace(
        _parsed(fit.parameters, path),
        items=coding.items,
        model=options["model"],
        options=options,
        coding=coding,
        persons=None if beside_its_fit else fit.data.persons,
    )
