"""A study's progress: counts of its listeners, and how evenly its clips are being judged."""

from collections import Counter
from dataclasses import dataclass

from sqlalchemy import select
from sqlalchemy.orm import Session

from app.studies.clips import clips_of
from app.studies.listeners.judgements import summarise_listeners
from app.studies.listeners.orm import Listener
from app.studies.listeners.quality import is_test_clip
from app.studies.listeners.service import count_erased, counts_for_balance
from app.studies.orm import Study


@dataclass(frozen=True)
class LabelProgress:
    label: str
    clips: int
    judgements: int
    fewest: int | None
    """The fewest judgements of a pool clip, among listeners who count for balance."""
    most: int | None


@dataclass(frozen=True)
class StudyProgress:
    complete: int
    active: int
    idle: int
    screened_out: int
    withdrawn: int
    """Everyone whose data were erased."""
    erased_by_researcher: int
    """How many of those a researcher erased."""
    flagged: int
    """This leaves out listeners whose only flag is that they are still answering."""
    judgements: int
    conditions: dict[str, int]
    """How many of the listeners who finished were in each condition."""
    labels: list[LabelProgress]


def progress_of(db: Session, study: Study) -> StudyProgress:
    summaries = summarise_listeners(db, study)
    statuses = Counter(summary.status for summary in summaries)
    answers = [
        row
        for summary in summaries
        for row in summary.answers
        if is_test_clip(row) and row.answer is not None
    ]
    balancing = set(db.scalars(select(Listener.id).where(counts_for_balance(db, study))))
    judged = Counter(answer.clip_id for answer in answers)
    balanced = Counter(answer.clip_id for answer in answers if answer.listener_id in balancing)
    test_clips = [clip for clip in clips_of(db, study, practice=False) if clip.file]
    labels = []
    for label in study.labels:
        clips = [clip for clip in test_clips if clip.recording.label == label]
        pool = [balanced[clip.id] for clip in clips if clip.role == "pool"]
        total = sum(judged[clip.id] for clip in clips)
        spread = min(pool, default=None), max(pool, default=None)
        labels.append(LabelProgress(label, len(clips), total, *spread))
    conditions = Counter(
        summary.listener.condition for summary in summaries if summary.status == "complete"
    )
    erased = count_erased(db, study.id)
    return StudyProgress(
        complete=statuses["complete"],
        active=statuses["active"],
        idle=statuses["idle"],
        screened_out=statuses["screened_out"],
        withdrawn=erased.total(),
        erased_by_researcher=erased["researcher"],
        flagged=sum(bool(summary.current_flags) for summary in summaries),
        judgements=judged.total(),
        conditions={name: count for name, count in sorted(conditions.items()) if name},
        labels=labels,
    )
