"""An encoder's frames averaged over each word or phone, whether or not there is a transcript."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, TypeAlias

import numpy as np

from engine.analysis.encoders.encoder import FRAME_SECONDS, PinnedEncoder
from engine.analysis.phones.alignment import Aligner
from engine.analysis.phones.recognition import recognised_phones
from engine.analysis.speech import Speech
from engine.compute.device import Device
from engine.core.arrays import Array
from engine.core.stored import stored
from engine.phonetics import units
from engine.phonetics.symbols import ipa
from engine.phonetics.tiers import Alignment
from engine.systems.pooling import by_name, span_means
from engine.systems.protocol import Workspace

Kind: TypeAlias = Literal["word", "triphone", "phone"]


@dataclass(frozen=True)
class Reading:
    alignment: Alignment
    recognised: bool
    problem: str | None
    """Why the text that came with the speech was not used."""

    def units(self, kind: Kind) -> list[units.Unit]:
        if kind == "word":
            return units.words(self.alignment)
        return units.phones(self.alignment, kind, only_vowels=False)


@stored("reader")
@dataclass(frozen=True)
class Reader:
    aligner: Aligner
    encoder: PinnedEncoder
    recognises: bool
    """False for a corpus that is not in English, whose alignments came from files."""

    def read(self, speech: Sequence[Speech], work: Workspace) -> list[Reading]:
        return work.each(self, speech, lambda one: self.reading(one, work.device))

    def reading(self, speech: Speech, device: Device) -> Reading:
        if speech.whole and speech.span:
            whole = self.reading(speech.whole, device)
            return Reading(whole.alignment.cut(*speech.span), whole.recognised, whole.problem)
        given = self.aligner.align(speech)
        if given.words or given.phones or not self.recognises:
            return Reading(given, False, given.problem)
        return Reading(self._recognised(speech, device), True, given.problem)

    def _recognised(self, speech: Speech, device: Device) -> Alignment:
        """While one core writes and aligns the words, an idle one does all that needs none."""
        front_end = self.aligner.front_end

        def words() -> Alignment:
            return self.aligner.force(speech, self.encoder.transcript(speech, front_end, device))

        def sounds() -> Alignment:
            self.encoder.frames(speech, front_end, device)
            return Alignment(phones=recognised_phones(speech, front_end))

        alignment, _ = device.map(lambda step: step(), [words, sounds])
        return alignment

    def vectors(
        self, speech: Speech, found: Sequence[units.Unit], device: Device
    ) -> dict[str, Array]:
        """By name, the mean over each unit's frames and then over its repetitions."""
        if not found:
            return {}
        frames = np.hstack(self.encoder.frames(speech, self.aligner.front_end, device))
        starts, ends = np.array([(unit.start, unit.end) for unit in found]).T / FRAME_SECONDS
        return by_name(found, span_means(frames, starts, ends))


def shown(name: str, kind: Kind) -> str:
    """A unit's name for a reader: a word as it is, and phones in the IPA."""
    if kind == "word":
        return name
    return f"/{''.join(map(ipa, name.replace('+', '-').split('-')))}/"
