"""The volume check, the headphone test and attention checks: their trials and their scoring."""

import numpy as np
from sqlalchemy import select
from sqlalchemy.orm import Session

from app.platform.database import now
from app.studies.design.questions import Question
from app.studies.design.schema import CONFIDENCE, Design
from app.studies.listeners.orm import Answer, Listener, Trial, TrialBlock, TrialKind

HEADPHONE_TRIALS = 6
BEEP_COUNTS = (2, 3, 4, 5)

_HEADPHONE_QUESTION = Question(
    key="answer",
    kind="choice",
    text="Which noise had the faint tone in it?",
    options=["1", "2", "3"],
)
_ATTENTION_QUESTION = Question(
    key="answer",
    kind="choice",
    text="How many beeps did you hear?",
    options=[str(count) for count in range(1, 7)],
)


def questions_for(kind: TrialKind, block: TrialBlock, design: Design) -> list[Question]:
    if kind == "clip":
        further = design.clip_questions if block == "test" else []
        return [design.label_question, CONFIDENCE, *further]
    return (
        []
        if kind == "volume"
        else [_ATTENTION_QUESTION if kind == "attention" else _HEADPHONE_QUESTION]
    )


def add_first_trials(db: Session, listener: Listener, design: Design) -> None:
    db.add(Trial(listener_id=listener.id, block="volume", kind="volume", number=1))
    if design.quality.headphones != "off":
        db.add(_headphone_trial(listener, "headphones", "example", 1))
        _add_attempt(db, listener, "headphones")


def score_block(db: Session, listener: Listener, design: Design, block: TrialBlock) -> None:
    """Pass, retest or screen out a listener who has just finished a block of checks."""
    query = select(Trial.target, Answer.answer).join(Answer).where(Trial.kind != "example")
    rows = db.execute(query.where(Trial.listener_id == listener.id, Trial.block == block)).all()
    if block == "volume":
        if rows[0].answer is None:
            _screen_out(listener)
    elif all(answer == str(target) for target, answer in rows):
        listener.headphones = "passed"
    elif block == "headphones":
        _add_attempt(db, listener, "retest")
    else:
        listener.headphones = "failed"
        if design.quality.headphones == "require":
            _screen_out(listener)


def _add_attempt(db: Session, listener: Listener, block: TrialBlock) -> None:
    db.add_all(
        _headphone_trial(listener, block, "headphones", n + 1) for n in range(HEADPHONE_TRIALS)
    )


def _headphone_trial(listener: Listener, block: TrialBlock, kind: TrialKind, number: int) -> Trial:
    target = int(np.random.default_rng().integers(1, 4))
    return Trial(listener_id=listener.id, block=block, kind=kind, number=number, target=target)


def _screen_out(listener: Listener) -> None:
    listener.status, listener.ended_at = "screened_out", now()
