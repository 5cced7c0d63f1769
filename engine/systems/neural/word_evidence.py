"""Which words added most to each label's score, over an experiment's test speech."""

from collections import defaultdict
from collections.abc import Container, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

from engine.analysis.scheduler import Scheduler
from engine.analysis.speech import Speech
from engine.corpus.recording import Recording
from engine.phonetics.tiers import Alignment
from engine.systems.aligned_evidence import AlignedEvidence
from engine.systems.corpus_checks import speaker_counts, supported
from engine.systems.neural.unit_vectors import Segmenter

_MAX_WORDS = 10


@dataclass(frozen=True)
class WordEvidence(AlignedEvidence):
    support: list[tuple[Recording, dict[str, float]]]
    """For each test recording, what each word added to the score of its true label."""
    segmenter: Segmenter | None = None
    """None where the words are from another system's alignments."""
    heading = "words"

    def alignment(self, speech: Speech, scheduler: Scheduler) -> Alignment:
        return scheduler.get(self.segmenter, speech).alignment if self.segmenter else Alignment()

    def merged(self, later: Self) -> Self:
        return replace(self, support=self.support + later.support)

    def by_label(self, speech: Sequence[Speech], scheduler: Scheduler) -> dict[str, list[Any]]:
        counts = speaker_counts(speech)
        return {label: self._words(label, speakers) for label, speakers in counts.items()}

    def _words(self, label: str, speakers: int) -> list[dict[str, Any]]:
        totals: dict[str, float] = defaultdict(float)
        said_by = defaultdict(set)
        for recording, words in self.support:
            if recording.label == label:
                for word, value in words.items():
                    totals[word] += value
                    said_by[word].add(recording.speaker)
        rare = {word for word, names in said_by.items() if not supported(len(names), speakers)}
        return [row | {"speakers": len(said_by[row["word"]])} for row in top_words(totals, rare)]


def top_words(support: Mapping[str, float], excluded: Container[str] = ()) -> list[dict[str, Any]]:
    """The words that add most to a score. Weights are shares of all support, excluded or not."""
    total = sum(value for value in support.values() if value > 0)
    allowed = [word for word in support if word not in excluded]
    ranked = sorted(allowed, key=lambda word: (-support[word], word))[:_MAX_WORDS]
    return [{"word": w, "weight": round(support[w] / total, 4)} for w in ranked if support[w] > 0]
