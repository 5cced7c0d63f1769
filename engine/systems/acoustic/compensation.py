"""Inter-session compensation as a recipe sets it, fitted on a fold's labels (§5.7)."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Annotated, Literal

from pydantic import Field

from engine.core.arrays import Array
from engine.gmm.session import SessionSubspace
from engine.systems.acoustic.background_model import Acoustics
from engine.systems.misfit import Misfit
from engine.systems.protocol import Training

_MOST_RECORDINGS = 4000


@dataclass(frozen=True, kw_only=True)
class Compensation:
    domain: Literal["none", "feature", "model", "both"] = "none"
    eigenchannels: Annotated[int, Field(ge=1, le=2000)] | Literal["auto"] = "auto"
    relevance: Annotated[float, Field(gt=0, le=1e4)] = 4.0

    def in_features(self, acoustics: Acoustics, training: Training) -> Acoustics:
        if self.domain not in ("feature", "both"):
            return acoustics
        return Acoustics(acoustics.front_end, acoustics.ubm, self._subspace(acoustics, training))

    def in_models(self, acoustics: Acoustics, training: Training) -> SessionSubspace | None:
        """With both domains, this is what remains in the compensated features."""
        return self._subspace(acoustics, training) if self.domain in ("model", "both") else None

    def _subspace(self, acoustics: Acoustics, training: Training) -> SessionSubspace:
        def fit() -> SessionSubspace:
            step = -(-len(training.speech) // _MOST_RECORDINGS)
            speech, truth, work = training.speech[::step], training.truth[::step], training.work

            def shifts(part: slice) -> Array:
                return acoustics.shifts(speech[part], work, relevance=self.relevance)

            rank = self._rank(len(speech), len(training.labels))
            return SessionSubspace.fit(acoustics.ubm, shifts, truth, rank, work.device)

        key = ("session", acoustics.ubm, acoustics.session, self.eigenchannels, self.relevance)
        return training.learned.once(key, fit)

    def misfits(self, recordings: int, labels: int) -> Iterator[Misfit]:
        most = max(1, recordings - labels)
        if self.domain != "none" and self.eigenchannels != "auto" and self.eigenchannels > most:
            # At the most, nothing would be left of any training recording but its label's mean.
            reason = (
                "it is the number of directions of session variation to remove, and "
                f"{recordings} training recordings of {labels} labels vary in only {most}"
            )
            yield Misfit(
                "compensation.eigenchannels", self.eigenchannels, max(1, most // 4), reason
            )

    def _rank(self, recordings: int, labels: int) -> int:
        if self.eigenchannels == "auto":
            # Each recording costs the rank's square, and past 30 small corpora gain little.
            return max(1, min((recordings - labels) // 6, max(30, recordings // 50)))
        return self.eigenchannels
