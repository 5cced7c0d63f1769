"""ACCDIST with the discriminative weights and session compensation that §12.2 proposes."""

from dataclasses import dataclass
from typing import Annotated, Literal

import numpy as np
from pydantic import Field
from scipy.spatial.distance import squareform
from sklearn.utils.extmath import randomized_svd

from engine.classifiers.linear import Linear
from engine.compute.device import Device
from engine.core.arrays import Array
from engine.phonetics.units import Context
from engine.systems.phonetic.accdist import Accdist
from engine.systems.phonetic.compensated_tables import (
    CosineTables,
    WhitenedUnitCepstra,
    fit_cosine_tables,
)
from engine.systems.phonetic.distance_tables import MIN_UNITS
from engine.systems.training_set import Pool

_VARIANCE_FLOOR = 0.05
_RECORDINGS_PER_DIRECTION = 10


@dataclass(frozen=True, kw_only=True)
class AccdistWeighted(Accdist):
    classifier: Literal["svm", "ridge"] = "ridge"
    context: Context = "word"
    units: Annotated[int, Field(ge=MIN_UNITS, le=400)] = 240
    only_vowels: bool = False
    cepstra: Annotated[int, Field(ge=2, le=40)] = 12
    weighted: bool = True
    eigenchannels: Annotated[int, Field(ge=0, le=100)] = 10
    """The most directions to remove, of those in which one label's speakers differ."""

    measurer_type = WhitenedUnitCepstra

    def tables(self, pool: Pool) -> CosineTables:
        return fit_cosine_tables(pool, self._measurer(), self.units)

    def _linear(self, vectors: Array, truth: Array, labels: int, device: Device) -> Linear | None:
        """Both steps are linear, so they go into the classifier's weights. Overwrites `vectors`."""
        # A pair that few recordings have is standardised by a mean and deviation that are unsure.
        scales = (vectors != 0).mean(axis=0, dtype=np.float32)
        if self.weighted:
            scales *= np.sqrt(pair_weights(vectors, truth, labels))
        vectors *= scales
        rank = min(self.eigenchannels, min(vectors.shape) // _RECORDINGS_PER_DIRECTION)
        nuisance = nuisance_directions(vectors, truth, labels, rank)
        vectors -= vectors @ nuisance.T @ nuisance
        # The weights are a sum of these rows, so they too are blind to the nuisance.
        linear = super()._linear(vectors, truth, labels, device)
        return linear and Linear(scales[:, None] * linear.weights, linear.offsets)


def pair_weights(tables: Array, truth: Array, labels: int) -> Array:
    """(pairs,) from each pair's F ratio: the variance between labels over that within them.

    One pair's ratio is noisy. So its square root is multiplied by the mean ratio of each of its two
    units, over all that unit's pairs.
    """
    means, counts = _label_means(tables, truth, labels), np.bincount(truth)
    between = counts @ (means - tables.mean(axis=0)) ** 2 / (labels - 1)
    within = ((tables - means[truth]) ** 2).sum(axis=0) / max(len(tables) - labels, 1)
    ratios = between / (within + _VARIANCE_FLOOR)
    of_unit = squareform(ratios).mean(axis=1)
    firsts, seconds = np.triu_indices(len(of_unit), 1)
    return np.asarray(np.sqrt(ratios) * of_unit[firsts] * of_unit[seconds], np.float32)


def nuisance_directions(tables: Array, truth: Array, labels: int, rank: int) -> Array:
    """(rank, pairs): the principal directions of tables about their label's mean, as in §5.7."""
    if not rank:
        return np.empty((0, tables.shape[1]), tables.dtype)
    residuals = tables - _label_means(tables, truth, labels)[truth]
    return np.asarray(randomized_svd(residuals, rank, n_iter=3, random_state=0)[2])


def _label_means(tables: Array, truth: Array, labels: int) -> Array:
    return np.array([tables[truth == label].mean(axis=0) for label in range(labels)])
