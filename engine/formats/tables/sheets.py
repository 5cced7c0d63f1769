"""The cells of a text table or a workbook, as text, before anything is known of their meaning."""

import csv
import datetime
import io
import re
import warnings
import zipfile
from collections.abc import Iterable, Iterator
from typing import Any, TypeAlias

from engine.core.errors import IsoglossError
from engine.formats.text import Decoded, decode_text

Line: TypeAlias = tuple[int, list[str]]
"""A row's number, as an editor or a spreadsheet shows it, and its cells."""

DELIMITERS = ",;\t|"
MAX_UNPACKED_BYTES = 1 << 30

# jsPsych saves whole audio recordings and mouse tracks in single cells.
csv.field_size_limit(max(csv.field_size_limit(), 16_000_000))


class TableError(IsoglossError):
    """A file cannot be read as the table that was wanted."""


def to_text(data: bytes, name: str) -> Decoded:
    if (decoded := decode_text(data, name)) is None:
        raise TableError(
            "this is not text in a known encoding; save it as UTF-8, or a table as .xlsx"
        )
    return decoded


def text_lines(text: str, delimiter: str) -> Iterator[Line]:
    return delimited_lines(io.StringIO(text, newline=None), delimiter)


def delimited_lines(lines: Iterable[str], delimiter: str, *, quoted: bool = True) -> Iterator[Line]:
    pending: list[str] = []

    def source() -> Iterator[str]:
        for line in lines:
            pending.append(line)
            yield line

    number = 1
    mark = '"' if quoted else None
    try:
        for cells in csv.reader(
            source(), delimiter=delimiter, skipinitialspace=True, quotechar=mark
        ):
            if len(pending) > 1:  # Either a cell of several lines, or a quote that swallowed rows.
                next(csv.reader(pending, delimiter=delimiter, skipinitialspace=True, strict=True))
            yield number, cells
            number += len(pending)
            pending.clear()
    except csv.Error as error:
        raise TableError(
            f'row {number}: a quotation mark (") is not closed, or a cell is longer than '
            f"{csv.field_size_limit():,} characters"
        ) from error


def workbook_sheets(data: bytes) -> dict[str, Any]:
    """The visible sheets of an .xlsx file, by name."""
    import openpyxl

    try:
        with zipfile.ZipFile(io.BytesIO(data)) as archive:
            unpacked = sum(member.file_size for member in archive.infolist())
        if unpacked <= MAX_UNPACKED_BYTES:
            with warnings.catch_warnings(action="ignore"):  # About styles, which do not matter.
                book = openpyxl.load_workbook(io.BytesIO(data), read_only=True, data_only=True)
            return {s.title: s for s in book.worksheets if s.sheet_state == "visible"}
    except Exception as error:  # openpyxl lets through whatever zipfile and its parser raise.
        raise TableError(
            "this is not a readable workbook; save it as .xlsx or CSV or, if it is a zip of "
            "files, unpack it and give the folder"
        ) from error
    raise TableError(f"the workbook unpacks to more than {MAX_UNPACKED_BYTES >> 20} MB")


def sheet_lines(sheet: Any) -> Iterator[Line]:
    sheet.reset_dimensions()  # Some programs state the sheet's size wrongly.
    try:
        for number, row in enumerate(sheet.iter_rows(), start=1):
            filled = (place for place in range(len(row), 0, -1) if row[place - 1].value is not None)
            yield number, [_cell_text(cell) for cell in row[: next(filled, 0)]]
    except Exception as error:
        raise TableError(f"sheet {sheet.title!r} is damaged; save it again") from error


def _cell_text(cell: Any) -> str:
    """What the spreadsheet shows: 7 under the format 000 is 007."""
    value = cell.value
    if value is None:
        return ""
    if isinstance(value, datetime.timedelta):
        return repr(value.total_seconds())
    if type(value) in (int, float) and value % 1 == 0:
        padded = re.fullmatch("0+", cell.number_format or "")
        return str(int(value)).zfill(len(padded[0]) if padded else 0)
    return str(value)
