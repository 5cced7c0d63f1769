"""Reading figures out of comparison.json's form."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any, TypeAlias

from engine.comparison.jackknife import MIN_LISTENERS
from engine.reports.exhibits import Estimate, Exhibit, ReportTable
from engine.scoring.intervals import MIN_SPEAKERS

Summary: TypeAlias = dict[str, Any]
Namer: TypeAlias = Callable[[str], str]
"""From a label to what the researcher calls it."""

MIN_JUDGEMENTS = 20
"""With fewer, only accuracies and their counts are shown."""


def enough(found: Summary) -> bool:
    return bool(found["counts"]["judgements"] >= MIN_JUDGEMENTS)


def machine_of(found: Summary) -> Summary | None:
    return found["systems"][found["machine"]] if found["machine"] else None


def measured(side: Summary, name: str) -> Estimate:
    """A measure that has its interval beside it."""
    return Estimate(side[name], side["interval" if name == "accuracy" else f"{name}_interval"])


def with_gaps_explained(exhibit: Exhibit) -> Exhibit:
    """A table in which some figure lacks its interval says why."""
    cells = (
        (cell for row in exhibit.rows for cell in row.cells)
        if isinstance(exhibit, ReportTable)
        else ()
    )
    if not any(isinstance(c, Estimate) and c.value is not None and not c.interval for c in cells):
        return exhibit
    why = (
        f"A figure with no interval has too few judgements: it takes {MIN_SPEAKERS} speakers, "
        f"{MIN_LISTENERS} listeners, and answers that vary."
    )
    return replace(exhibit, note=f"{exhibit.note} {why}")
