"""A study's results: one tidy row for each test clip that a real listener heard and judged."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from sqlalchemy.orm import Session

from app.studies.clips import clips_of
from app.studies.listeners.quality import ListenerSummary, is_test_clip, summarise_listeners
from app.studies.orm import StoredClip, Study


@dataclass(frozen=True, slots=True)
class StudyJudgement:
    """`app.studies.columns` says what each field means."""

    listener: str
    clip_id: int
    recording: str
    speaker: str
    label: str
    answer: str
    confidence: int
    exclusions: tuple[str, ...]
    condition: str
    position: int
    common: bool
    plays: int
    heard_seconds: float
    response_seconds: float
    answered_at: datetime
    clip_start: float
    clip_seconds: float
    speaker_sex: str | None
    speaker_age: float | None
    about: Mapping[str, Any]
    """The listener's replies to the questionnaire, by key."""
    extra: Mapping[str, Any]
    """Their replies to the further questions about this clip."""


def judgements(db: Session, study: Study) -> list[StudyJudgement]:
    """Flagged listeners' judgements are among them, with their `exclusions`."""
    return judgements_of(summarise_listeners(db, study), clips_of(db, study))


def judgements_of(
    listeners: Sequence[ListenerSummary], clips: Sequence[StoredClip]
) -> list[StudyJudgement]:
    about_clip: dict[int, dict[str, Any]] = {
        clip.id: {
            "clip_id": clip.id,
            "recording": clip.recording.name,
            "speaker": clip.recording.speaker,
            "label": clip.recording.label,
            "common": clip.role == "core",
            "clip_start": clip.start,
            "clip_seconds": clip.seconds,
            "speaker_sex": clip.recording.sex,
            "speaker_age": clip.recording.age,
        }
        for clip in clips
    }
    return [
        StudyJudgement(
            listener=standing.listener.pseudonym,
            exclusions=standing.exclusions,
            condition=standing.listener.condition,
            about=standing.listener.about or {},
            answer=row.answer,
            confidence=row.confidence,
            position=row.number,
            plays=row.plays,
            heard_seconds=row.heard_seconds,
            response_seconds=row.response_seconds,
            answered_at=row.answered_at,
            extra=row.extra,
            **about_clip[row.clip_id],
        )
        for standing in listeners
        for row in standing.answers
        if is_test_clip(row) and row.answer is not None and row.clip_id in about_clip
    ]
