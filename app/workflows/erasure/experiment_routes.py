"""Deleting an experiment, by page or API. Its scores of any study's clips go with it."""

from fastapi import APIRouter, Request, Response
from sqlalchemy import select

from app.experiments import service
from app.experiments.models.service import DEFAULT_GOES
from app.experiments.orm import Experiment
from app.platform.database import find
from app.platform.display_names import shown_name
from app.platform.web.api import api_router
from app.platform.web.dependencies import AppSettings, Db
from app.platform.web.replies import page, redirect
from app.studies.orm import Study

router = APIRouter()
pages = APIRouter(prefix="/experiments", include_in_schema=False)
api = api_router("Experiments")


@pages.get("/{experiment_id}/delete")
def confirm_deletion(request: Request, db: Db, experiment_id: int) -> Response:
    experiment = find(db, Experiment, experiment_id)
    goes = ["Its results, its scores and the model of each fold."]
    if model := experiment.model:
        goes.append("Its model, which is published." if model.published_at else "Its model.")
        if model.is_default:
            goes.append(DEFAULT_GOES)
    studies = db.scalars(select(Study).filter_by(corpus_id=experiment.corpus_id))
    names = [shown_name(study) for study in studies.all()]
    goes += [f"Any scores that it gave to the clips of the study “{name}”." for name in names]
    return page(
        request,
        "confirm.html",
        question=f"Delete the experiment “{shown_name(experiment)}”?",
        goes=goes,
        stays=["The corpus, its studies and their judgements."],
        button="Delete the experiment",
        back=f"/experiments/{experiment.id}",
        synthetic=experiment.synthetic,
    )


@pages.post("/{experiment_id}/delete")
def submit_deletion(db: Db, settings: AppSettings, experiment_id: int) -> Response:
    service.delete(db, settings, find(db, Experiment, experiment_id))
    return redirect("/experiments")


@api.delete("/experiments/{experiment_id}", status_code=204)
def delete_experiment(db: Db, settings: AppSettings, experiment_id: int) -> None:
    """Its model, and its scores of any study's clips, go with it."""
    service.delete(db, settings, find(db, Experiment, experiment_id))


router.include_router(pages)
router.include_router(api)
