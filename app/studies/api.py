"""Studies and their data through the API. The pages link to the exported files too."""

from datetime import datetime
from typing import Annotated, Any

from fastapi import Query, Request, Response
from fastapi.responses import StreamingResponse
from pydantic import BaseModel, Field
from sqlalchemy import select

from app.corpora.orm import StoredCorpus
from app.experiments.orm import Experiment
from app.platform.database import find
from app.platform.jobs.routes import JobReply
from app.platform.web.api import Page, Paging, Reply, api_router, file_reply
from app.platform.web.dependencies import AppSettings, Db
from app.platform.web.replies import download, site
from app.studies import service
from app.studies.dependencies import PathStudy
from app.studies.design.files import build_design, design_text
from app.studies.design.schema import Design
from app.studies.export import Export, invitations_csv, submissions_csv
from app.studies.jobs import begin_opening
from app.studies.listeners import recruitment
from app.studies.listeners.judgements import Judgement, judgements
from app.studies.listeners.service import StudyProgress, progress_of
from app.studies.orm import Status, Study
from engine.formats.tables.writing import zip_chunks


class DesignBody(BaseModel, extra="forbid"):
    design: dict[str, Any] = Field(
        description="The settings of a study file, as JSON. "
        "With `template`, whatever is left out is the template's.",
        examples=[{"template": "accent", "clips": {"seconds": 10}}],
    )


class NewDesign(DesignBody):
    revision: str | None = Field(
        None,
        description="The revision that you fetched. If it has changed since, the reply is 409.",
    )


class NewStudy(DesignBody):
    corpus_id: int = Field(examples=[1])
    experiment_id: int | None = Field(
        None,
        description="A finished experiment. Only speakers whom it held out are played.",
        examples=[1],
    )


class StudyReply(Reply):
    id: int = Field(examples=[2])
    name: str = Field(examples=["Pilot"])
    """What researchers see. It follows the title until the study is renamed."""
    title: str = Field(examples=["Which accent is it?"])
    """What listeners see."""
    corpus_id: int = Field(examples=[1])
    experiment_id: int | None = Field(examples=[1])
    status: Status
    link: str | None = Field(examples=["https://lab.example/listen/3f9c01d2a47be815"])
    """For listeners, or for Prolific. Null for a study by invitations."""
    labels: list[str] = Field(examples=[["england", "scotland"]])
    set_size: int = Field(examples=[20])
    synthetic: bool
    job: JobReply | None
    """The job that made the clips, if they were made in the background."""
    design: Design
    revision: str = Field(examples=["9f2c4e07b1a35d68"])
    """It changes whenever the design does."""
    created_at: datetime
    opened_at: datetime | None
    closed_at: datetime | None


router = api_router("Studies")
exports = api_router("Exports")


@router.get("/studies")
def list_studies(request: Request, db: Db, paging: Paging) -> Page[StudyReply]:
    return paging.of(db, select(Study).order_by(Study.id), lambda study: get_study(request, study))


@router.post("/studies", status_code=201)
def create_study(request: Request, db: Db, settings: AppSettings, body: NewStudy) -> StudyReply:
    """Create a draft study."""
    corpus, number = find(db, StoredCorpus, body.corpus_id), body.experiment_id
    experiment = None if number is None else find(db, Experiment, number)
    design = build_design(body.design)
    return get_study(request, service.create(db, settings, corpus, design, experiment))


@router.get("/studies/{study_id}")
def get_study(request: Request, study: PathStudy) -> StudyReply:
    link = recruitment.entry_link(study, site(request))
    return StudyReply.model_validate(study).model_copy(update={"link": link})


@router.put("/studies/{study_id}")
def change_study(
    request: Request, db: Db, settings: AppSettings, study: PathStudy, body: NewDesign
) -> StudyReply:
    """Replace a draft's design. A study that has been opened is frozen."""
    service.revise(db, settings, study, build_design(body.design), body.revision)
    return get_study(request, study)


@router.post("/studies/{study_id}/open", status_code=202)
def open_study(request: Request, db: Db, study: PathStudy) -> StudyReply:
    """A draft's clips are made first: poll until `status` is open, or `job` has failed."""
    begin_opening(db, study)
    return get_study(request, study)


@router.post("/studies/{study_id}/close")
def close_study(request: Request, db: Db, study: PathStudy) -> StudyReply:
    """Stop new listeners from starting. Current ones have `reservation_minutes` to finish."""
    service.close(db, study)
    return get_study(request, study)


@router.get("/studies/{study_id}/progress")
def get_progress(db: Db, study: PathStudy) -> StudyProgress:
    return progress_of(db, study)


def _csv(study: Study, name: str, content: bytes) -> Response:
    return download(content, f"study-{study.id}-{name}.csv", "text/csv")


@exports.get("/studies/{study_id}/judgements")
def list_judgements(db: Db, study: PathStudy, paging: Paging) -> Page[Judgement]:
    return paging.of_list(judgements(db, study))


@exports.get("/studies/{study_id}/judgements.csv", **file_reply("text/csv"))
def export_judgements(db: Db, study: PathStudy) -> Response:
    """One row for each judgement, with pseudonyms and exclusion flags."""
    return _csv(study, "judgements", Export(db, study).judgements())


@exports.get("/studies/{study_id}/codebook.csv", **file_reply("text/csv"))
def export_codebook(db: Db, study: PathStudy) -> Response:
    """What each column means."""
    return _csv(study, "codebook", Export(db, study).codebook())


@exports.get("/studies/{study_id}/export.zip", **file_reply("application/zip"))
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


@exports.get("/studies/{study_id}/study.toml", **file_reply("application/toml"))
def export_design(study: PathStudy) -> Response:
    return download(design_text(study.design), f"study-{study.id}.toml", "application/toml")


@exports.get("/studies/{study_id}/invitations.csv", **file_reply("text/csv"))
def export_invitations(request: Request, db: Db, study: PathStudy) -> Response:
    return _csv(study, "invitations", invitations_csv(db, study, site(request)))


@exports.get("/studies/{study_id}/prolific.csv", **file_reply("text/csv"))
def export_submissions(db: Db, study: PathStudy) -> Response:
    """Each submission's outcome and code. No other export holds Prolific's ids."""
    return _csv(study, "prolific", submissions_csv(db, study))
