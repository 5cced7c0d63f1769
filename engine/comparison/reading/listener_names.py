"""Names for listeners whom a tool leaves unnamed, or gives the same name."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from pathlib import PurePosixPath

from engine.comparison.reading.export_files import FILE
from engine.comparison.reading.tools import Tool
from engine.formats.tables.layout import Layout
from engine.formats.tables.table import Row


def name_listeners(rows: Sequence[Row], layout: Layout, tool: Tool | None) -> list[str]:
    """Fills in the rows' listener cells, and returns notes on what was assumed."""
    key = layout.columns["listener"]
    named_files = {row.cells.get(FILE) for row in rows if key != FILE and row.cells["listener"]}
    for cells in (row.cells for row in rows):
        if FILE in cells and cells[FILE] not in named_files:
            cells["listener"] = cells[FILE].removesuffix(PurePosixPath(cells[FILE]).suffix)
    if key == FILE:
        return _number_sessions(rows, list(_restarts(rows)), "the trials' numbers start again")
    if tool and key in layout.headings.matching(tool.columns.get("listener", ())):
        submissions = [row.cells.get("submission", "") for row in rows]
        return _number_sessions(rows, submissions, "several results were sent from one address")
    return []


def _restarts(rows: Sequence[Row]) -> Iterator[int]:
    """For each row, how often the trial counter has started again in its file."""
    restarts: Counter[str] = Counter()
    latest: dict[str, int] = {}
    for cells in (row.cells for row in rows):
        file = cells[FILE]
        if re.fullmatch(r"\d{1,9}", cells.get("counter", "")):
            restarts[file] += int(cells["counter"]) < latest.get(file, 0)
            latest[file] = int(cells["counter"])
        yield restarts[file]


def _number_sessions(rows: Sequence[Row], sessions: Sequence[object], cause: str) -> list[str]:
    """The second session under a name becomes the listener `NAME (2)`, and so on."""
    numbers: dict[str, dict[object, int]] = defaultdict(dict)
    for row, session in zip(rows, sessions, strict=True):
        own = numbers[row.cells["listener"]]
        if (number := own.setdefault(session, len(own) + 1)) > 1:
            row.cells["listener"] += f" ({number})"
    added = sum(len(own) - 1 for own in numbers.values())
    return [f"Listeners counted separately because {cause}: {added:,}."] if added else []
