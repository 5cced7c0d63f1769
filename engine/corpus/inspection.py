"""Opens each row's audio and annotation, and finds its digest, its length and its faults."""

import os
import threading
from collections import Counter
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import nullcontext
from dataclasses import replace

from engine.core.audio import Audio
from engine.core.errors import IsoglossError
from engine.core.progress import Progress
from engine.corpus.manifest import ManifestEntry
from engine.corpus.recording import Recording
from engine.corpus.samples import audio_pieces
from engine.corpus.speaker_tiers.given import given_alignment, given_turns
from engine.corpus.speaker_tiers.speakers import TierError
from engine.formats.audio.containers import AudioError
from engine.formats.audio.decoding import digest
from engine.formats.audio.splicing import joined
from engine.frontend.activity import speech_seconds

MIN_SECONDS = 0.3
MIN_SPEECH_SECONDS = 0.2
"""One short word, since corpora of word lists are common."""

_OPENING_SECONDS = 60
_LONG_SECONDS = 600
_LARGE_BYTES = 16 << 20


def inspect_all(entries: list[ManifestEntry], progress: Progress) -> list[ManifestEntry]:
    """Rows of one file are adjacent, to share its decoding. Long ones run singly, for memory."""
    order = sorted(range(len(entries)), key=lambda index: str(entries[index].recording.path))
    inspected: dict[int, ManifestEntry] = {}
    pool, long_lock = ThreadPoolExecutor(os.cpu_count()), threading.Lock()

    def inspect(index: int) -> ManifestEntry:
        with long_lock if _may_be_long(entries[index].recording) else nullcontext():
            return _inspect(entries[index])

    try:
        for index, entry in zip(order, pool.map(inspect, order), strict=True):
            inspected[index] = entry
            progress("Checking recordings", len(inspected) / len(entries))
    finally:
        pool.shutdown(cancel_futures=True)
    return _with_unique_ids([inspected[index] for index in range(len(entries))])


def _may_be_long(recording: Recording) -> bool:
    if recording.end is not None:
        return recording.end - (recording.start or 0) > _LONG_SECONDS
    try:
        return recording.path.stat().st_size > _LARGE_BYTES
    except OSError:
        return False


def _inspect(entry: ManifestEntry) -> ManifestEntry:
    """Add the recording's turns, digest and length, and whatever is wrong with its files."""
    alignment = entry.recording.alignment
    if alignment and not os.path.isfile(alignment):  # noqa: PTH113 (never raises)
        entry = _with_fault(entry, "alignment", f"alignment {alignment.name!r} was not found")
        alignment = None
    if not entry.locates_audio:
        return entry
    try:
        if alignment:
            turns, notes = given_turns(entry.recording, alignment)
            entry = replace(entry, recording=replace(entry.recording, turns=turns), notes=notes)
        entry = _with_digest_and_length(entry)
        if alignment and "audio" not in entry.faults:
            given_alignment(entry.recording, alignment)
    except AudioError as error:
        return _with_fault(entry, "audio", str(error))
    except TierError as error:
        return _with_fault(replace(entry, tiers=error.tiers), "alignment", str(error))
    except IsoglossError as error:
        return _with_fault(entry, "alignment", str(error))
    return entry


def _with_fault(entry: ManifestEntry, column: str, fault: str) -> ManifestEntry:
    return replace(entry, faults=entry.faults | {column: fault})


def _with_digest_and_length(entry: ManifestEntry) -> ManifestEntry:
    """Decode the turns one at a time, and check for speech in their first minute."""
    opening: list[Audio] = []
    samples = 0

    def counted() -> Iterator[Audio]:
        nonlocal samples
        for piece in audio_pieces(entry.recording):
            if samples < _OPENING_SECONDS * piece.rate:
                opening.append(piece)
            samples += len(piece.samples)
            yield piece

    first = next(rest := counted())
    checksum = digest(first, rest)
    recording = replace(entry.recording, digest=checksum, seconds=samples / first.rate)
    entry = replace(entry, recording=recording)
    fault = _speech_fault(joined(opening))
    return _with_fault(entry, "audio", f"{recording.id}: {fault}") if fault else entry


def _with_unique_ids(entries: list[ManifestEntry]) -> list[ManifestEntry]:
    """Rename rows that take different speakers from one file to `talk.wav#ann` and so on."""
    uses = Counter(entry.recording.id for entry in entries)

    def renamed(recording: Recording) -> Recording:
        if uses[recording.id] == 1 or not recording.turns:
            return recording
        return replace(recording, id=f"{recording.id}#{recording.speaker}")

    return [replace(entry, recording=renamed(entry.recording)) for entry in entries]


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
