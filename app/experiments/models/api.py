"""Models through the API."""

from datetime import datetime

from fastapi import Response
from fastapi.responses import FileResponse
from pydantic import BaseModel, Field
from sqlalchemy import select

from app.experiments import maps
from app.experiments.api import ErasureMark
from app.experiments.models import service
from app.experiments.orm import StoredModel
from app.platform.database import find
from app.platform.display_names import tidy_name
from app.platform.web.api import Page, Paging, api_router, file_reply
from app.platform.web.dependencies import AppSettings, Db
from app.platform.web.report_runner import Reports
from engine.core.errors import IsoglossError

router = api_router("Models")


class ModelReply(ErasureMark):
    id: int = Field(examples=[3])
    name: str = Field(examples=["Baseline"])
    experiment_id: int = Field(examples=[3])
    """Its results say how good the model is. An imported model's has none, but serves a study."""
    imported: bool = False
    labels: list[str] = Field(examples=[["Irish", "Scottish", "Welsh"]])
    best: str = Field(description="The system that it answers with.", examples=["fused"])
    synthetic: bool = Field(examples=[False])
    published_at: datetime | None
    """Only a published model classifies."""
    is_default: bool
    """Whether it answers a request that names no model."""
    created_at: datetime


class ModelChange(BaseModel):
    published: bool | None = Field(None, description="True also makes it the default.")
    name: str | None = Field(None, examples=["Baseline"])


@router.get("/models")
def list_models(db: Db, paging: Paging) -> Page[ModelReply]:
    return paging.of(db, select(StoredModel).order_by(StoredModel.id), ModelReply.model_validate)


@router.get("/models/{model_id}")
def get_model(db: Db, model_id: int) -> ModelReply:
    return ModelReply.model_validate(find(db, StoredModel, model_id))


@router.patch("/models/{model_id}")
def publish_model(db: Db, model_id: int, change: ModelChange) -> ModelReply:
    """Publish it, which makes it the default, withdraw it or rename it."""
    model = find(db, StoredModel, model_id)
    if change.name is None and change.published is None:
        raise IsoglossError("Send published, name or both.")
    if change.name is not None:
        model.name = tidy_name(change.name, "the model")
        db.commit()
    if change.published is not None:
        service.set_published(db, model, change.published)
    return ModelReply.model_validate(model)


@router.delete("/models/{model_id}", status_code=204)
def delete_model(db: Db, settings: AppSettings, model_id: int) -> None:
    service.delete(db, settings, find(db, StoredModel, model_id))


@router.get("/models/{model_id}/map")
async def get_model_map(reports: Reports, model_id: int) -> maps.MapReply:
    """The held-out speakers among whom it places the speech that it classifies."""
    return await reports.run(maps.model_map, model_id)


@router.get("/models/{model_id}/file", **file_reply("application/octet-stream"))
def get_model_file(db: Db, settings: AppSettings, model_id: int) -> Response:
    """The file that `isogloss classify` takes."""
    path = settings.data_dir / find(db, StoredModel, model_id).file
    name = f"model-{model_id}.safetensors"
    return FileResponse(path, media_type="application/octet-stream", filename=name)
