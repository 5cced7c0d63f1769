"""The evidence as arrays, restricted to the clips that both listeners and the machine judged."""

from collections.abc import Callable, Container, Sequence
from dataclasses import dataclass
from functools import cached_property
from operator import attrgetter

import numpy as np

from engine.comparison.evidence import Evidence, Judgement, SystemScores
from engine.comparison.jackknife import Clusters
from engine.core.arrays import Array
from engine.scoring.metrics import confusion


@dataclass(frozen=True)
class Answers:
    """The answers of the listeners or of one system.

    Each array has a row for each answer, and holds indices of clips or of labels.
    """

    clip: Array
    truth: Array
    answer: Array
    clusters: Clusters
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
        return Answers(*parts, self.clusters.where(chosen), self.labels)


class Panel:
    """All the judges' answers: `people` pools the listeners, and `systems` holds each system.

    Rows are sorted, so that no result depends on their order in the input.
    """

    def __init__(self, evidence: Evidence) -> None:
        self.evidence, self.labels = evidence, evidence.labels
        self.scored: Container[str] = (
            evidence.systems[evidence.machine].scores if evidence.machine else evidence.clips
        )
        paired = (row for row in evidence.judgements if not row.second or row.second in self.scored)
        self.judgements = sorted(
            (row for row in paired if row.recording in self.scored),
            key=attrgetter("listener", "recording", "condition"),
        )
        played = [row.recording for row in self.judgements]
        seconds = [row.second for row in self.judgements if row.second]
        self.recordings, both = _numbered(played + seconds)
        self.clip, self.second = both[: len(played)], both[len(played) :]
        """Each judgement's clip and, if pairs were played, the clip after it."""
        self.listeners, self.listener = _numbered([row.listener for row in self.judgements])
        self.clips = [evidence.clips[name] for name in self.recordings]
        self.speakers, self.speaker = _numbered([clip.speaker for clip in self.clips])
        partner = self.speaker[self.second] if seconds else None
        self.clusters = Clusters(self.speaker[self.clip], self.listener, partner)
        self._index = {label: index for index, label in enumerate(self.labels)}
        self.truth = self._indices([clip.label for clip in self.clips])
        self.systems = {name: self._answers(system) for name, system in evidence.systems.items()}

    @cached_property
    def people(self) -> Answers:
        """Only where listeners answered with labels."""
        answers = self._indices([row.answer for row in self.judgements])
        return Answers(self.clip, self.truth[self.clip], answers, self.clusters, len(self.labels))

    @cached_property
    def level(self) -> Array:
        """Each clip's index among the evidence's conditions."""
        names = [level.name for level in self.evidence.levels] or [""]
        return np.array([names.index(clip.condition) for clip in self.clips], int)

    @cached_property
    def votes(self) -> Array:
        """(clips, labels): how many judgements give each answer."""
        votes = np.zeros((len(self.clips), len(self.labels)))
        np.add.at(votes, (self.people.clip, self.people.answer), 1)
        return votes

    @cached_property
    def judgement_counts(self) -> Array:
        """The number of judgements of each clip."""
        return np.bincount(self.clip, minlength=len(self.clips)).astype(float)

    @cached_property
    def repeats(self) -> int:
        """How many judgements are of a clip that the listener judged under another condition."""
        return len(self.judgements) - len(
            {(row.listener, row.recording) for row in self.judgements}
        )

    @cached_property
    def item(self) -> Array:
        """For each judgement, the index of its item. Agreement is measured within items.

        An item is a clip or, if there are `repeats`, a clip under one condition. So no listener is
        ever compared with themselves.
        """
        if not self.repeats:
            return self.clip
        conditions, condition = _numbered([row.condition for row in self.judgements])
        return np.unique(self.clip * len(conditions) + condition, return_inverse=True)[1]

    @property
    def has_pairs(self) -> bool:
        return len(self.second) > 0

    @cached_property
    def judged_recordings(self) -> set[str]:
        """Every recording that a listener judged, whether or not the machine answered."""
        rows = self.evidence.judgements
        return {row.recording for row in rows} | {row.second for row in rows if row.second}

    def answered(self, system: str) -> int:
        """How many of the `judged_recordings` a system answered."""
        return len(self.judged_recordings & self.evidence.systems[system].scores.keys())

    def column(self, read: Callable[[Judgement], float | None]) -> Array:
        """One number for each judgement, with NaN where `read` gives None."""
        return np.array([read(row) for row in self.judgements], float)

    def probabilities(self, system: str) -> Array | None:
        """(the system's clips, labels), or None unless it gave probabilities for all its clips."""
        scores = self.evidence.systems[system].scores
        rows = [scores[self.recordings[clip]].probabilities for clip in self.systems[system].clip]
        return np.array(rows, float) if rows and all(rows) else None

    def _answers(self, system: SystemScores) -> Answers:
        clip = np.flatnonzero([name in system.scores for name in self.recordings])
        answers = self._indices([system.scores[self.recordings[i]].answer for i in clip])
        return Answers(
            clip, self.truth[clip], answers, Clusters(self.speaker[clip]), len(self.labels)
        )

    def _indices(self, labels: Sequence[str]) -> Array:
        return np.array([self._index[label] for label in labels], int)


def _numbered(names: Sequence[str]) -> tuple[list[str], Array]:
    """The distinct names, sorted, and the index of each of `names` among them."""
    places = {name: place for place, name in enumerate(sorted(set(names)))}
    return list(places), np.array([places[name] for name in names], int)
