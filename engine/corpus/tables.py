"""The one reader of users' tables."""

import re
import unicodedata
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property, partial
from itertools import islice
from pathlib import Path
from typing import TypeAlias

from engine.corpus import records
from engine.corpus.sheets import Line, TableError, delimited_lines, sheet_lines, workbook_sheets
from engine.corpus.table_text import TableText, TableTooLargeError, chunks, first_bytes, table_text
from engine.corpus.writing import NUMBER, unguarded
from engine.names import column_key

__all__ = [
    "MAX_BYTES",
    "MAX_ROWS",
    "Row",
    "Table",
    "TableError",
    "TableFile",
    "TableTooLargeError",
    "column_keys",
    "open_table",
    "read_bytes",
    "read_table",
]

MAX_ROWS = 1_000_000
MAX_BYTES = 256 << 20
MAX_FILTERED_BYTES = 16 << 30
"""Of a file from which only some rows are taken. Those rows have the limits above."""

Fit: TypeAlias = Callable[[set[str]], int]
"""From a row's column keys, how well it passes for the header."""
_Reading: TypeAlias = Callable[[], Iterator[Line]]

_DELIMITERS = ",;\t|"
_WORKBOOK = b"PK\x03\x04"
_HEADER_WITHIN = 50  # Rows.
_BLANK = re.compile(r"^[\s\u200b\ufeff]+|(?<![\s\u200b\ufeff])[\s\u200b\ufeff]+$")
_THOUSANDS = re.compile(r"[+-]?[1-9]\d{0,2}[.,]\d{3}")
_GROUPED = re.compile(r"[+-]?[1-9]\d{0,2}([.,\s'])\d{3}(?:\1\d{3})*(?!\1)[.,]\d+")
_DECIMAL = re.compile(r"[+-]?\d+([.,])\d+")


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
    passed_over: int = 0
    """How many of the file's rows a row filter left out."""

    def number(self, text: str) -> float:
        """A cell with a decimal point or comma. Raises ValueError, with a message for users."""
        if not text.isascii():  # Full-width or Arabic digits, say.
            text = "".join(str(unicodedata.decimal(letter, letter)) for letter in text)
        if grouped := _GROUPED.fullmatch(text):  # With both marks there, neither is in doubt.
            text = text.replace(grouped[1], "")
        plain = text.replace(",", ".").replace("\u2212", "-")
        if not NUMBER.fullmatch(plain) or abs(float(plain)) == float("inf"):
            raise ValueError(f"{text!r} is not a plain number")
        if _THOUSANDS.fullmatch(text) and text[-4] not in self._decimal_marks:
            raise ValueError(
                f"{text!r} could be {plain} or {plain.replace('.', '')}; write {plain}0 or "
                f"{plain.replace('.', '')}"
            )
        return float(plain)

    @cached_property
    def _decimal_marks(self) -> set[str]:
        """The marks in numbers that can be read only one way."""
        cells = (cell for row in self.rows for cell in row.cells.values())
        clear = (_DECIMAL.fullmatch(cell) for cell in cells if not _THOUSANDS.fullmatch(cell))
        return {match[1] for match in clear if match} or {"."}


@dataclass(frozen=True)
class TableFile:
    """A table whose header has been found, and whose rows are read only when asked for."""

    name: str
    headings: list[str]
    header_number: int
    notes: tuple[str, ...]
    reading: _Reading
    unquoted_reading: _Reading
    """The same, but with quotation marks between tabs as plain text."""

    def lines(self, *, quoted_tabs: bool = True) -> Iterator[Line]:
        """The rows under the header, each with a trimmed cell for every heading."""
        width = max(index for index, heading in enumerate(self.headings, start=1) if heading)
        with named(self.name):
            for number, raw in (self.reading if quoted_tabs else self.unquoted_reading)():
                cells = [_clean(cell) for cell in raw]
                if number <= self.header_number or not any(cells) or cells == self.headings:
                    continue
                if any(cells[width:]):
                    raise TableError(
                        f"row {number} has more cells than the header; give every column a "
                        "heading, and put quotation marks around any cell that holds the delimiter"
                    )
                yield number, cells + [""] * (len(self.headings) - len(cells))


def open_table(path: Path, fit: Fit, *, filtered: bool = False) -> TableFile:
    """Open CSV with any usual delimiter and encoding, JSON, JSON Lines or .xlsx, gzipped or not.

    `fit` picks the header row, the delimiter and the sheet. A file that is to be `filtered` may be
    past the limits of a table.
    """
    with named(path.name):
        text = None if first_bytes(path, len(_WORKBOOK)) == _WORKBOOK else _text(path, filtered)
        readings = _text_readings(text) if text else _sheet_readings(path)
        headers = {name: _find_header(lines(), fit) for name, lines in readings.items()}
        best = max(headers, key=lambda name: (headers[name][0], len(headers[name][1][1])))
        (found, _), (number, headings) = headers[best]
        if not any(headings):
            raise TableError("the table is empty")
        rivals = [name for name, ((count, _), _) in headers.items() if count == found]
        if found and not text and len(rivals) > 1:
            raise TableError(f"sheets {rivals[0]!r} and {rivals[1]!r} both hold a table; keep one")
        reading = unquoted = readings[best]
        if text and best == "\t" and not next(text.lines()).startswith('"'):
            unquoted = partial(_delimited, text, best, quoted=False)
        return TableFile(path.name, headings, number, text.notes if text else (), reading, unquoted)


def read_table(path: Path, *, required: Sequence[str] = (), quoted_tabs: bool = True) -> Table:
    """Read a whole table under its own headings. `required` holds the keys that must be there.

    Without `quoted_tabs`, quotation marks between tabs are just text, unless the file begins with
    one.
    """
    file = open_table(path, lambda keys: len(keys.intersection(required)))
    with named(path.name):
        columns = _columns(file.headings, required)
    rows = (
        Row(number, {key: cells[index] for key, index in columns.items()})
        for number, cells in file.lines(quoted_tabs=quoted_tabs)
    )
    headings = {key: file.headings[index] for key, index in columns.items()}
    return Table(headings, within_limits(rows, path.name), file.notes)


def column_keys(path: Path, expected: Sequence[str]) -> set[str]:
    """The keys of the row that best passes for a header with the `expected` columns."""
    file = open_table(path, lambda keys: len(keys.intersection(expected)), filtered=True)
    return set(map(column_key, file.headings))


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


@contextmanager
def named(name: str) -> Iterator[None]:
    """Put a file's name before the message of any TableError."""
    try:
        yield
    except TableError as error:
        error.args = (f"{name}: {error}",)
        raise


def quoted_list(texts: Iterable[str], most: int = 12) -> str:
    shown = [repr(text[:40]) for text in islice(filter(None, texts), most + 1)]
    return ", ".join(shown if len(shown) <= most else [*shown[:most], "…"])


def _too_many_rows() -> str:
    return f"the table has more than the limit of {MAX_ROWS:,} rows"


def _clean(cell: str) -> str:
    cell = unguarded(cell)
    return cell.strip() if cell.isascii() else _BLANK.sub("", cell)


def _text(path: Path, filtered: bool) -> TableText:
    text = table_text(
        path, utf8_limit=MAX_FILTERED_BYTES if filtered else MAX_BYTES, limit=MAX_BYTES
    )
    if not filtered and text.line_count > 2 * MAX_ROWS:
        raise TableTooLargeError(_too_many_rows())
    return text


def _sheet_readings(path: Path) -> dict[str, _Reading]:
    if sheets := workbook_sheets(read_bytes(path)):
        return {name: partial(sheet_lines, sheet) for name, sheet in sheets.items()}
    raise TableError("the workbook has no visible sheet")


def _text_readings(text: TableText) -> dict[str, _Reading]:
    """Each way to see rows in the text: as the records that it holds, or with each delimiter."""
    if lines := records.reading(text.lines, MAX_BYTES):
        return {"records": lines}
    return {delimiter: partial(_delimited, text, delimiter) for delimiter in _DELIMITERS}


def _delimited(text: TableText, delimiter: str, *, quoted: bool = True) -> Iterator[Line]:
    return delimited_lines(text.lines(), delimiter, quoted=quoted)


def _find_header(lines: Iterator[Line], fit: Fit) -> tuple[tuple[int, int], Line]:
    """The first row that fits best, and has two cells if any does, with those two counts."""
    best: tuple[tuple[int, int], Line] = (0, 0), (0, [])
    try:
        for number, cells in islice(lines, _HEADER_WITHIN):
            headings = [_clean(cell) for cell in cells]
            keys = {column_key(heading) for heading in headings if heading}
            score = fit(keys), min(len(keys), 2)
            if score > best[0]:
                best = score, (number, headings)
            if number == 0:  # The header of records.
                break
    except TableError:
        pass  # With the wrong delimiter quotes do not pair up. With the right one, it recurs.
    return best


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
