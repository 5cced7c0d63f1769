"""How each listener did on the checks, and the rules that flag them. No rule deletes anything."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from statistics import median
from typing import Any

from sqlalchemy import Row, select
from sqlalchemy.orm import Session

from app.platform.database import now
from app.studies.design.schema import Design
from app.studies.listeners.orm import Answer, Listener, Trial, idle_since, real_listeners
from app.studies.orm import Study

UNFINISHED = "did not finish"

_ENOUGH_TO_VARY = 10
_ANSWERS = (
    select(Trial.listener_id, Trial.block, Trial.kind, Trial.number, Trial.clip_id, Trial.target)
    .add_columns(*Answer.__table__.columns)
    .join_from(Answer, Trial)
    .order_by(Trial.id)
)


@dataclass(frozen=True)
class ListenerSummary:
    listener: Listener
    answers: Sequence[Row[Any]]
    """The columns of each answer and its trial, in the order in which they were asked."""
    status: str
    """The listener's, or `idle` for one whose reservation has expired."""
    judged: int
    unheard: int
    checks: int
    checks_missed: int
    median_seconds: float | None
    exclusions: tuple[str, ...]
    """From the listener's data alone, never the clock, so that results change only with data."""

    @property
    def concerns(self) -> tuple[str, ...]:
        """For watching a study: the exclusions, less that of a listener who is still at work."""
        if self.status != "active":
            return self.exclusions
        return tuple(reason for reason in self.exclusions if reason != UNFINISHED)


def summarise_listeners(db: Session, study: Study) -> list[ListenerSummary]:
    """Every real listener, in order of arrival."""
    real = real_listeners(study.id)
    listeners = db.scalars(select(Listener).where(real).order_by(Listener.id)).all()
    answers: dict[int, list[Row[Any]]] = defaultdict(list)
    for row in db.connection().execute(_ANSWERS.join(Listener).where(real)):
        answers[row.listener_id].append(row)
    return [_standing(listener, answers[listener.id], study.design) for listener in listeners]


def finish(db: Session, listener: Listener, design: Design) -> None:
    """Mark a listener who has no trial left as complete. The caller commits."""
    listener.status, listener.ended_at = "complete", listener.ended_at or now()
    answers = db.execute(_ANSWERS.where(Trial.listener_id == listener.id)).all()
    reasons = _standing(listener, answers, design).exclusions
    listener.broke_a_rule = len(reasons) > bool(listener.excluded_because)


def is_test_clip(answer: Row[Any]) -> bool:
    return bool(answer.kind == "clip" and answer.block == "test")


def _standing(listener: Listener, answers: Sequence[Row[Any]], design: Design) -> ListenerSummary:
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
    one_answer = len(judged) >= _ENOUGH_TO_VARY and len({clip.answer for clip in judged}) == 1
    if rules.flag_one_answer and one_answer:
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
