"""The stretches of a recording that added most to a score."""

from typing import Any

import numpy as np

from engine.analysis.encoders.encoder import FRAME_SECONDS
from engine.core.arrays import Array
from engine.phonetics.tiers import Tier

_MAX_STRETCHES = 5
_STRETCH_FRAMES = 15
"""0.6 s, which is enough to hear a word or two."""


def telling_stretches(support: Array, words: Tier, seconds: float) -> list[dict[str, Any]]:
    """A few stretches that do not overlap, strongest first, from what each frame added.

    A weight is the stretch's share of all the positive support. A stretch's `words` are those
    that fill a third of it, or lie mostly inside it.
    """
    length = min(_STRETCH_FRAMES, len(support))
    sums, total = np.convolve(support, np.ones(length), "valid"), support[support > 0].sum()
    stretches: list[dict[str, Any]] = []
    while len(stretches) < _MAX_STRETCHES and sums[first := int(sums.argmax())] > 0:
        start, end = first * FRAME_SECONDS, min((first + length) * FRAME_SECONDS, seconds)
        inside = [
            word.label
            for word in words
            if min(word.end, end) - max(word.start, start)
            >= min((word.end - word.start) / 2, (end - start) / 3)
        ]
        stretches.append(
            {
                "start": round(start, 2),
                "end": round(end, 2),
                "weight": round(float(sums[first] / total), 4),
                "words": " ".join(inside),
            }
        )
        sums[max(0, first - length + 1) : first + length] = 0
    return stretches
