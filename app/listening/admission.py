"""Reads an entry link, and admits a listener by open link, invitation or Prolific."""

import hashlib
import hmac
import re
import secrets
from collections.abc import Mapping
from dataclasses import dataclass

from sqlalchemy import Connection, func, select, update
from sqlalchemy.orm import Session

from app.listening import checks
from app.platform.database import lock, now
from app.platform.refusals import NotFoundError
from app.studies.design.schema import Design
from app.studies.listeners import prolific
from app.studies.listeners.orm import (
    ErasedListener,
    Invitation,
    Listener,
    ProlificSubmission,
    holds_place,
    idle_since,
)
from app.studies.orm import Study

ID = re.compile(r"[A-Za-z0-9_-]{1,64}")
COOKIE = "isogloss_listener"
PREVIEW = "-preview"
"""The suffix of a preview's link, which gives the preview a cookie of its own."""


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


def resume_key(study: Study, invitation: str) -> str:
    """The key for an invitation opened in a browser other than the one used to consent."""
    return _derived_key(study, f"resume/{invitation}")


def read_ticket(study: Study, query: Mapping[str, str], cookie: str) -> Ticket | None:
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


def _derived_key(study: Study, text: str) -> str:
    return hmac.new(study.secret.encode(), text.encode(), "sha256").hexdigest()[:32]


def find_study(db: Session, link: str) -> Study:
    query = select(Study).filter_by(link=link.removesuffix(PREVIEW))
    if study := ID.fullmatch(link) and db.scalar(query):
        return study
    raise NotFoundError("There is no study at this address. Check that the link is complete.")


def find_by_key(db: Session, study: Study, key: str, preview: bool) -> Listener | None:
    query = select(Listener).filter_by(study_id=study.id, preview=preview)
    return db.scalar(query.where(Listener.has_key(digest(key))))


def ticket_belongs_to(db: Session, study: Study, listener: Listener, ticket: Ticket) -> bool:
    """Whether the ticket is the listener's invitation, or carries their Prolific participant id."""
    if invitation := _find_invitation(db, study, ticket):
        return invitation.listener_id == listener.id
    participant = select(ProlificSubmission.prolific_pid).filter_by(listener_id=listener.id)
    return ticket.prolific is not None and ticket.prolific[0] == db.scalar(participant)


def resume_invited(db: Session, study: Study, ticket: Ticket) -> str | None:
    """A key for continuing in another browser, if the invitation's listener has not finished."""
    invitation = _find_invitation(db, study, ticket)
    if invitation is None or invitation.cancelled or invitation.listener_id is None:
        return None
    listener = db.get_one(Listener, invitation.listener_id)
    lock(db, listener)
    if listener.status != "active":
        return None
    key = resume_key(study, invitation.code)
    listener.resume_digest = digest(key)
    db.commit()
    return key


def could_belong_to_erased(db: Session, study: Study, ticket: Ticket) -> bool:
    """Whether the ticket may be an erased listener's. Erasure removes the link between them."""
    if ticket.prolific:
        return ticket.needs_cookie
    invitation = _find_invitation(db, study, ticket)
    return invitation is not None and invitation.used and invitation.listener_id is None


def require_admission(db: Session, study: Study, ticket: Ticket | None) -> None:
    """Raise TurnedAwayError unless a new listener may start."""
    if ticket and ticket.prolific:
        participant, _, session = ticket.prolific
        same_person = ProlificSubmission.prolific_pid == participant
        same_person |= ProlificSubmission.session_id == (session or "-")
        if db.scalar(select(ProlificSubmission).filter_by(study_id=study.id).where(same_person)):
            raise TurnedAwayError("taken_part")
    elif ticket:
        if (invitation := _find_invitation(db, study, ticket)) is None:
            raise TurnedAwayError("unknown_link")
        if invitation.cancelled or invitation.used:
            raise TurnedAwayError("cancelled" if invitation.cancelled else "used")
    if study.status != "open":
        raise TurnedAwayError(study.status)
    if ticket is None and study.design.recruitment.by != "link":
        raise TurnedAwayError("no_ticket")
    if is_full(db.connection(), study.id, study.design):
        raise TurnedAwayError("full")


def consent(db: Session, study: Study, key: str, ticket: Ticket | None, preview: bool) -> None:
    """Store a new listener. Nothing is stored before consent, and consenting twice stores one."""
    lock(db, study)
    listener = find_by_key(db, study, key, preview)
    if listener is None:
        if preview:
            raise TurnedAwayError("preview_over")
        require_admission(db, study, ticket)
        listener = Listener(study_id=study.id, key_digest=digest(key))
        db.add(listener)
        db.flush()
        if ticket:
            _use_ticket(db, study, ticket, listener)
    if listener.consented_at is None:
        listener.consented_at = now()
        checks.add_first_trials(db, listener, study.design)
    db.commit()


def _find_invitation(db: Session, study: Study, ticket: Ticket) -> Invitation | None:
    if not ID.fullmatch(ticket.invitation or ""):
        return None
    return db.scalar(select(Invitation).filter_by(study_id=study.id, code=ticket.invitation))


def _use_ticket(db: Session, study: Study, ticket: Ticket, listener: Listener) -> None:
    if invitation := _find_invitation(db, study, ticket):
        invitation.used, invitation.listener_id = True, listener.id
    if ticket.prolific:
        ids = zip(("prolific_pid", "prolific_study_id", "session_id"), ticket.prolific, strict=True)
        db.add(ProlificSubmission(study_id=study.id, listener_id=listener.id, **dict(ids)))


def is_full(connection: Connection, study_id: int, design: Design) -> bool:
    """A listener who finished and was then erased is still paid, so their place stays taken."""
    if (cap := design.recruitment.cap) is None:
        return False
    present = select(func.count(Listener.id)).where(holds_place(study_id, design))
    erased = select(func.count(ErasedListener.id)).filter_by(study_id=study_id, status="complete")
    return sum(connection.scalars(query).one() for query in (present, erased)) >= cap


def keep_place(connection: Connection, study_id: int, listener_id: int, design: Design) -> bool:
    """Renew an unfinished listener's reservation, unless it has expired and the study is full.

    The caller commits. Until then the study is locked, as it is to admit a newcomer.
    """
    if design.recruitment.cap is None:
        return True
    connection.execute(update(Study).filter_by(id=study_id).values(id=Study.id))
    unfinished = (Listener.id == listener_id) & (Listener.status == "active") & ~Listener.preview
    idle = select(Listener.id).where(unfinished, Listener.seen_at < idle_since(design))
    if connection.scalar(idle) and is_full(connection, study_id, design):
        return False
    connection.execute(update(Listener).where(unfinished).values(seen_at=now()))
    return True
