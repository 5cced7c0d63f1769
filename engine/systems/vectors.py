"""The vectors that a user can take away or give to a classifier of their own. None uses a label."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import combinations
from typing import ClassVar, Literal, NamedTuple, TypeAlias

import numpy as np

from engine.analysis.prosody import ProsodicAnalysis
from engine.analysis.scheduler import Scheduler
from engine.analysis.speech import Speech
from engine.core.arrays import Array
from engine.core.errors import IsoglossError
from engine.core.wording import quoted
from engine.frontend.prosody import MEASURES
from engine.systems.neural.embedding import Embedding
from engine.systems.phonetic.accdist import Accdist
from engine.systems.prosodic.prosody import Prosody
from engine.systems.training_set import Pool


class VectorSpace(NamedTuple):
    columns: tuple[str, ...]
    of: Callable[[Sequence[Speech], Scheduler], Array]
    """Gives (speech, columns), with NaN for what is missing."""


@dataclass(frozen=True, kw_only=True)
class EmbeddingVectors(Embedding):
    """The mean and deviation of each of the encoder's dimensions, such as `layer6_mean_0`."""

    settings_from: ClassVar[str] = "embedding"
    """The system in a recipe whose settings it takes."""

    def space(self, pool: Pool) -> VectorSpace:
        pooler = self.pooler(pool.scheduler)
        vector, _ = pool.scheduler.get(pooler, pool.speech[0])
        columns = tuple(
            f"layer{layer}_{moment}_{index}"
            for moment in ("mean", "sd")
            for layer in pooler.encoder.layers
            for index in range(len(vector) // (2 * len(pooler.encoder.layers)))
        )
        return VectorSpace(columns, lambda speech, scheduler: pooler.of(speech, scheduler)[0])


@dataclass(frozen=True, kw_only=True)
class AccdistVectors(Accdist):
    """The distance between each pair of the pool's commonest units, such as `B-AA+B | K-AO+L`."""

    classifier: Literal["correlation"] = "correlation"
    """Never fitted. Unlike an SVM, it sets no limit on the size of the corpus."""
    settings_from: ClassVar[str] = "accdist-svm"

    def space(self, pool: Pool) -> VectorSpace:
        tables = self.tables(pool)
        return VectorSpace(tuple(map(" | ".join, combinations(tables.names, 2))), tables.of)


@dataclass(frozen=True, kw_only=True)
class ProsodyVectors(Prosody):
    """The named measures of pitch, energy and rhythm. They can be taken from any corpus."""

    settings_from: ClassVar[str] = "prosody"

    def slow_inputs(self, speech: Sequence[Speech], scheduler: Scheduler) -> list[ProsodicAnalysis]:
        return [self.analysis]

    def check(self, speech: Sequence[Speech], scheduler: Scheduler) -> list[str]:
        return []

    def space(self, pool: Pool) -> VectorSpace:
        def measures(speech: Sequence[Speech], scheduler: Scheduler) -> Array:
            return np.array([each.measures for each in scheduler.map(self.analysis, speech)])

        return VectorSpace(tuple(MEASURES), measures)


VectorKind: TypeAlias = EmbeddingVectors | AccdistVectors | ProsodyVectors
_KINDS: dict[str, VectorKind] = {
    "embedding": EmbeddingVectors(),
    "prosody": ProsodyVectors(),
    "accdist": AccdistVectors(),
}


def vector_kind(name: object) -> VectorKind:
    """A kind of vector, with its default settings."""
    if not isinstance(name, str) or name not in _KINDS:
        raise IsoglossError(f"There are no vectors called {name!r:.60}. Choose {quoted(_KINDS)}.")
    return _KINDS[name]
