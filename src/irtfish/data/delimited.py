"""Read delimited text into a table."""

import csv
import io
import re
from collections.abc import Iterator
from dataclasses import replace
from itertools import islice

import numpy as np
import pandas as pd

from irtfish.core.arrays import Ints
from irtfish.data.header import find_header
from irtfish.data.raw_table import Column, RawTable, generated_names, refuse_oversize, table_of
from irtfish.errors import InputError
from irtfish.system.threads import spread
from irtfish.wording import counted

_DECLARED = re.compile(rb'"?sep=([,;|\t ])"?[,;\t]*\n', re.IGNORECASE)
_Part = tuple[list[str], Ints]  # some rows of a column: distinct texts, and an index into them
_BLOCK_BYTES = 10_000_000
_MOST_AT_ONCE = 4  # pandas takes over ten times a block's size to parse it.
_SAMPLE_ROWS = 100
_SAMPLE_CELLS = 50_000
_SAMPLE_BYTES = 16_000


def read_delimited(
    text: str, header: str, separator: str | None = None, unit: str = "line"
) -> RawTable:
    """`unit` is what messages call a line."""
    if "\0" in text:
        raise InputError("This is not a text file. Save the data as CSV, Excel or SPSS.")
    data = text.lstrip("\ufeff").rstrip("\x1a").encode(errors="replace")
    if b"\r" in data:
        data = data.replace(b"\r\n", b"\n").replace(b"\r", b"\n")
    if declared := _DECLARED.match(data):
        separator, data = declared[1].decode(), data[declared.end() - 1 :]
    separator = separator or _separator(data)
    if separator == " ":
        data = re.sub(rb"(?m)(?<! ) +$", b"", data)
    lines = _Lines(data, separator, unit)

    sample = lines.sample()
    rows = [row for _, row in sample]
    start, named = find_header(rows, header)
    notices = []
    if any(cell.strip() for row in rows[:start] for cell in row):
        notices.append(f"Skipped the title above {unit} {sample[start][0]}.")
    names = rows[start] if named else generated_names(len(rows[start]))
    if not named:
        notices.append(f"No row names the columns, so they are called {names[0]} to {names[-1]}.")
    first = next((k for k in range(start + named, len(rows)) if "".join(rows[k]).strip()), None)
    if not named or (first is not None and len(rows[start + 1]) == len(rows[first])):
        first = start + named
    if first is None:
        raise InputError("The file has a header but no rows of responses.")

    names = _widened(names, rows[first:])
    columns = lines.columns(sample[first][0], names, rows[first:])
    return replace(
        table_of(columns, lambda row: lines.place(first + row), notices), padded=True, named=named
    )


def _separator(data: bytes) -> str:
    """Judged from the last of the first lines, as titles come before them."""
    lines = list(islice(filter(bytes.strip, io.BytesIO(data)), _SAMPLE_ROWS))
    sample = b"".join(lines[len(lines) // 2 :])[:_SAMPLE_BYTES].decode(errors="ignore")
    # A space separates only where nothing else does.
    present = [mark for mark in ",;\t|" if mark in sample] or [" " if " " in sample else ","]
    if len(present) == 1:
        return present[0]
    import clevercsv  # slow to import, and most files do not need it

    dialect = clevercsv.Detector().detect(sample, delimiters=present)
    return str(dialect.delimiter) if dialect and dialect.delimiter in present else present[0]


def _widened(names: list[str], rows: list[list[str]]) -> list[str]:
    """Match a header to rows that all end with a separator, or start with R's row names."""
    if all(len(row) == len(names) + 1 for row in rows):
        return ["", *names] if any(row[-1].strip() for row in rows) else [*names, ""]
    if not names[-1].strip() and all(len(row) == len(names) - 1 for row in rows):
        return names[:-1]
    return names


class _Lines:
    """pandas reads the cells. The slower csv module reads the top, and numbers the lines."""

    def __init__(self, data: bytes, separator: str, unit: str) -> None:
        self.data, self.separator, self.unit = data, separator, unit

    def rows(self) -> Iterator[tuple[int, list[str]]]:
        """Each row that is not an empty line, with the line on which it starts."""
        reader = csv.reader(
            map(bytes.decode, io.BytesIO(self.data)),
            delimiter=self.separator,
            skipinitialspace=True,
        )
        line = 1
        try:
            for row in reader:
                if len(row) > 1 or "".join(row).strip(" \t"):
                    yield line, row
                line = reader.line_num + 1
        except csv.Error as error:
            raise InputError(
                f"A cell on {self.unit} {line} does not end. Look for an unclosed quotation mark."
            ) from error

    def sample(self) -> list[tuple[int, list[str]]]:
        sample, cells, filled = [], 0, 0
        for line, row in self.rows():
            refuse_oversize(0, len(row))
            sample.append((line, row))
            if "".join(row).strip():
                cells, filled = cells + len(row), filled + 1
            if filled >= _SAMPLE_ROWS or (cells > _SAMPLE_CELLS and filled >= 10):
                break
        if not filled:
            raise InputError("The file is empty.")
        return sample

    def place(self, position: int) -> str:
        found = next(islice(self.rows(), position, None), None)
        return f"{self.unit} {found[0]}" if found else f"the last {self.unit}"

    def columns(self, first_line: int, names: list[str], sample: list[list[str]]) -> list[Column]:
        """The cells from `first_line` on."""
        offset = sum(map(len, islice(io.BytesIO(self.data), first_line - 1)))
        refuse_oversize(self.data.count(b"\n", offset), len(names))
        whole = [row for row in sample if len(row) == len(names)]
        kinds = [_kind([row[k] for row in whole]) for k in range(len(names))]
        try:
            spans = self._blocks(offset)
            blocks = spread(lambda own: self._parse(self.data[own], kinds), spans, _MOST_AT_ONCE)
        except ValueError as error:
            self._refuse_ragged(first_line, len(names))
            raise InputError(
                "The file is not a table. Look for a quotation mark that is not closed."
            ) from error
        columns = [_joined(name, [block[k] for block in blocks]) for k, name in enumerate(names)]
        # pandas pads a short row in silence. Counting separators shows that there is none.
        expected = len(columns[0].index) * (len(names) - 1)
        if b'"' in self.data:
            expected += sum(_occurrences(self.separator, column) for column in columns)
        if self.data.count(self.separator.encode(), offset) != expected:
            self._refuse_ragged(first_line, len(names))
        return columns

    def _parse(self, block: bytes, kinds: list[str]) -> list[_Part]:
        """A column whose cells prove too long for its kind is read again as strings."""
        # A first row of our own fixes the width, so that pandas refuses longer rows.
        top = self.separator.join("x" * len(kinds)).encode()
        frame = pd.read_csv(
            io.BytesIO(b"\n".join([top, block])),
            sep=self.separator,
            header=None,
            dtype=dict(enumerate(kinds)),
            na_filter=False,
            skipinitialspace=True,
        )
        parts, needed = [], list(kinds)
        for k, kind in enumerate(kinds):
            cells = np.ascontiguousarray(frame[k], dtype=kind)[1:]
            if kind == "object":
                index, distinct = pd.factorize(cells)
                texts = distinct.tolist()
            else:
                index, distinct = pd.factorize(cells.view(f"u{cells.itemsize}"), size_hint=16)
                short = [
                    text for text in distinct.view(kind).tolist() if len(text) < cells.itemsize
                ]
                texts = list(map(bytes.decode, short))
                if len(short) < len(distinct):
                    needed[k] = "object"
            parts.append((texts, index.astype(np.min_scalar_type(len(distinct)))))
        return parts if needed == kinds else self._parse(block, needed)

    def _blocks(self, start: int) -> Iterator[slice]:
        """Runs of whole rows, none of which ends within quotation marks."""
        while start < len(self.data):
            end, quotes = start, 0
            while end == start or (quotes % 2 and end < len(self.data)):
                stop = self.data.find(b"\n", end if quotes else end + _BLOCK_BYTES) + 1
                stop = stop or len(self.data)
                quotes, end = quotes + self.data.count(b'"', end, stop), stop
            yield slice(start, end)
            start = end

    def _refuse_ragged(self, first_line: int, width: int) -> None:
        for line, row in self.rows():
            if len(row) != width and line >= first_line and "".join(row).strip():
                raise InputError(
                    f"The table has {counted(width, 'column')}, but {self.unit} {line} has "
                    f"{counted(len(row), 'cell')}. Mend or delete that {self.unit}."
                )


def _occurrences(separator: str, column: Column) -> int:
    if separator not in "".join(column.texts):
        return 0
    return int(np.array([text.count(separator) for text in column.texts])[column.index].sum())


def _kind(sample: list[str]) -> str:
    """Short cells are read as a few bytes each, which is much faster than making them strings."""
    longest = max((len(cell.encode()) for cell in sample), default=0)
    if longest > 6 or 2 * len(set(sample)) > max(len(sample), 40):
        return "object"
    return "S4" if longest < 3 else "S8"


def _joined(name: str, parts: list[_Part]) -> Column:
    new, texts = pd.factorize(
        np.array([text for texts, _ in parts for text in texts], dtype=object)
    )
    starts = np.cumsum([len(texts) for texts, _ in parts])[:-1]
    lookups = np.split(new.astype(np.min_scalar_type(len(texts))), starts)
    index = [lookup.take(index) for lookup, (_, index) in zip(lookups, parts, strict=True)]
    return Column(name, texts.tolist(), np.concatenate(index))
