"""How a case is timed, and what it reports."""

import time
from collections.abc import Callable
from dataclasses import asdict, dataclass, field
from functools import cache
from typing import Any, TypeVar

import numpy as np

from engine.compute.device import Device
from engine.core.arrays import Array

T = TypeVar("T")

_MOST_RUNS, _ENOUGH_SECONDS = 7, 3.0


@dataclass(frozen=True, kw_only=True)
class Timing:
    work: str
    seconds: float
    peers: dict[str, float] = field(default_factory=dict)
    """The seconds that each installed peer took."""
    estimated: tuple[str, ...] = ()
    """Peers that were timed on part of the work, and scaled up."""
    accuracies: dict[str, float] = field(default_factory=dict)
    """Ours and the peers', where the work is recognition."""
    floor: float | None = None
    """The seconds of the frames × components product in float32, at the best BLAS rate."""
    real_time: float | None = None
    """Seconds of audio a second."""
    reference: str
    differences: dict[str, float]
    """How far our answer, and each peer's that should be the same, is from the reference's."""
    tolerance: float

    @property
    def agrees(self) -> bool:
        return all(difference < self.tolerance for difference in self.differences.values())

    def to_json(self, device: Device) -> dict[str, Any]:
        return asdict(self) | {"agrees": self.agrees, "device": str(device)}


def timed(work: Callable[[], T]) -> tuple[float, T]:
    """The best of two to seven runs, so never the one that compiles, and the answer.

    `work` must bring its answer to the host, or a GPU's time would not count.
    """
    times: list[float] = []
    while len(times) < 2 or (len(times) < _MOST_RUNS and sum(times[1:]) < _ENOUGH_SECONDS):
        start = time.perf_counter()
        answer = work()
        times.append(time.perf_counter() - start)
    return min(times), answer


def difference(answer: Array, reference: Array) -> float:
    """The relative error, in the Euclidean norm."""
    return float(np.linalg.norm(answer - reference) / np.linalg.norm(reference))


@cache
def product_rate(device: Device) -> float:
    """Floating-point operations a second, in a large square float32 product on all cores."""
    side = 2048 if device.is_cpu else 1 << (device.tile.bit_length() - 1) // 2
    square = device.put(np.random.default_rng(0).random((side, side), np.float32))
    out = device.xp.empty_like(square)
    seconds, _ = timed(lambda: float(device.xp.matmul(square, square, out=out)[0, 0]))
    return 2 * side**3 / seconds
