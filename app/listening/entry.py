"""Admitting a listener, by an open link, an invitation or Prolific, and knowing them again."""

from sqlalchemy import select
from sqlalchemy.orm import Session

from app.listening import capacity, checks
from app.listening.tickets import ID, Ticket, TurnedAwayError, digest, resume_key
from app.platform.database import lock, now
from app.platform.refusals import NotFoundError
from app.studies.listeners.orm import Invitation, Listener, ProlificSubmission
from app.studies.orm import Study

COOKIE = "isogloss_listener"
PREVIEW = "-preview"
"""After a study's link, so that a researcher's preview has a cookie of its own."""


def study_at(db: Session, link: str) -> Study:
    query = select(Study).filter_by(link=link.removesuffix(PREVIEW))
    if study := ID.fullmatch(link) and db.scalar(query):
        return study
    raise NotFoundError("There is no study at this address. Check that the link is complete.")


def listener_with(db: Session, study: Study, key: str, preview: bool) -> Listener | None:
    query = select(Listener).filter_by(study_id=study.id, preview=preview)
    return db.scalar(query.where(Listener.opened_by(digest(key))))


def came_with(db: Session, study: Study, listener: Listener, ticket: Ticket) -> bool:
    """Whether this is their invitation, or their account on Prolific under any submission."""
    if invitation := _invitation(db, study, ticket):
        return invitation.listener_id == listener.id
    person = db.scalar(select(ProlificSubmission.prolific_pid).filter_by(listener_id=listener.id))
    return ticket.prolific is not None and ticket.prolific[0] == person


def resume_invited(db: Session, study: Study, ticket: Ticket) -> str | None:
    """A key with which another browser can carry on, if the invitation's listener is under way."""
    invitation = _invitation(db, study, ticket)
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
    """Whether the link could be that of an erased listener, who can no longer be matched to it."""
    if ticket.prolific:
        return ticket.needs_cookie
    invitation = _invitation(db, study, ticket)
    return invitation is not None and invitation.used and invitation.listener_id is None


def check_admission(db: Session, study: Study, ticket: Ticket | None) -> None:
    """Raise unless someone new may start."""
    if ticket and ticket.prolific:
        person, _, session = ticket.prolific
        same = (ProlificSubmission.prolific_pid == person) | (
            ProlificSubmission.session_id == (session or "-")
        )
        if db.scalar(
            select(ProlificSubmission.id).filter_by(study_id=study.id).where(same).limit(1)
        ):
            raise TurnedAwayError("taken_part")
    elif ticket:
        if (invitation := _invitation(db, study, ticket)) is None:
            raise TurnedAwayError("unknown_link")
        if invitation.cancelled or invitation.used:
            raise TurnedAwayError("cancelled" if invitation.cancelled else "used")
    if study.status != "open":
        raise TurnedAwayError(study.status)
    if ticket is None and study.design.recruitment.by != "link":
        raise TurnedAwayError("no_ticket")
    if capacity.is_full(db.connection(), study.id, study.design):
        raise TurnedAwayError("full")


def consent(db: Session, study: Study, key: str, ticket: Ticket | None, preview: bool) -> None:
    """Store a new listener. Nothing is stored before this, and doing it twice stores one."""
    lock(db, study)
    listener = listener_with(db, study, key, preview)
    if listener is None:
        if preview:
            raise TurnedAwayError("preview_over")
        check_admission(db, study, ticket)
        listener = Listener(study_id=study.id, key_digest=digest(key))
        db.add(listener)
        db.flush()
        if ticket:
            _spend(db, study, ticket, listener)
    if listener.consented_at is None:
        listener.consented_at = now()
        checks.begin(db, listener, study.design)
    db.commit()


def _invitation(db: Session, study: Study, ticket: Ticket) -> Invitation | None:
    if not ID.fullmatch(ticket.invitation or ""):
        return None
    return db.scalar(select(Invitation).filter_by(study_id=study.id, code=ticket.invitation))


def _spend(db: Session, study: Study, ticket: Ticket, listener: Listener) -> None:
    if invitation := _invitation(db, study, ticket):
        invitation.used, invitation.listener_id = True, listener.id
    if ticket.prolific:
        ids = zip(("prolific_pid", "prolific_study_id", "session_id"), ticket.prolific, strict=True)
        db.add(ProlificSubmission(study_id=study.id, listener_id=listener.id, **dict(ids)))
