"""GMM tokenisation (§5.8): each frame becomes its best component, and n-grams are counted."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Annotated, Literal, get_args

import numpy as np
from pydantic import Field

from engine.analysis.features import FeatureFrames
from engine.analysis.scheduler import BatchedInput, Scheduler
from engine.analysis.speech import Speech
from engine.classifiers.ngrams import Ngrams, NgramSvms, count_ngrams
from engine.core.arrays import Array
from engine.core.stored import stored
from engine.corpus.recording import Sex
from engine.gmm.adaptation import adapt
from engine.gmm.mixture import Gmm, concatenate
from engine.systems.acoustic.background_model import BackgroundModel, TopComponents
from engine.systems.acoustic.base import AcousticSystem
from engine.systems.acoustic.mixture_training import (
    BackgroundSettings,
    Components,
    too_many_components,
    train_mixtures,
)
from engine.systems.protocol import UNUSABLE, Scorer, SettingProblem, Strength
from engine.systems.training_set import TrainingSet, of_sex, shared

_RELEVANCE = 16.0


@stored("gmm-tokeniser")
@dataclass(frozen=True)
class GmmTokeniser(BatchedInput[Ngrams]):
    """The n-gram counts of a mixture's `best` likeliest components for each frame."""

    acoustics: BackgroundModel
    gmm: Gmm
    order: int
    best: int

    def compute_batch(self, speech: Sequence[Speech], scheduler: Scheduler) -> list[Ngrams]:
        background = self.acoustics
        if self.gmm is background.ubm:
            tokens = scheduler.get_batch(TopComponents(background, self.best), speech)
        else:
            tokens = background.tokens(self.gmm, self.best, speech, scheduler)
        features = scheduler.get_batch(FeatureFrames(background.front_end), speech)
        return [
            count_ngrams(best, order=self.order, size=len(self.gmm), positions=each.positions)
            for best, each in zip(tokens, features, strict=True)
        ]


@stored("token-svms")
@dataclass(frozen=True, eq=False)
class TokenSvms(Scorer):
    """Parallel tokenisers each have their own SVMs, whose scores are averaged."""

    tokenisers: tuple[GmmTokeniser, ...]
    svms: tuple[NgramSvms, ...]

    def score(self, speech: Sequence[Speech], scheduler: Scheduler) -> Array:
        pairs = zip(self.tokenisers, self.svms, strict=True)
        scores = [svms.score(scheduler.map(tokeniser, speech)) for tokeniser, svms in pairs]
        return np.asarray(np.mean(scores, axis=0))


@dataclass(frozen=True, kw_only=True)
class GmmNgram(AcousticSystem):
    order: Annotated[int, Field(ge=1, le=2)] = 1
    best: Annotated[int, Field(ge=1, le=16)] = 1
    tokeniser: Literal["ubm", "parallel", "parallel-gender", "mlm", "adapted-mlm"] = "ubm"
    tokeniser_components: Components = "auto"
    """The size of each label's mixture, where these are trained and not adapted."""
    cost: Strength = 3.0
    power: Annotated[float, Field(gt=0, le=1)] = 1.0

    def extra_problems(self, training: TrainingSet, *, measured: bool) -> Iterator[SettingProblem]:
        has_sex = any(item.recording.sex for item in training.pool.speech)
        if self.tokeniser == "parallel-gender" and not has_sex:
            reason = "it trains a mixture for each label and sex, and no speaker's sex is given"
            yield SettingProblem("tokeniser", self.tokeniser, "parallel", reason, UNUSABLE)
        if self.tokeniser not in ("ubm", "adapted-mlm"):
            yield from too_many_components(
                "tokeniser_components",
                self.tokeniser_components,
                _groups(training, self.tokeniser),
                self.front_end,
                training.scheduler,
                measured=measured,
            )

    def fit_under(self, background: BackgroundModel, training: TrainingSet) -> TokenSvms:
        mixtures = _mixtures(
            training, background, self.background, self.tokeniser, self.tokeniser_components
        )
        tokenisers = tuple(GmmTokeniser(background, gmm, self.order, self.best) for gmm in mixtures)
        svms = tuple(
            NgramSvms.fit(
                training.scheduler.map(tokeniser, training.speech),
                training.truth,
                len(training.labels),
                cost=self.cost,
                power=self.power,
                device=training.scheduler.device,
            )
            for tokeniser in tokenisers
        )
        return TokenSvms(tokenisers, svms)


@shared
def _mixtures(
    training: TrainingSet,
    background: BackgroundModel,
    settings: BackgroundSettings,
    tokeniser: str,
    size: Components,
) -> list[Gmm]:
    """The mixture of each tokeniser, which the unigram and bigram systems share."""
    if tokeniser == "ubm":
        return [background.ubm]
    groups = _groups(training, tokeniser)
    if tokeniser == "adapted-mlm":
        totals = (background.total(group, training.scheduler) for group in groups)
        mixtures = [
            adapt(background.ubm, total, relevance=_RELEVANCE, parameters=("means", "weights"))
            for total in totals
        ]
    else:
        space, session = background.space, background.session
        mixtures = train_mixtures(groups, size, settings, space, training.pool, session)
    return [concatenate(mixtures)] if tokeniser in ("mlm", "adapted-mlm") else mixtures


def _groups(training: TrainingSet, tokeniser: str) -> list[list[Speech]]:
    """The speech that each mixture is trained on."""
    groups = training.by_label()
    if tokeniser != "parallel-gender":
        return groups
    by_sex = (of_sex(group, sex) for group in groups for sex in get_args(Sex))
    return [group for group in by_sex if group] or groups
