"""Opens a user's table in any format, and finds its header."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from functools import partial
from itertools import chain, islice
from typing import NamedTuple, TypeAlias

from engine.core.names import column_key
from engine.formats.tables.delimited import DELIMITERS, TextLines, chunks, first_bytes, open_lines
from engine.formats.tables.json_tables import record_reader
from engine.formats.tables.table import (
    EmptyTableError,
    MemoryTable,
    RawRow,
    Row,
    RowReader,
    Table,
    TableError,
    TableInput,
    TableStream,
    TableTooLargeError,
    naming_errors,
    quoted_list,
    trimmed,
)
from engine.formats.tables.workbooks import WORKBOOK, XLS, sheet_readers

MAX_ROWS = 1_000_000
MAX_BYTES = 256 << 20
MAX_FILTERED_BYTES = 16 << 30
"""Of a file from which only some rows are taken. Those rows have the limits above."""
_HEADER_WITHIN_ROWS = 50

HeaderScore: TypeAlias = Callable[[set[str]], int]
"""Given a row's cells as column keys, how much the row resembles the expected header."""


class _Header(NamedTuple):
    score: int
    named_columns: int
    """Counted up to two, since a title has one cell and a header has any number."""
    number: int
    headings: list[str]


def open_table(source: TableInput, score: HeaderScore, *, filtered: bool = False) -> TableStream:
    """Open CSV, JSON, JSON Lines, Ibex results or a workbook, gzipped or not.

    `score` picks the header row, the delimiter and the sheet. A `filtered` file may exceed the
    limits of a table, since only some of its rows will be kept.
    """
    with naming_errors(source.name):
        readers, text = _candidate_readers(source, filtered)
        headers = {name: _find_header(reader(), score) for name, reader in readers.items()}
        best = max(headers, key=lambda name: (*headers[name][:2], len(headers[name].headings)))
        header = headers[best]
        if not any(header.headings):
            raise EmptyTableError("the table is empty")
        tied = [name for name, other in headers.items() if other.score == header.score]
        if header.score and not text and len(tied) > 1:
            raise TableError(f"sheets {tied[0]!r} and {tied[1]!r} both hold a table; keep one")
        unquoted = None
        if text and best == "\t" and not next(text.lines()).startswith('"'):
            plain = partial(text.rows, best, quoted=False)
            unquoted = partial(_rows_under, header, plain, source.name)
    rows = partial(_rows_under, header, readers[best], source.name)
    return TableStream(source.name, header.headings, rows, text.notes if text else (), unquoted)


def read_table(source: TableInput, *, required: Sequence[str] = ()) -> Table:
    """Read a whole table under its own headings, which must include the `required` keys."""
    stream = open_table(source, lambda keys: len(keys.intersection(required)))
    columns: dict[str, int] = {}
    for index, heading in enumerate(stream.headings):
        if heading and columns.setdefault(column_key(heading), index) != index:
            raise TableError(f"{source.name}: two columns are headed {heading!r}")
    if missing := [key for key in required if key not in columns]:
        raise TableError(
            f"{source.name}: there is no {' or '.join(map(repr, missing))} column; the headings "
            f"are {quoted_list(stream.headings)}"
        )
    rows = (
        Row(number, {key: cells[index] for key, index in columns.items()})
        for number, cells in stream.lines()
    )
    headings = {key: stream.headings[index] for key, index in columns.items()}
    return Table(headings, within_limits(rows, source.name), stream.notes)


def within_limits(rows: Iterable[Row], name: str) -> list[Row]:
    """Collect rows, stopping with an error as soon as they exceed the limits of a table."""
    kept, size = [], 0
    for row in rows:
        kept.append(row)
        size += sum(map(len, row.cells.values())) + len(row.cells)
        if len(kept) > MAX_ROWS:
            raise TableTooLargeError(f"{name}: there are more than the limit of {MAX_ROWS:,} rows")
        if size > 2 * MAX_BYTES:
            raise TableTooLargeError(f"{name}: the rows hold more than {MAX_BYTES >> 19} MB")
    return kept


def _candidate_readers(
    source: TableInput, filtered: bool
) -> tuple[dict[str, RowReader], TextLines | None]:
    """A reader for each sheet or delimiter that could hold the table, and a text file's lines."""
    if isinstance(source, MemoryTable):
        return {"": lambda: enumerate(map(list, chain([source.headings], source.rows)))}, None
    if first_bytes(source, 4) in (WORKBOOK, XLS):
        return sheet_readers(b"".join(chunks(source, MAX_BYTES))), None
    utf8_limit = MAX_FILTERED_BYTES if filtered else MAX_BYTES
    text = open_lines(source, utf8_limit=utf8_limit, limit=MAX_BYTES)
    if not filtered and text.line_count > 2 * MAX_ROWS:
        raise TableTooLargeError(f"there are more than the limit of {MAX_ROWS:,} rows")
    if records := record_reader(text.lines, MAX_BYTES):
        return {"": records}, text
    return {delimiter: partial(text.rows, delimiter) for delimiter in DELIMITERS}, text


def _find_header(rows: Iterator[RawRow], score: HeaderScore) -> _Header:
    """The first row with the best score. A reader that knows its header numbers it 0."""
    best = _Header(0, 0, 0, [])
    # Quotes may not pair up under a wrong delimiter. A real error recurs when the rows are read.
    with suppress(TableError):
        for number, cells in islice(rows, _HEADER_WITHIN_ROWS):
            headings = [trimmed(cell) for cell in cells]
            keys = {column_key(heading) for heading in headings if heading}
            header = _Header(score(keys), min(len(keys), 2), number, headings)
            if header[:2] > best[:2]:
                best = header
            if number == 0:
                break
    return best


def _rows_under(header: _Header, reader: RowReader, name: str) -> Iterator[RawRow]:
    """The rows after the header, trimmed and padded, without blank rows or repeated headers."""
    headings = header.headings
    width = max(index for index, heading in enumerate(headings, start=1) if heading)
    named = set(filter(None, headings))
    with naming_errors(name):
        for number, raw in reader():
            cells = [trimmed(cell) for cell in raw]
            if number <= header.number or not any(cells) or cells[:width] == headings[:width]:
                continue
            if not named.isdisjoint(cells) and _is_reordered_header(cells, headings):
                raise TableError(
                    f"row {number} is another header, with its columns in another order; give a "
                    "folder of the separate files, or join them by their headings"
                )
            if any(cells[width:]):
                raise TableError(
                    f"row {number} has more cells than the header; give every column a heading, "
                    "and put quotation marks around any cell that holds the delimiter"
                )
            yield number, cells[: len(headings)] + [""] * (len(headings) - len(cells))


def _is_reordered_header(cells: list[str], headings: list[str]) -> bool:
    """Whether a row has most of the headings, several of them moved, as in concatenated files."""
    shared = set(filter(None, cells)).intersection(headings)
    moved = [cell for cell in shared if cells.index(cell) != headings.index(cell)]
    return len(moved) > 1 and len(shared) > max(2, len(headings) / 2)
