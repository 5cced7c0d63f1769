"""A corpus source: a table with a row for each recording, whatever form the corpus came in."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from itertools import count
from pathlib import Path

from engine.core.names import column_key
from engine.corpus.paths import names_a_transcript
from engine.corpus.sources.headings import MANIFEST
from engine.formats.tables.schema import TableSchema
from engine.formats.tables.table import RawRow, Row, TableError, TableStream, naming_errors, trimmed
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


def file_cells(row: Row) -> dict[str, str]:
    """The cells that name files, by column."""
    columns = ["path", "alignment"]
    if names_a_transcript(row.cells.get("transcript", "")):
        columns.append("transcript")
    return {column: row.cells[column] for column in columns if row.cells.get(column)}


def read_corpus_text(path: Path) -> DecodedText:
    with naming_errors(path.name):
        return read_text(path)
