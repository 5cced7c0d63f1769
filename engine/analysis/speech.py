"""What a system scores: a recording, a cut of one, a study's clip or an upload."""

from dataclasses import dataclass, field, replace

from engine.conditions.condition import Condition
from engine.conditions.rendering import Rendering
from engine.core.audio import Audio
from engine.core.spans import Span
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
    """For speech under a condition, the cut of a recording that it was made from, with its text."""
    rendering: Rendering | None = None
    excerpt: Span | None = None
    """How the source is altered, and which part of it, before any `span` is cut from that."""
    noisy: bool = False
    """Whether noise was added. It hides speech from the detector, so all then counts as speech."""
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

    def played(self, audio: Audio, condition: Condition) -> "Speech":
        """A clip that was made from this speech."""
        return self._with_text(Speech.of_audio(audio), condition)

    def under(self, rendering: Rendering, excerpt: Span | None = None) -> "Speech":
        """A whole recording, or an excerpt of it, as it sounds under a condition."""
        origin = self.cut(*excerpt) if excerpt else self
        altered = replace(self, rendering=rendering, excerpt=excerpt, seconds=origin.seconds)
        return origin._with_text(altered, rendering.condition)

    def _with_text(self, altered: "Speech", condition: Condition) -> "Speech":
        """Reversed speech has no words."""
        return replace(
            altered,
            origin=None if condition.reverse else self,
            transcript=None if condition.reverse else self.transcript,
            noisy=condition.snr_db is not None,
        )

    @property
    def alteration(self) -> tuple[object, ...]:
        """With `digest` and `span`, this decides the samples. It is empty for unaltered speech."""
        return (self.rendering.key, self.excerpt) if self.rendering else ()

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
