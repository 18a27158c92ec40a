"""Read the columns that describe persons: covariates and groups."""

import re
from collections.abc import Collection, Iterable, Mapping
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from irtfish.core.arrays import Bools, Floats
from irtfish.data.answers import among, respondents
from irtfish.data.arrange import Arranged, declared_missing
from irtfish.data.cells import MISSING_MARKS, folded, in_natural_order, number, plain, without_zeros
from irtfish.data.options import Reading
from irtfish.data.problems import Problems
from irtfish.data.raw_table import Column
from irtfish.data.roles import matching
from irtfish.wording import counted, listed, shortened

Ranges = Mapping[str, list[float] | None]

# Codebooks' usual codes, which are suspect only where they lie far from the other values.
_USUAL_MISSING = (9, 98, 99, 998, 999, 9999, 99999, -1, -8, -9, -77, -88, -98, -99, -999, -9999)
# More different numbers than school years, or than classes such as 1.1 and 1.2, are a measurement.
_MOST_NUMBERED_GROUPS, _MOST_FRACTIONAL_GROUPS = 15, 8
_AMBIGUOUS_COMMA = re.compile(r"-?[1-9][0-9]{0,2},[0-9]{3}")  # 1,200 may be 1200 or 1.2.
_NO_VALUE = "(missing)"  # The brackets keep this level apart from any that the user has named.
# What can be done about a person who lacks a value, whichever way the file shows that.
_REMEDIES = (
    "Fill in the values, leave those persons out with --missing-covariates=drop, or make them a "
    "level of a categorical column with --missing-covariates=level."
)


def without_incomplete(
    data: Arranged, reading: Reading, problems: Problems, fitted: Ranges
) -> Arranged:
    """Under --missing-covariates=drop, take away the responses of persons who lack a value."""
    if reading.missing_covariates != "drop":
        return data
    people, person = data.by_person(), data.person_of_sheet
    responded = np.bincount(person, respondents(data.items, len(data.ids))) > 0
    incomplete = np.zeros_like(responded)
    for name in data.roles.variables if responded.any() else ():
        # Any other problem of the column is found again when it is read.
        variable = _Variable(people, name, responded, Problems(reading, None), reading, fitted)
        lacking = variable.persons[variable.column.where(variable.lacking().__contains__)]
        incomplete[lacking] = True
        if len(lacking):
            problems.notices.append(
                f"Left out {counted(data.persons_in(lacking), 'person')} with no value of {name}."
            )
    return replace(data, items=among(data.items, ~incomplete[person]), incomplete=incomplete)


def read_variables(
    data: Arranged, reading: Reading, counted_in: Bools, problems: Problems, fitted: Ranges
) -> pd.DataFrame:
    """One row per person. Only the persons that are `counted_in` need a value.

    `fitted` holds the kind and range of the variables of an earlier fit, which then stand.
    """
    roles = data.roles
    declared_groups = matching([*reading.keep, *reading.categorical], roles.variables)
    frame = pd.DataFrame(index=pd.RangeIndex(len(data.ids)))
    for name in roles.variables:
        variable = _Variable(data, name, counted_in, problems, reading, fitted)
        numeric = variable.numeric
        if not numeric and name not in fitted and name not in declared_groups:
            variable.refuse_measurements()
        variable.settle_lacking(reading.missing_covariates)
        if name not in fitted or numeric:
            variable.refuse_codes()
        frame[name] = variable.numbers() if numeric else variable.groups(name not in fitted)
    return frame


def _blanked(lacking: Collection[str], text: str) -> str:
    return "" if text in lacking else text


def read_aside(data: Arranged, reading: Reading, problems: Problems) -> pd.DataFrame:
    """One row per person, of categorical texts. Any mark for no value is the empty one."""
    everyone, columns = np.ones(len(data.ids), dtype=bool), {}
    for name in data.roles.aside:
        variable = _Variable(data, name, everyone, problems, reading, {})
        # A code among the other numbers, such as school 9 under --missing 9, is a value.
        lacking = variable.lacking() if variable.declared else set()
        column = variable.column.merged(partial(_blanked, lacking))
        texts: Any = pd.Categorical(list(column.texts), list(column.texts))
        columns[name] = texts.take(column.index)
    return pd.DataFrame(columns, index=pd.RangeIndex(len(data.ids)))


def numbers_in(texts: Iterable[str]) -> Floats:
    """With NaN for what is no number."""
    return np.array([number(text.lower().replace("−", "-")) for text in texts], dtype=float)


def ranges_of(variables: pd.DataFrame) -> dict[str, list[float] | None]:
    return {
        str(name): [float(values.min()), float(values.max())] if values.dtype.kind == "f" else None
        for name, values in variables.items()
    }


class _Variable:
    def __init__(
        self,
        data: Arranged,
        name: str,
        counted_in: Bools,
        problems: Problems,
        reading: Reading,
        fitted: Ranges,
    ) -> None:
        screened = name not in matching(reading.keep, data.roles.variables)
        self.range = fitted.get(name)
        self.declared = declared_missing(reading.missing, data.table.columns)(name)
        # A code that --missing gives for this very column holds even among its other values.
        specific = [entry for entry in reading.missing if "=" in entry]
        self.specific = declared_missing(specific, data.table.columns)(name)
        self.name, self.data, self.problems, self.screened = name, data, problems, screened
        self.persons = np.flatnonzero(counted_in)
        # NA is also Namibia and North America.
        self.marks = MISSING_MARKS if screened else {""}
        column = data.table.columns[name]
        self.levels = [self._spelling(level) for level in column.levels]
        self.commas = [text for text in column.texts if "," in text]
        column = column.merged(self._spelling)

        # In long data, a value on any one of a person's rows will do.
        filled = np.flatnonzero(column.where(bool))
        row_of = np.empty(len(data.ids), dtype=np.int64)
        row_of[data.person_of[::-1]] = np.arange(data.table.n_rows)[::-1]
        row_of[data.person_of[filled[::-1]]] = filled[::-1]
        differs = filled[column.index[filled] != column.index[row_of[data.person_of[filled]]]]
        if len(differs):
            row, person = int(differs[0]), data.person_of[differs[0]]
            problems.add(
                f"Column {name} must have one value for each person, but {data.ids[person]} has "
                f"both {column.at(row_of[person])} and, on {data.table.place(row)}, "
                f"{column.at(row)}."
            )
        self.rows = row_of[self.persons]
        self._hold(column.take(self.rows))
        if name in fitted:
            self.numeric = self.range is not None
        else:
            self.numeric = name not in data.roles.factors and self.looks_numeric()

    def _hold(self, column: Column) -> None:
        self.column = column
        self.values = numbers_in(column.texts)

    def lacking(self) -> set[str]:
        """The texts that stand for no value: the empty one, and the codes in --missing."""
        codes = self._codes() + self._labels() if self.screened else []
        found = {text for text in codes if plain(text) in self.declared}
        return found | {text for text in self.column.texts if plain(text) in {"", *self.specific}}

    def settle_lacking(self, choice: str) -> None:
        lacking = self.lacking() if choice == "level" else {""} & set(self.column.texts)
        if not lacking:
            return
        where = self._where(lacking)
        if choice == "level" and not self.numeric:
            self._hold(self.column.merged(lambda text: _NO_VALUE if text in lacking else text))
            self.problems.notices.append(f"Column {self.name} has the level {_NO_VALUE} {where}.")
            return
        remedies = _REMEDIES
        if choice == "level":
            self._hold(self.column.merged(lambda text: "" if text in lacking else text))
            remedies = (
                "A numeric column has no levels, so --missing-covariates=level cannot apply. Cut "
                "it into bands, or leave those persons out with --missing-covariates=drop."
            )
        self.problems.add_mended(
            f"Column {self.name} has no value {where}. {remedies}", missing_covariates="drop"
        )

    def _spelling(self, text: str) -> str:
        text = without_zeros(text)
        return "" if text.casefold() in self.marks else text

    def _where(self, texts: Collection[str]) -> str:
        found = self.column.where(texts.__contains__)
        first = self.data.table.place(int(self.rows[found].min()))
        return f"for {counted(int(found.sum()), 'person')}, first on {first}"

    def _labels(self) -> list[str]:
        return list(filter(None, self._texts(np.isnan(self.values))))

    def _texts(self, wanted: Bools) -> list[str]:
        return [self.column.texts[k] for k in np.flatnonzero(wanted).tolist()]

    def looks_numeric(self) -> bool:
        """Mostly numbers. The rest are then typing errors, not groups."""
        share = np.isfinite(self.values)[self.column.index].sum()
        return not self.levels and bool(2 * share > self.column.where(bool).sum())

    def refuse_measurements(self) -> None:
        """Stop where each value of an age or a score would become a group of its own."""
        values = self.values[np.isfinite(self.values)]
        most = _MOST_FRACTIONAL_GROUPS if (values % 1).any() else _MOST_NUMBERED_GROUPS
        if len(values) > most and self.looks_numeric():
            self.problems.add(
                f"Column {self.name} has {len(values):,} different numbers, from {values.min():g} "
                f"to {values.max():g}, so it looks like a measurement and not like groups. Cut it "
                "into a few bands, or put it in --covariates. If each number does stand for a "
                "group, name the column in --categorical."
            )

    def numbers(self) -> Floats:
        if labels := self._labels():
            self.problems.add(
                f"Column {self.name} holds numbers, but has '{shortened(labels[0])}' "
                f"{self._where(labels[:1])}. Correct it, or name the column in --categorical "
                "if its values are groups."
            )
        elif self.screened and self.commas and all(map(_AMBIGUOUS_COMMA.fullmatch, self.commas)):
            self.problems.add(
                f"In column {self.name}, the comma of {self.commas[0]} could mark thousands or "
                "decimals. Remove thousands separators, or name the column in --keep for decimals."
            )
        numbers = np.full(len(self.data.ids), np.nan)
        numbers[self.persons] = self.values[self.column.index]
        return numbers

    def groups(self, screen: bool) -> "pd.Categorical[str]":
        used = set(self.column.texts) - {"", _NO_VALUE}
        levels = [level for level in dict.fromkeys(self.levels) if level in used]
        levels = levels or sorted(used, key=in_natural_order)
        levels += [_NO_VALUE] if _NO_VALUE in self.column.texts else []
        spellings: dict[str, str] = {}
        for level in levels if screen and self.screened else []:
            if (other := spellings.setdefault(folded(level), level)) != level:
                self.problems.add(
                    f"Column {self.name} has both {other} and {level}, the latter "
                    f"{self._where([level])}. Spell each group in one way, or name the column in "
                    "--keep if they differ."
                )
                break
        level_of = pd.Index(levels).get_indexer(pd.Index(self.column.texts))
        codes = np.full(len(self.data.ids), -1)
        codes[self.persons] = level_of[self.column.index]
        return pd.Categorical.from_codes(codes, pd.Index(levels, dtype=object))

    def _named(self) -> list[float]:
        return [value for code in self.declared if (value := number(code)) is not None]

    def _codes(self) -> list[str]:
        """Likely missing codes. With --missing=9, an age of 9 among ages of 7 to 12 is none."""
        named, declared = self._named(), self.declared
        suspect = np.isin(self.values, [*named, *_USUAL_MISSING])
        others = np.array(self.range or self.values[~suspect & np.isfinite(self.values)])
        if self.numeric:
            codes = [] if len(others) else self._texts(np.isin(self.values, named))
        else:
            codes = [text for text in self.column.texts if text and plain(text) in declared]
        if len(others):
            low, high = others.min(), others.max()
            gap = np.maximum(low - self.values, self.values - high)
            # A -1 beside one other value is a contrast, and a 9 beside 0 to 7 is a long tail.
            far = (gap > max(2, (high - low) / 2)) | ((self.values < 0) & (low >= 0) & (high > 10))
            codes += self._texts(suspect & far & (len(others) > 1))
            codes += self._texts(np.isin(self.values, named) & (gap > 0))
        return codes

    def refuse_codes(self) -> None:
        if not self.screened:
            return
        if codes := self._codes():
            declare = (
                ""
                if plain(codes[0]) in self.declared
                else (f"If it is one, add {self.name}={codes[0]} to --missing. ")
            )
            self.problems.add(
                f"Column {self.name} has {shortened(codes[0])}, which looks like a code for a "
                f"missing value, {self._where(codes[:1])}. {declare}{_REMEDIES} "
                "If the value is real, name the column in --keep."
            )
        elif inside := self._texts(np.isin(self.values, self._named())):
            self.problems.notices.append(
                f"In column {self.name}, {listed(inside)} lies among the other values, and is not "
                "taken as missing."
            )
