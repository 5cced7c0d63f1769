"""The inputs that pretrained speech recognisers give: transcripts, the language and CTC tokens."""

from dataclasses import dataclass
from typing import TypeVar

import numpy as np

from engine.analysis.conditioning import RATE, band, conditioned, windows
from engine.analysis.encoders import loading
from engine.analysis.encoders.encoder import VERSION, WINDOW_SECONDS, NetworkOutput, pieces
from engine.analysis.scheduler import Scheduler
from engine.analysis.speech import Speech
from engine.core.arrays import Arrays
from engine.frontend.settings import FrontEnd
from engine.phonetics.tiers import Tier

T = TypeVar("T")


@dataclass(frozen=True)
class _RecogniserOutput(NetworkOutput[T]):
    model: str
    front_end: FrontEnd

    def cache_key(self) -> object:
        return VERSION, loading.identity(self.model), band(self.front_end)


class RecognisedText(_RecogniserOutput[str]):
    """The English words that a Whisper model recognises."""

    name = "transcript"

    def arrays(self, speech: Speech, scheduler: Scheduler) -> Arrays:
        network = loading.load("transcriber", self.model, scheduler.device)
        samples = conditioned(scheduler.audio(speech), self.front_end)
        text = " ".join(scheduler.device.map(network, pieces(samples)))
        return {"text": np.frombuffer(text.encode(), np.uint8)}

    def unpack(self, arrays: Arrays) -> str:
        return arrays["text"].tobytes().decode()


class SoundsEnglish(_RecogniserOutput[bool]):
    """Whether a Whisper model identifies the first 30 s as English."""

    name = "english"

    def arrays(self, speech: Speech, scheduler: Scheduler) -> Arrays:
        network = loading.load("transcriber", self.model, scheduler.device)
        samples = conditioned(scheduler.audio(speech), self.front_end)
        return {"english": np.array([network.is_english(samples[: int(WINDOW_SECONDS * RATE)])])}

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

    def arrays(self, speech: Speech, scheduler: Scheduler) -> Arrays:
        network = loading.load("ctc", self.model, scheduler.device, self.fingerprint, self.revision)
        samples = conditioned(scheduler.audio(speech), self.front_end)
        return Tier.of(
            (first / RATE + start, first / RATE + end, token)
            for first, last in windows(samples, WINDOW_SECONDS)
            for start, end, token in network(samples[first:last])
        ).pack("tokens")

    def unpack(self, arrays: Arrays) -> Tier:
        return Tier.unpack(arrays, "tokens")
