"""Selects a source's rows by the user's options, keyed by the manifest's column names."""

import hashlib
from bisect import insort
from collections import defaultdict
from collections.abc import Iterable, Iterator

from engine.corpus.manifest_options import ManifestOptions
from engine.corpus.sources.column_inference import (
    has_required_headings,
    inference_notes,
    narrowed_schema,
)
from engine.corpus.sources.source import CorpusSource, SourceMessages
from engine.formats.tables.layout import MappingError
from engine.formats.tables.mapping import ColumnMapping
from engine.formats.tables.reader import MAX_ROWS
from engine.formats.tables.table import Row, Table, TableError, TableTooLargeError
from engine.formats.tables.view import TableView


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
