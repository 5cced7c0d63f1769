"""A listener's current stage, and what its page shows.

The stage is read from the database each time, so any tab can resume.
"""

from typing import Any, Literal, NamedTuple, TypeAlias

from sqlalchemy import func, select
from sqlalchemy.orm import Session

from app.corpora.orm import StoredRecording
from app.listening.checks import questions_for
from app.platform.database import lock, now
from app.studies.design.schema import Design
from app.studies.listeners.judgements import ANSWER_ROWS, clips_played, is_judgement, summarise
from app.studies.listeners.orm import Answer, Listener, Trial
from app.studies.orm import StoredClip, Study, best_probabilities, first_finished, scorings_of
from app.studies.tasks.registry import TASKS

Stage: TypeAlias = Literal["consent", "questionnaire", "trials", "instructions", "end"]


def stage_of(db: Session, listener: Listener, design: Design) -> Stage:
    if listener.consented_at is None:
        return "consent"
    if listener.status != "active":
        return "end"
    if design.questionnaire and listener.about is None:
        return "questionnaire"
    if unanswered_trials(db, listener):
        return "trials"
    if listener.dealt_at is None:
        return "instructions"
    # The last answer finishes a listener, unless the clips after it were erased with a speaker.
    lock(db, listener)
    finish(db, listener, design)
    db.commit()
    return "end"


def unanswered_trials(db: Session, listener: Listener) -> list[Trial]:
    """The remaining trials of the listener's current block."""
    unanswered = select(Trial).outerjoin(Answer).where(Answer.trial_id.is_(None))
    trials = db.scalars(unanswered.where(Trial.listener_id == listener.id).order_by(Trial.id)).all()
    return [trial for trial in trials if trial.block == trials[0].block]


def trials_context(db: Session, listener: Listener, design: Design) -> dict[str, Any]:
    """All that the browser is told about the remaining trials. Nothing in it identifies a clip."""
    trials = unanswered_trials(db, listener)
    if not trials:  # Another tab has just answered the last, so the page will load itself again.
        return {"block": "test", "trials": [], "forms": {}}
    block = trials[0].block
    sizes = select(Trial.kind, func.max(Trial.number)).group_by(Trial.kind)
    totals = dict(db.execute(sizes.filter_by(listener_id=listener.id, block=block)).all())
    return {
        "block": block,
        "trials": [_trial_json(trial, totals[trial.kind], design) for trial in trials],
        "forms": {_form_name(trial): questions_for(trial.kind, block, design) for trial in trials},
    }


def _form_name(trial: Trial) -> str:
    return "headphones" if trial.kind == "example" else trial.kind


def _trial_json(trial: Trial, total: int, design: Design) -> dict[str, Any]:
    is_clip = trial.kind == "clip"
    kind = TASKS[design.task].noun if is_clip else trial.kind
    heading = f"practice_{kind}_heading" if trial.block == "practice" else f"{kind}_heading"
    return {
        "token": trial.token,
        "form": _form_name(trial),
        "heading": design.say(heading, number=trial.number, total=total),
        "plays": trial.plays,
        "position": trial.played_to,
        "max_plays": design.clips.max_plays if is_clip else None,
        "hear_to_end": is_clip and design.clips.hear_to_end,
    }


def finish(db: Session, listener: Listener, design: Design) -> None:
    """Mark a listener who has no trial left as complete. The caller commits."""
    listener.status, listener.ended_at = "complete", listener.ended_at or now()
    answers = db.execute(ANSWER_ROWS.where(Trial.listener_id == listener.id)).all()
    reasons = summarise(listener, answers, design).exclusions
    listener.broke_a_rule = len(reasons) > bool(listener.excluded_because)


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


def debrief_rows(db: Session, study: Study, listener: Listener) -> list[DebriefRow]:
    """The machine is the best system, once it has scored. Outside systems are never used."""
    design, scoring = study.design, first_finished(scorings_of(db, study))
    scores = best_probabilities(db, scoring, matched=scoring.has_matched) if scoring else {}
    labelled = select(StoredClip.id, StoredRecording.label).join(StoredRecording)
    labels = dict(db.execute(labelled.where(StoredClip.study_id == study.id)).all())
    task, rows = TASKS[design.task], []
    for row in filter(
        is_judgement, db.execute(ANSWER_ROWS.where(Trial.listener_id == listener.id))
    ):
        clips = clips_played(row)
        truth = task.right_answer([labels[clip] for clip in clips])
        machine = task.answer_from_scores(scores, clips)
        rows.append(DebriefRow(row.number, str(truth), row.answer, machine))
    return rows
