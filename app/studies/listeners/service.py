"""Finding, flagging and counting a study's listeners, and how evenly its clips are being judged."""

from collections import Counter
from dataclasses import dataclass
from datetime import datetime, timedelta

from sqlalchemy import ColumnElement, func, select
from sqlalchemy.orm import Session

from app.platform.database import lock
from app.platform.refusals import NotFoundError
from app.studies.clips import clips_of
from app.studies.design.fields import one_line
from app.studies.design.schema import Design
from app.studies.listeners.judgements import clips_played, is_judgement, summarise_listeners
from app.studies.listeners.orm import (
    FLAGGED,
    ErasedBy,
    ErasedListener,
    Listener,
    holds_place,
    idle_since,
    real_listeners,
)
from app.studies.orm import Study
from engine.core.errors import IsoglossError

MAX_REASON = 300


def find_listener(db: Session, study: Study, pseudonym: str) -> Listener:
    query = select(Listener).where(real_listeners(study.id))
    listener = db.scalar(query.filter_by(pseudonym=one_line(pseudonym).upper()))
    if listener is None:
        raise NotFoundError("The study has no such listener. They may have withdrawn.")
    return listener


def exclude(db: Session, listener: Listener, reason: str) -> None:
    """Flag a listener. An empty reason removes the researcher's flag, but not the rules' flags."""
    if len(reason) > MAX_REASON:
        raise IsoglossError(f"A reason can have at most {MAX_REASON} characters.")
    lock(db, listener)
    listener.excluded_because, listener.recount = one_line(reason).replace("|", "/"), "due"
    db.commit()


def count_erased(db: Session, study_id: int) -> Counter[ErasedBy]:
    """A study's erased listeners, by who erased them."""
    return Counter(db.scalars(select(ErasedListener.erased_by).filter_by(study_id=study_id)))


def counts_for_balance(db: Session, study: Study) -> ColumnElement[bool]:
    """The listeners whose clips and condition count as taken when the next listener is assigned.

    These are the ones who hold a place, except the flagged, whom an analysis leaves out.
    """
    placed = holds_place(study.id, study.design)
    ended = select(func.count(), func.count().filter(FLAGGED)).select_from(Listener)
    finished, flagged = db.execute(ended.where(placed, Listener.status == "complete")).one()
    return placed if flagged_count_for_balance(finished, flagged) else placed & ~FLAGGED


def flagged_count_for_balance(finished: int, flagged: int) -> bool:
    """If most who finished are flagged, the researcher is likely to drop the rules and use all."""
    return 2 * flagged > finished


def takes_answers(design: Design, closed_at: datetime | None) -> bool:
    """After a study closes, listeners have the length of one reservation to finish."""
    return closed_at is None or closed_at >= idle_since(design)


def minutes_to_finish(design: Design, closed_at: datetime | None) -> int | None:
    """The time left to finish a closed study. None if it is open or the time has run out."""
    if closed_at is None or not takes_answers(design, closed_at):
        return None
    return max((closed_at - idle_since(design)) // timedelta(minutes=1), 1)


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
    """How many of the listeners who finished had practice, and how many had none."""
    labels: list[LabelProgress]
    by_condition: dict[str, int]
    """The judgements under each of the design's conditions."""


def progress_of(db: Session, study: Study) -> StudyProgress:
    summaries = summarise_listeners(db, study)
    statuses = Counter(summary.status for summary in summaries)
    answers = [row for summary in summaries for row in summary.answers if is_judgement(row)]
    balancing = set(db.scalars(select(Listener.id).where(counts_for_balance(db, study))))
    judged = Counter(clip for answer in answers for clip in clips_played(answer))
    balanced = Counter(c for a in answers if a.listener_id in balancing for c in clips_played(a))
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
    condition_of = {clip.id: clip.condition for clip in test_clips}
    heard = Counter(condition_of.get(answer.clip_id) for answer in answers)
    erased = count_erased(db, study.id)
    return StudyProgress(
        complete=statuses["complete"],
        active=statuses["active"],
        idle=statuses["idle"],
        screened_out=statuses["screened_out"],
        withdrawn=erased.total(),
        erased_by_researcher=erased["researcher"],
        flagged=sum(bool(summary.current_flags) for summary in summaries),
        judgements=len(answers),
        conditions={name: count for name, count in sorted(conditions.items()) if name},
        labels=labels,
        by_condition={x.name: heard[x.name] for x in study.design.levels if x.name},
    )
