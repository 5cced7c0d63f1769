"""Opens audio through FFmpeg, which may read only the file that it is given."""

import os
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import chain
from typing import BinaryIO

import av
from av.container import InputContainer

from engine.core.arrays import Array
from engine.core.errors import IsoglossError

FORMATS = "aac,aiff,amr,asf,au,caf,flac,matroska,mov,mp3,nistsphere,ogg,shn,w64,wav,wv"
"""FFmpeg's names for the containers that are read. None of them is a list of other files."""

RATES = range(4_000, 384_001)
_BLOCK = 1 << 16
_EXACT_LENGTH = {"aiff", "au", "flac", "mov", "nistsphere", "ogg", "wv"}
_EXACT_SEEK = {"aiff", "au", "flac", "nistsphere", "w64", "wav"}
_LONGEST_OGG_PAGE = 65_307  # Bytes 0-26 are the header, and byte 26 counts the segments.
_UNKNOWN_RIFF_SIZE = 0x7FFF0000  # Programs that write to a pipe put this or more for the size.

_decoding_lock = threading.Lock()
"""FFmpeg releases the GIL several times a packet. Packets are so small that threads which decode
at once would spend longer passing the GIL to and fro than decoding."""


class AudioError(IsoglossError):
    """A file cannot be read as audio."""


class Track:
    """The first audio stream of an open file."""

    def __init__(self, container: InputContainer) -> None:
        if not container.streams.audio:
            raise AudioError("the file has no audio track")
        self._container = container
        self._stream = stream = container.streams.audio[0]
        codec = stream.codec_context
        if codec is None:
            raise AudioError("the audio is in a coding that cannot be read; convert it to WAV")
        self.rate: int = codec.sample_rate
        self.channels: int = codec.layout.nb_channels
        if not self.rate or not self.channels:
            raise AudioError("the file holds no audio that can be decoded")
        if self.rate not in RATES:
            limits = f"{RATES[0]} to {RATES[-1]} Hz"
            raise AudioError(f"the sample rate is {self.rate} Hz, outside {limits}")
        format_name = container.format.name.split(",")[0]
        self.seeks_exactly = format_name in _EXACT_SEEK and codec.name.startswith(("pcm_", "flac"))
        """Whether decoding after a seek gives the same samples as decoding from the start."""
        self.stated_samples: int | None = None
        """The length, if the container states it exactly. None if it is only estimated."""
        is_exact = format_name in _EXACT_LENGTH or self.seeks_exactly
        if is_exact and stream.duration and stream.time_base:
            self.stated_samples = round(stream.duration * stream.time_base * self.rate)
        self.pads_end = codec.name == "vorbis"

    def blocks(self, first: int = 0) -> Iterator[Array]:
        """Float32 blocks of shape (samples, channels), from sample `first` to the end."""
        seeking = first > 0 and self.seeks_exactly
        if seeking:
            self._container.seek(first * av.time_base // self.rate)
        frames = self._frames()
        if (opening := next(frames, None)) is None:
            return
        position = round((opening.time or 0.0) * self.rate) if seeking else 0
        converter = av.AudioResampler(format="flt", threads=1)
        for batch in chain(self._batches(chain([opening], frames)), [None]):
            for frame in converter.resample(batch):
                block = frame.to_ndarray().reshape(-1, self.channels)
                yield block[max(first - position, 0) :]
                position += len(block)

    def _batches(self, frames: Iterator[av.AudioFrame]) -> Iterator[av.AudioFrame]:
        """Join frames, since converting many at once costs little more than converting one."""
        queue = av.AudioFifo()
        while True:
            with _decoding_lock:
                while queue.samples < _BLOCK and (frame := next(frames, None)):
                    frame.pts = None  # Otherwise the queue refuses a gap in the times.
                    queue.write(frame)
            if not (batch := queue.read()):
                return
            yield batch

    def _frames(self) -> Iterator[av.AudioFrame]:
        """Skip undecodable packets before and after the audio. One in the middle is an error."""
        last_time, broken = None, False
        for packet in self._container.demux(self._stream):
            try:
                frames = self._stream.decode(packet)
            except av.InvalidDataError:
                broken = last_time is not None
                continue
            if broken and frames and packet.size:
                raise AudioError(f"the audio is damaged {last_time:.1f} s in")
            for frame in frames:
                if (frame.sample_rate, frame.layout.nb_channels) != (self.rate, self.channels):
                    raise AudioError("the sample rate or the number of channels changes part way")
                last_time = frame.time or 0.0
                yield frame


@contextmanager
def open_track(file: BinaryIO) -> Iterator[Track]:
    """Open a seekable file by its content, whatever it is called."""
    _check_header_and_tail(file)
    options = {"format_whitelist": FORMATS, "protocol_whitelist": "none"}
    # Searching 32 packets of a WAV file for a hidden codec would take longer than decoding it.
    options["max_probe_packets"] = "1"
    try:
        container = av.open(_NamelessFile(file), "r", options=options, metadata_errors="ignore")
    except av.FFmpegError as error:
        raise AudioError(
            "the file is not audio in a known format (such as WAV, FLAC, MP3, Ogg, M4A, WebM or "
            "SPHERE), or its header is damaged"
        ) from error
    with container:
        try:
            yield Track(container)
        except (av.FFmpegError, ValueError) as error:
            raise AudioError("the audio is damaged or cut short") from error


class _NamelessFile:
    """Hides a file's name, since FFmpeg would take its extension as a hint."""

    def __init__(self, file: BinaryIO) -> None:
        self.read, self.tell, self._seek = file.read, file.tell, file.seek

    def seek(self, offset: int, whence: int) -> int:
        try:
            return self._seek(offset, whence)
        except (OSError, ValueError):  # A damaged header can point before the start.
            return -1


def _check_header_and_tail(file: BinaryIO) -> None:
    """Refuse files that FFmpeg would shorten without an error, or reject without a reason."""
    size = file.seek(0, os.SEEK_END)
    file.seek(0)
    header = file.read(1024)
    file.seek(max(size - _LONGEST_OGG_PAGE, 0))
    tail = file.read()
    file.seek(0)
    if not size:
        raise AudioError("the file is empty")
    if header.startswith(b"NIST_1A") and b"law,embedded-shorten" in header:
        raise AudioError(
            "the file is shorten-coded µ-law SPHERE, which cannot be read; convert it with the "
            "LDC's sph2pipe: sph2pipe -p -f wav IN.sph OUT.wav"
        )
    if header.startswith(b"RIFF") and header[8:12] == b"WAVE":
        stated = int.from_bytes(header[4:8], "little")
        if size + 1024 < stated < _UNKNOWN_RIFF_SIZE:
            raise AudioError(
                f"the file is cut short: it has {size:,} of the {stated + 8:,} bytes that its "
                "header states"
            )
    if header.startswith(b"OggS") and (last := tail.rfind(b"OggS\0")) >= 0:
        page = tail[last:]
        if len(page) < 27 or len(page) < 27 + page[26] + sum(page[27 : 27 + page[26]]):
            raise AudioError("the file is cut short: it stops in the middle of an Ogg page")
