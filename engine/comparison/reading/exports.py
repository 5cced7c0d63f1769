"""Judgements as any tool saves them: previewed, added to scores, or written in our own columns."""

from dataclasses import replace
from pathlib import Path

from engine.comparison.evidence import Evidence
from engine.comparison.reading.added_columns import with_merged_columns
from engine.comparison.reading.interpretation import Interpretation
from engine.comparison.reading.judgement_table import JUDGEMENT_COLUMNS
from engine.formats.tables.mapping import ColumnMapping
from engine.formats.tables.table import TableInput
from engine.formats.tables.view import MOST_VALUES, TablePreview, TableView, preview_of
from engine.formats.tables.writing import write_csv

_MOST_CODES = 5 * MOST_VALUES


def add_export(
    scores: Evidence, path: TableInput, mapping: ColumnMapping | None = None
) -> Evidence:
    """`path` is a file or a folder of files. Raises MappingError if the user must be asked."""
    export = Interpretation(path, scores, mapping or ColumnMapping())
    evidence = export.log().added_to(export.evidence())
    return replace(evidence, notes=[*evidence.notes, *export.notes_on_files()])


def preview_judgements(
    path: TableInput, scores: Evidence, mapping: ColumnMapping | None = None
) -> TablePreview:
    export = Interpretation(path, scores, mapping or ColumnMapping())
    file = export.shape.file
    offered = (heading for question in export.questions for heading in question.candidates)
    preview = preview_of(
        TableView(with_merged_columns(file.file, offered), file.schema, file.mapping)
    )
    return replace(
        preview,
        tool=export.files.tool.name if export.files.tool else "",
        mapping=replace(preview.mapping, codes=export.codes),
        questions=export.questions,
        notes=[*export.notes_on_files(), *export.log().sentences()],
        labels=scores.labels,
        uncoded=export.uncoded[:_MOST_CODES],
        wide=export.shape.wide,
    )


def write_judgements(
    path: TableInput, scores: Evidence, mapping: ColumnMapping | None, out: Path
) -> None:
    """Write what `add_judgements` reads as the same evidence. Nothing is written on an error."""
    export = Interpretation(path, scores, mapping or ColumnMapping())
    export.evidence()  # Checks the rows, and turns their codes into labels.
    table = export.table()
    for cells in (row.cells for row in table.rows):
        cells["recording"] = next(
            iter(export.matcher.candidates(cells["recording"])), cells["recording"]
        )
    columns = list(dict.fromkeys([*JUDGEMENT_COLUMNS, *table.columns]))
    write_csv(out, columns, ([row.cells[name] for name in columns] for row in table.rows))
    log = export.log()
    if not (
        isinstance(path, Path) and path.is_dir()
    ):  # The names of a folder's files may be listeners' names.
        log = replace(log, notes=[*export.files.table.notes, *log.notes])
    log.write_beside(out)
