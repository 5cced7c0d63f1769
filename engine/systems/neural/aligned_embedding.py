"""ACCDIST's idea on a pretrained encoder: compare speakers word by word, each less their mean."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Annotated, Any, ClassVar, Literal

import numpy as np
from pydantic import Field

from engine.analysis.encoders.encoder import Encoder
from engine.analysis.phones.alignment import Aligner, Phones, has_given_text
from engine.analysis.speech import Speech
from engine.classifiers.linear import Linear, check_count
from engine.classifiers.ridge import fit_ridge
from engine.compute.block_matrix import BlockMatrix
from engine.compute.device import Device
from engine.core.arrays import Array
from engine.core.errors import IsoglossError
from engine.core.progress import Progress
from engine.core.stored import stored
from engine.corpus.recording import Recording
from engine.frontend.settings import FrontEnd
from engine.phonetics.tiers import Alignment
from engine.systems.abstaining import Abstainer, lacks_a_label
from engine.systems.neural.unit_space import LEAST_UNITS, Space
from engine.systems.neural.unit_vectors import Kind, Reader, Reading, shown
from engine.systems.neural.word_evidence import telling_words
from engine.systems.precompute import aligner, fill, problem_notes, require_every_label
from engine.systems.protocol import Training, Workspace

_LISTENED_TO = 15


@stored("aligned-embedding")
@dataclass(frozen=True, eq=False)
class AlignedScorer:
    labels: tuple[str, ...]
    space: Space
    linear: Linear

    def score(self, speech: Sequence[Speech], work: Workspace) -> Array:
        sums = np.array([own.sum(axis=0) for own in self._parts(speech, work)])
        return np.asarray(sums + self.linear.offsets)

    def support(self, speech: Sequence[Speech], work: Workspace) -> list[dict[str, Array]]:
        """For each speech, what each of its units adds to each label's score."""
        names = [shown(name, self.space.kind) for name in self.space.names]
        return [
            {name: part for name, part in zip(names, own, strict=True) if np.abs(part).sum() > 0}
            for own in self._parts(speech, work)
        ]

    def explain(self, speech: Sequence[Speech], work: Workspace) -> list[dict[str, Any] | None]:
        found: list[dict[str, Any] | None] = []
        readings = self.space.reader.read(speech, work)
        for reading, support in zip(readings, self.support(speech, work), strict=True):
            about: dict[str, Any] = {"problem": reading.problem} if reading.problem else {}
            if support:
                best = int((sum(support.values()) + self.linear.offsets).argmax())
                about |= {
                    "resembles": self.labels[best],
                    "words": telling_words({k: float(v[best]) for k, v in support.items()}),
                    "transcript": "recognised" if reading.recognised else "given",
                    "heard": " ".join(reading.alignment.words.labels),
                }
            found.append(about or None)
        return found

    def _parts(self, speech: Sequence[Speech], work: Workspace) -> list[Array]:
        """Each speech's (units, labels), which are NaN where it has too few units."""
        space = self.space
        weights = self.linear.weights.reshape(*space.centre.shape, -1)
        parts = []
        for said in space.said(speech, work):
            vectors = space.vectors([said]).reshape(space.centre.shape)
            parts.append((vectors[:, None] @ weights)[:, 0] * (1 if vectors.any() else np.nan))
        return parts


@dataclass(frozen=True, kw_only=True)
class AlignedEmbedding:
    front_end: FrontEnd = field(default_factory=FrontEnd)
    phones: Phones = field(default_factory=Phones)
    encoder: Encoder = field(default_factory=Encoder)
    unit: Literal["auto", "word", "triphone", "phone"] = "auto"
    units: Annotated[int, Field(ge=LEAST_UNITS, le=1000)] = 200
    penalty: Annotated[float, Field(gt=0, le=1e4)] = 0.3

    family: ClassVar[str] = "neural"
    pretrained: ClassVar[bool] = True
    text: ClassVar[bool] = True

    def require(self, recordings: Sequence[Recording]) -> None:
        check_count(recordings)
        self.encoder.require()
        Aligner.of(self.front_end, self.phones)

    def prepare(self, speech: Sequence[Speech], work: Workspace, progress: Progress) -> list[str]:
        whole = [one for one in speech if one.span is None]
        reader = self._reader(whole, work)
        has_text = (one.transcript or has_given_text(one.recording) for one in whole)
        if not reader.recognises and not any(has_text):
            raise IsoglossError(
                "It aligns only English by itself, and most of this speech is not English. "
                "For another language, give the manifest an alignment column."
            )

        def read(one: Speech, device: Device) -> Reading:
            reader.encoder.frames(one, self.front_end, device)
            return reader.reading(one, device)

        found = fill("Aligning words", read, speech, work, progress)
        notes = problem_notes({one: Alignment(problem=own.problem) for one, own in found.items()})
        usable = [one for one, own in found.items() if own.alignment.words or own.alignment.phones]
        require_every_label(usable, whole, "English speech or an alignment", notes)
        if count := sum(found[one].recognised for one in usable):
            notes.append(
                f"For {count:,} of {len(whole):,} recordings, aligned-embedding used the words "
                f"that {self.encoder.recogniser} recognised."
            )
        return notes

    def fit(self, training: Training) -> AlignedScorer | Abstainer:
        work, pool = training.work, training.pool

        def lay_out() -> Space:
            reader = self._reader(pool, work)
            kind = _shared_unit(reader.read(pool, work)) if self.unit == "auto" else self.unit
            return Space.fit(reader, kind, self.units, pool, work)

        space = work.once(self, lay_out)
        everyone = space.said(training.speech, work)
        rows = [row for row, said in enumerate(everyone) if len(said.rows)]
        if lacks_a_label(training, rows):
            return Abstainer(len(training.labels))
        found = space.said([training.speech[row] for row in rows], work)
        vectors = BlockMatrix(
            lambda part: space.vectors(found[part]), len(found), space.centre.size
        )
        truth, count = training.truth[rows], len(training.labels)
        linear = fit_ridge(vectors, truth, count, penalty=self.penalty, device=work.device)
        return AlignedScorer(training.labels, space, linear)

    def _reader(self, speech: Sequence[Speech], work: Workspace) -> Reader:
        """The speech is English if most of a sample has English text or sounds so to Whisper."""
        encoder, own = self.encoder.pinned(work.device), aligner(self.front_end, self.phones, work)

        def is_english(one: Speech) -> bool:
            if one.transcript and not has_given_text(one.recording) and own.align(one).words:
                return True
            return encoder.hears_english(one, self.front_end, work.device)

        sample = sorted(speech, key=lambda one: one.digest)[:_LISTENED_TO]
        return Reader(own, encoder, 2 * sum(work.device.map(is_english, sample)) > len(sample))


def _shared_unit(readings: Sequence[Reading]) -> Kind:
    """Words where most that are said are said in half the recordings, and otherwise phones."""
    said = [words for one in readings if (words := one.alignment.words.labels)]
    spread = Counter(word for words in said for word in set(words))
    shared = [2 * spread[word] >= len(said) for words in said for word in words]
    no_phones = not any(one.alignment.phones for one in readings)
    return "word" if no_phones or 2 * sum(shared) > len(shared) else "phone"
