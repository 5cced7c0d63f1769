"""Checks a manifest with all its audio and annotations, and reports every problem at once."""

import math
import os
import threading
from collections import Counter
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import nullcontext
from dataclasses import dataclass, replace
from typing import Any

from engine.core.audio import Audio
from engine.core.errors import IsoglossError
from engine.core.grouping import group_pairs
from engine.core.progress import Progress, no_progress
from engine.corpus import rules
from engine.corpus.manifest import ManifestEntry, read_manifest
from engine.corpus.manifest_options import NO_OPTIONS, ManifestOptions
from engine.corpus.recording import Corpus, Recording
from engine.corpus.samples import audio_pieces
from engine.corpus.speaker_tiers.given import given_alignment, given_turns
from engine.corpus.speaker_tiers.speakers import TierError
from engine.formats.audio.containers import AudioError
from engine.formats.audio.decoding import digest
from engine.formats.audio.splicing import joined
from engine.formats.tables.table import TableError, TableInput
from engine.frontend.activity import speech_seconds

_MOST_NOTES = 10
_MOST_TIERS = 50

MIN_SECONDS = 0.3
MIN_SPEECH_SECONDS = 0.2
"""One short word, since corpora of word lists are common."""

_OPENING_SECONDS = 60
_LONG_SECONDS = 600
_LARGE_BYTES = 16 << 20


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
    progress: Progress = no_progress,
) -> CorpusCheck:
    """Check every row of a table, or of the corpus in a folder, and the rows against each other.

    `confined` is for uploads, whose paths may not leave the corpus's folder. Without `training`
    the corpus is only to be scored, so it may have any number of labels and speakers.
    """
    try:
        manifest = read_manifest(path, options=options, confined=confined)
    except TableError as error:
        return CorpusCheck((), tuple(str(error).splitlines()))
    entries = manifest.entries
    _inspect_all(entries, progress)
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
    progress: Progress = no_progress,
) -> Corpus:
    """Load a corpus as `check_manifest` does, but raise `CorpusError` if it has any problem."""
    check = check_manifest(
        path, options=options, confined=confined, training=training, progress=progress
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


def _inspect_all(entries: list[ManifestEntry], progress: Progress) -> None:
    """Rows of one file are adjacent, to share its decoding. Long ones run singly, for memory."""
    by_file = sorted(entries, key=lambda entry: str(entry.recording.path))
    pool, long_lock = ThreadPoolExecutor(os.cpu_count()), threading.Lock()

    def inspect(entry: ManifestEntry) -> None:
        with long_lock if _may_be_long(entry.recording) else nullcontext():
            _inspect(entry)

    try:
        for done, _ in enumerate(pool.map(inspect, by_file), start=1):
            progress("Checking recordings", done / len(entries))
    finally:
        pool.shutdown(cancel_futures=True)
    # Rows that take different speakers from one file become `talk.wav#ann` and so on.
    uses = Counter(entry.recording.id for entry in entries)
    for entry in entries:
        if uses[(recording := entry.recording).id] > 1 and recording.turns:
            entry.recording = replace(recording, id=f"{recording.id}#{recording.speaker}")


def _may_be_long(recording: Recording) -> bool:
    if recording.end is not None:
        return recording.end - (recording.start or 0) > _LONG_SECONDS
    try:
        return recording.path.stat().st_size > _LARGE_BYTES
    except OSError:
        return False


def _inspect(entry: ManifestEntry) -> None:
    """Add the recording's turns, digest and length, and whatever is wrong with its files."""
    alignment = entry.recording.alignment
    if alignment and not os.path.isfile(alignment):  # noqa: PTH113 (never raises)
        entry.faults["alignment"] = f"alignment {alignment.name!r} was not found"
        alignment = None
    if entry.faults.keys() & {"path", "start", "end", "channel"}:
        return
    try:
        if alignment:
            turns, entry.notes = given_turns(entry.recording, alignment)
            entry.recording = replace(entry.recording, turns=turns)
        entry.recording, opening = _measured(entry.recording)
        if fault := _speech_fault(opening):
            entry.faults["audio"] = f"{entry.recording.id}: {fault}"
        elif alignment:
            given_alignment(entry.recording, alignment)
    except IsoglossError as error:
        entry.faults["audio" if isinstance(error, AudioError) else "alignment"] = str(error)
        if isinstance(error, TierError):
            entry.tiers = error.tiers


def _measured(recording: Recording) -> tuple[Recording, Audio]:
    """The recording with its digest and length, and its first minute. Turns are decoded singly."""
    opening: list[Audio] = []
    samples = 0

    def counted() -> Iterator[Audio]:
        nonlocal samples
        for piece in audio_pieces(recording):
            if samples < _OPENING_SECONDS * piece.rate:
                opening.append(piece)
            samples += len(piece.samples)
            yield piece

    first = next(rest := counted())
    checksum = digest(first, rest)
    return replace(recording, digest=checksum, seconds=samples / first.rate), joined(opening)


def _speech_fault(audio: Audio) -> str | None:
    if audio.seconds < MIN_SECONDS:
        return f"too short: it lasts {audio.seconds:.2f} s, and at least {MIN_SECONDS} s is needed"
    speech = speech_seconds(audio)
    if not speech:
        return "no speech: it is silent, or holds only a steady tone or noise"
    if speech < MIN_SPEECH_SECONDS:
        needed = f"at least {MIN_SPEECH_SECONDS} s is needed"
        return f"too short: it holds {speech:.2f} s of speech, and {needed}"
    return None
