"""Read the columns that describe persons: covariates and groups."""

import re
from collections.abc import Collection, Mapping, Sequence

import numpy as np
import pandas as pd

from irtfish.arrays import Bools, Floats
from irtfish.responses.arrange import Arranged, declared_missing
from irtfish.responses.cells import MISSING_MARKS, number, plain, tidy
from irtfish.responses.options import Reading
from irtfish.responses.problems import Problems
from irtfish.responses.roles import Roles, matching
from irtfish.responses.table import Column
from irtfish.responses.wording import counted, shortened

Ranges = Mapping[str, list[float] | None]

_USUAL_MISSING = (9, 98, 99, 998, 999, 9999, 99999, -1, -8, -9, -77, -88, -98, -99, -999, -9999)
_GROUPED = re.compile(r"-?[1-9][0-9]{0,2},[0-9]{3}")


def read_variables(
    data: Arranged,
    roles: Roles,
    reading: Reading,
    counted_in: Bools,
    problems: Problems,
    fitted: Ranges,
) -> pd.DataFrame:
    """One row per person. Only the persons that are `counted_in` need a value.

    `fitted` holds the kind and range of the variables of an earlier fit, which then stand.
    """
    declared = declared_missing(reading.missing, data.table.columns)
    kept = matching(reading.keep, roles.variables)
    frame = pd.DataFrame(index=pd.RangeIndex(len(data.ids)))
    for name in roles.variables:
        variable = _Variable(data, name, counted_in, problems, screened=name not in kept)
        if name in fitted:
            numeric = fitted[name] is not None
        else:
            numeric = name not in roles.factors and variable.looks_numeric()
        if name not in fitted or numeric:
            variable.refuse_codes(declared(name), numeric, fitted.get(name))
        frame[name] = variable.numbers() if numeric else variable.groups(name not in fitted)
    return frame


def ranges_of(variables: pd.DataFrame) -> dict[str, list[float] | None]:
    return {
        str(name): [float(values.min()), float(values.max())] if values.dtype.kind == "f" else None
        for name, values in variables.items()
    }


class _Variable:
    def __init__(
        self, data: Arranged, name: str, counted_in: Bools, problems: Problems, screened: bool
    ) -> None:
        self.name, self.data, self.problems, self.screened = name, data, problems, screened
        self.persons = np.flatnonzero(counted_in)
        # NA is also Namibia and North America.
        self.marks = MISSING_MARKS if screened else {""}
        column = data.table.columns[name]
        self.levels = [self._spelling(level) for level in column.levels]
        self.grouped = [text for text in column.texts if "," in text]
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
        self.column: Column = column.take(self.rows)
        self.values: Floats = np.array([number(text) for text in self.column.texts], dtype=float)
        if "" in self.column.texts:
            problems.add(
                f"Column {name} has no value {self._where([''])}. Fill in the values or delete "
                "those rows, or fit without the column."
            )

    def _spelling(self, text: str) -> str:
        answer = plain(text)
        if answer in self.marks:
            return ""
        # A label, or a code with leading zeros such as a school's 007, stays as it was typed.
        keeps = number(answer) is None or re.match(r"0[0-9]+$", text.strip())
        return tidy(text) if keeps else answer

    def _where(self, texts: Collection[str]) -> str:
        found = self.column.where(texts.__contains__)
        first = self.data.table.place(int(self.rows[found].min()))
        return f"for {counted(int(found.sum()), 'person')}, first on {first}"

    def _labels(self) -> list[str]:
        return [t for t, v in zip(self.column.texts, self.values, strict=True) if t and np.isnan(v)]

    def looks_numeric(self) -> bool:
        """Mostly numbers. The rest are then typing errors, not groups."""
        share = np.isfinite(self.values)[self.column.index].sum()
        return not self.levels and bool(2 * share > self.column.where(bool).sum())

    def numbers(self) -> Floats:
        if labels := self._labels():
            self.problems.add(
                f"Column {self.name} holds numbers, but has '{shortened(labels[0])}' "
                f"{self._where(labels[:1])}. Correct it, or name the column in --categorical "
                "if its values are groups."
            )
        elif self.screened and self.grouped and all(map(_GROUPED.fullmatch, self.grouped)):
            self.problems.add(
                f"In column {self.name}, the comma of {self.grouped[0]} could mark thousands or "
                "decimals. Remove thousands separators, or name the column in --keep for decimals."
            )
        numbers = np.full(len(self.data.ids), np.nan)
        numbers[self.persons] = self.values[self.column.index]
        return numbers

    def groups(self, screen: bool) -> "pd.Categorical[str]":
        used = set(self.column.texts) - {""}
        levels = [level for level in dict.fromkeys(self.levels) if level in used] or sorted(used)
        spellings: dict[str, str] = {}
        for level in levels if screen and self.screened else []:
            if (other := spellings.setdefault(level.casefold(), level)) != level:
                self.problems.add(
                    f"Column {self.name} has both {other} and {level}, the latter "
                    f"{self._where([level])}. Spell each group in one way, or name the column in "
                    "--keep if they differ."
                )
                break
        codes = np.full(len(self.data.ids), -1)
        codes[self.persons] = pd.Index(levels).get_indexer(pd.Index(self.column.texts))[
            self.column.index
        ]
        return pd.Categorical.from_codes(codes, pd.Index(levels, dtype=object))

    def refuse_codes(
        self, declared: Collection[str], numeric: bool, fitted: Sequence[float] | None
    ) -> None:
        """Stop at missing codes. With --missing=9, an age of 9 among ages of 7 to 12 is none."""
        if not self.screened:
            return
        named = [value for code in declared if (value := number(code)) is not None]
        suspect = np.isin(self.values, [*named, *_USUAL_MISSING])
        others = np.array(fitted or self.values[~suspect & np.isfinite(self.values)])
        codes = [] if numeric else [t for t in self._labels() if plain(t) in declared]
        if len(others):
            low, high = others.min(), others.max()
            for k in np.flatnonzero(suspect).tolist():
                value = self.values[k]
                gap = max(low - value, value - high)
                if value in named:
                    stray = gap > 1
                else:
                    # A -1 beside one other value is a contrast; a 9 beside many is a long tail.
                    stray = len(others) > 1 and (
                        gap > max(2, (high - low) / 2) or (value < 0 <= low and high > 10)
                    )
                if stray:
                    codes.append(self.column.texts[k])
        if codes:
            self.problems.add(
                f"Column {self.name} has {shortened(codes[0])}, which looks like a code for a "
                f"missing value, {self._where(codes[:1])}. Fill in the values or delete those "
                "rows, or name the column in --keep if the value is real."
            )
