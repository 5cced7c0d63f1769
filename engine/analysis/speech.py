"""A recording, a cut of one or an upload, as a system meets it."""

import threading
from collections.abc import Callable
from contextlib import AbstractContextManager
from dataclasses import dataclass, field, replace
from pathlib import Path
from weakref import WeakValueDictionary

import numpy as np

from engine.analysis import cache as store
from engine.compute.device import ONE_CORE, Device
from engine.core.arrays import Arrays
from engine.core.audio import Audio
from engine.corpus.recording import Recording
from engine.corpus.samples import load_audio
from engine.formats.audio import decoding
from engine.frontend import features as front
from engine.frontend.activity import speech_seconds
from engine.frontend.settings import FrontEnd

_latest = threading.local()
_locks: WeakValueDictionary[tuple[int, str], AbstractContextManager[object]]
_locks = WeakValueDictionary()


@dataclass(frozen=True, eq=False, kw_only=True)
class Speech:
    """Audio that is decoded only when something that is not yet cached needs it."""

    source: Recording | Audio
    """A system may read a recording's speaker, sex and label only while it is being fitted."""
    digest: str
    """Of the source's audio, whatever the span."""
    seconds: float
    transcript: str | None = None
    span: tuple[float, float] | None = None
    """A cut's start and end in the source, in seconds."""
    whole: "Speech | None" = None
    """What a cut was taken from, where a system may slice that one's analysis to save time.

    Only the cuts that calibration learns from have it. A cut that is tested stands alone.
    """
    origin: "Speech | None" = None
    """For a study's clip, the cut of a recording that it was made from, which has its text."""
    cache: Path | None = None
    _memory: dict[tuple[str, str], Arrays] = field(default_factory=dict, init=False, repr=False)

    @classmethod
    def of_recording(cls, recording: Recording, cache: Path | None) -> "Speech":
        return cls(
            source=recording,
            digest=recording.digest,
            seconds=recording.seconds,
            transcript=recording.transcript,
            cache=cache,
        )

    @classmethod
    def of_audio(cls, audio: Audio, transcript: str | None = None) -> "Speech":
        """Nothing computed from it reaches the disk."""
        digest = decoding.digest(audio)
        return cls(source=audio, digest=digest, seconds=audio.seconds, transcript=transcript)

    @property
    def recording(self) -> Recording:
        if isinstance(self.source, Audio):
            raise TypeError("this speech is not from a corpus")
        return self.source

    def cut(self, start: float, end: float, *, linked: bool = False) -> "Speech":
        """A part with no transcript. `linked` gives it its `whole`."""
        offset = self.span[0] if self.span else 0.0
        return replace(
            self,
            seconds=end - start,
            transcript=None,
            span=(offset + start, offset + end),
            whole=self if linked else None,
            origin=self.origin and self.origin.cut(start, end),
        )

    def audio(self, rate: int | None = None) -> Audio:
        audio = self.source if isinstance(self.source, Audio) else _decoded(self.source)
        if self.span:
            audio = audio.cut(*self.span)
        return decoding.resample(audio, rate or audio.rate)

    def recall(self, name: str, settings: object) -> Arrays | None:
        """What `keep` stored under a name and the repr of its settings."""
        if self.cache is None:
            return self._memory.get((name, repr(settings)))
        return store.read(store.locate(self.cache, self.digest, name, (settings, self.span)))

    def keep(self, name: str, settings: object, arrays: Arrays) -> None:
        if self.cache is None:
            self._memory[name, repr(settings)] = arrays
        else:
            store.write(store.locate(self.cache, self.digest, name, (settings, self.span)), arrays)

    def cached(self, name: str, settings: object, make: Callable[[], Arrays]) -> Arrays:
        """`settings` must hold all but the audio that the arrays depend on, a version included."""
        with self.alone(name):
            arrays = self.recall(name, settings)
            if arrays is None:
                self.keep(name, settings, arrays := make())
        return arrays

    def alone(self, name: str) -> AbstractContextManager[object]:
        """A lock, so that a thread waits for what another is computing and does not repeat it."""
        return _locks.setdefault((id(self), name), threading.RLock())

    def features(self, front_end: FrontEnd, device: Device = ONE_CORE) -> front.Features:
        """These have no frames where the front end finds no speech."""

        def extract() -> Arrays:
            try:
                found = front.extract(self.audio(front_end.rate), front_end, device=device)
            except front.NoSpeechError:
                frames = np.empty((0, front_end.dimensions), np.float32)
                return {"frames": frames, "positions": np.empty(0, np.int32)}
            return {"frames": found.frames, "positions": found.positions}

        return front.Features(**self.cached("features", (front.VERSION, front_end), extract))

    @property
    def spoken_seconds(self) -> float:
        """The length without the pauses."""

        def measure() -> Arrays:
            return {"seconds": np.array([speech_seconds(self.audio())])}

        # Python 3.11's cached_property would make every thread wait on one lock.
        if (key := ("spoken", "")) not in self._memory:
            self._memory[key] = self.cached("spoken", front.VERSION, measure)
        return float(self._memory[key]["seconds"][0])


def _decoded(recording: Recording) -> Audio:
    """Each thread keeps its latest, since a recording and its cuts are analysed together."""
    if getattr(_latest, "recording", None) is not recording:
        drop_decoded()
        _latest.audio, _latest.recording = load_audio(recording), recording
    audio: Audio = _latest.audio
    return audio


def drop_decoded() -> None:
    """Free the audio that this thread decoded last."""
    _latest.recording = _latest.audio = None
