"""Evidence as arrays, cut down to the clips that both the listeners and the machine judged."""

from collections.abc import Callable, Container, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from engine.comparison.evidence import Evidence, Judgement, SystemScores
from engine.comparison.jackknife import Units
from engine.core.arrays import Array
from engine.scoring.metrics import confusion


@dataclass(frozen=True)
class Answers:
    """One side's answers. Each array has a row for each answer; labels and clips are indices."""

    clip: Array
    truth: Array
    answer: Array
    units: Units
    labels: int

    def __len__(self) -> int:
        return len(self.clip)

    @cached_property
    def right(self) -> Array:
        return np.asarray(self.answer == self.truth, float)

    def confusion(self, weights: Array | None = None) -> Array:
        return confusion(self.truth, self.answer, self.labels, weights)

    def where(self, chosen: Array) -> "Answers":
        parts = self.clip[chosen], self.truth[chosen], self.answer[chosen]
        return Answers(*parts, self.units.where(chosen), self.labels)


class Panel:
    """Rows are sorted, so that nothing depends on the order in which they came."""

    def __init__(self, evidence: Evidence) -> None:
        self.evidence, self.labels = evidence, evidence.labels
        self.scored: Container[str] = (
            evidence.systems[evidence.machine].scores if evidence.machine else evidence.clips
        )
        self.judgements = sorted(
            (each for each in evidence.judgements if each.recording in self.scored),
            key=lambda each: (each.listener, each.recording, each.condition),
        )
        self.recordings, clip = _numbered([each.recording for each in self.judgements])
        self.listeners, self.listener = _numbered([each.listener for each in self.judgements])
        self.clips = [evidence.clips[name] for name in self.recordings]
        self.speakers, self.speaker = _numbered([each.speaker for each in self.clips])
        self._index = {label: index for index, label in enumerate(self.labels)}
        self.truth = self._indices([each.label for each in self.clips])
        self.people = Answers(
            clip,
            self.truth[clip],
            self._indices([each.answer for each in self.judgements]),
            Units(self.speaker[clip], self.listener),
            len(self.labels),
        )
        self.machines = {name: self._answers(system) for name, system in evidence.systems.items()}

    @cached_property
    def votes(self) -> Array:
        """(clips, labels): how many judgements give each answer."""
        votes = np.zeros((len(self.clips), len(self.labels)))
        np.add.at(votes, (self.people.clip, self.people.answer), 1)
        return votes

    @cached_property
    def heard(self) -> Array:
        """How many judgements each clip has."""
        return np.asarray(self.votes.sum(axis=1))

    @cached_property
    def repeats(self) -> int:
        """How many judgements are of a clip that the listener judged under another condition."""
        return len(self.judgements) - len({(j.listener, j.recording) for j in self.judgements})

    @cached_property
    def item(self) -> Array:
        """Numbers the judgements so that those to be compared for agreement share a number.

        An item is a clip or, if there are `repeats`, a clip under one condition. So no listener is
        ever compared with themselves.
        """
        if not self.repeats:
            return self.people.clip
        conditions, condition = _numbered([each.condition for each in self.judgements])
        return np.unique(self.people.clip * len(conditions) + condition, return_inverse=True)[1]

    @cached_property
    def judged(self) -> set[str]:
        """Every recording that a listener judged, whether or not the machine answered."""
        return {each.recording for each in self.evidence.judgements}

    def answered(self, system: str) -> int:
        """How many of the `judged` recordings a system gave an answer for."""
        return len(self.judged & self.evidence.systems[system].scores.keys())

    def column(self, read: Callable[[Judgement], float | None]) -> Array:
        """A number for each judgement, with NaN where there is none."""
        return np.array([read(each) for each in self.judgements], float)

    def probabilities(self, system: str) -> Array | None:
        """(its clips, labels), if it gave them for all of its clips."""
        scores = self.evidence.systems[system].scores
        rows = [scores[self.recordings[clip]].probabilities for clip in self.machines[system].clip]
        return np.array(rows, float) if rows and all(rows) else None

    def by_clip(self, machine: Answers, values: Array) -> Array:
        """A value for each of a machine's answers, laid out by clip. NaN where it gave none."""
        laid = np.full(len(self.clips), np.nan)
        laid[machine.clip] = values
        return laid

    def _answers(self, system: SystemScores) -> Answers:
        clip = np.flatnonzero([name in system.scores for name in self.recordings])
        answers = self._indices([system.scores[self.recordings[each]].answer for each in clip])
        return Answers(clip, self.truth[clip], answers, Units(self.speaker[clip]), len(self.labels))

    def _indices(self, labels: Sequence[str]) -> Array:
        return np.array([self._index[label] for label in labels], int)


def _numbered(names: Sequence[str]) -> tuple[list[str], Array]:
    """The distinct names in order, and each name's place among them."""
    places = {name: place for place, name in enumerate(sorted(set(names)))}
    return list(places), np.array([places[name] for name in names], int)
