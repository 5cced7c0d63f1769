"""A system's performance as table cells, and the phrases that captions use for it."""

from collections.abc import Iterable, Sequence

from engine.core.wording import counted
from engine.reports.exhibits import Cell, Estimate, ReportColumn, ReportRow
from engine.scoring.performance import Breakdown, Counts, Headline

COUNT_COLUMNS = (ReportColumn("Recordings", "count"), ReportColumn("Speakers", "count"))


def estimate(system: Headline, measure: str) -> Estimate:
    return Estimate(getattr(system, measure), system.intervals.get(measure))


def counts(system: Counts) -> list[int | None]:
    """The cells under `COUNT_COLUMNS`."""
    return [system.recordings, system.speakers]


def accuracy_columns(headings: Iterable[str]) -> list[ReportColumn]:
    """Two columns for each heading: an accuracy, and its n."""
    pairs = (
        (ReportColumn(heading, "percent"), ReportColumn(f"{heading}, n", "count"))
        for heading in headings
    )
    return [column for pair in pairs for column in pair]


def accuracy_cells(systems: Iterable[Headline | None]) -> list[Cell]:
    """The cells under `accuracy_columns`."""
    cells: list[Cell] = []
    for system in systems:
        cells += [estimate(system, "accuracy"), system.recordings] if system else [None, None]
    return cells


def tested(system: Breakdown, labels: Sequence[str], noun: str = "recording") -> str:
    """`4 cuts of 3 speakers`, and how many of the labels they have if that is not all."""
    text = f"{counted(system.recordings, noun)} of {counted(system.speakers, 'speaker')}"
    present = system.labels_tested
    if present and present < len(labels):
        text += f", with only {present} of the {len(labels)} labels"
    return text


def intervals_note(rows: Sequence[ReportRow]) -> str:
    """The caption's sentence about a table's intervals, or "" if it has none."""
    cells = (cell for row in rows for cell in row.cells)
    given = [bool(c.interval) for c in cells if isinstance(c, Estimate) and c.value is not None]
    if not any(given):
        return ""
    note = "Brackets hold 95% intervals that resample speakers"
    return f"{note}." if all(given) else f"{note}, where resampling gives one."
