"""What a researcher does to one listener."""

from sqlalchemy import select
from sqlalchemy.orm import Session

from app.listening.orm import Listener
from app.platform.errors import NotFoundError
from app.studies.fields import one_line
from app.studies.orm import Study
from engine.core.errors import IsoglossError

MAX_REASON = 300


def find_listener(db: Session, study: Study, pseudonym: str) -> Listener:
    query = select(Listener).filter_by(study_id=study.id, preview=False)
    listener = db.scalar(query.filter_by(pseudonym=one_line(pseudonym).upper()))
    if listener is None:
        raise NotFoundError("The study has no such listener. They may have withdrawn.")
    return listener


def exclude(db: Session, listener: Listener, reason: str) -> None:
    """Flag them, or with no reason take the researcher's flag away. The rules' flags stay."""
    if len(reason) > MAX_REASON:
        raise IsoglossError(f"A reason can have at most {MAX_REASON} characters.")
    listener.excluded_because = one_line(reason).replace("|", "/")
    db.commit()
