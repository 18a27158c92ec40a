"""Read delimited text into a table."""

import csv
import io
import re
from collections.abc import Iterator
from dataclasses import replace
from itertools import islice

import clevercsv
import numpy as np
import pandas as pd

from irtfish.errors import InputError
from irtfish.responses.header import find_header
from irtfish.responses.table import Column, Table, generated_names, refuse_oversize, table_of
from irtfish.responses.wording import counted

_DECLARED = re.compile(rb'"?sep=([,;|\t ])"?[,;\t]*\n', re.IGNORECASE)
_WORD = "\x01top\x01"
_BLOCK_BYTES = 8_000_000
_SAMPLE_ROWS = 100
_SAMPLE_CELLS = 50_000
_SAMPLE_BYTES = 16_000


def read_delimited(
    text: str, header: str, separator: str | None = None, unit: str = "line"
) -> Table:
    """`unit` is what messages call a line."""
    if "\0" in text or _WORD in text:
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
    return replace(table_of(columns, lambda row: lines.place(first + row), notices), padded=True)


def _separator(data: bytes) -> str:
    """Judged from the last of the first lines, as titles come before them."""
    lines = list(islice(filter(bytes.strip, io.BytesIO(data)), _SAMPLE_ROWS))
    sample = b"".join(lines[len(lines) // 2 :])[:_SAMPLE_BYTES].decode(errors="ignore")
    # A space separates only where nothing else does.
    present = [mark for mark in ",;\t|" if mark in sample] or [" " if " " in sample else ","]
    if len(present) == 1:
        return present[0]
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
        # The C reader makes each distinct text once for a category column; IDs gain nothing by it.
        kinds = {
            k: object if 2 * len(set(cells)) > max(len(cells), 40) else "category"
            for k, cells in enumerate(
                zip(*(r for r in sample if len(r) == len(names)), strict=True)
            )
        }
        # A first row of words fixes the width, and stops pandas from turning 007 into 7.
        top = self.separator.join([_WORD] * len(names)).encode()
        try:
            frames = [
                pd.read_csv(
                    io.BytesIO(b"\n".join([top, block])),
                    sep=self.separator,
                    header=None,
                    dtype=kinds,
                    na_filter=False,
                    skipinitialspace=True,
                    low_memory=False,
                )
                for block in self._blocks(offset)
            ]
        except ValueError as error:
            self._refuse_ragged(first_line, len(names))
            raise InputError(
                "The file is not a table. Look for a quotation mark that is not closed."
            ) from error
        columns = [_column(name, [frame[k] for frame in frames]) for k, name in enumerate(names)]
        # pandas pads a short row in silence. Counting separators shows that there is none.
        n_separators = len(columns[0].index) * (len(names) - 1)
        if "" in columns[-1].texts and (
            self.data.count(self.separator.encode(), offset) != n_separators
            or self.separator == " "
            or any(self.separator in "".join(column.texts) for column in columns)
        ):
            self._refuse_ragged(first_line, len(names))
        return columns

    def _blocks(self, start: int) -> Iterator[bytes]:
        """Runs of whole rows. pandas' own blocks are too small for category columns to be fast."""
        while start < len(self.data):
            end, quotes = start, 0
            while end == start or (quotes % 2 and end < len(self.data)):
                stop = self.data.find(b"\n", end if quotes else end + _BLOCK_BYTES) + 1
                stop = stop or len(self.data)
                quotes, end = quotes + self.data.count(b'"', end, stop), stop
            yield self.data[start:end]
            start = end

    def _refuse_ragged(self, first_line: int, width: int) -> None:
        for line, row in self.rows():
            if len(row) != width and line >= first_line and "".join(row).strip():
                raise InputError(
                    f"The table has {counted(width, 'column')}, but {self.unit} {line} has "
                    f"{counted(len(row), 'cell')}. Mend or delete that {self.unit}."
                )


def _column(name: str, blocks: list["pd.Series[str]"]) -> Column:
    """Join a column's blocks, each without its first row."""
    if not isinstance(blocks[0].dtype, pd.CategoricalDtype):
        index, texts = pd.factorize(np.concatenate([block.to_numpy()[1:] for block in blocks]))
        return Column(name, texts.tolist(), index)
    position = {_WORD: -1}
    parts = []
    for block in blocks:
        lookup = [position.setdefault(t, len(position) - 1) for t in block.cat.categories.tolist()]
        small = np.array(lookup, dtype=np.min_scalar_type(-len(position)))
        parts.append(small.take(block.cat.codes.to_numpy()[1:]))
    return Column(name, list(position)[1:], np.concatenate(parts))
