"""A summary from results.json as a table's cells, and the words that a caption gives it."""

from collections.abc import Iterable, Sequence
from typing import Any

from engine.core.wording import counted
from engine.reports.exhibits import Cell, Estimate, ReportColumn, ReportRow

COUNT_COLUMNS = (ReportColumn("Recordings", "count"), ReportColumn("Speakers", "count"))


def measure(entry: dict[str, Any], name: str) -> Estimate:
    return Estimate(entry[name], entry["intervals"].get(name))


def counts(entry: dict[str, Any]) -> list[int | None]:
    """The cells under `COUNT_COLUMNS`."""
    return [entry.get("recordings"), entry.get("speakers")]


def accuracy_columns(headings: Iterable[str]) -> list[ReportColumn]:
    """Two for each heading: an accuracy, and its n."""
    pairs = (
        (ReportColumn(heading, "percent"), ReportColumn(f"{heading}, n", "count"))
        for heading in headings
    )
    return [column for pair in pairs for column in pair]


def accuracy_cells(entries: Iterable[dict[str, Any] | None]) -> list[Cell]:
    """The cells under `accuracy_columns`."""
    cells: list[Cell] = []
    for entry in entries:
        cells += [measure(entry, "accuracy"), entry["recordings"]] if entry else [None, None]
    return cells


def tested(entry: dict[str, Any], labels: Sequence[str], noun: str = "recording") -> str:
    """`4 cuts of 3 speakers`, and how many of the labels they have if that is not all."""
    text = f"{counted(entry['recordings'], noun)} of {counted(entry['speakers'], 'speaker')}"
    present = entry.get("labels_tested")
    if present and present < len(labels):
        text += f", with only {present} of the {len(labels)} labels"
    return text


def intervals_note(rows: Sequence[ReportRow]) -> str:
    """What a table's caption says of its intervals. Nothing, if it has none."""
    cells = (cell for row in rows for cell in row.cells)
    given = [bool(c.interval) for c in cells if isinstance(c, Estimate) and c.value is not None]
    if not any(given):
        return ""
    note = "Brackets hold 95% intervals that resample speakers"
    return f"{note}." if all(given) else f"{note}, where resampling gives one."
