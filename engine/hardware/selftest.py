"""Runs each kind of computation on a device, and compares it with the result on one CPU core."""

from collections.abc import Callable
from functools import partial

import numpy as np
from scipy.special import logsumexp

from engine.compute.block_matrix import BlockMatrix
from engine.compute.device import ONE_CORE, Device
from engine.compute.segments import Segments
from engine.core.arrays import Array
from engine.core.audio import Audio
from engine.frontend.features import analyse, detect_speech
from engine.frontend.normalisation import warp
from engine.frontend.settings import FrontEnd
from engine.gmm.adaptation import AdaptedModels, adapt, mean_shift
from engine.gmm.mixture import Gmm
from engine.gmm.session import SessionSubspace
from engine.gmm.variability import TotalVariability

TOLERANCE = 1e-4
"""Relative. Float32 rounding stays well inside it, and TF32's does not."""

_rng = np.random.default_rng(0)
_NOISE = Audio(_rng.normal(0, 0.1, 24_000).astype(np.float32), 8000)
_SESSIONS = (_rng.normal(size=(6, 20, 20)) + _rng.normal(size=(6, 1, 20))).astype(np.float32)
_FRAMES = _SESSIONS.reshape(-1, 20)
_MIXTURE = (np.full(70, 1 / 70), _rng.normal(size=(70, 20)), _rng.uniform(1, 2, (70, 20)))


def failed_checks(device: Device) -> list[str]:
    """A description of each failure. The list is empty if the device can be trusted."""
    failures: list[str] = []
    for name, work in CHECKS.items():
        try:
            expected = _by_formula() if work is _likelihoods else work(ONE_CORE)
            error = np.linalg.norm(work(device) - expected) / np.linalg.norm(expected)
        except Exception as failure:
            return [*failures, f"{name} raised {type(failure).__name__}: {failure}"]
        if not error < TOLERANCE:
            failures.append(f"{name} is off by {error:.1e}")
    return failures


def _by_formula() -> Array:
    """Equation 9.1, in float64."""
    weights, means, variances = _MIXTURE
    terms = (_FRAMES[:, None] - means) ** 2 / variances + np.log(2 * np.pi * variances)
    return np.asarray(logsumexp(-terms.sum(axis=2) / 2, b=weights, axis=1))


def _likelihoods(device: Device) -> Array:
    return Gmm(*_MIXTURE).log_likelihoods(_FRAMES, device)


def _front_end(settings: FrontEnd, device: Device) -> Array:
    batch = [detect_speech(_NOISE.cut(*span), settings) for span in [(0, 1.234), (1.234, 3)]]
    analysed = analyse(batch, settings, warp_factor=1.0, device=device)
    return np.concatenate([features.frames for features in analysed])


def _warping(device: Device) -> Array:
    return device.get(
        warp(device.put(_FRAMES), window=31, segments=Segments(np.array([20, 100]), device))
    )


def _statistics(device: Device) -> Array:
    sums = Gmm(*_MIXTURE).statistics(_FRAMES, device)
    return np.column_stack([sums.counts, sums.first, np.asarray(sums.second)])


def _tokens(device: Device) -> Array:
    return Gmm(*_MIXTURE).best(_FRAMES, 3, device)


def _scoring(device: Device) -> Array:
    ubm = Gmm(*_MIXTURE)
    sums = ubm.statistics(_SESSIONS[0], device)
    models = AdaptedModels([ubm, adapt(ubm, sums, relevance=4, parameters=["means"])], device)
    shortlists = np.split(ubm.best(_FRAMES, 5, device), len(_SESSIONS))
    return models.mean_log_likelihoods(list(_SESSIONS), shortlists)


def _compensation(device: Device) -> Array:
    ubm, sessions = Gmm(*_MIXTURE), list(_SESSIONS)
    sums = ubm.statistics_of_each(sessions, device, order=1)
    shifts = np.stack([mean_shift(ubm, session, relevance=4) for session in sums])
    subspace = SessionSubspace.fit(ubm, shifts.__getitem__, np.arange(6) % 2, 3, device)
    compensated = subspace.compensate(sessions, subspace.factors(sums, device), device)
    return np.asarray(_SESSIONS - compensated)


def _ivectors(device: Device) -> Array:
    """Their inner products, since each direction's sign is arbitrary."""
    ubm = Gmm(*_MIXTURE)
    sums = ubm.statistics_of_each(list(_SESSIONS), device, order=1)
    vectors = TotalVariability.fit(ubm, sums, 3, 1, device).ivectors(sums, device)
    return np.asarray(vectors @ vectors.T)


def _gram(device: Device) -> Array:
    return BlockMatrix.of(_FRAMES).products(device)


_ALL_STEPS = partial(FrontEnd, vad="none", deltas=True, mvn=True, warp=False)
CHECKS: dict[str, Callable[[Device], Array]] = {
    "the likelihood of frames": _likelihoods,
    "EM's statistics": _statistics,
    "tokenisation": _tokens,
    "scoring": _scoring,
    "session compensation": _compensation,
    "i-vector training": _ivectors,
    "a Gram matrix": _gram,
    **{
        f"the {name} front end": partial(_front_end, _ALL_STEPS(analysis=name))
        for name in ("fft", "fir", "iir", "lp", "plp")
    },
    "warping": _warping,
}
