"""The types of a user's table: streamed from a file, given in memory, or read whole."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from itertools import islice
from pathlib import Path
from typing import TypeAlias

from engine.core.errors import IsoglossError
from engine.core.numbers import decimal_marks_in, parse_number
from engine.formats.tables.writing import unguarded

RawRow: TypeAlias = tuple[int, list[str]]
"""A row's number, as an editor or a spreadsheet shows it, and its cells."""
RowReader: TypeAlias = Callable[[], Iterator[RawRow]]
"""Each call starts again from the first row."""

_OUTER_SPACE = re.compile(r"^[\s\u200b\ufeff]+|(?<![\s\u200b\ufeff])[\s\u200b\ufeff]+$")


class TableError(IsoglossError):
    """A file cannot be read as the table that was wanted."""


class EmptyTableError(TableError):
    """A table has no header and no rows."""


class TableTooLargeError(TableError):
    """A table exceeds the limit of rows or bytes."""


@dataclass(frozen=True)
class MemoryTable:
    """A table that is not in a file, such as a data frame. Messages number its rows from 1."""

    name: str
    headings: Sequence[str]
    rows: Sequence[Sequence[str]]
    folder: Path = Path()
    """The folder that relative paths in its cells start from."""


TableInput: TypeAlias = Path | MemoryTable


@dataclass(frozen=True)
class TableStream:
    """An open table whose rows are read on demand. Each has one trimmed cell for each heading."""

    name: str
    headings: list[str]
    reading: RowReader
    notes: tuple[str, ...] = ()
    unquoted_reading: RowReader | None = None
    """For a tab-separated file, the rows with quotation marks taken as plain text."""

    def lines(self, *, quoted_tabs: bool = True) -> Iterator[RawRow]:
        return (self.reading if quoted_tabs else self.unquoted_reading or self.reading)()


@dataclass(frozen=True)
class Row:
    number: int
    """As an editor or a spreadsheet shows it."""
    cells: dict[str, str]
    """Trimmed text for every column. Nothing is converted, so `NA` and `007` stay as they are."""


@dataclass(frozen=True)
class Table:
    columns: dict[str, str]
    """The heading of each column, by its key (see `column_key`)."""
    rows: list[Row]
    notes: tuple[str, ...] = ()
    """What was assumed in reading it."""

    def number(self, text: str) -> float:
        """Parse a cell with a decimal point or comma. Raises ValueError, worded for users."""
        return parse_number(text, lambda: self._decimal_marks)

    @cached_property
    def _decimal_marks(self) -> set[str]:
        return decimal_marks_in(cell for row in self.rows for cell in row.cells.values())


@contextmanager
def naming_errors(name: str) -> Iterator[None]:
    """Raise every user's error as a TableError whose message begins with a file's name."""
    try:
        yield
    except TableError as error:
        error.args = (f"{name}: {error}",)
        raise
    except IsoglossError as error:
        raise TableError(f"{name}: {error}") from error


def trimmed(cell: str) -> str:
    """A cell without outer spaces, or the apostrophes that `write_csv` adds."""
    cell = unguarded(cell)
    return cell.strip() if cell.isascii() else _OUTER_SPACE.sub("", cell)


def quoted_list(texts: Iterable[str], most: int = 12) -> str:
    shown = [repr(text[:40]) for text in islice(filter(None, texts), most + 1)]
    return ", ".join(shown if len(shown) <= most else [*shown[:most], "…"])
