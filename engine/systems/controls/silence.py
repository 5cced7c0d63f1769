"""The silence control: telling labels apart by the room, microphone and noise, without speech."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from engine.analysis.speech import Speech
from engine.classifiers.discriminant import fit_gaussians
from engine.classifiers.linear import Linear
from engine.core.arrays import Array, Arrays
from engine.core.progress import Progress
from engine.frontend import features, silence
from engine.frontend.settings import FrontEnd
from engine.systems.protocol import Training, Workspace


@dataclass(frozen=True)
class Silence:
    """It is never fused, and no model file holds it."""

    front_end: FrontEnd

    family: ClassVar[str] = "control"
    pretrained: ClassVar[bool] = False
    text: ClassVar[bool] = False

    def profile(self, speech: Speech) -> Array:
        """NaN where the recording has too little silence to describe."""

        def measure() -> Arrays:
            found = silence.silence_profile(speech.audio(self.front_end.rate), self.front_end)
            return {"profile": np.full(silence.LENGTH, np.nan) if found is None else found}

        return speech.cached("silence", (features.VERSION, self.front_end), measure)["profile"]

    def profiles(self, speech: Sequence[Speech], work: Workspace) -> Array:
        return np.stack(work.each(self, speech, self.profile))

    def prepare(self, speech: Sequence[Speech], work: Workspace, progress: Progress) -> list[str]:
        return []

    def fit(self, training: Training) -> "SilenceScorer":
        profiles = self.profiles(training.speech, training.work)
        known, labels = np.isfinite(profiles[:, 0]), len(training.labels)
        if known.sum() <= labels:
            return SilenceScorer(
                self, Linear(np.zeros((silence.LENGTH, labels)), np.full(labels, np.nan))
            )
        spread = np.maximum(profiles[known].std(axis=0), 1e-3)
        gaussians = fit_gaussians(profiles[known] / spread, training.truth[known], labels)
        return SilenceScorer(self, Linear(gaussians.weights / spread[:, None], gaussians.offsets))


@dataclass(frozen=True, eq=False)
class SilenceScorer:
    system: Silence
    gaussians: Linear

    def score(self, speech: Sequence[Speech], work: Workspace) -> Array:
        return self.gaussians.score(self.system.profiles(speech, work))
