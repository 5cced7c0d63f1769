"""i-vectors: a recording's few factors of total variability, with an LDA or Gaussian back end."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Annotated, ClassVar, Literal

from pydantic import Field

from engine.analysis.scheduler import Scheduler
from engine.analysis.speech import Speech
from engine.classifiers.linear import Discriminant, Linear, fit_gaussians, unit_length
from engine.core.arrays import Array
from engine.core.stored import stored
from engine.gmm.variability import TotalVariability
from engine.systems.acoustic.background_model import BackgroundModel
from engine.systems.acoustic.base import AcousticSystem
from engine.systems.protocol import Scorer, SettingProblem
from engine.systems.training_set import TrainingSet


@stored("ivector-scorer")
@dataclass(frozen=True, eq=False)
class IvectorScorer(Scorer):
    acoustics: BackgroundModel
    variability: TotalVariability
    back_end: Linear | Discriminant

    def score(self, speech: Sequence[Speech], scheduler: Scheduler) -> Array:
        statistics = self.acoustics.statistics(speech, scheduler)
        ivectors = self.variability.ivectors(statistics, scheduler.device)
        return self.back_end.score(unit_length(ivectors))


@dataclass(frozen=True, kw_only=True)
class Ivector(AcousticSystem):
    pairwise: ClassVar[bool] = False

    rank: Annotated[int, Field(ge=1, le=1000)] | Literal["auto"] = "auto"
    iterations: Annotated[int, Field(ge=0, le=100)] = 2
    back_end: Literal["gaussian", "lda"] = "gaussian"

    def extra_problems(self, training: TrainingSet, *, measured: bool) -> Iterator[SettingProblem]:
        if self.rank != "auto" and self.rank > (count := len(training.speech)):
            reason = f"an i-vector cannot have more dimensions than the {count} training recordings"
            yield SettingProblem("rank", self.rank, max(1, count // 2), reason)

    def fit_under(self, background: BackgroundModel, training: TrainingSet) -> IvectorScorer:
        # The subspace uses no labels, but it fits its training recordings far more closely than
        # new ones. So each inner fold refits it, or calibration would be overconfident.
        device, count = training.scheduler.device, len(training.speech)
        rank = _auto_rank(count) if self.rank == "auto" else self.rank
        statistics = background.statistics(training.speech, training.scheduler)
        subspace = TotalVariability.fit(background.ubm, statistics, rank, self.iterations, device)
        # At unit length, i-vectors are more nearly Gaussian.
        vectors = unit_length(subspace.ivectors(statistics, device))
        fit = fit_gaussians if self.back_end == "gaussian" else Discriminant.fit
        back_end = fit(vectors, training.truth, len(training.labels))
        return IvectorScorer(background, subspace, back_end)


def _auto_rank(recordings: int) -> int:
    """Time grows with the rank's cube, so it passes 60 only with thousands of recordings."""
    return max(2, min(recordings // 2, max(60, recordings // 25), 400))
