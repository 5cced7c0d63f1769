"""Pages for starting, watching, reading and comparing experiments."""

from typing import Annotated

from fastapi import APIRouter, Form, Request, Response
from pydantic import ConfigDict
from sqlalchemy import select
from sqlalchemy.orm import Session

from app.corpora.orm import StoredCorpus
from app.experiments import api, service, views
from app.experiments.orm import Experiment
from app.platform.database import find
from app.platform.refusals import ConflictError
from app.platform.web.dependencies import AppSettings, Db, in_session
from app.platform.web.replies import page, redirect
from app.platform.web.report_runner import Reports
from engine.core.errors import IsoglossError

router = APIRouter(prefix="/experiments", include_in_schema=False)


class ExperimentForm(api.NewExperiment):
    model_config = ConfigDict(extra="ignore")  # A form also carries its key.


@router.get("")
def list_experiments(request: Request, db: Db) -> Response:
    experiments = db.scalars(service.listed().order_by(Experiment.id.desc())).all()
    return page(request, "experiments/list.html", experiments=experiments)


def _form(
    request: Request, db: Session, typed: api.NewExperiment, error: str | None = None
) -> Response:
    from engine.training.recipe import EXAMPLES

    return page(
        request,
        "experiments/new.html",
        422 if error else 200,
        corpora=db.scalars(select(StoredCorpus).order_by(StoredCorpus.id.desc())).all(),
        examples=EXAMPLES,
        typed=typed,
        error=error,
    )


@router.get("/new")
def show_form(request: Request, db: Db, corpus: int = 0) -> Response:
    return _form(request, db, api.NewExperiment.model_validate({"corpus_id": corpus}))


@router.post("/new")
def start_experiment(
    request: Request, db: Db, typed: Annotated[ExperimentForm, Form()]
) -> Response:
    try:
        experiment = api.start_experiment(db, typed)
    except IsoglossError as error:
        return _form(request, db, typed, str(error))
    return redirect(f"/experiments/{experiment.id}")


@router.get("/compare")
async def compare(reports: Reports, first: int, second: int) -> Response:
    return await reports.page("experiments/compare.html", views.side_by_side, first, second)


@router.get("/{experiment_id}")
async def show_experiment(
    request: Request, reports: Reports, settings: AppSettings, experiment_id: int
) -> Response:
    """Only the report is cached. The rest, with its names, marks and forms, is drawn each time."""
    experiment = await in_session(request, lambda db: find(db, Experiment, experiment_id))
    report = damage = None
    try:
        if experiment.folder:
            file = service.results_file(experiment, settings)
            report = await reports.cached(views.page_body, file, experiment_id)
    except ConflictError as error:
        damage = str(error)

    def render(db: Session) -> Response:
        db.add(experiment)  # As it was when the report was chosen.
        context = {"synthetic": experiment.synthetic, "report": report, "damage": damage}
        return page(request, "experiments/experiment.html", experiment=experiment, **context)

    return await in_session(request, render)


@router.get("/{experiment_id}/files/{name}")
async def exhibit_file(reports: Reports, experiment_id: int, name: str) -> Response:
    return await reports.named_file(views.file, experiment_id, name)


@router.post("/{experiment_id}/cancel")
def cancel_experiment(db: Db, experiment_id: int) -> Response:
    service.stop(db, find(db, Experiment, experiment_id))
    return redirect(f"/experiments/{experiment_id}")


@router.post("/{experiment_id}/restart")
def restart_experiment(db: Db, experiment_id: int) -> Response:
    service.restart(db, find(db, Experiment, experiment_id))
    return redirect(f"/experiments/{experiment_id}")
