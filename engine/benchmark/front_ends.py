"""The cases `frontend` (table 9.6) and `features`. Times include the journeys to and from a GPU."""

from functools import lru_cache

import numpy as np

from engine.benchmark import peers, reference
from engine.benchmark.timing import Result, difference, timed
from engine.benchmark.workload import Material
from engine.compute.device import ONE_CORE
from engine.core.arrays import Array
from engine.core.audio import Audio
from engine.frontend.cepstra import cepstra
from engine.frontend.features import extract
from engine.frontend.framing import Frames, frame
from engine.frontend.settings import FrontEnd

_CHECKED_SECONDS = 10


def front_end(material: Material, *, settings: FrontEnd, seconds: int) -> Result:
    """Every analysis has the same peers, which can only use an FFT."""
    device = material.device

    def analyse(audio: Audio) -> Array:
        frames = frame(audio, window=settings.window, hop=settings.hop).on(device)
        return device.get(cepstra(frames, settings))

    audio = material.audio.cut(0, material.size(seconds))
    taken, _ = timed(lambda: analyse(audio))
    start = audio.cut(0, _CHECKED_SECONDS)
    ours = analyse(start)
    differences = {"isogloss": difference(ours, reference.cepstra(start.samples, settings))}
    if settings.analysis == "fft" and (kaldi := peers.kaldi(start, settings)):
        theirs = np.array(list(map(kaldi().get_frame, range(len(ours)))))
        # Kaldi reads 16-bit values, and its unscaled filters move each cepstrum by a constant.
        ours = cepstra(Frames(start.samples, start.rate, 160, 80, gain=32768), settings)
        differences["kaldi-native-fbank"] = difference(theirs - theirs[0], ours - ours[0])
    return Result(
        work=f"{audio.seconds:,.0f} s of audio to cepstra, by {settings.analysis.upper()}",
        seconds=taken,
        peers=_peer_times(material, seconds),
        real_time=audio.seconds / taken,
        reference=f"plain NumPy and SciPy in float64, on {start.seconds:.0f} s",
        differences=differences,
        tolerance=1e-3,
    )


def features(material: Material) -> Result:
    audio, settings = material.audio, FrontEnd(vad="pitch")
    seconds, ours = timed(lambda: extract(audio, settings, device=material.device))
    alone = extract(audio, settings, device=ONE_CORE)
    return Result(
        work=f"{audio.seconds:,.0f} s of audio to features, with pitch, RASTA, SDC and warping",
        seconds=seconds,
        real_time=audio.seconds / seconds,
        reference="one CPU core",
        differences={"isogloss": difference(ours.frames, alone.frames)},
        # Rounding can swap two nearly equal values' ranks.
        tolerance=1e-2,
    )


@lru_cache(maxsize=2)
def _peer_times(material: Material, seconds: int) -> dict[str, float]:
    audio, settings = material.audio.cut(0, material.size(seconds)), FrontEnd()
    rivals = {"librosa": peers.librosa, "kaldi-native-fbank": peers.kaldi}
    return {
        name: timed(work)[0] for name, set_up in rivals.items() if (work := set_up(audio, settings))
    }
