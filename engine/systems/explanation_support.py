"""How many speakers a finding must rest on before it is reported of their label."""

from collections import defaultdict
from collections.abc import Iterable

import numpy as np

from engine.analysis.speech import Speech
from engine.core.arrays import Array

_MIN_SHARE = 0.5
_ENOUGH_SPEAKERS = 5
_MIN_SPEAKERS = 3


def supported(speakers: Array | int, total: int) -> Array:
    """Whether these are at least half of a group, and five people or all of three or four.

    The aligner picks among a word's pronunciations, so a vowel may be missing from most readers of
    the same passage, and the few who have it are not typical.
    """
    needed = max(_MIN_SHARE * total, min(total, _ENOUGH_SPEAKERS), _MIN_SPEAKERS)
    return np.asarray(np.asarray(speakers) >= needed)


def speaker_counts(speech: Iterable[Speech]) -> dict[str, int]:
    """The number of speakers of each label."""
    speakers = defaultdict(set)
    for item in speech:
        speakers[item.recording.label].add(item.recording.speaker)
    return {label: len(names) for label, names in speakers.items()}
