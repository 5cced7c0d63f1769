"""What sets each label's speakers apart, gathered while an experiment tests its folds."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from engine.analysis.scheduler import Scheduler
from engine.analysis.speech import Speech
from engine.systems.corpus_checks import speaker_counts
from engine.systems.protocol import LabelEvidence, Scorer


@dataclass(eq=False)
class Explainer:
    """Collects each scorer's evidence about the labels. None of it feeds back into a score."""

    labels: tuple[str, ...]
    _speech: list[Speech] = field(default_factory=list)
    _evidence: dict[str, LabelEvidence] = field(default_factory=dict)
    """By heading."""

    def add(
        self, scorers: Mapping[str, Scorer], speech: Sequence[Speech], scheduler: Scheduler
    ) -> None:
        """Add one fold: its scorers, and the test speech that they were not trained on."""
        self._speech += speech
        offered = filter(None, (scorer.evidence(speech, scheduler) for scorer in scorers.values()))
        best: dict[str, LabelEvidence] = {}
        for evidence in sorted(offered, key=lambda evidence: -evidence.priority):
            best.setdefault(evidence.heading, evidence)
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
        return explanations
