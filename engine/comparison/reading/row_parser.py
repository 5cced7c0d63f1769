"""Parses the cells of a table, and reports every problem at once, with its rows."""

import re
from collections import defaultdict
from collections.abc import Callable, Container, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import TypeVar

from engine.core.errors import IsoglossError
from engine.core.names import name_key
from engine.corpus import cells
from engine.formats.tables.table import Row, Table

T = TypeVar("T")

FILE = "(file)"
"""The heading of a column that we add, which holds the name of each row's file."""

_MISSING = {"", "-", "–", ".", "?", "na", "n/a", "#n/a", "nan", "none", "null"}
_MOST_PROBLEMS = 20


def has_value(text: str) -> bool:
    return text.lower() not in _MISSING


def parse_flag(text: str) -> bool:
    """Yes or no. Also accepts 0.0 and 1.0, which is how a data frame saves 0 and 1."""
    return cells.yes(re.sub(r"[.,]0+$", "", text))


def rows_text(numbers: Sequence[int]) -> str:
    """Such as `rows 2, 4, 6 and 15 more`."""
    numbers = list(dict.fromkeys(numbers))
    more = f" and {len(numbers) - 3:,} more" if len(numbers) > 3 else ""
    return f"{'rows' if len(numbers) > 1 else 'row'} {', '.join(map(str, numbers[:3]))}{more}"


@dataclass(frozen=True)
class RowParser:
    name: str
    table: Table
    optional: Container[str] = ()
    """The columns whose problems come with advice on how to ignore the column."""

    def column(self, key: str, parse: Callable[[str], T]) -> Callable[[Row], T]:
        """A function that parses a row's cell in this column. An absent column reads as blank."""
        cached = lru_cache(maxsize=4096)(parse)
        advice = f"; to ignore the column, give --column {key}=" if key in self.optional else ""

        def read(row: Row) -> T:
            try:
                return cached(row.cells.get(key, ""))
            except ValueError as error:
                raise ValueError(f"{self.table.columns.get(key, key)} {error}{advice}") from None

        return read

    def identifiers(self, key: str) -> Callable[[Row], str]:
        """A `column` of names. Two spellings could be one person or two, so they are refused."""
        spellings: dict[str, str] = {}

        def parse(text: str) -> str:
            name = cells.name(text)
            if (first := spellings.setdefault(name_key(name), name)) != name:
                raise ValueError(
                    f"{name!r} and {first!r} differ only in case, spacing or a full stop"
                )
            return name

        return self.column(key, parse)

    def number(self, text: str) -> float:
        """A number, with or without a per cent sign."""
        return self.table.number(text.removesuffix("%").strip())

    def for_each_row(self, visit: Callable[[Row], None]) -> None:
        """Visit every row, then raise one error that lists all the ValueErrors."""
        if not self.table.rows:
            raise IsoglossError(f"{self.name}: the table has headings but no rows")
        problems = defaultdict(list)
        for row in self.table.rows:
            try:
                visit(row)
            except ValueError as error:
                problems[row.cells.get(FILE, self.name), str(error)].append(row.number)
        shown = list(problems.items())[:_MOST_PROBLEMS]
        lines = [f"{file}: {rows_text(rows)}: {problem}" for (file, problem), rows in shown]
        if more := len(problems) - len(shown):
            lines.append(f"{self.name}: there are {more:,} more problems")
        if lines:
            raise IsoglossError("\n".join(lines))
