"""The dashboards of studies and of uploaded tables, and the page of a study's outside systems."""

from typing import Annotated

from fastapi import APIRouter, Form, Query, Request, Response, UploadFile
from fastapi.responses import FileResponse, PlainTextResponse

from app.comparison import api, outside, upload_routes, views
from app.comparison.api import FilterQuery
from app.comparison.jobs import begin_scoring
from app.comparison.orm import StoredComparison
from app.comparison.schemas import Selection
from app.comparison.uploads import stored
from app.comparison.uploads.pending import MAX_MB
from app.experiments.orm import Experiment
from app.platform.database import find
from app.platform.display_names import shown_name
from app.platform.refusals import NotFoundError
from app.platform.web.dependencies import AppSettings, Db
from app.platform.web.replies import page, redirect
from app.platform.web.report_runner import Reports
from app.studies.clips import clip_path
from app.studies.dependencies import PathStudy
from app.studies.orm import StoredClip, Study
from engine.core.errors import IsoglossError

pages = APIRouter(include_in_schema=False)


@pages.get("/comparisons/{number}")
async def show_upload(reports: Reports, number: int, filters: FilterQuery) -> Response:
    return await reports.page("comparison/upload.html", views.upload_dashboard, number, filters)


@pages.get("/comparisons/{number}/delete")
def confirm_deleting(request: Request, db: Db, number: int) -> Response:
    return page(
        request,
        "confirm.html",
        question=f"Delete {shown_name(find(db, StoredComparison, number))}?",
        goes=["The uploaded tables of judgements and scores, and their comparison"],
        button="Delete the comparison",
        back=f"/comparisons/{number}",
    )


@pages.post("/comparisons/{number}/delete")
def delete_comparison(db: Db, settings: AppSettings, number: int) -> Response:
    stored.delete_upload(db, settings, find(db, StoredComparison, number))
    return redirect("/comparisons")


@pages.get("/studies/{number}/comparison")
async def show_study(reports: Reports, number: int, filters: FilterQuery) -> Response:
    return await reports.page("comparison/study.html", views.study_dashboard, number, filters)


@pages.get("/studies/{number}/comparison/version")
def study_version(db: Db, number: int) -> Response:
    return PlainTextResponse(views.data_version(db, find(db, Study, number)))


@pages.post("/studies/{number}/comparison/score")
def score_clips(db: Db, number: int, experiment: Annotated[int, Form()]) -> Response:
    begin_scoring(db, find(db, Study, number), find(db, Experiment, experiment))
    db.commit()
    return redirect(f"/studies/{number}/comparison?experiment={experiment}")


@pages.get("/studies/{number}/comparison/sounds/{clip_id}")
def play_clip(db: Db, settings: AppSettings, number: int, clip_id: int) -> Response:
    if (clip := find(db, StoredClip, clip_id)).study_id != number:
        raise NotFoundError(f"This study has no clip {clip_id}.")
    return FileResponse(clip_path(settings, clip), media_type="audio/wav")


@pages.get("/studies/{study_id}/outside-systems")
def show_outside_systems(request: Request, db: Db, study: PathStudy) -> Response:
    return _outside_page(request, db, study)


@pages.post("/studies/{study_id}/outside-systems")
@api.takes_tables
def add_outside_by_form(
    request: Request, db: Db, reports: Reports, study: PathStudy, scores: UploadFile
) -> Response:
    try:
        added = api.add_outside_systems(db, reports, study, scores)
    except IsoglossError as error:
        db.rollback()
        return _outside_page(request, db, study, 422, error=str(error))
    return _outside_page(request, db, study, added=added)


@pages.post("/studies/{study_id}/outside-systems/{system_id}/remove")
def remove_outside_by_form(db: Db, study: PathStudy, system_id: int) -> Response:
    outside.remove_system(db, study, system_id)
    return redirect(f"/studies/{study.id}/outside-systems")


def _outside_page(
    request: Request, db: Db, study: PathStudy, status: int = 200, **outcome: object
) -> Response:
    context = {"study": study, "systems": outside.list_systems(db, study), "max_mb": MAX_MB}
    context |= {"synthetic": study.synthetic, "added": None, "error": None} | outcome
    return page(request, "comparison/outside.html", status, **context)


def _add_parts(prefix: str, compare: views.Compare) -> None:
    """Add the routes that the dashboards of studies and of uploads have in common."""

    @pages.get(prefix + "/figures")
    async def figures(reports: Reports, number: int, filters: FilterQuery) -> Response:
        return await reports.page(
            "comparison/figures.html", views.figures_part, compare, number, filters
        )

    @pages.get(prefix + "/clips")
    async def clips(
        reports: Reports, number: int, chosen: Annotated[Selection, Query()]
    ) -> Response:
        return await reports.page(
            "comparison/clips.html", views.clips_part, compare, number, chosen
        )

    @pages.get(prefix + "/{name}")
    async def file(reports: Reports, number: int, name: str, filters: FilterQuery) -> Response:
        return await reports.named_file(views.download_file, compare, number, filters, name)


_add_parts("/studies/{number}/comparison", views.compare_study)
_add_parts("/comparisons/{number}", views.compare_upload)

router = APIRouter()
for part in (upload_routes.router, pages, api.router):
    router.include_router(part)
