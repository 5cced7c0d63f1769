"""Pages for uploading another tool's judgements, and confirming how they are read."""

from contextlib import suppress
from typing import Annotated

from fastapi import APIRouter, Form, Request, Response, UploadFile
from sqlalchemy import select
from sqlalchemy.orm import Session

from app.comparison import api
from app.comparison.orm import PendingComparison, StoredComparison
from app.comparison.uploads import pending
from app.experiments.orm import Experiment
from app.platform.rewording import without_options
from app.platform.web.column_choices import SentChoices
from app.platform.web.dependencies import AppSettings, Db
from app.platform.web.replies import page, redirect
from app.platform.web.report_runner import ReportRunner, Reports
from app.studies.orm import Study
from engine.core.errors import IsoglossError
from engine.core.names import column_key
from engine.formats.tables.view import TablePreview

router = APIRouter(prefix="/comparisons", include_in_schema=False)


@router.get("")
def list_comparisons(request: Request, db: Db) -> Response:
    return _list_page(request, db)


@router.post("")
@api.takes_tables
def upload_tables(
    request: Request,
    db: Db,
    settings: AppSettings,
    reports: Reports,
    judgements: list[UploadFile],
    scores: UploadFile | None = None,
    experiment: Annotated[int | None, Form()] = None,
    name: Annotated[str, Form()] = "",
) -> Response:
    try:
        machine = pending.scores_or_experiment(db, scores, experiment)
        upload = pending.receive(db, settings, reports, judgements, machine, name)
        with pending.discarded_on_error(db, settings, upload):
            preview, _ = pending.preview(reports, upload)
    except IsoglossError as error:
        db.rollback()
        return _list_page(request, db, without_options(str(error)), name, experiment)
    if _needs_no_guess(preview):
        with suppress(IsoglossError):  # The confirmation page will show the same error.
            return redirect(f"/comparisons/{pending.confirm(db, settings, reports, upload).id}")
    return redirect(f"/comparisons/uploads/{upload.id}")


@router.get("/uploads/{number}")
def show_confirmation(request: Request, db: Db, reports: Reports, number: int) -> Response:
    return _confirmation_page(request, reports, pending.find_pending(db, number))


@router.post("/uploads/{number}/preview")
def save_choices(db: Db, number: int, choices: SentChoices) -> Response:
    pending.save_mapping(db, pending.find_pending(db, number), choices.mapping)
    return redirect(f"/comparisons/uploads/{number}")


@router.post("/uploads/{number}/confirm")
def confirm_choices(
    request: Request,
    db: Db,
    settings: AppSettings,
    reports: Reports,
    number: int,
    choices: SentChoices,
) -> Response:
    upload = pending.find_pending(db, number)
    before, after = pending.mapping_of(upload), choices.mapping
    pending.save_mapping(db, upload, after)
    try:
        changed = (before.columns, before.rows) != (after.columns, after.rows)
        if changed and not choices.confirms(pending.preview(reports, upload)[0].mapping):
            raise IsoglossError(
                "Your choice has changed our other guesses. Check them, and compare."
            )
        return redirect(f"/comparisons/{pending.confirm(db, settings, reports, upload).id}")
    except IsoglossError as error:
        db.rollback()
        return _confirmation_page(request, reports, pending.find_pending(db, number), str(error))


@router.post("/uploads/{number}/discard")
def discard_upload(db: Db, settings: AppSettings, number: int) -> Response:
    pending.discard(db, settings, pending.find_pending(db, number).id)
    return redirect("/comparisons")


def _needs_no_guess(preview: TablePreview) -> bool:
    """Every column is one of ours under its own name, and every answer is a label."""
    recognised = [
        name for name, heading in preview.mapping.columns.items() if column_key(heading) == name
    ]
    return (
        len(recognised) == len(preview.headings) and not preview.questions and not preview.uncoded
    )


def _confirmation_page(
    request: Request, reports: ReportRunner, upload: PendingComparison, problem: str = ""
) -> Response:
    try:
        preview, recordings = pending.preview(reports, upload)
    except IsoglossError as error:  # Such as too many rows, once a filter has been removed.
        preview, recordings, problem = None, [], str(error)
    return page(
        request,
        "comparison/step.html",
        422 if problem else 200,
        upload=upload,
        preview=preview,
        chosen=pending.mapping_of(upload),
        recordings=recordings,
        problem=problem,
    )


def _list_page(
    request: Request, db: Session, problem: str = "", name: str = "", experiment: int | None = None
) -> Response:
    finished = select(Experiment).where(Experiment.headline.is_not(None)).order_by(-Experiment.id)
    return page(
        request,
        "comparison/list.html",
        422 if problem else 200,
        studies=db.scalars(select(Study).where(Study.status != "draft").order_by(-Study.id)).all(),
        uploaded=db.scalars(select(StoredComparison).order_by(-StoredComparison.id)).all(),
        unconfirmed=db.scalars(select(PendingComparison).order_by(-PendingComparison.id)).all(),
        experiments=db.scalars(finished).all(),
        max_mb=pending.MAX_MB,
        problem=problem,
        name=name,
        experiment=experiment,
    )
