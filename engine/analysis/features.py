"""The inputs that come straight from the front end: features, and the length of the speech."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from engine.analysis.scheduler import BatchedCachedInput, CachedInput, Input, Request, Scheduler
from engine.analysis.speech import Speech
from engine.compute.device import Device
from engine.core.arrays import Array, Arrays
from engine.frontend import features, warp_candidates
from engine.frontend.activity import speech_seconds
from engine.frontend.settings import FrontEnd


@dataclass(frozen=True)
class FeatureFrames(BatchedCachedInput[features.Features]):
    """A front end's features. They have no frames where it finds no speech."""

    front_end: FrontEnd
    warp_factor: float = 1.0
    """VTLN's."""
    name = "features"

    def cache_key(self) -> object:
        key = features.VERSION, self.front_end
        return key if self.warp_factor == 1 else (*key, warp_candidates.VERSION, self.warp_factor)

    def arrays_of_each(self, speech: Sequence[Speech], scheduler: Scheduler) -> list[Arrays]:
        front_end, device = self.front_end, scheduler.device

        def detect(item: Speech) -> features.DetectedSpeech | None:
            audio = scheduler.audio(item, front_end.rate)
            try:
                return features.detect_speech(audio, _for_speech(front_end, item), device)
            except features.NoSpeechError:
                return None

        detected = list(device.map(detect, speech))
        analysed = iter(
            features.analyse(audible, front_end, warp_factor=self.warp_factor, device=device)
            if (audible := list(filter(None, detected)))
            else ()
        )
        frames = np.empty((0, front_end.dimensions), np.float32)
        silent = features.Features(frames, np.empty(0, np.int32))
        return [vars(next(analysed) if item else silent) for item in detected]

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

    def batched(self, speech: Speech, device: Device) -> Sequence[Request]:
        return FeatureFrames(self.front_end).batched(speech, device)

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
