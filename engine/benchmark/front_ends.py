"""The cases `frontend` (table 9.6) and `features`. Times include transfers to and from a GPU."""

from functools import lru_cache

import numpy as np

from engine.benchmark import peers, reference
from engine.benchmark.timing import Timing, difference, timed
from engine.benchmark.workload import Workload
from engine.compute.device import ONE_CORE
from engine.core.arrays import Array
from engine.core.audio import Audio
from engine.frontend.cepstra import cepstra
from engine.frontend.features import extract
from engine.frontend.framing import Frames, frame
from engine.frontend.settings import FrontEnd

_CHECKED_SECONDS = 10


def front_end(workload: Workload, *, settings: FrontEnd, seconds: int) -> Timing:
    """Every analysis has the same peers, which can only use an FFT."""
    device = workload.device

    def analyse(audio: Audio) -> Array:
        frames = frame(audio, window=settings.window, hop=settings.hop).on(device)
        return device.get(cepstra(frames, settings))

    audio = workload.audio.cut(0, workload.size(seconds))
    taken, _ = timed(lambda: analyse(audio))
    start = audio.cut(0, _CHECKED_SECONDS)
    ours = analyse(start)
    differences = {"isogloss": difference(ours, reference.cepstra(start.samples, settings))}
    if settings.analysis == "fft" and (kaldi := peers.kaldi(start, settings)):
        theirs = np.array(list(map(kaldi().get_frame, range(len(ours)))))
        # Kaldi reads 16-bit values, and its unscaled filters move each cepstrum by a constant.
        ours = cepstra(Frames(start.samples, start.rate, 160, 80, gain=32768), settings)
        differences["kaldi-native-fbank"] = difference(theirs - theirs[0], ours - ours[0])
    return Timing(
        work=f"{audio.seconds:,.0f} s of audio to cepstra, by {settings.analysis.upper()}",
        seconds=taken,
        peers=_peer_times(workload, seconds),
        real_time=audio.seconds / taken,
        reference=f"plain NumPy and SciPy in float64, on {start.seconds:.0f} s",
        differences=differences,
        tolerance=1e-3,
    )


def features(workload: Workload) -> Timing:
    audio, settings = workload.audio, FrontEnd(vad="pitch")
    seconds, ours = timed(lambda: extract(audio, settings, device=workload.device))
    alone = extract(audio, settings, device=ONE_CORE)
    return Timing(
        work=f"{audio.seconds:,.0f} s of audio to features, with pitch, RASTA, SDC and warping",
        seconds=seconds,
        real_time=audio.seconds / seconds,
        reference="one CPU core",
        differences={"isogloss": difference(ours.frames, alone.frames)},
        # Rounding can swap two nearly equal values' ranks.
        tolerance=1e-2,
    )


@lru_cache(maxsize=2)
def _peer_times(workload: Workload, seconds: int) -> dict[str, float]:
    audio, settings = workload.audio.cut(0, workload.size(seconds)), FrontEnd()
    rivals = {"librosa": peers.librosa, "kaldi-native-fbank": peers.kaldi}
    return {
        name: timed(work)[0] for name, set_up in rivals.items() if (work := set_up(audio, settings))
    }
