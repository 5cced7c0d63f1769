"""What the user is shown of a table, to confirm or change how it will be read."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import islice

from engine.formats.tables.layout import MappingQuestion
from engine.formats.tables.mapping import ColumnMapping
from engine.formats.tables.schema import Column
from engine.formats.tables.view import TableView

SHOWN_ROWS = 8
MOST_VALUES = 40
_SCANNED_ROWS = 50_000


@dataclass(frozen=True)
class TablePreview:
    name: str
    tool: str
    """The name of the preset that fits, or blank."""
    headings: Sequence[str]
    rows: Sequence[Sequence[str]]
    """The first rows that the filter accepts, each with a cell for every heading."""
    columns: Sequence[Column]
    mapping: ColumnMapping
    """The user's choices, completed by inference. A column with no heading is left out."""
    questions: Sequence[MappingQuestion]
    """The table can be read once there are none."""
    values: Mapping[str, Mapping[str, int]]
    """For each heading with few distinct values, how many rows have each, before filtering."""
    notes: Sequence[str] = ()
    labels: Sequence[str] = ()
    """For judgements, what a code may stand for."""
    uncoded: Sequence[str] = ()
    """For judgements, the answers that are not labels, whether or not they have a code yet."""
    wide: bool = False
    """For judgements, whether the file has a column for each recording or listener. The headings
    and rows are then those of the table that it is turned into, with a row for each judgement."""


def preview_of(view: TableView) -> TablePreview:
    """Preview a table from its first 50,000 rows."""
    layout, shown = view.layout, view.layout.headings.shown
    indices = {shown[key]: index for key, index in layout.headings.index.items()}
    values: dict[str, Counter[str]] = {heading: Counter() for heading in indices}
    rows: list[list[str]] = []
    scanned = 0
    for _, cells in islice(view.lines(), _SCANNED_ROWS):
        scanned += 1
        if view.accepts(cells) and len(rows) < SHOWN_ROWS:
            rows.append([cells[index] for index in indices.values()])
        for heading, counts in list(values.items()):
            counts[cells[indices[heading]]] += 1
            if len(counts) > MOST_VALUES:
                del values[heading]
    questions = list(layout.questions)
    if not rows and 0 < scanned < _SCANNED_ROWS and (question := view.empty_filter()):
        questions.append(question)
    effective = replace(
        view.mapping,
        columns={name: shown[key] for name, key in layout.columns.items()},
        rows={shown[key]: tuple(accepted) for key, accepted in layout.rows.items()},
    )
    return TablePreview(
        name=view.file.name,
        tool=layout.preset.name if layout.preset else "",
        headings=list(indices),
        rows=rows,
        columns=view.schema.columns,
        mapping=effective,
        questions=questions,
        values={heading: dict(counts.most_common()) for heading, counts in values.items()},
        notes=view.file.notes,
    )
