"""The inputs that pretrained models give: encoded frames, transcripts and CTC tokens."""

from dataclasses import dataclass
from typing import Annotated, TypeVar

import numpy as np
from pydantic import Field

from engine.analysis.conditioning import RATE, band, conditioned, windows
from engine.analysis.encoders import loading
from engine.analysis.scheduler import CachedInput, Scheduler
from engine.analysis.speech import Speech
from engine.compute.device import Device
from engine.core.arrays import Array, Arrays
from engine.core.errors import IsoglossError
from engine.core.stored import stored
from engine.frontend.settings import FrontEnd
from engine.phonetics.tiers import Tier

T = TypeVar("T")

VERSION = 1
"""Raise this whenever the same audio, model and layer would give other frames."""
FRAME_SECONDS = 0.04

_WINDOW_SECONDS = 30.0
_DEFAULT_DEPTH = 0.75


@dataclass(frozen=True, kw_only=True)
class EncoderSettings:
    """A recipe's `[encoder]` table."""

    model: Annotated[str, Field(min_length=1)] = "openai/whisper-small"
    layers: tuple[Annotated[int, Field(ge=1)], ...] = ()
    """Counted from 1. The default is the layer three quarters of the way up."""
    recogniser: Annotated[str, Field(min_length=1)] = "openai/whisper-base"
    """The Whisper model that writes a transcript where there is none."""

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
        )


@stored("encoder")
@dataclass(frozen=True, kw_only=True)
class PinnedEncoder:
    """The exact weights and layers that a model was trained with."""

    model: str
    fingerprint: str
    layers: tuple[int, ...]
    recogniser: str


@dataclass(frozen=True)
class EncodedFrames(CachedInput[Array]):
    """(frames of 40 ms, layers × width) float32. In each layer, a frame's mean square is 1.

    Unscaled, a transformer's few attention-sink frames, fifty times the size of the rest, would
    swamp any mean. A cut is encoded afresh, because the whole's frames depend on all its audio.
    """

    encoder: PinnedEncoder
    front_end: FrontEnd
    name = "encoded"
    slow_step = "encoding"

    def cache_key(self) -> object:
        model = loading.identity(self.encoder.model)
        return VERSION, model, self.encoder.fingerprint, band(self.front_end), *self.encoder.layers

    def arrays(self, speech: Speech, scheduler: Scheduler) -> Arrays:
        encoder, device = self.encoder, scheduler.device
        network = loading.load("layers", encoder.model, device, encoder.fingerprint)
        pieces = _pieces(conditioned(scheduler.audio(speech), self.front_end))
        encoded = device.map(lambda piece: np.hstack(network(piece, encoder.layers)), pieces)
        return {"frames": np.concatenate(list(encoded))}

    def unpack(self, arrays: Arrays) -> Array:
        frames = arrays["frames"].astype(np.float32)
        for layer in np.hsplit(frames, len(self.encoder.layers)):
            layer /= np.sqrt((layer * layer).mean(axis=1, keepdims=True) + 1e-9)
        return frames


@dataclass(frozen=True)
class _RecogniserOutput(CachedInput[T]):
    model: str
    front_end: FrontEnd

    def cache_key(self) -> object:
        return VERSION, loading.identity(self.model), band(self.front_end)


class RecognisedText(_RecogniserOutput[str]):
    """The English words that a Whisper model recognises."""

    name = "transcript"

    def arrays(self, speech: Speech, scheduler: Scheduler) -> Arrays:
        network = loading.load("transcriber", self.model, scheduler.device)
        pieces = _pieces(conditioned(scheduler.audio(speech), self.front_end))
        text = " ".join(scheduler.device.map(network, pieces))
        return {"text": np.frombuffer(text.encode(), np.uint8)}

    def unpack(self, arrays: Arrays) -> str:
        return arrays["text"].tobytes().decode()


class SoundsEnglish(_RecogniserOutput[bool]):
    """Whether a Whisper model identifies the first 30 s as English."""

    name = "english"

    def arrays(self, speech: Speech, scheduler: Scheduler) -> Arrays:
        network = loading.load("transcriber", self.model, scheduler.device)
        samples = conditioned(scheduler.audio(speech), self.front_end)
        return {"english": np.array([network.is_english(samples[: int(_WINDOW_SECONDS * RATE)])])}

    def unpack(self, arrays: Arrays) -> bool:
        return bool(arrays["english"][0])


@dataclass(frozen=True)
class CtcTokens(_RecogniserOutput[Tier]):
    """The tokens on a CTC model's best path."""

    fingerprint: str | None = None
    name = "ctc"

    def arrays(self, speech: Speech, scheduler: Scheduler) -> Arrays:
        network = loading.load("ctc", self.model, scheduler.device, self.fingerprint)
        samples = conditioned(scheduler.audio(speech), self.front_end)
        return Tier.of(
            (first / RATE + start, first / RATE + end, token)
            for first, last in windows(samples, _WINDOW_SECONDS)
            for start, end, token in network(samples[first:last])
        ).pack("tokens")

    def unpack(self, arrays: Arrays) -> Tier:
        return Tier.unpack(arrays, "tokens")


def _pieces(samples: Array) -> list[Array]:
    return [samples[first:last] for first, last in windows(samples, _WINDOW_SECONDS)]
