"""How a study is going: its listeners, and how evenly its clips are being judged."""

from collections import Counter
from dataclasses import dataclass

from sqlalchemy import select
from sqlalchemy.orm import Session

from app.studies.clips import clips_of
from app.studies.listeners.orm import Listener
from app.studies.listeners.quality import is_test_clip, summarise_listeners
from app.studies.listeners.service import count_erased, counts_for_balance
from app.studies.orm import Study


@dataclass(frozen=True)
class LabelProgress:
    label: str
    clips: int
    judgements: int
    fewest: int | None
    """Judgements of one clip, the common core aside, by listeners who count for balance."""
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
    """Not counting those under way whose only flag is that they have not finished yet."""
    judgements: int
    conditions: dict[str, int]
    """Of the listeners who have finished."""
    labels: list[LabelProgress]


def progress_of(db: Session, study: Study) -> StudyProgress:
    listeners = summarise_listeners(db, study)
    statuses = Counter(one.status for one in listeners)
    given = [
        a for one in listeners for a in one.answers if is_test_clip(a) and a.answer is not None
    ]
    counted = set(db.scalars(select(Listener.id).where(counts_for_balance(db, study))))
    judged = Counter(answer.clip_id for answer in given)
    balanced = Counter(answer.clip_id for answer in given if answer.listener_id in counted)
    test = [clip for clip in clips_of(db, study) if clip.file and clip.role != "practice"]
    labels = []
    for label in study.labels:
        clips = [clip for clip in test if clip.recording.label == label]
        pool = [balanced[clip.id] for clip in clips if clip.role == "pool"]
        total = sum(judged[clip.id] for clip in clips)
        spread = min(pool, default=None), max(pool, default=None)
        labels.append(LabelProgress(label, len(clips), total, *spread))
    conditions = Counter(one.listener.condition for one in listeners if one.status == "complete")
    departures = count_erased(db, study.id)
    return StudyProgress(
        complete=statuses["complete"],
        active=statuses["active"],
        idle=statuses["idle"],
        screened_out=statuses["screened_out"],
        withdrawn=departures.total(),
        erased_by_researcher=departures["researcher"],
        flagged=sum(bool(one.concerns) for one in listeners),
        judgements=judged.total(),
        conditions={name: count for name, count in sorted(conditions.items()) if name},
        labels=labels,
    )
