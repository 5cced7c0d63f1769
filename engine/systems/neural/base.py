"""The settings common to the systems that are built on a pretrained encoder."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Self

from engine.analysis.bandwidth import Bandwidth
from engine.analysis.encoders.encoder import EncoderSettings
from engine.analysis.scheduler import Input, Scheduler
from engine.analysis.speech import Speech
from engine.corpus.recording import Recording
from engine.frontend.settings import FrontEnd
from engine.systems.neural.pooled import PooledFrames
from engine.systems.protocol import System


@dataclass(frozen=True, kw_only=True)
class EncoderSystem(System):
    front_end: FrontEnd = field(default_factory=FrontEnd)
    encoder: EncoderSettings = field(default_factory=EncoderSettings)

    family = "neural"
    pretrained = True

    def require(self, recordings: Sequence[Recording]) -> None:
        self.encoder.require()

    def quick_inputs(self) -> list[Bandwidth]:
        return [Bandwidth()]

    def slow_inputs(self, speech: Sequence[Speech], scheduler: Scheduler) -> Sequence[Input[Any]]:
        return [self.pooler(scheduler)]

    def pooler(self, scheduler: Scheduler) -> PooledFrames:
        return PooledFrames(self.encoder.pinned(scheduler.device), self.front_end)

    def widened(self, high_hz: float) -> Self:
        """A band that the recipe chose is kept."""
        front_end = self.front_end
        if self.encoder.high_hz or front_end.high_hz or front_end.band[1] != FrontEnd().band[1]:
            return self
        return replace(self, encoder=replace(self.encoder, high_hz=high_hz))
