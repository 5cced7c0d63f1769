"""A recipe's settings for inter-session compensation (§5.7), and fitting it on a fold's labels.

The mathematics, equations 5.25 to 5.30, is in `engine.gmm.session`.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Annotated, Literal, TypeAlias

from pydantic import Field

from engine.core.arrays import Array
from engine.gmm.session import SessionSubspace
from engine.systems.acoustic.background_model import BackgroundModel
from engine.systems.protocol import SettingProblem, Strength
from engine.systems.training_set import TrainingSet, shared

Eigenchannels: TypeAlias = Annotated[int, Field(ge=1, le=2000)] | Literal["auto"]
_MAX_RECORDINGS = 4000


@dataclass(frozen=True, kw_only=True)
class Compensation:
    domain: Literal["none", "feature", "model", "both"] = "none"
    eigenchannels: Eigenchannels = "auto"
    relevance: Strength = 4.0

    def in_features(self, background: BackgroundModel, training: TrainingSet) -> BackgroundModel:
        if self.domain not in ("feature", "both"):
            return background
        return _with_subspace(training, background, self.eigenchannels, self.relevance)

    def in_models(
        self, background: BackgroundModel, training: TrainingSet
    ) -> SessionSubspace | None:
        """With both domains, this subspace is what remains in the compensated features."""
        if self.domain not in ("model", "both"):
            return None
        return _with_subspace(training, background, self.eigenchannels, self.relevance).session

    def setting_problems(self, recordings: int, labels: int) -> Iterator[SettingProblem]:
        limit = max(1, recordings - labels)
        if self.domain != "none" and self.eigenchannels != "auto" and self.eigenchannels > limit:
            reason = (
                "it is the number of directions of session variation to remove, and "
                f"{recordings} training recordings of {labels} labels vary in only {limit}"
            )
            # At the limit, each training recording would be reduced to its label's mean.
            remedy = max(1, limit // 4)
            yield SettingProblem("compensation.eigenchannels", self.eigenchannels, remedy, reason)


@shared
def _with_subspace(
    training: TrainingSet, background: BackgroundModel, rank: Eigenchannels, relevance: float
) -> BackgroundModel:
    """The background model, with a session subspace fitted to its frames."""
    step = -(-len(training.speech) // _MAX_RECORDINGS)
    speech, truth = training.speech[::step], training.truth[::step]

    def shifts(part: slice) -> Array:
        return background.shifts(speech[part], training.scheduler, relevance=relevance)

    if rank == "auto":
        # Time grows with the square of the rank, and small corpora gain little past 30.
        count = len(speech)
        rank = max(1, min((count - len(training.labels)) // 6, max(30, count // 50)))
    session = SessionSubspace.fit(background.ubm, shifts, truth, rank, training.scheduler.device)
    return replace(background, session=session)
