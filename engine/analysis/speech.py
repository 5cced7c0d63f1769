"""What a system scores: a recording, a cut of one, a study's clip or an upload."""

from dataclasses import dataclass, field, replace

from engine.core.audio import Audio
from engine.corpus.recording import Recording
from engine.formats.audio import decoding


@dataclass(frozen=True, eq=False, kw_only=True)
class Speech:
    """A reference to some audio. `Scheduler.audio` gives its samples."""

    source: Recording | Audio
    """A system may read a recording's speaker, sex and label only while it is being fitted."""
    digest: str
    """The hash of the source's whole audio, whatever the span."""
    seconds: float
    transcript: str | None = None
    span: tuple[float, float] | None = None
    """A cut's start and end in the source, in seconds."""
    whole: "Speech | None" = None
    """The speech that a cut was taken from, if its analysis may be sliced to save time.

    Only calibration's cuts have it. A cut that is tested is analysed on its own.
    """
    origin: "Speech | None" = None
    """For a study's clip, the cut of a recording that it was made from, which has its text."""
    _identity: object = field(default_factory=object, init=False, repr=False)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Speech) and self._identity is other._identity

    def __hash__(self) -> int:
        return id(self._identity)

    @classmethod
    def of_recording(cls, recording: Recording) -> "Speech":
        """All speech made from the same `Recording` object is equal, and so shares its inputs."""
        return cls(
            source=recording,
            digest=recording.digest,
            seconds=recording.seconds,
            transcript=recording.transcript,
        )._identified_by(recording)

    @classmethod
    def of_audio(cls, audio: Audio, transcript: str | None = None) -> "Speech":
        """Speech from samples in memory. Nothing that is computed from it is written to disk."""
        digest = decoding.digest(audio)
        return cls(source=audio, digest=digest, seconds=audio.seconds, transcript=transcript)

    @property
    def recording(self) -> Recording:
        if isinstance(self.source, Audio):
            raise TypeError("this speech is not from a corpus")
        return self.source

    def unlabelled(self) -> "Speech":
        """A copy with a blank label. It equals this one, so the two share their inputs."""
        copy = replace(self, source=replace(self.recording, label=""))
        return copy._identified_by(self._identity)

    def cut(self, start: float, end: float, *, linked: bool = False) -> "Speech":
        """The part between two times, with no transcript. `linked` sets its `whole`."""
        offset = self.span[0] if self.span else 0.0
        return replace(
            self,
            seconds=end - start,
            transcript=None,
            span=(offset + start, offset + end),
            whole=self if linked else None,
            origin=self.origin and self.origin.cut(start, end),
        )

    def _identified_by(self, identity: object) -> "Speech":
        object.__setattr__(self, "_identity", identity)
        return self
