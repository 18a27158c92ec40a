"""Read one sheet of an Excel or OpenDocument workbook."""

import csv
import io
import re
import zlib
from collections.abc import Collection, Iterator
from dataclasses import replace
from pathlib import PurePosixPath
from xml.etree import ElementTree
from zipfile import BadZipFile, ZipFile

from irtfish.data.cells import plain, spell
from irtfish.data.delimited import read_delimited
from irtfish.data.limits import refuse_oversize
from irtfish.data.options import Reading
from irtfish.data.raw_table import RawTable
from irtfish.errors import InputError
from irtfish.wording import listed

_UNCOMPUTED = "a formula with no stored result"  # stands in such a cell, and in its message


def read_workbook(data: bytes, reading: Reading, headed_by: Collection[str]) -> RawTable:
    from python_calamine import CalamineError, CalamineWorkbook, CellError, SheetVisibleEnum

    try:
        book = CalamineWorkbook.from_filelike(io.BytesIO(data))
        shown = [s.name for s in book.sheets_metadata if s.visible == SheetVisibleEnum.Visible]
        name = shown[0] if reading.sheet is None else reading.sheet
        if name not in book.sheet_names:
            raise InputError(
                f"There is no sheet {name}. The sheets are {listed(book.sheet_names)}."
            )
        sheet = book.get_sheet_by_name(name, load_merged_cells=False)
        rows = sheet.to_python(skip_empty_area=False, preserve_errors=True)
        uncomputed = list(_uncomputed(data, name))
    except (CalamineError, LookupError, OSError, SyntaxError, BadZipFile, zlib.error) as error:
        raise InputError(f"Cannot read the file as a workbook: {error}.") from error

    # A failed formula matters only in a column that is used, so its cell is marked for later.
    faults = {_UNCOMPUTED} if uncomputed else set()
    declared = set(map(plain, reading.missing))

    def text_of(cell: object) -> str:
        if not isinstance(cell, CellError):
            return " ".join(spell(cell).splitlines())
        if plain(cell.value) in declared:
            return cell.value
        faults.add(fault := f"the formula error {cell.value}")
        return fault

    cells = [list(map(text_of, row)) for row in rows]
    if uncomputed:  # calamine ends the sheet at its last stored value.
        height = max(len(cells), *(row + 1 for row, _ in uncomputed))
        width = max([*map(len, cells), *(column + 1 for _, column in uncomputed)])
        refuse_oversize(height, width)
        cells += [[] for _ in range(height - len(cells))]
        cells = [row + [""] * (width - len(row)) for row in cells]
    for row, column in uncomputed:
        cells[row][column] = _UNCOMPUTED
    # As text, a sheet's titles and header are found by the same rules as a CSV file's.
    text = io.StringIO()
    csv.writer(text).writerows(cells)
    try:
        table = read_delimited(text.getvalue(), reading.header, headed_by, ",", unit="row")
    except InputError as error:
        others = " --sheet picks another sheet." if len(book.sheet_names) > 1 else ""
        raise InputError(f"In sheet {name}: {error}{others}") from error
    table = replace(table, faults=frozenset(faults))
    if reading.sheet is None and len(book.sheet_names) > 1:
        sheets = (s if s in shown else f"{s} (hidden)" for s in book.sheet_names)
        return table.noting(f"Read {name}, of the sheets {listed(sheets)}. --sheet picks another.")
    return table


def _uncomputed(data: bytes, sheet: str) -> Iterator[tuple[int, int]]:
    """The rows and columns of an .xlsx sheet's formulas that no spreadsheet program has computed.

    calamine shows no formulas. Programs that write them store no result, or else store 0 and ask
    for a calculation on loading.
    """
    if not data.startswith(b"PK") or "xl/workbook.xml" not in ZipFile(io.BytesIO(data)).namelist():
        return
    archive = ZipFile(io.BytesIO(data))
    book = ElementTree.fromstring(archive.read("xl/workbook.xml"))
    links = ElementTree.fromstring(archive.read("xl/_rels/workbook.xml.rels"))
    entry = {s.get("name"): s.attrib for s in book.iterfind(".//{*}sheet")}[sheet]
    targets = {link.attrib["Id"]: link.attrib["Target"] for link in links}
    (target,) = (targets[value] for name, value in entry.items() if name.endswith("}id"))
    xml = archive.read(str(PurePosixPath("/xl", target)).lstrip("/"))
    if not re.search(rb"[<:]f[ >/]", xml):
        return
    stale = any(c.get("fullCalcOnLoad") in ("1", "true") for c in book.iterfind("{*}calcPr"))
    for _, row in ElementTree.iterparse(io.BytesIO(xml)):
        if row.tag.endswith("}row"):
            for cell in row.iterfind("{*}c/{*}f/.."):
                value = cell.findtext("{*}v")
                blank = value is None or (not value and cell.get("t") != "str")
                if blank or (stale and value == "0"):
                    letters = cell.attrib["r"].rstrip("0123456789")
                    column = sum((ord(c) - 64) * 26**k for k, c in enumerate(letters[::-1]))
                    yield int(cell.attrib["r"][len(letters) :]) - 1, column - 1
            row.clear()
