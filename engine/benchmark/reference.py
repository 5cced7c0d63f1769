"""Each spectral analysis in plain NumPy and SciPy, in float64: the reference for ours."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy import fft, linalg, signal

from engine.core.arrays import Array
from engine.frontend import filterbanks
from engine.frontend.bessel import bessel_sections
from engine.frontend.cepstra import FLOOR
from engine.frontend.settings import FrontEnd


def cepstra(samples: Array, settings: FrontEnd) -> Array:
    """For frames of 160 samples, 80 apart. Linear prediction is over the whole band."""
    x = samples.astype(np.float64) / np.abs(samples).max()
    frames = sliding_window_view(x, 160)[::80]
    tapered = _emphasised(frames, settings) * filterbanks.hamming(160)
    if settings.analysis == "lp":
        return np.array([_all_pole(frame, settings) for frame in tapered])
    if settings.analysis == "fft":
        energies = np.abs(fft.rfft(tapered, 256)) ** 2 @ filterbanks.triangles(settings)
    elif settings.analysis == "fir":
        middle, pairs = (
            _emphasised(frames[:, 20:140], settings),
            filterbanks.quadrature_pairs(settings),
        )
        squares = (middle[:, :80] @ pairs) ** 2 + (middle[:, 40:] @ pairs) ** 2
        energies = squares.reshape(len(frames), 2, -1).mean(axis=1)
    else:
        emphasised, pole = signal.lfilter([1, -settings.pre_emphasis], 1, x - x[0]), np.exp(-1 / 40)
        bands = np.abs([signal.sosfilt(sos, emphasised) for sos in bessel_sections(settings)])
        smooth = signal.lfilter([(1 - pole) ** 2], np.poly([pole, pole]), bands)
        energies = np.pi / 2 * smooth[:, 159::80].T ** 2
    return np.asarray(fft.dct(np.log(energies + FLOOR), norm="ortho")[:, : settings.cepstra])


def _emphasised(frames: Array, settings: FrontEnd) -> Array:
    centred = frames - frames.mean(axis=1, keepdims=True)
    before = np.column_stack([centred[:, 0], centred[:, :-1]])
    return np.asarray(centred - settings.pre_emphasis * before)


def _all_pole(frame: Array, settings: FrontEnd) -> Array:
    lags = np.correlate(frame, frame, "full")[159 : 160 + settings.lp_order]
    lags[0] += FLOOR
    a = linalg.solve_toeplitz(lags[:-1], lags[1:])
    spectrum = (lags[0] - a @ lags[1:]) / np.abs(fft.rfft(np.r_[1, -a], 4096)) ** 2
    return np.asarray(fft.irfft(np.log(spectrum))[: settings.cepstra])
