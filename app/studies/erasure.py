"""Erasing a listener, the Prolific ids or a whole study."""

from sqlalchemy import delete, func, select
from sqlalchemy.orm import Session

from app import folders
from app.database import commit_erasure, lock
from app.errors import ConflictError
from app.jobs.service import cancel
from app.listening.departures import record_departure
from app.listening.tables import (
    Answer,
    ErasedBy,
    Invitation,
    Listener,
    Submission,
    Trial,
    real_listeners,
)
from app.pages import counted
from app.settings import Settings
from app.studies.tables import Clip, Study, new_secret


def erase_listener(db: Session, listener: Listener, *, by: ErasedBy) -> None:
    """Their answers and replies go. Their invitation or submission keeps its outcome, for pay."""
    record_departure(db, listener, by)
    if db.scalar(delete(Listener).filter_by(id=listener.id).returning(Listener.id)):
        commit_erasure(db)
    else:
        db.rollback()


def require_not_open(study: Study) -> None:
    if study.status == "open":
        raise ConflictError("Close the study first. Without the ids, anyone could take it again.")


def erase_prolific_ids(db: Session, study: Study) -> None:
    """The study's secret goes too, since with it Prolific's own list would find each listener."""
    lock(db, study)
    require_not_open(study)
    study.secret = new_secret()
    db.execute(delete(Submission).filter_by(study_id=study.id))
    commit_erasure(db)


def what_goes(db: Session, study: Study) -> list[str]:
    """In words, for the researcher who is about to delete the study."""
    real = real_listeners(study.id)
    heard = (Trial.block == "test") & (Trial.kind == "clip") & Answer.answer.is_not(None)
    counts = {
        "listener": select(Listener.id).where(real),
        "judgement": select(Answer.trial_id).join(Trial).join(Listener).where(real, heard),
        "clip": select(Clip.id).where(Clip.study_id == study.id, Clip.file.is_not(None)),
        "invitation": select(Invitation.id).filter_by(study_id=study.id),
        "Prolific submission": select(Submission.id).filter_by(study_id=study.id),
    }
    goes = ["The design, the listeners' link and the comparison"]
    for noun, query in counts.items():
        if count := db.scalar(select(func.count()).select_from(query.subquery())):
            goes.append(counted(count, noun))
    return goes


def delete_study(db: Session, settings: Settings, study: Study) -> None:
    if study.job:
        cancel(db, study.job)
    folder = db.scalar(delete(Study).filter_by(id=study.id).returning(Study.folder))
    folders.commit_and_remove(db, settings, [folder])
