"""Storing an answer: once, and committed before it is acknowledged.

Hundreds of listeners come here every second, so the statements are built once.
"""

from typing import Annotated, Any

from pydantic import AfterValidator, BaseModel, Field
from sqlalchemy import Connection, Row, bindparam, insert, select, update
from sqlalchemy.orm import Session

from app.corpora.orm import StoredRecording
from app.listening import checks
from app.listening.capacity import keep_place
from app.listening.entry import PREVIEW
from app.listening.tickets import digest
from app.platform.database import now
from app.studies.design.questions import RepliesError, read_replies
from app.studies.design.schema import Design
from app.studies.listeners.orm import Answer, Listener, Trial
from app.studies.listeners.quality import finish
from app.studies.listeners.service import takes_answers
from app.studies.orm import StoredClip, Study, stored_design

# A computer's clock can be put back in the middle of a clip, and the answer is still wanted.
Seconds = Annotated[
    float, Field(allow_inf_nan=False), AfterValidator(lambda time: round(max(time, 0.0), 3))
]

RELOAD = {"reload": True}
"""The reply to an answer that this listener cannot give: the page says what has changed."""

_TRIAL = (
    select(Trial.id, Trial.listener_id, Trial.block, Trial.kind, Trial.clip_id, Trial.target)
    .add_columns(Study.design_json, Study.labels, Study.closed_at, Study.rate, Listener.preview)
    .add_columns(StoredClip.file, Listener.study_id)
    .join_from(Trial, Listener)
    .join(Study)
    .outerjoin(StoredClip, StoredClip.id == Trial.clip_id)
    .where(Trial.token == bindparam("token"), Listener.opened_by(bindparam("key")))
    .where(Study.link == bindparam("link"))
)
_SEEN = (
    update(Listener)
    .where(Listener.id == bindparam("listener"), Listener.status == "active")
    .values(seen_at=bindparam("now"))
)
_WAITING = (
    select(Trial.id, Trial.token, Trial.block)
    .outerjoin(Answer)
    .where(Trial.listener_id == bindparam("listener"), Answer.trial_id.is_(None))
    .order_by(Trial.id)
    .limit(2)
)
_STORE = insert(Answer)
_STORED = select(Answer.answer).where(Answer.trial_id == bindparam("trial"))
_LABEL = select(StoredRecording.label).join(StoredClip).where(StoredClip.id == bindparam("clip"))


class Submitted(BaseModel):
    replies: dict[str, list[str]] = {}
    unheard: bool = False
    plays: int = Field(0, ge=0, le=1_000_000)
    heard_seconds: Seconds = 0
    response_seconds: Seconds = 0


def own_trial(connection: Connection, link: str, key: str, token: str) -> Row[Any] | None:
    """The trial with what is needed of its study, if it belongs to the holder of this key."""
    if not (token + link).isprintable():
        return None
    names = {"token": token, "key": digest(key), "link": link.removesuffix(PREVIEW)}
    return connection.execute(_TRIAL, names).first()


def store(
    connection: Connection, link: str, key: str, token: str, submitted: Submitted
) -> dict[str, Any]:
    """Add the answer to the connection's transaction. Send the reply only once that commits."""
    trial = own_trial(connection, link, key, token)
    if trial is None:
        return RELOAD
    design = stored_design(trial.design_json)
    listener = {"listener": trial.listener_id, "now": now()}
    # This also locks the listener, so that two tabs take turns.
    active = _may_answer(connection, trial, design) and connection.execute(_SEEN, listener).rowcount
    waiting = list(connection.execute(_WAITING, listener)) if active else []
    if waiting and waiting[0].id == trial.id:
        try:
            values = _values(trial, design, submitted)
        except RepliesError as error:
            return {"problems": error.problems}
        connection.execute(_STORE, values)
        answer, repeated, waiting = values["answer"], False, waiting[1:]
        if not _following(trial, waiting) and trial.block != "practice":
            _end_block(connection, trial, design, key)
    elif stored := connection.execute(_STORED, {"trial": trial.id}).first():
        answer, repeated = stored.answer, True
    else:
        return RELOAD
    return {
        "saved": True,
        "repeated": repeated,
        "next": _following(trial, waiting),
        "feedback": None if answer is None else _feedback(connection, trial, design, answer),
    }


def _may_answer(connection: Connection, trial: Row[Any], design: Design) -> bool:
    return bool(trial.preview) or (
        takes_answers(design, trial.closed_at)
        and keep_place(connection, trial.study_id, trial.listener_id, design)
    )


def _end_block(connection: Connection, trial: Row[Any], design: Design, key: str) -> None:
    with Session(connection) as db:
        listener = db.get_one(Listener, trial.listener_id)
        if trial.block == "test":
            finish(db, listener, design)
        else:
            checks.score(db, listener, design, trial.block)
        if listener.status != "active" and listener.resume_digest != digest(key):
            listener.resume_digest = None  # Whoever else opened the invitation is not the listener.
        db.commit()  # Only flushes: the transaction is the connection's.


def _values(trial: Row[Any], design: Design, submitted: Submitted) -> dict[str, Any]:
    questions = [] if submitted.unheard else checks.questions_for(trial.kind, trial.block, design)
    replies = read_replies(questions, submitted.replies, trial.labels)
    return {
        "trial_id": trial.id,
        "answer": None if submitted.unheard else replies.pop("answer", "heard"),
        "confidence": replies.pop("confidence", None),
        "extra": replies,
        "plays": submitted.plays,
        "heard_seconds": submitted.heard_seconds,
        "response_seconds": submitted.response_seconds,
    }


def _following(trial: Row[Any], waiting: list[Any]) -> str | None:
    return waiting[0].token if waiting and waiting[0].block == trial.block else None


def _feedback(
    connection: Connection, trial: Row[Any], design: Design, answer: str
) -> dict[str, Any] | None:
    if trial.kind == "example":
        right, truth = answer == str(trial.target), f"The tone was in noise {trial.target}."
    elif trial.block == "practice":
        label = connection.execute(_LABEL, {"clip": trial.clip_id}).scalar_one()
        right, truth = answer == label, f"The answer is {design.name_of(label)}."
    else:
        return None
    return {"right": right, "text": f"{'Right' if right else 'Not quite'}. {truth}"}
