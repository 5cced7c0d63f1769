"""A model's map of its held-out speakers, on which it places the speech that it classifies.

A model file is passed around, so the map holds no name, nor a hash of one, which a guess would
match. A point is known by the fingerprints of its audio: only who has that can tell whose it is.
"""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Self

import numpy as np

from engine.analysis.scheduler import Scheduler
from engine.analysis.speech import Speech
from engine.core.arrays import Array
from engine.core.fingerprints import as_hex, fingerprints
from engine.core.stored import stored
from engine.corpus.recording import Recording
from engine.training.accent_space import MIN_POINTS, AccentSpace, SpeakerVectors, nearest
from engine.training.speaker_profiles import Profiler


@dataclass(frozen=True, kw_only=True)
class MappedSpeaker:
    speaker: str | None = field(default=None, compare=False)
    """Their name, once `named` has found it."""
    label: str
    x: float
    y: float
    fingerprint: str
    """Of their longest recording."""

    def named(self, names: Mapping[str, str]) -> Self:
        return replace(self, speaker=names.get(self.fingerprint))


@dataclass(frozen=True, kw_only=True)
class Neighbour(MappedSpeaker):
    distance: float
    """In the whole space, of which the map shows two axes."""


@dataclass(frozen=True)
class Placement:
    """Where some speech lies on a model's map, and the speakers who are nearest to it."""

    x: float
    y: float
    neighbours: list[Neighbour]

    def named(self, names: Mapping[str, str]) -> Self:
        return replace(self, neighbours=[speaker.named(names) for speaker in self.neighbours])


def speaker_names(recordings: Iterable[Recording]) -> dict[str, str]:
    """Each recording's speaker, by the fingerprint of its audio."""
    names = {recording.digest: recording.speaker for recording in recordings}
    return dict(zip(as_hex(fingerprints(names)), names.values(), strict=True))


@stored("model-map")
@dataclass(frozen=True, eq=False)
class ModelMap:
    """The axes are not stored, so that nothing here recalls a point that has been removed."""

    profiler: Profiler
    scores: Array
    profiles: Array
    truth: Array
    speakers: Array
    longest: Array
    """(points,): its label's index, its speaker's number, and a recording's fingerprint."""
    audio: Array
    audio_speakers: Array
    """(recordings,): the fingerprint of each that was placed, and its speaker's number."""

    def __post_init__(self) -> None:
        count, labels = self.scores.shape
        if not (
            self.profiles.shape == (count, self.profiler.width)
            and self.truth.shape == self.speakers.shape == self.longest.shape == (count,)
            and self.audio.shape == self.audio_speakers.shape
            and count >= MIN_POINTS
            and np.isin(self.truth, range(labels)).all()
            and np.isfinite(self.scores.sum() + self.profiles.sum())
        ):
            raise ValueError("the parts of its map do not agree")

    @classmethod
    def of(cls, profiler: Profiler, vectors: SpeakerVectors, labels: Sequence[str]) -> Self | None:
        """None if there are too few points. Their order says nothing of the speakers' names."""
        if len(vectors.recordings) < MIN_POINTS:
            return None
        longest = [max(group, key=lambda r: (r.seconds, r.digest)) for group in vectors.recordings]
        order = np.argsort(marks := fingerprints(r.digest for r in longest), kind="stable")
        numbers = {longest[row].speaker: number for number, row in enumerate(order)}
        recordings = [r for row in order for r in vectors.recordings[row]]
        return cls(
            profiler,
            vectors.scores[order].astype(np.float32),
            vectors.profiles[order].astype(np.float32),
            np.array([labels.index(longest[row].label) for row in order]),
            np.array([numbers[longest[row].speaker] for row in order]),
            marks[order],
            fingerprints(r.digest for r in recordings),
            np.array([numbers[r.speaker] for r in recordings]),
        )

    @cached_property
    def space(self) -> AccentSpace:
        return AccentSpace.of(self.scores, self.profiles)

    def points(self, labels: Sequence[str]) -> list[MappedSpeaker]:
        """`labels` are the model's."""
        return self._points(np.arange(len(self.truth)), labels)

    def place(
        self, speech: Speech, scores: Array, labels: Sequence[str], scheduler: Scheduler
    ) -> Placement:
        """`scores` are the speech's log probabilities, for all of the model's `labels`."""
        point, distances = self.space.place(scores, self.profiler.of([speech], scheduler)[0])
        rows = nearest(distances, self.speakers)
        neighbours = [
            Neighbour(**vars(speaker), distance=round(float(distances[row]), 3))
            for row, speaker in zip(rows, self._points(rows, labels), strict=True)
        ]
        x, y = point.round(4).tolist()
        return Placement(x, y, neighbours)

    def without(self, hashes: Iterable[str]) -> Self | None:
        """Less every speaker of the audio with these fingerprints. `self` if there is none."""
        erased = self.audio_speakers[np.isin(as_hex(self.audio), list(hashes))]
        if not len(erased):
            return self
        points, audio = ~np.isin(self.speakers, erased), ~np.isin(self.audio_speakers, erased)
        if points.sum() < MIN_POINTS:
            return None
        columns = ("scores", "profiles", "truth", "speakers", "longest")
        return replace(
            self,
            audio=self.audio[audio],
            audio_speakers=self.audio_speakers[audio],
            **{name: getattr(self, name)[points] for name in columns},
        )

    def _points(self, rows: Array, labels: Sequence[str]) -> list[MappedSpeaker]:
        places = self.space.points[rows].round(4).tolist()
        return [
            MappedSpeaker(label=labels[label], x=x, y=y, fingerprint=mark)
            for label, (x, y), mark in zip(
                self.truth[rows], places, as_hex(self.longest[rows]), strict=True
            )
        ]
