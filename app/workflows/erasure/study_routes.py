"""The pages and API routes that erase a listener, a study's Prolific ids, or a whole study."""

from functools import partial

from fastapi import APIRouter, Request, Response

from app.comparison.uploads.erasure import affected_comparisons
from app.comparison.uploads.row_removal import without_listeners
from app.platform.display_names import shown_name
from app.platform.web.api import api_router
from app.platform.web.dependencies import AppSettings, Db
from app.platform.web.replies import page, redirect
from app.studies.dependencies import PathStudy
from app.studies.listeners.service import find_listener
from app.workflows.erasure import studies

pages = APIRouter(prefix="/studies/{study_id}", include_in_schema=False)
api = api_router("Studies")


@pages.get("/listeners/{pseudonym}/erase")
def confirm_erasing_listener(
    request: Request, db: Db, study: PathStudy, pseudonym: str
) -> Response:
    listener = find_listener(db, study, pseudonym)
    uploaded = affected_comparisons(db, partial(without_listeners, [listener.pseudonym]))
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
        back=f"/studies/{study.id}/listeners",
    )


@api.delete("/studies/{study_id}/listeners/{pseudonym}", status_code=204)
def erase_listener(db: Db, study: PathStudy, pseudonym: str) -> None:
    """Erase all of a listener's data, as their own withdrawal does."""
    studies.erase_listener(db, find_listener(db, study, pseudonym), by="researcher")


@pages.post("/listeners/{pseudonym}/erase")
def erase_listener_by_form(db: Db, study: PathStudy, pseudonym: str) -> Response:
    erase_listener(db, study, pseudonym)
    return redirect(f"/studies/{study.id}/listeners")


@pages.get("/prolific/erase")
def confirm_erasing_prolific_ids(request: Request, study: PathStudy) -> Response:
    studies.require_not_open(study)
    return page(
        request,
        "confirm.html",
        question="Erase the Prolific ids?",
        goes=["The list that ties listeners to Prolific, so pay everyone first."],
        stays=["All answers, under their pseudonyms. Listeners can withdraw by their own link."],
        button="Erase the ids",
        back=f"/studies/{study.id}/recruitment",
    )


@pages.post("/prolific/erase")
def erase_prolific_ids(db: Db, study: PathStudy) -> Response:
    studies.erase_prolific_ids(db, study)
    return redirect(f"/studies/{study.id}/recruitment")


@pages.get("/delete")
def confirm_deleting_study(request: Request, db: Db, study: PathStudy) -> Response:
    return page(
        request,
        "confirm.html",
        question=f"Delete the study “{shown_name(study)}”?",
        goes=studies.describe_deletion(db, study),
        stays=["The corpus and its experiments."],
        button="Delete the study",
        back=f"/studies/{study.id}",
        synthetic=study.synthetic,
    )


@api.delete("/studies/{study_id}", status_code=204)
def delete_study(db: Db, settings: AppSettings, study: PathStudy) -> None:
    """This also deletes its clips, scores, listeners, judgements, invitations and Prolific ids."""
    studies.delete_study(db, settings, study)


@pages.post("/delete")
def delete_study_by_form(db: Db, settings: AppSettings, study: PathStudy) -> Response:
    delete_study(db, settings, study)
    return redirect("/studies")


router = APIRouter()
router.include_router(pages)
router.include_router(api)
