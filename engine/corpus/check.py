"""Checks a manifest with all its audio and annotations, and reports every problem at once."""

import math
import os
from collections import Counter
from collections.abc import Generator, Iterator
from contextlib import closing
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from engine.core.errors import IsoglossError
from engine.core.grouping import group_pairs
from engine.core.progress import Progress, no_progress
from engine.corpus import rules
from engine.corpus.check_cache import CheckCache, Findings
from engine.corpus.manifest import ManifestEntry, read_manifest
from engine.corpus.manifest_options import NO_OPTIONS, ManifestOptions
from engine.corpus.recording import Corpus, Recording
from engine.formats.tables.table import TableError, TableInput

_MOST_NOTES = 10
_MOST_TIERS = 50


class CorpusError(IsoglossError):
    """A manifest has problems, which the message lists. Its notes may explain them."""

    def __init__(
        self, manifest: str, problems: tuple[str, ...], notes: tuple[str, ...] = ()
    ) -> None:
        super().__init__(manifest, problems, notes)
        self.manifest, self.problems, self.notes = manifest, problems, notes

    def __str__(self) -> str:
        count = "a problem" if len(self.problems) == 1 else f"{len(self.problems)} problems"
        notes = (f"Note: {note}" for note in self.notes)
        return "\n  ".join([f"{self.manifest} has {count}:", *self.problems, *notes])


@dataclass(frozen=True)
class CorpusCheck:
    recordings: tuple[Recording, ...]
    """Every recording that can be decoded, usable or not."""
    problems: tuple[str, ...]
    synthetic: bool = False
    notes: tuple[str, ...] = ()
    """What was left out or assumed."""
    usable: tuple[Recording, ...] = ()
    """The recordings whose rows have no fault, without duplicated audio."""
    tiers: tuple[str, ...] = ()
    """The tiers to choose from, if the speaker's tier in some annotation is ambiguous."""

    @property
    def speaker_seconds(self) -> dict[str, float]:
        """The total duration of each speaker's audio, sorted by speaker."""
        lengths = group_pairs((r.speaker, r.seconds) for r in self.recordings if r.speaker)
        return {speaker: round(math.fsum(lengths[speaker]), 3) for speaker in sorted(lengths)}

    def to_json(self) -> dict[str, Any]:
        labels = Counter(r.label for r in self.recordings if r.label)
        return {
            "recordings": len(self.recordings),
            "speakers": len({r.speaker for r in self.recordings if r.speaker}),
            "labels": dict(sorted(labels.items())),
            "seconds": round(sum(sorted(r.seconds for r in self.recordings)), 3),
            "speaker_seconds": self.speaker_seconds,
            "synthetic": self.synthetic,
            "problems": list(self.problems),
            "notes": list(self.notes),
            "tiers": list(self.tiers),
        }


def check_manifest(
    path: TableInput,
    *,
    options: ManifestOptions = NO_OPTIONS,
    confined: bool = False,
    training: bool = True,
    cache: Path | None = None,
    progress: Progress = no_progress,
) -> CorpusCheck:
    """Check every row of a table, or of the corpus in a folder, and the rows against each other.

    `confined` is for uploads, whose paths may not leave the corpus's folder. Without `training`
    the corpus is only to be scored, so it may have any number of labels and speakers. With
    the `cache` folder, files that have not changed since an earlier check are not opened again.
    """
    try:
        manifest = read_manifest(path, options=options, confined=confined)
    except TableError as error:
        return CorpusCheck((), tuple(str(error).splitlines()))
    entries = manifest.entries
    _examine(entries, CheckCache(cache, manifest.folder), progress)
    problems = [*manifest.problems, *(fault for entry in entries for fault in _faults(entry))]
    problems += rules.spellings(entries)
    problems += rules.speakers(entries)
    problems += rules.repeats([entry for entry in entries if "audio" not in entry.faults])
    if training:
        problems += rules.sizes(entries)
    decoded = tuple(entry.recording for entry in entries if entry.recording.digest)
    synthetic = any(entry.synthetic for entry in entries)
    assumed = dict.fromkeys(note for entry in entries for note in entry.notes)
    notes = (*manifest.notes, *rules.durations(entries), *list(assumed)[:_MOST_NOTES])
    tiers = Counter(tier for entry in entries for tier in entry.tiers)
    offered = tuple(tier for tier, _ in tiers.most_common(_MOST_TIERS))
    return CorpusCheck(decoded, tuple(problems), synthetic, notes, _usable(entries), offered)


def load_corpus(
    path: TableInput,
    *,
    options: ManifestOptions = NO_OPTIONS,
    confined: bool = False,
    training: bool = True,
    cache: Path | None = None,
    progress: Progress = no_progress,
) -> Corpus:
    """Load a corpus as `check_manifest` does, but raise `CorpusError` if it has any problem."""
    check = check_manifest(
        path, options=options, confined=confined, training=training, cache=cache, progress=progress
    )
    if check.problems:
        raise CorpusError(path.name, check.problems, check.notes)
    return Corpus(check.recordings, check.synthetic, check.notes)


def check_training_size(corpus: Corpus) -> None:
    """Refuse a corpus that was loaded only to be scored, if it is too small to train on."""
    rows = [ManifestEntry("recording", r.id, r, corpus.synthetic, {}) for r in corpus.recordings]
    if problems := tuple(rules.sizes(rows)):
        raise CorpusError("The corpus", problems, corpus.notes)


def _faults(entry: ManifestEntry) -> Iterator[str]:
    """Messages that begin with the row and the file. An audio error already names its file."""
    for column, fault in entry.faults.items():
        named = column == "audio" or "path" in entry.faults
        message = fault if named else f"{entry.recording.id}: {fault}"
        yield message if message.startswith(f"{entry.name}: ") else f"{entry.place}: {message}"


def _usable(entries: list[ManifestEntry]) -> tuple[Recording, ...]:
    """Duplicated audio is kept once, or not at all if its rows differ in speaker or label."""
    faultless = (entry.recording for entry in entries if not entry.faults and entry.recording.label)
    copies = group_pairs((recording.digest, recording) for recording in faultless).values()
    return tuple(same[0] for same in copies if len({(r.speaker, r.label) for r in same}) == 1)


def _examine(entries: list[ManifestEntry], cache: CheckCache, progress: Progress) -> None:
    """Add each recording's turns, digest and length, and whatever is wrong with its files."""
    unknown = []
    for entry in entries:
        recording = entry.recording
        if recording.alignment and not os.path.isfile(recording.alignment):  # noqa: PTH113
            entry.faults["alignment"] = f"alignment {recording.alignment.name!r} was not found"
            recording = replace(recording, alignment=None)
        if entry.faults.keys() & {"path", "start", "end", "channel"}:
            continue
        if found := cache.get(key := cache.key(recording)):
            _add(entry, found)
        else:
            unknown.append((entry, recording, key))
    # Rows of one file are adjacent, to share its decoding.
    unknown.sort(key=lambda row: str(row[1].path))
    try:
        with closing(_inspect_all([recording for _, recording, _ in unknown])) as findings:
            for done, ((entry, _, key), found) in enumerate(zip(unknown, findings, strict=False)):
                cache.add(key, found)
                _add(entry, found)
                progress("Checking recordings", (done + 1) / len(unknown))
    finally:
        cache.save()  # An interrupted check goes on from here.
    if not unknown:
        progress("Checking recordings", 1)
    # Rows that take different speakers from one file become `talk.wav#ann` and so on.
    uses = Counter(entry.recording.id for entry in entries)
    for entry in entries:
        if uses[(recording := entry.recording).id] > 1 and recording.turns:
            entry.recording = replace(recording, id=f"{recording.id}#{recording.speaker}")


def _add(entry: ManifestEntry, found: Findings) -> None:
    entry.recording = found.added_to(entry.recording)
    entry.notes, entry.tiers = entry.notes + found.notes, found.tiers
    if found.speech_fault:
        entry.faults["audio"] = f"{entry.recording.id}: {found.speech_fault}"
    entry.faults |= found.errors


def _inspect_all(recordings: list[Recording]) -> Generator[Findings, None, None]:
    """The import is lazy, since a check from the cache needs no audio library."""
    from engine.corpus.parallel_inspection import inspect_all

    yield from inspect_all(recordings)
