"""i-vectors: a recording's few factors of total variability, with an LDA or Gaussian back end."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Annotated, ClassVar, Literal

from pydantic import Field

from engine.analysis.speech import Speech
from engine.classifiers.discriminant import Discriminant, fit_gaussians
from engine.classifiers.linear import Linear, unit_length
from engine.core.arrays import Array
from engine.core.stored import stored
from engine.gmm.variability import TotalVariability
from engine.systems.acoustic.background_model import Acoustics
from engine.systems.acoustic.base import AcousticSystem
from engine.systems.misfit import Misfit
from engine.systems.protocol import Training, Workspace


@stored("ivector-scorer")
@dataclass(frozen=True, eq=False)
class IvectorScorer:
    acoustics: Acoustics
    variability: TotalVariability
    back_end: Linear | Discriminant

    def score(self, speech: Sequence[Speech], work: Workspace) -> Array:
        return self.back_end.score(_ivectors(self.acoustics, self.variability, speech, work))


@dataclass(frozen=True, kw_only=True)
class Ivector(AcousticSystem):
    pairwise: ClassVar[bool] = False

    rank: Annotated[int, Field(ge=1, le=1000)] | Literal["auto"] = "auto"
    iterations: Annotated[int, Field(ge=0, le=100)] = 2
    back_end: Literal["gaussian", "lda"] = "gaussian"

    def own_misfits(self, training: Training, *, measured: bool) -> Iterator[Misfit]:
        if self.rank != "auto" and self.rank > (count := len(training.speech)):
            reason = f"an i-vector cannot have more dimensions than the {count} training recordings"
            yield Misfit("rank", self.rank, max(1, count // 2), reason)

    def fit_on(self, acoustics: Acoustics, training: Training) -> IvectorScorer:
        # The subspace reads no label, but it fits its own recordings far more closely than new
        # ones, so the inner folds refit it: otherwise calibration would be too sure.
        work, count = training.work, len(training.speech)
        rank = _auto_rank(count) if self.rank == "auto" else self.rank
        statistics = acoustics.statistics(training.speech, work)
        variability = TotalVariability.fit(
            acoustics.ubm, statistics, rank, self.iterations, work.device
        )
        vectors = _ivectors(acoustics, variability, training.speech, work)
        fit = fit_gaussians if self.back_end == "gaussian" else Discriminant.fit
        return IvectorScorer(
            acoustics, variability, fit(vectors, training.truth, len(training.labels))
        )


def _auto_rank(recordings: int) -> int:
    """Time grows with the rank's cube, so it passes 60 only with thousands of recordings."""
    return max(2, min(recordings // 2, max(60, recordings // 25), 400))


def _ivectors(
    acoustics: Acoustics, variability: TotalVariability, speech: Sequence[Speech], work: Workspace
) -> Array:
    """Brought to unit length, which makes them more nearly Gaussian."""
    return unit_length(variability.ivectors(acoustics.statistics(speech, work), work.device))
