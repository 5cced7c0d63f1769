"""What a model hears in training when it is matched to a listening condition."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from engine.analysis.speech import Speech
from engine.conditions.rendering import Rendering
from engine.corpus.recording import Recording
from engine.training.partitions import Partition
from engine.training.recipe import Recipe

_MOST_CUTS = 4
_HIGHEST_USUAL_RATE = 16_000


@dataclass(frozen=True)
class Matching:
    """A condition to train under, in the folds that the models of clear speech had."""

    rendering: Rendering
    partitions: Sequence[Partition]

    def speech_of(self, recording: Recording) -> Speech:
        speech = Speech.of_recording(recording)
        unaltered = self.rendering.condition.at_any_length().is_clear
        return speech if unaltered else speech.under(self.rendering)

    def cuts_of(self, speech: Speech) -> list[Speech]:
        """A few cuts of the condition's length, spread over the speech. Empty if it has none."""
        if (seconds := self.rendering.condition.seconds) is None:
            return []
        count = min(int(speech.seconds / seconds), _MOST_CUTS)
        starts = (np.arange(count) + 0.5) * speech.seconds / max(count, 1) - seconds / 2
        return [speech.cut(s, s + seconds, linked=True) for s in starts.round(2).tolist()]


def for_conditions(recipe: Recipe) -> Recipe:
    """Without its extra tests. Any system may be left out, as some conditions defeat an aligner."""
    protocol = replace(recipe.protocol, control=False, cuts=(), leave_labels_out=False)
    return replace(
        recipe, protocol=protocol, optional=frozenset(recipe.systems), conditions=(), sweep=()
    )


def rendering_rate(recipe: Recipe) -> int:
    """The lowest sample rate that takes nothing from any of its systems."""
    front_ends = (
        getattr(system, "front_end", recipe.front_end) for system in recipe.systems.values()
    )
    return max(_HIGHEST_USUAL_RATE, *(front_end.rate for front_end in front_ends))
