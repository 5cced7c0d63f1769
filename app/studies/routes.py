"""The researcher's pages that create, list, show, open and close studies."""

from collections import Counter
from typing import Annotated, Any

from fastapi import APIRouter, Form, Request, Response, UploadFile
from sqlalchemy import func, select
from sqlalchemy.orm import Session

from app.corpora.orm import StoredCorpus
from app.experiments.orm import Experiment
from app.experiments.service import finished, imports_with_models
from app.platform.settings import Settings
from app.platform.web.access import uploads
from app.platform.web.dependencies import AppSettings, Db
from app.platform.web.replies import page, redirect, site
from app.studies import api, clip_routes, editor_routes, service
from app.studies.dependencies import PathStudy
from app.studies.design.files import (
    MAX_BYTES,
    TEMPLATES,
    message_for_pages,
    parse_design,
    template_design,
)
from app.studies.forecast import Forecast
from app.studies.jobs import begin_opening
from app.studies.listeners import routes as listeners
from app.studies.listeners.orm import Listener
from app.studies.listeners.recruitment import entry_link
from app.studies.listeners.service import minutes_to_finish, progress_of
from app.studies.material import plan_for
from app.studies.orm import Study
from app.studies.tasks.registry import TASKS
from engine.core.errors import IsoglossError
from engine.core.grouping import group_pairs

pages = APIRouter(prefix="/studies", include_in_schema=False)


def _corpus_options(db: Session) -> dict[str, tuple[StoredCorpus, Experiment | None]]:
    """Each corpus paired with each of its finished experiments, with none, and with each import."""
    imports = imports_with_models(db)
    by_corpus = group_pairs((experiment.corpus_id, experiment) for experiment in finished(db))
    return {
        f"{corpus.id}-{experiment.id if experiment else 0}": (corpus, experiment)
        for corpus in db.scalars(select(StoredCorpus).order_by(StoredCorpus.id.desc())).all()
        for experiment in (*by_corpus.get(corpus.id, ()), None, *imports)
    }


@pages.get("/new")
def show_form(request: Request, db: Db, corpus: int = 0) -> Response:
    options = _corpus_options(db)
    source = next((key for key, (candidate, _) in options.items() if candidate.id == corpus), "")
    typed = {"source": source, "template": next(iter(TEMPLATES)), "error": None}
    return page(request, "studies/new.html", sources=options, templates=TEMPLATES, **typed)


@pages.post("/new")
@uploads(lambda settings: 2)
def create_study(
    request: Request,
    db: Db,
    settings: AppSettings,
    source: Annotated[str, Form()] = "",
    template: Annotated[str, Form()] = "",
    file: UploadFile | None = None,
) -> Response:
    options = _corpus_options(db)
    try:
        if source not in options:
            raise IsoglossError("Choose the recordings for the study.")
        if file and file.filename:
            design = parse_design(file.file.read(MAX_BYTES + 1), file.filename)
        else:
            design = template_design(template)
        corpus, experiment = options[source]
        study = service.create(db, settings, corpus, design, experiment)
    except IsoglossError as error:
        message = str(error) if file and file.filename else message_for_pages(error)
        typed = {"source": source, "template": template, "error": message}
        return page(request, "studies/new.html", 422, sources=options, templates=TEMPLATES, **typed)
    return redirect(f"/studies/{study.id}" + ("" if file and file.filename else "/design"))


@pages.post("/{study_id}/copy")
def copy_study(db: Db, settings: AppSettings, study: PathStudy) -> Response:
    copy = service.create_copy(db, settings, study.corpus_id, study.experiment_id, study.design)
    return redirect(f"/studies/{copy.id}/design")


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
        minutes_left=minutes_to_finish(study.design, study.closed_at),
    )


def _plan_context(db: Session, settings: Settings, study: Study) -> dict[str, Any]:
    """The clips that opening the draft would make, or why the corpus no longer allows it."""
    try:
        plan = plan_for(db, settings, study, study.design)
    except IsoglossError as error:
        return {"plan": None, "error": message_for_pages(error)}
    roles = Counter((candidate.label, role) for candidate, role in plan.roles.items())
    forecast, task = Forecast(study.design, plan), TASKS[study.design.task]
    return {"plan": plan, "roles": roles, "forecast": forecast, "task": task, "error": None}


@pages.post("/{study_id}/open")
def open_study(db: Db, study: PathStudy) -> Response:
    begin_opening(db, study)
    return redirect(f"/studies/{study.id}")


@pages.post("/{study_id}/close")
def close_study(db: Db, study: PathStudy) -> Response:
    service.close(db, study)
    return redirect(f"/studies/{study.id}")


router = APIRouter()
for part in (
    pages,
    editor_routes.router,
    clip_routes.router,
    listeners.pages,
    api.router,
    listeners.api,
    api.exports,
):
    router.include_router(part)
