"""An encoder's frames pooled over a recording, and how unusual the result is."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from engine.analysis.encoders.encoder import FRAME_SECONDS, EncodedFrames, PinnedEncoder
from engine.analysis.features import FeatureFrames
from engine.analysis.scheduler import Input, Request, Scheduler
from engine.analysis.speech import Speech
from engine.classifiers.linear import principal_directions
from engine.compute.device import Device
from engine.core.arrays import Array
from engine.core.stored import stored
from engine.frontend.settings import FrontEnd
from engine.systems.training_set import TrainingSet, shared

_DIRECTIONS = 60
_SETTLED_FRAMES = 600


def moments(frames: Array) -> Array:
    return np.asarray(np.r_[frames.mean(axis=0), frames.std(axis=0)])


@stored("pooler")
@dataclass(frozen=True)
class PooledFrames(Input[tuple[Array, int]]):
    """The means and then the deviations of the encoded frames of speech, and how many those are.

    The vector is (2 × width,), and NaN where there are fewer than two frames.
    """

    encoder: PinnedEncoder
    front_end: FrontEnd
    slow_step = "encoding"

    @property
    def encoded(self) -> EncodedFrames:
        return EncodedFrames(self.encoder, self.front_end)

    def batched(self, speech: Speech, device: Device) -> Sequence[Request]:
        return self.encoded.batched(speech, device)

    def frames(self, speech: Speech, scheduler: Scheduler) -> Array:
        """The encoded frames in which the front end finds speech."""
        encoding = scheduler.get(self.encoded, speech)
        times = self.front_end.times(scheduler.get(FeatureFrames(self.front_end), speech).positions)
        spoken = np.minimum(times // FRAME_SECONDS, encoding.positions.max(initial=0))
        return np.asarray(encoding.frames[np.isin(encoding.positions, spoken)])

    def compute(self, speech: Speech, scheduler: Scheduler) -> tuple[Array, int]:
        if len(frames := self.frames(speech, scheduler)) < 2:
            return np.full(2 * frames.shape[1], np.nan, np.float32), 0
        return moments(frames), len(frames)

    def of(self, speech: Sequence[Speech], scheduler: Scheduler) -> tuple[Array, Array]:
        """The (speech, 2 × width) vectors, and the (speech,) counts of frames."""
        vectors, counts = zip(*scheduler.map(self, speech), strict=True)
        return np.array(vectors), np.array(counts)


@stored("pooled-space")
@dataclass(frozen=True, eq=False)
class PooledSpace:
    """Where the training recordings' pooled vectors lie."""

    pooler: PooledFrames
    centre: Array
    spread: Array
    usual: Array
    """(directions, width): the principal directions in which training recordings' means vary."""
    usual_frames: float
    """The median number of frames in a training recording."""

    def novelty(self, speech: Sequence[Speech], scheduler: Scheduler) -> Array:
        """The mean vector's energy outside the principal directions, over its expected value.

        That value is 1/n for a mean of n frames, plus a constant for the speaker's own voice.
        """
        vectors, counts = self.standardised(speech, scheduler)
        means = vectors[:, : self.usual.shape[1]]
        residuals = means - means @ self.usual.T @ self.usual
        expected = 1 / _SETTLED_FRAMES + 1 / np.clip(counts, 1, self.usual_frames)
        return np.asarray((residuals**2).mean(axis=1) / expected)

    def standardised(self, speech: Sequence[Speech], scheduler: Scheduler) -> tuple[Array, Array]:
        vectors, counts = self.pooler.of(speech, scheduler)
        return (vectors - self.centre) / self.spread, counts


@shared
def pooled_space(training: TrainingSet, pooler: PooledFrames) -> PooledSpace | None:
    """None if some label has no frames."""
    vectors, counts = pooler.of(training.with_cuts().speech, training.scheduler)
    whole = np.flatnonzero(counts[: len(training.speech)])
    if training.lacks_a_label(whole):
        return None
    centre, spread = vectors[whole].mean(axis=0), vectors[whole].std(axis=0) + 1e-6
    means = ((vectors[counts > 0] - centre) / spread)[:, : len(centre) // 2]
    usual = principal_directions(means, max(1, min(_DIRECTIONS, min(means.shape) // 4)))
    return PooledSpace(pooler, centre, spread, usual, float(np.median(counts[whole])))
