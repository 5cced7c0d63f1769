"""A pretrained encoder's settings, and the frames that it gives for some speech."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Annotated, Self, TypeVar

import numpy as np
from pydantic import Field

from engine.analysis.conditioning import RATE, STEP, band, conditioned, spoken_steps, windows
from engine.analysis.encoders import loading
from engine.analysis.scheduler import BatchedCachedInput, Request, Scheduler
from engine.analysis.speech import Speech
from engine.compute.device import Device
from engine.core.arrays import Array, Arrays
from engine.core.errors import IsoglossError
from engine.core.stored import stored
from engine.frontend.settings import FrontEnd

T = TypeVar("T")

VERSION = 3
"""Raise this whenever the same audio, model and layer would give other frames."""
FRAME_SECONDS = STEP / RATE
WINDOW_SECONDS = 30.0

_DEFAULT_DEPTH = 0.75
_LONGEST_FRESH_CUT = 5.0
"""Seconds. With more than this, a network hardly misses the audio around a cut."""


@dataclass(frozen=True, kw_only=True)
class EncoderSettings:
    """A recipe's `[encoder]` table."""

    model: Annotated[str, Field(min_length=1)] = "openai/whisper-small"
    layers: tuple[Annotated[int, Field(ge=1)], ...] = ()
    """Counted from 1. The default is the layer three quarters of the way up."""
    recogniser: Annotated[str, Field(min_length=1)] = "openai/whisper-base"
    """The Whisper model that writes a transcript where there is none."""
    pauses: bool = False
    """Whether pauses are encoded too."""
    high_hz: Annotated[float, Field(ge=500, le=RATE / 2)] | None = None
    """The top of the band that it hears, in place of the front end's."""

    def require(self) -> None:
        """Check what can be checked without loading the weights."""
        self._check_layers(loading.depth(self.model))

    def _check_layers(self, depth: int) -> None:
        if self.layers and max(self.layers) > depth:
            raise IsoglossError(
                f"The recipe's encoder.layers asks for layer {max(self.layers)}, but {self.model} "
                f"has {depth} layers. Choose from 1 to {depth}."
            )

    def pinned(self, device: Device) -> "PinnedEncoder":
        """Load the model, and record which weights and layers these settings stand for."""
        network = loading.load("layers", self.model, device)
        self._check_layers(network.depth)
        layers = set(self.layers) or {max(1, round(_DEFAULT_DEPTH * network.depth))}
        return PinnedEncoder(
            model=loading.resolved(self.model),
            fingerprint=network.fingerprint,
            layers=tuple(sorted(layers)),
            recogniser=loading.resolved(self.recogniser),
            revision=network.revision,
            pauses=self.pauses,
            high_hz=self.high_hz,
        )


@stored("encoder", {2: lambda old: old | {"revision": None, "pauses": True, "high_hz": None}})
@dataclass(frozen=True, kw_only=True)
class PinnedEncoder:
    """The exact weights and layers that a model was trained with, and what they heard."""

    model: str
    fingerprint: str
    layers: tuple[int, ...]
    recogniser: str
    revision: str | None
    """The hub's commit. A folder has none."""
    pauses: bool
    high_hz: float | None


@dataclass(frozen=True, eq=False)
class Encoding:
    frames: Array
    """(frames, layers × width) float32. In each layer, a frame's mean square is 1.

    Unscaled, a transformer's few attention-sink frames, fifty times the size of the rest, would
    swamp any mean.
    """
    positions: Array
    """(frames,): which 40 ms of the speech each frame is, in order."""

    def rows_at(self, seconds: Array) -> Array:
        """Times in the speech as fractional rows of `frames`. A pause takes up no rows."""
        steps = seconds / FRAME_SECONDS
        first, after = (np.searchsorted(self.positions, steps // 1 + k) for k in (0, 1))
        return np.asarray(first + (after - first) * (steps % 1))

    def cut(self, start: float, end: float) -> Self:
        first, last = round(start / FRAME_SECONDS), round(end / FRAME_SECONDS)
        rows = slice(*np.searchsorted(self.positions, [first, last]))
        return replace(self, frames=self.frames[rows], positions=self.positions[rows] - first)


class NetworkOutput(BatchedCachedInput[T]):
    """What a network gives for some speech. A card is given many recordings at once."""

    def batched(self, speech: Speech, device: Device) -> Sequence[Request]:
        return [(self, speech)] if device.gpu_allowed and loading.on_card(device) else []

    def precisions(self, device: Device) -> list[str]:
        """A cluster's workers may compute in another type than the machine that reads them."""
        own = loading.precision(device)
        return (
            [own, *sorted({"float32", "float16", "bfloat16"} - {own})] if device.cluster else [own]
        )


@stored("encoded-frames")
@dataclass(frozen=True)
class EncodedFrames(NetworkOutput[Encoding]):
    """The speech is encoded with its pauses cut out, unless the encoder is set to keep them.

    A frame depends on all the audio in its window. So a short cut is encoded afresh, as a clip of
    that length would be, and only calibration's longer cuts are sliced from their recordings.
    """

    encoder: PinnedEncoder
    front_end: FrontEnd
    name = "encoded"
    slow_step = "encoding"

    @property
    def _encoder_front_end(self) -> FrontEnd:
        """A front end with the band that the encoder hears."""
        if (high_hz := self.encoder.high_hz) is None:
            return self.front_end
        return replace(self.front_end, rate=RATE, high_hz=high_hz)

    def cache_key(self) -> object:
        encoder = self.encoder
        weights = loading.identity(encoder.model), encoder.fingerprint, encoder.layers
        return VERSION, weights, band(self._encoder_front_end), encoder.pauses

    def batched(self, speech: Speech, device: Device) -> Sequence[Request]:
        return super().batched(_sliced_from(speech) or speech, device)

    def compute(self, speech: Speech, scheduler: Scheduler) -> Encoding:
        if (whole := _sliced_from(speech)) and speech.span:
            return scheduler.get(self, whole).cut(*speech.span)
        return super().compute(speech, scheduler)

    def arrays_of_each(self, speech: Sequence[Speech], scheduler: Scheduler) -> list[Arrays]:
        encoder, device = self.encoder, scheduler.device
        network = loading.load(
            "layers", encoder.model, device, encoder.fingerprint, encoder.revision
        )
        heard = list(device.map(partial(self._heard, scheduler), speech))
        encoded = by_windows(
            lambda pieces: network.frames(pieces, encoder.layers, device),
            [samples for samples, _ in heard],
        )
        return [
            {"frames": np.concatenate(list(frames.values())), "positions": positions}
            for frames, (_, positions) in zip(encoded, heard, strict=True)
        ]

    def _heard(self, scheduler: Scheduler, speech: Speech) -> tuple[Array, Array]:
        """The samples to encode, and which 40 ms of the speech each 40 ms of them is."""
        samples = conditioned(scheduler.audio(speech), self._encoder_front_end)
        positions = np.arange(-(-len(samples) // STEP))
        # Where the detector finds no speech, as in a very narrow band, everything is encoded.
        if not (self.encoder.pauses or speech.noisy) and (spoken := spoken_steps(samples)).any():
            positions = np.flatnonzero(spoken)
            samples = samples[: len(spoken) * STEP].reshape(-1, STEP)[spoken].ravel()
        return samples, positions.astype(np.int32)

    def unpack(self, arrays: Arrays) -> Encoding:
        frames = arrays["frames"].astype(np.float32)
        for layer in np.hsplit(frames, len(self.encoder.layers)):
            layer /= np.sqrt((layer * layer).mean(axis=1, keepdims=True) + 1e-9)
        return Encoding(frames, arrays["positions"])


def _sliced_from(speech: Speech) -> Speech | None:
    return speech.whole if speech.span and speech.seconds > _LONGEST_FRESH_CUT else None


def by_windows(
    network: Callable[[list[Array]], list[T]], signals: Sequence[Array]
) -> list[dict[int, T]]:
    """Call a network once, on all the signals in pieces that it can take.

    Returns each signal's results in order, keyed by the first sample of their piece.
    """
    spans = [windows(samples, WINDOW_SECONDS) for samples in signals]
    pieces = [s[first:last] for s, own in zip(signals, spans, strict=True) for first, last in own]
    results = iter(network(pieces))
    return [{first: next(results) for first, _ in own} for own in spans]
