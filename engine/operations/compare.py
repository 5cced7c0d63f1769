"""Compare a table of listeners' judgements with a table of systems' scores."""

from pathlib import Path

from engine.formats.tables.mapping import ColumnMapping
from engine.formats.tables.table import TableInput
from engine.reports.comparison.filters import Filters
from engine.reports.comparison.inputs import read_inputs
from engine.reports.comparison.report import ComparisonReport


def compare_tables(
    judgements: TableInput,
    scores: TableInput,
    *,
    mapping: ColumnMapping,
    system: str,
    include_flagged: bool,
) -> ComparisonReport:
    filters = Filters(system=system, listeners="all" if include_flagged else "usable")
    title = judgements.absolute().stem if isinstance(judgements, Path) else judgements.name
    return ComparisonReport(read_inputs(title, judgements, scores, mapping), filters)
