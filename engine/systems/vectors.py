"""The vectors that a user can take away or give to a classifier of their own. None uses a label."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import combinations
from typing import ClassVar, Literal, NamedTuple, TypeAlias

import numpy as np

from engine.analysis.scheduler import CachedInput, Scheduler
from engine.analysis.speech import Speech
from engine.core.arrays import Array, Arrays
from engine.core.errors import IsoglossError
from engine.core.wording import quoted
from engine.corpus.recording import Recording
from engine.frontend import features, prosody
from engine.systems.neural.embedding import Embedding
from engine.systems.phonetic.accdist import Accdist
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


@dataclass(frozen=True)
class ProsodyVectors(CachedInput[Array]):
    """The measures in `prosody.MEASURES`. It has no settings, and can run on any corpus."""

    name, large = "prosody", False
    pretrained, text, settings_from = False, False, ""

    def cache_key(self) -> object:
        return prosody.VERSION, features.VERSION

    def arrays(self, speech: Speech, scheduler: Scheduler) -> Arrays:
        return {"measures": prosody.prosody(scheduler.audio(speech, prosody.RATE))}

    def unpack(self, arrays: Arrays) -> Array:
        return arrays["measures"]

    def require(self, recordings: Sequence[Recording]) -> None:
        return

    def slow_inputs(self, speech: Sequence[Speech], scheduler: Scheduler) -> list["ProsodyVectors"]:
        return [self]

    def check(self, speech: Sequence[Speech], scheduler: Scheduler) -> list[str]:
        return []

    def space(self, pool: Pool) -> VectorSpace:
        return VectorSpace(
            tuple(prosody.MEASURES), lambda speech, scheduler: np.array(scheduler.map(self, speech))
        )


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
