"""The IIR filter bank (§3.2.1.1), scaled like those of `filterbanks`."""

from collections.abc import Iterator
from functools import lru_cache
from itertools import pairwise

import numpy as np
from scipy import signal

from engine.compute.compiled import compiled
from engine.compute.cuda import launch
from engine.core.arrays import Array, DeviceArray
from engine.frontend.filterbanks import mel_points
from engine.frontend.framing import KERNELS, Frames
from engine.frontend.frequency_warp import FrequencyWarp
from engine.frontend.settings import FrontEnd

_TRANSIENT_LEVEL = 1e-11
"""The level to which a filter's start-up transient must decay before its output is used."""
_GPU_SEGMENT = 32
_MOST_FILTERS = 128


@lru_cache(maxsize=32)
def bessel_sections(settings: FrontEnd, vtln: FrequencyWarp | None = None) -> Array:
    """(filters, 2, 6): fourth-order Bessel band-passes (equation 3.1) as second-order sections.

    Neighbours cross at half power.
    """
    points = mel_points(settings, vtln)
    edges = (points[:-1] + points[1:]) / 2
    bank = []
    for band in pairwise(edges):
        sections = signal.bessel(2, band, "bandpass", norm="mag", output="sos", fs=settings.rate)
        response = signal.sosfilt(sections, signal.unit_impulse(settings.rate))
        sections[0, :3] /= np.linalg.norm(response)
        bank.append(sections)
    return np.array(bank)


def warm_up_samples(settings: FrontEnd, vtln: FrequencyWarp | None) -> int:
    """How long the filters take to forget what came before."""
    # A section's last coefficient is the square of its poles' radius.
    squared_radius, pole = bessel_sections(settings, vtln)[..., 5].max(), _smoothing_pole(settings)
    return int(np.log(_TRANSIENT_LEVEL) * (2 / np.log(squared_radius) + 1 / np.log(pole)))


def _smoothing_pole(settings: FrontEnd) -> float:
    """Two stages delay the envelope by half a frame, so a frame's last sample gives its centre."""
    return float(np.exp(-4 / settings.window))


def iir_energies(frames: Frames, settings: FrontEnd) -> Iterator[DeviceArray]:
    """Continuous filtering, rectifying and two-stage smoothing, read once a hop."""
    device, bank = frames.device, bessel_sections(settings, frames.vtln)
    sections = device.put(np.ascontiguousarray(bank.transpose(1, 2, 0)))
    pole, warm_up = _smoothing_pole(settings), warm_up_samples(settings, frames.vtln)
    end = frames.indices.start * frames.hop + frames.window
    gain, emphasis = frames.gain, settings.pre_emphasis
    out = device.xp.empty((len(frames), settings.filters), np.float32)
    if device.is_cpu:
        _envelopes(frames.samples, end, frames.hop, warm_up, gain, emphasis, sections, pole, out)
    else:
        threads = -(-len(out) // _GPU_SEGMENT) * settings.filters
        framing = (frames.samples, end, frames.hop, len(out), _GPU_SEGMENT, warm_up)
        filtering = (gain, emphasis, sections, settings.filters, pole)
        launch(device, KERNELS, "envelopes", threads, *framing, *filtering, out)
    # The mean magnitude of Gaussian noise is √(2 / π) of its deviation.
    yield np.float32(np.pi / 2) * out * out


@compiled
def _envelopes(
    samples: Array,
    end: int,
    hop: int,
    warm_up: int,
    gain: float,
    emphasis: float,
    sections: Array,
    pole: float,
    out: Array,
) -> None:
    """Fill `out`, whose first frame stops at sample `end`. The inner loop is across filters."""
    count = sections.shape[2]
    # Rows of one array of a fixed width cannot overlap, which lets the compiler vectorise.
    rows = np.zeros((18, _MOST_FILTERS + 8))
    rows[:12, :count] = sections.reshape(12, count)
    once, twice = rows[16], rows[17]
    start = max(0, end - warm_up)
    origin = np.float64(samples[0])
    before = samples[max(0, start - 1)] - origin
    for t in range(len(out)):
        for n in range(start, end):
            now = samples[n] - origin
            # An inaudible alternating signal keeps the state clear of slow subnormal numbers.
            emphasised = gain * (now - emphasis * before) + 1e-20 * (n % 3 - 1)
            before = now
            for k in range(-(-count // 8) * 8):
                x = emphasised
                for s in range(2):
                    c, z = 6 * s, 12 + 2 * s
                    y = rows[c, k] * x + rows[z, k]
                    rows[z, k] = rows[c + 1, k] * x - rows[c + 4, k] * y + rows[z + 1, k]
                    rows[z + 1, k] = rows[c + 2, k] * x - rows[c + 5, k] * y
                    x = y
                once[k] = pole * once[k] + (1 - pole) * abs(x)
                twice[k] = pole * twice[k] + (1 - pole) * once[k]
        out[t] = twice[:count]
        start, end = end, end + hop
