"""An encoder's frames averaged over each word or phone, whether or not there is a transcript."""

from dataclasses import dataclass
from typing import Literal, TypeAlias

import numpy as np

from engine.analysis.encoders.encoder import (
    FRAME_SECONDS,
    EncodedFrames,
    PinnedEncoder,
    RecognisedText,
)
from engine.analysis.phones.alignment import Aligner
from engine.analysis.phones.recognition import RecognisedPhones
from engine.analysis.scheduler import Input, Scheduler
from engine.analysis.speech import Speech
from engine.core.arrays import Array
from engine.core.stored import stored
from engine.phonetics import units
from engine.phonetics.symbols import ipa
from engine.phonetics.tiers import Alignment
from engine.systems.pooling import means_by_name, span_means

UnitKind: TypeAlias = Literal["word", "triphone", "phone"]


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
        if not (spoken := scheduler.get(self.segmenter, speech).units(self.kind)):
            return NamedVectors([], np.empty((0, 0)))
        frames = scheduler.get(self.segmenter.frames, speech)
        starts, ends = np.array([(unit.start, unit.end) for unit in spoken]).T / FRAME_SECONDS
        means = means_by_name(spoken, span_means(frames, starts, ends))
        return NamedVectors(list(means), np.array(list(means.values())))


def display_name(name: str, kind: UnitKind) -> str:
    """A word as it is, or phones in the IPA."""
    if kind == "word":
        return name
    return f"/{''.join(map(ipa, name.replace('+', '-').split('-')))}/"
