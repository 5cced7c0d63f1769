"""GMM tokenisation (§5.8): each frame becomes its best component, and n-grams are counted."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Annotated, Literal, get_args

import numpy as np
from pydantic import Field

from engine.analysis.speech import Speech
from engine.classifiers.ngrams import Ngrams, NgramSvms, count_ngrams
from engine.core.arrays import Array
from engine.core.stored import stored
from engine.corpus.recording import Sex
from engine.gmm.adaptation import Parameter, adapt
from engine.gmm.mixture import Gmm, concatenate
from engine.systems.acoustic.background_model import Acoustics
from engine.systems.acoustic.base import AcousticSystem
from engine.systems.acoustic.mixture_training import Components, MixtureTrainer, too_many_components
from engine.systems.misfit import Misfit
from engine.systems.protocol import Training, Workspace

_RELEVANCE = 16.0


@stored("gmm-tokeniser")
@dataclass(frozen=True, eq=False)
class Tokeniser:
    acoustics: Acoustics
    gmm: Gmm
    order: int
    best: int

    def count(self, speech: Sequence[Speech], work: Workspace) -> list[Ngrams]:
        def of(one: Speech) -> Ngrams:
            if self.gmm is self.acoustics.ubm:
                tokens = self.acoustics.shortlists([one], work, self.best)[0]
            else:
                tokens = self.gmm.best(self.acoustics.frames(one, work), self.best, work.device)
            positions = one.features(self.acoustics.front_end).positions
            return count_ngrams(tokens, order=self.order, size=len(self.gmm), positions=positions)

        memory = work.of(self.gmm).of(self.acoustics.session or self.gmm)
        return memory.each(("ngrams", self.order, self.best), speech, of)


@stored("token-svms")
@dataclass(frozen=True, eq=False)
class TokenSvms:
    """Parallel tokenisers each have their own SVMs, whose scores are averaged."""

    tokenisers: tuple[Tokeniser, ...]
    svms: tuple[NgramSvms, ...]

    def score(self, speech: Sequence[Speech], work: Workspace) -> Array:
        pairs = zip(self.tokenisers, self.svms, strict=True)
        return np.asarray(np.mean([s.score(t.count(speech, work)) for t, s in pairs], axis=0))


@dataclass(frozen=True, kw_only=True)
class GmmNgram(AcousticSystem):
    order: Annotated[int, Field(ge=1, le=2)] = 1
    best: Annotated[int, Field(ge=1, le=16)] = 1
    tokeniser: Literal["ubm", "parallel", "parallel-gender", "mlm", "adapted-mlm"] = "ubm"
    tokeniser_components: Components = "auto"
    """For each label's mixture, where these are trained and not adapted."""
    cost: Annotated[float, Field(gt=0, le=1e4)] = 3.0
    power: Annotated[float, Field(gt=0, le=1)] = 1.0

    def own_misfits(self, training: Training, *, measured: bool) -> Iterator[Misfit]:
        if self.tokeniser == "parallel-gender" and not any(s.recording.sex for s in training.pool):
            reason = "it trains a mixture for each label and sex, and no speaker's sex is given"
            yield Misfit("tokeniser", self.tokeniser, "parallel", reason, "cannot be used")
        if self.tokeniser not in ("ubm", "adapted-mlm"):
            size, groups = self.tokeniser_components, self._groups(training)
            yield from too_many_components(
                "tokeniser_components",
                size,
                groups,
                self.front_end,
                training.work,
                measured=measured,
            )

    def fit_on(self, acoustics: Acoustics, training: Training) -> TokenSvms:
        key = (acoustics.ubm, acoustics.session, self.tokeniser, self.tokeniser_components)
        mixtures = training.learned.once(key, lambda: self._mixtures(acoustics, training))
        tokenisers = tuple(Tokeniser(acoustics, gmm, self.order, self.best) for gmm in mixtures)
        svms = tuple(
            NgramSvms.fit(
                tokeniser.count(training.speech, training.work),
                training.truth,
                len(training.labels),
                cost=self.cost,
                power=self.power,
                device=training.work.device,
            )
            for tokeniser in tokenisers
        )
        return TokenSvms(tokenisers, svms)

    def _mixtures(self, acoustics: Acoustics, training: Training) -> list[Gmm]:
        work, groups = training.work, self._groups(training)
        if self.tokeniser == "ubm":
            return [acoustics.ubm]
        if self.tokeniser == "adapted-mlm":
            totals = (acoustics.total(own, work) for own in groups)
            changed: tuple[Parameter, ...] = ("means", "weights")
            adapted = [
                adapt(acoustics.ubm, t, relevance=_RELEVANCE, parameters=changed) for t in totals
            ]
            return [concatenate(adapted)]
        trainer = MixtureTrainer(self.background, acoustics.front_end, training, acoustics.session)
        mixtures = trainer.mixtures(groups, self.tokeniser_components)
        return [concatenate(mixtures)] if self.tokeniser == "mlm" else mixtures

    def _groups(self, training: Training) -> list[list[Speech]]:
        groups = training.by_label()
        if self.tokeniser != "parallel-gender":
            return groups
        split = (
            [s for s in own if s.recording.sex == sex] for own in groups for sex in get_args(Sex)
        )
        return [own for own in split if own] or groups
