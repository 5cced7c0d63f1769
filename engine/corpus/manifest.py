"""A manifest's rows as recordings, before any audio has been opened."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import TypeVar

from engine.corpus import cells
from engine.corpus.paths import Locator
from engine.corpus.recording import Recording
from engine.corpus.sources.find import REQUIRED, find_source
from engine.corpus.sources.source import Source
from engine.corpus.tables import Row, TableError

T = TypeVar("T")

OPTIONAL = ("sex", "age", "transcript", "alignment", "tier", "start", "end", "channel", "split")


@dataclass(frozen=True)
class Entry:
    """A row. Its recording has no digest or length yet, and is blank where a cell was unusable."""

    kind: str
    name: str
    """With `kind`, what messages call it: row 7, utterance s1-003 or file north/s1/a.wav."""
    recording: Recording
    synthetic: bool
    faults: dict[str, str]
    """What is wrong with each unusable cell, by column."""
    tiers: tuple[str, ...] = ()
    """The tiers to choose from, where its annotation has none that is plainly the speaker's."""
    notes: tuple[str, ...] = ()
    """What was assumed in reading its annotation."""

    @property
    def place(self) -> str:
        return f"{self.kind} {self.name}"

    @property
    def locates_audio(self) -> bool:
        return self.faults.keys().isdisjoint({"path", "start", "end", "channel"})


@dataclass(frozen=True)
class Manifest:
    entries: list[Entry]
    problems: tuple[str, ...]
    """Those of the whole, and not of one row."""
    notes: tuple[str, ...]


def read_manifest(path: Path, *, confined: bool = False) -> Manifest:
    """Read a table, or the corpus in a folder.

    `confined` is for uploads, whose paths may not leave that folder, or the table's own.
    """
    path = path.absolute()
    source = find_source(path, confined=confined)
    if not source.table.rows and not source.problems:
        raise TableError(f"{path.name}: there are no rows under the header")
    boundary = path if path.is_dir() else path.parent
    locate = Locator(source.folder, boundary if confined else None)
    entries = [_entry(row, source, locate) for row in source.table.rows]
    return Manifest(entries, source.problems, (*source.notes, *_odd_ages(entries)))


def _odd_ages(entries: list[Entry]) -> list[str]:
    """Among ages in years, anything else is more likely a slip than a band."""
    odd = [entry for entry in entries if cells.is_given(entry.recording.metadata.get("age", ""))]
    if not odd or all(entry.recording.age is None for entry in entries):
        return []
    example = f"{odd[0].recording.metadata['age'][:40]!r} in {odd[0].place}"
    return [f"ages that are not numbers ({len(odd):,}, such as {example}) count as unknown"]


def _entry(row: Row, source: Source, locate: Locator) -> Entry:
    table = source.table
    faults = dict(source.faults.get(row.number, {}))

    def read(column: str, meaning: Callable[[str], T | None]) -> T | None:
        try:
            return meaning(row.cells.get(column, ""))
        except ValueError as error:
            faults.setdefault(column, f"{column} {error}")
            return None

    for column, text in row.cells.items():
        if "\0" in text:  # Which a database cannot store.
            faults[column] = f"{column} {text[:60]!r} holds a control character"
    seconds = partial(cells.seconds, table=table)
    start, end = read("start", seconds), read("end", seconds)
    if end is not None and end <= (start or 0):
        faults["end"] = f"end ({end:g} s) is not after start ({start or 0:g} s)"
    if row.cells.get("tier") and not row.cells.get("alignment"):
        faults["tier"] = "it has a tier but no alignment; name the annotation file in that column"
    channel = read("channel", cells.channel)
    age = read("age", partial(cells.age, table=table))
    known = {*REQUIRED, *OPTIONAL, "synthetic"} - ({"age"} if age is None else set())
    recording = Recording(
        id=_identify(row.cells["path"], channel, start, end),
        path=read("path", locate) or Path(),
        speaker=read("speaker", cells.name) or "",
        label=(read("label", cells.name) if "label" in row.cells else None) or "",
        digest="",
        seconds=0.0,
        sex=read("sex" if "sex" in row.cells else "gender", cells.sex),
        age=age,
        transcript=row.cells.get("transcript") or None,
        alignment=read("alignment", locate) if row.cells.get("alignment") else None,
        tier=row.cells.get("tier") or None,
        start=start,
        end=end,
        channel=channel,
        split=read("split", cells.split),
        metadata={key: text for key, text in row.cells.items() if text and key not in known},
    )
    kind, name = "row", str(row.number)
    if key := source.named_by:
        kind, name = "file" if key == "path" else key, row.cells[key]
    return Entry(kind, name, recording, bool(read("synthetic", cells.yes)), faults)


def _identify(path: str, channel: int | None, start: float | None, end: float | None) -> str:
    """For example `calls/4.sph#2@10-42.5`: channel 2, from 10 s to 42.5 s."""
    name = path.replace("\\", "/")
    if channel is not None:
        name += f"#{channel}"
    if start is not None or end is not None:
        name += f"@{start or 0:.10g}-" + ("" if end is None else f"{end:.10g}")
    return name
