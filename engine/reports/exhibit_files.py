"""An exhibit as a file for a paper: SVG or PDF for a figure, CSV or LaTeX for a table."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from functools import partial
from typing import TypeAlias

from engine.formats.tables.writing import csv_file, zip_file
from engine.reports.drawing import figure_file
from engine.reports.exhibits import (
    Cell,
    Estimate,
    Exhibit,
    Matrix,
    NoSuchExhibitError,
    Plot,
    ReportColumn,
    ReportRow,
    ReportTable,
)
from engine.reports.heatmap import heatmaps
from engine.reports.latex import latex_table

Files: TypeAlias = dict[str, Callable[[], bytes]]
"""For each file's path, a function that makes its content."""

_FORMATS = {"plot": ("svg", "pdf"), "table": ("csv", "tex"), "matrix": ("svg", "pdf", "csv", "tex")}
_FOLDERS = {"svg": "figures", "pdf": "figures", "csv": "tables", "tex": "tables"}


def exhibit_files(
    exhibits: Iterable[Exhibit], *, synthetic: bool, footnotes: Sequence[str] = (), suffix: str = ""
) -> Files:
    """`footnotes` say which data the exhibits show, and `suffix` says so in the files' names."""
    footnotes = [*footnotes, "Synthetic speech"] if synthetic else footnotes
    renamed = (replace(exhibit, name=exhibit.name + suffix) for exhibit in exhibits)
    files: Files = {}
    for exhibit in renamed:
        plot = _as_plot(exhibit) if isinstance(exhibit, Matrix) else exhibit  # Drawn only once.
        for form in _FORMATS[exhibit.kind]:
            shown = plot if _FOLDERS[form] == "figures" else exhibit
            make = partial(exhibit_file, shown, form, footnote="\n".join(footnotes))
            files[f"{_FOLDERS[form]}/{exhibit.name}.{form}"] = make
    return files


def file_named(files: Files, name: str, *, archive: str) -> bytes:
    """One file, by its name without the folder. The name `archive` gives all of them in a zip."""
    if name == archive:
        return zip_file((path, make()) for path, make in files.items())
    for path, make in files.items():
        if path.rpartition("/")[2] == name:
            return make()
    raise NoSuchExhibitError(f"There is no file {name} here. There may be too little data for it.")


def exhibit_file(exhibit: Exhibit, form: str, *, footnote: str = "") -> bytes:
    """Each line of `footnote`, such as "Synthetic speech", is printed in the file."""
    footnotes = footnote.splitlines()
    if form in ("svg", "pdf"):
        assert not isinstance(exhibit, ReportTable)
        draw = (_as_plot(exhibit) if isinstance(exhibit, Matrix) else exhibit).draw
        assert draw is not None
        return figure_file(draw, form, name=exhibit.name, footnotes=footnotes)
    assert not isinstance(exhibit, Plot)
    table = _as_table(exhibit, written=form == "tex") if isinstance(exhibit, Matrix) else exhibit
    if form == "tex":
        return latex_table(table, footnotes, upright=isinstance(exhibit, Matrix)).encode()
    return _csv(
        table, [f"Answers of {exhibit.system}", *footnotes] if exhibit.system else footnotes
    )


def _as_plot(matrix: Matrix) -> Plot:
    return Plot(matrix.name, matrix.title, matrix.note, heatmaps([matrix]))


def _as_table(matrix: Matrix, *, written: bool) -> ReportTable:
    """With `written`, the cells are rounded text for a reader. Otherwise they are numbers."""

    def cell(row: int, column: int) -> Cell:
        return (matrix.written(row, column) or "0") if written else matrix.shown(row, column)

    unit = ""
    if matrix.percentages:
        unit = ", in percentage points" if matrix.difference else ", in per cent of the row"
    names = matrix.row_headings if written else matrix.labels
    headings = matrix.column_headings if written else matrix.labels
    totals = [] if matrix.difference else [ReportColumn("n", "count")]
    return ReportTable(
        matrix.name,
        matrix.title,
        f"Rows are true labels and columns answers{unit}. {matrix.note}",
        [ReportColumn("True label"), *(ReportColumn(text, "count") for text in headings), *totals],
        [
            ReportRow([name, *(cell(i, j) for j in range(len(names))), *(total for _ in totals)])
            for i, (name, total) in enumerate(zip(names, matrix.totals, strict=True))
        ],
    )


def _csv(table: ReportTable, footnotes: Sequence[str]) -> bytes:
    """Plain numbers in their headings' units. An interval's ends take two more columns."""
    columns = list(zip(table.columns, table.ranged, strict=True))
    ends = {False: [""], True: ["", " (low)", " (high)"]}
    header = [column.title + end for column, ranged in columns for end in ends[ranged]]
    has_notes = any(footnotes or row.tags for row in table.rows)
    rows = []
    for row in table.rows:
        cells = zip(columns, row.cells, strict=True)
        values = [v for (column, ranged), cell in cells for v in _values(column, cell, ranged)]
        rows.append([*values, "; ".join([*row.tags, *footnotes])] if has_notes else values)
    return csv_file([*header, "Notes"] if has_notes else header, rows)


def _values(column: ReportColumn, cell: Cell, has_ends: bool) -> Sequence[object]:
    parts: list[str | float | None] = (
        [cell.value, *(cell.interval or ())] if isinstance(cell, Estimate) else [cell]
    )
    parts += [None] * (3 - len(parts) if has_ends else 0)
    return [p if p is None or isinstance(p, str) else round(column.scaled(p), 4) for p in parts]
