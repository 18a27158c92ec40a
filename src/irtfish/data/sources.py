"""Turn a file, standard input, a data frame or an array into a table."""

import gzip
import io
import lzma
import os
import re
import sys
import zipfile
import zlib
from collections.abc import Collection
from dataclasses import replace
from pathlib import Path
from typing import IO, Any

import chardet
import numpy as np
import pandas as pd
from numpy.typing import NDArray

from irtfish.data import limits
from irtfish.data.cells import FORMULA_ERRORS, plain, spell
from irtfish.data.delimited import read_delimited
from irtfish.data.layout import positions_of, read_fixed_width
from irtfish.data.options import Reading
from irtfish.data.raw_table import RawTable, column_of, generated_names, table_of
from irtfish.data.workbook import read_workbook
from irtfish.errors import InputError
from irtfish.wording import listed

Source = str | os.PathLike[str] | pd.DataFrame | NDArray[Any]

# A response file has too few letters to tell the older code pages apart: one ø passes for Cyrillic.
_ENCODINGS = ("ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp1252")
# How each statistics program's files start, with the program and pyreadstat's function for them.
_PROGRAMS = {
    rb"\$FL[23]": ("SPSS", "read_sav"),
    rb"<stata_dta>|[\x68-\x73][\x01\x02]\x01": ("Stata", "read_dta"),
    rb"HEADER RECORD\*{7}LIB": ("SAS", "read_xport"),
    rb"\x00{12}\xc2\xea\x81\x60": ("SAS", "read_sas7bdat"),
}
_ZIP, _OLD_EXCEL = b"PK\x03\x04", b"\xd0\xcf\x11\xe0"  # how those files start


def read_table(source: Source, reading: Reading, headed_by: Collection[str] = ()) -> RawTable:
    """`headed_by` are lower-case names that the header is known to have."""
    table = _table_in(source, reading, headed_by)
    declared = {plain(entry.rpartition("=")[2]) for entry in reading.missing}
    failed = {error for error in FORMULA_ERRORS if plain(error) not in declared}
    return replace(table, faults=table.faults | failed)


def _table_in(source: Source, reading: Reading, headed_by: Collection[str]) -> RawTable:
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
    if data.startswith((_ZIP, _OLD_EXCEL)):
        return read_workbook(data, reading, headed_by)
    if reading.sheet is not None:
        raise InputError(f"--sheet is for workbooks, and {source} is not one.")
    for start, (program, function) in _PROGRAMS.items():
        if re.match(start, data):
            return _from_program(data, program, function, reading.encoding)
    if data.startswith(b"PAR1") and data.endswith(b"PAR1"):
        return _from_parquet(data)
    text, encoding = _decoded(data, reading.encoding)
    del data
    if span := positions_of(reading.strings):
        table = read_fixed_width(text, span, reading.header)
    else:
        table = read_delimited(text, reading.header, headed_by)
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
        if data.startswith(b"\x1f\x8b"):
            data = _all_of(gzip.GzipFile(fileobj=io.BytesIO(data)))
        return _unzipped(data) if data.startswith(_ZIP) else data
    except (zipfile.BadZipFile, RuntimeError, UnicodeError) as error:  # damaged, or has a password
        raise InputError(f"Cannot read the file as a workbook or zip archive: {error}.") from error
    except (OSError, EOFError, zlib.error, lzma.LZMAError) as error:
        raise InputError(
            f"Cannot read {path}: {getattr(error, 'strerror', '') or error}."
        ) from error


def _unzipped(data: bytes) -> bytes:
    """An archive's one file, or the archive itself if it is a workbook."""
    archive = zipfile.ZipFile(io.BytesIO(data))
    limits.refuse_above(limits.BYTES, sum(file.file_size for file in archive.infolist()), "bytes")
    if {"[Content_Types].xml", "META-INF/manifest.xml"} & set(archive.namelist()):
        return data
    # Folders are no data, and nor are the hidden files that macOS adds.
    names = [name for name in archive.namelist() if name.rpartition("/")[2][:1] not in ("", ".")]
    if len(names) != 1:
        raise InputError(
            f"The zip archive holds {listed(names) or 'nothing'}. Unpack it, and give one file."
        )
    with archive.open(names[0]) as stream:
        inner = _all_of(stream)
    if inner.startswith(_ZIP):
        sizes = (file.file_size for file in zipfile.ZipFile(io.BytesIO(inner)).infolist())
        limits.refuse_above(limits.BYTES, sum(sizes), "bytes")
    return inner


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


def _from_program(data: bytes, program: str, function: str, encoding: str | None) -> RawTable:
    import pyreadstat

    read = getattr(pyreadstat, function)
    try:
        # Only SPSS declares ordinary codes as missing, and lists them only on request.
        asked = {"user_missing": True} if program == "SPSS" else {}
        _, about = read(io.BytesIO(data), metadataonly=True, encoding=encoding, **asked)
        limits.refuse_oversize(about.number_rows or 0, about.number_columns)
        frame, _ = read(io.BytesIO(data), encoding=encoding)
    except InputError:
        raise
    except Exception as error:  # a damaged file raises errors of many kinds
        raise InputError(
            f"Cannot read the file as {program} data: {error}. If its text is the cause, name "
            "the encoding with --encoding."
        ) from error
    declared = dict.fromkeys(
        " to ".join(dict.fromkeys([spell(span["lo"]), spell(span["hi"])]))
        for spans in about.missing_ranges.values()
        for span in spans
    )
    table = _from_frame(frame)
    for name in table.columns.keys() & about.variable_value_labels.keys():
        labels = {plain(spell(code)): x for code, x in about.variable_value_labels[name].items()}
        table.columns[name] = replace(table.columns[name], labels=labels)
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
