"""The values that --anchor fixes items at, matched to a model and to the items of the data."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from irtfish.core.anchors import Anchors
from irtfish.core.arrays import Floats, Ints
from irtfish.core.names import GUESSING
from irtfish.data.cells import plain
from irtfish.data.coded import Coding, Item, Responses
from irtfish.data.item_sets import ItemSets
from irtfish.data.roles import matching
from irtfish.errors import InputError
from irtfish.models import Model, find
from irtfish.options import CURVE_OPTIONS, Modelling
from irtfish.wording import counted, listed

ERROR_DRAWS = 2000  # They give an SD to within 2%.
_WIDEST_IN_LOGITS = 40  # A bank for all school years spans about 15.


@dataclass(frozen=True)
class AnchorFile:
    path: str
    rows: pd.DataFrame  # parameter, item, category, value, sd, and the mean where value is a median
    population: tuple[tuple[str, float], ...]  # the rows on the trait's distribution
    severities: tuple[tuple[str, float], ...] = ()  # of any raters, for a simulation
    trait_shape: tuple[float, ...] = ()  # of a flexible population
    # What a result folder says, and a CSV file may.
    items: tuple[Item, ...] = ()
    model: str | None = None
    stated: dict[str, Any] = field(default_factory=dict)  # options of Modelling
    # Known only for a result folder.
    model_digest: str | None = None
    moments: tuple[float, float] | None = None  # mean and SD of the first group, or of all persons
    coding: Coding | None = None
    persons: int | None = None
    errors: Floats | None = None  # (draws, rows) the earlier fit's draws, less their means
    needs_model: bool = False  # whether its values could belong to several models
    unused: tuple[str, ...] = ()  # the columns of a CSV file that have no known meaning
    split: str | None = None  # that made the items binary, where irtfish wrote the values
    sets: ItemSets | None = None  # the traits and testlets of a result folder
    scaling: float = 1.0  # that the slopes were multiplied by

    @property
    def names(self) -> list[str]:
        return [name for name in self.rows["item"].unique() if name]

    @property
    def step_codes(self) -> dict[str, tuple[str, ...]]:
        """For each item, the categories that its thresholds lead into, as far as the file says."""
        codes: dict[tuple[str, str], list[str]] = {}
        for item, parameter, code in self.rows[["item", "parameter", "category"]].to_numpy():
            if code or parameter == "threshold":
                codes.setdefault((item, parameter), []).append(code)
        return dict.fromkeys(self.names, ()) | {
            item: tuple(steps) for (item, _), steps in codes.items() if item
        }

    def freeing(self, patterns: Sequence[str]) -> "AnchorFile":
        for pattern in patterns:
            if not matching([pattern], self.names):
                raise InputError(f"--free names {pattern}, which is not in {self.path}.")
        free = matching(patterns, self.names)
        items = tuple(item for item in self.items if item.name not in free)
        return replace(self, rows=self.rows[~self.rows["item"].isin(free)], items=items)

    def unused_notice(self) -> list[str]:
        return [f"Did not use {listed(self.unused)} of {self.path}."] if self.unused else []

    def notices(self, responses: Responses, modelling: Modelling) -> list[str]:
        """Say what was anchored. Stop if these responses cannot mean what the anchors' did."""
        now, structure = responses.coding, responses.patterns.structure
        answered = {now.items[n].name for n in structure.item[responses.patterns.totals > 0]}
        used = [name for name in self.names if name in answered]
        if not used:
            raise InputError(f"Nobody answered any of the items in {self.path}.")
        notices = [f"Anchored {counted(len(used), 'item')}: {listed(used)}."]
        if absent := [name for name in self.names if name not in answered]:
            notices.append(f"These items of {self.path} have no responses here: {listed(absent)}.")
        notices += self.unused_notice()
        guesses = "guessing" in set(self.rows["parameter"]) and not modelling.guessing
        if guesses and any(len(x.codes) == 2 and x.name not in used for x in responses.items):
            notices.append("The anchors keep their guessing. The new items get it with --guessing.")
        if self.errors is None and self.rows["sd"].any():
            notices.append(
                f"The SDs in {self.path} are taken as independent errors. Only a result folder "
                "with its posterior.nc also knows the error that the values share."
            )
        self.refuse_other_split(now.split)
        if then := self.coding:
            keyed = [name for name in used if name in then.key and name in now.key]
            if changed := [name for name in keyed if then.key[name] != now.key[name]]:
                notices.append(
                    f"The key has changed since the anchors' fit, for {listed(changed)}."
                )
            recoded = [name for name in used if name in {*then.recoded, *now.recoded}]
            if recoded and set(then.recode) != set(now.recode):
                notices.append(
                    f"--recode has changed since the anchors' fit, which had "
                    f"{','.join(then.recode) or 'none'}. Check the scores of {listed(recoded)}."
                )
        return notices

    def refuse_other_split(self, split: str | None) -> None:
        if self.split and split and plain(self.split) != plain(split):
            raise InputError(
                f"The items in {self.path} were fitted with --split={self.split}, and are other "
                f"items under --split={split}. Use the same split."
            )

    def refuse_other_sets(self, sets: ItemSets, responses: Responses) -> None:
        """Each trait needs anchors from one scale. A testlet's effect changes their meaning."""
        structure, then = sets.applied(responses.patterns.structure, responses.items), self.sets
        answered = np.unique(structure.item[responses.patterns.totals > 0])
        anchored = set(self.names)
        used = {x: n for n in answered if (x := responses.items[n].name) in anchored}
        for trait, name in enumerate(sets.trait_names):
            members = {x for x, n in used.items() if structure.traits[n] == trait}
            if name and not members:
                raise InputError(
                    f"No item of trait {name} is anchored by {self.path}, so nothing sets its "
                    "scale. Fit that trait by itself."
                )
            sources = [k for k, x in then.traits.items() if members & set(x)] if then else []
            if sources[1:]:
                raise InputError(
                    f"The anchors in {self.path} measure {listed(sources)}, which have different "
                    "scales. Give --trait as it was for that fit."
                )
        now, before = ({*chain(*x.testlets.values())} for x in (sets, then or sets))
        if changed := [name for name in used if (name in now) != (name in before)]:
            raise InputError(
                f"An item's values mean something else within a testlet, and that has changed "
                f"since {self.path} for {listed(changed)}. Give --testlet as it was for that fit."
            )

    def completing(self, modelling: Modelling) -> Modelling:
        """The options, with the earlier fit's or the file's where the user set none."""
        unset = [n for n in self.stated if getattr(modelling, n) == getattr(Modelling, n)]
        return replace(modelling, **{name: self.stated[name] for name in unset})

    def _refuse_other_model(self, model: Model, modelling: Modelling) -> None:
        differences = [
            (name, self.stated[name], getattr(modelling, name))
            for name in CURVE_OPTIONS
            if self.stated.get(name, getattr(modelling, name)) != getattr(modelling, name)
            and (self.coding or name != "slopes")
        ]
        if self.coding and not _same_model(str(self.model), self.model_digest, model):
            if self.model == str(model.user_file):
                raise InputError(
                    f"{model.user_file} has changed in more than its priors since the anchors in "
                    f"{self.path} were fitted. If its parameters still mean the same, give "
                    "--anchor a copy of their parameters.csv."
                )
            differences.insert(0, ("model", self.model, model.user_file or model.name))
        for name, earlier, now in differences:
            raise InputError(
                f"The anchors in {self.path} were fitted with {name} {earlier}, not {now}, and "
                "mean nothing otherwise. Leave out --model to use the same model."
            )

    def _refuse_two_sets_of_shared_values(self, used: Sequence[str]) -> None:
        """An anchored fit reports a shared parameter only for the items that it estimated."""
        shared = self.rows[self.rows["item"] == ""]
        fixed = self.rows["item"][self.rows["item"].isin(used) & (self.rows["sd"] == 0)]
        if shared["sd"].any() and len(fixed):
            raise InputError(
                f"In {self.path}, {listed(fixed.unique())} were anchors themselves, with other "
                f"values of {listed(shared['parameter'].unique())} than it reports. Anchor on the "
                "fit that they came from, or name them in --free."
            )

    def _rows_of(self, model: Model, variable: str, item: Item, rows: pd.DataFrame) -> Ints:
        """The index of one item's `rows` of one variable, in the order of its categories."""
        steps = list(item.codes[1:]) if model.extent(variable) == "step" else [""]
        given = list(map(plain, rows["category"]))
        if any(given) and sorted(given) == sorted(map(plain, steps)):
            return rows.index.to_numpy()[[given.index(plain(step)) for step in steps]]
        if len(rows) == len(steps) and (not any(given) or steps == [""]):
            return rows.index.to_numpy()
        wanted, hint = f"one {variable}", ""
        if any(steps):
            wanted = f"a {variable} for each of the categories {', '.join(steps)}"
            hint = " If the data leave a category unused, name them all with --levels."
        found = f"them for {', '.join(given)}" if any(given) else len(rows)
        raise InputError(f"{self.path} must give {item.name!r} {wanted}, but gives {found}.{hint}")

    def _guessing_rows(self, rows: pd.DataFrame, items: Sequence[Item]) -> Ints:
        """(items,) The index of each one's row, or -1 if it cannot be guessed."""
        rows = rows[rows["value"] != 0]
        for name in rows["item"][~rows["value"].between(0, 1, "left") | rows["item"].duplicated()]:
            raise InputError(f"{self.path} must give {name!r} one guessing, from 0 to below 1.")
        row_of = dict(zip(rows["item"], rows.index, strict=True))
        if ordinal := [x.name for x in items if x.name in row_of and len(x.codes) > 2]:
            raise InputError(
                f"{self.path} gives {listed(ordinal)} a guessing, which only binary items can have."
            )
        return np.array([row_of.get(item.name, -1) for item in items])

    def _column(self, name: str, index: Ints) -> Floats:
        return self.rows[name].reindex(index, fill_value=0.0).to_numpy()

    def _errors(self, index: Mapping[str, Ints], model: Model) -> dict[str, Floats]:
        """Draws of the errors of the rows that `index` lists for each variable."""
        rng, errors = np.random.default_rng(0), {}
        for variable, rows in index.items():
            if self.errors is None:
                draws = rng.standard_normal((ERROR_DRAWS, len(rows)))
                sd = self._column("sd", rows)
                errors[variable] = (draws - draws.mean(axis=0)) / draws.std(axis=0) * sd
                if variable == "threshold" and model.ordered:
                    _keep_order(errors[variable], self.rows.loc[rows])
            else:
                errors[variable] = self.errors[:, rows] * (rows >= 0)
        return errors if any(draws.any() for draws in errors.values()) else {}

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
        self._refuse_two_sets_of_shared_values([items[n].name for n in index])
        rows_of = {}
        by_variable = self.rows.groupby("parameter", sort=False)
        for variable, rows in sorted(by_variable, key=lambda group: group[0] == "guessing"):
            variable = str(variable)
            if variable == "slope" and model.takes("slopes") and not modelling.slopes:
                if (rows["value"] == 1).all():
                    continue
                raise InputError(f"{self.path} gives slopes. Add --slopes.")
            if variable == "guessing" and variable not in model.parameters:
                rows_of[GUESSING] = self._guessing_rows(rows, [items[n] for n in index])
            elif model.extent(variable):
                by_item = dict(list(rows.groupby("item")))
                rows_of[variable] = np.concatenate(
                    [
                        self._rows_of(model, variable, item, by_item.get(item.name, rows[:0]))
                        for item in (items[n] for n in index)
                    ]
                )
            elif variable in model.parameters:
                rows_of[variable] = rows.index.to_numpy()
            else:
                raise InputError(
                    f"{self.path} gives {variable!r}, which {model.name} does not have."
                )
        values = {name: self._column("value", rows) for name, rows in rows_of.items()}
        if modelling.slopes and "slope" not in values:
            raise InputError(f"{self.path} gives no slopes. Add them, or drop --slopes.")
        for variable in filter(model.is_positive, values):
            if values[variable].min() <= 0:
                raise InputError(f"In {self.path}, every {variable} must be above 0.")
        if model.ordered and "threshold" in rows_of:
            steps = self.rows.loc[rows_of["threshold"]]
            for name in steps["item"][steps.groupby("item")["value"].diff() <= 0]:
                raise InputError(
                    f"In the graded model, each item's thresholds must increase, but in "
                    f"{self.path} those of {name!r} do not."
                )
        return Anchors(np.array(index), values, self._errors(rows_of, model))

    def refuse_other_units(self, model: Model) -> None:
        """Stop at values that no set of logits could be, such as those of a reporting scale."""
        rows = self.rows[self.rows["item"] != ""]
        means = rows.groupby(["parameter", "item"])["value"].mean()
        flatness = min(float(means["slope"].median()), 1) if "slope" in means else 1
        for variable in set(rows["parameter"]) - {"slope", "guessing"}:
            values = means[variable].to_numpy()
            width = flatness * np.ptp(np.log(values) if model.is_positive(variable) else values)
            if self.coding is None and width > _WIDEST_IN_LOGITS:
                raise InputError(
                    f"In {self.path}, {variable} runs from {values.min():g} to {values.max():g}, "
                    "so these values are not logits. If they are on a reporting scale, subtract "
                    "its offset and divide by its multiplier."
                )


def _keep_order(errors: Floats, thresholds: pd.DataFrame) -> None:
    """Thresholds that must stay in order cannot err independently where they lie close together.

    So each gap's error (draws, thresholds) is cut, in place, to an SD of a third of the gap.
    """
    items, values = thresholds["item"].to_numpy(), thresholds["value"].to_numpy()
    for n in np.flatnonzero(items[1:] == items[:-1]):
        in_gap, most = errors[:, n + 1] - errors[:, n], (values[n + 1] - values[n]) / 3
        if in_gap.std() > most > 0:
            errors[:, n + 1] = errors[:, n] + in_gap * most / in_gap.std()


def _same_model(earlier: str, digest: str | None, model: Model) -> bool:
    """A user's file is never a built-in model, whatever its name. It may have been moved."""
    if not (earlier.endswith(".stan") and model.user_file):
        return earlier == model.name and not model.user_file
    if digest:
        return digest == model.curves_digest
    if Path(earlier).is_file():  # Format 1 records no digest.
        return find(earlier)[0].curves_digest == model.curves_digest
    return Path(earlier).name == model.user_file.name
