"""Overlapping frames and their power spectra, a block at a time so that memory stays small."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import scipy.fft

from engine.compute.compiled import compiled
from engine.compute.device import ONE_CORE, Device
from engine.core.arrays import Array, DeviceArray
from engine.core.audio import Audio
from engine.core.errors import IsoglossError
from engine.frontend.frequency_warp import FrequencyWarp

KERNELS = Path(__file__).with_name("kernels.cu")
_FEWEST_TRANSFORMS = 1024


@dataclass(frozen=True, eq=False)
class Frames:
    """A recording seen as frames: frame t is `window` samples from sample t × `hop`.

    Samples are multiplied by `gain` as they are read, which spares a copy of the recording.
    """

    samples: DeviceArray
    rate: int
    window: int
    hop: int
    gain: float = 1.0
    device: Device = ONE_CORE
    piece: range | None = None
    """The indices of the frames to process. None means all."""
    vtln: FrequencyWarp | None = None
    """A warp that every analysis applies: `spectra` does, and so must a bank of filters."""

    @property
    def indices(self) -> range:
        return self.piece or range(1 + (len(self.samples) - self.window) // self.hop)

    def __len__(self) -> int:
        return len(self.indices)

    def span(self, seconds: float) -> int:
        """The odd number of frames that comes closest to a duration."""
        return int(seconds * self.rate / self.hop / 2 + 1e-6) * 2 + 1

    def on(self, device: Device) -> "Frames":
        return replace(self, samples=device.put(self.samples), device=device)

    def pieces(self) -> list["Frames"]:
        """Runs of frames that can be analysed in parallel: on a CPU, of 4,096 frames."""
        step = max(1, self.device.tile >> 7)
        return [replace(self, piece=self.indices[t : t + step]) for t in range(0, len(self), step)]

    def blocks(
        self, taper: Array, *, size: int | None = None, pre_emphasis: float = 0.0
    ) -> Iterator[DeviceArray]:
        """Yield (frames, size) blocks: frames mean-subtracted, pre-emphasised, tapered and padded.

        A taper of any length is centred on the frame. Each block overwrites the one before, and
        is small enough to stay in a CPU's cache beside its spectra.
        """
        size = size or len(taper)
        weights = self.device.put(taper.astype(np.float32))
        step = max(1, (self.device.tile >> 3) // size)
        buffer = self.device.xp.zeros((min(step, len(self)), size), np.float32)
        offset = (self.window - len(taper)) // 2
        for first in self.indices[::step]:
            block = buffer[: self.indices.stop - first]
            start = first * self.hop + offset
            if self.device.is_cpu:
                _cut(self.samples, start, self.hop, self.gain, pre_emphasis, weights, block)
            else:
                self._gather(start, pre_emphasis, weights, block)
            yield block

    def spectra(
        self, taper: Array, *, size: int, pre_emphasis: float = 0.0
    ) -> Iterator[DeviceArray]:
        """Yield (frames, size / 2 + 1) blocks of power spectra."""
        for block in self.blocks(taper, size=size, pre_emphasis=pre_emphasis):
            if self.device.is_cpu:
                power = _power(scipy.fft.rfft(block).view(np.float32))
            else:
                # Each shape needs a cuFFT plan of its own, so blocks are padded to a few sizes.
                spare = transform_size(max(len(block), _FEWEST_TRANSFORMS)) - len(block)
                xp = self.device.xp
                spectrum = xp.fft.rfft(xp.pad(block, ((0, spare), (0, 0))))[: len(block)]
                power = spectrum.real**2 + spectrum.imag**2
            yield self.vtln.spectra(power, self.rate, self.device) if self.vtln else power

    def _gather(self, start: int, emphasis: float, taper: DeviceArray, out: DeviceArray) -> None:
        """The GPU's form of `_cut`, in whole-array operations."""
        xp, width = self.device.xp, min(len(taper), len(self.samples))
        begins = xp.clip(start + self.hop * xp.arange(len(out)), 0, len(self.samples) - width)
        pieces = self.samples[begins[:, None] + xp.arange(width)]
        pieces = (pieces - pieces[:, :1]) * np.float32(self.gain)
        offsets = pieces.mean(axis=1, keepdims=True) * np.float32(1 - emphasis)
        pieces[:, 1:] -= np.float32(emphasis) * pieces[:, :-1]
        out[:, :width] = (pieces - offsets) * taper[:width]


def frame(audio: Audio, *, window: int, hop: int) -> Frames:
    """Frame a recording, with the gain that brings its peak to 1."""
    samples = np.ascontiguousarray(audio.samples, dtype=np.float32)
    peak = max(float(samples.max(initial=0)), -float(samples.min(initial=0)))
    if not np.isfinite(peak):
        raise IsoglossError("The audio holds samples that are not finite numbers.")
    return Frames(samples, audio.rate, window, hop, 1 / peak if peak > 1e-30 else 1.0)


def end_to_end(recordings: Sequence[Frames], *, gap: int) -> tuple[Frames, Array]:
    """One signal of several recordings at their gains, and the number of each one's first frame.

    Each starts at zero on a frame's boundary, after at least `gap` samples of silence.
    """
    if len(recordings) == 1:
        return recordings[0], np.zeros(1, np.int64)
    hop = recordings[0].hop
    silence = gap // hop + 1
    lengths = np.array([-(-len(frames.samples) // hop) for frames in recordings])
    firsts = np.cumsum(lengths + silence) - lengths
    samples = np.zeros((firsts[-1] + lengths[-1]) * hop, np.float32)
    for frames, first in zip(recordings, firsts, strict=True):
        place = samples[first * hop :][: len(frames.samples)]
        np.multiply(frames.samples - frames.samples[0], np.float32(frames.gain), out=place)
    return replace(recordings[0], samples=samples, gain=1.0), firsts


def transform_size(samples: int) -> int:
    """The smallest power of two that is at least `samples`."""
    return 1 << (samples - 1).bit_length()


@compiled
def _cut(
    samples: Array, start: int, hop: int, gain: float, emphasis: float, taper: Array, out: Array
) -> None:
    width = len(taper)
    scale, alpha = np.float32(gain), np.float32(emphasis)
    centred = np.empty(width, np.float32)
    for t in range(len(out)):
        # A taper that would overhang the recording slides back inside it.
        begin = max(0, min(start + t * hop, len(samples) - width))
        piece = samples[begin : begin + width]
        row = out[t]
        total = np.float32(0)
        for n in range(len(piece)):
            # Differences from the first sample make a constant signal exactly zero.
            centred[n] = (piece[n] - piece[0]) * scale
            total += centred[n]
        offset = total / np.float32(len(piece)) * (np.float32(1) - alpha)
        row[0] = -offset * taper[0]
        for n in range(len(piece) - 1):
            row[n + 1] = (centred[n + 1] - alpha * centred[n] - offset) * taper[n + 1]


@compiled
def _power(pairs: Array) -> Array:
    out = np.empty((pairs.shape[0], pairs.shape[1] // 2), np.float32)
    flat, power = pairs.reshape(-1), out.reshape(-1)
    for k in range(len(power)):
        power[k] = flat[2 * k] * flat[2 * k] + flat[2 * k + 1] * flat[2 * k + 1]
    return out
