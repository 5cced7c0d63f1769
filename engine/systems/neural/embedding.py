"""A frozen pretrained encoder, pooled over a recording's speech, with a linear back end."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np
from scipy import linalg

from engine.analysis.encoders.encoder import (
    FRAME_SECONDS,
    EncodedFrames,
    EncoderSettings,
    PinnedEncoder,
)
from engine.analysis.features import FeatureFrames
from engine.analysis.scheduler import Input, Scheduler
from engine.analysis.speech import Speech
from engine.classifiers.linear import Linear, fit_ridge
from engine.core.arrays import Array
from engine.core.stored import stored
from engine.corpus.recording import Recording
from engine.frontend.settings import FrontEnd
from engine.systems.protocol import Abstainer, Scorer, Strength, System
from engine.systems.training_set import TrainingSet

_DIRECTIONS = 60
_SETTLED_FRAMES = 600


@stored("pooler")
@dataclass(frozen=True)
class PooledFrames(Input[tuple[Array, int]]):
    """The means and then the deviations of the encoded frames of speech, and how many those are.

    The vector is (2 × width,), and NaN where there are fewer than two frames.
    """

    encoder: PinnedEncoder
    front_end: FrontEnd
    slow_step = "encoding"

    def compute(self, speech: Speech, scheduler: Scheduler) -> tuple[Array, int]:
        frames = scheduler.get(EncodedFrames(self.encoder, self.front_end), speech)
        times = self.front_end.times(scheduler.get(FeatureFrames(self.front_end), speech).positions)
        spoken = np.unique(np.minimum(times // FRAME_SECONDS, len(frames) - 1).astype(int))
        if len(spoken) < 2:
            return np.full(2 * frames.shape[1], np.nan, np.float32), 0
        frames = frames[spoken]
        return np.r_[frames.mean(axis=0), frames.std(axis=0)], len(spoken)

    def of(self, speech: Sequence[Speech], scheduler: Scheduler) -> tuple[Array, Array]:
        """The (speech, 2 × width) vectors, and the (speech,) counts of frames."""
        vectors, counts = zip(*scheduler.map(self, speech), strict=True)
        return np.array(vectors), np.array(counts)


@stored("embedding")
@dataclass(frozen=True, eq=False)
class EmbeddingScorer(Scorer):
    pooler: PooledFrames
    centre: Array
    spread: Array
    linear: Linear
    usual: Array
    """(directions, width): the principal directions in which training recordings' means vary."""
    usual_frames: float
    """The median number of frames in a training recording."""

    def inputs(self) -> list[PooledFrames]:
        return [self.pooler]

    def score(self, speech: Sequence[Speech], scheduler: Scheduler) -> Array:
        return self.linear.score(self._standardised(speech, scheduler)[0])

    def novelty(self, speech: Sequence[Speech], scheduler: Scheduler) -> Array:
        """The mean vector's energy outside the principal directions, over its expected value.

        That value is 1/n for a mean of n frames, plus a constant for the speaker's own voice.
        """
        vectors, counts = self._standardised(speech, scheduler)
        means = vectors[:, : self.usual.shape[1]]
        residuals = means - means @ self.usual.T @ self.usual
        expected = 1 / _SETTLED_FRAMES + 1 / np.clip(counts, 1, self.usual_frames)
        return np.asarray((residuals**2).mean(axis=1) / expected)

    def _standardised(self, speech: Sequence[Speech], scheduler: Scheduler) -> tuple[Array, Array]:
        vectors, counts = self.pooler.of(speech, scheduler)
        return (vectors - self.centre) / self.spread, counts


@dataclass(frozen=True, kw_only=True)
class Embedding(System):
    front_end: FrontEnd = field(default_factory=FrontEnd)
    encoder: EncoderSettings = field(default_factory=EncoderSettings)
    penalty: Strength = 0.05

    family = "neural"
    pretrained = True

    def require(self, recordings: Sequence[Recording]) -> None:
        self.encoder.require()

    def slow_inputs(self, speech: Sequence[Speech], scheduler: Scheduler) -> list[PooledFrames]:
        return [self.pooler(scheduler)]

    def pooler(self, scheduler: Scheduler) -> PooledFrames:
        return PooledFrames(self.encoder.pinned(scheduler.device), self.front_end)

    def fit(self, training: TrainingSet) -> EmbeddingScorer | Abstainer:
        """It learns from short cuts too, because an encoder describes short audio differently."""
        pooler = self.pooler(training.scheduler)
        cuts = [cut for item in training.speech for cut in training.cuts.get(item, ())]
        vectors, counts = pooler.of([*training.speech, *cuts], training.scheduler)
        whole = np.flatnonzero(counts[: len(training.speech)])
        if training.lacks_a_label(whole):
            return Abstainer(len(training.labels))
        centre, spread = vectors[whole].mean(axis=0), vectors[whole].std(axis=0) + 1e-6
        truth = training.subset([*training.speech, *cuts]).truth[counts > 0]
        vectors = (vectors[counts > 0] - centre) / spread
        labels, device = len(training.labels), training.scheduler.device
        linear = fit_ridge(vectors, truth, labels, penalty=self.penalty, device=device)
        directions = _principal_directions(vectors[:, : len(centre) // 2])
        return EmbeddingScorer(
            pooler, centre, spread, linear, directions, float(np.median(counts[whole]))
        )


def _principal_directions(means: Array) -> Array:
    count, width = means.shape
    kept = max(1, min(_DIRECTIONS, count // 4, width // 4))
    _, axes = linalg.eigh(means.T @ means, subset_by_index=[width - kept, width - 1])
    return np.asarray(axes.T)
