"""Erasing a listener, a study's Prolific ids, or a whole study."""

from functools import partial

from sqlalchemy import ColumnElement, delete, func, select, update
from sqlalchemy.orm import Session

from app.comparison.orm import OutsideSystem
from app.comparison.uploads.erasure import RowRemoval, affected_comparisons, erase_from_comparisons
from app.comparison.uploads.row_removal import without_listeners
from app.platform import storage
from app.platform.database import commit_erasure, lock, locking
from app.platform.jobs.service import cancel
from app.platform.refusals import ConflictError
from app.platform.settings import Settings
from app.studies.listeners.orm import (
    Answer,
    ErasedBy,
    ErasedListener,
    Invitation,
    Listener,
    ProlificSubmission,
    Trial,
    real_listeners,
)
from app.studies.listeners.tally import Tally
from app.studies.orm import StoredClip, Study, new_secret
from app.workflows.ledger import kinds
from app.workflows.ledger.entries import record
from engine.core.wording import counted


def erase_listener(db: Session, listener: Listener, *, by: ErasedBy) -> None:
    """Erase a listener's answers and replies, also from uploaded tables. Repeating it is harmless.

    Their invitation or Prolific submission keeps its outcome, so that they can be paid.
    """
    with storage.erasing(db) as erasure:
        erase_from_comparisons(db, erasure, partial(without_listeners, [listener.pseudonym]))
        tally = Tally(db.connection(), listener.study_id)
        if db.scalar(locking(Listener).filter_by(id=listener.id).returning(Listener.id)):
            db.refresh(listener)
            record(db, kinds.LISTENER, listener, by=by, status=listener.status)
            _keep_outcome(db, listener, by)
            tally.remove(listener.id)
            tally.save()
            db.execute(delete(Listener).filter_by(id=listener.id))


def erase_listeners_from_uploads(
    db: Session, erasure: storage.Erasure, studies: ColumnElement[bool]
) -> None:
    """Needed before deleting studies, since their listeners could not withdraw afterwards."""
    erase_from_comparisons(db, erasure, without_listeners_of(db, studies))


def without_listeners_of(db: Session, studies: ColumnElement[bool]) -> RowRemoval:
    pseudonyms = select(Listener.pseudonym).join(Study).where(studies, ~Listener.preview)
    return partial(without_listeners, db.scalars(pseudonyms).all())


def require_not_open(study: Study) -> None:
    if study.status == "open":
        raise ConflictError("Close the study first. Without the ids, anyone could take it again.")


def erase_prolific_ids(db: Session, study: Study) -> None:
    """Also replace the study's secret, with which Prolific's own list could identify listeners."""
    lock(db, study)
    require_not_open(study)
    record(db, kinds.PROLIFIC_IDS, study)
    study.secret = new_secret()
    db.execute(delete(ProlificSubmission).filter_by(study_id=study.id))
    commit_erasure(db)


def describe_deletion(db: Session, study: Study) -> list[str]:
    """What deleting the study removes, for the researcher to confirm."""
    real = real_listeners(study.id)
    judged = (Trial.block == "test") & (Trial.kind == "clip") & Answer.answer.is_not(None)
    counts = {
        "listener": select(Listener.id).where(real),
        "judgement": select(Answer.trial_id).join(Trial).join(Listener).where(real, judged),
        "clip": select(StoredClip.id).where(
            StoredClip.study_id == study.id, StoredClip.file.is_not(None)
        ),
        "outside system": select(OutsideSystem.id).filter_by(study_id=study.id),
        "invitation": select(Invitation.id).filter_by(study_id=study.id),
        "Prolific submission": select(ProlificSubmission.id).filter_by(study_id=study.id),
    }
    lines = ["The design, the listeners' link and the comparison"]
    for noun, query in counts.items():
        if count := db.scalar(select(func.count()).select_from(query.subquery())):
            lines.append(counted(count, noun))
    uploaded = affected_comparisons(db, without_listeners_of(db, Study.id == study.id))
    return lines + uploaded.described("The listeners’")


def delete_study(db: Session, settings: Settings, study: Study) -> None:
    with storage.erasing(db) as erasure:
        erase_listeners_from_uploads(db, erasure, Study.id == study.id)
        if study.job:
            cancel(db, study.job)
        folder = db.scalars(delete(Study).filter_by(id=study.id).returning(Study.folder))
        erasure.remove(folder, even_if_full=True)


def _keep_outcome(db: Session, listener: Listener, by: ErasedBy) -> None:
    """Keep a count and the listener's outcome. Call this in the transaction that deletes them."""
    if listener.preview:
        return
    db.add(
        ErasedListener(
            study_id=listener.study_id,
            erased_by=by,
            status=listener.status,
            key_digest=listener.key_digest,
            resume_digest=listener.resume_digest,
        )
    )
    of_listener, outcome = {"listener_id": listener.id}, {"erased_when": listener.status}
    db.execute(update(Invitation).filter_by(**of_listener).values(outcome))
    no_ids = {"prolific_pid": "", "prolific_study_id": ""}
    db.execute(update(ProlificSubmission).filter_by(**of_listener).values(outcome | no_ids))
