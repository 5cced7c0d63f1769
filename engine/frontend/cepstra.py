"""Static cepstra by any of the spectral analyses (§3.2.1 and §3.4)."""

from functools import lru_cache

import numpy as np
import scipy.fft

from engine.core.arrays import Array, DeviceArray
from engine.frontend import bessel, filterbanks, prediction
from engine.frontend.framing import Frames
from engine.frontend.settings import FrontEnd

FLOOR = 1e-7
"""Added to energies before the log: 70 dB below speech that has been brought to unit power."""

_FILTER_BANKS = {
    "fft": filterbanks.fft_energies,
    "fir": filterbanks.fir_energies,
    "iir": bessel.iir_energies,
}
_ALL_POLE = {"lp": prediction.lp_autocorrelations, "plp": prediction.plp_autocorrelations}


def cepstra(frames: Frames, settings: FrontEnd, *, count: int | None = None) -> DeviceArray:
    """(T, count) float32: c₀ onwards for every frame. `count` defaults to `settings.cepstra`."""
    out = frames.device.xp.empty((len(frames), count or settings.cepstra), np.float32)
    analyse = _by_prediction if settings.analysis in _ALL_POLE else _by_filter_bank

    def fill(piece: Frames) -> None:
        analyse(piece, settings, out[piece.indices.start : piece.indices.stop])

    list(frames.device.map(fill, frames.pieces()))
    return out


def log_energy(frames: Frames, settings: FrontEnd) -> DeviceArray:
    """(T,) float32: the log of each frame's mean power within the band."""
    xp, size = frames.device.xp, 2 * frames.window
    hz = np.fft.rfftfreq(size, 1 / frames.rate)
    inside = ((hz >= settings.band[0]) & (hz <= settings.band[1])).astype(np.float32) * 2 / size
    weights = frames.device.put(inside)
    spectra = frames.spectra(filterbanks.hamming(frames.window), size=size)
    return xp.log(xp.concatenate([power @ weights for power in spectra]) + np.float32(FLOOR))


def _by_prediction(frames: Frames, settings: FrontEnd, out: DeviceArray) -> None:
    xp = frames.device.xp
    lags = xp.concatenate(list(_ALL_POLE[settings.analysis](frames, settings, floor=FLOOR)))
    out[:] = prediction.all_pole_cepstra(*prediction.levinson(lags, xp), out.shape[1], xp)


def _by_filter_bank(frames: Frames, settings: FrontEnd, out: DeviceArray) -> None:
    xp, dct = frames.device.xp, frames.device.put(dct_matrix(settings.filters, out.shape[1]))
    done = 0
    for energies in _FILTER_BANKS[settings.analysis](frames, settings):
        energies += np.float32(FLOOR)
        xp.matmul(xp.log(energies, out=energies), dct, out=out[done : done + len(energies)])
        done += len(energies)


@lru_cache(maxsize=32)
def dct_matrix(filters: int, count: int) -> Array:
    """(filters, count): from log energies to cepstra."""
    return np.array(scipy.fft.dct(np.eye(filters), norm="ortho")[:, :count], np.float32)
