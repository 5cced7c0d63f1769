"""Sound units that are learned from an encoder's own frames, and a supervector over them.

This is the GMM supervector of §5.5 on encoded frames. The units take the place of ACCDIST's
aligned vowels, so speakers are compared sound by sound with no transcript.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from engine.analysis.encoders.encoder import EncodedFrames, Encoding
from engine.analysis.scheduler import Input, Scheduler
from engine.analysis.speech import Speech
from engine.classifiers.linear import principal_directions, unit_length, whitening
from engine.compute.device import ONE_CORE
from engine.core.arrays import Array
from engine.core.stored import stored
from engine.gmm.mixture import Gmm
from engine.systems.supervectors import Supervectors
from engine.systems.training_set import Pool, shared

_SAMPLED_FRAMES = 24_000
_MIN_FRAMES_PER_UNIT = 10
_DIMENSIONS = 64
_ITERATIONS = 15
_SHARPNESS, _K_MEANS_SHARPNESS = 20.0, 200.0
"""A frame's posteriors are a softmax of this times its cosine with each unit's centre."""
_RELEVANCE = 1.0


@stored("learned-units")
@dataclass(frozen=True, eq=False)
class LearnedUnits:
    """A recording's products are computed on the CPU. They cost less than sending it to a GPU."""

    encoded: EncodedFrames
    projection: Array
    """(width, 64): from frames to the space in which the units lie."""
    mixture: Gmm
    means: Array
    """(units, width): each unit's mean frame in training."""
    whitening: Array
    """(width, width). It shrinks the directions in which a unit's frames vary most, which are
    those of the surrounding words."""

    def supervector(self, encoding: Encoding) -> Array:
        """(units, width): each unit's MAP-adapted mean minus its training mean, whitened."""
        frames, posteriors = self._assigned(encoding)
        counts = posteriors.sum(axis=0)[:, None]
        shifts = (posteriors.T @ frames - counts * self.means) / (counts + _RELEVANCE)
        return np.asarray(shifts @ self.whitening)

    def terms(self, encoding: Encoding, weights: Array) -> Array:
        """(frames,): each frame's part of the supervector's inner product with `weights`."""
        frames, posteriors = self._assigned(encoding)
        counts = posteriors.sum(axis=0)[:, None]
        unwhitened = weights.reshape(self.means.shape) @ self.whitening.T / (counts + _RELEVANCE)
        by_unit = frames @ unwhitened.T - (self.means * unwhitened).sum(axis=1)
        return np.asarray((posteriors * by_unit).sum(axis=1))

    def nearest(self, encoding: Encoding) -> Array:
        """(frames,): the number of each frame's likeliest unit."""
        return np.asarray(self._assigned(encoding)[1].argmax(axis=1))

    def _assigned(self, encoding: Encoding) -> tuple[Array, Array]:
        """The centred frames, and their (frames, units) posteriors."""
        frames = _centred(encoding.frames)
        return frames, self.mixture.posteriors(unit_length(frames @ self.projection), ONE_CORE)


@shared
def learn_units(pool: Pool, encoded: EncodedFrames, count: int) -> LearnedUnits:
    """There are fewer than `count` units where the pool has too few frames for them."""
    device, frames = pool.scheduler.device, _sample_frames(pool, encoded)
    spread = frames.std(axis=0) + 1e-6
    directions = principal_directions(frames / spread, min(_DIMENSIONS, frames.shape[1]))
    projection = (directions / spread).T
    points = unit_length(frames @ projection)
    count = max(1, min(count, len(frames) // _MIN_FRAMES_PER_UNIT))
    centres = np.random.default_rng(pool.seed).choice(points, count, replace=False)
    points = device.put(points)
    for _ in range(_ITERATIONS):
        sums = _spherical(centres, _K_MEANS_SHARPNESS).statistics(points, device, order=1).first
        centres = unit_length(sums + 1e-3 * centres)  # A centre that won no frames stays.
    mixture = _spherical(centres, _SHARPNESS)
    posteriors = mixture.posteriors(points, device)
    means = posteriors.T @ frames / (posteriors.sum(axis=0)[:, None] + 1e-6)
    frames -= posteriors @ means
    return LearnedUnits(encoded, projection, mixture, means, whitening(frames))


def _sample_frames(pool: Pool, encoded: EncodedFrames) -> Array:
    """Centred frames, equally many from each recording, so that memory does not grow with them."""
    quota = -(-_SAMPLED_FRAMES // len(pool.speech))

    def sample(speech: Speech) -> Array:
        frames = _centred(pool.scheduler.get(encoded, speech).frames)
        return np.asarray(frames[np.random.default_rng(pool.seed).permutation(len(frames))[:quota]])

    return np.concatenate(list(pool.scheduler.device.map(sample, pool.speech)))


def _centred(frames: Array) -> Array:
    """Subtract the recording's mean, which holds much of its voice and its microphone."""
    return np.asarray(frames - frames.sum(axis=0) / max(len(frames), 1))


def _spherical(centres: Array, sharpness: float) -> Gmm:
    """For vectors of unit length, its posteriors are a softmax of `sharpness` times the cosines."""
    weights = np.full(len(centres), 1 / len(centres))
    return Gmm(weights, centres, np.full(centres.shape, 1 / sharpness))


@dataclass(frozen=True)
class UnitSupervectors(Supervectors, Input[Array]):
    """As an input, one speech's (units × width,) supervector. Half precision halves its memory."""

    units: LearnedUnits
    large = True

    @property
    def width(self) -> int:
        return self.units.means.size

    def compute(self, speech: Speech, scheduler: Scheduler) -> Array:
        return self.measure(speech, scheduler)

    def measure(self, speech: Speech, scheduler: Scheduler) -> Array:
        encoding = scheduler.get(self.units.encoded, speech)
        if len(encoding.frames) < 2:
            return np.full(self.width, np.nan, np.float16)
        return self.units.supervector(encoding).ravel().astype(np.float16)

    def of(self, speech: Sequence[Speech], scheduler: Scheduler) -> Array:
        vectors = np.empty((len(speech), self.width), np.float32)
        halves = scheduler.map(self, speech)

        def copy(rows: Array) -> None:
            for row in rows.tolist():
                vectors[row] = halves[row]

        device = scheduler.device
        list(device.map(copy, np.array_split(np.arange(len(speech)), device.threads)))
        return vectors
