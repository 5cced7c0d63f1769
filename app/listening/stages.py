"""Where a listener has got to. It is read from the database each time, so any tab can resume."""

from typing import Any, Literal, TypeAlias

from sqlalchemy import func, select
from sqlalchemy.orm import Session

from app.listening.checks import questions_for
from app.platform.database import lock
from app.studies.design.schema import Design
from app.studies.listeners.orm import Answer, Listener, Trial
from app.studies.listeners.quality import finish

Stage: TypeAlias = Literal["consent", "questionnaire", "trials", "instructions", "end"]

_HEADINGS = {
    "volume": "Set your volume",
    "example": "Headphone check: an example",
    "headphones": "Headphone check: {number} of {total}",
    "attention": "Attention check",
    "clip": "Clip {number} of {total}",
}


def stage_of(db: Session, listener: Listener, design: Design) -> Stage:
    if listener.consented_at is None:
        return "consent"
    if listener.status != "active":
        return "end"
    if design.questionnaire and listener.about is None:
        return "questionnaire"
    if waiting_trials(db, listener):
        return "trials"
    if listener.dealt_at is None:
        return "instructions"
    # The last answer finishes a listener, unless the clips after it were erased with a speaker.
    lock(db, listener)
    finish(db, listener, design)
    db.commit()
    return "end"


def waiting_trials(db: Session, listener: Listener) -> list[Trial]:
    """What is left of the block that the listener is in."""
    unanswered = select(Trial).outerjoin(Answer).where(Answer.trial_id.is_(None))
    trials = db.scalars(unanswered.where(Trial.listener_id == listener.id).order_by(Trial.id)).all()
    return [trial for trial in trials if trial.block == trials[0].block]


def block_page(db: Session, listener: Listener, design: Design) -> dict[str, Any]:
    """All that the browser is told of the waiting trials. None of it depends on a clip."""
    trials = waiting_trials(db, listener)
    if not trials:  # Another tab has just answered the last, so the page will load itself again.
        return {"block": "test", "trials": [], "forms": {}}
    block = trials[0].block
    sizes = select(Trial.kind, func.max(Trial.number)).group_by(Trial.kind)
    totals = dict(db.execute(sizes.filter_by(listener_id=listener.id, block=block)).all())
    return {
        "block": block,
        "trials": [_described(trial, totals[trial.kind], design) for trial in trials],
        "forms": {_form(t): questions_for(t.kind, block, design) for t in trials},
    }


def _form(trial: Trial) -> str:
    return "headphones" if trial.kind == "example" else trial.kind


def _described(trial: Trial, total: int, design: Design) -> dict[str, Any]:
    heading = _HEADINGS[trial.kind].format(number=trial.number, total=total)
    is_clip = trial.kind == "clip"
    return {
        "token": trial.token,
        "form": _form(trial),
        "heading": f"Practice {heading.lower()}" if trial.block == "practice" else heading,
        "plays": trial.plays,
        "position": trial.played_to,
        "max_plays": design.clips.max_plays if is_clip else None,
        "hear_to_end": is_clip and design.clips.hear_to_end,
    }
