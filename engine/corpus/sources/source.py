"""A corpus in any form as a table with a row for each recording, and the rows chosen from it."""

import hashlib
import itertools
from bisect import insort
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

from engine.core.names import column_key
from engine.corpus.manifest_options import ManifestOptions
from engine.corpus.paths import common_folder, file_cells
from engine.corpus.sources.columns import (
    MANIFEST,
    NAMES,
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
class CorpusSource:
    """A corpus's table under its own headings. Reading it adds to its problems and notes."""

    file: TableStream
    folder: Path
    """The folder that relative paths start from."""
    schema: TableSchema = MANIFEST
    named_by: str | None = None
    """The column that names a row in messages, where its number would mean nothing to the user."""
    faults: Mapping[int, Mapping[str, str]] = field(default_factory=dict)
    """By row number and column, why a cell could not be filled."""
    problems: list[str] = field(default_factory=list)
    """Problems of the whole corpus, rather than of one row."""
    notes: list[str] = field(default_factory=list)
    """What was left out or assumed."""
    hidden: Collection[str] = ()
    """The keys of internal columns, which are not kept as metadata."""
    has_table: bool = True
    """Whether the corpus has a real table, whose columns the user can choose."""

    def view(self, mapping: ColumnMapping) -> TableView:
        schema = narrowed_schema(TableView(self.file, self.schema, mapping))
        return TableView(self.file, schema, mapping)

    def rows(self, view: TableView) -> Iterator[Row]:
        """The rows, with whatever changes this form of corpus needs."""
        return map(with_table_folder, view.rows()) if TABLE_COLUMN in self.hidden else view.rows()

    def read(self, options: ManifestOptions) -> Table:
        """Rows are chosen as they are read, so only those that are kept take memory."""
        view, count = self.view(options.mapping), options.per_speaker
        self.notes += self.file.notes
        try:
            table = view.read(lambda: self._sample(view, count) if count else self.rows(view))
        except MappingError as error:
            if self.problems:
                raise TableError("\n".join([*self.problems, str(error)])) from error
            raise
        if view.passed_over:
            self.notes.append(
                f"only the rows where {view.filter_text()} are read, which leaves out "
                f"{view.passed_over:,}"
            )
        shown = (key for key in view.keys if key not in self.hidden)
        filled = [key for key in shown if any(row.cells.get(key) for row in table.rows)]
        self.notes += [*table.notes, *inference_notes(view, filled)]
        self._set_metadata(table.rows, view)
        return table

    def _set_metadata(self, rows: list[Row], view: TableView) -> None:
        """Keep headings such as `accent` as metadata too, since a recipe may choose by them."""
        columns = view.layout.columns
        names = columns if has_required_headings(view.layout.headings.index) else ("label", "sex")
        copies = {columns[name]: name for name in names if columns.get(name, name) not in NAMES}
        for row in rows:
            row.cells.update({key: row.cells.get(name, "") for key, name in copies.items()})
            for key in self.hidden:
                row.cells.pop(key, None)

    def _sample(self, view: TableView, count: int) -> list[Row]:
        """Each speaker's first `count` rows by path, taken from each of their labels in rotation.

        If everyone reads the same numbered sentences, the sample has the same ones for each.
        """
        earliest: dict[str, dict[str, list[Row]]] = defaultdict(lambda: defaultdict(list))
        total = held = 0
        for row in self.rows(view):
            kept = earliest[row.cells["speaker"]][row.cells.get("label", "")]
            insort(kept, row, key=_order)
            total, held = total + 1, held + (len(kept) <= count)
            del kept[count:]
            if held > MAX_ROWS:
                raise TableTooLargeError(f"more than the limit of {MAX_ROWS:,} rows are chosen")
        sample = []
        for speaker, by_label in earliest.items():
            # The labels' order varies by speaker, or a small count would always miss the same ones.
            ranked = {
                (rank, hashlib.sha256(f"{speaker}\n{label}".encode()).digest()): row
                for label, kept in by_label.items()
                for rank, row in enumerate(kept)
            }
            sample += [ranked[rank_key] for rank_key in sorted(ranked)[:count]]
        if len(sample) < total:
            self.notes.append(
                f"with at most {count:,} for each speaker, {len(sample):,} of {total:,} recordings "
                "are used"
            )
        return sorted(sample, key=lambda row: row.number)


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


def stack_tables(
    tables: Mapping[Path, TableStream], column: str, default: Callable[[Path], str]
) -> TableStream:
    """Concatenate tables. Where `column` is blank, it takes a `default` from the table's path."""
    top = common_folder(tables)
    names = {path: path.relative_to(top).as_posix() for path in tables}
    headings = {column_key(h): h for file in tables.values() for h in file.headings if h}
    headings |= {key: key for key in (column, TABLE_COLUMN) if key not in headings}

    def lines(*, quoted_tabs: bool) -> Iterator[RawRow]:
        numbers = itertools.count(1)
        for path, file in tables.items():
            keys = [column_key(heading) for heading in file.headings]
            defaults = {column: default(path), TABLE_COLUMN: names[path]}
            for _, cells in file.lines(quoted_tabs=quoted_tabs):
                given = dict(zip(keys, cells, strict=False))
                yield next(numbers), [given.get(key) or defaults.get(key, "") for key in headings]

    name = " and ".join(names.values())
    notes = tuple(note for file in tables.values() for note in file.notes)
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


def _order(row: Row) -> tuple[object, ...]:
    seconds = row.cells.get("start", "").partition(".")[0]
    return row.cells["path"], len(seconds), seconds, *row.cells.values()
