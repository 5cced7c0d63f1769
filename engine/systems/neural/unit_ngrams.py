"""PRLM with no phone recogniser: the tokens are units that are learned from an encoder's frames.

§10.3 suggests that a recogniser serves as an abstract tokeniser, so its symbols need not be phones.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Annotated, Any

import numpy as np
from pydantic import Field

from engine.analysis.encoders.encoder import FRAME_SECONDS
from engine.analysis.scheduler import Input, Request, Scheduler
from engine.analysis.speech import Speech
from engine.classifiers.linear import check_kernel_size
from engine.compute.device import Device
from engine.core.stored import stored
from engine.corpus.recording import Recording
from engine.phonetics.tiers import Tier
from engine.systems.neural.base import EncoderSystem
from engine.systems.neural.learned_units import LearnedUnits, learn_units
from engine.systems.phonetic.prlm import NgramSystem, Tokeniser
from engine.systems.training_set import Pool


@stored("unit-tokeniser")
@dataclass(frozen=True)
class UnitTokeniser(Tokeniser):
    """Each frame takes its nearest unit, and a run of one unit is one token, as a phone is."""

    units: LearnedUnits
    kind = "units"
    slow_step = "encoding"

    def batched(self, speech: Speech, device: Device) -> Sequence[Request]:
        return self.units.encoded.batched(speech, device)

    def tier(self, speech: Speech, scheduler: Scheduler) -> Tier:
        encoding = scheduler.get(self.units.encoded, speech)
        if len(encoding.frames) < 2:  # Less its own mean, a single frame is zero.
            return Tier()
        nearest, steps = self.units.nearest(encoding), encoding.positions
        changes = np.flatnonzero((np.diff(nearest) != 0) | (np.diff(steps) > 1))
        firsts, lasts = np.r_[0, changes + 1], np.r_[changes, len(steps) - 1]
        starts, ends = steps[firsts] * FRAME_SECONDS, (steps[lasts] + 1) * FRAME_SECONDS
        return Tier.of(zip(starts.tolist(), ends.tolist(), map(str, nearest[firsts]), strict=True))


@dataclass(frozen=True, kw_only=True)
class PrlmUnits(NgramSystem, EncoderSystem):
    units: Annotated[int, Field(ge=2, le=1024)] = 64
    """The default is about as many as the thesis's largest recogniser has phones."""

    def require(self, recordings: Sequence[Recording]) -> None:
        check_kernel_size(recordings)
        super().require(recordings)

    def slow_inputs(self, speech: Sequence[Speech], scheduler: Scheduler) -> Sequence[Input[Any]]:
        return [self.pooler(scheduler).encoded]

    def tokeniser_for(self, pool: Pool) -> UnitTokeniser:
        return UnitTokeniser(learn_units(pool, self.pooler(pool.scheduler).encoded, self.units))
