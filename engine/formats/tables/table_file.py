"""A table's header, and a stream of the rows under it."""

import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import islice
from typing import NamedTuple, TypeAlias

from engine.core.names import column_key
from engine.formats.tables.sheets import Line, TableError
from engine.formats.tables.writing import unguarded

Fit: TypeAlias = Callable[[set[str]], int]
"""From a row's column keys, how well it passes for the header."""
Reading: TypeAlias = Callable[[], Iterator[Line]]
"""Each call starts from the top."""

_HEADER_WITHIN = 50  # Rows.
_BLANK = re.compile(r"^[\s\u200b\ufeff]+|(?<![\s\u200b\ufeff])[\s\u200b\ufeff]+$")


class EmptyTableError(TableError):
    """A file holds not even a header."""


@dataclass(frozen=True)
class TableFile:
    """A table whose rows are read only when asked for. Each has a trimmed cell for each heading."""

    name: str
    headings: list[str]
    reading: Reading
    notes: tuple[str, ...] = ()
    unquoted_reading: Reading | None = None
    """For a file of tabs, the rows with their quotation marks as plain text."""

    def lines(self, *, quoted_tabs: bool = True) -> Iterator[Line]:
        return (self.reading if quoted_tabs else self.unquoted_reading or self.reading)()


class Header(NamedTuple):
    fit: int
    named_columns: int
    """Counted up to two, since a title has one cell and a header has any number."""
    number: int
    headings: list[str]


def find_header(lines: Iterator[Line], fit: Fit) -> Header:
    """The first of the rows that fit best."""
    best = Header(0, 0, 0, [])
    try:
        for number, cells in islice(lines, _HEADER_WITHIN):
            headings = [trimmed(cell) for cell in cells]
            keys = {column_key(heading) for heading in headings if heading}
            header = Header(fit(keys), min(len(keys), 2), number, headings)
            if header[:2] > best[:2]:
                best = header
            if number == 0:  # The header of records.
                break
    except TableError:
        pass  # With the wrong delimiter quotes do not pair up. With the right one, it recurs.
    return best


def lines_under(header: Header, reading: Reading, name: str) -> Iterator[Line]:
    headings = header.headings
    width = max(index for index, heading in enumerate(headings, start=1) if heading)
    written = set(filter(None, headings))
    with named(name):
        for number, raw in reading():
            cells = [trimmed(cell) for cell in raw]
            if number <= header.number or not any(cells) or cells[:width] == headings[:width]:
                continue
            if not written.isdisjoint(cells) and _is_reordered_header(cells, headings):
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
    """Most of the headings are there, and several have moved. Files joined end to end have such."""
    shared = set(filter(None, cells)).intersection(headings)
    moved = [cell for cell in shared if cells.index(cell) != headings.index(cell)]
    return len(moved) > 1 and len(shared) > max(2, len(headings) / 2)


@contextmanager
def named(name: str) -> Iterator[None]:
    """Put a file's name before the message of any TableError."""
    try:
        yield
    except TableError as error:
        error.args = (f"{name}: {error}",)
        raise


def trimmed(cell: str) -> str:
    cell = unguarded(cell)
    return cell.strip() if cell.isascii() else _BLANK.sub("", cell)
