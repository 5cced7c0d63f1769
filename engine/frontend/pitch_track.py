"""A pitch contour: the best path through each frame's candidates (Boersma 1993)."""

import numpy as np

from engine.compute.compiled import compiled
from engine.core.arrays import Array
from engine.core.audio import Audio
from engine.frontend.framing import frame
from engine.frontend.voicing import pitch_candidates

RATE = 8000
"""High enough for tracking, which takes longer at higher rates."""
HOP_SECONDS = 0.01

_LOWEST_HZ = 60.0
_CANDIDATES = 6
_SILENCE = 0.03
"""A frame whose peak is below this share of the recording's is taken as unvoiced."""
_OCTAVE_JUMP_COST, _VOICING_CHANGE_COST = 0.35, 0.14


def track_pitch(audio: Audio, *, voicing_threshold: float = 0.45) -> Array:
    """(T,) hertz, or NaN where unvoiced. Frame t is centred on (t + 1) × `HOP_SECONDS`."""
    hop = round(HOP_SECONDS * audio.rate)
    if len(audio.samples) < 2 * hop:
        return np.empty(0)
    frames = frame(audio, window=2 * hop, hop=hop)
    hertz, _, merits = pitch_candidates(frames, _CANDIDATES, lowest_hz=_LOWEST_HZ)
    peaks = np.concatenate([np.abs(b).max(axis=1) for b in frames.blocks(np.ones(2 * hop))])
    loudness = peaks / (peaks.max() or 1) * (1 + voicing_threshold) / _SILENCE
    unvoiced = voicing_threshold + np.maximum(0, 2 - loudness)
    path = _best_path(np.log2(hertz), np.column_stack([merits, unvoiced]))
    return np.asarray(np.column_stack([hertz, np.full(len(path), np.nan)])[range(len(path)), path])


@compiled
def _best_path(octaves: Array, merits: Array) -> Array:
    """Viterbi search. The last column of `merits` is for the frame being unvoiced."""
    frames, states = merits.shape
    totals, came_from = merits.copy(), np.zeros((frames, states), np.int64)
    for t in range(1, frames):
        for state in range(states):
            best = -np.inf
            for before in range(states):
                if max(state, before) < states - 1:
                    cost = _OCTAVE_JUMP_COST * abs(octaves[t, state] - octaves[t - 1, before])
                else:
                    cost = 0.0 if state == before else _VOICING_CHANGE_COST
                if totals[t - 1, before] - cost > best:
                    best, came_from[t, state] = totals[t - 1, before] - cost, before
            totals[t, state] += best
    path = np.zeros(frames, np.int64)
    path[-1] = np.argmax(totals[-1])
    for t in range(frames - 1, 0, -1):
        path[t - 1] = came_from[t, path[t]]
    return path
