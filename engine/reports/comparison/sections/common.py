"""Helpers that read a comparison's summary, which has the form of comparison.json."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any, TypeAlias

from engine.comparison.jackknife import MIN_LISTENERS
from engine.reports.exhibits import Estimate, Exhibit, ReportTable
from engine.scoring.intervals import MIN_SPEAKERS

Summary: TypeAlias = dict[str, Any]
LabelNamer: TypeAlias = Callable[[str], str]
"""Gives the researcher's name for a label."""

MIN_JUDGEMENTS = 20
"""With fewer, only accuracies and their counts are shown."""


def has_enough(summary: Summary) -> bool:
    return bool(summary["counts"]["judgements"] >= MIN_JUDGEMENTS)


def machine_summary(summary: Summary) -> Summary | None:
    return summary["systems"][summary["machine"]] if summary["machine"] else None


def measured(judge: Summary, name: str) -> Estimate:
    """A measure of the listeners or of a system, with its interval."""
    return Estimate(judge[name], judge["interval" if name == "accuracy" else f"{name}_interval"])


def explain_missing_intervals(exhibit: Exhibit) -> Exhibit:
    """If a value in a table has no interval, add the reason to the caption."""
    rows = exhibit.rows if isinstance(exhibit, ReportTable) else ()
    cells = (cell for row in rows for cell in row.cells)
    if not any(isinstance(c, Estimate) and c.value is not None and not c.interval for c in cells):
        return exhibit
    why = (
        f"A value with no interval has too few judgements: an interval needs {MIN_SPEAKERS} "
        f"speakers, {MIN_LISTENERS} listeners, and answers that vary."
    )
    return replace(exhibit, note=f"{exhibit.note} {why}")
