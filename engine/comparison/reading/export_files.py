"""Opens an export, which is one file or a folder of them, as one table."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import islice
from pathlib import Path

from engine.comparison.evidence import Evidence
from engine.comparison.reading.codebook import Codebook
from engine.comparison.reading.recordings import RecordingIndex
from engine.comparison.reading.row_parser import FILE
from engine.comparison.reading.score_table import SCORE_COLUMNS
from engine.comparison.reading.tools import JUDGEMENTS, Tool
from engine.core.names import column_key
from engine.corpus.paths import files_in
from engine.formats.tables.json_tables import MAX_COLUMNS, nested_cells
from engine.formats.tables.layout import Headings
from engine.formats.tables.mapping import NONE, ColumnMapping
from engine.formats.tables.table import EmptyTableError, RawRow, TableError, TableInput, TableStream
from engine.formats.tables.view import ValueFilter, open_with_schema

MAX_FILES = 20_000
EITHER = "|"
"""Separates the headings of columns that are to be read as one."""

_SUFFIXES = {".csv", ".tsv", ".txt", ".json", ".jsonl", ".xlsx", ".gz"}


@dataclass(frozen=True)
class OpenExport:
    """An export, with the scores that it is read against and the user's choices."""

    table: TableStream
    tool: Tool | None
    subheadings: Sequence[str]
    """For each column, the header's second row, such as the question's text. It may be empty."""
    header_rows: int
    """How many further rows of headers were removed."""
    unused_files: Sequence[str]
    mapping: ColumnMapping
    scores: Evidence
    recordings: RecordingIndex
    codebook: Codebook


def open_export(source: TableInput, scores: Evidence, mapping: ColumnMapping) -> OpenExport:
    folder = source if isinstance(source, Path) and source.is_dir() else None
    files, unused = _open_folder(folder, mapping) if folder else ([_open(source, mapping)], [])
    tool = _tool(files[0])
    headers = [_further_header_rows(file, tool) for file in files]
    files = [_without_first(len(rows), file) for file, rows in zip(files, headers, strict=True)]
    second_row = {
        key: rows[0][index]
        for file, rows in zip(files, headers, strict=True)
        if rows
        for key, index in Headings(file.headings).index.items()
    }
    by_file = (tool and tool.one_file_each) or mapping.columns.get("listener") in (NONE, FILE)
    table = _joined(source.name, files) if folder or by_file else files[0]
    if next(table.lines(), None) is None:
        raise TableError(f"{source.name}: the table has headings but no rows")
    if tool and tool.nested:
        table = _with_nested_columns(table, tool.nested)
    table = with_merged_columns(table, mapping.columns.values())
    keys = {index: key for key, index in Headings(table.headings).index.items()}
    subheadings = [second_row.get(keys.get(index, ""), "") for index in range(len(table.headings))]
    codes = {**(tool.codes if tool else {}), **mapping.codes}
    codebook = Codebook(scores.labels, codes, numbered_buttons=bool(tool))
    removed, recordings = sum(map(len, headers)), RecordingIndex(sorted(scores.recordings))
    return OpenExport(
        table, tool, subheadings, removed, unused, mapping, scores, recordings, codebook
    )


def with_merged_columns(table: TableStream, headings: Iterable[str]) -> TableStream:
    """Add a column for each heading such as `a|b`, holding whichever of those cells is filled.

    PsychoPy has a column of answers for each routine, and so often one for each block.
    """
    index, merged = Headings(table.headings).index, {}
    for heading in headings:
        keys = list(map(column_key, heading.split(EITHER)))
        if column_key(heading) not in index and all(key in index for key in keys):
            merged[heading] = [index[key] for key in keys]

    def lines() -> Iterator[RawRow]:
        for number, cells in table.lines():
            filled = (dict.fromkeys(cells[i] for i in part if cells[i]) for part in merged.values())
            yield number, [*cells, *map(EITHER.join, filled)]

    return replace(table, headings=[*table.headings, *merged], reading=lines) if merged else table


def _open(source: TableInput, mapping: ColumnMapping) -> TableStream:
    return open_with_schema(source, JUDGEMENTS, mapping, filtered=bool(mapping.rows))


def _tool(file: TableStream) -> Tool | None:
    preset = JUDGEMENTS.preset_for(Headings(file.headings).index)
    return preset if isinstance(preset, Tool) else None


def _open_folder(folder: Path, mapping: ColumnMapping) -> tuple[list[TableStream], list[str]]:
    """A known tool's files, or else those with the most of our columns, and the others' names."""
    paths = {
        path.relative_to(folder).as_posix(): path
        for path in files_in(folder, follow_links=True)
        if path.suffix.lower() in _SUFFIXES and path.is_file()
    }
    if len(paths) > MAX_FILES:
        raise TableError(f"{folder.name}: there are more than the limit of {MAX_FILES:,} files")
    files = []
    for name, path in sorted(paths.items()):
        try:
            file = replace(_open(path, mapping), name=name)
        except EmptyTableError:
            continue
        if not Headings(file.headings).index.keys() >= set(SCORE_COLUMNS):
            files.append(file)
    if len(tools := sorted({tool.name for tool in map(_tool, files) if tool})) > 1:
        raise TableError(
            f"{folder.name}: the folder holds results of both {tools[0]} and {tools[1]}; "
            "give a folder with one tool's"
        )
    if not files:
        raise TableError(
            f"{folder.name}: the folder holds no table of judgements; its files should end in "
            f"{', '.join(map(repr, sorted(_SUFFIXES)))}"
        )
    fits = [bool(_tool(f)) if tools else JUDGEMENTS.fit(Headings(f.headings).index) for f in files]
    best = max(fits)
    used = [file for file, fit in zip(files, fits, strict=True) if fit == best]
    return used, sorted(paths.keys() - {file.name for file in used})


def _further_header_rows(file: TableStream, tool: Tool | None) -> list[list[str]]:
    if not tool or not tool.heading_rows:
        return []
    is_header = ValueFilter(tool.heading_rows).accepts
    rows = [cells for _, cells in islice(file.lines(), 2)]
    while rows and not any(map(is_header, rows[-1])):
        rows.pop()
    return rows


def _without_first(count: int, file: TableStream) -> TableStream:
    return replace(file, reading=lambda: islice(file.lines(), count, None)) if count else file


def _joined(name: str, files: Sequence[TableStream]) -> TableStream:
    """All the files' rows, under every heading that any of them has, and a FILE column."""
    headers = [Headings(file.headings) for file in files]
    shown = {key: heading for header in headers for key, heading in header.shown.items()}
    if len(shown) > max(MAX_COLUMNS, *(len(header.shown) for header in headers)):
        raise TableError(f"{name}: the files have more than {MAX_COLUMNS:,} different columns")

    def lines() -> Iterator[RawRow]:
        for file, header in zip(files, headers, strict=True):
            indices = [header.index.get(key) for key in shown]
            for number, cells in file.lines():
                yield number, [*("" if i is None else cells[i] for i in indices), file.name]

    notes = tuple(note for file in files for note in file.notes)
    return TableStream(name, [*shown.values(), FILE], lines, notes)


def _with_nested_columns(table: TableStream, keys: Sequence[str]) -> TableStream:
    """Move `{"accent": "usa"}` under `response` to a column `response.accent`, as JSON has it."""
    indices = [index for key, index in Headings(table.headings).index.items() if key in keys]

    def unpacked(cells: list[str]) -> dict[str, str]:
        row = dict(zip(table.headings, cells, strict=True))
        for i in indices:
            if nested := nested_cells(cells[i], table.headings[i]):
                row |= {table.headings[i]: "", **{k: v.strip() for k, v in nested.items()}}
        return row

    headings = dict.fromkeys(table.headings)
    for _, cells in table.lines():
        if any(cells[i].startswith("{") for i in indices):
            headings |= dict.fromkeys(unpacked(cells))
            if len(headings) > len(table.headings) + MAX_COLUMNS:
                raise TableError(f"{table.name}: there are more than {MAX_COLUMNS:,} columns")

    def lines() -> Iterator[RawRow]:
        for number, cells in table.lines():
            row = unpacked(cells)
            yield number, [row.get(heading, "") for heading in headings]

    is_flat = len(headings) == len(table.headings)
    return table if is_flat else replace(table, headings=list(headings), reading=lines)
