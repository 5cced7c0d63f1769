"""A study's listeners and invitations through the API."""

from datetime import datetime
from typing import Literal

from fastapi import Request
from pydantic import Field

from app.platform.database import find
from app.platform.web.api import Page, Paging, Reply, api_router
from app.platform.web.dependencies import Db
from app.platform.web.replies import site
from app.studies.design.questions import QuestionReply
from app.studies.listeners import recruitment
from app.studies.listeners.quality import summarise_listeners
from app.studies.listeners.service import MAX_REASON, exclude, find_listener
from app.studies.orm import Study
from app.studies.schemas import Wanted

router = api_router("Studies")


class Exclusion(Wanted):
    reason: str = Field(
        max_length=MAX_REASON, description="Empty takes the flag away.", examples=["Pilot"]
    )


class NewInvitations(Wanted):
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
    """Whether they withdrew or were erased. One who had finished first is still `complete`."""
    listener: str | None
    cancelled: bool
    """Whether its link has been stopped, used or not."""


@router.get("/studies/{study_id}/listeners")
def list_listeners(db: Db, study_id: int, paging: Paging) -> Page[ListenerReply]:
    found = summarise_listeners(db, find(db, Study, study_id))
    return paging.of_list([ListenerReply.model_validate(vars(s.listener) | vars(s)) for s in found])


@router.put("/studies/{study_id}/listeners/{pseudonym}/exclusion", status_code=204)
def exclude_listener(db: Db, study_id: int, pseudonym: str, wanted: Exclusion) -> None:
    """Flag a listener for a reason of your own. Nothing is deleted."""
    exclude(db, find_listener(db, study_id, pseudonym), wanted.reason)


@router.get("/studies/{study_id}/invitations")
def list_invitations(
    request: Request, db: Db, study_id: int, paging: Paging
) -> Page[InvitationReply]:
    found = recruitment.invitations_of(db, find(db, Study, study_id), site(request))
    return paging.of_list([InvitationReply(**invitation) for invitation in found])


@router.post("/studies/{study_id}/invitations", status_code=201)
def invite(
    request: Request, db: Db, study_id: int, wanted: NewInvitations
) -> list[InvitationReply]:
    study = find(db, Study, study_id)
    numbers = {invitation.number for invitation in recruitment.invite(db, study, wanted.count)}
    found = recruitment.invitations_of(db, study, site(request))
    return [InvitationReply(**one) for one in found if one["number"] in numbers]


@router.delete("/studies/{study_id}/invitations/{number}", status_code=204)
def cancel_invitation(db: Db, study_id: int, number: int) -> None:
    """Its link stops working. A listener who has used it keeps their answers and own link."""
    recruitment.cancel_invitations(db, find(db, Study, study_id), [number])


@router.get("/studies/{study_id}/approvals")
def list_approvals(db: Db, study_id: int) -> recruitment.Approvals:
    """The Prolific ids of everyone who finished, for its bulk approval."""
    return recruitment.approvals_of(recruitment.submissions_of(db, find(db, Study, study_id)))
