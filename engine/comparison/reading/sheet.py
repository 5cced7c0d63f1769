"""A table that is being read, with the problems found in it so far."""

import re
import unicodedata
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TypeVar

from engine.corpus import cells
from engine.corpus.tables import Row, read_table
from engine.errors import IsoglossError

T = TypeVar("T")

_NOT_GIVEN = {"", "-", "–", ".", "?", "na", "n/a", "#n/a", "nan", "none", "null"}
_SHOWN = 20


def plain(name: str) -> str:
    """What is left of a name when case, spacing and a final full stop are set aside."""
    return " ".join(unicodedata.normalize("NFKC", name).casefold().split()).rstrip(".")


def given(text: str) -> bool:
    return text.lower() not in _NOT_GIVEN


def ticked(text: str) -> bool:
    """A column of 0 and 1 that has passed through a data frame reads 0.0 and 1.0."""
    return cells.yes(re.sub(r"[.,]0+$", "", text))


class Sheet:
    def __init__(self, path: Path, required: Sequence[str]) -> None:
        self.name, self.table = path.name, read_table(path, required=required)
        self._problems: dict[str, list[int]] = {}
        self._spellings: dict[tuple[str, str], str] = {}

    @contextmanager
    def checking(self, row: Row) -> Iterator[None]:
        """A ValueError in this block is noted against the row, and reading goes on."""
        try:
            yield
        except ValueError as error:
            self._problems.setdefault(str(error), []).append(row.number)

    def read(self, row: Row, column: str, meaning: Callable[[str], T]) -> T:
        """A column that the table lacks is blank."""
        try:
            return meaning(row.cells.get(column, ""))
        except ValueError as error:
            raise ValueError(f"{self.table.columns.get(column, column)} {error}") from None

    def number(self, row: Row, column: str) -> float | None:
        return self.read(row, column, lambda text: self.table.number(text) if given(text) else None)

    def identifier(self, row: Row, column: str) -> str:
        """Two spellings might be one person or two, so they are refused."""
        name = self.read(row, column, cells.name)
        first = self._spellings.setdefault((column, plain(name)), name)
        if first != name:
            raise ValueError(
                f"{column} {name!r} and {first!r} differ only in case, spacing or a full stop"
            )
        return name

    def finish(self) -> None:
        """Raise with every problem, each once with its rows."""
        lines = []
        for problem, rows in list(self._problems.items())[:_SHOWN]:
            more = f" and {len(rows) - 3:,} more" if len(rows) > 3 else ""
            where = f"row{'s' * (len(rows) > 1)} {', '.join(map(str, rows[:3]))}{more}"
            lines.append(f"{self.name}: {where}: {problem}")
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
        self._known = {plain(label): label for label in self.names}

    def find(self, text: str) -> str | None:
        return self._known.get(plain(text))

    def __call__(self, text: str) -> str:
        if not text:
            raise ValueError("is blank")
        if (label := self.find(text)) is None:
            shown = ", ".join(self.names if len(self.names) <= 30 else [*self.names[:30], "…"])
            raise ValueError(f"{text[:60]!r} is not one of the scores' labels ({shown})")
        return label

    def answer(self, text: str) -> str:
        """A listener's or a system's."""
        try:
            return self(text)
        except ValueError as error:
            raise ValueError(f"{error}; correct it, or empty the cell to leave it out") from None
