"""Compare a table of listeners' judgements with a table of systems' scores."""

from pathlib import Path

from engine.core.progress import Progress
from engine.formats.tables.mapping import ColumnMapping
from engine.reports.comparison.comparison import Comparison
from engine.reports.comparison.files import write_files
from engine.reports.comparison.filters import Filters
from engine.reports.comparison.source import of_export


def compare_tables(
    judgements: Path,
    scores: Path,
    *,
    mapping: ColumnMapping,
    system: str,
    include_flagged: bool,
    out: Path | None,
    progress: Progress,
) -> Comparison:
    """Given a folder `out`, also write the report, the statistics, the figures and the tables."""
    filters = Filters(system=system, listeners="all" if include_flagged else "usable")
    title = judgements.absolute().stem
    comparison = Comparison(of_export(title, judgements, scores, mapping), filters)
    if out:
        write_files(comparison, out, progress)
    return comparison
