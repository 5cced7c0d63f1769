"""Receives a listener's answer, stores it once, and acknowledges it only after the commit.

static/listening/trials.js sends it, and `app.studies.listeners.judgements` reads it back. Hundreds
of answers can arrive every second, so the SQL statements are built once.
"""

from functools import partial
from typing import Any

from fastapi import Request, Response
from fastapi.responses import JSONResponse
from pydantic import BaseModel, Field
from sqlalchemy import Connection, Row, bindparam, insert, select, update
from starlette.routing import Route

from app.corpora.orm import StoredRecording
from app.listening import checks
from app.listening.places import keep_place
from app.listening.stages import completion
from app.listening.trial_requests import Seconds, commit, find_trial, key_digest, read_body
from app.platform.database import now
from app.platform.web.access import public
from app.studies.design.questions import RepliesError, read_replies
from app.studies.design.schema import Design
from app.studies.listeners.orm import UPDATE_LISTENER, Answer, Listener, Trial
from app.studies.listeners.service import takes_answers
from app.studies.orm import StoredClip, stored_design
from app.studies.tasks.registry import TASKS

RELOAD = {"reload": True}
"""The reply to an answer that the listener may no longer give. The reloaded page says why."""

_MARK_SEEN = (
    update(Listener)
    .where(Listener.id == bindparam("listener"), Listener.status == "active")
    .values(seen_at=bindparam("now"))
)
_NEXT_TWO_UNANSWERED = (
    select(Trial.id, Trial.token, Trial.block)
    .outerjoin(Answer)
    .where(Trial.listener_id == bindparam("listener"), Answer.trial_id.is_(None))
    .order_by(Trial.id)
    .limit(2)
)
_INSERT_ANSWER = insert(Answer)
_STORED_ANSWER = select(Answer.answer).where(Answer.trial_id == bindparam("trial"))
_CLIP_LABEL = (
    select(StoredRecording.label).join(StoredClip).where(StoredClip.id == bindparam("clip"))
)


class SubmittedAnswer(BaseModel):
    replies: dict[str, list[str]] = {}
    unheard: bool = False
    plays: int = Field(0, ge=0, le=1_000_000)
    heard_seconds: Seconds = 0
    response_seconds: Seconds = 0


@public
async def submit_answer(request: Request) -> Response:
    submitted = await read_body(request, SubmittedAnswer)
    reply = await commit(request, partial(_store, request, submitted))
    return JSONResponse(reply, 200 if "saved" in reply else 422 if "problems" in reply else 404)


ROUTE = Route("/listen/{link}/answers/{token}", submit_answer, methods=["POST"])


def _store(request: Request, submitted: SubmittedAnswer, connection: Connection) -> dict[str, Any]:
    """Insert the answer if it is to the listener's next trial, and return the browser's reply."""
    if (trial := find_trial(connection, request)) is None:
        return RELOAD
    design = stored_design(trial.design_json)
    listener = {"listener": trial.listener_id, "now": now()}
    allowed = trial.preview or (
        takes_answers(design, trial.closed_at)
        and keep_place(connection, trial.study_id, trial.listener_id, design)
    )
    # This also locks the listener, so that two tabs cannot answer at once.
    active = allowed and connection.execute(_MARK_SEEN, listener).rowcount
    unanswered = list(connection.execute(_NEXT_TWO_UNANSWERED, listener)) if active else []
    if unanswered and unanswered[0].id == trial.id:
        try:
            values = _answer_row(trial, design, submitted)
        except RepliesError as error:
            return {"problems": error.problems}
        connection.execute(_INSERT_ANSWER, values)
        if submitted.unheard:  # The clip is now free for someone else.
            connection.execute(UPDATE_LISTENER, {"listener": trial.listener_id, "recount": "due"})
        answer, repeated, unanswered = values["answer"], False, unanswered[1:]
        if not _next_token(trial, unanswered) and trial.block != "practice":
            _end_block(connection, trial, design, answer, key_digest(request))
    elif stored := connection.execute(_STORED_ANSWER, {"trial": trial.id}).first():
        answer, repeated = stored.answer, True
    else:
        return RELOAD
    return {
        "saved": True,
        "repeated": repeated,
        "next": _next_token(trial, unanswered),
        "feedback": None if answer is None else _feedback(connection, trial, design, answer),
    }


def _end_block(
    connection: Connection, trial: Row[Any], design: Design, answer: str | None, digest: str
) -> None:
    if trial.block == "test":
        changes = completion(connection, trial.listener_id, design)
    else:
        changes = checks.score_block(connection, trial.listener_id, design, trial.block, answer)
    if "status" in changes:  # Lock out any other browser that has the invitation.
        changes["resume_digest"] = digest if trial.key_digest != digest else None
    if changes:
        connection.execute(UPDATE_LISTENER, {"listener": trial.listener_id, **changes})


def _answer_row(trial: Row[Any], design: Design, submitted: SubmittedAnswer) -> dict[str, Any]:
    questions = [] if submitted.unheard else checks.questions_for(trial.kind, trial.block, design)
    replies = read_replies(questions, submitted.replies, trial.labels, design.say)
    return {
        "trial_id": trial.id,
        "answer": None if submitted.unheard else str(replies.pop("answer", "heard")),
        "confidence": replies.pop("confidence", None),
        "extra": replies,
        "plays": submitted.plays,
        "heard_seconds": submitted.heard_seconds,
        "response_seconds": submitted.response_seconds,
    }


def _next_token(trial: Row[Any], unanswered: list[Any]) -> str | None:
    """The token of the next trial in this block, or None at the end of the block."""
    return unanswered[0].token if unanswered and unanswered[0].block == trial.block else None


def _feedback(
    connection: Connection, trial: Row[Any], design: Design, answer: str
) -> dict[str, Any] | None:
    """Only the headphone example and practice clips tell the listener the right answer."""
    say, task = design.say, TASKS[design.task]
    if trial.kind == "example":
        right, text = answer == str(trial.target), say("tone_was_in", number=trial.target)
    elif trial.block == "practice" and task.has_right_answers:
        clips = filter(None, (trial.clip_id, trial.second_clip_id))
        labels = [connection.execute(_CLIP_LABEL, {"clip": clip}).scalar_one() for clip in clips]
        truth = str(task.right_answer(labels))
        right, text = answer == truth, say("answer_is", answer=task.name_of_answer(design, truth))
    else:
        return None
    return {
        "right": right,
        "text": f"{say('feedback_right' if right else 'feedback_wrong')} {text}",
    }
