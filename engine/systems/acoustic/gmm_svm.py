"""GMM-SVM and GMM-SVM-GMM: a recording's adapted means, as one supervector, go to linear SVMs."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Annotated

import numpy as np
from pydantic import Field

from engine.analysis.scheduler import Scheduler
from engine.analysis.speech import Speech
from engine.classifiers.linear import MIN_LENGTH, Linear, svm_duals, unit_length
from engine.compute.block_matrix import BlockMatrix
from engine.compute.spill import SpillCache
from engine.core.arrays import Array
from engine.core.stored import stored
from engine.gmm.mixture import Gmm
from engine.systems.acoustic.background_model import BackgroundModel
from engine.systems.acoustic.base import AcousticSystem
from engine.systems.acoustic.gmm_ubm import LikelihoodRatios
from engine.systems.protocol import Scorer, Strength
from engine.systems.training_set import Pool, TrainingSet, shared


@dataclass(frozen=True)
class Supervectors(ABC):
    """One long vector for each recording, with a Gram matrix that systems and inner folds share."""

    background: BackgroundModel

    @property
    def width(self) -> int:
        return self.background.ubm.means.size

    @abstractmethod
    def of(self, speech: Sequence[Speech], scheduler: Scheduler) -> Array:
        """(speech, width) float32."""

    def rows(self, speech: Sequence[Speech], scheduler: Scheduler) -> BlockMatrix:
        return BlockMatrix(lambda part: self.of(speech[part], scheduler), len(speech), self.width)

    def gram(self, training: TrainingSet) -> Array:
        """A new (speech, speech) matrix of inner products, cut from the pool's where that pays."""
        speech, pool, scheduler = training.speech, training.pool, training.scheduler
        # Compensated vectors differ between inner folds, and one gender is too little of the pool.
        if self.background.session or 3 * len(speech) < 2 * len(pool.speech):
            return self.rows(speech, scheduler).products(scheduler.device)
        pool_rows = _gram_rows(pool, self)
        position = {item: index for index, item in enumerate(pool.speech)}
        columns = np.array([position[item] for item in speech])
        gram = np.empty((len(speech), len(speech)))
        for row, item in zip(gram, speech, strict=True):
            row[:] = pool_rows[item][columns]
        return gram


@shared
def _gram_rows(pool: Pool, vectors: Supervectors) -> SpillCache[Array]:
    """Each speech's row of the pool's Gram matrix, in the float32 that it was computed in."""
    rows: SpillCache[Array] = SpillCache(pool.scheduler.runtime.cache)
    gram = vectors.rows(pool.speech, pool.scheduler).products(pool.scheduler.device)
    for item, row in zip(pool.speech, gram, strict=True):
        rows[item] = row.astype(np.float32)
    return rows


def supervectors(shifts: Array, ubm: Gmm) -> Array:
    """φ of equations 5.19 to 5.21, √wᵢ·μᵢ/σᵢ, minus the UBM's own, which changes no SVM."""
    return np.asarray((shifts * np.sqrt(ubm.weights)[:, None]).reshape(len(shifts), -1))


@dataclass(frozen=True)
class KlSupervectors(Supervectors):
    """Supervectors whose inner product is the KL-divergence kernel."""

    relevance: float

    def of(self, speech: Sequence[Speech], scheduler: Scheduler) -> Array:
        shifts = self.background.shifts(speech, scheduler, relevance=self.relevance)
        return supervectors(shifts, self.background.ubm)


@stored("supervector-svms")
@dataclass(frozen=True, eq=False)
class SupervectorSvms(Scorer):
    acoustics: BackgroundModel
    relevance: float
    unit_length: bool
    svms: Linear

    def score(self, speech: Sequence[Speech], scheduler: Scheduler) -> Array:
        vectors = KlSupervectors(self.acoustics, self.relevance).of(speech, scheduler)
        return self.svms.score(unit_length(vectors) if self.unit_length else vectors)


@dataclass(frozen=True, kw_only=True)
class GmmSvm(AcousticSystem):
    """§5.5.3: the SVMs score the test speech's supervector."""

    relevance: Strength = 2.0
    cost: Strength = 10.0
    unit_length: bool = True

    def fit_under(self, background: BackgroundModel, training: TrainingSet) -> SupervectorSvms:
        vectors = KlSupervectors(background, self.relevance)
        kernel, lengths = vectors.gram(training), np.ones((len(training.speech), 1))
        if self.unit_length:
            lengths = np.maximum(np.sqrt(kernel.diagonal()), MIN_LENGTH)[:, None]
            kernel /= lengths
            kernel /= lengths.T
        duals, offsets = svm_duals(kernel, training.truth, len(training.labels), self.cost)
        del kernel
        rows = vectors.rows(training.speech, training.scheduler)
        svms = Linear(rows.combine(duals / lengths).T, offsets)
        return SupervectorSvms(background, self.relevance, self.unit_length, svms)


@dataclass(frozen=True, kw_only=True)
class GmmSvmGmm(AcousticSystem):
    """§5.6: each SVM's support vectors are pushed back into two mixtures, which score."""

    relevance: Strength = 2.0
    cost: Strength = 10.0
    top: Annotated[int, Field(ge=1, le=4096)] = 5

    def fit_under(self, background: BackgroundModel, training: TrainingSet) -> LikelihoodRatios:
        vectors, labels = KlSupervectors(background, self.relevance), len(training.labels)
        duals, _ = svm_duals(vectors.gram(training), training.truth, labels, self.cost)
        rows = vectors.rows(training.speech, training.scheduler)
        mixtures = push_back(background.ubm, rows, np.maximum(np.hstack([duals, -duals]), 0))
        session = self.compensation.in_models(background, training)
        return LikelihoodRatios(background, mixtures[:labels], mixtures[labels:], self.top, session)


def push_back(ubm: Gmm, vectors: BlockMatrix, alphas: Array) -> tuple[Gmm, ...]:
    """Equations 5.22 and 5.23: for each column of α, the supervectors' weighted mean, unscaled."""
    means = vectors.combine(alphas / alphas.sum(axis=0)).reshape(-1, *ubm.means.shape)
    unscale = ubm.deviations / np.sqrt(ubm.weights)[:, None]
    return tuple(Gmm(ubm.weights, ubm.means + mean * unscale, ubm.variances) for mean in means)
