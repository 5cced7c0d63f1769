"""Deleting an experiment, by page or API. Its scores of any study's clips go with it."""

from fastapi import APIRouter, Request, Response
from sqlalchemy import select

from app.experiments import service
from app.experiments.models.service import DEFAULT_GOES
from app.experiments.orm import Experiment
from app.platform.database import find
from app.platform.web.api import api_router
from app.platform.web.dependencies import AppSettings, Db
from app.platform.web.replies import page, redirect
from app.studies.orm import Study

pages = APIRouter(prefix="/experiments", include_in_schema=False)
api = api_router("Experiments")


@pages.get("/{experiment_id}/delete")
def confirm_deletion(request: Request, db: Db, experiment_id: int) -> Response:
    experiment = find(db, Experiment, experiment_id)
    return page(
        request,
        "experiments/delete.html",
        experiment=experiment,
        studies=db.scalars(select(Study).filter_by(corpus_id=experiment.corpus_id)).all(),
        default_goes=DEFAULT_GOES,
        synthetic=experiment.synthetic,
    )


@pages.post("/{experiment_id}/delete")
def submit_deletion(db: Db, settings: AppSettings, experiment_id: int) -> Response:
    service.delete(db, settings, find(db, Experiment, experiment_id))
    return redirect("/experiments")


@api.delete("/experiments/{experiment_id}", status_code=204)
def delete_experiment(db: Db, settings: AppSettings, experiment_id: int) -> None:
    """This also deletes its model, and its scores of any study's clips."""
    service.delete(db, settings, find(db, Experiment, experiment_id))
