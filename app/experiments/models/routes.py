"""The Models page."""

from fastapi import APIRouter, Request, Response
from sqlalchemy import select

from app.experiments.models import service
from app.experiments.orm import StoredModel
from app.platform.database import find
from app.platform.display_names import shown_name
from app.platform.web.dependencies import AppSettings, Db
from app.platform.web.replies import page, redirect

router = APIRouter(prefix="/models", include_in_schema=False)


@router.get("")
def list_models(request: Request, db: Db) -> Response:
    models = db.scalars(select(StoredModel).order_by(StoredModel.id.desc())).all()
    return page(request, "models/list.html", models=models, default=service.default(db))


@router.post("/{model_id}/publish")
def publish(db: Db, model_id: int) -> Response:
    service.set_published(db, find(db, StoredModel, model_id), True)
    return redirect("/models")


@router.post("/{model_id}/withdraw")
def withdraw(db: Db, model_id: int) -> Response:
    service.set_published(db, find(db, StoredModel, model_id), False)
    return redirect("/models")


@router.get("/{model_id}/delete")
def confirm_deletion(request: Request, db: Db, model_id: int) -> Response:
    model = find(db, StoredModel, model_id)
    goes = ["The model’s file."]
    stays = ["Its experiment’s results, and the folds’ models that score studies’ clips."]
    if model.experiment.model_only:
        goes, stays = [*goes, "Any scores that it gave to the clips of a study."], []
    if model.published_at:
        goes.append("It is published. Programs that ask for it will get an error.")
    if model.is_default:
        goes.append(service.DEFAULT_GOES)
    return page(
        request,
        "confirm.html",
        question=f"Delete the model “{shown_name(model)}”?",
        goes=goes,
        stays=stays,
        button="Delete the model",
        back="/models",
        synthetic=model.synthetic,
    )


@router.post("/{model_id}/delete")
def delete_model(db: Db, settings: AppSettings, model_id: int) -> Response:
    service.delete(db, settings, find(db, StoredModel, model_id))
    return redirect("/models")
