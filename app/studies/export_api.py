"""A study's data through the API. The pages link to these files too."""

from fastapi import Request, Response

from app.platform.web.api import Page, Paging, api_router, file_reply
from app.platform.web.dependencies import Db
from app.platform.web.replies import download, site
from app.studies.dependencies import PathStudy
from app.studies.design.files import design_text
from app.studies.export import Export, invitations_csv, submissions_csv
from app.studies.listeners.judgements import StudyJudgement, judgements
from app.studies.orm import Study

router = api_router("Exports")


def _csv(study: Study, name: str, content: bytes) -> Response:
    return download(content, f"study-{study.id}-{name}.csv", "text/csv")


@router.get("/studies/{study_id}/judgements")
def list_judgements(db: Db, study: PathStudy, paging: Paging) -> Page[StudyJudgement]:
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
def export_everything(db: Db, study: PathStudy) -> Response:
    """Judgements, listeners, checks and practice, the codebook and the study file."""
    archive = Export(db, study).archive()
    return download(archive, f"study-{study.id}.zip", "application/zip")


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
