"""A study's data through the API. The pages link to these files too."""

from fastapi import Request, Response

from app.platform.database import find
from app.platform.web.api import Page, Paging, api_router, file_reply
from app.platform.web.dependencies import Db
from app.platform.web.replies import download, site
from app.studies.design.files import design_text
from app.studies.export import Export, invitations_csv, submissions_csv
from app.studies.listeners.judgements import StudyJudgement, judgements
from app.studies.orm import Study

router = api_router("Exports")


def _csv(study: Study, name: str, content: bytes) -> Response:
    return download(content, f"study-{study.id}-{name}.csv", "text/csv")


@router.get("/studies/{study_id}/judgements")
def list_judgements(db: Db, study_id: int, paging: Paging) -> Page[StudyJudgement]:
    return paging.of_list(judgements(db, find(db, Study, study_id)))


@router.get("/studies/{study_id}/judgements.csv", **file_reply("text/csv"))
def export_judgements(db: Db, study_id: int) -> Response:
    """One row for each judgement, with pseudonyms and exclusion flags."""
    study = find(db, Study, study_id)
    return _csv(study, "judgements", Export(db, study).judgements())


@router.get("/studies/{study_id}/codebook.csv", **file_reply("text/csv"))
def export_codebook(db: Db, study_id: int) -> Response:
    """What each column means."""
    study = find(db, Study, study_id)
    return _csv(study, "codebook", Export(db, study).codebook())


@router.get("/studies/{study_id}/export.zip", **file_reply("application/zip"))
def export_everything(db: Db, study_id: int) -> Response:
    """Judgements, listeners, checks and practice, the codebook and the study file."""
    archive = Export(db, find(db, Study, study_id)).archive()
    return download(archive, f"study-{study_id}.zip", "application/zip")


@router.get("/studies/{study_id}/study.toml", **file_reply("application/toml"))
def export_design(db: Db, study_id: int) -> Response:
    text = design_text(find(db, Study, study_id).design)
    return download(text, f"study-{study_id}.toml", "application/toml")


@router.get("/studies/{study_id}/invitations.csv", **file_reply("text/csv"))
def export_invitations(request: Request, db: Db, study_id: int) -> Response:
    study = find(db, Study, study_id)
    return _csv(study, "invitations", invitations_csv(db, study, site(request)))


@router.get("/studies/{study_id}/prolific.csv", **file_reply("text/csv"))
def export_submissions(db: Db, study_id: int) -> Response:
    """Each submission's outcome and code. No other export holds Prolific's ids."""
    study = find(db, Study, study_id)
    return _csv(study, "prolific", submissions_csv(db, study))
