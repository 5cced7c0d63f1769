"""Controls, which test whether something other than the speech gives the labels away.

They are never fused, and no model file holds them.
"""

import unicodedata
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass

import numpy as np
from scipy import sparse
from sklearn.feature_extraction.text import CountVectorizer, TfidfTransformer
from sklearn.linear_model import Ridge
from sklearn.utils.class_weight import compute_sample_weight

from engine.analysis.scheduler import CachedInput, Scheduler
from engine.analysis.speech import Speech
from engine.classifiers.linear import Linear, fit_gaussians
from engine.core.arrays import Array, Arrays
from engine.core.errors import IsoglossError
from engine.corpus.recording import Recording
from engine.corpus.speaker_tiers.given import given_alignment
from engine.frontend import features, silence
from engine.frontend.settings import FrontEnd
from engine.phonetics import marks
from engine.systems.protocol import Abstainer, Scorer, System
from engine.systems.training_set import TrainingSet

_LETTERS = (1, 4)
"""The lengths of the runs of letters that are counted. Not every script marks its words."""
_DECIMALS = 8


@dataclass(frozen=True)
class SilenceProfile(CachedInput[Array]):
    """A description of a recording's pauses. NaN where it has too little silence."""

    front_end: FrontEnd
    name = "silence"
    large = False

    def cache_key(self) -> object:
        return features.VERSION, self.front_end

    def arrays(self, speech: Speech, scheduler: Scheduler) -> Arrays:
        audio = scheduler.audio(speech, self.front_end.rate)
        profile = silence.silence_profile(audio, self.front_end)
        return {"profile": np.full(silence.LENGTH, np.nan) if profile is None else profile}

    def unpack(self, arrays: Arrays) -> Array:
        return arrays["profile"]


@dataclass(frozen=True)
class SilenceControl(System):
    """Tells labels apart by the room, microphone and noise, without the speech."""

    front_end: FrontEnd
    family = "control"

    def quick_inputs(self) -> list[SilenceProfile]:
        return [SilenceProfile(self.front_end)]

    def fit(self, training: TrainingSet) -> Scorer:
        profile = SilenceProfile(self.front_end)
        profiles = np.stack(training.scheduler.map(profile, training.speech))
        known, labels = np.isfinite(profiles[:, 0]), len(training.labels)
        if known.sum() <= labels:
            return Abstainer(labels)
        spread = np.maximum(profiles[known].std(axis=0), 1e-3)
        gaussians = fit_gaussians(profiles[known] / spread, training.truth[known], labels)
        return SilenceScorer(
            profile, Linear(gaussians.weights / spread[:, None], gaussians.offsets)
        )


@dataclass(frozen=True, eq=False)
class SilenceScorer(Scorer):
    profile: SilenceProfile
    gaussians: Linear

    def score(self, speech: Sequence[Speech], scheduler: Scheduler) -> Array:
        return self.gaussians.score(np.stack(scheduler.map(self.profile, speech)))


@dataclass(frozen=True, eq=False)
class TextControl(System):
    """Tells labels apart by the words, without the sound."""

    rows: Mapping[Recording, int]
    """The row of `counts` of each recording that has text."""
    counts: sparse.csr_matrix

    family = "control"
    text = True

    @classmethod
    def of(cls, recordings: Sequence[Recording]) -> "TextControl | None":
        """None if no recording has text. This only counts letters; `fit` does all the learning."""
        texts = {recording: text for recording in recordings if (text := _words(recording))}
        if not texts:
            return None
        counter = CountVectorizer(analyzer="char_wb", ngram_range=_LETTERS)
        rows = {recording: row for row, recording in enumerate(texts)}
        return cls(rows, counter.fit_transform(texts.values()))

    def count(self, speech: Sequence[Speech]) -> tuple[list[int], sparse.csr_matrix]:
        """The indices of the speech that has text, and its counts. A cut has no text."""
        known = [i for i, s in enumerate(speech) if not s.span and s.recording in self.rows]
        return known, self.counts[[self.rows[speech[i].recording] for i in known]]

    def fit(self, training: TrainingSet) -> Scorer:
        known, counts = self.count(training.speech)
        if training.lacks_a_label(known):
            return Abstainer(len(training.labels))
        seen, truth = np.unique(counts.indices), training.truth[known]
        weighting = TfidfTransformer(sublinear_tf=True)
        ridge = Ridge(solver="sparse_cg").fit(
            weighting.fit_transform(counts[:, seen]),
            np.eye(len(training.labels))[truth],
            compute_sample_weight("balanced", truth),
        )
        return TextScorer(self, seen, weighting, ridge)


@dataclass(frozen=True, eq=False)
class TextScorer(Scorer):
    system: TextControl
    seen: Array
    """The columns of the counts that occur in the training text."""
    weighting: TfidfTransformer
    ridge: Ridge

    def score(self, speech: Sequence[Speech], scheduler: Scheduler) -> Array:
        scores = np.full((len(speech), len(self.ridge.intercept_)), np.nan)
        known, counts = self.system.count(speech)
        if known:
            scores[known] = self.ridge.predict(self.weighting.transform(counts[:, self.seen]))
        # If everyone reads one passage, calibration must not turn rounding errors into answers.
        return scores.round(_DECIMALS)


def _words(recording: Recording) -> str:
    """The transcript, or else the alignment's words, without case or punctuation."""
    text = marks.remove(recording.transcript or "")
    if not text and recording.alignment:
        with suppress(IsoglossError):  # The corpus's check reports one that cannot be used.
            given = given_alignment(recording, recording.alignment)
            text = " ".join(given.words.labels or map(marks.remove, given.utterances.labels))
    folded = unicodedata.normalize("NFKC", text).casefold()
    return "".join(" " if unicodedata.category(c)[0] == "P" else c for c in folded).strip()
