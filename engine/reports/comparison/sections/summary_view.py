"""What the sections read: a comparison's summary, which has the form of comparison.json."""

from collections.abc import Iterable, Sequence
from typing import Any, TypeAlias

from engine.comparison.jackknife import MIN_LISTENERS
from engine.reports.comparison.inputs import ComparisonInputs
from engine.reports.exhibits import Estimate, ReportColumn, ReportRow, ReportTable, Unit
from engine.scoring.intervals import MIN_SPEAKERS

Summary: TypeAlias = dict[str, Any]
"""The whole of comparison.json, or any object inside it."""

MIN_JUDGEMENTS = 20
"""With fewer, only accuracies and their counts are shown."""

_NO_INTERVAL = (
    f" A value with no interval has too few judgements: an interval needs {MIN_SPEAKERS} speakers, "
    f"{MIN_LISTENERS} listeners, and answers that vary."
)


class SummaryView:
    def __init__(self, summary: Summary, inputs: ComparisonInputs) -> None:
        self.summary, self.inputs, self.name_of = summary, inputs, inputs.name_of
        self.listeners: Summary = summary["listeners"]
        self.systems: Summary = summary["systems"]
        self.counts: dict[str, int] = summary["counts"]
        self.machine_name: str = summary["machine"] or ""
        self.machine: Summary | None = self.systems.get(self.machine_name)
        self.has_enough = self.counts["judgements"] >= MIN_JUDGEMENTS

    def table(
        self,
        name: str,
        title: str,
        note: str,
        columns: Sequence[ReportColumn],
        rows: Iterable[ReportRow],
        *,
        shown: bool | None = None,
    ) -> ReportTable:
        """A table whose caption explains any missing interval.

        It has no rows unless it is `shown`, which by default needs MIN_JUDGEMENTS.
        """
        rows = list(rows) if (self.has_enough if shown is None else shown) else []
        estimates = (cell for row in rows for cell in row.cells if isinstance(cell, Estimate))
        if any(estimate.value is not None and not estimate.interval for estimate in estimates):
            note += _NO_INTERVAL
        return ReportTable(name, title, note, columns, rows)


def columns(unit: Unit, *headings: str) -> list[ReportColumn]:
    return [ReportColumn(heading, unit) for heading in headings]


def measured(judge: Summary, name: str) -> Estimate:
    """A measure of the listeners or of a system, with its interval."""
    return Estimate(judge[name], judge["interval" if name == "accuracy" else f"{name}_interval"])
