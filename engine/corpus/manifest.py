"""A manifest's rows as recordings, before any audio has been opened."""

import os
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import TypeVar

from engine.corpus import cells
from engine.corpus.manifest_options import NO_OPTIONS, ManifestOptions
from engine.corpus.paths import FileLocator, names_a_transcript, relocate
from engine.corpus.recording import Recording
from engine.corpus.sources.columns import NAMES
from engine.corpus.sources.companions import complete_annotations, read_transcript
from engine.corpus.sources.find import find_source
from engine.corpus.sources.source import CorpusSource
from engine.formats.tables.table import (
    MemoryTable,
    Row,
    Table,
    TableError,
    TableInput,
    TableTooLargeError,
)
from engine.formats.tables.view import TablePreview, preview_of

T = TypeVar("T")


@dataclass
class ManifestEntry:
    """A parsed row. Its recording is blank for unusable cells. The check adds its digest."""

    kind: str
    name: str
    """With `kind`, its name in messages: row 7, utterance s1-003 or file north/s1/a.wav."""
    recording: Recording
    synthetic: bool
    faults: dict[str, str]
    """What is wrong with each unusable cell, by column."""
    tiers: tuple[str, ...] = ()
    """The tiers to choose from, if the speaker's tier in its annotation is ambiguous."""
    notes: tuple[str, ...] = ()
    """What was assumed in reading its transcript or its annotation."""
    stated_seconds: float | None = None
    """The row's duration, if it has no start and so describes the whole file."""

    @property
    def place(self) -> str:
        return f"{self.kind} {self.name}"


@dataclass(frozen=True)
class Manifest:
    entries: list[ManifestEntry]
    problems: tuple[str, ...]
    """Problems of the whole manifest. Those of one row are in its entry."""
    notes: tuple[str, ...]
    folder: Path
    """Where its relative paths start."""


def read_manifest(
    path: TableInput, *, options: ManifestOptions = NO_OPTIONS, confined: bool = False
) -> Manifest:
    """Read a table, or the corpus in a folder.

    `confined` is for uploads, whose paths may not leave that folder, or the table's own.
    """
    if isinstance(path, MemoryTable):
        root = path.folder.absolute()
    else:
        path = path.absolute()
        root = path if os.path.isdir(path) else path.parent  # noqa: PTH112 (never raises)
    try:
        source = find_source(path, options, confined=confined, any_size=options.leave_rows_out)
        table = source.read(options)
    except TableTooLargeError as error:
        advice = "take fewer rows with --rows HEADING=VALUE or --per-speaker N"
        raise TableTooLargeError(f"{error}; {advice}") from error
    if not table.rows and not source.problems:
        raise TableError(f"{path.name}: there are no rows under the header")
    boundary = root if confined else None
    folder, relocation_notes = relocate(table.rows, source.folder, boundary)
    locate = FileLocator(folder, boundary)
    complete_annotations(table, locate, options, source)
    entries = [_entry(row, table, source, locate) for row in table.rows]
    notes = (*source.notes, *relocation_notes, *_age_notes(entries))
    return Manifest(entries, tuple(source.problems), notes, folder)


def preview_corpus(
    path: Path, *, options: ManifestOptions = NO_OPTIONS, confined: bool = False
) -> TablePreview | None:
    """The corpus's table and how it would be read, or None for folders that have no table."""
    source = find_source(path.absolute(), options, confined=confined, any_size=True)
    return preview_of(source.view(options.mapping)) if source.has_table else None


def _age_notes(entries: list[ManifestEntry]) -> list[str]:
    """If some ages are numbers, the others are more likely typing errors than age bands."""
    odd = [entry for entry in entries if cells.is_given(entry.recording.metadata.get("age", ""))]
    if not odd or all(entry.recording.age is None for entry in entries):
        return []
    example = f"{odd[0].recording.metadata['age'][:40]!r} in {odd[0].place}"
    return [f"ages that are not numbers ({len(odd):,}, such as {example}) count as unknown"]


def _entry(row: Row, table: Table, source: CorpusSource, locate: FileLocator) -> ManifestEntry:
    faults = dict(source.faults.get(row.number, {}))
    notes: list[str] = []

    def read(column: str, parse: Callable[[str], T | None]) -> T | None:
        try:
            return parse(row.cells.get(column, ""))
        except ValueError as error:
            faults.setdefault(column, f"{column} {error}")
            return None

    for column, text in row.cells.items():
        if "\0" in text:  # PostgreSQL cannot store it.
            faults[column] = f"{column} {text[:60]!r} holds a control character"
    start, end, duration = (
        read(column, partial(cells.seconds, table=table, heading=table.columns.get(column, "")))
        for column in ("start", "end", "duration")
    )
    # NeMo (audio_filepath) reads only `duration` seconds, even where there is no offset.
    is_stretch = "start" in table.columns or table.columns["path"] == "audio_filepath"
    if not is_stretch or end is not None:
        faults.pop("duration", None)
    elif duration is not None:
        end = round((start or 0) + duration, 9)
    if end is not None and end <= (start or 0):
        faults["end"] = f"end ({end:g} s) is not after start ({start or 0:g} s)"
    if row.cells.get("tier") and not row.cells.get("alignment"):
        faults["tier"] = (
            "it has a tier but no alignment; name the annotation file in that column, or ignore "
            "the tiers with --column tier="
        )
    channel = read("channel", cells.channel)
    age = read("age", partial(cells.age, table=table))
    known = NAMES - {"duration", "age" if age is None else ""}
    recording = Recording(
        id=_recording_id(row.cells["path"], channel, start, end),
        path=read("path", locate.audio) or Path(),
        speaker=read("speaker", cells.name) or "",
        label=(read("label", cells.name) if "label" in row.cells else None) or "",
        digest="",
        seconds=0.0,
        sex=read("sex", cells.sex),
        age=age,
        transcript=read("transcript", partial(_transcript, locate=locate, notes=notes)) or None,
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
    synthetic = bool(read("synthetic", cells.yes))
    stated = duration if end is None else None
    return ManifestEntry(
        kind, name, recording, synthetic, faults, notes=tuple(notes), stated_seconds=stated
    )


def _transcript(cell: str, *, locate: FileLocator, notes: list[str]) -> str:
    """The cell's text or, if it names a text file, that file's text."""
    if not names_a_transcript(cell) or (" " in cell and not locate.finds(cell)):
        return cell
    try:
        text, assumed = read_transcript(locate(cell))
    except TableError as error:
        raise ValueError(error) from error
    if "\0" in text:
        raise ValueError(f"{cell!r} holds a control character")
    notes += assumed
    return text


def _recording_id(path: str, channel: int | None, start: float | None, end: float | None) -> str:
    """For example `calls/4.sph#2@10-42.5`: channel 2, from 10 s to 42.5 s."""
    name = path.replace("\\", "/")
    if channel is not None:
        name += f"#{channel}"
    if start is not None or end is not None:
        name += f"@{start or 0:.10g}-" + ("" if end is None else f"{end:.10g}")
    return name
