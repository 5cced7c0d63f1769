"""The one reader of users' tables."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from itertools import islice
from pathlib import Path

from engine.core.names import column_key
from engine.core.numbers import decimal_marks_in, parse_number
from engine.formats.tables import records
from engine.formats.tables.sheets import (
    DELIMITERS,
    Line,
    TableError,
    delimited_lines,
    sheet_lines,
    workbook_sheets,
)
from engine.formats.tables.table_file import (
    EmptyTableError,
    Fit,
    Reading,
    TableFile,
    find_header,
    lines_under,
    named,
)
from engine.formats.tables.table_text import (
    TableText,
    TableTooLargeError,
    chunks,
    first_bytes,
    table_text,
)

__all__ = [
    "MAX_BYTES",
    "MAX_ROWS",
    "WORKBOOK",
    "Row",
    "Table",
    "TableError",
    "TableFile",
    "TableTooLargeError",
    "open_table",
    "read_bytes",
    "read_table",
]

MAX_ROWS = 1_000_000
MAX_BYTES = 256 << 20
MAX_FILTERED_BYTES = 16 << 30
"""Of a file from which only some rows are taken. Those rows have the limits above."""

WORKBOOK = b"PK\x03\x04"


@dataclass(frozen=True)
class Row:
    number: int
    """As an editor or a spreadsheet shows it."""
    cells: dict[str, str]
    """Trimmed text for every column. Nothing is converted, so `NA` and `007` stay as they are."""


@dataclass(frozen=True)
class Table:
    columns: dict[str, str]
    """From each column's key (see `column_key`) to its heading."""
    rows: list[Row]
    notes: tuple[str, ...] = ()
    """What was assumed in reading it."""

    def number(self, text: str) -> float:
        """A cell with a decimal point or comma. Raises ValueError, with a message for users."""
        return parse_number(text, lambda: self._decimal_marks)

    @cached_property
    def _decimal_marks(self) -> set[str]:
        return decimal_marks_in(cell for row in self.rows for cell in row.cells.values())


def open_table(path: Path, fit: Fit, *, filtered: bool = False) -> TableFile:
    """Open CSV with any usual delimiter and encoding, JSON, JSON Lines or .xlsx, gzipped or not.

    `fit` picks the header row, the delimiter and the sheet. A file that is to be `filtered` may be
    past the limits of a table.
    """
    with named(path.name):
        text = None if first_bytes(path, len(WORKBOOK)) == WORKBOOK else _text(path, filtered)
        readings = _text_readings(text) if text else _sheet_readings(path)
        headers = {name: find_header(lines(), fit) for name, lines in readings.items()}
        best = max(headers, key=lambda name: (*headers[name][:2], len(headers[name].headings)))
        header = headers[best]
        if not any(header.headings):
            raise EmptyTableError("the table is empty")
        rivals = [name for name, other in headers.items() if other.fit == header.fit]
        if header.fit and not text and len(rivals) > 1:
            raise TableError(f"sheets {rivals[0]!r} and {rivals[1]!r} both hold a table; keep one")
        unquoted = None
        if text and best == "\t" and not next(text.lines()).startswith('"'):
            plain = partial(_delimited, text, best, quoted=False)
            unquoted = partial(lines_under, header, plain, path.name)
    reading = partial(lines_under, header, readings[best], path.name)
    return TableFile(path.name, header.headings, reading, text.notes if text else (), unquoted)


def read_table(path: Path, *, required: Sequence[str] = ()) -> Table:
    """Read a whole table under its own headings. `required` holds the keys that must be there."""
    file = open_table(path, lambda keys: len(keys.intersection(required)))
    with named(path.name):
        columns = _columns(file.headings, required)
    rows = (
        Row(number, {key: cells[index] for key, index in columns.items()})
        for number, cells in file.lines()
    )
    headings = {key: file.headings[index] for key, index in columns.items()}
    return Table(headings, within_limits(rows, path.name), file.notes)


def read_bytes(path: Path) -> bytes:
    return b"".join(chunks(path, MAX_BYTES))


def within_limits(rows: Iterable[Row], name: str) -> list[Row]:
    kept, size = [], 0
    for row in rows:
        kept.append(row)
        size += sum(map(len, row.cells.values())) + len(row.cells)
        if len(kept) > MAX_ROWS:
            raise TableTooLargeError(f"{name}: {_too_many_rows()}")
        if size > 2 * MAX_BYTES:
            raise TableTooLargeError(f"{name}: the rows hold more than {MAX_BYTES >> 19} MB")
    return kept


def quoted_list(texts: Iterable[str], most: int = 12) -> str:
    shown = [repr(text[:40]) for text in islice(filter(None, texts), most + 1)]
    return ", ".join(shown if len(shown) <= most else [*shown[:most], "…"])


def _too_many_rows() -> str:
    return f"the table has more than the limit of {MAX_ROWS:,} rows"


def _text(path: Path, filtered: bool) -> TableText:
    text = table_text(
        path, utf8_limit=MAX_FILTERED_BYTES if filtered else MAX_BYTES, limit=MAX_BYTES
    )
    if not filtered and text.line_count > 2 * MAX_ROWS:
        raise TableTooLargeError(_too_many_rows())
    return text


def _sheet_readings(path: Path) -> dict[str, Reading]:
    if sheets := workbook_sheets(read_bytes(path)):
        return {name: partial(sheet_lines, sheet) for name, sheet in sheets.items()}
    raise TableError("the workbook has no visible sheet")


def _text_readings(text: TableText) -> dict[str, Reading]:
    """Each way to see rows in the text: as the records that it holds, or with each delimiter."""
    if lines := records.reading(text.lines, MAX_BYTES):
        return {"records": lines}
    return {delimiter: partial(_delimited, text, delimiter) for delimiter in DELIMITERS}


def _delimited(text: TableText, delimiter: str, *, quoted: bool = True) -> Iterator[Line]:
    return delimited_lines(text.lines(), delimiter, quoted=quoted)


def _columns(headings: list[str], required: Sequence[str]) -> dict[str, int]:
    columns: dict[str, int] = {}
    for index, heading in enumerate(headings):
        if heading and columns.setdefault(column_key(heading), index) != index:
            raise TableError(f"two columns are headed {heading!r}")
    if missing := [key for key in required if key not in columns]:
        raise TableError(
            f"there is no {' or '.join(map(repr, missing))} column; the headings are "
            f"{quoted_list(headings)}"
        )
    return columns
