"""From a source to the rows that the user's options choose, under our column names."""

import hashlib
from bisect import insort
from collections import defaultdict
from collections.abc import Iterable, Iterator

from engine.corpus.manifest_options import ManifestOptions
from engine.corpus.sources.column_inference import guess_notes, has_our_headings, narrowed
from engine.corpus.sources.source import CorpusSource, SourceMessages
from engine.formats.tables.layout import MappingError
from engine.formats.tables.mapping import ColumnMapping
from engine.formats.tables.reader import MAX_ROWS
from engine.formats.tables.table import Row, Table, TableError, TableTooLargeError
from engine.formats.tables.view import TableView


def mapped(source: CorpusSource, mapping: ColumnMapping) -> TableView:
    kind = narrowed(TableView(source.file, source.kind, mapping))
    return TableView(source.file, kind, mapping)


def select(source: CorpusSource, options: ManifestOptions) -> tuple[Table, SourceMessages]:
    """Rows are chosen as they are read, so only those that are kept take memory."""
    file = mapped(source, options.mapping)
    findings = SourceMessages(list(source.problems), list(source.file.notes))

    def chosen() -> Iterator[Row]:
        rows = source.rows(file, findings)
        return _sample(rows, options.per_speaker, findings) if options.per_speaker else rows

    try:
        table = file.read(chosen)
    except MappingError as error:
        if source.problems:
            raise TableError("\n".join([*source.problems, str(error)])) from error
        raise
    if file.passed_over:
        findings.notes.append(
            f"only the rows where {file.filter_text()} are read, which leaves out "
            f"{file.passed_over:,}"
        )
    findings.notes += table.notes
    filled = [
        key
        for key in file.keys
        if key not in source.hidden and any(row.cells.get(key) for row in table.rows)
    ]
    findings.notes += guess_notes(file, filled)
    _set_metadata(table.rows, file, source.hidden)
    return table, findings


def _set_metadata(rows: list[Row], file: TableView, hidden: frozenset[str]) -> None:
    """Keep headings such as `accent` as metadata too, since a recipe may choose by them."""
    columns = file.layout.columns
    names = columns if has_our_headings(file.layout.headings.index) else ("label", "sex")
    ours = {column.name for column in file.kind.columns}
    copies = {columns[name]: name for name in names if columns.get(name, name) not in ours}
    for row in rows:
        row.cells.update({key: row.cells.get(name, "") for key, name in copies.items()})
        for key in hidden:
            row.cells.pop(key, None)


def _sample(rows: Iterable[Row], count: int, findings: SourceMessages) -> Iterator[Row]:
    """Each speaker's first `count` rows in order of path, taken from each of their labels in turn.

    Where all read the same numbered sentences, that compares like with like.
    """
    first: dict[str, dict[str, list[Row]]] = defaultdict(lambda: defaultdict(list))
    total = held = 0
    for row in rows:
        kept = first[row.cells["speaker"]][row.cells.get("label", "")]
        insort(kept, row, key=_order)
        total, held = total + 1, held + (len(kept) <= count)
        del kept[count:]
        if held > MAX_ROWS:
            raise TableTooLargeError(f"more than the limit of {MAX_ROWS:,} rows are chosen")
    sample = []
    for speaker, by_label in first.items():
        # The labels' order varies by speaker, or a small count would always miss the same labels.
        turns = {
            (rank, hashlib.sha256(f"{speaker}\n{label}".encode()).digest()): row
            for label, kept in by_label.items()
            for rank, row in enumerate(kept)
        }
        sample += [turns[turn] for turn in sorted(turns)[:count]]
    if len(sample) < total:
        findings.notes.append(
            f"with at most {count:,} for each speaker, {len(sample):,} of {total:,} recordings "
            "are used"
        )
    yield from sorted(sample, key=lambda row: row.number)


def _order(row: Row) -> tuple[object, ...]:
    seconds = row.cells.get("start", "").partition(".")[0]
    return row.cells["path"], len(seconds), seconds, *row.cells.values()
