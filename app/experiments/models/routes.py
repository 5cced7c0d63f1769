"""The Models page."""

from fastapi import APIRouter, Request, Response
from sqlalchemy import select

from app.experiments.models import api, service
from app.experiments.orm import Experiment, StoredModel
from app.platform.database import find
from app.platform.display_names import shown_name
from app.platform.web.dependencies import AppSettings, Db
from app.platform.web.replies import page, redirect

pages = APIRouter(prefix="/models", include_in_schema=False)


@pages.get("")
def list_models(request: Request, db: Db) -> Response:
    query = select(StoredModel, Experiment).join(Experiment).order_by(StoredModel.id.desc())
    default = service.default(db)
    return page(request, "models/list.html", models=db.execute(query).all(), default=default)


@pages.post("/{model_id}/publish")
def publish(db: Db, model_id: int) -> Response:
    service.set_published(db, find(db, StoredModel, model_id), True)
    return redirect("/models")


@pages.post("/{model_id}/withdraw")
def withdraw(db: Db, model_id: int) -> Response:
    service.set_published(db, find(db, StoredModel, model_id), False)
    return redirect("/models")


@pages.get("/{model_id}/delete")
def confirm_deletion(request: Request, db: Db, model_id: int) -> Response:
    model = find(db, StoredModel, model_id)
    goes = ["The model’s file."]
    stays = ["Its experiment’s results, and the folds’ models that score studies’ clips."]
    if find(db, Experiment, model.experiment_id).model_only:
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


@pages.post("/{model_id}/delete")
def delete_model(db: Db, settings: AppSettings, model_id: int) -> Response:
    service.delete(db, settings, find(db, StoredModel, model_id))
    return redirect("/models")


router = APIRouter()
router.include_router(pages)
router.include_router(api.router)
