"""Delta and shifted delta cepstra (§3.5). Beyond the ends, the first and last frames repeat.

`segments` says where each recording ends. By default the frames are of one recording, on the CPU.
"""

import numpy as np

from engine.compute.segments import Segments
from engine.core.arrays import DeviceArray


def deltas(
    cepstra: DeviceArray, *, frames: int = 5, segments: Segments | None = None
) -> DeviceArray:
    """The least-squares slope over an odd number of frames. (T, N) to (T, N)."""
    segments, half = segments or Segments.of([cepstra]), frames // 2
    padded, windows = segments.padded(cepstra, half, half)
    count = len(padded) - 2 * half
    slopes = segments.device.xp.zeros_like(padded[:count])
    for step in range(1, half + 1):
        slopes += step * (padded[half + step :][:count] - padded[half - step :][:count])
    slopes /= np.float32(2 * sum(step**2 for step in range(1, half + 1)))
    return slopes.take(windows, axis=0)


def shifted_deltas(
    cepstra: DeviceArray,
    *,
    spread: int = 1,
    shift: int = 3,
    blocks: int = 7,
    at: DeviceArray | None = None,
    segments: Segments | None = None,
) -> DeviceArray:
    """Equation 3.11: block i of frame t is c(t + iP + d) − c(t + iP − d).

    d is `spread`, P is `shift` and k is `blocks`. (T, N) to (T, kN), or to the rows `at`.
    """
    segments = segments or Segments.of([cepstra])
    padded, windows = segments.padded(cepstra, spread, spread + shift * (blocks - 1))
    windows = windows if at is None else windows[at]
    differences = padded[2 * spread :] - padded[: -2 * spread]
    stacked = differences.take(windows[:, None] + shift * segments.device.xp.arange(blocks), axis=0)
    return stacked.reshape(len(windows), blocks * cepstra.shape[1])
