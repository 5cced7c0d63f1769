"""What sets each label's speakers apart, gathered while an experiment tests its folds."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from engine.analysis.speech import Speech
from engine.systems.explanation_support import supported
from engine.systems.neural.aligned_embedding import AlignedScorer
from engine.systems.neural.word_evidence import telling_words
from engine.systems.phonetic.accdist import AccdistScorer
from engine.systems.phonetic.distance_tables import Tables, column_moments
from engine.systems.phonetic.vowel_descriptions import vowel_pairs
from engine.systems.protocol import Scorer, Workspace


@dataclass(eq=False)
class Explainer:
    """Nothing here feeds back into a score."""

    labels: tuple[str, ...]
    _speech: list[Speech] = field(default_factory=list)
    _tables: Tables | None = None
    _support: dict[str, dict[str, float]] = field(default_factory=dict)
    _said_by: dict[tuple[str, str], set[str]] = field(default_factory=lambda: defaultdict(set))
    """For a label and a word, the speakers who said it."""

    def add(self, scorers: Mapping[str, Scorer], speech: Sequence[Speech], work: Workspace) -> None:
        """From a fold's scorers and the test speech that they never heard."""
        self._speech += speech
        if not self._tables:
            tables = [s.tables for s in scorers.values() if isinstance(s, AccdistScorer)]
            self._tables = max(tables, key=lambda one: bool(one.measurer.aligner), default=None)
        for scorer in [s for s in scorers.values() if isinstance(s, AlignedScorer)][:1]:
            for one, support in zip(speech, scorer.support(speech, work), strict=True):
                label = one.recording.label
                total = self._support.setdefault(label, defaultdict(float))
                for word, part in support.items():
                    total[word] += float(part[self.labels.index(label)])
                    self._said_by[label, word].add(one.recording.speaker)

    def to_json(self, work: Workspace) -> dict[str, Any]:
        if not (self._tables or self._support):
            return {}
        pairs = self._pairs(self._tables, work) if self._tables else {}
        return {
            label: {
                "speakers": len(self._speakers(label)),
                "vowel_pairs": pairs.get(label, []),
                "words": self._words(label),
            }
            for label in self.labels
        }

    def _speakers(self, label: str) -> set[str]:
        return {one.recording.speaker for one in self._speech if one.recording.label == label}

    def _words(self, label: str) -> list[dict[str, Any]]:
        support, everyone = self._support.get(label, {}), len(self._speakers(label))
        speakers = {word: len(self._said_by[label, word]) for word in support}
        rare = {word for word, count in speakers.items() if not supported(count, everyone)}
        return [
            word | {"speakers": speakers[word["word"]]} for word in telling_words(support, rare)
        ]

    def _pairs(self, tables: Tables, work: Workspace) -> dict[str, list[dict[str, Any]]]:
        """Cohen's d of each distance, between a label's speakers and all the others.

        Pairs that enough speakers have on both sides are ranked by d over its standard error.
        """
        own = defaultdict(list)
        for one in self._speech:
            own[one.recording.speaker, one.recording.label].append(one)
        speakers = np.array([column_moments(tables.of(s, work))[0] for s in own.values()])
        found = {}
        for label in self.labels:
            inside = np.array([theirs == label for _, theirs in own])
            sides = speakers[inside], speakers[~inside]
            (mean, deviation), (other_mean, other_deviation) = map(column_moments, sides)
            n, m = (np.isfinite(side).sum(axis=0) for side in sides)
            with np.errstate(invalid="ignore", divide="ignore"):
                pooled = (n * deviation**2 + m * other_deviation**2) / (n + m - 2)
                effects = (mean - other_mean) / np.sqrt(pooled + 1e-9)
                merits = np.abs(effects) / np.sqrt(1 / n + 1 / m)
            merits[~(supported(n, len(sides[0])) & supported(m, len(sides[1])))] = 0
            counts = {"speakers": n, "other_speakers": m}
            found[label] = vowel_pairs(tables.examples, effects, merits, counts)
        return found
