"""Types of syllable, learned from their contours with no labels, and a supervector over them."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from engine.analysis.prosody import ProsodicAnalysis
from engine.analysis.scheduler import Input, Scheduler
from engine.analysis.speech import Speech
from engine.classifiers.linear import column_moments, principal_directions
from engine.compute.device import ONE_CORE
from engine.core.arrays import Array
from engine.core.stored import stored
from engine.gmm import em
from engine.gmm.mixture import Gmm
from engine.systems.training_set import Pool, shared

MIN_SYLLABLES = 3
"""Speech with fewer is not scored."""

_SAMPLED_SYLLABLES = 15_000
_MIN_SYLLABLES_PER_TYPE = 5
_DIMENSIONS = 24
_ITERATIONS = 5
_SOFTNESS = 2.5
"""The types' variance is widened by this, so that each syllable counts towards several."""
_RELEVANCE = 4.0
_PRIOR_SYLLABLES = 20.0
"""What is measured over this many syllables is shrunk halfway to the average."""


@stored("syllable-types")
@dataclass(frozen=True, eq=False)
class SyllableTypes:
    """For shapes of one span."""

    centre: Array
    projection: Array
    mixture: Gmm
    means: Array
    shares: Array
    """Each type's mean shape, and its share of the syllables, in training."""

    @classmethod
    def learn(cls, shapes: Array, count: int, rng: np.random.Generator) -> "SyllableTypes":
        """Principal components are half whitened, so that slow changes do not hide quick ones."""
        centre = shapes.mean(axis=0)
        directions = principal_directions(shapes - centre, _DIMENSIONS).T
        deviations = ((shapes - centre) @ directions).std(axis=0)
        projection = directions / np.sqrt(deviations + 1e-3)
        points = (shapes - centre) @ projection
        count = max(1, min(count, len(points) // _MIN_SYLLABLES_PER_TYPE))
        fitted = em.train(
            points,
            count,
            initialisation="k-means",
            iterations=_ITERATIONS,
            rng=rng,
            device=ONE_CORE,
        )
        variance = _SOFTNESS * fitted.weights @ fitted.variances.mean(axis=1)
        mixture = Gmm(np.ones(count) / count, fitted.means, np.full_like(fitted.means, variance))
        sums = mixture.statistics(points, ONE_CORE, order=1)
        means = sums.first / (sums.counts[:, None] + 1e-6)
        return cls(centre, projection, mixture, means, sums.counts / len(points))

    def describe(self, shapes: Array) -> list[Array]:
        """How each type's shape (equation 5.10) and its share differ from those in training."""
        points = (shapes - self.centre) @ self.projection
        sums = self.mixture.statistics(points, ONE_CORE, order=1)
        counts = sums.counts[:, None]
        shifts = (sums.first - counts * self.means) / (counts + _RELEVANCE)
        excess = (sums.counts - len(shapes) * self.shares) / (len(shapes) + _PRIOR_SYLLABLES)
        return [shifts.ravel(), excess]


@stored("prosodic-supervectors")
@dataclass(frozen=True, eq=False)
class ProsodicSupervectors(Input[Array]):
    """For each span, the types' shapes and then their shares; and last, the named measures."""

    analysis: ProsodicAnalysis
    types: tuple[SyllableTypes, ...]
    measure_means: Array
    measure_spreads: Array
    large = True

    @property
    def widths(self) -> list[int]:
        parts = [part for types in self.types for part in (types.means, types.shares)]
        return [part.size for part in (*parts, self.measure_means)]

    def compute(self, speech: Speech, scheduler: Scheduler) -> Array:
        measures, shapes = scheduler.get(self.analysis, speech)
        if (syllables := shapes.shape[1]) < MIN_SYLLABLES:
            return np.full(sum(self.widths), np.nan, np.float32)
        parts = [
            part
            for types, of_span in zip(self.types, shapes, strict=True)
            for part in types.describe(of_span)
        ]
        standard = np.nan_to_num((measures - self.measure_means) / self.measure_spreads)
        parts.append(np.clip(standard, -3, 3) * syllables / (syllables + _PRIOR_SYLLABLES))
        return np.concatenate(parts, dtype=np.float32)

    def of(self, speech: Sequence[Speech], scheduler: Scheduler) -> Array:
        """(speech, width), with NaN for speech of too few syllables."""
        return np.array(list(scheduler.map(self, speech)))


@shared
def learn_supervectors(
    pool: Pool, analysis: ProsodicAnalysis, count: int
) -> ProsodicSupervectors | None:
    """None if the pool has hardly a syllable. Each recording gives equally many, at most."""
    rng, quota = np.random.default_rng(pool.seed), -(-_SAMPLED_SYLLABLES // len(pool.speech))
    measures, samples = [], []
    for features in pool.scheduler.map(analysis, pool.speech):
        measures.append(features.measures)
        samples.append(features.shapes[:, rng.permutation(features.shapes.shape[1])[:quota]])
    if (shapes := np.concatenate(samples, axis=1)).shape[1] < _MIN_SYLLABLES_PER_TYPE:
        return None
    types = tuple(SyllableTypes.learn(of_span, count, rng) for of_span in shapes)
    means, spreads = column_moments(np.array(measures))
    return ProsodicSupervectors(analysis, types, means, spreads + 1e-6)
