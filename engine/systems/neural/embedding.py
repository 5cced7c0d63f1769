"""A frozen pretrained encoder, pooled over a recording's speech, with a linear back end."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from engine.analysis.scheduler import Scheduler
from engine.analysis.speech import Speech
from engine.classifiers.linear import Linear, fit_ridge, whitening
from engine.core.arrays import Array
from engine.core.stored import stored
from engine.systems.neural.base import EncoderSystem
from engine.systems.neural.pooled import PooledFrames, PooledSpace, moments, pooled_space
from engine.systems.protocol import Abstainer, Scorer, Strength
from engine.systems.training_set import Pool, TrainingSet, shared

_EXCERPT_FRAMES = 40
_EXCERPTS, _MIN_EXCERPTS = 4000, 20


@stored("embedding", {2: lambda old: {"linear": old.pop("linear"), "space": PooledSpace(**old)}})
@dataclass(frozen=True, eq=False)
class EmbeddingScorer(Scorer):
    space: PooledSpace
    linear: Linear

    def inputs(self) -> list[PooledFrames]:
        return [self.space.pooler]

    def score(self, speech: Sequence[Speech], scheduler: Scheduler) -> Array:
        return self.linear.score(self.space.standardised(speech, scheduler)[0])

    def novelty(self, speech: Sequence[Speech], scheduler: Scheduler) -> Array:
        return self.space.novelty(speech, scheduler)


@dataclass(frozen=True, kw_only=True)
class Embedding(EncoderSystem):
    penalty: Strength = 0.05
    compensate: bool = False
    """Whether to discount the directions in which excerpts of one recording differ."""

    def fit(self, training: TrainingSet) -> EmbeddingScorer | Abstainer:
        """It learns from short cuts too, because an encoder describes short audio differently."""
        labels, scheduler = len(training.labels), training.scheduler
        if not (space := pooled_space(training, self.pooler(scheduler))):
            return Abstainer(labels)
        with_cuts = training.with_cuts()
        vectors, counts = space.standardised(with_cuts.speech, scheduler)
        vectors, truth = vectors[counts > 0], with_cuts.truth[counts > 0]
        fit = partial(
            fit_ridge, truth=truth, labels=labels, penalty=self.penalty, device=scheduler.device
        )
        matrix = _excerpt_whitening(training.pool, space.pooler) if self.compensate else None
        if matrix is None:
            return EmbeddingScorer(space, fit(vectors))
        linear = fit((vectors * space.spread) @ matrix)
        weights = space.spread[:, None] * (matrix @ linear.weights)
        return EmbeddingScorer(space, Linear(weights, linear.offsets))


@shared
def _excerpt_whitening(pool: Pool, pooler: PooledFrames) -> Array | None:
    """Excerpts of a recording differ in their words alone, so they show what words can change.

    This is the idea of session compensation (§5.7). None if the recordings are too short for it.
    """
    speech = pool.speech[:: -(-2 * len(pool.speech) // _EXCERPTS)]

    def deviations(item: Speech) -> Array:
        frames = pooler.frames(item, pool.scheduler)
        room = len(frames) - _EXCERPT_FRAMES
        count = min(1 + 2 * room // _EXCERPT_FRAMES, _EXCERPTS // len(speech))
        if count < 2:
            return np.empty((0, 2 * frames.shape[1]), np.float32)
        starts = np.linspace(0, room, count).astype(int)
        vectors = np.array([moments(frames[t : t + _EXCERPT_FRAMES]) for t in starts])
        return np.asarray(vectors - vectors.mean(axis=0))

    rows = np.concatenate(list(pool.scheduler.device.map(deviations, speech)))
    return whitening(rows) if len(rows) >= _MIN_EXCERPTS else None
