"""Delta and shifted delta cepstra (§3.5). Beyond the ends, the first and last frames repeat."""

from typing import Any

import numpy as np

from engine.core.arrays import DeviceArray


def deltas(cepstra: DeviceArray, *, frames: int = 5, xp: Any = np) -> DeviceArray:
    """The least-squares slope over an odd number of frames. (T, N) to (T, N)."""
    half, count = frames // 2, len(cepstra)
    padded = xp.pad(cepstra, ((half, half), (0, 0)), mode="edge")
    slopes = xp.zeros_like(cepstra)
    for step in range(1, half + 1):
        slopes += step * (padded[half + step :][:count] - padded[half - step :][:count])
    return slopes / np.float32(2 * sum(step**2 for step in range(1, half + 1)))


def shifted_deltas(
    cepstra: DeviceArray,
    *,
    spread: int = 1,
    shift: int = 3,
    blocks: int = 7,
    at: DeviceArray | None = None,
    xp: Any = np,
) -> DeviceArray:
    """Equation 3.11: block i of frame t is c(t + iP + d) − c(t + iP − d).

    d is `spread`, P is `shift` and k is `blocks`. (T, N) to (T, kN), or to the rows `at`.
    """
    at = xp.arange(len(cepstra)) if at is None else at
    padded = xp.pad(cepstra, ((spread, spread + shift * (blocks - 1)), (0, 0)), mode="edge")
    differences = padded[2 * spread :] - padded[: -2 * spread]
    stacked = differences.take(at[:, None] + shift * xp.arange(blocks), axis=0)
    return stacked.reshape(len(at), blocks * cepstra.shape[1])
