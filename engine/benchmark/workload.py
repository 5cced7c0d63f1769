"""Synthetic speech and mixtures trained on it.

Random numbers would not do: how many components share a frame, and so how much can be pruned,
depends on the frames having the structure of speech and on the model having learned it.
"""

from functools import cached_property

import numpy as np
from scipy import signal

from engine.compute.device import Device
from engine.core.arrays import Array
from engine.core.audio import Audio
from engine.frontend.features import extract
from engine.frontend.settings import FrontEnd
from engine.gmm import em
from engine.gmm.mixture import Gmm

RATE = 8000


def speech(seconds: float, seed: int = 0) -> Audio:
    """Vowels, hisses and pauses of random lengths, from a source and three resonances."""
    rng = np.random.default_rng(seed)
    samples = rng.standard_normal(round(seconds * RATE), np.float32) * np.float32(1e-3)
    start = 0
    while start < len(samples):
        count, kind = int(rng.integers(RATE // 20, RATE // 6)), rng.random()
        if kind > 0.2:
            source = rng.standard_normal(count) * 0.03
            if kind > 0.4:
                first, last = rng.uniform(90, 220, 2)
                cycles = np.cumsum(np.linspace(first, last, count) / RATE)
                source += np.diff(np.floor(cycles), prepend=0) * 3
            angles = 2 * np.pi / RATE * rng.uniform([250, 900, 2200], [850, 2200, 3500])
            poles = rng.uniform(0.88, 0.97, 3) * np.exp(1j * angles)
            sound = signal.lfilter([1], np.poly([*poles, *poles.conj()]).real, source)
            sound *= np.hanning(count) ** 0.5 * rng.uniform(0.02, 0.1) / sound.std()
            samples[start : start + count] += sound[: len(samples) - start]
        start += count * 9 // 10
    return Audio(samples, RATE)


class Workload:
    """The inputs that the cases share, made on first use. `scale` shrinks every size, for tests."""

    def __init__(self, device: Device, scale: float = 1.0) -> None:
        self.device, self._scale = device, scale
        self._mixtures: dict[tuple[int, int], Gmm] = {}

    def size(self, full: int) -> int:
        return max(2, round(full * self._scale))

    @cached_property
    def audio(self) -> Audio:
        """Thirty minutes."""
        return speech(self.size(1800))

    @cached_property
    def _features(self) -> Array:
        return extract(self.audio, FrontEnd(), device=self.device).frames

    def frames(self, count: int, dimensions: int) -> Array:
        """The default features, repeated where there are too few."""
        return np.resize(self._features[:, :dimensions], (self.size(count), dimensions))

    def repeats(self, count: int) -> Array:
        """How often each of the distinct frames occurs in `frames`, which begins with them."""
        return np.bincount(np.arange(self.size(count)) % len(self._features))

    def mixture(self, components: int, dimensions: int) -> Gmm:
        """Trained on all thirty minutes."""
        if (components, dimensions) not in self._mixtures:
            self._mixtures[components, dimensions] = em.train(
                np.ascontiguousarray(self._features[:, :dimensions]),
                self.size(components),
                initialisation="k-means",
                iterations=3,
                rng=np.random.default_rng(0),
                device=self.device,
            )
        return self._mixtures[components, dimensions]
