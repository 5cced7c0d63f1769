"""Entry links and invitations, and the lists used to pay listeners."""

from collections.abc import Collection
from dataclasses import dataclass
from typing import Any

from sqlalchemy import func, select, update
from sqlalchemy.orm import Session

from app.platform.database import lock
from app.platform.refusals import ConflictError, NotFoundError
from app.studies.listeners import prolific
from app.studies.listeners.orm import Invitation, Listener, ProlificSubmission
from app.studies.orm import Study
from engine.core.errors import IsoglossError

MAX_INVITATIONS = 5_000


@dataclass(frozen=True)
class Approvals:
    """Everyone who finished, in the two forms that Prolific's bulk approval takes."""

    participant_ids: list[str]
    """This leaves out listeners who have since been erased."""
    submission_ids: list[str]


def entry_link(study: Study, site: str) -> str | None:
    """The link to hand out or give to Prolific. None for a study by invitations."""
    by = study.design.recruitment.by
    if by == "prolific":
        query = "&".join(name + "={{%" + name + "%}}" for name in prolific.PARAMETERS)
        return f"{site}{study.path}?{query}"
    return site + study.path if by == "link" else None


def invitation_link(study: Study, invitation: Invitation, site: str) -> str:
    return f"{site}{study.path}?invitation={invitation.code}"


def invite(db: Session, study: Study, count: int) -> list[Invitation]:
    lock(db, study)
    if study.design.recruitment.by != "invitations":
        raise ConflictError("This study does not recruit by invitations.")
    existing = db.scalars(select(func.count(Invitation.id)).filter_by(study_id=study.id)).one()
    if not 0 < count <= MAX_INVITATIONS - existing:
        raise IsoglossError(
            f"Make at least one invitation. A study can have {MAX_INVITATIONS:,}, "
            f"and this one has {existing:,}."
        )
    invitations = [Invitation(study_id=study.id, number=existing + n + 1) for n in range(count)]
    db.add_all(invitations)
    db.commit()
    return invitations


def cancel_invitations(db: Session, study: Study, numbers: Collection[int] | None) -> int:
    """Cancel these invitations, or all unused ones if `numbers` is None, and return the count.

    A listener who has started keeps their answers, and can continue in their first browser or by
    their own link.
    """
    lock(db, study)
    query = select(Invitation).filter_by(study_id=study.id)
    invitations = {invitation.number: invitation for invitation in db.scalars(query)}
    if numbers is None:
        numbers = [n for n, invitation in invitations.items() if not invitation.used]
    if unknown := [number for number in numbers if number not in invitations]:
        raise NotFoundError(f"The study has no invitation {unknown[0]}. None was cancelled.")
    chosen = [invitations[number] for number in set(numbers)]
    for invitation in chosen:
        invitation.cancelled = True
        if invitation.listener_id:
            under_way = update(Listener).filter_by(id=invitation.listener_id, status="active")
            db.execute(under_way.values(resume_digest=None))
    db.commit()
    return len(chosen)


def invitations_of(db: Session, study: Study, site: str) -> list[dict[str, Any]]:
    query = select(Invitation, Listener).outerjoin(Listener).order_by(Invitation.number)
    return [
        {
            "number": invitation.number,
            "link": invitation_link(study, invitation, site),
            "status": _invitation_status(invitation, listener),
            "cancelled": invitation.cancelled,
            "erased": invitation.used and listener is None,
            "listener": listener and listener.pseudonym,
        }
        for invitation, listener in db.execute(query.where(Invitation.study_id == study.id))
    ]


def submissions_of(db: Session, study: Study) -> list[dict[str, Any]]:
    """The rows have no exclusion flag, since paying is separate from using the data."""
    codes = study.design.recruitment.codes
    query = select(ProlificSubmission, Listener).outerjoin(Listener).order_by(ProlificSubmission.id)
    rows = []
    for submission, listener in db.execute(query.where(ProlificSubmission.study_id == study.id)):
        outcome = _outcome(submission, listener)
        rows.append(
            {
                "PROLIFIC_PID": submission.prolific_pid,
                "STUDY_ID": submission.prolific_study_id,
                "SESSION_ID": submission.session_id,
                "outcome": outcome,
                "completion_code": codes.get(outcome, ""),
                "erased": listener is None,
                "listener": listener and listener.pseudonym,
                "started_at": listener and listener.consented_at,
                "ended_at": listener and listener.ended_at,
            }
        )
    return rows


def approvals_of(submissions: list[dict[str, Any]]) -> Approvals:
    finished = [row for row in submissions if row["outcome"] == "complete"]
    return Approvals(
        participant_ids=[row["PROLIFIC_PID"] for row in finished if row["PROLIFIC_PID"]],
        submission_ids=[row["SESSION_ID"] for row in finished if row["SESSION_ID"]],
    )


def _invitation_status(invitation: Invitation, listener: Listener | None) -> str:
    if invitation.used:
        return _outcome(invitation, listener)
    return "cancelled" if invitation.cancelled else "unused"


def _outcome(entry: Invitation | ProlificSubmission, listener: Listener | None) -> str:
    """A listener who withdraws after finishing is still owed their payment."""
    if listener:
        return listener.status
    return entry.erased_when if entry.erased_when in ("complete", "screened_out") else "withdrawn"
