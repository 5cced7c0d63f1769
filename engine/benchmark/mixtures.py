"""The cases `em` and `score`."""

import numpy as np

from engine.benchmark import peers
from engine.benchmark.timing import Timing, difference, product_rate, timed
from engine.benchmark.workload import Workload
from engine.core.arrays import Array
from engine.gmm.em import VARIANCE_FLOOR, maximise
from engine.gmm.mixture import Gmm

_REFERENCE = "scikit-learn in float64"
_MOST_FOR_SCIKIT_LEARN = 1 << 28
"""Frames × components. It holds several such matrices at once."""


def em(workload: Workload, *, count: int) -> Timing:
    device, gmm, frames = workload.device, workload.mixture(2048, 68), workload.frames(count, 68)
    resident = device.put(frames)

    def iterate() -> Array:
        sums = _uncached(gmm).statistics(resident, device)
        maximise(sums, VARIANCE_FLOOR)
        return np.column_stack([sums.counts, sums.first, np.asarray(sums.second)])

    seconds, ours = timed(iterate)
    model, exact = peers.scikit_learn(gmm, np.float64), np.zeros(ours.shape)
    repeats = workload.repeats(count)
    for rows in np.array_split(np.arange(len(repeats)), -(-len(repeats) // 2000)):
        x = frames[rows].astype(np.float64)
        terms = np.column_stack([np.ones(len(x)), x, x * x])
        exact += model.predict_proba(x).T @ (terms * repeats[rows, None])

    times, differences = {}, {"isogloss": difference(ours, exact)}
    if len(frames) * len(gmm) <= _MOST_FOR_SCIKIT_LEARN:
        times["scikit-learn"], _ = timed(peers.scikit_learn_em(gmm, frames))
    if blocked := peers.pytorch(gmm, frames, device, statistics=True):
        times["pytorch"], theirs = timed(blocked)
        differences["pytorch"] = difference(theirs, exact)
    return Timing(
        work=f"One EM iteration, {_size(frames, gmm)}",
        seconds=seconds,
        peers=times,
        floor=2 * len(frames) * gmm.matrix.size / product_rate(device),
        reference=_REFERENCE,
        differences=differences,
        tolerance=1e-5,
    )


def score(workload: Workload, *, components: int) -> Timing:
    """Table 9.3, whose times include the frames' transfer to the GPU."""
    device, gmm = workload.device, workload.mixture(components, 66)
    frames = workload.frames(10_000, 66)
    seconds, ours = timed(lambda: gmm.log_likelihoods(frames, device))
    model = peers.scikit_learn(gmm, np.float64)
    parts = np.array_split(frames.astype(np.float64), min(8, len(frames)))
    exact = np.concatenate([model.score_samples(part) for part in parts])

    single = peers.scikit_learn(gmm, np.float32)
    rivals = {
        "scikit-learn": lambda: single.score_samples(frames),
        "pytorch": peers.pytorch(gmm, frames, device, statistics=False),
    }
    runs = {name: timed(work) for name, work in rivals.items() if work}
    answers = {"isogloss": ours} | {name: answer for name, (_, answer) in runs.items()}
    return Timing(
        work=f"Each frame's likelihood, {_size(frames, gmm)}",
        seconds=seconds,
        peers={name: taken for name, (taken, _) in runs.items()},
        floor=2 * len(frames) * gmm.matrix.size / product_rate(device),
        reference=_REFERENCE,
        differences={name: difference(answer, exact) for name, answer in answers.items()},
        tolerance=1e-5,
    )


def _uncached(gmm: Gmm) -> Gmm:
    """A copy with no cached layout, since each real iteration must lay out a new mixture."""
    return Gmm(gmm.weights, gmm.means, gmm.variances)


def _size(frames: Array, gmm: Gmm) -> str:
    return f"{len(frames):,} × {frames.shape[1]} frames, {len(gmm):,} components"
