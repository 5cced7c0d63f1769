"""Ibex's and PCIbex's results: CSV whose columns are named in numbered comments."""

import csv
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import islice

from engine.formats.tables.delimited import DELIMITERS
from engine.formats.tables.table import TableError

_COLUMNS_FOLLOW = re.compile(r"\W*(columns|the lines) below this comment", re.IGNORECASE)
_COMMENT = re.compile(r"#+(\s|$)")
_GROUP_LINE = re.compile(r"#\s*Line \d+:")
_COLUMN_NAME = re.compile(r"#\s*(?:Col\. )?(\d{1,3})[.:] (.*)")
_RECEPTION_TIME = re.compile(r"\d{10}\b")
_LAST_COLUMN = "Comments"
_COMMENTS_WITHIN = 50  # Lines.


@dataclass
class _Row:
    number: int
    names: dict[int, str]
    """By the column's number, from 1."""
    values: list[str]

    def is_continued_by(self, values: list[str]) -> bool:
        """A line break in a cell is written as it is, so a row may run over several lines."""
        fits = len(self.values) + len(values) - 1 <= len(self.names)
        return fits and not _RECEPTION_TIME.match(values[0])

    def cells(self) -> dict[str, str]:
        cells: dict[str, str] = {}
        for place, value in enumerate(self.values, start=1):
            if place in self.names:
                name = self.names[place]
                cells[f"{name} ({place})" if name in cells else name] = value
            elif value.strip():
                raise TableError(
                    f"row {self.number} has more cells than the comments above it name; if a cell "
                    "holds a comma, put quotation marks around it"
                )
        return cells


def is_ibex(lines: Iterable[str]) -> bool:
    return any(map(_COLUMNS_FOLLOW.match, islice(lines, _COMMENTS_WITHIN)))


def ibex_records(lines: Iterable[str]) -> Iterator[tuple[int, dict[str, str]]]:
    """Each row's number, and its cells by heading."""
    row, delimiter, line, turn = None, "", "", 0
    latest: list[dict[int, str]] = []
    for number, line, formats in _data_lines(lines):
        if formats is not latest:
            latest, turn = formats, 0
        names = formats[turn % len(formats)]
        delimiter = delimiter or max(DELIMITERS, key=line.count)
        values = _values(line, delimiter, len(names))
        if row and row.is_continued_by(values):
            row.values[-1:] = [f"{row.values[-1]} {values[0]}", *values[1:]]
            continue
        if row:
            yield row.number, row.cells()
        row, turn = _Row(number, names, values), turn + 1
    if row:
        if len(row.values) < len(row.names) and not line.endswith("\n"):
            raise TableError(f"the file is cut short in row {row.number}; download it again")
        yield row.number, row.cells()


def _data_lines(lines: Iterable[str]) -> Iterator[tuple[int, str, list[dict[int, str]]]]:
    """Each line that is no comment, with its number and the sets of column names in force.

    Comments such as `# 11. Value.` name the columns wherever they change. After `# Line 1:`,
    `# Line 2:` and so on, the rows take those sets of names in turn.
    """
    formats: list[dict[int, str]] = []
    for number, line in enumerate(lines, start=1):
        text = line.strip(f' \n"{DELIMITERS}')
        if announced := _COLUMNS_FOLLOW.match(text):
            formats = [{}] if announced[1].lower() == "columns" else []
        elif _GROUP_LINE.match(text):
            formats.append({})
        elif formats and (column := _COLUMN_NAME.match(text)):
            place, name = int(column[1]), column[2].removesuffix(".")
            kept = {n: old for n, old in formats[-1].items() if n < place or name != _LAST_COLUMN}
            formats[-1] = kept | {place: name}
        elif formats and text and not _COMMENT.match(text):
            yield number, line, formats


def _values(line: str, delimiter: str, width: int) -> list[str]:
    """Ibex puts no quotation marks around cells, but a spreadsheet that saves the file does."""
    try:
        values = next(csv.reader([line], delimiter=delimiter, strict=True))
    except csv.Error:
        values = line.rstrip("\n").split(delimiter)
    if any(values[width:]):  # A comma with a space after it is part of a cell's text.
        unsplit = re.split(f"{re.escape(delimiter)}(?! )", line.rstrip("\n"))
        return unsplit if len(unsplit) == width else values
    return values
