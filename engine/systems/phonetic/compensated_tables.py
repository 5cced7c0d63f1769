"""Distance tables from which more of the speaker's voice and microphone has been removed.

A vocal tract's length changes cepstra by a roughly linear map, which whitening each recording's
phones undoes. The distance is then the cosine's, so that one loud or badly aligned phone is not far
from all the others at once.
"""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np
from scipy.spatial.distance import pdist

from engine.classifiers.linear import whitening
from engine.core.arrays import Array
from engine.core.stored import stored
from engine.phonetics import units
from engine.phonetics.symbols import common_name
from engine.phonetics.tiers import Alignment
from engine.systems.phonetic.distance_tables import (
    DistanceTables,
    MeasuredUnits,
    UnitCepstra,
    fit_tables,
    standardised_columns,
)
from engine.systems.pooling import means_by_name
from engine.systems.training_set import Pool, shared

_SHRINKAGE = 0.1
_SHORTEST_SECONDS = 0.01


@stored("whitened-unit-cepstra")
@dataclass(frozen=True)
class WhitenedUnitCepstra(UnitCepstra):
    """Each phone's overall mean is a unit too, so speakers of different words share some units."""

    def _phones(self, alignment: Alignment) -> list[units.Unit]:
        context = "phone" if self.context == "word" and not alignment.words else self.context
        return units.phones(alignment, context, only_vowels=self.only_vowels)

    def _measured(self, phones: list[units.Unit], cepstra: Array, seconds: Array) -> MeasuredUnits:
        vectors = np.column_stack([cepstra, np.log(np.maximum(seconds, _SHORTEST_SECONDS))])
        vectors = _whitened(vectors) if self.standardise else vectors - vectors.mean(axis=0)
        in_context = phones if self.context != "phone" else []
        overall = [unit._replace(name=common_name(unit.phone), word="") for unit in phones]
        means = means_by_name(in_context, vectors) | means_by_name(overall, vectors)
        return MeasuredUnits(means, in_context + overall, None)


def _whitened(vectors: Array) -> Array:
    """By the symmetric root, which keeps every speaker's axes alike. Few phones whiten less."""
    vectors = standardised_columns(vectors)
    count, width = vectors.shape
    variances, axes = np.linalg.eigh(vectors.T @ vectors / count)
    return np.asarray(vectors @ (axes / np.sqrt(variances + _SHRINKAGE + width / count)) @ axes.T)


@stored("cosine-tables")
@dataclass(frozen=True, eq=False)
class CosineTables(DistanceTables):
    metric: Array
    """(width, width). It shrinks the directions in which speakers say one unit differently."""
    dtype: ClassVar[type] = np.float32

    def _distances(self, vectors: Array) -> Array:
        return np.asarray(pdist(vectors @ self.metric, "cosine"))


@shared
def fit_cosine_tables(pool: Pool, measurer: UnitCepstra, count: int) -> CosineTables:
    layout, recordings = (
        fit_tables(pool, measurer, count),
        pool.scheduler.map(measurer, pool.speech),
    )
    residuals = []
    for name in layout.names:
        vectors = np.array([each.vectors[name] for each in recordings if name in each.vectors])
        residuals.append(vectors - vectors.mean(axis=0))
    metric = whitening(np.concatenate(residuals)) if residuals else np.empty((0, 0))
    return CosineTables(measurer, layout.names, layout.examples, metric)
