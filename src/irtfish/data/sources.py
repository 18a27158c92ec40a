"""Turn a file, standard input, a data frame or an array into a table."""

import csv
import gzip
import io
import os
import sys
import zlib
from dataclasses import replace
from pathlib import Path
from typing import IO, Any

import chardet
import numpy as np
import pandas as pd
from numpy.typing import NDArray

from irtfish.data import limits
from irtfish.data.cells import spell
from irtfish.data.delimited import read_delimited
from irtfish.data.options import Reading
from irtfish.data.raw_table import RawTable, column_of, generated_names, table_of
from irtfish.errors import InputError
from irtfish.wording import listed

Source = str | os.PathLike[str] | pd.DataFrame | NDArray[Any]

# A response file has too few letters to tell the older code pages apart: one ø passes for Cyrillic.
_ENCODINGS = ("ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp1252")


def read_table(source: Source, reading: Reading) -> RawTable:
    if isinstance(source, pd.DataFrame):
        return _from_frame(source)
    if isinstance(source, np.ndarray):
        if source.ndim != 2 or source.dtype.names:
            raise InputError(f"An array must be persons × items, not of shape {source.shape}.")
        return _from_frame(pd.DataFrame(source, copy=False))
    if not isinstance(source, str | os.PathLike):
        raise InputError(
            f"The data must be a path, a DataFrame or an array, not a {type(source).__name__}."
        )
    data = _bytes_of(os.fspath(source))
    if data.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0")):
        return _from_workbook(data, reading)
    if reading.sheet is not None:
        raise InputError(f"--sheet is for workbooks, and {source} is not one.")
    if data.startswith((b"$FL2", b"$FL3")):
        return _from_spss(data)
    if data.startswith(b"PAR1") and data.endswith(b"PAR1"):
        return _from_parquet(data)
    text, encoding = _decoded(data, reading.encoding)
    del data
    table = read_delimited(text, reading.header)
    if reading.encoding is None and encoding.endswith("1252"):
        return table.noting("Read the text as Windows-1252. If names look wrong, give --encoding.")
    return table


def _bytes_of(path: str) -> bytes:
    try:
        if path == "-":
            data = _all_of(sys.stdin.buffer)
        else:
            file = Path(path).expanduser()
            limits.refuse_above(limits.BYTES, file.stat().st_size, "bytes")
            with file.open("rb") as stream:
                data = _all_of(stream)
        return _all_of(gzip.open(io.BytesIO(data))) if data.startswith(b"\x1f\x8b") else data
    except (OSError, EOFError, zlib.error) as error:
        raise InputError(
            f"Cannot read {path}: {getattr(error, 'strerror', '') or error}."
        ) from error


def _all_of(stream: IO[bytes] | gzip.GzipFile) -> bytes:
    whole = io.BytesIO()
    while part := stream.read(1 << 22):
        whole.write(part)
        limits.refuse_above(limits.BYTES, whole.tell(), "bytes")
    return whole.getvalue()


def _decoded(data: bytes, encoding: str | None) -> tuple[str, str]:
    encoding = (
        encoding
        or chardet.detect(data, max_bytes=len(data) + 1, include_encodings=_ENCODINGS)["encoding"]
        or "utf-8"
    )
    try:
        return data.decode(encoding), encoding
    except (UnicodeError, LookupError) as error:
        raise InputError(
            f"Cannot read the file as text: {error}. "
            "Save it as UTF-8 CSV, or name its encoding with --encoding."
        ) from error


def _from_frame(frame: pd.DataFrame) -> RawTable:
    limits.refuse_oversize(*frame.shape)
    numbered = frame.columns.equals(pd.RangeIndex(frame.shape[1]))
    names = generated_names(frame.shape[1]) if numbered else list(map(spell, frame.columns))
    columns = [column_of(name, frame.iloc[:, k]) for k, name in enumerate(names)]
    index = frame.index
    if any(name is not None for name in index.names) and not set(index.names) & set(names):
        levels = index.to_frame(index=False)
        columns[:0] = [column_of(spell(name), levels[name]) for name in levels.columns]
        table = table_of(columns, _row)
        return replace(table, row_names=next(iter(table.columns))) if index.nlevels == 1 else table
    if index.is_unique and not index.equals(pd.RangeIndex(len(frame))) and columns:
        columns.insert(0, column_of("", index.to_series()))
    return replace(table_of(columns, _row), named=not numbered)


def _row(row: int) -> str:
    return f"row {row + 1}"


def _from_workbook(data: bytes, reading: Reading) -> RawTable:
    from python_calamine import CalamineError, CalamineWorkbook

    try:
        book = CalamineWorkbook.from_filelike(io.BytesIO(data))
        name = book.sheet_names[0] if reading.sheet is None else reading.sheet
        if name not in book.sheet_names:
            raise InputError(
                f"There is no sheet {name}. The sheets are {listed(book.sheet_names)}."
            )
        rows = book.get_sheet_by_name(name, load_merged_cells=False).to_python(
            skip_empty_area=False
        )
    except (CalamineError, IndexError, OSError) as error:
        raise InputError(f"Cannot read the file as a workbook: {error}.") from error
    # As text, a sheet's titles and header are found by the same rules as a CSV file's.
    text = io.StringIO()
    csv.writer(text).writerows([" ".join(spell(cell).splitlines()) for cell in row] for row in rows)
    try:
        table = read_delimited(text.getvalue(), reading.header, ",", unit="row")
    except InputError as error:
        others = " --sheet picks another sheet." if len(book.sheet_names) > 1 else ""
        raise InputError(f"In sheet {name}: {error}{others}") from error
    if reading.sheet is None and len(book.sheet_names) > 1:
        sheets = listed(book.sheet_names)
        return table.noting(f"Read the first of the sheets {sheets}. --sheet picks another.")
    return table


def _from_spss(data: bytes) -> RawTable:
    import pyreadstat

    try:
        _, about = pyreadstat.read_sav(io.BytesIO(data), metadataonly=True, user_missing=True)
        frame, _ = pyreadstat.read_sav(io.BytesIO(data))
    except Exception as error:  # a damaged file raises errors of many kinds
        raise InputError(f"Cannot read the file as SPSS data: {error}.") from error
    declared = dict.fromkeys(
        " to ".join(dict.fromkeys([spell(span["lo"]), spell(span["hi"])]))
        for spans in about.missing_ranges.values()
        for span in spans
    )
    table = _from_frame(frame)
    notice = f"Took the file's declared missing values as missing: {listed(declared)}."
    return table.noting(notice) if declared else table


def _from_parquet(data: bytes) -> RawTable:
    try:
        frame = pd.read_parquet(io.BytesIO(data))
    except ImportError as error:
        raise InputError("Parquet files need pyarrow: pip install pyarrow") from error
    except Exception as error:  # a damaged file raises errors of many kinds
        raise InputError(f"Cannot read the file as Parquet: {error}.") from error
    return _from_frame(frame)
