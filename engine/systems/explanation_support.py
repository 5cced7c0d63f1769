"""How many speakers an explanation must rest on before it is said of their label."""

import numpy as np

from engine.core.arrays import Array

LEAST_SHARE = 0.5
LEAST_SPEAKERS = 5
_FEWEST_SPEAKERS = 3


def supported(speakers: Array | int, everyone: int) -> Array:
    """Whether half of a group said something, and five people did, or all of three or four.

    The aligner picks among a word's pronunciations, so a vowel may be missing from most readers of
    the same passage, and the few who have it are not typical.
    """
    least = max(LEAST_SHARE * everyone, min(everyone, LEAST_SPEAKERS), _FEWEST_SPEAKERS)
    return np.asarray(np.asarray(speakers) >= least)
