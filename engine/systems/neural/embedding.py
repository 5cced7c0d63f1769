"""A frozen pretrained encoder, pooled over a recording's speech, with a linear back end."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Annotated, ClassVar

import numpy as np
from pydantic import Field
from scipy import linalg

from engine.analysis.encoders.encoder import FRAME_SECONDS, Encoder, PinnedEncoder
from engine.analysis.speech import Speech
from engine.classifiers.linear import Linear
from engine.classifiers.ridge import fit_ridge
from engine.core.arrays import Array
from engine.core.progress import Progress
from engine.core.stored import stored
from engine.corpus.recording import Recording
from engine.frontend.settings import FrontEnd
from engine.systems.abstaining import Abstainer, lacks_a_label
from engine.systems.precompute import fill
from engine.systems.protocol import Training, Workspace

_DIRECTIONS = 60
_SETTLED_FRAMES = 600


@stored("pooler")
@dataclass(frozen=True)
class Pooler:
    encoder: PinnedEncoder
    front_end: FrontEnd

    def pool(self, speech: Sequence[Speech], work: Workspace) -> tuple[Array, Array]:
        """(speech, 2 × width): means, then deviations. Also the frames that each was taken from."""

        def pool(one: Speech) -> tuple[Array, int]:
            frames = np.hstack(self.encoder.frames(one, self.front_end, work.device))
            times = self.front_end.times(one.features(self.front_end).positions)
            spoken = np.unique(np.minimum(times // FRAME_SECONDS, len(frames) - 1).astype(int))
            if len(spoken) < 2:
                return np.full(2 * frames.shape[1], np.nan, np.float32), 0
            frames = frames[spoken]
            return np.r_[frames.mean(axis=0), frames.std(axis=0)], len(spoken)

        vectors, counts = zip(*work.each(self, speech, pool), strict=True)
        return np.array(vectors), np.array(counts)


@stored("embedding")
@dataclass(frozen=True, eq=False)
class EmbeddingScorer:
    pooler: Pooler
    centre: Array
    spread: Array
    linear: Linear
    usual: Array
    """(directions, width): the principal directions in which training recordings' means vary."""
    usual_frames: float

    def score(self, speech: Sequence[Speech], work: Workspace) -> Array:
        return self.linear.score(self._standardised(speech, work)[0])

    def novelty(self, speech: Sequence[Speech], work: Workspace) -> Array:
        """How much of the mean lies outside the usual directions, against what chance leaves.

        A mean of n frames strays by 1/n, and by a part that is the speaker's own.
        """
        vectors, counts = self._standardised(speech, work)
        means = vectors[:, : self.usual.shape[1]]
        strange = means - means @ self.usual.T @ self.usual
        chance = 1 / _SETTLED_FRAMES + 1 / np.clip(counts, 1, self.usual_frames)
        return np.asarray((strange**2).mean(axis=1) / chance)

    def _standardised(self, speech: Sequence[Speech], work: Workspace) -> tuple[Array, Array]:
        vectors, counts = self.pooler.pool(speech, work)
        return (vectors - self.centre) / self.spread, counts


@dataclass(frozen=True, kw_only=True)
class Embedding:
    front_end: FrontEnd = field(default_factory=FrontEnd)
    encoder: Encoder = field(default_factory=Encoder)
    penalty: Annotated[float, Field(gt=0, le=1e4)] = 0.05

    family: ClassVar[str] = "neural"
    pretrained: ClassVar[bool] = True
    text: ClassVar[bool] = False

    def require(self, recordings: Sequence[Recording]) -> None:
        self.encoder.require()

    def prepare(self, speech: Sequence[Speech], work: Workspace, progress: Progress) -> list[str]:
        encoder = self.encoder.pinned(work.device)
        fill(
            "Encoding",
            lambda one, device: len(encoder.frames(one, self.front_end, device)),
            speech,
            work,
            progress,
        )
        return []

    def fit(self, training: Training) -> EmbeddingScorer | Abstainer:
        """Cuts are learned from too: an encoder describes short audio differently."""
        pooler = Pooler(self.encoder.pinned(training.work.device), self.front_end)
        cuts = [cut for one in training.speech for cut in training.cuts.get(one, ())]
        vectors, counts = pooler.pool([*training.speech, *cuts], training.work)
        whole = np.flatnonzero(counts[: len(training.speech)])
        if lacks_a_label(training, whole):
            return Abstainer(len(training.labels))
        centre, spread = vectors[whole].mean(axis=0), vectors[whole].std(axis=0) + 1e-6
        truth = training.only([*training.speech, *cuts]).truth[counts > 0]
        vectors = (vectors[counts > 0] - centre) / spread
        labels, device = len(training.labels), training.work.device
        linear = fit_ridge(vectors, truth, labels, penalty=self.penalty, device=device)
        usual = _directions(vectors[:, : len(centre) // 2])
        return EmbeddingScorer(
            pooler, centre, spread, linear, usual, float(np.median(counts[whole]))
        )


def _directions(means: Array) -> Array:
    count, width = means.shape
    kept = max(1, min(_DIRECTIONS, count // 4, width // 4))
    _, axes = linalg.eigh(means.T @ means, subset_by_index=[width - kept, width - 1])
    return np.asarray(axes.T)
