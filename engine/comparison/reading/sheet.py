"""A table that is being read, with the problems found in it so far."""

import re
import unicodedata
from collections.abc import Callable, Container, Iterator, Sequence
from contextlib import contextmanager
from typing import TypeVar

from engine.core.errors import IsoglossError
from engine.core.names import name_key
from engine.corpus import cells
from engine.formats.tables.table import Row, Table

T = TypeVar("T")

ABOUT = "listener_"
"""Begins the heading of each question about the listener."""

_NOT_GIVEN = {"", "-", "–", ".", "?", "na", "n/a", "#n/a", "nan", "none", "null"}
_SHOWN = 20


def given(text: str) -> bool:
    return text.lower() not in _NOT_GIVEN


def ticked(text: str) -> bool:
    """A column of 0 and 1 that has passed through a data frame reads 0.0 and 1.0."""
    return cells.yes(re.sub(r"[.,]0+$", "", text))


def rows_text(numbers: Sequence[int]) -> str:
    """Such as: rows 2, 4, 6 and 15 more."""
    numbers = list(dict.fromkeys(numbers))
    more = f" and {len(numbers) - 3:,} more" if len(numbers) > 3 else ""
    return f"{'rows' if len(numbers) > 1 else 'row'} {', '.join(map(str, numbers[:3]))}{more}"


class Sheet:
    def __init__(
        self, name: str, table: Table, *, file_key: str = "", ignorable: Container[str] = ()
    ) -> None:
        """Rows that come from several files have their file's name under `file_key`.

        A problem in one of the `ignorable` columns says how to do without that column.
        """
        self._ignorable = ignorable
        self.name, self.table, self._file_key = name, table, file_key
        self._problems: dict[tuple[str, str], list[int]] = {}
        self._spellings: dict[tuple[str, str], str] = {}

    @contextmanager
    def checking(self, row: Row) -> Iterator[None]:
        """A ValueError in this block is noted against the row, and reading goes on."""
        try:
            yield
        except ValueError as error:
            file = row.cells.get(self._file_key, self.name)
            self._problems.setdefault((file, str(error)), []).append(row.number)

    def read(self, row: Row, column: str, meaning: Callable[[str], T]) -> T:
        """A column that the table lacks is blank."""
        try:
            return meaning(row.cells.get(column, ""))
        except ValueError as error:
            problem = f"{self.table.columns.get(column, column)} {error}"
            if column in self._ignorable:
                problem += f"; to ignore the column, give --column {column}="
            raise ValueError(problem) from None

    def number(self, row: Row, column: str) -> float | None:
        return self.read(row, column, lambda text: self.table.number(text) if given(text) else None)

    def identifier(self, row: Row, column: str) -> str:
        """Two spellings might be one person or two, so they are refused."""
        name = self.read(row, column, cells.name)
        first = self._spellings.setdefault((column, name_key(name)), name)
        if first != name:
            raise ValueError(
                f"{column} {name!r} and {first!r} differ only in case, spacing or a full stop"
            )
        return name

    def finish(self) -> None:
        """Raise with every problem, each once with its rows."""
        shown = list(self._problems.items())[:_SHOWN]
        lines = [f"{file}: {rows_text(rows)}: {problem}" for (file, problem), rows in shown]
        if len(self._problems) > _SHOWN:
            lines.append(f"{self.name}: there are {len(self._problems) - _SHOWN:,} more problems")
        if lines:
            raise IsoglossError("\n".join(lines))
        if not self.table.rows:
            raise IsoglossError(f"{self.name}: the table has headings but no rows")


class Labels:
    """In order, with accents composed. It finds a label however it is capitalised or spaced."""

    def __init__(self, labels: Sequence[str]) -> None:
        self.names = sorted(unicodedata.normalize("NFC", label) for label in labels)
        self._known = {name_key(label): label for label in self.names}

    @property
    def lacking(self) -> str:
        """Ends a sentence about a text that is no label."""
        shown = ", ".join(self.names if len(self.names) <= 30 else [*self.names[:30], "…"])
        return f"is not one of the scores' labels ({shown})"

    def find(self, text: str) -> str | None:
        return self._known.get(name_key(text))

    def __call__(self, text: str) -> str:
        if not text:
            raise ValueError("is blank")
        if (label := self.find(text)) is None:
            raise ValueError(f"{text[:60]!r} {self.lacking}")
        return label

    def answer(self, text: str) -> str:
        """A listener's or a system's."""
        try:
            return self(text)
        except ValueError as error:
            raise ValueError(f"{error}; correct it, or empty the cell to leave it out") from None
