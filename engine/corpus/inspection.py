"""Opens each row's audio and annotation, and finds its digest, its length and its faults."""

import os
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import nullcontext
from dataclasses import replace

from engine.audio import Audio
from engine.corpus.decoding import AudioError, digest, load
from engine.corpus.manifest import Entry
from engine.corpus.recording import Recording
from engine.errors import IsoglossError
from engine.frontend.activity import speech_seconds
from engine.phones.given import given_alignment
from engine.progress import Progress

MIN_SECONDS = 0.3
MIN_SPEECH_SECONDS = 0.2
"""One short word, since corpora of word lists are common."""

_LONG_SECONDS = 600
_LARGE_BYTES = 16 << 20


def inspect_all(entries: list[Entry], progress: Progress) -> list[Entry]:
    """Rows of one file go together, to share its decoding. Long ones take turns, to save memory."""
    order = sorted(range(len(entries)), key=lambda index: str(entries[index].recording.path))
    heard: dict[int, Entry] = {}
    pool, alone = ThreadPoolExecutor(os.cpu_count()), threading.Lock()

    def listen(index: int) -> Entry:
        with alone if _may_be_long(entries[index].recording) else nullcontext():
            return _listen(entries[index])

    try:
        for index, entry in zip(order, pool.map(listen, order), strict=True):
            heard[index] = entry
            progress("Checking recordings", len(heard) / len(entries))
    finally:
        pool.shutdown(cancel_futures=True)
    return [heard[index] for index in range(len(entries))]


def _may_be_long(recording: Recording) -> bool:
    if recording.end is not None:
        return recording.end - (recording.start or 0) > _LONG_SECONDS
    try:
        return recording.path.stat().st_size > _LARGE_BYTES
    except OSError:
        return False


def _listen(entry: Entry) -> Entry:
    """Add the recording's digest and length, and whatever is wrong with its files."""
    recording, faults = entry.recording, dict(entry.faults)
    if recording.alignment and not os.path.isfile(recording.alignment):  # noqa: PTH113 (never raises)
        faults["alignment"] = f"alignment {recording.alignment.name!r} was not found"
    if entry.locates_audio:
        try:
            audio = load(recording)
        except AudioError as error:
            faults["audio"] = str(error)
        else:
            recording = replace(recording, digest=digest(audio), seconds=audio.seconds)
            if fault := _lack_of_speech(audio):
                faults["audio"] = f"{recording.id}: {fault}"
    if recording.alignment and faults.keys().isdisjoint({"alignment", "audio"}):
        try:
            given_alignment(recording, recording.alignment)
        except IsoglossError as error:
            faults["alignment"] = str(error)
    return replace(entry, recording=recording, faults=faults)


def _lack_of_speech(audio: Audio) -> str | None:
    if audio.seconds < MIN_SECONDS:
        return f"too short: it lasts {audio.seconds:.2f} s, and at least {MIN_SECONDS} s is needed"
    speech = speech_seconds(audio)
    if not speech:
        return "no speech: it is silent, or holds only a steady tone or noise"
    if speech < MIN_SPEECH_SECONDS:
        needed = f"at least {MIN_SPEECH_SECONDS} s is needed"
        return f"too short: it holds {speech:.2f} s of speech, and {needed}"
    return None
