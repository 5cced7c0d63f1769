"""Another tool's results, in one file or a folder of them, as one table."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import islice
from pathlib import Path

from engine.comparison.reading.added_columns import with_merged_columns, with_nested_columns
from engine.comparison.reading.score_table import SCORE_COLUMNS
from engine.comparison.reading.tools import JUDGEMENTS, TOOLS, Tool
from engine.corpus.paths import files_in
from engine.formats.tables.json_tables import MAX_COLUMNS
from engine.formats.tables.layout import Headings
from engine.formats.tables.mapping import NONE, ColumnMapping
from engine.formats.tables.table import (
    EmptyTableError,
    RawRow,
    TableError,
    TableInput,
    TableStream,
    quoted_list,
)
from engine.formats.tables.view import ValueFilter, open_with_schema

FILE = "(file)"
"""The heading of a column that is added, with the name of each row's file."""
MAX_FILES = 20_000

_SUFFIXES = {".csv", ".tsv", ".txt", ".json", ".jsonl", ".xlsx", ".gz"}


@dataclass(frozen=True)
class ExportFiles:
    table: TableStream
    tool: Tool | None
    subheadings: Sequence[str]
    """For each column, the header's second row, such as the question's text. It may be empty."""
    heading_rows: int
    """How many rows that continue a header have been taken out."""
    unused: Sequence[str]
    """The files of a folder that hold no judgements."""


def open_export(path: TableInput, mapping: ColumnMapping) -> ExportFiles:
    files, unused = (
        _folder(path, mapping)
        if (isinstance(path, Path) and path.is_dir())
        else ([_open(path, mapping)], [])
    )
    tool = _tool(files[0])
    extra_rows = [_extra_heading_rows(file, tool) for file in files]
    files = [_without_first(len(rows), file) for file, rows in zip(files, extra_rows, strict=True)]
    subheadings = {
        key: rows[0][index]
        for file, rows in zip(files, extra_rows, strict=True)
        if rows
        for key, index in Headings(file.headings).index.items()
    }
    by_file = (tool and tool.one_file_each) or mapping.columns.get("listener") in (NONE, FILE)
    table = (
        _joined(path.name, files)
        if (isinstance(path, Path) and path.is_dir()) or by_file
        else files[0]
    )
    if next(table.lines(), None) is None:
        raise TableError(f"{path.name}: the table has headings but no rows")
    if tool and tool.nested:
        table = with_nested_columns(table, tool.nested)
    table = with_merged_columns(table, mapping.columns.values())
    by_index = {index: key for key, index in Headings(table.headings).index.items()}
    second = [subheadings.get(by_index.get(index, ""), "") for index in range(len(table.headings))]
    return ExportFiles(table, tool, second, sum(map(len, extra_rows)), unused)


def _open(path: TableInput, mapping: ColumnMapping) -> TableStream:
    return open_with_schema(path, JUDGEMENTS, mapping, filtered=bool(mapping.rows))


def _tool(file: TableStream) -> Tool | None:
    preset = JUDGEMENTS.preset_for(Headings(file.headings).index)
    return next((tool for tool in TOOLS if tool is preset), None)


def _folder(folder: Path, mapping: ColumnMapping) -> tuple[list[TableStream], list[str]]:
    """A tool's files if there are any, or else those with the most of our columns; and the rest."""
    paths = {path.relative_to(folder).as_posix(): path for path in _tables_in(folder)}
    files = []
    for name, path in sorted(paths.items()):
        try:
            file = replace(_open(path, mapping), name=name)
        except EmptyTableError:
            continue
        if not Headings(file.headings).index.keys() >= set(SCORE_COLUMNS):
            files.append(file)
    tools = [_tool(file) for file in files]
    if len(names := sorted({tool.name for tool in tools if tool})) > 1:
        raise TableError(
            f"{folder.name}: the folder holds results of both {names[0]} and {names[1]}; "
            "give a folder with one tool's"
        )
    fits = [
        bool(tool) if names else JUDGEMENTS.fit(Headings(file.headings).index)
        for file, tool in zip(files, tools, strict=True)
    ]
    best = max(fits, default=0)
    if not (used := [file for file, fit in zip(files, fits, strict=True) if fit == best]):
        raise TableError(
            f"{folder.name}: the folder holds no table of judgements; its files should end in "
            f"{quoted_list(sorted(_SUFFIXES))}"
        )
    return used, sorted(paths.keys() - {file.name for file in used})


def _tables_in(folder: Path) -> list[Path]:
    files = files_in(folder, follow_links=True)
    found = [path for path in files if path.suffix.lower() in _SUFFIXES and path.is_file()]
    if len(found) > MAX_FILES:
        raise TableError(f"{folder.name}: there are more than the limit of {MAX_FILES:,} files")
    return found


def _extra_heading_rows(file: TableStream, tool: Tool | None) -> list[list[str]]:
    if not tool or not tool.heading_rows:
        return []
    marks = ValueFilter(tool.heading_rows)
    rows = [cells for _, cells in islice(file.lines(), 2)]
    while rows and not any(map(marks.accepts, rows[-1])):
        rows.pop()
    return rows


def _without_first(count: int, file: TableStream) -> TableStream:
    return replace(file, reading=lambda: islice(file.lines(), count, None)) if count else file


def _joined(name: str, files: Sequence[TableStream]) -> TableStream:
    """The files' rows in turn, under every heading that any of them has, and FILE."""
    headers = [Headings(file.headings) for file in files]
    shown = {key: heading for header in headers for key, heading in header.shown.items()}
    if len(shown) > max(MAX_COLUMNS, *(len(header.shown) for header in headers)):
        raise TableError(f"{name}: the files have more than {MAX_COLUMNS:,} different columns")

    def lines() -> Iterator[RawRow]:
        for file, header in zip(files, headers, strict=True):
            places = [header.index.get(key) for key in shown]
            for number, cells in file.lines():
                yield number, [*("" if at is None else cells[at] for at in places), file.name]

    notes = tuple(note for file in files for note in file.notes)
    return TableStream(name, [*shown.values(), FILE], lines, notes)
