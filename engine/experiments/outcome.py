"""Test speech with its scores, gathered over folds, then summarised or listed."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from engine.analysis.speech import Speech
from engine.core.arrays import Array
from engine.corpus.recording import Recording
from engine.scoring.back_end import scored
from engine.scoring.summary import paired_difference, summarise


@dataclass(eq=False)
class Outcome:
    labels: tuple[str, ...]
    recordings: list[Recording] = field(default_factory=list)
    """A cut appears as its recording, with the cut's length."""
    folds: list[int] = field(default_factory=list)
    _parts: dict[str, list[Array]] = field(default_factory=dict)

    def add(self, speech: Sequence[Speech], fold: int, scores: Mapping[str, Array]) -> None:
        self.recordings += [replace(one.recording, seconds=one.seconds) for one in speech]
        self.folds += [fold] * len(speech)
        for name, own in scores.items():
            self._parts.setdefault(name, []).append(own)

    @property
    def scores(self) -> dict[str, Array]:
        """The log probabilities of every system that answered at all."""
        joined = {name: np.concatenate(parts) for name, parts in self._parts.items()}
        return {name: scores for name, scores in joined.items() if scored(scores).any()}

    def summaries(self, seed: int) -> dict[str, dict[str, Any]]:
        """Each over the recordings that the system could score, with a count of the others."""
        found = {}
        for name, scores in self.scores.items():
            rows = scored(scores)
            found[name] = summarise(scores[rows], self._chosen(rows), self.labels, seed=seed)
            found[name]["unscored"] = int((~rows).sum())
        return found

    def difference(self, first: str, second: str, seed: int) -> dict[str, Any]:
        a, b = self.scores[first], self.scores[second]
        rows = scored(a) & scored(b)
        return paired_difference(a[rows], b[rows], self._chosen(rows), self.labels, seed=seed)

    def table(self, systems: Sequence[str]) -> tuple[list[str], Iterator[list[object]]]:
        """The header and rows of scores.csv."""
        header = ["recording", "speaker", "label", "fold", "system", "answer"]
        scores = self.scores
        order = sorted(range(len(self.recordings)), key=lambda row: self.recordings[row].id)
        rows: Iterator[list[object]] = (
            [r.id, r.speaker, r.label, self.folds[row], name, self.labels[own.argmax()]]
            + [f"{p:.8g}" for p in np.exp(own)]
            for row in order
            for r in [self.recordings[row]]
            for name in systems
            if scored(own := scores[name][row])
        )
        return header + [f"p_{label}" for label in self.labels], rows

    def _chosen(self, rows: Array) -> list[Recording]:
        return [self.recordings[row] for row in np.flatnonzero(rows)]
