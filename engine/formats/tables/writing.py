"""The one writer of CSV, which a spreadsheet can open without running anyone's text."""

import csv
import re
from collections.abc import Iterable
from pathlib import Path
from typing import TextIO

from engine.core.numbers import NUMBER

# Where commas are decimal, Excel starts a cell at any semicolon or line end, quoted or not.
_CELL_START = r"(^|[;\t\r\n])"
_FORMULA_AHEAD = r"""(?=(?:['"]|[^\S\t\r\n])*[=+\-@])"""
_FORMULA = re.compile(_CELL_START + _FORMULA_AHEAD)
_GUARDED = re.compile(_CELL_START + "'" + _FORMULA_AHEAD)


def write_csv(file: TextIO | Path, header: Iterable[str], rows: Iterable[Iterable[object]]) -> None:
    """Write CSV with an apostrophe before any text that a spreadsheet would run as a formula."""
    if isinstance(file, Path):
        with file.open("w", encoding="utf-8", newline="") as opened:
            write_csv(opened, header, rows)
        return
    writer = csv.writer(file)
    writer.writerow(map(_guard, header))
    writer.writerows(map(_guard, row) for row in rows)


def _guard(cell: object) -> object:
    if isinstance(cell, str) and not NUMBER.fullmatch(cell):
        return _FORMULA.sub(r"\1'", cell)
    return cell


def unguarded(cell: str) -> str:
    """A cell as it was before `write_csv` put apostrophes in it."""
    return _GUARDED.sub(r"\1", cell) if "'" in cell else cell
