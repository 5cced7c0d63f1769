"""The cells of a workbook (.xlsx, .xls or .ods), as the text that a spreadsheet shows."""

import datetime
import io
import re
import zipfile
from collections.abc import Iterator, Sequence
from functools import partial
from xml.etree import ElementTree

from python_calamine import (
    CalamineSheet,
    CellError,
    SheetTypeEnum,
    SheetVisibleEnum,
    load_workbook,
)

from engine.formats.tables.table import RawRow, RowReader, TableError

WORKBOOK = b"PK\x03\x04"
"""The first bytes of .xlsx and .ods files, which are zips."""
XLS = b"\xd0\xcf\x11\xe0"
WORKBOOK_SUFFIXES = (".xlsx", ".xls", ".ods")
MAX_UNPACKED_BYTES = 1 << 30
MAX_CELLS = 50_000_000
"""Of all visible sheets. Empty cells between filled ones count, since they take memory."""


def sheet_readers(data: bytes) -> dict[str, RowReader]:
    """The rows of each visible worksheet, by its name."""
    readers: dict[str, RowReader] = {}
    cell_count = 0
    try:
        archive = zipfile.ZipFile(io.BytesIO(data)) if data.startswith(WORKBOOK) else None
        if archive and sum(part.file_size for part in archive.infolist()) > MAX_UNPACKED_BYTES:
            raise TableError(f"the workbook unpacks to more than {MAX_UNPACKED_BYTES >> 20} MB")
        book = load_workbook(io.BytesIO(data))
        for about in book.sheets_metadata:
            if (about.typ, about.visible) == (SheetTypeEnum.WorkSheet, SheetVisibleEnum.Visible):
                sheet = book.get_sheet_by_name(about.name, load_merged_cells=False)
                if (cell_count := cell_count + sheet.height * sheet.width) > MAX_CELLS:
                    raise TableError(f"the sheets span more than the limit of {MAX_CELLS:,} cells")
                widths = dict(_padded_widths(archive, about.name)) if archive else {}
                readers[about.name] = partial(_rows, sheet, widths)
    except Exception as error:  # The zip, XML and workbook parsers each raise their own errors.
        if isinstance(error, TableError):
            raise
        raise TableError(
            f"this is not a readable workbook ({str(error)[:100]}); save it as .xlsx or CSV or, if "
            "it is a zip of files, unpack it and give the folder"
        ) from error
    if not readers:
        raise TableError("the workbook has no visible sheet")
    return readers


def _rows(sheet: CalamineSheet, widths: dict[tuple[int, int], int]) -> Iterator[RawRow]:
    if not sheet.start:
        return
    rows: Iterator[Sequence[object]] = sheet.iter_rows(preserve_errors=True)
    for number, values in enumerate(rows, start=1):
        filled = values if values.count("") < len(values) else []
        cells = enumerate(filled, start=sheet.start[1] + 1)
        yield number, [_text(value, widths.get((number, column), 0)) for column, value in cells]


def _text(value: object, width: int) -> str:
    match value:
        case str() | bool() | datetime.datetime():
            return str(value)
        case int() | float() if value % 1 == 0:
            return str(int(value)).zfill(width)
        case datetime.timedelta():
            return repr(value.total_seconds())
        case datetime.date():
            return f"{value} 00:00:00"
        case CellError():
            return value.value
    return str(value)


def _padded_widths(archive: zipfile.ZipFile, sheet: str) -> Iterator[tuple[tuple[int, int], int]]:
    """The row, column and digit count of each .xlsx cell with a number format such as 000.

    Such a cell stores speaker 007 as 7, and calamine does not report number formats.
    """

    def find(part: str, path: str) -> list[dict[str, str]]:
        return [tag.attrib for tag in ElementTree.fromstring(archive.read(part)).iterfind(path)]

    if "xl/styles.xml" not in archive.namelist():
        return
    codes = {f["numFmtId"]: f["formatCode"] for f in find("xl/styles.xml", "{*}numFmts/*")}
    styles = (codes.get(s.get("numFmtId", ""), "") for s in find("xl/styles.xml", "{*}cellXfs/*"))
    digits = {str(n): len(code) for n, code in enumerate(styles) if re.fullmatch("00+", code)}
    if not digits:
        return
    ids = next(s.values() for s in find("xl/workbook.xml", "{*}sheets/*") if s["name"] == sheet)
    target = next(r["Target"] for r in find("xl/_rels/workbook.xml.rels", "*") if r["Id"] in ids)
    with archive.open(target[1:] if target.startswith("/") else f"xl/{target}") as xml:
        for _, tag in ElementTree.iterparse(xml):
            if tag.get("s") in digits and (at := re.fullmatch(r"([A-Z]+)(\d+)", tag.get("r", ""))):
                column = sum((ord(letter) - 64) * 26**n for n, letter in enumerate(at[1][::-1]))
                yield (int(at[2]), column), digits[tag.attrib["s"]]
            tag.clear()
