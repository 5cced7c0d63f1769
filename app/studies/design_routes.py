"""Pages for starting a study: from a template, a file or another study."""

from typing import Annotated

from fastapi import APIRouter, Form, Request, Response, UploadFile
from sqlalchemy import select
from sqlalchemy.orm import Session

from app.corpora.orm import StoredCorpus
from app.experiments.orm import Experiment
from app.experiments.service import finished, imports_with_models
from app.platform.web.access import uploads
from app.platform.web.dependencies import AppSettings, Db
from app.platform.web.replies import page, redirect
from app.studies import service
from app.studies.dependencies import PathStudy
from app.studies.design.files import (
    MAX_BYTES,
    TEMPLATES,
    DesignError,
    parse_design,
    template_design,
)
from engine.core.errors import IsoglossError

router = APIRouter(prefix="/studies", include_in_schema=False)


def _corpus_options(db: Session) -> dict[str, tuple[StoredCorpus, Experiment | None]]:
    """Each corpus paired with each of its finished experiments, with none, and with each import."""
    imports = imports_with_models(db)
    return {
        f"{corpus.id}-{experiment.id if experiment else 0}": (corpus, experiment)
        for corpus in db.scalars(select(StoredCorpus).order_by(StoredCorpus.id.desc())).all()
        for experiment in (*finished(db, corpus.id), None, *imports)
    }


@router.get("/new")
def show_form(request: Request, db: Db, corpus: int = 0) -> Response:
    options = _corpus_options(db)
    source = next((key for key, (candidate, _) in options.items() if candidate.id == corpus), "")
    typed = {"source": source, "template": next(iter(TEMPLATES)), "error": None}
    return page(request, "studies/new.html", sources=options, templates=TEMPLATES, **typed)


@router.post("/new")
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
        message = str(error)
        if isinstance(error, DesignError) and not (file and file.filename):
            message = error.for_pages
        typed = {"source": source, "template": template, "error": message}
        return page(request, "studies/new.html", 422, sources=options, templates=TEMPLATES, **typed)
    return redirect(f"/studies/{study.id}" + ("" if file and file.filename else "/design"))


@router.post("/{study_id}/copy")
def copy_study(db: Db, settings: AppSettings, study: PathStudy) -> Response:
    copy = service.create_copy(db, settings, study.corpus_id, study.experiment_id, study.design)
    return redirect(f"/studies/{copy.id}/design")
