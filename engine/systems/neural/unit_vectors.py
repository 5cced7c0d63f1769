"""An encoder's frames averaged over each word or phone, and joined into a recording's vector."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Literal, TypeAlias

import numpy as np

from engine.analysis.encoders.encoder import EncodedFrames, PinnedEncoder
from engine.analysis.encoders.recognisers import RecognisedText
from engine.analysis.phones.alignment import Aligner, has_given_text
from engine.analysis.phones.recognition import RecognisedPhones
from engine.analysis.scheduler import Input, Request, Scheduler
from engine.analysis.speech import Speech
from engine.compute.device import Device
from engine.core.arrays import Array
from engine.core.stored import stored
from engine.corpus.recording import Recording
from engine.phonetics import units
from engine.phonetics.symbols import ipa
from engine.phonetics.tiers import Alignment
from engine.systems.pooling import common_units, means_by_name, span_means
from engine.systems.training_set import Pool

UnitKind: TypeAlias = Literal["word", "triphone", "phone"]
MIN_UNITS = 3
"""A recording with fewer of the shared units is not scored."""


@dataclass(frozen=True)
class Segmentation:
    alignment: Alignment
    recognised: bool
    """Whether the words were recognised, and not given."""
    problem: str | None
    """Why the text that came with the speech was not used."""

    def units(self, kind: UnitKind) -> list[units.Unit]:
        if kind == "word":
            return units.words(self.alignment)
        return units.phones(self.alignment, kind, only_vowels=False)


@stored("reader")
@dataclass(frozen=True)
class Segmenter(Input[Segmentation]):
    """Aligns the speech's own text, or else the words that Whisper recognises."""

    aligner: Aligner
    encoder: PinnedEncoder
    recognises: bool
    """False for a corpus that is not in English, whose alignments came from files."""
    slow_step = "aligning words"

    @property
    def frames(self) -> EncodedFrames:
        return EncodedFrames(self.encoder, self.aligner.front_end)

    def batched(self, speech: Speech, device: Device) -> Sequence[Request]:
        """The words of a recording with no text. A text that fails to align is found out later."""
        if not self.recognises or speech.transcript or speech.whole:
            return ()
        source = (speech.origin or speech).source
        if isinstance(source, Recording) and source.transcript:
            return ()
        recognised = RecognisedText(self.encoder.recogniser, self.aligner.front_end)
        requests = recognised.batched(speech, device)
        if requests and isinstance(source, Recording) and has_given_text(source):
            return ()
        return requests

    def compute(self, speech: Speech, scheduler: Scheduler) -> Segmentation:
        if speech.whole and speech.span:
            whole = scheduler.get(self, speech.whole)
            return Segmentation(whole.alignment.cut(*speech.span), whole.recognised, whole.problem)
        given = scheduler.get(self.aligner, speech)
        if given.words or given.phones or not self.recognises:
            return Segmentation(given, False, given.problem)
        return Segmentation(self._recognise(speech, scheduler), True, given.problem)

    def _recognise(self, speech: Speech, scheduler: Scheduler) -> Alignment:
        """While one core recognises the words, an idle one finds the phones that check them."""
        front_end = self.aligner.front_end

        def words() -> Alignment:
            text = scheduler.get(RecognisedText(self.encoder.recogniser, front_end), speech)
            return self.aligner.align_text(speech, text, scheduler)

        def phones() -> Alignment:
            return Alignment(phones=scheduler.get(RecognisedPhones(front_end), speech))

        alignment, _ = scheduler.device.map(lambda step: step(), [words, phones])
        return alignment


@dataclass(frozen=True, eq=False)
class NamedVectors:
    names: list[str]
    vectors: Array
    """(names, width)."""

    @property
    def nbytes(self) -> int:
        return self.vectors.nbytes


@dataclass(frozen=True)
class UnitVectors(Input[NamedVectors]):
    """For each word or phone, the mean over its frames and then over its repetitions."""

    segmenter: Segmenter
    kind: UnitKind
    large = True

    def compute(self, speech: Speech, scheduler: Scheduler) -> NamedVectors:
        spoken = scheduler.get(self.segmenter, speech).units(self.kind)
        encoding = scheduler.get(self.segmenter.frames, speech)
        if not (spoken and len(encoding.frames)):
            return NamedVectors([], np.empty((0, 0)))
        starts, ends = encoding.rows_at(np.array([(unit.start, unit.end) for unit in spoken]).T)
        means = means_by_name(spoken, span_means(encoding.frames, starts, ends))
        return NamedVectors(list(means), np.array(list(means.values())))


def display_name(name: str, kind: UnitKind) -> str:
    """A word as it is, or phones in the IPA."""
    if kind == "word":
        return name
    return f"/{''.join(map(ipa, name.replace('+', '-').split('-')))}/"


@stored("unit-space")
@dataclass(frozen=True, eq=False)
class UnitSpace:
    """The units that training speakers share, and each unit's mean and deviation."""

    reader: Segmenter
    kind: UnitKind
    names: tuple[str, ...]
    centre: Array
    spread: Array
    """Both are (units, width)."""

    @classmethod
    def fit(cls, segmenter: Segmenter, kind: UnitKind, count: int, pool: Pool) -> "UnitSpace":
        segmentations = pool.scheduler.map(segmenter, pool.speech)
        names = common_units([[unit.name for unit in s.units(kind)] for s in segmentations], count)
        recordings = pool.scheduler.map(UnitVectors(segmenter, kind), pool.speech)
        width = next((vectors.shape[1] for _, _, vectors in _with_units(names, recordings)), 0)
        sums, squares = np.zeros((2, len(names), width), np.float32)
        counts = np.full((len(names), 1), 1e-9, np.float32)
        for _, indices, vectors in _with_units(names, recordings):
            sums[indices] += vectors
            counts[indices] += 1
        centre = sums / counts
        for _, indices, vectors in _with_units(names, recordings):
            squares[indices] += _residuals(vectors, centre[indices]) ** 2
        return cls(segmenter, kind, names, centre, np.sqrt(squares / counts) + 1e-4)

    def unit_vectors(
        self, speech: Sequence[Speech], scheduler: Scheduler
    ) -> Sequence[NamedVectors]:
        return scheduler.map(UnitVectors(self.reader, self.kind), speech)

    def usable_rows(self, recordings: Sequence[NamedVectors]) -> list[int]:
        return [row for row, _, _ in _with_units(self.names, recordings)]

    def joined(self, recordings: Sequence[NamedVectors]) -> Array:
        """(recordings, units × width), standardised. A missing unit is 0, which is its mean."""
        joined = np.zeros((len(recordings), *self.centre.shape), np.float32)
        for row, indices, vectors in _with_units(self.names, recordings):
            joined[row, indices] = _residuals(vectors, self.centre[indices]) / self.spread[indices]
        return joined.reshape(len(recordings), self.centre.size)


def _with_units(
    names: Sequence[str], recordings: Sequence[NamedVectors]
) -> Iterator[tuple[int, list[int], Array]]:
    """For each recording with enough of these units: its row, their indices and their vectors."""
    index_of = {name: index for index, name in enumerate(names)}
    for row, recording in enumerate(recordings):
        kept = [k for k, name in enumerate(recording.names) if name in index_of]
        if len(kept) >= MIN_UNITS:
            yield row, [index_of[recording.names[k]] for k in kept], recording.vectors[kept]


def _residuals(vectors: Array, means: Array) -> Array:
    """Subtract each unit's training mean, then the recording's mean residual."""
    residuals = vectors - means
    return np.asarray(residuals - residuals.mean(axis=0))
