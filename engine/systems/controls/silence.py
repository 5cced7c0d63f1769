"""The silence control: telling labels apart by the room, microphone and noise, without speech."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from engine.analysis.scheduler import CachedInput, Scheduler
from engine.analysis.speech import Speech
from engine.classifiers.discriminant import fit_gaussians
from engine.classifiers.linear import Linear
from engine.core.arrays import Array, Arrays
from engine.frontend import features, silence
from engine.frontend.settings import FrontEnd
from engine.systems.protocol import Abstainer, Scorer, System
from engine.systems.training_set import TrainingSet


@dataclass(frozen=True)
class SilenceProfile(CachedInput[Array]):
    """A description of a recording's pauses. NaN where it has too little silence."""

    front_end: FrontEnd
    name = "silence"
    large = False

    def cache_key(self) -> object:
        return features.VERSION, self.front_end

    def arrays(self, speech: Speech, scheduler: Scheduler) -> Arrays:
        audio = scheduler.audio(speech, self.front_end.rate)
        profile = silence.silence_profile(audio, self.front_end)
        return {"profile": np.full(silence.LENGTH, np.nan) if profile is None else profile}

    def unpack(self, arrays: Arrays) -> Array:
        return arrays["profile"]


@dataclass(frozen=True)
class SilenceControl(System):
    """It is never fused, and no model file holds it."""

    front_end: FrontEnd
    family = "control"

    def quick_inputs(self) -> list[SilenceProfile]:
        return [SilenceProfile(self.front_end)]

    def fit(self, training: TrainingSet) -> Scorer:
        profile = SilenceProfile(self.front_end)
        profiles = np.stack(training.scheduler.map(profile, training.speech))
        known, labels = np.isfinite(profiles[:, 0]), len(training.labels)
        if known.sum() <= labels:
            return Abstainer(labels)
        spread = np.maximum(profiles[known].std(axis=0), 1e-3)
        gaussians = fit_gaussians(profiles[known] / spread, training.truth[known], labels)
        return SilenceScorer(
            profile, Linear(gaussians.weights / spread[:, None], gaussians.offsets)
        )


@dataclass(frozen=True, eq=False)
class SilenceScorer(Scorer):
    profile: SilenceProfile
    gaussians: Linear

    def score(self, speech: Sequence[Speech], scheduler: Scheduler) -> Array:
        return self.gaussians.score(np.stack(scheduler.map(self.profile, speech)))
