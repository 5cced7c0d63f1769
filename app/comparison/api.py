"""Comparisons through the API."""

import json
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated, Any, Literal

from anyio import from_thread
from fastapi import Form, Query, Response, UploadFile
from sqlalchemy import select
from sqlalchemy.orm import Session

from app.comparison import outside, views
from app.comparison.jobs import begin_scoring
from app.comparison.orm import StoredComparison
from app.comparison.outside import AddedSystemsReply, OutsideSystemReply
from app.comparison.schemas import (
    ComparisonReply,
    NewScoring,
    QueryFilters,
    ScoringReply,
    TaskComparisonReply,
    UploadedReply,
)
from app.comparison.uploads import pending
from app.comparison.uploads.stored import delete_upload
from app.experiments.orm import Experiment
from app.platform.database import find
from app.platform.web import access
from app.platform.web.api import Page, Paging, api_router, file_reply
from app.platform.web.column_choices import ApiColumns, ApiRows
from app.platform.web.dependencies import AppSettings, Db
from app.platform.web.report_runner import Reports
from app.studies.dependencies import PathStudy
from app.studies.orm import Scoring, Study, scorings_of
from engine.formats.tables.mapping import ColumnMapping

FilterQuery = Annotated[QueryFilters, Query()]
FileName = Literal["report.html", "comparison.zip", "methods.txt", "scores.csv"]

router = api_router("Comparisons")

takes_tables = access.uploads(lambda settings: pending.MAX_MB)

_FILE_REPLIES: dict[str, Any] = file_reply("text/html")
_FILE_REPLIES["responses"][200]["content"] |= {
    "application/zip": {},
    "text/plain": {},
    "text/csv": {},
}


async def _statistics(
    reports: Reports, compare: views.Compare, number: int, filters: QueryFilters
) -> Any:
    content, _ = await reports.run(views.download_file, compare, number, filters, "comparison.json")
    return json.loads(content)


@router.get("/studies/{study_id}/comparison")
async def get_study_comparison(
    reports: Reports, study_id: int, filters: FilterQuery
) -> ComparisonReply | TaskComparisonReply:
    """Every statistic of the study's listeners beside its systems, as in comparison.json."""
    statistics = await _statistics(reports, views.compare_study, study_id, filters)
    return (TaskComparisonReply if "task" in statistics else ComparisonReply)(**statistics)


@router.get("/studies/{study_id}/comparison/{name}", **_FILE_REPLIES)
async def get_study_comparison_file(
    reports: Reports, study_id: int, name: FileName, filters: FilterQuery
) -> Response:
    return await reports.named_file(
        views.download_file, views.compare_study, study_id, filters, name
    )


@router.post("/studies/{study_id}/scorings", status_code=202)
def score_study(db: Db, study_id: int, wanted: NewScoring) -> ScoringReply:
    """Have an experiment or an imported model score the study's clips."""
    study = find(db, Study, study_id)
    scoring = begin_scoring(db, study, find(db, Experiment, wanted.experiment_id))
    db.commit()
    return _scoring_reply(db, study, scoring)


@router.get("/studies/{study_id}/scorings")
def list_scorings(db: Db, paging: Paging, study_id: int) -> Page[ScoringReply]:
    study = find(db, Study, study_id)
    return paging.of_list([_scoring_reply(db, study, row) for row in scorings_of(db, study)])


def _scoring_reply(db: Session, study: Study, scoring: Scoring) -> ScoringReply:
    unscored = views.unscored(db, study, scoring)
    return ScoringReply.model_validate(scoring).model_copy(update={"unscored": unscored})


@router.get("/comparisons")
def list_comparisons(db: Db, paging: Paging) -> Page[UploadedReply]:
    """The comparisons that were uploaded as two tables."""
    query = select(StoredComparison).order_by(StoredComparison.id)
    return paging.of(db, query, UploadedReply.model_validate)


@router.post("/comparisons", status_code=201)
@takes_tables
def upload_comparison(
    db: Db,
    settings: AppSettings,
    reports: Reports,
    judgements: list[UploadFile],
    scores: UploadFile | None = None,
    experiment: Annotated[
        int | None, Form(description="The id of an experiment, in place of `scores`.")
    ] = None,
    name: Annotated[str, Form()] = "",
    column: ApiColumns = None,
    rows: ApiRows = None,
    code: Annotated[
        list[str] | None,
        Form(description="`CODE=LABEL`: what a button or key stands for. Repeatable."),
    ] = None,
) -> UploadedReply:
    """Send the judgements as one file, several files or a zip."""
    mapping = ColumnMapping.from_options(column, rows, code)
    machine = pending.scores_or_experiment(db, scores, experiment)
    upload = pending.receive(db, settings, reports, judgements, machine, name)
    with pending.discarded_on_error(db, settings, upload):
        pending.save_mapping(db, upload, mapping)
        stored = pending.confirm(db, settings, reports, upload)
    return UploadedReply.model_validate(stored)


@router.get("/comparisons/{comparison_id}")
async def get_comparison(
    reports: Reports, comparison_id: int, filters: FilterQuery
) -> ComparisonReply:
    return ComparisonReply(
        **await _statistics(reports, views.compare_upload, comparison_id, filters)
    )


@router.get("/comparisons/{comparison_id}/{name}", **_FILE_REPLIES)
async def get_comparison_file(
    reports: Reports, comparison_id: int, name: FileName, filters: FilterQuery
) -> Response:
    return await reports.named_file(
        views.download_file, views.compare_upload, comparison_id, filters, name
    )


@router.delete("/comparisons/{comparison_id}", status_code=204)
def delete_comparison(db: Db, settings: AppSettings, comparison_id: int) -> None:
    delete_upload(db, settings, find(db, StoredComparison, comparison_id))


@router.get("/studies/{study_id}/outside-systems")
def list_outside_systems(db: Db, study: PathStudy, paging: Paging) -> Page[OutsideSystemReply]:
    return paging.of_list(outside.list_systems(db, study))


@router.post("/studies/{study_id}/outside-systems", status_code=201)
@takes_tables
def add_outside_systems(
    db: Db, reports: Reports, study: PathStudy, scores: UploadFile
) -> AddedSystemsReply:
    """Add every system in a table of scores of the study's exported clips, or else none."""
    with TemporaryDirectory() as folder:
        path = Path(folder, pending.safe_file_name(scores, "Scores"))
        pending.save_upload(scores, path)
        evidence = from_thread.run(reports.run, outside.read_outside_scores, study.id, path)
    return outside.add_systems(db, study, evidence)


@router.delete("/studies/{study_id}/outside-systems/{system_id}", status_code=204)
def remove_outside_system(db: Db, study: PathStudy, system_id: int) -> None:
    outside.remove_system(db, study, system_id)
