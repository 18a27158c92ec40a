"""Arrange a wide or long table as persons, and each item's answers."""

import re
import shlex
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from irtfish.core.arrays import Bools, Ints
from irtfish.data import limits
from irtfish.data.answers import Answers
from irtfish.data.cells import (
    FORMULA_ERRORS,
    MISSING_MARKS,
    folded,
    integer,
    plain,
    tidy,
    without_zeros,
)
from irtfish.data.options import Reading
from irtfish.data.problems import Problems
from irtfish.data.raters import RaterSheets
from irtfish.data.raw_table import Column, RawTable, narrowed
from irtfish.data.roles import Roles, matching, must_match
from irtfish.errors import InputError
from irtfish.wording import counted, listed, shortened


@dataclass(frozen=True)
class Arranged:
    table: RawTable
    roles: Roles
    ids: NDArray[Any]  # (persons,)
    person_of: Ints  # (rows of the table,)
    row_counts: Ints | None  # (persons,)
    items: list[Answers]
    left_out: list[str]  # columns, and items of long data
    recoded: Sequence[str] = ()  # the items that --recode changed
    incomplete: Bools | None = None  # (persons,) left out for lack of a covariate or group
    # With raters, `ids`, `person_of` and `items` take each rater's sheet for a person.
    sheets: RaterSheets | None = None

    @property
    def person_of_sheet(self) -> Ints:
        return self.sheets.person if self.sheets else np.arange(len(self.ids))

    def by_person(self) -> "Arranged":
        """For reading the persons' columns. It has no items."""
        if not self.sheets:
            return self
        person_of = self.sheets.person[self.person_of]
        return replace(self, ids=self.sheets.ids, person_of=person_of, items=[], sheets=None)

    def persons_in(self, which: Ints) -> int:
        """How many persons these are, where a row may stand for several."""
        return len(which) if self.row_counts is None else int(self.row_counts[which].sum())


def arrange(table: RawTable, roles: Roles, reading: Reading, problems: Problems) -> Arranged:
    # Without IDs, results are matched to persons by position, so an empty row keeps its place.
    if roles.id or roles.count:
        table = table.without_blank_rows(only_at_end=False)
    elif table.padded:
        table = table.without_blank_rows(only_at_end=True)
    if not table.n_rows:
        raise InputError("The data have no rows of responses.")
    if not problems.mending:
        problems.table_notices = table.notices
    if unused := _except(roles.factors, roles.variables):
        problems.notices.append(
            f"--categorical marks {listed(unused)} as describing persons, but a fit uses such a "
            "column only if --covariates, --group or --dif names it too."
        )
    table.refuse_faults(
        filter(
            None, [roles.id, roles.count, roles.rater, *roles.long, *roles.variables, *roles.aside]
        )
    )
    if roles.long:
        return _long(table, roles, reading, problems)
    return _wide(table, roles, reading, problems)


def declared_missing(missing: Sequence[str], names: Collection[str]) -> Callable[[str], set[str]]:
    """The --missing codes of each column. `ITEM=CODE` holds for the matching items alone."""
    everywhere: set[str] = set()
    by_name: dict[str, set[str]] = {}
    for entry in missing:
        pattern, _, code = entry.rpartition("=")
        matches = matching([pattern], names) if pattern else []
        for name in matches:
            by_name.setdefault(name, set()).add(plain(code))
        if not matches:
            everywhere.add(plain(entry))
    return lambda name: everywhere | by_name.get(name, set())


def _no_response(reading: Reading, names: Collection[str]) -> Callable[[str], set[str]]:
    marks = MISSING_MARKS - set(filter(None, map(plain, reading.levels)))
    declared = declared_missing(reading.missing, names)
    return lambda name: declared(name) | marks


def _wanted(names: Sequence[str], columns: Collection[str], reading: Reading) -> list[str]:
    """The names that --items and --exclude leave, in the file's order."""
    everything = dict.fromkeys([*names, *columns])
    wanted = set(must_match(reading.items, everything, "--items") if reading.items else names)
    wanted -= set(must_match(reading.exclude, everything, "--exclude"))
    limits.refuse_above(limits.ITEMS, len(wanted), "items")
    return [name for name in names if name in wanted]


def _wide(table: RawTable, roles: Roles, reading: Reading, problems: Problems) -> Arranged:
    limits.refuse_above(limits.PERSONS, table.n_rows, "persons")
    rows = np.arange(table.n_rows, dtype=np.int32)
    sheets = None
    if roles.rater and roles.id:
        person = _names(table, roles.id, str.strip, reading, problems)
        sheets, sheet_of = _sheets(table, person, roles.rater, reading, problems)
        _refuse_second_sheets(table, sheets, sheet_of, problems)
        ids = sheets.ids[sheets.person]
    else:
        ids = rows + 1 if roles.id is None else _ids(table, roles.id, problems)
    counts = None if roles.count is None else _counts(table, roles.count, problems)
    no_items = {table.row_names, *roles.factors, *roles.records}
    wanted = _wanted(roles.others, table.columns, reading)
    names = [name for name in wanted if name not in no_items]
    if not set(wanted).isdisjoint(roles.records):
        problems.notices.append(
            "The file looks like a survey platform's export, so columns with the names of its "
            "records are left out. If one is an item, give its full name in --keep."
        )
    table.refuse_faults(names)
    missing = _no_response(reading, table.columns)
    items = [Answers(table.columns[n], rows, rows, counts, missing(n), table.place) for n in names]
    return Arranged(
        table, roles, ids, rows, counts, items, _except(roles.others, names), sheets=sheets
    )


def _except(names: Sequence[str], used: Collection[str]) -> list[str]:
    used = set(used)
    return [name for name in names if name not in used]


def _ids(table: RawTable, name: str, problems: Problems) -> NDArray[Any]:
    column = table.columns[name].merged(str.strip)
    fault = None
    if "" in column.texts:
        fault = f"is empty on {table.place(column.first_row(''))}."
    elif len(column.texts) < table.n_rows:
        earlier, later = _first_repeat(column.index)
        fault = (
            f"has {shortened(column.at(later))} on both {table.place(earlier)} and "
            f"{table.place(later)}. If each row holds one response, name the columns with "
            "--long=PERSON,ITEM,RESPONSE. If each holds one rater's ratings, add --rater."
        )
    if fault:
        problems.add(
            f"The ID column {name} {fault} Give each person an ID of their own, or number the "
            "rows instead by leaving the column out with --exclude.",
            exclude=[name],
        )
        problems.change(id=None)
    return np.array(column.texts, dtype=object)[column.index]


def _first_repeat(values: Ints) -> tuple[int, int]:
    later = int(pd.Index(values).duplicated().argmax())
    return int((values == values[later]).argmax()), later


def _counts(table: RawTable, name: str, problems: Problems) -> Ints:
    column = table.columns[name]
    # Beside 12, a count of 1,000 or 1.000 has a thousands separator and must not be read as 1.
    grouped = [bool(re.fullmatch(r"\d+[.,]\d{3}", text.strip())) for text in column.texts]
    values = [
        None if doubt and not all(grouped) else integer(plain(text))
        for text, doubt in zip(column.texts, grouped, strict=True)
    ]
    counts = np.array([-1 if value is None else value for value in values])[column.index]
    bad = (counts < 0) | (counts > limits.PERSONS_PER_ROW)
    if bad.any():
        row = int(bad.argmax())
        problems.add(
            f"Column {name} has '{shortened(column.at(row))}' on {table.place(row)}. A count "
            f"must be a whole number from 0 to {limits.PERSONS_PER_ROW}, in digits alone."
        )
    return np.where(bad, 1, counts)


def _names(
    table: RawTable, name: str, spelling: Callable[[str], str], reading: Reading, problems: Problems
) -> Column:
    """A column that names a person, an item or a rater on every row, and may repeat them."""
    column = _in_file_order(table.columns[name].merged(spelling))
    is_kept = matching(reading.keep, [name])
    # With raters, the rows that lack a name would pass for one person's, or one rater's.
    no_names = MISSING_MARKS | set(map(str.casefold, FORMULA_ERRORS))
    marks = no_names if reading.rater and not is_kept else {""}
    for mark in (text for text in column.texts if text.casefold() in marks):
        place = table.place(column.first_row(mark))
        problems.add(
            f"Column {name} has {mark}, a mark for no value, on {place}. Fill it in, or name the "
            f"column in --keep if {mark} is a name."
            if mark
            else f"Column {name} is empty on {place}. Fill it in."
        )
        raise problems.error()
    if not is_kept:
        _refuse_respelled(column, table, problems)
    return column


def _sheets(
    table: RawTable, person: Column, name: str, reading: Reading, problems: Problems
) -> tuple[RaterSheets, Ints]:
    """With the sheet that each row belongs to. They are counted in the file's order."""
    rater = _names(table, name, without_zeros, reading, problems)
    sheet_of, pairs = pd.factorize(person.index.astype(np.int64) * len(rater.texts) + rater.index)
    of_person, of_rater = np.divmod(pairs, len(rater.texts))
    ids = np.array(person.texts, dtype=object)
    return RaterSheets(ids, of_person, rater.texts, of_rater), sheet_of


def _refuse_second_sheets(
    table: RawTable, sheets: RaterSheets, sheet_of: Ints, problems: Problems
) -> None:
    if len(sheets.person) < table.n_rows:
        earlier, later = _first_repeat(sheet_of)
        rater, person = sheets.rater[sheet_of[later]], sheets.person[sheet_of[later]]
        problems.add(
            f"Rater {shortened(sheets.names[rater])} has two rows for "
            f"{shortened(sheets.ids[person])}, on {table.place(earlier)} and {table.place(later)}. "
            "Keep one row for each person and rater, with columns of their own for each task. If "
            "a row holds one rating, name the columns with --long=PERSON,ITEM,RESPONSE."
        )
        raise problems.error()


def _long(table: RawTable, roles: Roles, reading: Reading, problems: Problems) -> Arranged:
    person = _names(table, roles.long[0], str.strip, reading, problems)
    item = _names(table, roles.long[1], tidy, reading, problems)
    response = table.columns[roles.long[2]]
    limits.refuse_above(limits.PERSONS, len(person.texts), "persons")
    sheets, sheet_of, ids = None, person.index, np.array(person.texts, dtype=object)
    if roles.rater:
        sheets, sheet_of = _sheets(table, person, roles.rater, reading, problems)
        ids = ids[sheets.person]

    names = _wanted(item.texts, table.columns, reading)
    missing = _no_response(reading, dict.fromkeys(item.texts))
    by_item = np.split(
        np.argsort(item.index, kind="stable"), np.cumsum(np.bincount(item.index))[:-1]
    )
    rows_of = dict(zip(item.texts, by_item, strict=True))
    items, repeats = [], []
    for name in names:
        rows = rows_of[name]
        again = pd.Index(sheet_of[rows]).duplicated()
        if again.any():
            earlier, later = _first_repeat(sheet_of[rows])
            repeats.append((int(rows[later]), int(rows[earlier]), int(again.sum())))
            rows = rows[~again]
        rows = rows[np.argsort(sheet_of[rows], kind="stable")]
        cells = replace(response.take(rows), name=name)
        items.append(Answers(cells, sheet_of[rows], rows, None, missing(name), table.place))
    if repeats:
        later, earlier, _ = min(repeats)
        problems.add(
            f"Person {shortened(person.at(later))} answers item {shortened(item.at(later))} twice, "
            f"on {table.place(earlier)} and {table.place(later)} "
            f"({counted(sum(n for *_, n in repeats), 'repeat')} in all). Keep one row for each "
            + (
                "person, item and rater."
                if sheets
                else "person and item, or give each occasion its own ID. If raters gave the "
                "responses, name their column in --rater."
            )
        )
    problems.notices.append(f"Read as long data, from the columns {listed(roles.long)}.")
    left_out = [*roles.others, *_except(item.texts, names)]
    return Arranged(table, roles, ids, sheet_of, None, items, left_out, sheets=sheets)


def _refuse_respelled(column: Column, table: RawTable, problems: Problems) -> None:
    """A slip of the pen must not make two persons, or two items, out of one."""
    first: dict[str, str] = {}
    for text in column.texts:
        if (other := first.setdefault(folded(text).rstrip("."), text)) != text:
            rows = column.first_row(other), column.first_row(text)
            problems.add(
                f"Column {column.name} has {shortened(other)} on {table.place(rows[0])} and "
                f"{shortened(text)} on {table.place(rows[1])}. Spell them alike, or add "
                f"--keep={shlex.quote(column.name)} if they are not the same."
            )
            return


def _in_file_order(column: Column) -> Column:
    ordered = column.take(np.arange(len(column.index)))
    return replace(ordered, index=narrowed(ordered.index, len(ordered.texts)))
