"""Evidence from a scorer that has aligned the speech, whose vowels can then be charted."""

from abc import abstractmethod

from engine.analysis.scheduler import Scheduler
from engine.analysis.speech import Speech
from engine.phonetics.tiers import Alignment
from engine.systems.protocol import LabelEvidence


class AlignedEvidence(LabelEvidence):
    @abstractmethod
    def alignment(self, speech: Speech, scheduler: Scheduler) -> Alignment:
        """The one that the scorer used, so nothing is aligned anew. Empty if it used none."""
