"""The researcher's pages about a study's listeners and their recruitment."""

from functools import partial
from typing import Annotated, Literal

from fastapi import APIRouter, Form, Request, Response

from app.comparison.erasure import comparisons_reached
from app.comparison.striking import without_listeners
from app.listening.prolific import CODE_SETTINGS
from app.platform.database import find
from app.platform.web.dependencies import Db
from app.platform.web.replies import page, see, site
from app.studies import erasure, recruitment
from app.studies.listeners import exclude, find_listener
from app.studies.orm import Study
from app.studies.quality import standings

router = APIRouter(prefix="/studies/{study_id}", include_in_schema=False)


@router.get("/listeners")
def list_listeners(request: Request, db: Db, study_id: int) -> Response:
    study = find(db, Study, study_id)
    context = {"standings": standings(db, study), "synthetic": study.synthetic}
    return page(request, "studies/listeners.html", study=study, **context)


@router.post("/listeners/{pseudonym}/exclude")
def exclude_listener(
    db: Db, study_id: int, pseudonym: str, reason: Annotated[str, Form()] = ""
) -> Response:
    exclude(db, find_listener(db, find(db, Study, study_id), pseudonym), reason)
    return see(f"/studies/{study_id}/listeners#{pseudonym}")


@router.get("/listeners/{pseudonym}/erase")
def confirm_erasure(request: Request, db: Db, study_id: int, pseudonym: str) -> Response:
    listener = find_listener(db, find(db, Study, study_id), pseudonym)
    uploaded = comparisons_reached(db, partial(without_listeners, [listener.pseudonym]))
    return page(
        request,
        "confirm.html",
        question=f"Erase the listener {listener.pseudonym}?",
        goes=[
            "All their answers, their replies to the questionnaire, and any Prolific ID.",
            *(f"{line}." for line in uploaded.described("Their")),
        ],
        stays=["The count of erased listeners, and the outcome of any invitation or submission."],
        button="Erase the listener",
        back=f"/studies/{study_id}/listeners",
    )


@router.post("/listeners/{pseudonym}/erase")
def erase_listener(db: Db, study_id: int, pseudonym: str) -> Response:
    erasure.erase_listener(
        db, find_listener(db, find(db, Study, study_id), pseudonym), by="researcher"
    )
    return see(f"/studies/{study_id}/listeners")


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
    return see(f"/studies/{study_id}/recruitment")


@router.post("/invitations/cancel")
def cancel_invitations(
    db: Db, study_id: int, number: Annotated[int | Literal["unused"], Form()]
) -> Response:
    numbers = None if number == "unused" else [number]
    recruitment.cancel_invitations(db, find(db, Study, study_id), numbers)
    return see(f"/studies/{study_id}/recruitment#invitation-{number}")


@router.get("/prolific/erase")
def confirm_erasing_ids(request: Request, db: Db, study_id: int) -> Response:
    erasure.require_not_open(find(db, Study, study_id))
    return page(
        request,
        "confirm.html",
        question="Erase the Prolific ids?",
        goes=["The list that ties listeners to Prolific, so pay everyone first."],
        stays=["All answers, under their pseudonyms. Listeners can withdraw by their own link."],
        button="Erase the ids",
        back=f"/studies/{study_id}/recruitment",
    )


@router.post("/prolific/erase")
def erase_ids(db: Db, study_id: int) -> Response:
    erasure.erase_prolific_ids(db, find(db, Study, study_id))
    return see(f"/studies/{study_id}/recruitment")
