"""Pages for previewing, opening, watching, closing and deleting a study."""

from collections import Counter
from typing import Any

from fastapi import APIRouter, Request, Response
from sqlalchemy import func, select
from sqlalchemy.orm import Session

from app.listening.entry import PREVIEW, minutes_to_finish
from app.listening.orm import Listener
from app.listening.visit import remember
from app.platform.database import find
from app.platform.names import shown_name
from app.platform.settings import Settings
from app.platform.web.dependencies import AppSettings, Db
from app.platform.web.replies import page, see, site
from app.studies import (
    api,
    design_routes,
    editor_routes,
    erasure,
    export_api,
    listener_api,
    listener_routes,
    service,
)
from app.studies.clips import plan_for
from app.studies.files import DesignError
from app.studies.jobs import begin_opening
from app.studies.orm import Study
from app.studies.previews import begin_preview
from app.studies.recruitment import entry_link
from app.studies.watching import progress_of
from engine.core.errors import IsoglossError

pages = APIRouter(prefix="/studies", include_in_schema=False)


@pages.get("")
def list_studies(request: Request, db: Db) -> Response:
    studies = db.scalars(select(Study).order_by(Study.id.desc())).all()
    done = select(Listener.study_id, func.count()).filter_by(status="complete", preview=False)
    finished = dict(db.execute(done.group_by(Listener.study_id)).all())
    return page(request, "studies/list.html", studies=studies, finished=finished)


@pages.get("/{study_id}")
def show_study(request: Request, db: Db, settings: AppSettings, study_id: int) -> Response:
    study = find(db, Study, study_id)
    shared = {"study": study, "synthetic": study.synthetic}
    if study.status == "draft":
        return page(request, "studies/draft.html", **shared, **_outlook(db, settings, study))
    return page(
        request,
        "studies/study.html",
        **shared,
        link=entry_link(study, site(request)),
        going=progress_of(db, study),
        minutes_left=minutes_to_finish(study),
    )


def _outlook(db: Session, settings: Settings, study: Study) -> dict[str, Any]:
    """What opening the draft would make, or why the corpus no longer allows it."""
    try:
        plan = plan_for(db, settings, study, study.design)
    except DesignError as error:
        return {"plan": None, "error": error.for_pages}
    except IsoglossError as error:
        return {"plan": None, "error": str(error)}
    roles = Counter((source.label, role) for source, role in plan.roles.items())
    return {"plan": plan, "roles": roles, "error": None}


@pages.post("/{study_id}/preview")
def preview_study(request: Request, db: Db, settings: AppSettings, study_id: int) -> Response:
    study = find(db, Study, study_id)
    home = study.path + PREVIEW
    return remember(request, see(home), home, begin_preview(db, settings, study))


@pages.post("/{study_id}/open")
def open_study(db: Db, settings: AppSettings, study_id: int) -> Response:
    begin_opening(db, settings, find(db, Study, study_id))
    return see(f"/studies/{study_id}")


@pages.post("/{study_id}/close")
def close_study(db: Db, study_id: int) -> Response:
    service.close(db, find(db, Study, study_id))
    return see(f"/studies/{study_id}")


@pages.get("/{study_id}/delete")
def confirm_deletion(request: Request, db: Db, study_id: int) -> Response:
    study = find(db, Study, study_id)
    return page(
        request,
        "confirm.html",
        question=f"Delete the study “{shown_name(study)}”?",
        goes=erasure.what_goes(db, study),
        stays=["The corpus and its experiments."],
        button="Delete the study",
        back=f"/studies/{study.id}",
        synthetic=study.synthetic,
    )


@pages.post("/{study_id}/delete")
def delete_study(db: Db, settings: AppSettings, study_id: int) -> Response:
    erasure.delete_study(db, settings, find(db, Study, study_id))
    return see("/studies")


router = APIRouter()
for part in (
    design_routes.router,
    editor_routes.router,
    pages,
    listener_routes.router,
    api.router,
    listener_api.router,
    export_api.router,
):
    router.include_router(part)
