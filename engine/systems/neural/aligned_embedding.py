"""ACCDIST's idea on a pretrained encoder: speakers are compared word by word."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Annotated, Any, Literal

import numpy as np
from pydantic import Field

from engine.analysis.encoders.recognisers import SoundsEnglish
from engine.analysis.phones.alignment import Aligner, PhoneSettings, has_given_text
from engine.analysis.scheduler import Input, Scheduler
from engine.analysis.speech import Speech
from engine.classifiers.linear import Linear, check_kernel_size, fit_ridge
from engine.compute.block_matrix import BlockMatrix
from engine.core.arrays import Array
from engine.core.errors import IsoglossError
from engine.core.stored import stored
from engine.corpus.recording import Recording
from engine.systems.corpus_checks import (
    require_every_label,
    unused_text_notes,
)
from engine.systems.neural.base import EncoderSystem
from engine.systems.neural.unit_vectors import (
    MIN_UNITS,
    Segmentation,
    Segmenter,
    UnitKind,
    UnitSpace,
    display_name,
)
from engine.systems.neural.word_evidence import WordEvidence, top_words
from engine.systems.protocol import Abstainer, Need, Scorer, Strength
from engine.systems.training_set import Pool, TrainingSet, shared

_LANGUAGE_SAMPLE = 15
"""How many recordings decide whether a corpus is in English."""


@stored("aligned-embedding")
@dataclass(frozen=True, eq=False)
class AlignedScorer(Scorer):
    labels: tuple[str, ...]
    space: UnitSpace
    linear: Linear
    need = Need.TRANSCRIPT

    def inputs(self) -> list[Input[Any]]:
        return [self.space.reader, self.space.reader.frames]

    def score(self, speech: Sequence[Speech], scheduler: Scheduler) -> Array:
        sums = np.array([scores.sum(axis=0) for scores in self._unit_scores(speech, scheduler)])
        return np.asarray(sums + self.linear.offsets)

    def text_problem(self, speech: Speech, scheduler: Scheduler) -> str | None:
        return scheduler.get(self.space.reader, speech).problem

    def explain(self, speech: Speech, scheduler: Scheduler) -> dict[str, Any]:
        segmentation = scheduler.get(self.space.reader, speech)
        (support,) = self._support([speech], scheduler)
        if not support:
            return {}
        best = int((sum(support.values()) + self.linear.offsets).argmax())
        return {
            "resembles": self.labels[best],
            "words": top_words({word: float(scores[best]) for word, scores in support.items()}),
            "transcript": "recognised" if segmentation.recognised else "given",
            "heard": " ".join(segmentation.alignment.words.labels),
        }

    def evidence(self, speech: Sequence[Speech], scheduler: Scheduler) -> WordEvidence:
        rows = []
        for item, support in zip(speech, self._support(speech, scheduler), strict=True):
            truth = self.labels.index(item.recording.label)
            rows.append((item.recording, {word: float(s[truth]) for word, s in support.items()}))
        return WordEvidence(rows, self.space.reader)

    def _support(
        self, speech: Sequence[Speech], scheduler: Scheduler
    ) -> Iterator[dict[str, Array]]:
        """For each speech, what each unit that it has adds to each label's score."""
        names = [display_name(name, self.space.kind) for name in self.space.names]
        for scores in self._unit_scores(speech, scheduler):
            yield {name: row for name, row in zip(names, scores, strict=True) if abs(row).sum() > 0}

    def _unit_scores(self, speech: Sequence[Speech], scheduler: Scheduler) -> Iterator[Array]:
        """For each speech, (units, labels) terms of its scores: NaN where it has too few units."""
        shape = self.space.centre.shape
        weights = self.linear.weights.reshape(*shape, -1)
        for recording in self.space.unit_vectors(speech, scheduler):
            vectors = self.space.joined([recording]).reshape(shape)
            yield (vectors[:, None] @ weights)[:, 0] * (1 if vectors.any() else np.nan)


@dataclass(frozen=True, kw_only=True)
class AlignedEmbedding(EncoderSystem):
    phones: PhoneSettings = field(default_factory=PhoneSettings)
    unit: Literal["auto", "word", "triphone", "phone"] = "auto"
    units: Annotated[int, Field(ge=MIN_UNITS, le=1000)] = 200
    penalty: Strength = 0.3

    text = True

    def require(self, recordings: Sequence[Recording]) -> None:
        check_kernel_size(recordings)
        super().require(recordings)
        Aligner.of(self.front_end, self.phones)

    def slow_inputs(self, speech: Sequence[Speech], scheduler: Scheduler) -> list[Input[Any]]:
        segmenter = self.segmenter(speech, scheduler)
        has_text = (item.transcript or has_given_text(item.recording) for item in speech)
        if not segmenter.recognises and not any(has_text):
            raise IsoglossError(
                "It aligns only English by itself, and most of this speech is not English. "
                "For another language, give the manifest an alignment column."
            )
        return [segmenter.frames, segmenter]

    def check(self, speech: Sequence[Speech], scheduler: Scheduler) -> list[str]:
        segmentations = scheduler.map(self.segmenter(speech, scheduler), speech)
        notes = unused_text_notes(speech, [s.problem for s in segmentations])
        usable = {
            item: segmentation
            for item, segmentation in zip(speech, segmentations, strict=True)
            if segmentation.alignment.words or segmentation.alignment.phones
        }
        require_every_label(list(usable), speech, "English speech or an alignment", notes)
        if count := sum(segmentation.recognised for segmentation in usable.values()):
            notes.append(
                f"For {count:,} of {len(speech):,} recordings, aligned-embedding used the words "
                f"that {self.encoder.recogniser} recognised."
            )
        return notes

    def fit(self, training: TrainingSet) -> AlignedScorer | Abstainer:
        space, scheduler = _unit_space(training.pool, self), training.scheduler
        rows = space.usable_rows(space.unit_vectors(training.speech, scheduler))
        if training.lacks_a_label(rows):
            return Abstainer(len(training.labels))
        usable = space.unit_vectors([training.speech[row] for row in rows], scheduler)
        vectors = BlockMatrix(
            lambda part: space.joined(usable[part]), len(usable), space.centre.size
        )
        truth, count = training.truth[rows], len(training.labels)
        linear = fit_ridge(vectors, truth, count, penalty=self.penalty, device=scheduler.device)
        return AlignedScorer(training.labels, space, linear)

    def segmenter(self, speech: Sequence[Speech], scheduler: Scheduler) -> Segmenter:
        """It recognises words if most of a sample has English text, or sounds English."""
        encoder = self.encoder.pinned(scheduler.device)
        aligner = Aligner.of(self.front_end, self.phones)

        def is_english(item: Speech) -> bool:
            has_transcript = item.transcript and not has_given_text(item.recording)
            if has_transcript and scheduler.get(aligner, item).words:
                return True
            return scheduler.get(SoundsEnglish(encoder.recogniser, self.front_end), item)

        sample = sorted(speech, key=lambda item: item.digest)[:_LANGUAGE_SAMPLE]
        english = sum(scheduler.device.map(is_english, sample))
        return Segmenter(aligner, encoder, 2 * english > len(sample))


@shared
def _unit_space(pool: Pool, system: AlignedEmbedding) -> UnitSpace:
    segmenter = system.segmenter(pool.speech, pool.scheduler)
    if (kind := system.unit) == "auto":
        kind = _best_unit_kind(pool.scheduler.map(segmenter, pool.speech))
    return UnitSpace.fit(segmenter, kind, system.units, pool)


def _best_unit_kind(segmentations: Sequence[Segmentation]) -> UnitKind:
    """Words, if most spoken words occur in at least half the recordings. Otherwise phones."""
    texts = [words for s in segmentations if (words := s.alignment.words.labels)]
    recordings_with = Counter(word for words in texts for word in set(words))
    common = [2 * recordings_with[word] >= len(texts) for words in texts for word in words]
    no_phones = not any(s.alignment.phones for s in segmentations)
    return "word" if no_phones or 2 * sum(common) > len(common) else "phone"
