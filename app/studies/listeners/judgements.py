"""Reads listeners' stored answers back as judgements, and applies the exclusion rules to them.

There is a judgement for each test clip that was heard. The rules flag listeners and delete nothing.
The export writes judgements.csv from these, and `app.comparison.study_evidence` compares them.
"""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from statistics import median
from typing import Any

from sqlalchemy import Row, select
from sqlalchemy.orm import Session

from app.studies.clips import clips_of
from app.studies.columns import SECOND_CLIP_FIELDS
from app.studies.design.schema import Design
from app.studies.listeners.orm import Answer, Listener, Trial, idle_since, real_listeners
from app.studies.orm import StoredClip, Study

UNFINISHED = "did not finish"

_MIN_CLIPS_FOR_ONE_ANSWER = 10
ANSWER_ROWS = (
    select(Trial.listener_id, Trial.block, Trial.kind, Trial.number, Trial.clip_id, Trial.target)
    .add_columns(Trial.second_clip_id, *Answer.__table__.columns)
    .join_from(Answer, Trial)
    .order_by(Trial.id)
)


@dataclass(frozen=True)
class ListenerSummary:
    listener: Listener
    answers: Sequence[Row[Any]]
    """The columns of each answer and its trial, in the order in which they were asked."""
    status: str
    """The listener's status, or `idle` if their reservation has expired."""
    judged: int
    unheard: int
    checks: int
    checks_missed: int
    median_seconds: float | None
    exclusions: tuple[str, ...]
    """These depend only on the listener's data, so results do not change with time alone."""

    @property
    def current_flags(self) -> tuple[str, ...]:
        """The exclusions, without "did not finish" for a listener who is still answering."""
        if self.status != "active":
            return self.exclusions
        return tuple(reason for reason in self.exclusions if reason != UNFINISHED)


def is_test_clip(answer: Row[Any]) -> bool:
    return bool(answer.kind == "clip" and answer.block == "test")


def is_judgement(answer: Row[Any]) -> bool:
    return is_test_clip(answer) and answer.answer is not None


def clips_played(answer: Row[Any]) -> list[int]:
    """The ids of a trial's clip, or of its pair."""
    return [clip for clip in (answer.clip_id, answer.second_clip_id) if clip is not None]


def summarise(listener: Listener, answers: Sequence[Row[Any]], design: Design) -> ListenerSummary:
    rules = design.quality
    clips = [answer for answer in answers if is_test_clip(answer)]
    judged = [clip for clip in clips if clip.answer is not None]
    unheard = len(clips) - len(judged)
    checks = [answer for answer in answers if answer.kind == "attention"]
    missed = sum(check.answer != str(check.target) for check in checks)
    seconds = median(clip.response_seconds for clip in judged) if judged else None
    idle = listener.status == "active" and listener.seen_at < idle_since(design)

    reasons = []
    if listener.headphones == "failed":
        reasons.append("failed the headphone test")
    if missed > rules.max_attention_misses:
        reasons.append(f"missed {missed} of {len(checks)} attention checks")
    if seconds is not None and seconds < rules.min_median_seconds:
        reasons.append(f"median response under {rules.min_median_seconds:g} s")
    if unheard > rules.max_unheard_share * len(clips):
        reasons.append(f"could not hear {unheard} of {len(clips)} clips")
    one_answer = len({clip.answer for clip in judged}) == 1
    if rules.flag_one_answer and one_answer and len(judged) >= _MIN_CLIPS_FOR_ONE_ANSWER:
        reasons.append("gave one answer to every clip")
    if rules.flag_unfinished and listener.status == "active" and not listener.takes_all:
        reasons.append(UNFINISHED)
    if listener.excluded_because:
        reasons.append(f"researcher: {listener.excluded_because}")
    return ListenerSummary(
        listener=listener,
        answers=answers,
        status="idle" if idle else listener.status,
        judged=len(judged),
        unheard=unheard,
        checks=len(checks),
        checks_missed=missed,
        median_seconds=seconds,
        exclusions=tuple(reasons),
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
    confidence: int | None
    exclusions: tuple[str, ...]
    condition: str
    practice: str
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
    second_clip_id: int | None = None
    second_recording: str | None = None
    second_speaker: str | None = None
    second_label: str | None = None

    @property
    def labels(self) -> list[str]:
        return [self.label, self.second_label] if self.second_label else [self.label]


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
    conditions = {clip.id: clip.condition for clip in clips}
    seconds = {
        clip_id: {f"second_{name}": its[name] for name in ("clip_id", *SECOND_CLIP_FIELDS)}
        for clip_id, its in fields.items()
    }
    return [
        Judgement(
            listener=summary.listener.pseudonym,
            exclusions=summary.exclusions,
            condition=conditions[row.clip_id] or summary.listener.condition,
            practice=summary.listener.condition,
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
            **seconds.get(row.second_clip_id, {}),
        )
        for summary in listeners
        for row in summary.answers
        if is_judgement(row) and row.clip_id in fields
        if row.second_clip_id is None or row.second_clip_id in fields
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
