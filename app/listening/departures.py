"""What is left of an erased listener: a count for the methods, and an outcome to be paid by."""

from collections import Counter

from sqlalchemy import select, update
from sqlalchemy.orm import Session

from app.listening.orm import Departure, ErasedBy, Invitation, Listener, Submission
from app.listening.tickets import digest


def record_departure(db: Session, listener: Listener, by: ErasedBy) -> None:
    """Call this in the transaction that deletes the listener."""
    if listener.preview:
        return
    db.add(
        Departure(
            study_id=listener.study_id,
            erased_by=by,
            status=listener.status,
            key_digest=listener.key_digest,
            resume_digest=listener.resume_digest,
        )
    )
    theirs, outcome = {"listener_id": listener.id}, {"erased_when": listener.status}
    db.execute(update(Invitation).filter_by(**theirs).values(outcome))
    no_ids = {"prolific_pid": "", "prolific_study_id": ""}
    db.execute(update(Submission).filter_by(**theirs).values(outcome | no_ids))


def departure_with(db: Session, study_id: int, key: str) -> Departure | None:
    theirs = (Departure.key_digest == digest(key)) | (Departure.resume_digest == digest(key))
    return db.scalar(select(Departure).filter_by(study_id=study_id).where(theirs).limit(1))


def count_departures(db: Session, study_id: int) -> Counter[ErasedBy]:
    """A study's erased listeners, by who erased them."""
    return Counter(db.scalars(select(Departure.erased_by).filter_by(study_id=study_id)))
