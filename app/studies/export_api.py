"""A study's data through the API. The pages link to these files too."""

from typing import Annotated

from fastapi import Query, Request, Response
from fastapi.responses import StreamingResponse

from app.platform.web.api import Page, Paging, api_router, file_reply
from app.platform.web.dependencies import AppSettings, Db
from app.platform.web.replies import download, site
from app.studies.dependencies import PathStudy
from app.studies.design.files import design_text
from app.studies.export import Export, invitations_csv, submissions_csv
from app.studies.listeners.judgements import Judgement, judgements
from app.studies.orm import Study
from engine.formats.tables.writing import zip_chunks

router = api_router("Exports")


def _csv(study: Study, name: str, content: bytes) -> Response:
    return download(content, f"study-{study.id}-{name}.csv", "text/csv")


@router.get("/studies/{study_id}/judgements")
def list_judgements(db: Db, study: PathStudy, paging: Paging) -> Page[Judgement]:
    return paging.of_list(judgements(db, study))


@router.get("/studies/{study_id}/judgements.csv", **file_reply("text/csv"))
def export_judgements(db: Db, study: PathStudy) -> Response:
    """One row for each judgement, with pseudonyms and exclusion flags."""
    return _csv(study, "judgements", Export(db, study).judgements())


@router.get("/studies/{study_id}/codebook.csv", **file_reply("text/csv"))
def export_codebook(db: Db, study: PathStudy) -> Response:
    """What each column means."""
    return _csv(study, "codebook", Export(db, study).codebook())


@router.get("/studies/{study_id}/export.zip", **file_reply("application/zip"))
def export_everything(
    db: Db,
    settings: AppSettings,
    study: PathStudy,
    clips: Annotated[bool, Query(description="Include the clips, as they were played.")] = False,
) -> Response:
    """Judgements, listeners, checks and practice, the codebook and the study file."""
    export = Export(db, study, clips=clips)
    headers = {"Content-Disposition": f'attachment; filename="study-{study.id}.zip"'}
    chunks = zip_chunks(export.files(), export.audio(settings))
    return StreamingResponse(chunks, headers=headers, media_type="application/zip")


@router.get("/studies/{study_id}/study.toml", **file_reply("application/toml"))
def export_design(study: PathStudy) -> Response:
    return download(design_text(study.design), f"study-{study.id}.toml", "application/toml")


@router.get("/studies/{study_id}/invitations.csv", **file_reply("text/csv"))
def export_invitations(request: Request, db: Db, study: PathStudy) -> Response:
    return _csv(study, "invitations", invitations_csv(db, study, site(request)))


@router.get("/studies/{study_id}/prolific.csv", **file_reply("text/csv"))
def export_submissions(db: Db, study: PathStudy) -> Response:
    """Each submission's outcome and code. No other export holds Prolific's ids."""
    return _csv(study, "prolific", submissions_csv(db, study))
