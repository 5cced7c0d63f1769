"""A corpus and its recordings, after they have been read and checked."""

import hashlib
import json
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal, TypeAlias

from engine.core.spans import Span

Sex: TypeAlias = Literal["female", "male"]
Split: TypeAlias = Literal["train", "dev", "test"]


@dataclass(frozen=True, kw_only=True)
class Recording:
    """One row of a manifest: a file, or a stretch, a channel or one speaker's turns of one."""

    id: str
    """Unique in its corpus, and the `recording` column of every table."""
    path: Path
    speaker: str
    label: str
    digest: str
    """SHA-256 of the decoded samples, so equal audio has an equal digest under any name."""
    seconds: float
    sex: Sex | None = None
    age: float | None = None
    transcript: str | None = None
    alignment: Path | None = None
    tier: str | None = None
    """The speaker's tier in `alignment`, where it is not named after them."""
    turns: tuple[Span, ...] | None = None
    """The spans of the file in which only this speaker speaks, if `alignment` gives turns.

    The recording is then these spans, joined end to end.
    """
    start: float | None = None
    end: float | None = None
    channel: int | None = None
    """Counted from 1. None mixes the channels down."""
    split: Split | None = None
    metadata: Mapping[str, str] = field(default_factory=dict, hash=False)


@dataclass(frozen=True)
class Corpus:
    """Recordings in an order that depends on their content, not on the manifest's rows."""

    recordings: tuple[Recording, ...]
    synthetic: bool = False
    """Whether any of the speech came from a synthesiser. Everything that shows it must say so."""
    notes: tuple[str, ...] = ()
    """What was left out or assumed when it was read."""

    def __post_init__(self) -> None:
        ordered = sorted(self.recordings, key=lambda r: (r.speaker, r.label, r.digest, r.id))
        object.__setattr__(self, "recordings", tuple(ordered))

    @property
    def labels(self) -> tuple[str, ...]:
        return tuple(sorted({recording.label for recording in self.recordings}))

    @property
    def digest(self) -> str:
        """Changes whenever the audio, or anything that an experiment reads about it, changes."""
        rows = [_content(recording) for recording in self.recordings]
        return hashlib.sha256(json.dumps(rows, sort_keys=True).encode()).hexdigest()


def _content(r: Recording) -> list[object]:
    """Everything about a recording that the corpus's digest covers, which excludes its paths."""
    alignment = None
    if r.alignment and r.alignment.is_file():  # A lost file must not stop a speaker's erasure.
        alignment = hashlib.sha256(r.alignment.read_bytes()).hexdigest()
    details = [r.sex, r.age, r.split, r.transcript, alignment, dict(r.metadata)]
    return [r.speaker, r.label, r.digest, *details]
