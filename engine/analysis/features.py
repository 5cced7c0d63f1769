"""The inputs that come straight from the front end: features, and the length of the speech."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from engine.analysis.scheduler import CachedInput, Input, Scheduler
from engine.analysis.speech import Speech
from engine.core.arrays import Array, Arrays
from engine.frontend import features, warp_candidates
from engine.frontend.activity import speech_seconds
from engine.frontend.settings import FrontEnd


@dataclass(frozen=True)
class FeatureFrames(CachedInput[features.Features]):
    """A front end's features. They have no frames where it finds no speech."""

    front_end: FrontEnd
    warp_factor: float = 1.0
    """VTLN's."""
    name = "features"

    def cache_key(self) -> object:
        key = features.VERSION, self.front_end
        return key if self.warp_factor == 1 else (*key, warp_candidates.VERSION, self.warp_factor)

    def arrays(self, speech: Speech, scheduler: Scheduler) -> Arrays:
        audio = scheduler.audio(speech, self.front_end.rate)
        front_end = _for_speech(self.front_end, speech)
        try:
            extracted = features.extract(
                audio, front_end, warp_factor=self.warp_factor, device=scheduler.device
            )
        except features.NoSpeechError:
            frames = np.empty((0, self.front_end.dimensions), np.float32)
            return {"frames": frames, "positions": np.empty(0, np.int32)}
        return {"frames": extracted.frames, "positions": extracted.positions}

    def unpack(self, arrays: Arrays) -> features.Features:
        return features.Features(**arrays)


@dataclass(frozen=True)
class WarpCandidates(CachedInput[warp_candidates.Candidates]):
    """The cepstra from which VTLN chooses a warp. They are the same in every fold."""

    front_end: FrontEnd
    factors: tuple[float, ...]
    name = "warps"

    def cache_key(self) -> object:
        return features.VERSION, warp_candidates.VERSION, self.front_end, self.factors

    def arrays(self, speech: Speech, scheduler: Scheduler) -> Arrays:
        audio = scheduler.audio(speech, self.front_end.rate)
        front_end = _for_speech(self.front_end, speech)
        return vars(warp_candidates.candidates(audio, front_end, self.factors))

    def unpack(self, arrays: Arrays) -> warp_candidates.Candidates:
        return warp_candidates.Candidates(**arrays)


@dataclass(frozen=True)
class FrameCount(Input[int]):
    """How many frames of speech a front end finds."""

    front_end: FrontEnd

    def compute(self, speech: Speech, scheduler: Scheduler) -> int:
        return len(scheduler.get(FeatureFrames(self.front_end), speech).frames)


@dataclass(frozen=True)
class SpokenSeconds(CachedInput[float]):
    """The length without the pauses."""

    name = "spoken"
    large = False

    def cache_key(self) -> object:
        return features.VERSION

    def arrays(self, speech: Speech, scheduler: Scheduler) -> Arrays:
        seconds = speech.seconds if speech.noisy else speech_seconds(scheduler.audio(speech))
        return {"seconds": np.array([seconds])}

    def unpack(self, arrays: Arrays) -> float:
        return float(arrays["seconds"][0])


def spoken_seconds(speech: Sequence[Speech], scheduler: Scheduler) -> Array:
    return np.array(scheduler.map(SpokenSeconds(), speech))


def _for_speech(front_end: FrontEnd, speech: Speech) -> FrontEnd:
    return replace(front_end, vad="none") if speech.noisy else front_end
