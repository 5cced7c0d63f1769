"""Decodes an audio file, or a stretch, a channel or spans of one, to samples."""

import hashlib
import stat
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, nullcontext
from functools import lru_cache
from itertools import chain
from pathlib import Path
from typing import BinaryIO

import numpy as np
import soxr

from engine.core.arrays import Array
from engine.core.audio import Audio
from engine.core.files import file_version
from engine.core.spans import Span, total_seconds
from engine.formats.audio.containers import AudioError, Track, open_track
from engine.formats.audio.decoded_files import DecodedFileCache
from engine.formats.audio.splicing import cut_spans, one_channel

MAX_SECONDS = 4 * 3600.0
"""The most audio that is decoded at once."""

_SAMPLES_A_SECOND = 96_000  # The length limit assumes no more than 48 kHz stereo.
_SAMPLES_ALWAYS_ALLOWED = 1 << 26
_SLACK_SECONDS = 0.3  # Allows for a codec's padding, and for rounded times.

_whole_files = DecodedFileCache(max_bytes=1 << 29)


def decode(
    source: Path | BinaryIO,
    *,
    name: str | None = None,
    start: float | None = None,
    end: float | None = None,
    channel: int | None = None,
    max_seconds: float = MAX_SECONDS,
) -> Audio:
    """One channel at the file's own rate. Times are in seconds, and channels count from 1.

    An `AudioError` begins with `name`, which is by default the file's.
    """
    if name is None:
        name = source.name if isinstance(source, Path) else "audio"
    with _named_track(source, name) as track:
        if start is None and end is None:
            samples = _read_whole(track, max_seconds)
        else:
            samples = _read_stretch(source, track, start or 0.0, end, max_seconds)
        return _as_audio(samples, track, channel)


def decode_spans(
    path: Path, spans: Sequence[Span], *, name: str, channel: int | None
) -> Iterator[Audio]:
    """Spans of a file, given in order, from one pass through it."""
    with _named_track(path, name) as track:
        _check_length(track, round(total_seconds(spans) * track.rate), MAX_SECONDS)
        for samples in cut_spans(track.blocks(), track.rate, spans):
            yield _as_audio(samples, track, channel)


def file_seconds(path: Path) -> float:
    """A file's stated length or, if it states none, the length found by decoding it."""
    return _file_seconds(path, file_version(path))


@lru_cache(maxsize=64)
def _file_seconds(path: Path, version: object) -> float:
    with _named_track(path, path.name) as track:
        return (track.stated_samples or sum(map(len, track.blocks()))) / track.rate


def resample(audio: Audio, rate: int) -> Audio:
    if audio.rate == rate:
        return audio
    return Audio(soxr.resample(audio.samples, audio.rate, rate), rate)


def digest(audio: Audio, rest: Iterable[Audio] = ()) -> str:
    """SHA-256 of the rate and the samples. `rest` continues the audio."""
    state = hashlib.sha256(f"{audio.rate}\n".encode())
    for piece in chain([audio], rest):
        state.update(np.ascontiguousarray(piece.samples, "<f4").data)
    return state.hexdigest()


@contextmanager
def _named_track(source: Path | BinaryIO, name: str) -> Iterator[Track]:
    """Open a file's audio. Any failure is an AudioError whose message begins with `name`."""
    try:
        if isinstance(source, Path) and not stat.S_ISREG(source.stat().st_mode):
            raise AudioError("this is a folder or a device, not a file")
        opened = source.open("rb") if isinstance(source, Path) else nullcontext(source)
        with opened as file, open_track(file) as track:
            yield track
    except AudioError as error:
        raise AudioError(f"{name}: {error}") from error
    except FileNotFoundError as error:
        raise AudioError(f"{name}: the file was not found") from error
    except OSError as error:
        raise AudioError(f"{name}: the file cannot be read ({error.strerror})") from error


def _as_audio(samples: Array, track: Track, channel: int | None) -> Audio:
    if not np.isfinite([samples.min(initial=0), samples.max(initial=0)]).all():
        raise AudioError("some samples are not numbers (NaN or infinity); export it again")
    return Audio(one_channel(samples, channel), track.rate)


def _read_whole(track: Track, max_seconds: float) -> Array:
    samples = _read(track, 0, None, max_seconds)
    if not len(samples):
        raise AudioError("the file is empty: it has a header but no samples")
    stated = track.stated_samples
    if track.pads_end and stated and len(samples) - stated < _SLACK_SECONDS * track.rate:
        return samples[:stated]
    return samples


def _read_stretch(
    source: Path | BinaryIO, track: Track, start: float, end: float | None, max_seconds: float
) -> Array:
    """Seek in a lossless file. Decode any other whole, and cache it for the next stretch."""
    if start < 0 or (end is not None and end <= start):
        raise AudioError(f"start ({start:g} s) must be 0 or more, and before the end")
    first = round(start * track.rate)
    last = None if end is None else round(end * track.rate)
    if track.seeks_exactly and (stated := track.stated_samples):
        _check_within(stated / track.rate, start, end)
        return _read(track, first, min(last or stated, stated), max_seconds)
    if isinstance(source, Path):
        key = (source.absolute(), file_version(source), max_seconds)
        whole = _whole_files.get(key, lambda: _read_whole(track, max_seconds))
    else:
        whole = _read_whole(track, max_seconds)
    _check_within(len(whole) / track.rate, start, end)
    return whole[first:last].copy()


def _check_within(seconds: float, start: float, end: float | None) -> None:
    if start >= seconds:
        raise AudioError(f"start is {start:g} s, but the file is only {seconds:.2f} s long")
    if end is not None and end > seconds + _SLACK_SECONDS:
        raise AudioError(f"end is {end:g} s, but the file is only {seconds:.2f} s long")


def _read(track: Track, first: int, last: int | None, max_seconds: float) -> Array:
    """Samples `first` up to `last`, or to the end, of shape (samples, channels)."""
    expected = max((last or track.stated_samples or 0) - first, 0)
    _check_length(track, expected, max_seconds)
    samples, count = bytearray(), 0  # It grows in place, so nothing is in memory twice.
    for block in track.blocks(first):
        wanted = block if last is None else block[: expected - count]
        samples += wanted.tobytes()
        count += len(wanted)
        _check_length(track, count, max_seconds)
        if last is not None and count == expected:
            break
    if track.stated_samples and count < expected - _SLACK_SECONDS * track.rate:
        raise AudioError(
            f"the file is cut short: its header states {track.stated_samples / track.rate:.1f} s, "
            f"but the audio stops at {(first + count) / track.rate:.1f} s"
        )
    return np.frombuffer(samples, np.float32).reshape(-1, track.channels)


def _check_length(track: Track, count: int, max_seconds: float) -> None:
    if count > (max_seconds + _SLACK_SECONDS) * track.rate:
        raise AudioError(f"the audio is longer than the limit of {max_seconds:,g} s")
    budget = max(max_seconds * _SAMPLES_A_SECOND, _SAMPLES_ALWAYS_ALLOWED)
    if count * track.channels > budget + _SLACK_SECONDS * _SAMPLES_A_SECOND:
        raise AudioError(
            f"the audio is longer than the limit of {budget / track.rate / track.channels:,.0f} s "
            f"for {track.channels} channels at {track.rate} Hz"
        )
