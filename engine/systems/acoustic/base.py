"""The settings and steps common to systems built on a background model, by gender or not."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import ClassVar, get_args

import numpy as np

from engine.analysis.speech import Speech
from engine.classifiers.linear import check_count
from engine.core.arrays import Array
from engine.core.progress import Progress
from engine.core.stored import stored
from engine.corpus.recording import Recording, Sex
from engine.frontend.settings import FrontEnd
from engine.gmm.adaptation import mean_shift
from engine.gmm.mixture import Gmm, Statistics
from engine.systems.acoustic.background_model import Acoustics, audible
from engine.systems.acoustic.compensation import Compensation
from engine.systems.acoustic.genders import by_background, by_gender, of_sex
from engine.systems.acoustic.mixture_training import Background, MixtureTrainer, too_many_components
from engine.systems.misfit import Misfit
from engine.systems.protocol import Scorer, Training, Workspace

_BATCH = 256


@stored("acoustic-scorer")
@dataclass(frozen=True, eq=False)
class AcousticScorer:
    """One scorer, or one for each gender, picked by the likelier background (§8.1.2.2)."""

    backgrounds: tuple[Acoustics, ...]
    scorers: tuple[Scorer, ...]
    labels: int
    pulls: tuple[Array, ...]
    """How the training speech alone would move each background's means, in their deviations."""

    def score(self, speech: Sequence[Speech], work: Workspace) -> Array:
        scores = np.full((len(speech), self.labels), np.nan)
        row_of = {one: row for row, one in enumerate(speech)}
        heard = audible(speech, self.backgrounds[0].front_end, work)
        parts = by_background(heard, self.backgrounds, work)
        for scorer, own in zip(self.scorers, parts, strict=True):
            for start in range(0, len(own), _BATCH):
                batch = own[start : start + _BATCH]
                scores[[row_of[one] for one in batch]] = scorer.score(batch, work)
        return scores

    def novelty(self, speech: Sequence[Speech], work: Workspace) -> Array:
        """How badly the background fits, once its means are those of the training speech.

        A UBM has heard an inner fold's held-out speakers; the move takes out most of their mark.
        """

        def misfit(ubm: Gmm, pull: Array, found: Statistics) -> float:
            gain = (pull * (ubm.offsets(found) - found.counts[:, None] * pull / 2)).sum()
            return -float(found.log_likelihood + gain) / n if (n := found.counts.sum()) else np.nan

        def under(acoustics: Acoustics, pull: Array) -> list[float]:
            def of(one: Speech) -> float:
                return misfit(acoustics.ubm, pull, acoustics.statistics([one], work)[0])

            acoustics.statistics(speech, work)
            return work.of(acoustics.ubm).each(("misfit", pull.tobytes()), speech, of)

        return np.asarray(np.min(list(map(under, self.backgrounds, self.pulls)), axis=0))


@dataclass(frozen=True, kw_only=True)
class AcousticSystem(ABC):
    front_end: FrontEnd = field(default_factory=FrontEnd)
    background: Background = field(default_factory=Background)
    compensation: Compensation = field(default_factory=Compensation)

    family: ClassVar[str] = "acoustic"
    pretrained: ClassVar[bool] = False
    text: ClassVar[bool] = False
    pairwise: ClassVar[bool] = True
    """Whether it compares every training recording with every other."""

    @abstractmethod
    def fit_on(self, acoustics: Acoustics, training: Training) -> Scorer:
        """Every speech that this and its scorer meet has frames."""

    def require(self, recordings: Sequence[Recording]) -> None:
        if self.pairwise:
            check_count(recordings)

    def prepare(self, speech: Sequence[Speech], work: Workspace, progress: Progress) -> list[str]:
        return []

    def misfits(self, training: Training, *, measured: bool) -> Iterator[Misfit]:
        if measured:
            heard = audible(training.speech, self.front_end, training.work)
            if lacking := set(training.labels) - {one.recording.label for one in heard}:
                reason = (
                    "that way of telling speech from pauses finds none in the training recordings "
                    f"of {min(lacking)!r}"
                )
                yield Misfit("front_end.vad", self.front_end.vad, "none", reason, "cannot be used")
                return
            training = training.only(heard)
        parts = {sex: of_sex(training, sex) for sex in self._sexes}
        for sex, (pool, _) in parts.items():
            if not pool:
                reason = f"it trains a model for each sex, and a fold has no {sex} training speaker"
                yield Misfit("background.gender_dependent", True, False, reason, "cannot be used")
                return
        for pool, own in parts.values():
            groups = [pool] if self.background.model == "ubm" else own.by_label()
            size = self.background.components
            yield from too_many_components(
                "background.components", size, groups, self.front_end, own.work, measured=measured
            )
            yield from self.compensation.misfits(len(own.speech), len(own.labels))
            yield from self.own_misfits(own, measured=measured)

    def own_misfits(self, training: Training, *, measured: bool) -> Iterator[Misfit]:
        yield from ()

    @property
    def _sexes(self) -> tuple[Sex | None, ...]:
        return get_args(Sex) if self.background.gender_dependent else (None,)

    def fit(self, training: Training) -> AcousticScorer:
        work = training.work
        heard = training.only(audible(training.speech, self.front_end, work))
        backgrounds = tuple(self._background(heard, sex) for sex in self._sexes)
        parts = by_gender(heard, backgrounds) if self.background.gender_dependent else [heard]
        scorers = tuple(
            self.fit_on(self.compensation.in_features(background, part), part)
            for background, part in zip(backgrounds, parts, strict=True)
        )
        pulls = tuple(map(_pull, backgrounds, parts))
        return AcousticScorer(backgrounds, scorers, len(training.labels), pulls)

    def _background(self, training: Training, sex: Sex | None) -> Acoustics:
        front_end = self.front_end

        def train() -> Acoustics:
            pool, own = of_sex(training, sex)
            trainer = MixtureTrainer(self.background, front_end, own)
            return Acoustics(front_end, trainer.background(pool))

        memory = training.work if self.background.model == "ubm" else training.learned
        return memory.once(("background", front_end, self.background, sex), train)


def _pull(acoustics: Acoustics, training: Training) -> Array:
    def make() -> Array:
        total = acoustics.total(training.speech, training.work)
        return mean_shift(acoustics.ubm, total, relevance=1.0)

    return training.learned.once(("pull", acoustics), make)
