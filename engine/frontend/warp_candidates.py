"""A recording's cepstra under each of VTLN's candidate warps, all from one set of spectra."""

from dataclasses import dataclass, replace
from functools import lru_cache

import numpy as np

from engine.core.arrays import Array
from engine.core.audio import Audio
from engine.frontend.cepstra import FLOOR, dct_matrix
from engine.frontend.features import frame_and_detect, within_band
from engine.frontend.filterbanks import hamming, triangles
from engine.frontend.framing import Frames, transform_size
from engine.frontend.frequency_warp import FrequencyWarp
from engine.frontend.settings import FrontEnd

VERSION = 1
"""Increase this whenever the same audio and settings would give other candidates, or warps."""
MOST_FRAMES = 1000
LEAST_FRAMES = 50
_CEPSTRA = 13
_VARIANCE_FLOOR = 1e-4


@dataclass(frozen=True, eq=False)
class Candidates:
    cepstra: Array
    """(warps, frames, N) float16, minus each warp's mean. Too little speech gives no frames."""
    log_jacobians: Array
    """(warps,) half the log determinant of the cepstra's covariance.

    Added to a frame's log likelihood, it stops a warp from winning by shrinking the cepstra.
    """


def search_front_end(front_end: FrontEnd) -> FrontEnd:
    """Plain mel cepstra in the same band, so that all the front ends of a band share one warp."""
    band = {name: getattr(front_end, name) for name in ("rate", "low_hz", "high_hz", "telephone")}
    least = FrontEnd(**band, filters=2, cepstra=2, sdc=False)
    filters = min(FrontEnd.filters, least.most_filters)
    return replace(least, filters=filters, cepstra=min(_CEPSTRA, filters))


def candidates(audio: Audio, settings: FrontEnd, factors: tuple[float, ...]) -> Candidates:
    """Of up to `MOST_FRAMES` frames spread over the speech, or over everything with no `vad`."""
    frames, activity = frame_and_detect(audio, settings)
    rows = np.flatnonzero(activity.live if settings.vad == "none" else activity.speech)
    if len(rows) < LEAST_FRAMES:
        empty = np.empty((len(factors), 0, settings.cepstra), np.float16)
        return Candidates(empty, np.zeros(len(factors)))
    rows = rows[np.linspace(0, len(rows) - 1, min(len(rows), MOST_FRAMES)).astype(int)]
    energies = _spectra(within_band(frames, settings), rows, settings) @ _banks(settings, factors)
    cepstra = np.log(energies + np.float32(FLOOR)) @ dct_matrix(settings.filters, settings.cepstra)
    cepstra -= cepstra.mean(axis=1, keepdims=True)
    covariances = cepstra.transpose(0, 2, 1) @ cepstra / len(rows)
    _, volumes = np.linalg.slogdet(covariances + _VARIANCE_FLOOR * np.eye(settings.cepstra))
    return Candidates(cepstra.astype(np.float16), volumes / 2)


def _spectra(frames: Frames, rows: Array, settings: FrontEnd) -> Array:
    """(rows, bins): the power spectra of some frames. The others' are never held together."""
    taper, size = hamming(frames.window), transform_size(frames.window)
    wanted, kept = np.isin(np.arange(len(frames)), rows), []
    for power in frames.spectra(taper, size=size, pre_emphasis=settings.pre_emphasis):
        kept.append(power[wanted[: len(power)]])
        wanted = wanted[len(power) :]
    return np.concatenate(kept)


@lru_cache(maxsize=4)
def _banks(settings: FrontEnd, factors: tuple[float, ...]) -> Array:
    """(warps, bins, filters): warping a spectrum and summing its triangles, as one product."""
    weights = triangles(settings)
    bins = np.eye(len(weights), dtype=np.float32)
    warps = (FrequencyWarp(factor, settings.band) for factor in factors)
    return np.stack([warp.spectra(bins, settings.rate) @ weights for warp in warps])
