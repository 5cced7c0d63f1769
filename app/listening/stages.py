"""A listener's current stage, and what its page shows.

The stage is read from the database each time, so any tab can resume.
"""

from collections.abc import Sequence
from typing import Any, Literal, NamedTuple, TypeAlias

from sqlalchemy import Connection, Row, bindparam, select
from sqlalchemy.orm import Session

from app.corpora.orm import StoredRecording
from app.listening.forms import trial_form
from app.listening.lookup import ListenerRow, StudyRow
from app.platform.database import locking, now
from app.studies.design.schema import Design
from app.studies.design.wording import Wording
from app.studies.listeners.judgements import ANSWER_ROWS, clips_played, is_judgement, summarise
from app.studies.listeners.orm import UPDATE_LISTENER, Answer, Listener, Trial
from app.studies.orm import StoredClip, Study, best_probabilities, first_finished, scorings_of
from app.studies.tasks.registry import TASKS

Stage: TypeAlias = Literal["consent", "questionnaire", "trials", "instructions", "end"]

_TRIALS_IN_BLOCK = (
    select(Trial.token, Trial.kind, Trial.number, Trial.plays, Trial.played_to)
    .add_columns(Answer.trial_id.label("answered"))
    .outerjoin(Answer)
    .where(Trial.listener_id == bindparam("listener"), Trial.block == bindparam("block"))
    .order_by(Trial.id)
)
_ANSWERS = ANSWER_ROWS.where(Trial.listener_id == bindparam("listener"))


def stage_of(listener: ListenerRow, design: Design) -> Stage:
    if not listener.consented:
        return "consent"
    if listener.status != "active":
        return "end"
    if design.questionnaire and not listener.sent_questionnaire:
        return "questionnaire"
    if listener.block:
        return "trials"
    return "end" if listener.assigned else "instructions"


def next_token(connection: Connection, listener: ListenerRow) -> str:
    """That of the listener's next trial, or empty if they have none."""
    trials = _trials_in_block(connection, listener)
    return next((trial.token for trial in trials if not trial.answered), "")


def trials_context(
    connection: Connection, study: StudyRow, listener: ListenerRow
) -> dict[str, Any]:
    """All that the browser is told about the block's remaining trials. Nothing identifies a clip.

    If another tab has just answered the last, there are none, and the page loads itself again.
    """
    design, block, trials = study.design, listener.block, _trials_in_block(connection, listener)
    totals, say = {trial.kind: trial.number for trial in trials}, design.say
    remaining = [
        _trial_json(trial, block, totals[trial.kind], design, say)
        for trial in trials
        if not trial.answered
    ]
    kinds = dict.fromkeys(trial["form"] for trial in remaining)
    forms = {kind: trial_form(study, kind, block) for kind in kinds}
    return {"block": block, "trials": remaining, "forms": forms}


def _trials_in_block(connection: Connection, listener: ListenerRow) -> list[Row[Any]]:
    parameters = {"listener": listener.id, "block": listener.block}
    return list(connection.execute(_TRIALS_IN_BLOCK, parameters).all())


def _trial_json(
    trial: Sequence[Any], block: str, total: int, design: Design, say: Wording
) -> dict[str, Any]:
    token, kind, number, plays, position, _ = trial
    is_clip = kind == "clip"
    noun = TASKS[design.task].noun if is_clip else kind
    heading = f"practice_{noun}_heading" if block == "practice" else f"{noun}_heading"
    return {
        "token": token,
        "form": "headphones" if kind == "example" else kind,
        "heading": say(heading, number=number, total=total),
        "plays": plays,
        "position": position,
        "max_plays": design.clips.max_plays if is_clip else None,
        "hear_to_end": is_clip and design.clips.hear_to_end,
    }


def completion(connection: Connection, listener_id: int, design: Design) -> dict[str, Any]:
    """The changes that mark a listener who has no trial left as complete. Lock their row first."""
    with Session(connection) as db:
        db.expunge(listener := db.get_one(Listener, listener_id))
    listener.status = "complete"
    answers = connection.execute(_ANSWERS, {"listener": listener_id}).all()
    reasons = summarise(listener, answers, design).exclusions
    return {
        "status": "complete",
        "ended_at": listener.ended_at or now(),
        "broke_a_rule": len(reasons) > bool(listener.excluded_because),
        "recount": "due",
    }


def finish(connection: Connection, listener_id: int, design: Design) -> None:
    """For a listener whose remaining clips were erased. Otherwise their last answer does this."""
    if connection.execute(locking(Listener).filter_by(id=listener_id, status="active")).rowcount:
        changes = completion(connection, listener_id, design)
        connection.execute(UPDATE_LISTENER, {"listener": listener_id, **changes})


class DebriefRow(NamedTuple):
    number: int
    label: str
    """The right answer."""
    answer: str
    machine: str | None

    @property
    def right(self) -> bool:
        return self.answer == self.label

    @property
    def machine_right(self) -> bool:
        return self.machine == self.label


def debrief_rows(db: Session, study: Study, listener: ListenerRow) -> list[DebriefRow]:
    """The machine is the best system, once it has scored. Outside systems are never used."""
    design, scoring = study.design, first_finished(scorings_of(db, study))
    scores = best_probabilities(db, scoring, matched=scoring.has_matched) if scoring else {}
    labelled = select(StoredClip.id, StoredRecording.label).join(StoredRecording)
    labels = dict(db.execute(labelled.where(StoredClip.study_id == study.id)).all())
    task, rows = TASKS[design.task], []
    for row in filter(is_judgement, db.execute(_ANSWERS, {"listener": listener.id})):
        clips = clips_played(row)
        truth = task.right_answer([labels[clip] for clip in clips])
        machine = task.answer_from_scores(scores, clips)
        rows.append(DebriefRow(row.number, str(truth), row.answer, machine))
    return rows
