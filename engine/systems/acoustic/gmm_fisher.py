"""Fisher vectors: the gradient of a recording's likelihood in the UBM's means and variances."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from engine.analysis.scheduler import Scheduler
from engine.analysis.speech import Speech
from engine.classifiers.linear import Linear, svm_duals
from engine.core.arrays import Array
from engine.core.stored import stored
from engine.gmm.mixture import Gmm, Statistics
from engine.systems.acoustic.background_model import BackgroundModel
from engine.systems.acoustic.base import AcousticSystem
from engine.systems.acoustic.gmm_svm import GmmSupervectors
from engine.systems.protocol import Scorer, Strength
from engine.systems.training_set import TrainingSet

_LENGTHS = (1.0, 0.5**0.5)
"""The lengths of the means' part and of the variances' part, which is noisier."""


def fisher_vector(ubm: Gmm, statistics: Statistics) -> Array:
    """The log likelihood's gradient, divided by √count so that all entries are equally noisy."""
    assert statistics.second is not None
    counts = statistics.counts[:, None]
    squares = statistics.second - (2 * statistics.first - counts * ubm.means) * ubm.means
    gradients = (ubm.offsets(statistics), squares / ubm.variances - counts)
    parts = [(gradient / np.sqrt(counts + 1)).ravel() for gradient in gradients]
    scaled = [n * p / max(np.linalg.norm(p), 1e-12) for n, p in zip(_LENGTHS, parts, strict=True)]
    return np.concatenate(scaled, dtype=np.float32)


class FisherVectors(GmmSupervectors):
    @property
    def width(self) -> int:
        return 2 * super().width

    def of(self, speech: Sequence[Speech], scheduler: Scheduler) -> Array:
        statistics = self.background.statistics(speech, scheduler, order=2)
        return np.stack([fisher_vector(self.background.ubm, sums) for sums in statistics])


@stored("fisher-svms")
@dataclass(frozen=True, eq=False)
class FisherSvms(Scorer):
    acoustics: BackgroundModel
    svms: Linear

    def score(self, speech: Sequence[Speech], scheduler: Scheduler) -> Array:
        return self.svms.score(FisherVectors(self.acoustics).of(speech, scheduler))


@dataclass(frozen=True, kw_only=True)
class GmmFisher(AcousticSystem):
    cost: Strength = 10.0

    def fit_under(self, background: BackgroundModel, training: TrainingSet) -> FisherSvms:
        vectors, labels = FisherVectors(background), len(training.labels)
        duals, offsets = svm_duals(vectors.gram(training), training.truth, labels, self.cost)
        weights = vectors.rows(training.speech, training.scheduler).combine(duals).T
        return FisherSvms(background, Linear(weights, offsets))
