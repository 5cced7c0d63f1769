"""The researcher's pages about a study's listeners and their recruitment."""

from typing import Annotated, Literal

from fastapi import APIRouter, Form, Request, Response

from app.platform.web.dependencies import Db
from app.platform.web.replies import page, redirect, site
from app.studies.dependencies import PathStudy
from app.studies.listeners import recruitment
from app.studies.listeners.judgements import summarise_listeners
from app.studies.listeners.prolific import CODE_SETTINGS
from app.studies.listeners.service import exclude, find_listener

router = APIRouter(prefix="/studies/{study_id}", include_in_schema=False)


@router.get("/listeners")
def list_listeners(request: Request, db: Db, study: PathStudy) -> Response:
    context = {"summaries": summarise_listeners(db, study), "synthetic": study.synthetic}
    return page(request, "studies/listeners.html", study=study, **context)


@router.post("/listeners/{pseudonym}/exclude")
def exclude_listener(
    db: Db, study: PathStudy, pseudonym: str, reason: Annotated[str, Form()] = ""
) -> Response:
    exclude(db, find_listener(db, study, pseudonym), reason)
    return redirect(f"/studies/{study.id}/listeners#{pseudonym}")


@router.get("/recruitment")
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


@router.post("/invitations")
def invite(db: Db, study: PathStudy, count: Annotated[int, Form()]) -> Response:
    recruitment.invite(db, study, count)
    return redirect(f"/studies/{study.id}/recruitment")


@router.post("/invitations/cancel")
def cancel_invitations(
    db: Db, study: PathStudy, number: Annotated[int | Literal["unused"], Form()]
) -> Response:
    numbers = None if number == "unused" else [number]
    recruitment.cancel_invitations(db, study, numbers)
    return redirect(f"/studies/{study.id}/recruitment#invitation-{number}")
