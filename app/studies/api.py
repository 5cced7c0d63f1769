"""Studies through the API."""

from fastapi import Request
from sqlalchemy import select

from app.corpora.orm import StoredCorpus
from app.experiments.orm import Experiment
from app.platform.database import find
from app.platform.web.api import Page, Paging, api_router
from app.platform.web.dependencies import AppSettings, Db
from app.platform.web.replies import site
from app.studies import schemas, service
from app.studies.design.files import build_design
from app.studies.jobs import begin_opening
from app.studies.listeners import recruitment
from app.studies.listeners.progress import StudyProgress, progress_of
from app.studies.orm import Study
from app.studies.schemas import StudyReply

router = api_router("Studies")


def _reply(request: Request, study: Study) -> StudyReply:
    link = recruitment.entry_link(study, site(request))
    return StudyReply.model_validate(study).model_copy(update={"link": link})


@router.get("/studies")
def list_studies(request: Request, db: Db, paging: Paging) -> Page[StudyReply]:
    return paging.of(db, select(Study).order_by(Study.id), lambda study: _reply(request, study))


@router.post("/studies", status_code=201)
def create_study(
    request: Request, db: Db, settings: AppSettings, wanted: schemas.NewStudy
) -> StudyReply:
    """Make a draft."""
    corpus, number = find(db, StoredCorpus, wanted.corpus_id), wanted.experiment_id
    experiment = None if number is None else find(db, Experiment, number)
    design = build_design(wanted.design)
    return _reply(request, service.create(db, settings, corpus, design, experiment))


@router.get("/studies/{study_id}")
def get_study(request: Request, db: Db, study_id: int) -> StudyReply:
    return _reply(request, find(db, Study, study_id))


@router.put("/studies/{study_id}")
def change_study(
    request: Request, db: Db, settings: AppSettings, study_id: int, wanted: schemas.ChangedDesign
) -> StudyReply:
    """Replace a draft's design. A study that has been opened is frozen."""
    study = find(db, Study, study_id)
    service.revise(db, settings, study, build_design(wanted.design), wanted.revision)
    return _reply(request, study)


@router.post("/studies/{study_id}/open", status_code=202)
def open_study(request: Request, db: Db, study_id: int) -> StudyReply:
    """A draft's clips are made first: poll until `status` is open, or `job` has failed."""
    study = find(db, Study, study_id)
    begin_opening(db, study)
    return _reply(request, study)


@router.post("/studies/{study_id}/close")
def close_study(request: Request, db: Db, study_id: int) -> StudyReply:
    """Nobody new can start. Those under way have the length of a reservation to finish."""
    study = find(db, Study, study_id)
    service.close(db, study)
    return _reply(request, study)


@router.get("/studies/{study_id}/progress")
def get_progress(db: Db, study_id: int) -> StudyProgress:
    return progress_of(db, find(db, Study, study_id))
