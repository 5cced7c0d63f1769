"""What every form of corpus is turned into: a table with a row for each recording."""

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
"""Of each label, for cross-validation."""

TABLE = "from_table"
"""The column of stacked tables that names each row's table."""


@dataclass
class SourceMessages:
    problems: list[str] = field(default_factory=list)
    """Those of the whole, and not of one row."""
    notes: list[str] = field(default_factory=list)
    """What was left out or assumed."""


def _all_rows(file: TableView, _: SourceMessages) -> Iterator[Row]:
    return file.rows()


@dataclass(frozen=True)
class CorpusSource:
    """A corpus's table under its own headings, before any row has been read."""

    file: TableStream
    folder: Path
    """What the paths are relative to."""
    kind: TableSchema = MANIFEST
    named_by: str | None = None
    """The column that names a row in messages, where its number would mean nothing to the user."""
    rows: Callable[[TableView, SourceMessages], Iterator[Row]] = _all_rows
    """Reads the rows, with whatever changes this form of corpus needs."""
    faults: Mapping[int, Mapping[str, str]] = field(default_factory=dict)
    """By row number and column, why a cell could not be filled."""
    problems: tuple[str, ...] = ()
    hidden: frozenset[str] = frozenset()
    """The keys of columns that we added, which are not to be kept as metadata."""
    has_table: bool = True
    """Whether the user has a table of which to choose columns."""


def table_of(
    name: str, records: Callable[[], Iterable[Mapping[str, str]]], notes: Sequence[str] = ()
) -> TableStream:
    """A table of cells by heading. `records` is called for each pass. Rows are numbered from 1."""
    headings = list(dict.fromkeys(heading for record in records() for heading in record))

    def lines() -> Iterator[RawRow]:
        for number, record in enumerate(records(), start=1):
            if any(cells := [trimmed(record.get(heading, "")) for heading in headings]):
                yield number, cells

    if not headings:
        raise TableError(f"{name}: it lists no recordings")
    return TableStream(name, headings, lines, tuple(notes))


def stacked(name: str, parts: Sequence[tuple[TableStream, Mapping[str, str]]]) -> TableStream:
    """Tables as one. Each comes with cells, by column key, for the rows that leave them blank."""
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


def beside_its_table(row: Row) -> Row:
    """A row of stacked tables, with its paths made relative to the folder that holds them all."""
    if folder := row.cells.get(TABLE, "").rpartition("/")[0]:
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
