"""A study's listeners and invitations through the API."""

from datetime import datetime
from typing import Literal

from fastapi import Request
from pydantic import BaseModel, Field

from app.platform.web.api import Page, Paging, Reply, api_router
from app.platform.web.dependencies import Db
from app.platform.web.replies import site
from app.studies.dependencies import PathStudy
from app.studies.design.questions import QuestionReply
from app.studies.listeners import recruitment
from app.studies.listeners.judgements import summarise_listeners
from app.studies.listeners.service import MAX_REASON, exclude, find_listener

router = api_router("Studies")


class Exclusion(BaseModel, extra="forbid"):
    reason: str = Field(
        max_length=MAX_REASON, description="An empty reason removes the flag.", examples=["Pilot"]
    )


class NewInvitations(BaseModel, extra="forbid"):
    count: int = Field(ge=1, le=recruitment.MAX_INVITATIONS, examples=[20])


class ListenerReply(Reply):
    pseudonym: str = Field(examples=["L-7KQ2M9XWD4"])
    status: Literal["active", "idle", "complete", "screened_out"]
    condition: str = Field(examples=["practice"])
    about: dict[str, QuestionReply] | None = Field(examples=[{"age": 34}])
    headphones: Literal["passed", "failed"] | None
    judged: int = Field(examples=[20])
    unheard: int
    checks: int
    checks_missed: int
    median_seconds: float | None = Field(examples=[21.4])
    exclusions: list[str] = Field(examples=[["missed 2 of 2 attention checks"]])
    consented_at: datetime
    ended_at: datetime | None


class InvitationReply(Reply):
    number: int = Field(examples=[1])
    link: str
    status: Literal["unused", "cancelled", "active", "complete", "screened_out", "withdrawn"]
    erased: bool
    """Whether they withdrew or were erased. A listener who finished first is still `complete`."""
    listener: str | None
    cancelled: bool
    """Whether its link has been cancelled. A used invitation can be cancelled too."""


@router.get("/studies/{study_id}/listeners")
def list_listeners(db: Db, study: PathStudy, paging: Paging) -> Page[ListenerReply]:
    rows = (vars(summary.listener) | vars(summary) for summary in summarise_listeners(db, study))
    return paging.of_list([ListenerReply.model_validate(row) for row in rows])


@router.put("/studies/{study_id}/listeners/{pseudonym}/exclusion", status_code=204)
def exclude_listener(db: Db, study: PathStudy, pseudonym: str, body: Exclusion) -> None:
    """Flag a listener for a reason of your own. Nothing is deleted."""
    exclude(db, find_listener(db, study, pseudonym), body.reason)


@router.get("/studies/{study_id}/invitations")
def list_invitations(
    request: Request, db: Db, study: PathStudy, paging: Paging
) -> Page[InvitationReply]:
    invitations = recruitment.invitations_of(db, study, site(request))
    return paging.of_list([InvitationReply(**invitation) for invitation in invitations])


@router.post("/studies/{study_id}/invitations", status_code=201)
def invite(
    request: Request, db: Db, study: PathStudy, body: NewInvitations
) -> list[InvitationReply]:
    numbers = {invitation.number for invitation in recruitment.invite(db, study, body.count)}
    invitations = recruitment.invitations_of(db, study, site(request))
    return [InvitationReply(**row) for row in invitations if row["number"] in numbers]


@router.delete("/studies/{study_id}/invitations/{number}", status_code=204)
def cancel_invitation(db: Db, study: PathStudy, number: int) -> None:
    """Its link stops working. A listener who has used it keeps their answers and own link."""
    recruitment.cancel_invitations(db, study, [number])


@router.get("/studies/{study_id}/approvals")
def list_approvals(db: Db, study: PathStudy) -> recruitment.Approvals:
    """The Prolific ids of everyone who finished, for its bulk approval."""
    return recruitment.approvals_of(recruitment.submissions_of(db, study))
