"""A user's own systems: an object with `fit` and `score`, or a classifier on our vectors.

Each fit is of a fresh copy, so that nothing passes between folds. None can go in a model file.
"""

import copy
import hashlib
from collections.abc import Callable, Sequence
from dataclasses import KW_ONLY, dataclass, field, replace
from functools import partial
from typing import Any, Self

import numpy as np
from sklearn.base import clone

from engine.analysis.scheduler import Input, Scheduler
from engine.analysis.speech import Speech
from engine.classifiers.linear import column_moments
from engine.core.arrays import Array
from engine.core.errors import IsoglossError
from engine.corpus.recording import Recording
from engine.systems.protocol import Abstainer, Need, Scorer, System
from engine.systems.training_set import TrainingSet
from engine.systems.user_code import ScoreScale, calling, classifier_scores, score_matrix
from engine.systems.vectors import VectorKind, vector_kind


@dataclass(frozen=True)
class Utterance:
    """What your own system is given: a recording or a part of one, with nothing of who spoke.

    Equal utterances are hashed alike, so `functools.cache` keeps your features between folds.
    """

    name: str
    """A hash of the audio, which is the same in every fold and every run."""
    rate: int
    """In hertz: your system's `rate`, or else 16,000."""
    seconds: float
    _transcript: str | None = field(repr=False)
    _samples: Callable[[], Array] = field(repr=False, compare=False)

    @property
    def samples(self) -> Array:
        """A copy of the one channel of float32 samples, with full scale at ±1."""
        return self._samples().copy()

    @property
    def transcript(self) -> str:
        """Only for a system with `text = True`, which is given only speech that has one."""
        if self._transcript is None:
            raise AttributeError("To read transcripts, set text = True, so that results say so.")
        return self._transcript


@dataclass(frozen=True)
class OnVectors:
    """A scikit-learn classifier or pipeline, to be evaluated on one kind of our vectors.

    The vectors are not scaled. A missing entry is replaced by its mean in the training fold.

    Args:
        classifier: It is cloned for each fit. A `random_state` of None is set from the seed.
        vectors: `"embedding"`, `"prosody"` or `"accdist"`.
        pretrained: Whether the classifier itself has learned from other data.
    """

    classifier: Any
    vectors: str = "embedding"
    _: KW_ONLY
    pretrained: bool = False

    def __post_init__(self) -> None:
        vector_kind(self.vectors)


@dataclass(frozen=True, eq=False)
class CustomScorer(Scorer):
    system: "CustomSystem"
    labels: tuple[str, ...]
    seed: int
    read: Callable[[Sequence[Speech], Scheduler], tuple[Array, Any]]
    """Gives the indices of the speech that can be scored, and what the user's code gets for it."""
    fitted: Any
    method: Callable[[Any, Any], Any]
    """Gives the scores, from `fitted` and what `read` gave."""

    @property
    def need(self) -> Need:
        return Need.TRANSCRIPT if self.system.text else Need.SPEECH

    def score(self, speech: Sequence[Speech], scheduler: Scheduler) -> Array:
        scores = np.full((len(speech), len(self.labels)), np.nan)
        rows, inputs = self.read(speech, scheduler)
        if len(rows):
            try:
                with calling("Scoring", self.seed):
                    returned = self.method(self.fitted, inputs)
                order = getattr(self.fitted, "classes_", self.labels)
                scores[rows] = score_matrix(returned, len(rows), self.labels, order)
            except IsoglossError as error:
                raise IsoglossError(f"{self.system.name}: {error}") from error
        return self.system.scale(scores)


@dataclass(frozen=True, eq=False, kw_only=True)
class CustomSystem(System):
    description: str
    """The user's class or classifier, as the results' recipe shows it."""
    pretrained: bool = False
    text: bool = False
    name: str = field(repr=False)
    unfitted: Any = field(repr=False)
    scale: ScoreScale = field(default_factory=ScoreScale, init=False, repr=False)

    family = "custom"
    custom = True


@dataclass(frozen=True, eq=False, kw_only=True)
class UtteranceSystem(CustomSystem):
    """Runs a user's object that has `fit(utterances, labels)` and `score(utterances)`."""

    rate: int

    def require(self, recordings: Sequence[Recording]) -> None:
        if self.text and not any(recording.transcript for recording in recordings):
            raise IsoglossError("It has text = True, but the manifest has no transcripts.")

    def fit(self, training: TrainingSet) -> Scorer:
        rows, utterances = self._read(training.speech, training.scheduler)
        if training.lacks_a_label(rows):
            return Abstainer(len(training.labels))
        seed = training.pool.seed
        with calling("Copying it for a fold", seed):
            fitted = copy.deepcopy(self.unfitted)
        with calling("Fitting", seed):
            fitted.fit(utterances, np.array(training.labels)[training.truth[rows]])
        return CustomScorer(self, training.labels, seed, self._read, fitted, _utterance_scores)

    def _read(self, speech: Sequence[Speech], scheduler: Scheduler) -> tuple[Array, Any]:
        rows = [row for row in _hash_order(speech) if speech[row].transcript or not self.text]
        # A tuple, because sorting a list in place would part it from its labels and scores.
        return np.array(rows, int), tuple(self._utterance(speech[row], scheduler) for row in rows)

    def _utterance(self, speech: Speech, scheduler: Scheduler) -> Utterance:
        samples = partial(scheduler.get, _Samples(self.rate), speech)
        transcript = speech.transcript if self.text else None
        return Utterance(_hash(speech), self.rate, speech.seconds, transcript, samples)


@dataclass(frozen=True, eq=False, kw_only=True)
class VectorSystem(CustomSystem):
    """Runs an `OnVectors`."""

    vectors: str
    kind: VectorKind = field(repr=False)

    def require(self, recordings: Sequence[Recording]) -> None:
        self.kind.require(recordings)

    def widened(self, high_hz: float) -> Self:
        kind = self.kind.widened(high_hz) if isinstance(self.kind, System) else self.kind
        return self if kind is self.kind else replace(self, kind=kind)

    def slow_inputs(self, speech: Sequence[Speech], scheduler: Scheduler) -> Sequence[Input[Any]]:
        return self.kind.slow_inputs(speech, scheduler)

    def check(self, speech: Sequence[Speech], scheduler: Scheduler) -> list[str]:
        return self.kind.check(speech, scheduler)

    def fit(self, training: TrainingSet) -> Scorer:
        space, seed = self.kind.space(training.pool), training.pool.seed
        means, _ = column_moments(space.of(training.speech, training.scheduler))

        def read(speech: Sequence[Speech], scheduler: Scheduler) -> tuple[Array, Array]:
            vectors, order = space.of(speech, scheduler), _hash_order(speech)
            rows = order[np.isfinite(vectors[order]).any(axis=1)]
            return rows, np.where(np.isfinite(vectors), vectors, np.nan_to_num(means))[rows]

        rows, vectors = read(training.speech, training.scheduler)
        if training.lacks_a_label(rows):
            return Abstainer(len(training.labels))
        with calling("Fitting", seed):
            fitted = clone(self.unfitted)
            for key, value in fitted.get_params().items():
                if key.endswith("random_state") and value is None:
                    fitted.set_params(**{key: seed})
                elif key.endswith("decision_function_shape"):  # An SVC's "ovo" scores pairs.
                    fitted.set_params(**{key: "ovr"})
            fitted.fit(vectors, np.array(training.labels)[training.truth[rows]])
        return CustomScorer(self, training.labels, seed, read, fitted, classifier_scores)


@dataclass(frozen=True)
class _Samples(Input[Array]):
    rate: int
    large = True

    def compute(self, speech: Speech, scheduler: Scheduler) -> Array:
        return scheduler.audio(speech, self.rate).samples.copy()  # A cut's view holds the whole.


def _utterance_scores(fitted: Any, utterances: Sequence[Utterance]) -> Any:
    """A data frame that is indexed by the utterances' names may have its rows in any order."""
    scores, names = fitted.score(utterances), [utterance.name for utterance in utterances]
    # Equal audio has one name, though its transcripts may differ, so rows in order are left alone.
    if hasattr(scores, "loc") and set(scores.index) == set(names) and list(scores.index) != names:
        return scores[~scores.index.duplicated()].loc[names]
    return scores


def _hash(speech: Speech) -> str:
    audio = speech.digest, speech.span, *speech.alteration
    return hashlib.sha256(repr(audio).encode()).hexdigest()[:16]


def _hash_order(speech: Sequence[Speech]) -> Array:
    """The order in which a user's code gets speech. Our order, by speaker, could reveal labels."""
    return np.argsort([_hash(item) for item in speech], kind="stable")
