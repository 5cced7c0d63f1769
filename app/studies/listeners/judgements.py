"""Reads listeners' stored answers back as judgements: one for each test clip that was heard.

The export writes them as judgements.csv, and `app.comparison.study_evidence` compares them.
"""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from sqlalchemy import Row, select
from sqlalchemy.orm import Session

from app.studies.clips import clips_of
from app.studies.listeners.orm import Answer, Listener, Trial, real_listeners
from app.studies.listeners.quality import ListenerSummary, is_test_clip, summarise
from app.studies.orm import StoredClip, Study

ANSWER_ROWS = (
    select(Trial.listener_id, Trial.block, Trial.kind, Trial.number, Trial.clip_id, Trial.target)
    .add_columns(*Answer.__table__.columns)
    .join_from(Answer, Trial)
    .order_by(Trial.id)
)


@dataclass(frozen=True, slots=True)
class Judgement:
    """`app.studies.columns` describes each field."""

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


def summarise_listeners(db: Session, study: Study) -> list[ListenerSummary]:
    """Every listener but previews, in order of arrival, with their answers and exclusions."""
    real = real_listeners(study.id)
    listeners = db.scalars(select(Listener).where(real).order_by(Listener.id)).all()
    answers: dict[int, list[Row[Any]]] = defaultdict(list)
    for row in db.connection().execute(ANSWER_ROWS.join(Listener).where(real)):
        answers[row.listener_id].append(row)
    return [summarise(listener, answers[listener.id], study.design) for listener in listeners]


def judgements(db: Session, study: Study) -> list[Judgement]:
    """Flagged listeners' judgements are included, and carry the reasons in `exclusions`."""
    return judgements_of(summarise_listeners(db, study), clips_of(db, study))


def judgements_of(
    listeners: Sequence[ListenerSummary], clips: Sequence[StoredClip]
) -> list[Judgement]:
    fields = {clip.id: clip_fields(clip) for clip in clips}
    return [
        Judgement(
            listener=summary.listener.pseudonym,
            exclusions=summary.exclusions,
            condition=summary.listener.condition,
            about=summary.listener.about or {},
            answer=row.answer,
            confidence=row.confidence,
            position=row.number,
            plays=row.plays,
            heard_seconds=row.heard_seconds,
            response_seconds=row.response_seconds,
            answered_at=row.answered_at,
            extra=row.extra,
            **fields[row.clip_id],
        )
        for summary in listeners
        for row in summary.answers
        if is_test_clip(row) and row.answer is not None and row.clip_id in fields
    ]


def clip_fields(clip: StoredClip) -> dict[str, Any]:
    return {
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
