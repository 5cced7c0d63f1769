"""The inputs that pretrained speech recognisers give: transcripts, the language and CTC tokens."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import TypeVar

import numpy as np

from engine.analysis.conditioning import RATE, band, conditioned
from engine.analysis.encoders import loading
from engine.analysis.encoders.encoder import VERSION, WINDOW_SECONDS, NetworkOutput, by_windows
from engine.analysis.scheduler import Scheduler
from engine.analysis.speech import Speech
from engine.core.arrays import Array, Arrays
from engine.frontend.settings import FrontEnd
from engine.phonetics.tiers import Tier

T = TypeVar("T")


@dataclass(frozen=True)
class _RecogniserOutput(NetworkOutput[T]):
    model: str
    front_end: FrontEnd

    def cache_key(self) -> object:
        return VERSION, loading.identity(self.model), band(self.front_end)

    def _signals(self, speech: Sequence[Speech], scheduler: Scheduler) -> list[Array]:
        def signal(item: Speech) -> Array:
            return conditioned(scheduler.audio(item), self.front_end)

        return list(scheduler.device.map(signal, speech))


class RecognisedText(_RecogniserOutput[str]):
    """The English words that a Whisper model recognises."""

    name = "transcript"

    def arrays_of_each(self, speech: Sequence[Speech], scheduler: Scheduler) -> list[Arrays]:
        network = loading.load("transcriber", self.model, scheduler.device)
        transcribe = partial(network.transcripts, device=scheduler.device)
        return [
            {"text": np.frombuffer(" ".join(texts.values()).encode(), np.uint8)}
            for texts in by_windows(transcribe, self._signals(speech, scheduler))
        ]

    def unpack(self, arrays: Arrays) -> str:
        return arrays["text"].tobytes().decode()


class SoundsEnglish(_RecogniserOutput[bool]):
    """Whether a Whisper model identifies the first 30 s as English."""

    name = "english"

    def arrays_of_each(self, speech: Sequence[Speech], scheduler: Scheduler) -> list[Arrays]:
        network = loading.load("transcriber", self.model, scheduler.device)
        return [
            {"english": np.array([network.is_english(samples[: int(WINDOW_SECONDS * RATE)])])}
            for samples in self._signals(speech, scheduler)
        ]

    def unpack(self, arrays: Arrays) -> bool:
        return bool(arrays["english"][0])


@dataclass(frozen=True)
class CtcTokens(_RecogniserOutput[Tier]):
    """The tokens on a CTC model's best path."""

    fingerprint: str | None = None
    revision: str | None = None
    name = "ctc"

    def cache_key(self) -> object:
        return super().cache_key(), self.fingerprint

    def arrays_of_each(self, speech: Sequence[Speech], scheduler: Scheduler) -> list[Arrays]:
        network = loading.load("ctc", self.model, scheduler.device, self.fingerprint, self.revision)
        recognise = partial(network.tokens, device=scheduler.device)
        return [
            Tier.of(
                (first / RATE + start, first / RATE + end, token)
                for first, tokens in windows.items()
                for start, end, token in tokens
            ).pack("tokens")
            for windows in by_windows(recognise, self._signals(speech, scheduler))
        ]

    def unpack(self, arrays: Arrays) -> Tier:
        return Tier.unpack(arrays, "tokens")
