"""The warp of the frequency axis by which VTLN normalises the length of the vocal tract (§12.2)."""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from engine.compute.device import ONE_CORE, Device
from engine.core.arrays import Array, DeviceArray

_MARGINS = (0.02, 0.15)
"""The shares of the band, at its bottom and its top, over which the warp returns to its edges."""


@dataclass(frozen=True)
class FrequencyWarp:
    """Piecewise linear: what lies at `factor` × f is read as f, and the band's edges stay put.

    A short vocal tract has high formants, and so a factor above 1.
    """

    factor: float
    band: tuple[float, float]

    def source(self, hz: Array) -> Array:
        """The frequencies in the recording that are read as these."""
        low, high = self.band
        lower = (low + _MARGINS[0] * (high - low)) / min(1, self.factor)
        upper = (high - _MARGINS[1] * (high - low)) / max(1, self.factor)
        if lower >= upper:
            raise ValueError(f"{low:g} to {high:g} Hz is too narrow to warp by {self.factor:g}")
        shifts = (self.factor - 1) * np.array([0, lower, upper, 0])
        return np.asarray(hz + np.interp(hz, [low, lower, upper, high], shifts))

    def spectra(self, power: DeviceArray, rate: int, device: Device = ONE_CORE) -> DeviceArray:
        """Warp (frames, size / 2 + 1) power spectra, by linear interpolation."""
        below, weight = map(device.put, _interpolation(self, 2 * (power.shape[1] - 1), rate))
        return power.take(below, axis=1) * (1 - weight) + power.take(below + 1, axis=1) * weight


@lru_cache(maxsize=128)
def _interpolation(warp: FrequencyWarp, size: int, rate: int) -> tuple[Array, Array]:
    """For each bin of a transform, the bin below its source, and the weight of the next one."""
    position = warp.source(np.fft.rfftfreq(size, 1 / rate)) * size / rate
    below = np.minimum(position.astype(np.int64), size // 2 - 1)
    return below, (position - below).astype(np.float32)
