"""Uploading a model or an experiment that was made on the command line, by page or API."""

import shutil
from pathlib import Path
from typing import Annotated, Any, Literal

from anyio import from_thread
from fastapi import APIRouter, Form, Request, Response, UploadFile
from sqlalchemy.orm import Session

from app.experiments.api import ExperimentReply
from app.experiments.models.api import ModelReply
from app.experiments.orm import Experiment
from app.platform import storage
from app.platform.database import find
from app.platform.display_names import upload_name
from app.platform.settings import Settings
from app.platform.web.access import uploads
from app.platform.web.api import api_router
from app.platform.web.dependencies import AppSettings, Db
from app.platform.web.replies import page, redirect
from app.platform.web.report_runner import ReportRunner, Reports
from engine.core.errors import IsoglossError

Importable = Literal["model", "experiment"]
TypedName = Annotated[str, Form(description="Left out: the file's name.")]

pages = APIRouter(include_in_schema=False)
api = api_router()


def _import(db: Session, settings: Settings, kind: Importable, file: Path, name: str) -> int:
    """A task for the report runner, which keeps the engine out of the web process."""
    from app.experiments.importing import import_experiment, import_model

    return (import_model if kind == "model" else import_experiment)(db, settings, file, name, True)


def _receive(
    db: Session, reports: ReportRunner, kind: Importable, upload: UploadFile, name: str
) -> Experiment:
    name = upload_name(name, upload.filename, f"the {kind}")
    with storage.new_folder(db.info["settings"], "pending") as folder:
        path = folder / "The file"  # Messages about a model begin with its file's name.
        with path.open("wb") as file:
            shutil.copyfileobj(upload.file, file)
        number = from_thread.run(reports.run, _import, kind, path, name)
        shutil.rmtree(folder)
    return find(db, Experiment, number)


@api.post("/models/import", status_code=201, tags=["Models"])
@uploads()
def upload_model(db: Db, reports: Reports, file: UploadFile, name: TypedName = "") -> ModelReply:
    """Import the file that `isogloss train` wrote. Publish it to classify with it."""
    return ModelReply.model_validate(_receive(db, reports, "model", file, name).model)


@api.post(
    "/experiments/import", status_code=201, tags=["Experiments"], response_model=ExperimentReply
)
@uploads()
def upload_experiment(db: Db, reports: Reports, file: UploadFile, name: TypedName = "") -> Any:
    """Import a zip of the folder that `isogloss evaluate` wrote."""
    return _receive(db, reports, "experiment", file, name)


def _add_pages(kind: Importable) -> None:
    @pages.get(f"/{kind}s/import")
    def show_import_form(request: Request, settings: AppSettings) -> Response:
        return page(request, "experiments/import.html", kind=kind, max_mb=settings.max_upload_mb)

    @pages.post(f"/{kind}s/import")
    @uploads()
    def submit_import(
        request: Request, db: Db, reports: Reports, file: UploadFile, name: TypedName = ""
    ) -> Response:
        try:
            return redirect(_receive(db, reports, kind, file, name).address)
        except IsoglossError as error:
            typed = {"name": name, "error": str(error), "max_mb": db.info["settings"].max_upload_mb}
            return page(request, "experiments/import.html", 422, kind=kind, **typed)


_add_pages("model")
_add_pages("experiment")
