"""Reads an entry link, and admits a listener by open link, invitation or Prolific."""

import hashlib
import hmac
import secrets
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from sqlalchemy import Connection, Row, bindparam, insert, select, update

from app.listening import checks
from app.listening.lookup import ID, ListenerRow, StudyRow, look_up
from app.listening.places import is_full, lock_study
from app.platform.database import now
from app.studies.listeners import prolific
from app.studies.listeners.orm import Invitation, Listener, ProlificSubmission

COOKIE = "isogloss_listener"
PREVIEW = "-preview"
"""The suffix of a preview's link, which gives the preview a cookie of its own."""

_INVITATION = select(Invitation).filter_by(study_id=bindparam("study"), code=bindparam("code"))
_SUBMISSION = select(ProlificSubmission.id).filter_by(study_id=bindparam("study"))
_TAKEN_PART = select(
    _SUBMISSION.filter_by(prolific_pid=bindparam("participant")).exists()
    | _SUBMISSION.filter_by(session_id=bindparam("session")).exists()
)
_INSERT_LISTENER = insert(Listener).returning(Listener.id)
_INSERT_SUBMISSION = insert(ProlificSubmission)


class TurnedAwayError(Exception):
    """A visitor cannot take part. `reason` selects the message in turned_away.html."""

    def __init__(self, reason: str) -> None:
        self.reason = reason


@dataclass(frozen=True)
class Ticket:
    """What an entry link carries: an invitation, Prolific's ids, or a returning listener's key."""

    key: str
    """Empty if it depends on a cookie that the browser does not have yet."""
    invitation: str | None = None
    prolific: tuple[str, ...] | None = None
    needs_cookie: bool = False
    """Whether the key includes the cookie. Others may know an invitation or a participant id."""


def new_key() -> str:
    return secrets.token_hex(16)


def digest(key: str) -> str:
    return hashlib.sha256(key.encode()).hexdigest()


def resume_key(study: StudyRow, invitation: str) -> str:
    """The key for an invitation opened in a browser other than the one used to consent."""
    return _derived_key(study, f"resume/{invitation}")


def read_ticket(study: StudyRow, query: Mapping[str, str], cookie: str) -> Ticket | None:
    """`query` has upper-case names. The same link and cookie always give the same key."""
    if "RETURN" in query:
        return Ticket(query["RETURN"])
    if "INVITATION" in query:
        code = query["INVITATION"]
        key = cookie and _derived_key(study, f"invitation/{code} {cookie}")
        return Ticket(key, invitation=code, needs_cookie=True)
    if "PROLIFIC_PID" not in query or study.design.recruitment.by == "invitations":
        return None
    ids = participant, _, session = tuple(query.get(name, "") for name in prolific.PARAMETERS)
    if not participant or not all(ID.fullmatch(value) for value in ids if value):
        raise TurnedAwayError("no_ticket")
    key = (session or cookie) and _derived_key(study, f"{participant} {session or cookie}")
    return Ticket(key, prolific=ids, needs_cookie=not session)


def _derived_key(study: StudyRow, text: str) -> str:
    return hmac.new(study.secret.encode(), text.encode(), "sha256").hexdigest()[:32]


def ticket_belongs_to(
    connection: Connection, study: StudyRow, listener: ListenerRow, ticket: Ticket
) -> bool:
    """Whether the ticket is the listener's invitation, or carries their Prolific participant id."""
    if invitation := _find_invitation(connection, study, ticket):
        return bool(invitation.listener_id == listener.id)
    participant = select(ProlificSubmission.prolific_pid).filter_by(listener_id=listener.id)
    return ticket.prolific is not None and ticket.prolific[0] == connection.scalar(participant)


def resume_invited(connection: Connection, study: StudyRow, ticket: Ticket) -> str | None:
    """A key for continuing in another browser, if the invitation's listener has not finished."""
    invitation = _find_invitation(connection, study, ticket)
    if invitation is None or invitation.cancelled or invitation.listener_id is None:
        return None
    key = resume_key(study, invitation.code)
    unfinished = update(Listener).filter_by(id=invitation.listener_id, status="active")
    return key if connection.execute(unfinished, {"resume_digest": digest(key)}).rowcount else None


def could_belong_to_erased(connection: Connection, study: StudyRow, ticket: Ticket) -> bool:
    """Whether the ticket may be an erased listener's. Erasure removes the link between them."""
    if ticket.prolific:
        return ticket.needs_cookie
    invitation = _find_invitation(connection, study, ticket)
    return invitation is not None and invitation.used and invitation.listener_id is None


def require_admission(connection: Connection, study: StudyRow, ticket: Ticket | None) -> None:
    """Raise TurnedAwayError unless a new listener may start."""
    if ticket and ticket.prolific:
        participant, _, session = ticket.prolific
        person = {"study": study.id, "participant": participant, "session": session or "-"}
        if connection.scalar(_TAKEN_PART, person):
            raise TurnedAwayError("taken_part")
    elif ticket:
        if (invitation := _find_invitation(connection, study, ticket)) is None:
            raise TurnedAwayError("unknown_link")
        if invitation.cancelled or invitation.used:
            raise TurnedAwayError("cancelled" if invitation.cancelled else "used")
    if study.status != "open":
        raise TurnedAwayError(study.status)
    if ticket is None and study.design.recruitment.by != "link":
        raise TurnedAwayError("no_ticket")
    if is_full(connection, study.id, study.design):
        raise TurnedAwayError("full")


def consent(
    connection: Connection, study: StudyRow, key: str, ticket: Ticket | None, preview: bool
) -> None:
    """Store a new listener. Nothing is stored before consent, and consenting twice stores one."""
    lock_study(connection, study.id)
    study, listener = look_up(connection, study.link, digest(key), preview)
    if listener is None:
        if preview:
            raise TurnedAwayError("preview_over")
        require_admission(connection, study, ticket)
        values = {"study_id": study.id, "key_digest": digest(key), "consented_at": now()}
        listener_id = connection.execute(_INSERT_LISTENER, values).scalar_one()
        if ticket:
            _use_ticket(connection, study, ticket, listener_id)
        checks.add_first_trials(connection, listener_id, study.design)
    elif not listener.consented:
        connection.execute(update(Listener).filter_by(id=listener.id), {"consented_at": now()})
        checks.add_first_trials(connection, listener.id, study.design)


def _find_invitation(connection: Connection, study: StudyRow, ticket: Ticket) -> Row[Any] | None:
    if not ID.fullmatch(ticket.invitation or ""):
        return None
    return connection.execute(_INVITATION, {"study": study.id, "code": ticket.invitation}).first()


def _use_ticket(connection: Connection, study: StudyRow, ticket: Ticket, listener_id: int) -> None:
    if invitation := _find_invitation(connection, study, ticket):
        used = {"used": True, "listener_id": listener_id}
        connection.execute(update(Invitation).filter_by(id=invitation.id), used)
    if ticket.prolific:
        ids = zip(("prolific_pid", "prolific_study_id", "session_id"), ticket.prolific, strict=True)
        owners = {"study_id": study.id, "listener_id": listener_id}
        connection.execute(_INSERT_SUBMISSION, owners | dict(ids))
