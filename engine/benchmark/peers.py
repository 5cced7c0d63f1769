"""The same work by other libraries. Each is set up outside the function that is timed."""

from collections.abc import Callable
from importlib import import_module
from importlib.util import find_spec
from typing import Any, TypeAlias

import numpy as np
from sklearn.mixture import GaussianMixture

from engine.compute.device import Device
from engine.core.arrays import Array
from engine.core.audio import Audio
from engine.frontend.settings import FrontEnd
from engine.gmm.mixture import Gmm

Work: TypeAlias = Callable[[], Any]


def scikit_learn(gmm: Gmm, dtype: type) -> Any:
    model = GaussianMixture(len(gmm), covariance_type="diag", reg_covar=0)
    model.weights_, model.means_ = gmm.weights.astype(dtype), gmm.means.astype(dtype)
    model.covariances_ = gmm.variances.astype(dtype)
    model.precisions_cholesky_ = model.covariances_**-0.5
    return model


def scikit_learn_em(gmm: Gmm, frames: Array) -> Work:
    """Its two steps alone, since `fit` would add a second E step."""

    def iterate() -> None:
        model = scikit_learn(gmm, np.float32)
        model.reg_covar = 1e-3
        model._m_step(frames, model._e_step(frames)[1])

    return iterate


def pytorch(gmm: Gmm, frames: Array, device: Device, *, statistics: bool) -> Work | None:
    """Two matrix products and a softmax, in blocks; without statistics, one and a log-sum-exp."""
    torch: Any = find_spec("torch") and import_module("torch")
    if not torch or not (device.is_cpu or torch.cuda.is_available()):
        return None
    matrix, x = (torch.tensor(a, dtype=torch.float32).to(device.name) for a in (gmm.matrix, frames))
    rows = max(1, device.tile * (2 if device.is_cpu else 1) // len(gmm))

    def run() -> Any:
        sums, likelihoods = torch.zeros_like(matrix.T), []
        for block in x.split(rows):
            terms = torch.cat([torch.ones_like(block[:, :1]), block, block * block], dim=1)
            if statistics:
                sums.addmm_(torch.softmax(terms @ matrix, dim=1).T, terms)
            else:
                likelihoods.append(torch.logsumexp(terms @ matrix, dim=1))
        return (sums if statistics else torch.cat(likelihoods)).cpu().numpy()

    return run


def librosa(audio: Audio, settings: FrontEnd) -> Work | None:
    if not find_spec("librosa"):
        return None
    mfcc = import_module("librosa.feature").mfcc
    low, high = settings.band
    bank = {"n_mels": settings.filters, "fmin": low, "fmax": high, "htk": True}
    framing = {"n_fft": 256, "win_length": settings.window, "hop_length": settings.hop}
    options = {"n_mfcc": settings.cepstra, "window": "hamming", "center": False, **bank, **framing}
    return lambda: mfcc(y=audio.samples, sr=audio.rate, **options)


def kaldi(audio: Audio, settings: FrontEnd) -> Work | None:
    """Its frames are computed but not fetched, which it can only do one by one."""
    if not find_spec("kaldi_native_fbank"):
        return None
    library = import_module("kaldi_native_fbank")
    options = library.MfccOptions()
    framing, bank = options.frame_opts, options.mel_opts
    framing.samp_freq, framing.frame_length_ms = audio.rate, settings.window_ms
    framing.dither, framing.window_type = 0, "hamming"
    bank.num_bins, (bank.low_freq, bank.high_freq) = settings.filters, settings.band
    options.num_ceps, options.cepstral_lifter, options.use_energy = settings.cepstra, 0, False
    samples = (32768 * audio.samples).tolist()

    def run() -> Any:
        extractor = library.OnlineMfcc(options)
        extractor.accept_waveform(audio.rate, samples)
        return extractor

    return run
