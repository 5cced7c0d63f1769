"""The case `isc`: session compensation in the feature domain (table 9.5)."""

import numpy as np
from scipy.special import softmax

from engine.benchmark.timing import Timing, difference, timed
from engine.benchmark.workload import Workload
from engine.core.arrays import Array
from engine.gmm.mixture import Gmm
from engine.gmm.session import SessionSubspace

_FORMULA = "formula"


def isc(workload: Workload, *, count: int) -> Timing:
    """The loadings are random, since their values do not change the work."""
    device, ubm, frames = workload.device, workload.mixture(2048, 66), workload.frames(count, 66)
    shape = (*ubm.means.shape, workload.size(400))
    loadings = np.random.default_rng(0).standard_normal(shape, np.float32) * np.float32(0.01)
    subspace = SessionSubspace(ubm, loadings)

    def compensate(x: Array) -> Array:
        factors = subspace.factors([ubm.statistics(x, device, order=1)], device)
        return subspace.compensate([x], factors, device)[0]

    seconds, _ = timed(lambda: compensate(frames))

    # Thirty minutes would take the formula minutes, so it gets the first thirty seconds.
    part = workload.frames(3000, 66)
    posterior_time, posteriors = timed(lambda: _posteriors(ubm, part))
    inverse_time, inverse = timed(lambda: _inverse(loadings, posteriors))
    shift_time, exact = timed(lambda: _compensated(subspace, part, posteriors, inverse))
    return Timing(
        work=f"Compensating {len(frames):,} frames, {len(ubm):,} components, "
        f"{shape[2]} eigenchannels",
        seconds=seconds,
        peers={_FORMULA: inverse_time + (posterior_time + shift_time) * len(frames) / len(part)},
        estimated=(_FORMULA,) if len(frames) > len(part) else (),
        reference=f"equations 5.28 to 5.30 in float64, on {len(part):,} frames",
        differences={"isogloss": difference(part - compensate(part), part - exact)},
        tolerance=1e-4,
    )


def _posteriors(ubm: Gmm, frames: Array) -> Array:
    """(components, frames). Here and below, a sum over components is a loop over them."""
    x = frames.astype(np.float64)
    densities = [
        constant - ((x - mean) ** 2 / variance).sum(axis=1) / 2
        for constant, mean, variance in zip(
            ubm.log_constants, ubm.means, ubm.variances, strict=True
        )
    ]
    return np.asarray(softmax(densities, axis=0))


def _inverse(loadings: Array, posteriors: Array) -> Array:
    """The inverse of equation 5.29."""
    a = np.eye(loadings.shape[2])
    for u, gamma in zip(loadings, posteriors, strict=True):
        a += u.T @ u * gamma.sum()
    return np.linalg.inv(a)


def _compensated(
    subspace: SessionSubspace, frames: Array, posteriors: Array, inverse: Array
) -> Array:
    """Equations 5.28 and 5.30."""
    ubm, x = subspace.ubm, frames.astype(np.float64)
    components = list(zip(subspace.loadings, posteriors, ubm.means, ubm.deviations, strict=True))
    factors = inverse @ sum(
        u.T @ (gamma @ ((x - mu) / sigma)) for u, gamma, mu, sigma in components
    )
    return np.asarray(
        x - sum(np.outer(gamma, sigma * (u @ factors)) for u, gamma, _, sigma in components)
    )
