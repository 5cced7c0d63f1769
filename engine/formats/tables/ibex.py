"""Ibex's and PCIbex's results: CSV whose columns are named in numbered comments."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import islice

from engine.formats.tables.delimited import DELIMITERS, private_csv
from engine.formats.tables.table import TableError

_COLUMNS_FOLLOW = re.compile(r"\W*(columns|the lines) below this comment", re.IGNORECASE)
_COMMENT = re.compile(r"#+(\s|$)")
_GROUP_LINE = re.compile(r"#\s*Line \d+:")
_COLUMN_NAME = re.compile(r"#\s*(?:Col\. )?(\d{1,3})[.:] (.*)")
_RECEPTION_TIME = re.compile(r"\d{10}\b")
_LAST_COLUMN = "Comments"
_COMMENTS_WITHIN_LINES = 50


@dataclass
class _IbexRow:
    number: int
    names: dict[int, str]
    """The column names, by position from 1."""
    values: list[str]

    def is_continued_by(self, values: list[str]) -> bool:
        """Ibex does not escape line breaks in a cell, so a row may span several lines."""
        fits = len(self.values) + len(values) - 1 <= len(self.names)
        return fits and not _RECEPTION_TIME.match(values[0])

    def cells(self) -> dict[str, str]:
        cells: dict[str, str] = {}
        for position, value in enumerate(self.values, start=1):
            if position in self.names:
                name = self.names[position]
                cells[f"{name} ({position})" if name in cells else name] = value
            elif value.strip():
                raise TableError(
                    f"row {self.number} has more cells than the comments above it name; if a cell "
                    "holds a comma, put quotation marks around it"
                )
        return cells


def is_ibex(lines: Iterable[str]) -> bool:
    return any(map(_COLUMNS_FOLLOW.match, islice(lines, _COMMENTS_WITHIN_LINES)))


def ibex_records(lines: Iterable[str]) -> Iterator[tuple[int, dict[str, str]]]:
    """Each row's number, and its cells by heading."""
    row, delimiter, line, row_in_group = None, "", "", 0
    latest_sets: list[dict[int, str]] = []
    for number, line, name_sets in _data_lines(lines):
        if name_sets is not latest_sets:
            latest_sets, row_in_group = name_sets, 0
        names = name_sets[row_in_group % len(name_sets)]
        delimiter = delimiter or max(DELIMITERS, key=line.count)
        values = _values(line, delimiter, len(names))
        if row and row.is_continued_by(values):
            row.values[-1:] = [f"{row.values[-1]} {values[0]}", *values[1:]]
            continue
        if row:
            yield row.number, row.cells()
        row, row_in_group = _IbexRow(number, names, values), row_in_group + 1
    if row:
        if len(row.values) < len(row.names) and not line.endswith("\n"):
            raise TableError(f"the file is cut short in row {row.number}; download it again")
        yield row.number, row.cells()


def _data_lines(lines: Iterable[str]) -> Iterator[tuple[int, str, list[dict[int, str]]]]:
    """Each data line, with its number and the sets of column names that apply to it.

    Comments such as `# 11. Value.` name the columns wherever they change. After `# Line 1:`,
    `# Line 2:` and so on, the rows take those sets of names in turn.
    """
    sets: list[dict[int, str]] = []
    for number, line in enumerate(lines, start=1):
        text = line.strip(f' \n"{DELIMITERS}')
        if announced := _COLUMNS_FOLLOW.match(text):
            sets = [{}] if announced[1].lower() == "columns" else []
        elif _GROUP_LINE.match(text):
            sets.append({})
        elif sets and (column := _COLUMN_NAME.match(text)):
            position, name = int(column[1]), column[2].removesuffix(".")
            kept = {n: old for n, old in sets[-1].items() if n < position or name != _LAST_COLUMN}
            sets[-1] = kept | {position: name}
        elif sets and text and not _COMMENT.match(text):
            yield number, line, sets


def _values(line: str, delimiter: str, width: int) -> list[str]:
    """Split a line. Ibex does not quote cells, but a spreadsheet that saves the file does."""
    try:
        values: list[str] = next(private_csv.reader([line], delimiter=delimiter, strict=True))
    except private_csv.Error:
        values = line.rstrip("\n").split(delimiter)
    if any(values[width:]):  # A comma with a space after it is part of a cell's text.
        unsplit = re.split(f"{re.escape(delimiter)}(?! )", line.rstrip("\n"))
        return unsplit if len(unsplit) == width else values
    return values
