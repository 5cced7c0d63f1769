"""Training a mixture by expectation and maximisation (equations 5.4 to 5.7)."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal, TypeAlias

import numpy as np

from engine.compute.device import Device
from engine.core.arrays import Array
from engine.core.stored import stored
from engine.gmm.mixture import Gmm, Statistics
from engine.gmm.shards import Shards

Initialisation: TypeAlias = Literal["k-means", "splitting"]

VARIANCE_FLOOR = 0.01
"""As a share of each dimension's variance over all frames."""
_LEAST_COUNT = 2.0
_START_FRAMES = 100
"""The frames per component that initialisation uses."""
_START_ITERATIONS = 3


@stored("em-state")
@dataclass(frozen=True, eq=False)
class EmState:
    """A checkpoint from which EM can resume."""

    gmm: Gmm
    floor: Array
    """(1, D): the least variances."""
    iterations: int = 0


def train(
    frames: Array | Shards,
    components: int,
    *,
    initialisation: Initialisation,
    iterations: int,
    rng: np.random.Generator,
    device: Device,
    state: EmState | None = None,
    keep: Callable[[EmState], None] = lambda state: None,
) -> Gmm:
    """Fit a mixture to (frames, D) float32. `keep` receives each checkpoint, to resume from."""
    shards = frames if isinstance(frames, Shards) else Shards.of_array(frames, device)
    keep(state := state or _initialise(shards, components, initialisation, rng))
    while state.iterations < iterations:
        keep(state := _iterate(state, shards))
    return state.gmm


def _iterate(state: EmState, frames: Shards) -> EmState:
    gmm = maximise(frames.statistics(state.gmm), state.floor)
    return EmState(gmm, state.floor, state.iterations + 1)


def _initialise(
    frames: Shards, components: int, initialisation: Initialisation, rng: np.random.Generator
) -> EmState:
    sample = frames.subset(
        _random_indices(len(frames), min(len(frames), _START_FRAMES * components), rng)
    )
    gmm = overall = _one_gaussian(sample)
    if initialisation == "k-means":
        gmm = _k_means(sample, overall, components, rng)
    floor = VARIANCE_FLOOR * overall.variances
    while len(gmm) < components:
        gmm = _split(gmm, min(2 * len(gmm), components))
        for _ in range(_START_ITERATIONS):
            gmm = maximise(sample.statistics(gmm), floor)
    return EmState(gmm, floor)


def maximise(statistics: Statistics, floor: Array | float) -> Gmm:
    """The M step. Components that won no frames are replaced by splitting the heaviest."""
    assert statistics.second is not None
    alive = statistics.counts >= min(_LEAST_COUNT, statistics.counts.max())
    counts = statistics.counts[alive, None]
    means = statistics.first[alive] / counts
    variances = np.maximum(statistics.second[alive] / counts - means**2, floor)
    return _split(Gmm(counts[:, 0] / counts.sum(), means, variances), len(alive))


def _split(gmm: Gmm, components: int) -> Gmm:
    """Split the heaviest components, each along its widest dimension, until there are enough."""
    while len(gmm) < components:
        chosen = np.argsort(-gmm.weights, kind="stable")[: components - len(gmm)]
        widest = gmm.variances[chosen].argmax(axis=1)
        step = np.zeros_like(gmm.means[chosen])
        step[np.arange(len(chosen)), widest] = gmm.deviations[chosen, widest] * 0.8
        weights, means = gmm.weights.copy(), gmm.means.copy()
        weights[chosen] /= 2
        means[chosen] -= step
        gmm = Gmm(
            np.concatenate([weights, weights[chosen]]),
            np.concatenate([means, gmm.means[chosen] + step]),
            np.concatenate([gmm.variances, gmm.variances[chosen]]),
        )
    return gmm


def _random_indices(total: int, count: int, rng: np.random.Generator) -> Array:
    return np.sort(rng.choice(total, count, replace=total < count))


def _one_gaussian(frames: Shards) -> Gmm:
    first = frames.subset(np.arange(1)).gather()
    return maximise(frames.statistics(Gmm(np.ones(1), first, np.ones_like(first))), 1e-6)


def _k_means(frames: Shards, overall: Gmm, components: int, rng: np.random.Generator) -> Gmm:
    """Lloyd's iterations, as EM with equal weights and one variance too small to share a frame."""
    means = frames.subset(_random_indices(len(frames), components, rng)).gather()
    weights, narrow = np.full(components, 1 / components), overall.variances / 100
    for _ in range(_START_ITERATIONS):
        sums = frames.statistics(Gmm(weights, means, np.tile(narrow, (components, 1))))
        gmm = maximise(sums, overall.variances / 10)
        means = gmm.means
    return gmm
