"""The parts of a report: sections of exhibits (tables, plots and matrices), with captions."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, ClassVar, Literal, TypeAlias

from engine.core.errors import IsoglossError

if TYPE_CHECKING:
    from matplotlib.figure import Figure

Unit: TypeAlias = Literal["text", "count", "percent", "points", "number", "measure"]
Drawing: TypeAlias = Callable[["Figure"], None]

_FORMATS = {
    "count": ",.0f",
    "percent": ".1f",
    "points": "+z.1f",
    "number": "z.2f",
    "measure": "z.1f",
}
_LONGEST_HEADING = 24


class NoSuchExhibitError(IsoglossError):
    """A report has no file of the name that was asked for."""


@dataclass(frozen=True)
class Estimate:
    value: float | None
    interval: Sequence[float] | None


Cell: TypeAlias = str | float | Estimate | None


@dataclass(frozen=True)
class ReportColumn:
    heading: str
    unit: Unit = "text"
    """Percentages and percentage points are stored as fractions."""

    @property
    def title(self) -> str:
        return self.heading + {"percent": ", %", "points": ", points"}.get(self.unit, "")

    def scaled(self, value: float) -> float:
        return 100 * value if self.unit in ("percent", "points") else value

    def written(self, cell: Cell) -> tuple[str, str]:
        """The cell's value as text, and its interval, which is empty if there is none."""
        if isinstance(cell, Estimate):
            ends = [self.written(end)[0] for end in cell.interval or ()]
            joint = "–" if self.unit == "percent" else " to "
            return self.written(cell.value)[0], f"({joint.join(ends)})" if ends else ""
        if cell is None or isinstance(cell, str):
            return "–" if cell is None else cell, ""
        text = format(self.scaled(cell), _FORMATS[self.unit])
        return "0.0" if text == "+0.0" else text.replace("-", "−"), ""


@dataclass(frozen=True)
class ReportRow:
    cells: Sequence[Cell]
    """The first cell is the row's heading."""
    tags: Sequence[str] = ()
    style: str = ""
    """Any of `strong`, `faint` and `ruled` (a line above)."""
    link: str = ""


@dataclass(frozen=True)
class ReportTable:
    kind: ClassVar[str] = "table"
    name: str
    """Used for its files' names and its HTML id, so it must never be a user's text."""
    title: str
    note: str
    columns: Sequence[ReportColumn]
    rows: Sequence[ReportRow]
    """Empty if there are too few data to show."""
    system: str = ""
    """The system whose answers these are, if only the title names it. A CSV file notes it."""

    @property
    def empty(self) -> bool:
        return not self.rows

    @cached_property
    def ranged(self) -> list[bool]:
        """For each column, whether it holds estimates, which may have intervals."""
        columns = zip(*(row.cells for row in self.rows), strict=True)
        return [any(isinstance(cell, Estimate) for cell in cells) for cells in columns]


@dataclass(frozen=True)
class Plot:
    kind: ClassVar[str] = "plot"
    name: str
    title: str
    note: str
    draw: Drawing | None

    @property
    def empty(self) -> bool:
        return self.draw is None


@dataclass(frozen=True)
class Matrix:
    """A confusion matrix: rows are true labels, and columns are answers."""

    kind: ClassVar[str] = "matrix"
    empty: ClassVar[bool] = False
    name: str
    title: str
    note: str
    labels: Sequence[str]
    values: Sequence[Sequence[float]]
    totals: Sequence[float]
    percentages: bool = False
    terms: "tuple[Matrix, Matrix] | None" = None
    """The two matrices of which this is the difference."""
    system: str = ""
    """As in `ReportTable`."""

    def minus(self, other: "Matrix", name: str, title: str, note: str) -> "Matrix":
        """Subtract cell by cell. Matrices of counts must have the same row totals."""
        places = range(len(self.labels))
        values = [
            [(self.shown(i, j) or 0) - (other.shown(i, j) or 0) for j in places] for i in places
        ]
        totals = [min(pair) for pair in zip(self.totals, other.totals, strict=True)]
        return Matrix(
            name, title, note, self.labels, values, totals, self.percentages, terms=(self, other)
        )

    @property
    def difference(self) -> bool:
        return self.terms is not None

    @property
    def column_headings(self) -> Sequence[str]:
        """The labels or, if they are too long, numbers that `row_headings` explains."""
        if max(map(len, self.labels)) <= _LONGEST_HEADING:
            return self.labels
        return [str(number) for number in range(1, len(self.labels) + 1)]

    @property
    def row_headings(self) -> Sequence[str]:
        pairs = zip(self.labels, self.column_headings, strict=True)
        return [label if label == above else f"{above}. {label}" for label, above in pairs]

    @property
    def axis(self) -> str:
        """The title of the columns' axis."""
        if not self.percentages:
            return "Answer"
        return "Answer, points" if self.terms else "Answer, % of row"

    def share(self, row: int, column: int) -> float:
        if not self.totals[row]:
            return 0.0
        if self.terms:
            return self.terms[0].share(row, column) - self.terms[1].share(row, column)
        return self.values[row][column] / self.totals[row]

    def shown(self, row: int, column: int) -> float | None:
        """The cell as a count or a percentage, unrounded. An empty row has no percentages."""
        if not self.percentages:
            return self.values[row][column]
        return 100 * self.share(row, column) if self.totals[row] else None

    def shade(self, row: int, column: int) -> float:
        """The cell's colour, from −1 to 1. The scale is steepest near 0, where most cells are."""
        share = self.share(row, column)
        return math.copysign(abs(share) ** 0.75, share)

    def written(self, row: int, column: int) -> str:
        """The cell as text. A zero is left blank, so that the confusions stand out.

        A difference is taken between the rounded values, so that it agrees with the two matrices.
        """
        if (value := self.shown(row, column)) is None:
            return "–"
        if self.terms is None:
            return "" if value == 0 else "<1" if round(value) == 0 else f"{value:.0f}"
        first, second = (term.shown(row, column) or 0 for term in self.terms)
        if gap := round(first) - round(second):
            return f"{gap:+}".replace("-", "−")
        return "0" if first or second else ""


Exhibit: TypeAlias = ReportTable | Plot | Matrix


@dataclass(frozen=True)
class Section:
    name: str
    title: str
    exhibits: Sequence[Exhibit] = ()
    text: Sequence[str] = ()
    """Paragraphs that come before the exhibits."""
    more: tuple[str, Sequence[Exhibit]] = ("", ())
    """The heading of a collapsed block, and the exhibits inside it."""


def exhibits(sections: Sequence[Section]) -> Iterator[Exhibit]:
    """Every exhibit that is not empty."""
    for section in sections:
        yield from (item for item in (*section.exhibits, *section.more[1]) if not item.empty)
