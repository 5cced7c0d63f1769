"""The settings and steps common to all the systems that are built on a background model."""

from abc import abstractmethod
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import compress
from typing import Any, ClassVar, get_args

import numpy as np

from engine.analysis.features import FrameCount
from engine.analysis.scheduler import Input, Scheduler
from engine.analysis.speech import Speech
from engine.classifiers.linear import check_kernel_size
from engine.core.arrays import Array
from engine.core.stored import stored
from engine.corpus.recording import Recording, Sex
from engine.frontend.settings import FrontEnd
from engine.gmm.adaptation import mean_shift
from engine.systems.acoustic.background_model import BackgroundModel, audible
from engine.systems.acoustic.compensation import Compensation
from engine.systems.acoustic.feature_space import FeatureSpace
from engine.systems.acoustic.hlda import HldaSettings
from engine.systems.acoustic.mixture_training import (
    BackgroundSettings,
    fit_mlm,
    fit_ubm,
    too_many_components,
)
from engine.systems.acoustic.vtln import VtlnSettings
from engine.systems.protocol import UNUSABLE, Scorer, SettingProblem, System
from engine.systems.training_set import Pool, TrainingSet, of_sex, shared

_BATCH = 256


@stored("acoustic-scorer")
@dataclass(frozen=True, eq=False)
class AcousticScorer(Scorer):
    """One scorer, or one for each gender, chosen by the likelier background model (§8.1.2.2)."""

    backgrounds: tuple[BackgroundModel, ...]
    scorers: tuple[Scorer, ...]
    labels: int
    pulls: tuple[Array, ...]
    """For each background model, the shift of its means when adapted to the training speech."""

    def inputs(self) -> list[Input[Any]]:
        space = self.backgrounds[0].space
        return [FrameCount(space.front_end), *space.inputs()]

    def score(self, speech: Sequence[Speech], scheduler: Scheduler) -> Array:
        scores = np.full((len(speech), self.labels), np.nan)
        row_of = {item: row for row, item in enumerate(speech)}
        usable = audible(speech, self.backgrounds[0].front_end, scheduler)
        self.backgrounds[0].space.precompute(usable, scheduler)
        groups = _split_by_background(usable, self.backgrounds, scheduler)
        for scorer, group in zip(self.scorers, groups, strict=True):
            for start in range(0, len(group), _BATCH):
                batch = group[start : start + _BATCH]
                scores[[row_of[item] for item in batch]] = scorer.score(batch, scheduler)
        return scores

    def novelty(self, speech: Sequence[Speech], scheduler: Scheduler) -> Array:
        if self.backgrounds[0].hlda:
            # The projection suits the speakers who set the scale, so all others would seem strange.
            return super().novelty(speech, scheduler)
        self.backgrounds[0].space.precompute(speech, scheduler)
        losses = []
        for background, shift in zip(self.backgrounds, self.pulls, strict=True):
            background.statistics(speech, scheduler)  # As one batch, which a cluster can share.
            losses.append(scheduler.map(_AdaptedLoss(background, shift), speech))
        return np.asarray(np.min(losses, axis=0))


@dataclass(frozen=True)
class _AdaptedLoss(Input[float]):
    """The negative log likelihood of a frame, once the UBM's means are shifted.

    The UBM was trained on an inner fold's held-out speakers too. Adapting it to the fold's
    training speech removes most of their advantage.
    """

    background: BackgroundModel
    shift: Array

    def compute(self, speech: Speech, scheduler: Scheduler) -> float:
        (statistics,) = self.background.statistics([speech], scheduler)
        offsets, counts = self.background.ubm.offsets(statistics), statistics.counts
        gain = (self.shift * (offsets - counts[:, None] * self.shift / 2)).sum()
        return -float(statistics.log_likelihood + gain) / counts.sum() if counts.sum() else np.nan


@dataclass(frozen=True, kw_only=True)
class AcousticSystem(System):
    front_end: FrontEnd = field(default_factory=FrontEnd)
    background: BackgroundSettings = field(default_factory=BackgroundSettings)
    compensation: Compensation = field(default_factory=Compensation)
    vtln: VtlnSettings = field(default_factory=VtlnSettings)
    hlda: HldaSettings = field(default_factory=HldaSettings)

    family = "acoustic"
    pairwise: ClassVar[bool] = True
    """Whether it compares every training recording with every other."""

    @abstractmethod
    def fit_under(self, background: BackgroundModel, training: TrainingSet) -> Scorer:
        """Fit under one background model. It and its scorer get only speech that has frames."""

    def extra_problems(self, training: TrainingSet, *, measured: bool) -> Iterable[SettingProblem]:
        """Problems with the settings that a subclass adds."""
        return ()

    def require(self, recordings: Sequence[Recording]) -> None:
        if self.pairwise:
            check_kernel_size(recordings)

    def quick_inputs(self) -> list[Input[Any]]:
        return [FrameCount(self.front_end), *self.vtln.inputs(self.front_end)]

    def setting_problems(
        self, training: TrainingSet, *, measured: bool
    ) -> Iterator[SettingProblem]:
        yield from self.vtln.setting_problems(self.front_end)
        yield from self.hlda.setting_problems(self.front_end)
        scheduler = training.scheduler
        if measured:
            usable = audible(training.speech, self.front_end, scheduler)
            if lacking := set(training.labels) - {item.recording.label for item in usable}:
                reason = (
                    "that way of telling speech from pauses finds none in the training recordings "
                    f"of {min(lacking)!r}"
                )
                vad = self.front_end.vad
                yield SettingProblem("front_end.vad", vad, "none", reason, UNUSABLE)
                return
            training = training.subset(usable)
        pools = {sex: of_sex(training.pool.speech, sex) for sex in self._sexes}
        if absent := [sex for sex, pool in pools.items() if not pool]:
            reason = (
                f"it trains a model for each sex, and a fold has no {absent[0]} training speaker"
            )
            yield SettingProblem("background.gender_dependent", True, False, reason, UNUSABLE)
            return
        for sex, pool in pools.items():
            part = _for_sex(training, sex)
            groups = [pool] if self.background.model == "ubm" else part.by_label()
            size = self.background.components
            yield from too_many_components(
                "background.components", size, groups, self.front_end, scheduler, measured=measured
            )
            yield from self.compensation.setting_problems(len(part.speech), len(part.labels))
            yield from self.extra_problems(part, measured=measured)

    def fit(self, training: TrainingSet) -> AcousticScorer:
        training = training.subset(audible(training.speech, self.front_end, training.scheduler))
        space = self._feature_space(training.pool)
        backgrounds = tuple(self._background_model(training, space, sex) for sex in self._sexes)
        parts = _split_by_sex(training, backgrounds) if len(backgrounds) > 1 else [training]
        scorers, shifts = [], []
        for background, part in zip(backgrounds, parts, strict=True):
            scorers.append(self.fit_under(self.compensation.in_features(background, part), part))
            shifts.append(_training_shift(part, background))
        return AcousticScorer(backgrounds, tuple(scorers), len(training.labels), tuple(shifts))

    @property
    def _sexes(self) -> tuple[Sex | None, ...]:
        return get_args(Sex) if self.background.gender_dependent else (None,)

    def _feature_space(self, pool: Pool) -> FeatureSpace:
        """It uses no label, so inner folds share it. So do the sexes, whose UBMs are compared."""
        space = FeatureSpace(self.front_end, self.vtln.fit(pool, self.front_end))
        space.precompute(pool.speech, pool.scheduler)
        return self.hlda.fit(pool, space)

    def _background_model(
        self, training: TrainingSet, space: FeatureSpace, sex: Sex | None
    ) -> BackgroundModel:
        if self.background.model == "ubm":
            return fit_ubm(training.pool, self.background, space, sex)
        return fit_mlm(_for_sex(training, sex), self.background, space)


@shared
def _training_shift(training: TrainingSet, background: BackgroundModel) -> Array:
    total = background.total(training.speech, training.scheduler)
    return mean_shift(background.ubm, total, relevance=1.0)


def _for_sex(
    training: TrainingSet, sex: Sex | None, inferred: Sequence[Speech] = ()
) -> TrainingSet:
    """A subset for one sex. A label with no speaker of that sex contributes all its speakers."""
    speech = [*of_sex(training.speech, sex), *inferred]
    present = {item.recording.label for item in speech}
    borrowed = [item for item in training.speech if item.recording.label not in present]
    return training.subset(speech + borrowed)


def _split_by_sex(
    training: TrainingSet, backgrounds: Sequence[BackgroundModel]
) -> list[TrainingSet]:
    """Use the manifest's sex, or else infer it from the two UBMs."""
    unknown = [item for item in training.speech if item.recording.sex is None]
    groups = _split_by_background(unknown, backgrounds, training.scheduler)
    return [_for_sex(training, *pair) for pair in zip(get_args(Sex), groups, strict=True)]


def _split_by_background(
    speech: Sequence[Speech], backgrounds: Sequence[BackgroundModel], scheduler: Scheduler
) -> list[list[Speech]]:
    """For each background model, the speech that is likeliest under it."""
    if len(backgrounds) == 1:
        return [list(speech)]
    best = np.argmax([b.mean_log_likelihoods(speech, scheduler) for b in backgrounds], axis=0)
    return [list(compress(speech, best == index)) for index in range(len(backgrounds))]
