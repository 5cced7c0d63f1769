"""What fitting gives in a fold where some label has nothing to learn from."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from engine.analysis.speech import Speech
from engine.core.arrays import Array
from engine.core.stored import stored
from engine.systems.protocol import Training, Workspace


@stored("abstainer")
@dataclass(frozen=True)
class Abstainer:
    labels: int

    def score(self, speech: Sequence[Speech], work: Workspace) -> Array:
        return np.full((len(speech), self.labels), np.nan)


def lacks_a_label(training: Training, rows: Array | list[int]) -> bool:
    return len(np.unique(training.truth[rows])) < len(training.labels)
