"""GMM-SVM-GMM (§5.6): each SVM's support vectors, pushed back into two mixtures."""

from dataclasses import dataclass
from typing import Annotated

import numpy as np
from pydantic import Field

from engine.classifiers.linear import svm_duals
from engine.compute.block_matrix import BlockMatrix
from engine.core.arrays import Array
from engine.gmm.mixture import Gmm
from engine.systems.acoustic.background_model import BackgroundModel
from engine.systems.acoustic.base import AcousticSystem
from engine.systems.acoustic.gmm_svm import KlSupervectors
from engine.systems.acoustic.gmm_ubm import LikelihoodRatios
from engine.systems.training_set import TrainingSet


@dataclass(frozen=True, kw_only=True)
class GmmSvmGmm(AcousticSystem):
    relevance: Annotated[float, Field(gt=0, le=1e4)] = 2.0
    cost: Annotated[float, Field(gt=0, le=1e4)] = 10.0
    top: Annotated[int, Field(ge=1, le=4096)] = 5

    def fit_under(self, background: BackgroundModel, training: TrainingSet) -> LikelihoodRatios:
        vectors, labels = KlSupervectors(background, self.relevance), len(training.labels)
        duals, _ = svm_duals(vectors.gram(training), training.truth, labels, self.cost)
        rows = vectors.rows(training.speech, training.scheduler)
        mixtures = push_back(background.ubm, rows, np.maximum(np.hstack([duals, -duals]), 0))
        return LikelihoodRatios(
            background,
            mixtures[:labels],
            mixtures[labels:],
            self.top,
            self.compensation.in_models(background, training),
        )


def push_back(ubm: Gmm, vectors: BlockMatrix, alphas: Array) -> tuple[Gmm, ...]:
    """Equations 5.22 and 5.23: for each column of α, the supervectors' weighted mean, unscaled."""
    means = vectors.combine(alphas / alphas.sum(axis=0)).reshape(-1, *ubm.means.shape)
    unscale = ubm.deviations / np.sqrt(ubm.weights)[:, None]
    return tuple(Gmm(ubm.weights, ubm.means + mean * unscale, ubm.variances) for mean in means)
