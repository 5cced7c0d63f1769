"""The researcher's pages that list, show, open and close studies."""

from collections import Counter
from typing import Any

from fastapi import APIRouter, Request, Response
from sqlalchemy import func, select
from sqlalchemy.orm import Session

from app.platform.settings import Settings
from app.platform.web.dependencies import AppSettings, Db
from app.platform.web.replies import page, redirect, site
from app.studies import api, design_routes, editor_routes, export_api, service
from app.studies.clips import plan_for
from app.studies.dependencies import PathStudy
from app.studies.design.files import DesignError
from app.studies.jobs import begin_opening
from app.studies.listeners import routes as listeners
from app.studies.listeners.orm import Listener
from app.studies.listeners.progress import progress_of
from app.studies.listeners.recruitment import entry_link
from app.studies.listeners.service import minutes_to_finish
from app.studies.orm import Study
from engine.core.errors import IsoglossError

pages = APIRouter(prefix="/studies", include_in_schema=False)


@pages.get("")
def list_studies(request: Request, db: Db) -> Response:
    studies = db.scalars(select(Study).order_by(Study.id.desc())).all()
    counts = select(Listener.study_id, func.count()).filter_by(status="complete", preview=False)
    finished = dict(db.execute(counts.group_by(Listener.study_id)).all())
    return page(request, "studies/list.html", studies=studies, finished=finished)


@pages.get("/{study_id}")
def show_study(request: Request, db: Db, settings: AppSettings, study: PathStudy) -> Response:
    shared = {"study": study, "synthetic": study.synthetic}
    if study.status == "draft":
        return page(request, "studies/draft.html", **shared, **_plan_context(db, settings, study))
    return page(
        request,
        "studies/study.html",
        **shared,
        link=entry_link(study, site(request)),
        progress=progress_of(db, study),
        minutes_left=minutes_to_finish(study),
    )


def _plan_context(db: Session, settings: Settings, study: Study) -> dict[str, Any]:
    """The clips that opening the draft would make, or why the corpus no longer allows it."""
    try:
        plan = plan_for(db, settings, study, study.design)
    except DesignError as error:
        return {"plan": None, "error": error.for_pages}
    except IsoglossError as error:
        return {"plan": None, "error": str(error)}
    roles = Counter((candidate.label, role) for candidate, role in plan.roles.items())
    return {"plan": plan, "roles": roles, "error": None}


@pages.post("/{study_id}/open")
def open_study(db: Db, study: PathStudy) -> Response:
    begin_opening(db, study)
    return redirect(f"/studies/{study.id}")


@pages.post("/{study_id}/close")
def close_study(db: Db, study: PathStudy) -> Response:
    service.close(db, study)
    return redirect(f"/studies/{study.id}")


router = APIRouter()
for part in (design_routes.router, editor_routes.router, pages, listeners.pages):
    router.include_router(part)
for part in (api.router, listeners.api, export_api.router):
    router.include_router(part)
