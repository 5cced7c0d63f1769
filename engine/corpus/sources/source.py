"""A corpus in any form as a table with a row for each recording, and the rows chosen from it."""

import hashlib
from bisect import insort
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from itertools import count
from pathlib import Path

from engine.core.names import column_key
from engine.corpus.manifest_options import ManifestOptions
from engine.corpus.paths import file_cells
from engine.corpus.sources.columns import (
    MANIFEST,
    has_required_headings,
    inference_notes,
    narrowed_schema,
)
from engine.formats.tables.layout import MappingError, TableSchema
from engine.formats.tables.mapping import ColumnMapping
from engine.formats.tables.reader import MAX_ROWS
from engine.formats.tables.table import (
    RawRow,
    Row,
    Table,
    TableError,
    TableStream,
    TableTooLargeError,
    naming_errors,
    trimmed,
)
from engine.formats.tables.view import TableView
from engine.formats.text import DecodedText, read_text

MIN_SPEAKERS = 3
"""The fewest speakers that a label needs for cross-validation."""

TABLE_COLUMN = "from_table"
"""The column of stacked tables that names each row's table."""


@dataclass
class SourceMessages:
    problems: list[str] = field(default_factory=list)
    """Problems of the whole corpus, rather than of one row."""
    notes: list[str] = field(default_factory=list)
    """What was left out or assumed."""


@dataclass(frozen=True)
class CorpusSource:
    """A corpus's table under its own headings, before any row has been read."""

    file: TableStream
    folder: Path
    """The folder that relative paths start from."""
    schema: TableSchema = MANIFEST
    named_by: str | None = None
    """The column that names a row in messages, where its number would mean nothing to the user."""
    rows: Callable[[TableView, SourceMessages], Iterator[Row]] = lambda view, _: view.rows()
    """Reads the rows, with whatever changes this form of corpus needs."""
    faults: Mapping[int, Mapping[str, str]] = field(default_factory=dict)
    """By row number and column, why a cell could not be filled."""
    problems: tuple[str, ...] = ()
    hidden: frozenset[str] = frozenset()
    """The keys of internal columns, which are not kept as metadata."""
    has_table: bool = True
    """Whether the corpus has a real table, whose columns the user can choose."""


def table_from_records(
    name: str, records: Callable[[], Iterable[Mapping[str, str]]], notes: Sequence[str] = ()
) -> TableStream:
    """A table from dicts of cells, numbered from 1. `records` is called for each pass."""
    headings = list(dict.fromkeys(heading for record in records() for heading in record))

    def lines() -> Iterator[RawRow]:
        for number, record in enumerate(records(), start=1):
            if any(cells := [trimmed(record.get(heading, "")) for heading in headings]):
                yield number, cells

    if not headings:
        raise TableError(f"{name}: it lists no recordings")
    return TableStream(name, headings, lines, tuple(notes))


def stack_tables(name: str, parts: Sequence[tuple[TableStream, Mapping[str, str]]]) -> TableStream:
    """Concatenate tables. Each comes with default cells, by column key, for its blank ones."""
    headings = {column_key(h): h for file, _ in parts for h in file.headings if h}
    headings = headings | {key: key for _, cells in parts for key in cells if key not in headings}

    def lines(*, quoted_tabs: bool) -> Iterator[RawRow]:
        numbers = count(1)
        for file, defaults in parts:
            keys = [column_key(heading) for heading in file.headings]
            for _, cells in file.lines(quoted_tabs=quoted_tabs):
                given = dict(zip(keys, cells, strict=False))
                yield next(numbers), [given.get(key) or defaults.get(key, "") for key in headings]

    notes = tuple(note for file, _ in parts for note in file.notes)
    quoted, unquoted = partial(lines, quoted_tabs=True), partial(lines, quoted_tabs=False)
    return TableStream(name, list(headings.values()), quoted, notes, unquoted)


def with_table_folder(row: Row) -> Row:
    """Make the paths in a row of stacked tables relative to the folder that holds them all."""
    if folder := row.cells.get(TABLE_COLUMN, "").rpartition("/")[0]:
        for column, cell in file_cells(row).items():
            if not cell.startswith("/"):
                row.cells[column] = f"{folder}/{cell}"
    return row


def read_corpus_text(path: Path) -> DecodedText:
    with naming_errors(path.name):
        return read_text(path)


def view_of(source: CorpusSource, mapping: ColumnMapping) -> TableView:
    schema = narrowed_schema(TableView(source.file, source.schema, mapping))
    return TableView(source.file, schema, mapping)


def select_rows(source: CorpusSource, options: ManifestOptions) -> tuple[Table, SourceMessages]:
    """Rows are chosen as they are read, so only those that are kept take memory."""
    view = view_of(source, options.mapping)
    messages = SourceMessages(list(source.problems), list(source.file.notes))

    def chosen() -> Iterator[Row]:
        rows = source.rows(view, messages)
        return _sample(rows, options.per_speaker, messages) if options.per_speaker else rows

    try:
        table = view.read(chosen)
    except MappingError as error:
        if source.problems:
            raise TableError("\n".join([*source.problems, str(error)])) from error
        raise
    if view.passed_over:
        messages.notes.append(
            f"only the rows where {view.filter_text()} are read, which leaves out "
            f"{view.passed_over:,}"
        )
    messages.notes += table.notes
    filled = [
        key
        for key in view.keys
        if key not in source.hidden and any(row.cells.get(key) for row in table.rows)
    ]
    messages.notes += inference_notes(view, filled)
    _set_metadata(table.rows, view, source.hidden)
    return table, messages


def _set_metadata(rows: list[Row], view: TableView, hidden: frozenset[str]) -> None:
    """Keep headings such as `accent` as metadata too, since a recipe may choose by them."""
    columns = view.layout.columns
    names = columns if has_required_headings(view.layout.headings.index) else ("label", "sex")
    column_names = {column.name for column in view.schema.columns}
    copies = {columns[name]: name for name in names if columns.get(name, name) not in column_names}
    for row in rows:
        row.cells.update({key: row.cells.get(name, "") for key, name in copies.items()})
        for key in hidden:
            row.cells.pop(key, None)


def _sample(rows: Iterable[Row], count: int, messages: SourceMessages) -> Iterator[Row]:
    """Each speaker's first `count` rows by path, taken from each of their labels in rotation.

    If everyone reads the same numbered sentences, the sample has the same ones for each.
    """
    earliest: dict[str, dict[str, list[Row]]] = defaultdict(lambda: defaultdict(list))
    total = held = 0
    for row in rows:
        kept = earliest[row.cells["speaker"]][row.cells.get("label", "")]
        insort(kept, row, key=_order)
        total, held = total + 1, held + (len(kept) <= count)
        del kept[count:]
        if held > MAX_ROWS:
            raise TableTooLargeError(f"more than the limit of {MAX_ROWS:,} rows are chosen")
    sample = []
    for speaker, by_label in earliest.items():
        # The labels' order varies by speaker, or a small count would always miss the same labels.
        ranked = {
            (rank, hashlib.sha256(f"{speaker}\n{label}".encode()).digest()): row
            for label, kept in by_label.items()
            for rank, row in enumerate(kept)
        }
        sample += [ranked[rank_key] for rank_key in sorted(ranked)[:count]]
    if len(sample) < total:
        messages.notes.append(
            f"with at most {count:,} for each speaker, {len(sample):,} of {total:,} recordings "
            "are used"
        )
    yield from sorted(sample, key=lambda row: row.number)


def _order(row: Row) -> tuple[object, ...]:
    seconds = row.cells.get("start", "").partition(".")[0]
    return row.cells["path"], len(seconds), seconds, *row.cells.values()
