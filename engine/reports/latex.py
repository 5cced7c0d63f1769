"""A table for LaTeX with booktabs, laid out to fit the page."""

import re
import textwrap
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from engine.reports.exhibits import ReportColumn, ReportRow, ReportTable
from engine.reports.latex_text import caption_command, definitions, escape

_PAGE_CHARACTERS, _PAGE_LINES = 72, 30
"""The characters across and lines down that an article's page holds, with a long caption."""
_TEXT_CHARACTERS = 24
"""The longest line of text in a cell of a compact table."""
_UPRIGHT_FROM = 5


def latex_table(table: ReportTable, footnotes: Sequence[str] = (), *, upright: bool = False) -> str:
    """One float, or several if it is longer than a page. `upright` allows rotated headings."""
    layout = _Layout(table, compact=_width_in_characters(table) > _PAGE_CHARACTERS, upright=upright)
    lines = []
    for number, rows in enumerate(layout.pages()):
        parts = [f"{table.title} (continued)"] if number else [table.title, table.note]
        parts += [note for note in footnotes if note not in parts[-1]]
        text = " ".join(f"{part.rstrip('. ')}." for part in parts if part)
        lines += [r"\begin{table}", r"\centering"]
        if number:
            lines += [r"\addtocounter{table}{-1}", rf"\caption[]{{{escape(text)}}}"]
        else:
            key = re.sub("[^A-Za-z0-9-]", lambda match: f"{ord(match[0]):x}", table.name)
            lines += [caption_command(table.title, text), rf"\label{{tab:{key}}}"]
        lines += [r"\medskip", *layout.tabular(rows), r"\end{table}"]
    needs = [r"% Needs \usepackage{booktabs,graphicx}", *definitions("".join(lines))]
    return "\n".join([*needs, *lines]) + "\n"


@dataclass(frozen=True)
class _TypesetRow:
    cells: list[list[str]]
    """The LaTeX of each line of each cell."""
    height: int
    ruled: bool


@dataclass(frozen=True)
class _Layout:
    """An interval has a column of its own, so that the values before it line up.

    In a compact table it goes below its value instead, and text is wrapped.
    """

    table: ReportTable
    compact: bool
    upright: bool

    def pages(self) -> Iterator[list[_TypesetRow]]:
        page: list[_TypesetRow] = []
        used = 0
        for row in map(self._typeset, self.table.rows):
            if page and used + row.height > _PAGE_LINES:
                yield page
                page, used = [], 0
            page.append(row)
            used += row.height
        yield page

    def tabular(self, rows: Sequence[_TypesetRow]) -> list[str]:
        columns = self.table.columns
        paired = [ranged and not self.compact for ranged in self.table.ranged]
        sides = [_alignment(column) for column in columns]
        form = "".join("r@{~}l" if two else side for side, two in zip(sides, paired, strict=True))
        headings = map(self._heading, columns, paired)
        lines = [r"\small\setlength{\tabcolsep}{4pt}"] if self.compact else []
        lines += [
            r"\resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}{%",
            rf"\begin{{tabular}}{{{form}}}",
            r"\toprule",
            " & ".join(headings) + r" \\",
            r"\midrule",
        ]
        for number, row in enumerate(rows):
            if number and row.ruled:
                lines.append(r"\midrule")
            elif number and rows[number - 1].height > 1:
                lines.append(r"\addlinespace[2pt]")
            cells = (_stacked(cell, side, "t") for cell, side in zip(row.cells, sides, strict=True))
            lines.append(" & ".join(cells) + r" \\")
        return [*lines, r"\bottomrule", r"\end{tabular}}"]

    def _heading(self, column: ReportColumn, paired: bool) -> str:
        title = escape(column.title)
        if paired:
            return rf"\multicolumn{{2}}{{l}}{{{title}}}"
        if not self.compact:
            return title
        if self.upright and column.unit != "text":
            longest = max(len(other.title) for other in self.table.columns[1:])
            turned = longest >= _UPRIGHT_FROM and column.title != "n"
            return rf"\rotatebox{{90}}{{{title}}}" if turned else title
        lines = textwrap.wrap(column.title, 11, break_long_words=False)
        return _stacked([escape(line) for line in lines], _alignment(column), "b")

    def _typeset(self, row: ReportRow) -> _TypesetRow:
        cells = [self._lines(row, place) for place in range(len(row.cells))]
        return _TypesetRow(cells, max(map(len, cells)), "ruled" in row.style)

    def _lines(self, row: ReportRow, place: int) -> list[str]:
        """The LaTeX of each line of a cell."""
        value, small = _written(self.table, row, place)
        lines = [escape(line) for line in self._wrapped(value)]
        if "strong" in row.style:
            lines = [rf"\textbf{{{line}}}" for line in lines]
        # booktabs would take a bracket for an option of the rule above.
        lines = ["{}" + line if line.startswith("(") else line for line in lines]
        smaller = [rf"{{\footnotesize {escape(line)}}}" for line in self._wrapped(small) if line]
        if self.compact:
            return lines + smaller
        if self.table.ranged[place]:
            lines.append("&")
        return [" ".join(lines + smaller)]

    def _wrapped(self, text: str) -> list[str]:
        if not self.compact or len(text) <= _TEXT_CHARACTERS:
            return [text]
        return textwrap.wrap(text, _TEXT_CHARACTERS) or [text]


def _written(table: ReportTable, row: ReportRow, place: int) -> tuple[str, str]:
    """A cell's text, and the interval or tags that follow it in smaller type."""
    value, small = table.columns[place].written(row.cells[place])
    return value, f"({', '.join(row.tags)})" if place == 0 and row.tags else small


def _width_in_characters(table: ReportTable) -> int:
    """The table's width in characters, with every cell on one line."""
    total = 0
    for place, column in enumerate(table.columns):
        cells = (" ".join(_written(table, row, place)).strip() for row in table.rows)
        total += 2 + max(map(len, [column.title, *cells]))
    return total


def _alignment(column: ReportColumn) -> str:
    return "l" if column.unit == "text" else "r"


def _stacked(lines: Sequence[str], side: str, level: str) -> str:
    """Several lines in one cell. `level` aligns it with its neighbours: t for top, b for bottom."""
    if len(lines) < 2:
        return "".join(lines)
    body = r"\\".join(lines)
    return rf"\begin{{tabular}}[{level}]{{@{{}}{side}@{{}}}}{body}\end{{tabular}}"
