"""What pretrained models make of a recording of any length, computed once."""

from dataclasses import dataclass
from typing import Annotated

import numpy as np
from pydantic import Field

from engine.analysis.conditioning import RATE, band, heard, windows
from engine.analysis.encoders import loading
from engine.analysis.speech import Speech
from engine.compute.device import Device
from engine.core.arrays import Array, Arrays
from engine.core.errors import IsoglossError
from engine.core.stored import stored
from engine.frontend.settings import FrontEnd
from engine.phonetics.tiers import Tier

VERSION = 1
"""Rises whenever the same audio, model and layer would give other frames."""
FRAME_SECONDS = 0.04

_WINDOW_SECONDS = 30.0
_USUAL_DEPTH = 0.75


@dataclass(frozen=True, kw_only=True)
class Encoder:
    """The recipe's table of this name."""

    model: Annotated[str, Field(min_length=1)] = "openai/whisper-small"
    layers: tuple[Annotated[int, Field(ge=1)], ...] = ()
    """Counted from 1. With none, the one three quarters of the way up."""
    recogniser: Annotated[str, Field(min_length=1)] = "openai/whisper-base"
    """The Whisper model that writes a transcript where there is none."""

    def require(self) -> None:
        """What can be checked without loading the weights."""
        self._check_layers(loading.depth(self.model))

    def _check_layers(self, depth: int) -> None:
        if self.layers and max(self.layers) > depth:
            raise IsoglossError(
                f"The recipe's encoder.layers asks for layer {max(self.layers)}, but {self.model} "
                f"has {depth} layers. Choose from 1 to {depth}."
            )

    def pinned(self, device: Device) -> "PinnedEncoder":
        network = loading.load("layers", self.model, device)
        self._check_layers(network.depth)
        return PinnedEncoder(
            model=loading.resolved(self.model),
            fingerprint=network.fingerprint,
            layers=tuple(sorted(set(self.layers) or {max(1, round(_USUAL_DEPTH * network.depth))})),
            recogniser=loading.resolved(self.recogniser),
        )


@stored("encoder")
@dataclass(frozen=True, kw_only=True)
class PinnedEncoder:
    """An encoder as a trained model keeps it: these layers of these weights."""

    model: str
    fingerprint: str
    layers: tuple[int, ...]
    recogniser: str

    def frames(self, speech: Speech, front_end: FrontEnd, device: Device) -> list[Array]:
        """For each layer, (frames of 40 ms, width) float32, each frame with a mean square of 1.

        A transformer makes a few frames fifty times the size of the rest, to park its attention
        on, and those would swamp any mean.
        """
        with speech.alone("encoded"):
            layers = [own.astype(np.float32) for own in self._frames(speech, front_end, device)]
        return [own / np.sqrt((own * own).mean(axis=1, keepdims=True) + 1e-9) for own in layers]

    def _frames(self, speech: Speech, front_end: FrontEnd, device: Device) -> list[Array]:
        """A cut is always encoded afresh: each frame of the whole has attended to all the rest."""
        name = loading.identity(self.model)
        keys = [(VERSION, name, self.fingerprint, band(front_end), n) for n in self.layers]
        found = [speech.recall("encoded", key) for key in keys]
        if all(found):
            return [one["frames"] for one in found if one]
        network = loading.load("layers", self.model, device, self.fingerprint)
        pieces = _pieces(heard(speech, front_end))
        parts = device.map(lambda piece: network(piece, self.layers), pieces)
        layers = [np.concatenate(own) for own in zip(*parts, strict=True)]
        for key, frames in zip(keys, layers, strict=True):
            speech.keep("encoded", key, {"frames": frames})
        return layers

    def transcript(self, speech: Speech, front_end: FrontEnd, device: Device) -> str:
        def transcribe() -> Arrays:
            network = loading.load("transcriber", self.recogniser, device)
            parts = device.map(network, _pieces(heard(speech, front_end)))
            return {"text": np.frombuffer(" ".join(parts).encode(), np.uint8)}

        key = (VERSION, loading.identity(self.recogniser), band(front_end))
        return speech.cached("transcript", key, transcribe)["text"].tobytes().decode()

    def hears_english(self, speech: Speech, front_end: FrontEnd, device: Device) -> bool:
        def listen() -> Arrays:
            network = loading.load("transcriber", self.recogniser, device)
            opening = heard(speech, front_end)[: int(_WINDOW_SECONDS * RATE)]
            return {"english": np.array([network.is_english(opening)])}

        key = (VERSION, loading.identity(self.recogniser), band(front_end))
        return bool(speech.cached("english", key, listen)["english"][0])


def ctc_tokens(
    model: str, fingerprint: str | None, speech: Speech, front_end: FrontEnd, device: Device
) -> Tier:
    if speech.whole and speech.span:
        return ctc_tokens(model, fingerprint, speech.whole, front_end, device).cut(*speech.span)

    def decode() -> Arrays:
        network, samples = loading.load("ctc", model, device, fingerprint), heard(speech, front_end)
        return Tier.of(
            (a / RATE + start, a / RATE + end, token)
            for a, b in windows(samples, _WINDOW_SECONDS)
            for start, end, token in network(samples[a:b])
        ).pack("tokens")

    key = (VERSION, loading.identity(model), band(front_end))
    return Tier.unpack(speech.cached("ctc", key, decode), "tokens")


def _pieces(samples: Array) -> list[Array]:
    return [samples[a:b] for a, b in windows(samples, _WINDOW_SECONDS)]
