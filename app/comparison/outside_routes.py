"""The page and the API routes that add, list and remove a study's outside systems."""

from pathlib import Path
from tempfile import TemporaryDirectory

from anyio import from_thread
from fastapi import APIRouter, Request, Response, UploadFile

from app.comparison import outside
from app.comparison.api import takes_tables
from app.comparison.outside import AddedSystemsReply, OutsideSystemReply
from app.comparison.uploads.pending import MAX_MB, safe_file_name, save_upload
from app.platform.web.api import Page, Paging, api_router
from app.platform.web.dependencies import Db
from app.platform.web.replies import page, redirect
from app.platform.web.report_runner import Reports
from app.studies.dependencies import PathStudy
from engine.core.errors import IsoglossError

_PATH = "/studies/{study_id}/outside-systems"

api = api_router("Comparisons")
pages = APIRouter(include_in_schema=False)


@api.get(_PATH)
def list_outside_systems(db: Db, study: PathStudy, paging: Paging) -> Page[OutsideSystemReply]:
    return paging.of_list(outside.list_systems(db, study))


@api.post(_PATH, status_code=201)
@takes_tables
def add_outside_systems(
    db: Db, reports: Reports, study: PathStudy, scores: UploadFile
) -> AddedSystemsReply:
    """Add every system in a table of scores of the study's exported clips, or else none."""
    with TemporaryDirectory() as folder:
        save_upload(scores, path := Path(folder, safe_file_name(scores, "Scores")))
        evidence = from_thread.run(reports.run, outside.read_outside_scores, study.id, path)
    return outside.add_systems(db, study, evidence)


@api.delete(_PATH + "/{system_id}", status_code=204)
def remove_outside_system(db: Db, study: PathStudy, system_id: int) -> None:
    outside.remove_system(db, study, system_id)


@pages.get(_PATH)
def show_outside_systems(request: Request, db: Db, study: PathStudy) -> Response:
    return _page(request, db, study)


@pages.post(_PATH)
@takes_tables
def add_by_form(
    request: Request, db: Db, reports: Reports, study: PathStudy, scores: UploadFile
) -> Response:
    try:
        return _page(request, db, study, added=add_outside_systems(db, reports, study, scores))
    except IsoglossError as error:
        db.rollback()
        return _page(request, db, study, 422, error=str(error))


@pages.post(_PATH + "/{system_id}/remove")
def remove_by_form(db: Db, study: PathStudy, system_id: int) -> Response:
    outside.remove_system(db, study, system_id)
    return redirect(_PATH.format(study_id=study.id))


def _page(
    request: Request, db: Db, study: PathStudy, status: int = 200, **outcome: object
) -> Response:
    context = {"study": study, "systems": outside.list_systems(db, study), "max_mb": MAX_MB}
    context |= {"synthetic": study.synthetic, "added": None, "error": None} | outcome
    return page(request, "comparison/outside.html", status, **context)
