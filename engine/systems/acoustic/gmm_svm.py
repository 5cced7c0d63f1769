"""GMM-SVM and GMM-SVM-GMM: a recording's adapted means, as one supervector, go to linear SVMs."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Annotated

import numpy as np
from pydantic import Field

from engine.analysis.scheduler import Scheduler
from engine.analysis.speech import Speech
from engine.classifiers.linear import MIN_LENGTH, Linear, svm_duals, unit_length
from engine.compute.block_matrix import BlockMatrix
from engine.core.arrays import Array
from engine.core.stored import stored
from engine.gmm.mixture import Gmm
from engine.systems.acoustic.background_model import BackgroundModel
from engine.systems.acoustic.base import AcousticSystem
from engine.systems.acoustic.gmm_ubm import LikelihoodRatios
from engine.systems.protocol import Scorer, Strength
from engine.systems.supervectors import Supervectors
from engine.systems.training_set import TrainingSet


@dataclass(frozen=True)
class GmmSupervectors(Supervectors):
    """Supervectors with a value for each of a background model's means."""

    background: BackgroundModel

    @property
    def width(self) -> int:
        return self.background.ubm.means.size

    @property
    def same_in_inner_folds(self) -> bool:
        return self.background.session is None


def supervectors(shifts: Array, ubm: Gmm) -> Array:
    """φ of equations 5.19 to 5.21, √wᵢ·μᵢ/σᵢ, minus the UBM's own, which changes no SVM."""
    return np.asarray((shifts * np.sqrt(ubm.weights)[:, None]).reshape(len(shifts), -1))


@dataclass(frozen=True)
class KlSupervectors(GmmSupervectors):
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
