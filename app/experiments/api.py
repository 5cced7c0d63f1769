"""Experiments through the API."""

from datetime import datetime
from typing import Any

from fastapi import Request, Response
from pydantic import BaseModel, ConfigDict, Field
from sqlalchemy.orm import Session

from app.corpora.orm import StoredCorpus
from app.experiments import maps, service, views
from app.experiments.orm import Experiment
from app.platform.database import MAX_ID, find
from app.platform.display_names import shown_name
from app.platform.jobs.routes import JobReply
from app.platform.web.api import Page, Paging, Reply, api_router, file_reply
from app.platform.web.dependencies import AppSettings, Db, in_session
from app.platform.web.replies import download
from app.platform.web.report_runner import Reports
from engine.experiments.folder import SCORES_FILE

router = api_router("Experiments")


class NewExperiment(BaseModel):
    model_config = ConfigDict(extra="forbid")

    corpus_id: int = Field(examples=[1])
    recipe: str = Field("auto", description="A built-in recipe.", examples=["quick"])
    recipe_text: str = Field(
        "", max_length=100_000, description="A recipe in TOML, to use instead.", examples=[""]
    )
    scale_to_fit: bool = Field(False, description="Lower sizes that the corpus is too small for.")
    name: str = Field("", examples=["Baseline"])
    seed: int = Field(0, ge=0, le=MAX_ID)


class ErasureMark(Reply):
    erased_speakers: int = Field(0, description="Speakers trained on, and since erased.")
    erased_test_speakers: int = Field(0, description="Speakers only tested, and since erased.")
    erasure_mark: str = Field("", description="A notice of that, to show to readers. Or empty.")


class Measures(Reply):
    """Rates are fractions."""

    accuracy: float = Field(examples=[0.61])
    uar: float | None = Field(examples=[0.58])
    eer: float | None = Field(examples=[0.21])
    cllr: float | None = Field(examples=[0.66])
    intervals: dict[str, tuple[float, float] | None]
    """95%, from resampling speakers."""


class Headline(Measures):
    best: str = Field(examples=["fused"])


class SystemResults(Measures):
    model_config = ConfigDict(extra="allow")

    confusion: list[list[int]]
    """A row for each true label, and a column for each answer."""


class Results(ErasureMark):
    """The whole of results.json."""

    model_config = ConfigDict(extra="allow")

    labels: list[str]
    best: str
    systems: dict[str, SystemResults]


class ExperimentReply(ErasureMark):
    id: int = Field(examples=[3])
    name: str = Field(examples=["Baseline"])
    corpus_id: int | None = Field(description="Null if it was imported.", examples=[1])
    imported: bool
    recipe: str = Field(examples=["quick"])
    recipe_text: str | None
    seed: int
    synthetic: bool
    job: JobReply
    headline: Headline | None
    """Null until it has finished."""
    model_id: int | None
    """The model that it ended with, unless that has been deleted."""
    created_at: datetime


@router.get("/experiments")
def list_experiments(db: Db, paging: Paging) -> Page[ExperimentReply]:
    return paging.of(db, service.listed().order_by(Experiment.id), ExperimentReply.model_validate)


@router.post("/experiments", status_code=202, response_model=ExperimentReply)
def start_experiment(db: Db, wanted: NewExperiment) -> Any:
    """Cross-validate a recipe, and then train a model on every speaker. Poll until `job` ends."""
    corpus = find(db, StoredCorpus, wanted.corpus_id)
    return service.start(db, corpus, **wanted.model_dump(exclude={"corpus_id"}))


@router.get("/experiments/{experiment_id}", response_model=ExperimentReply)
def get_experiment(db: Db, experiment_id: int) -> Any:
    return find(db, Experiment, experiment_id)


@router.post("/experiments/{experiment_id}/cancel", response_model=ExperimentReply)
def cancel_experiment(db: Db, experiment_id: int) -> Any:
    experiment = find(db, Experiment, experiment_id)
    service.stop(db, experiment)
    return experiment


@router.get("/experiments/{experiment_id}/results.json", response_model=Results)
def get_results(db: Db, settings: AppSettings, experiment_id: int) -> Any:
    experiment = find(db, Experiment, experiment_id)
    mark = ErasureMark.model_validate(experiment)
    return service.results_of(experiment, settings).model_dump() | mark.model_dump()


@router.get("/experiments/{experiment_id}/map")
async def get_experiment_map(reports: Reports, experiment_id: int) -> maps.MapReply:
    """Each test speaker's place, nearest neighbours and recording."""
    return await reports.run(maps.experiment_map, experiment_id)


@router.get("/experiments/{experiment_id}/scores.csv", **file_reply("text/csv"))
def get_scores(db: Db, settings: AppSettings, experiment_id: int) -> Response:
    """A row for each recording and system."""
    experiment = find(db, Experiment, experiment_id)
    service.results_of(experiment, settings)  # It explains why there are none.
    content = (service.folder_of(experiment, settings) / SCORES_FILE).read_bytes()
    return download(content, f"{shown_name(experiment)} scores.csv", "text/csv")


@router.get("/experiments/{experiment_id}/report.html", **file_reply("text/html"))
async def get_report(
    request: Request, reports: Reports, settings: AppSettings, experiment_id: int
) -> Response:
    """One file that loads nothing."""

    def look_up(db: Session) -> tuple[Experiment, str]:
        experiment = find(db, Experiment, experiment_id)
        return experiment, shown_name(experiment)

    experiment, title = await in_session(request, look_up)
    file, mark = service.results_file(experiment, settings), experiment.erasure_mark
    text = await reports.cached(
        views.report, file, experiment_id, title, mark, experiment.synthetic
    )
    return download(text, f"{title} report.html", "text/html")
