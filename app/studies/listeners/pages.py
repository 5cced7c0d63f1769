"""The researcher's pages about a study's listeners and their recruitment."""

from typing import Annotated, Literal

from fastapi import APIRouter, Form, Request, Response

from app.platform.database import find
from app.platform.web.dependencies import Db
from app.platform.web.replies import page, redirect, site
from app.studies.listeners import recruitment
from app.studies.listeners.prolific import CODE_SETTINGS
from app.studies.listeners.quality import summarise_listeners
from app.studies.listeners.service import exclude, find_listener
from app.studies.orm import Study

router = APIRouter(prefix="/studies/{study_id}", include_in_schema=False)


@router.get("/listeners")
def list_listeners(request: Request, db: Db, study_id: int) -> Response:
    study = find(db, Study, study_id)
    context = {"standings": summarise_listeners(db, study), "synthetic": study.synthetic}
    return page(request, "studies/listeners.html", study=study, **context)


@router.post("/listeners/{pseudonym}/exclude")
def exclude_listener(
    db: Db, study_id: int, pseudonym: str, reason: Annotated[str, Form()] = ""
) -> Response:
    exclude(db, find_listener(db, study_id, pseudonym), reason)
    return redirect(f"/studies/{study_id}/listeners#{pseudonym}")


@router.get("/recruitment")
def show_recruitment(request: Request, db: Db, study_id: int) -> Response:
    study = find(db, Study, study_id)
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
def invite(db: Db, study_id: int, count: Annotated[int, Form()]) -> Response:
    recruitment.invite(db, find(db, Study, study_id), count)
    return redirect(f"/studies/{study_id}/recruitment")


@router.post("/invitations/cancel")
def cancel_invitations(
    db: Db, study_id: int, number: Annotated[int | Literal["unused"], Form()]
) -> Response:
    numbers = None if number == "unused" else [number]
    recruitment.cancel_invitations(db, find(db, Study, study_id), numbers)
    return redirect(f"/studies/{study_id}/recruitment#invitation-{number}")
