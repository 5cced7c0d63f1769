"""Listeners, their trials and their answers. Whatever identifies them is in separate tables."""

import secrets
from datetime import datetime, timedelta
from typing import Any, Literal, TypeAlias

from sqlalchemy import (
    ColumnElement,
    ForeignKey,
    Index,
    Text,
    UniqueConstraint,
    bindparam,
    false,
    update,
)
from sqlalchemy.orm import Mapped, mapped_column

from app.platform.database import Base, Numbered, now
from app.studies.design.schema import Design

ListenerStatus: TypeAlias = Literal["active", "complete", "screened_out"]
ErasedBy: TypeAlias = Literal["listener", "researcher", "unrecorded"]
"""Release 0.1.0 did not record who erased a listener."""
Recount: TypeAlias = Literal["due", "when_idle", "when_back"]
TrialBlock: TypeAlias = Literal["volume", "headphones", "retest", "practice", "test"]
TrialKind: TypeAlias = Literal["volume", "example", "headphones", "attention", "clip"]

_PSEUDONYM_ALPHABET = "23456789ABCDEFGHJKMNPQRSTUVWXYZ"


def _pseudonym() -> str:
    return "L-" + "".join(secrets.choice(_PSEUDONYM_ALPHABET) for _ in range(10))


def _token() -> str:
    return secrets.token_hex(16)


class Listener(Numbered):
    __tablename__ = "listeners"
    __table_args__ = (
        UniqueConstraint("study_id", "key_digest"),
        Index(None, "study_id", "resume_digest"),
        Index(None, "study_id", "recount", "seen_at"),
        Numbered.__table_args__,
    )

    study_id: Mapped[int] = mapped_column(ForeignKey("studies.id", ondelete="CASCADE"))
    key_digest: Mapped[str]
    """SHA-256 of the key in the listener's cookie."""
    resume_digest: Mapped[str | None]
    """SHA-256 of the key that their invitation gives to a second browser."""
    pseudonym: Mapped[str] = mapped_column(unique=True, default=_pseudonym)
    preview: Mapped[bool] = mapped_column(default=False)
    status: Mapped[ListenerStatus] = mapped_column(Text, default="active")
    about: Mapped[dict[str, Any] | None]
    """Replies to the questionnaire."""
    headphones: Mapped[Literal["passed", "failed"] | None] = mapped_column(Text)
    condition: Mapped[str] = mapped_column(default="")
    """practice or no-practice. Empty if the study has no practice."""
    arm: Mapped[int | None]
    """The index of their one condition, or of their order of blocks."""
    takes_all: Mapped[bool] = mapped_column(default=False)
    excluded_because: Mapped[str] = mapped_column(default="")
    """The researcher's own reason. The rules' reasons are computed when they are needed."""
    broke_a_rule: Mapped[bool] = mapped_column(server_default=false(), default=False)
    """Set when they finish, so that assigning clips need not read everyone's answers."""
    consented_at: Mapped[datetime | None]
    """Only a preview is stored before its consent."""
    dealt_at: Mapped[datetime | None]
    """When their clips were assigned."""
    seen_at: Mapped[datetime] = mapped_column(default=now)
    ended_at: Mapped[datetime | None]
    tallied: Mapped[list[Any] | None] = mapped_column(deferred=True)
    """Their share of the study's tally."""
    recount: Mapped[Recount | None] = mapped_column(Text)
    """When that share goes out of date. Whatever changes it, other than `seen_at`, sets `due`."""

    @classmethod
    def has_key(cls, digest: object) -> ColumnElement[bool]:
        return (cls.key_digest == digest) | (cls.resume_digest == digest)


FLAGGED = Listener.broke_a_rule | (Listener.excluded_because != "")
UPDATE_LISTENER = update(Listener).where(Listener.id == bindparam("listener"))


def idle_since(design: Design) -> datetime:
    """An unfinished listener who was last seen before this has lost their reservation."""
    return now() - timedelta(minutes=design.recruitment.reservation_minutes)


def real_listeners(study_id: int) -> ColumnElement[bool]:
    """A study's listeners, without its previews."""
    return (Listener.study_id == study_id) & ~Listener.preview


def holds_place(study_id: int, design: Design) -> ColumnElement[bool]:
    """Listeners who have finished, and those whose reservation has not expired."""
    reserved = (Listener.status == "active") & (Listener.seen_at >= idle_since(design))
    return real_listeners(study_id) & ((Listener.status == "complete") | reserved)


class Trial(Numbered):
    """One sound to play and answer. A listener takes their trials in the order of their ids."""

    __tablename__ = "trials"

    listener_id: Mapped[int] = mapped_column(
        ForeignKey("listeners.id", ondelete="CASCADE"), index=True
    )
    token: Mapped[str] = mapped_column(unique=True, default=_token)
    """The only identifier that the browser sees."""
    block: Mapped[TrialBlock] = mapped_column(Text)
    kind: Mapped[TrialKind] = mapped_column(Text)
    number: Mapped[int]
    """Counted from 1 among the trials of its kind in its block."""
    clip_id: Mapped[int | None] = mapped_column(
        ForeignKey("clips.id", ondelete="CASCADE"), index=True
    )
    second_clip_id: Mapped[int | None] = mapped_column(
        ForeignKey("clips.id", ondelete="CASCADE"), index=True
    )
    """The clip that follows, if the task plays pairs."""
    target: Mapped[int | None]
    """A check's right answer."""
    plays: Mapped[int] = mapped_column(server_default="0", default=0)
    """Plays started so far. It is stored only if plays are limited."""
    played_to: Mapped[float | None]
    """The position of the current play, in seconds. None once it has ended."""


class Answer(Base):
    """Never changed once it is stored. Its key allows one for each trial."""

    __tablename__ = "answers"

    trial_id: Mapped[int] = mapped_column(
        ForeignKey("trials.id", ondelete="CASCADE"), primary_key=True, autoincrement=False
    )
    answer: Mapped[str | None]
    """None where the listener could not hear the sound."""
    confidence: Mapped[int | None]
    extra: Mapped[dict[str, Any]]
    plays: Mapped[int]
    heard_seconds: Mapped[float]
    response_seconds: Mapped[float]
    answered_at: Mapped[datetime] = mapped_column(default=now)


class ErasedListener(Numbered):
    """What is kept of an erased listener: enough to count them and show their completion code."""

    __tablename__ = "departures"

    study_id: Mapped[int] = mapped_column(ForeignKey("studies.id", ondelete="CASCADE"), index=True)
    erased_by: Mapped[ErasedBy] = mapped_column(Text)
    status: Mapped[ListenerStatus | None] = mapped_column(Text)
    """Their status when they were erased."""
    key_digest: Mapped[str | None]
    resume_digest: Mapped[str | None]


class Invitation(Numbered):
    __tablename__ = "invitations"

    study_id: Mapped[int] = mapped_column(ForeignKey("studies.id", ondelete="CASCADE"), index=True)
    number: Mapped[int]
    code: Mapped[str] = mapped_column(unique=True, default=_token)
    used: Mapped[bool] = mapped_column(default=False)
    cancelled: Mapped[bool] = mapped_column(server_default=false(), default=False)
    listener_id: Mapped[int | None] = mapped_column(
        ForeignKey("listeners.id", ondelete="SET NULL"), index=True
    )
    erased_when: Mapped[ListenerStatus | None] = mapped_column(Text)
    """The listener's status when they were erased."""


class ProlificSubmission(Numbered):
    """A listener's Prolific ids. After an erasure only `session_id` is kept, for paying them."""

    __tablename__ = "submissions"
    __table_args__ = (
        Index(None, "prolific_pid", "study_id"),
        Index(None, "session_id", "study_id"),
        Numbered.__table_args__,
    )

    study_id: Mapped[int] = mapped_column(ForeignKey("studies.id", ondelete="CASCADE"), index=True)
    listener_id: Mapped[int | None] = mapped_column(
        ForeignKey("listeners.id", ondelete="SET NULL"), index=True
    )
    prolific_pid: Mapped[str]
    prolific_study_id: Mapped[str]
    session_id: Mapped[str]
    erased_when: Mapped[ListenerStatus | None] = mapped_column(Text)
