"""What an experiment gathers over its folds: scores, and evidence about each label."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from engine.analysis.scheduler import Scheduler
from engine.analysis.speech import Speech
from engine.core.arrays import Array
from engine.corpus.recording import Recording
from engine.experiments.results import ScoreRow, ScoreTable
from engine.experiments.vowel_space import vowel_charts
from engine.experiments.vowel_tokens import measure_speakers
from engine.phonetics.tiers import Alignment
from engine.scoring.back_end import has_scores
from engine.scoring.performance import Difference, Performance
from engine.scoring.summary import paired_difference, summarise
from engine.systems.aligned_evidence import AlignedEvidence
from engine.systems.corpus_checks import speaker_counts
from engine.systems.protocol import LabelEvidence, Scorer


@dataclass(eq=False)
class ScoredTestSet:
    labels: tuple[str, ...]
    recordings: list[Recording] = field(default_factory=list)
    """A fixed-length cut appears as its recording, with the cut's length."""
    folds: list[int] = field(default_factory=list)
    _batches: dict[str, list[Array]] = field(default_factory=dict)

    def add(self, speech: Sequence[Speech], fold: int, scores: Mapping[str, Array]) -> None:
        self.recordings += [replace(item.recording, seconds=item.seconds) for item in speech]
        self.folds += [fold] * len(speech)
        for name, batch in scores.items():
            self._batches.setdefault(name, []).append(batch)

    @property
    def scores(self) -> dict[str, Array]:
        """The (recordings, labels) log probabilities of every system that scored any recording."""
        joined = {name: np.concatenate(batches) for name, batches in self._batches.items()}
        return {name: scores for name, scores in joined.items() if has_scores(scores).any()}

    def performances(self, seed: int) -> dict[str, Performance]:
        """Measure each system on the recordings that it could score, and count the others."""
        performances = {}
        for name, scores in self.scores.items():
            rows = has_scores(scores)
            performance = summarise(scores[rows], self._masked(rows), self.labels, seed=seed)
            performances[name] = performance.model_copy(update={"unscored": int((~rows).sum())})
        return performances

    def difference(self, first: str, second: str, seed: int) -> dict[str, Difference]:
        a, b = self.scores[first], self.scores[second]
        rows = has_scores(a) & has_scores(b)
        return paired_difference(a[rows], b[rows], self._masked(rows), self.labels, seed=seed)

    def table(self, systems: Sequence[str]) -> ScoreTable:
        """In order of recording. Probabilities are rounded as scores.csv rounds them."""
        scores, rows = self.scores, []
        for index, recording in sorted(enumerate(self.recordings), key=lambda pair: pair[1].id):
            tested = recording.id, recording.speaker, recording.label, self.folds[index]
            for system in systems:
                if has_scores(row := scores[system][index]):
                    probabilities = tuple(float(f"{p:.8g}") for p in np.exp(row))
                    rows.append(ScoreRow(*tested, system, self.labels[row.argmax()], probabilities))
        return ScoreTable(list(self.labels), rows)

    def _masked(self, mask: Array) -> list[Recording]:
        return [self.recordings[row] for row in np.flatnonzero(mask)]


@dataclass(eq=False)
class Explainer:
    """Collects each scorer's evidence about the labels. None of it feeds back into a score."""

    labels: tuple[str, ...]
    _speech: list[Speech] = field(default_factory=list)
    _evidence: dict[str, LabelEvidence] = field(default_factory=dict)
    """By heading."""
    _alignments: dict[Speech, Alignment] = field(default_factory=dict)
    """Those that have phones, from the first scorer that offers one."""

    def add(
        self, scorers: Mapping[str, Scorer], speech: Sequence[Speech], scheduler: Scheduler
    ) -> None:
        """Add one fold: its scorers, and the test speech that they were not trained on."""
        self._speech += speech
        offered = filter(None, (scorer.evidence(speech, scheduler) for scorer in scorers.values()))
        best: dict[str, LabelEvidence] = {}
        for evidence in sorted(offered, key=lambda evidence: -evidence.priority):
            best.setdefault(evidence.heading, evidence)
            if isinstance(evidence, AlignedEvidence):
                for item in speech:
                    if (alignment := evidence.alignment(item, scheduler)).phones:
                        self._alignments.setdefault(item, alignment)
        for heading, evidence in best.items():
            earlier = self._evidence.get(heading)
            self._evidence[heading] = earlier.merged(evidence) if earlier else evidence

    def to_json(self, scheduler: Scheduler) -> dict[str, Any]:
        if not self._evidence:
            return {}
        speakers = speaker_counts(self._speech)
        explanations: dict[str, dict[str, Any]] = {
            label: {"speakers": speakers.get(label, 0), "vowel_pairs": [], "words": []}
            for label in self.labels
        }
        for heading, evidence in self._evidence.items():
            for label, findings in evidence.by_label(self._speech, scheduler).items():
                explanations[label][heading] = findings
        if self._alignments:
            measured = measure_speakers(self._speech, self._alignments, scheduler)
            for label, chart in vowel_charts(measured).items():
                explanations[label]["vowel_chart"] = chart.model_dump()
        return explanations
