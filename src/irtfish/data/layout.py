"""Lay out response strings and transposed tables as persons × items."""

import re
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from irtfish.data import limits
from irtfish.data.cells import number, tidy
from irtfish.data.header import are_strings
from irtfish.data.options import Reading
from irtfish.data.problems import Problems
from irtfish.data.raw_table import Column, RawTable, column_of, generated_names, table_of
from irtfish.data.roles import ID_NAME, must_match
from irtfish.errors import InputError
from irtfish.wording import listed, shortened

# The names by which a table shows that its rows are items, or that its columns are persons.
_ITEM_HEADING = re.compile(r"(item|question)s?([ _.]?(id|name))?", re.IGNORECASE)
_ITEM_NAME = re.compile(r"(item|question|q|i|v)[ _.-]?[0-9]+[a-z]?", re.IGNORECASE)
_PERSON_NAME = re.compile(
    r"(person|subj(ect)?|respondent|participant|student|examinee|candidate|id)[ _.-]?[0-9]+",
    re.IGNORECASE,
)


def positions_of(strings: str | None) -> slice | None:
    """The characters that a --strings such as 7-18 stands for; None if it names a column."""
    found = re.fullmatch(r"([0-9]{1,9})-([0-9]{1,9})", strings or "")
    if found and not 0 < int(found[1]) < int(found[2]):
        raise InputError(f"--strings={strings} must be FIRST-LAST, counting characters from 1.")
    return slice(int(found[1]) - 1, int(found[2])) if found else None


def read_fixed_width(text: str, span: slice, header: str) -> RawTable:
    """A blank is no response. What stands outside the span is the person's ID."""
    numbered = enumerate(re.split(r"\r\n?|\n", text.lstrip("\ufeff").rstrip("\x1a")), start=1)
    lines = {k: line for k, line in numbered if line.strip()}
    line_of = list(lines)[1:] if header == "yes" else list(lines)
    rows = [lines[k] for k in line_of]
    if (longest := max(map(len, rows), default=0)) < span.stop:
        raise InputError(f"--strings runs to character {span.stop}, but no line passes {longest}.")
    ids = pd.Series([tidy(f"{row[: span.start]} {row[span.stop :]}") for row in rows])
    strings = column_of("", pd.Series([row.ljust(span.stop)[span] for row in rows]))
    columns = [*([column_of("id", ids)] if ids.any() else []), *_characters(strings)]
    # A span that is one character out moves a response into the ID, which nothing else would show.
    parts = f"the ID '{shortened(ids[0])}' and the responses '{shortened(rows[0][span])}'"
    notices = [f"Split line {line_of[0]} into {parts}."] if ids.any() else []
    return replace(table_of(columns, lambda row: f"line {line_of[row]}", notices), named=False)


def _characters(column: Column) -> list[Column]:
    length = max(map(len, column.texts))
    limits.refuse_oversize(len(column.index), length)
    characters = np.array(column.texts, dtype=f"U{length}").view("U1").reshape(-1, length)
    return [
        Column(name, texts.tolist(), column.index).distinct()
        for name, texts in zip(generated_names(length), characters.T, strict=True)
    ]


def laid_out(table: RawTable, reading: Reading) -> RawTable:
    if reading.transpose and reading.strings:
        raise InputError("--transpose cannot go with --strings. Choose one.")
    if reading.transpose:
        return _transposed(table.without_blank_rows(only_at_end=False))
    if reading.strings is None or positions_of(reading.strings):
        return table
    name, *others = must_match([reading.strings], table.columns, "--strings")
    if others:
        raise InputError(f"--strings takes one column, but {name} and {others[0]} match.")
    table.refuse_faults([name])
    strings = table.columns[name].merged(str.strip)
    length = max(1, *map(len, strings.texts))
    if short := next((text for text in strings.texts if 0 < len(text) < length), None):
        raise InputError(
            f"The string {shortened(short)} on {table.place(strings.first_row(short))} has "
            f"{len(short)} characters, and others have {length}, so its items are unknown. Restore "
            "any leading zeros, or give the characters' places in the line, as in --strings=7-18."
        )
    rest = [column for column in table.columns.values() if column.name != name]
    if not table.named:  # Their generated names go to the items.
        rest = [replace(c, name=f"column{k + 1}" if k else "id") for k, c in enumerate(rest)]
    split = table_of([*rest, *_characters(strings.merged(lambda s: s or " "))], table.place)
    notices = table.notices if table.named else ()
    notice = f"Took the characters of each string as item1 to item{length}."
    return replace(table, columns=split.columns, notices=(*notices, notice), named=False)


def _transposed(table: RawTable) -> RawTable:
    table.refuse_faults(table.columns)
    first, *persons = table.columns.values()
    distinct = len(first.texts) == table.n_rows
    labelled = first.name == table.row_names or bool(_ITEM_HEADING.fullmatch(first.name))
    if labelled or (distinct and all(number(text) is None for text in first.texts)):
        names = [first.at(row) for row in range(table.n_rows)]
    else:
        names, persons, labelled = generated_names(table.n_rows), [first, *persons], False
    if not persons:
        raise InputError("--transpose needs a column for each person, and the data have none.")
    limits.refuse_oversize(len(persons), table.n_rows)
    cells = np.array([np.array(person.texts, dtype=object)[person.index] for person in persons])
    columns = [column_of(name, pd.Series(row)) for name, row in zip(names, cells.T, strict=True)]
    if table.named:
        columns.insert(0, column_of("id", pd.Series([person.name for person in persons])))
    notices = [*(table.notices if table.named else ()), "Took the rows as items."]
    turned = table_of(columns, lambda row: f"the column of person {row + 1}", notices)
    return replace(turned, named=names != generated_names(len(names)) or labelled)


def report_transposed(table: RawTable, problems: Problems) -> None:
    """The responses cannot show it, for a Rasch model fits a table either way round."""
    first, *others = table.columns.values()
    names = [column.name for column in others]
    if len(first.texts) < table.n_rows or len(names) < 3 or not table.named:
        return
    wide = len(names) > table.n_rows

    def all_match(pattern: str | re.Pattern[str], texts: Sequence[str]) -> bool:
        return all(re.fullmatch(pattern, text.strip()) for text in texts)

    if (
        _ITEM_HEADING.fullmatch(first.name)
        or (all_match(_PERSON_NAME, names) and (wide or not ID_NAME.fullmatch(first.name)))
        or (wide and all_match(_ITEM_NAME, first.texts))
        or (wide and first.name == table.row_names and all_match(r"[Pp][0-9]+", names))
    ):
        problems.add_mended(
            f"The rows look like items ({listed(first.texts, most=3)}) and the columns like "
            f"persons ({listed(names, most=3)}). Turn the table with --transpose. If the rows are "
            "persons after all, name their column in --id, or the items in --items.",
            transpose=True,
        )


def report_strings(table: RawTable, problems: Problems) -> None:
    """For a table without items: look for a column that holds them all."""
    found = [column for column in table.columns.values() if are_strings(column.texts)]
    if len(table.columns) == 1:  # Lines may lack their last blanks.
        (only,) = table.columns.values()
        found = [only] if are_strings([max(only.texts, key=len)]) or found else []
    if not found:
        return
    column = max(found, key=lambda column: max(map(len, column.texts)))
    text = (
        f"Column {column.name} has strings such as {shortened(max(column.texts), 30)}. If each "
        "character is the response to one item, name the column in --strings, or give the "
        "characters' places in the line, as in --strings=7-18."
    )
    problems.withdraw()
    if len(table.columns) == 1:  # The strings may start with an ID.
        problems.add(text)
    else:
        problems.add_mended(text, strings=column.name)
