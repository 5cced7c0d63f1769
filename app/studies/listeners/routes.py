"""The researcher's API and pages for a study's listeners and their recruitment."""

from datetime import datetime
from typing import Annotated, Literal

from fastapi import APIRouter, Form, Request, Response
from pydantic import BaseModel, Field

from app.platform.web.api import Page, Paging, Reply, api_router
from app.platform.web.dependencies import Db
from app.platform.web.replies import page, redirect, site
from app.studies.dependencies import PathStudy
from app.studies.design.questions import QuestionReply
from app.studies.listeners import recruitment
from app.studies.listeners.judgements import summarise_listeners
from app.studies.listeners.prolific import CODE_SETTINGS
from app.studies.listeners.service import MAX_REASON, exclude, find_listener

api = api_router("Studies")
pages = APIRouter(prefix="/studies/{study_id}", include_in_schema=False)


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


@api.get("/studies/{study_id}/listeners")
def list_listeners(db: Db, study: PathStudy, paging: Paging) -> Page[ListenerReply]:
    rows = (vars(summary.listener) | vars(summary) for summary in summarise_listeners(db, study))
    return paging.of_list([ListenerReply.model_validate(row) for row in rows])


@api.put("/studies/{study_id}/listeners/{pseudonym}/exclusion", status_code=204)
def exclude_listener(db: Db, study: PathStudy, pseudonym: str, body: Exclusion) -> None:
    """Flag a listener for a reason of your own. Nothing is deleted."""
    exclude(db, find_listener(db, study, pseudonym), body.reason)


@api.get("/studies/{study_id}/invitations")
def list_invitations(
    request: Request, db: Db, study: PathStudy, paging: Paging
) -> Page[InvitationReply]:
    invitations = recruitment.invitations_of(db, study, site(request))
    return paging.of_list([InvitationReply(**invitation) for invitation in invitations])


@api.post("/studies/{study_id}/invitations", status_code=201)
def invite(
    request: Request, db: Db, study: PathStudy, body: NewInvitations
) -> list[InvitationReply]:
    numbers = {invitation.number for invitation in recruitment.invite(db, study, body.count)}
    invitations = recruitment.invitations_of(db, study, site(request))
    return [InvitationReply(**row) for row in invitations if row["number"] in numbers]


@api.delete("/studies/{study_id}/invitations/{number}", status_code=204)
def cancel_invitation(db: Db, study: PathStudy, number: int) -> None:
    """Its link stops working. A listener who has used it keeps their answers and own link."""
    recruitment.cancel_invitations(db, study, [number])


@api.get("/studies/{study_id}/approvals")
def list_approvals(db: Db, study: PathStudy) -> recruitment.Approvals:
    """The Prolific ids of everyone who finished, for its bulk approval."""
    return recruitment.approvals_of(recruitment.submissions_of(db, study))


@pages.get("/listeners")
def show_listeners(request: Request, db: Db, study: PathStudy) -> Response:
    context = {"summaries": summarise_listeners(db, study), "synthetic": study.synthetic}
    return page(request, "studies/listeners.html", study=study, **context)


@pages.post("/listeners/{pseudonym}/exclude")
def exclude_by_form(
    db: Db, study: PathStudy, pseudonym: str, reason: Annotated[str, Form()] = ""
) -> Response:
    exclude(db, find_listener(db, study, pseudonym), reason)
    return redirect(f"/studies/{study.id}/listeners#{pseudonym}")


@pages.get("/recruitment")
def show_recruitment(request: Request, db: Db, study: PathStudy) -> Response:
    submissions = recruitment.submissions_of(db, study)
    return page(
        request,
        "studies/recruitment.html",
        study=study,
        synthetic=study.synthetic,
        link=recruitment.entry_link(study, site(request)),
        invitations=recruitment.invitations_of(db, study, site(request)),
        submissions=submissions,
        approvals=recruitment.approvals_of(submissions),
        code_settings=CODE_SETTINGS,
    )


@pages.post("/invitations")
def invite_by_form(db: Db, study: PathStudy, count: Annotated[int, Form()]) -> Response:
    recruitment.invite(db, study, count)
    return redirect(f"/studies/{study.id}/recruitment")


@pages.post("/invitations/cancel")
def cancel_by_form(
    db: Db, study: PathStudy, number: Annotated[int | Literal["unused"], Form()]
) -> Response:
    numbers = None if number == "unused" else [number]
    recruitment.cancel_invitations(db, study, numbers)
    return redirect(f"/studies/{study.id}/recruitment#invitation-{number}")
