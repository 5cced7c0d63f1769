"""Renaming a corpus, an experiment, a model, a study or an uploaded comparison."""

from dataclasses import dataclass
from typing import Annotated, Any, Literal

from fastapi import APIRouter, Form, Request, Response
from pydantic import BaseModel, Field
from sqlalchemy.orm import Session

from app.comparison.orm import StoredComparison
from app.comparison.schemas import UploadedReply
from app.corpora.api import CorpusReply, get_corpus
from app.corpora.orm import StoredCorpus
from app.experiments.api import ExperimentReply
from app.experiments.orm import Experiment, StoredModel
from app.platform.database import find, noun_for
from app.platform.display_names import tidy_name
from app.platform.web.api import api_router
from app.platform.web.dependencies import Db
from app.platform.web.replies import page, redirect
from app.studies.api import StudyReply, get_study
from app.studies.orm import Study
from engine.core.errors import IsoglossError


@dataclass(frozen=True)
class Renamable:
    table: type[Any]
    page: str
    """Where to go afterwards. `{}` stands for the row's id."""
    hint: str | None = None


Plural = Literal["corpora", "experiments", "models", "studies", "comparisons"]
RENAMABLE: dict[Plural, Renamable] = {
    "corpora": Renamable(StoredCorpus, "/corpora/{}"),
    "experiments": Renamable(Experiment, "/experiments/{}", "Its model keeps its name."),
    "models": Renamable(
        StoredModel, "/models", "A program that asks for it by name needs the new one."
    ),
    "studies": Renamable(
        Study, "/studies/{}", "Listeners go on seeing the title in the study’s design."
    ),
    "comparisons": Renamable(StoredComparison, "/comparisons/{}"),
}

pages = APIRouter(prefix="/rename/{kind}/{number}", include_in_schema=False)
api = api_router()


class NewName(BaseModel):
    name: str = Field(examples=["Second attempt"])


def rename(db: Session, table: type[Any], row_id: int, name: str) -> Any:
    row = find(db, table, row_id)
    row.name = tidy_name(name, f"the {noun_for(table)}")
    db.commit()
    return row


def _form(request: Request, kind: Renamable, row: Any, name: str, error: str = "") -> Response:
    context = {"noun": noun_for(kind.table), "synthetic": getattr(row, "synthetic", False)}
    context |= {"kind": kind, "row": row, "name": name, "error": error}
    return page(request, "rename.html", 422 if error else 200, **context)


@pages.get("")
def ask_for_name(request: Request, db: Db, kind: Plural, number: int) -> Response:
    row = find(db, RENAMABLE[kind].table, number)
    return _form(request, RENAMABLE[kind], row, row.name)


@pages.post("")
def save_name(
    request: Request, db: Db, kind: Plural, number: int, name: Annotated[str, Form()] = ""
) -> Response:
    renamable = RENAMABLE[kind]
    row = find(db, renamable.table, number)
    try:
        rename(db, renamable.table, number, name)
    except IsoglossError as error:
        return _form(request, renamable, row, name, str(error))
    return redirect(renamable.page.format(number))


@api.patch("/corpora/{corpus_id}", tags=["Corpora"])
def rename_corpus(db: Db, corpus_id: int, wanted: NewName) -> CorpusReply:
    rename(db, StoredCorpus, corpus_id, wanted.name)
    return get_corpus(db, corpus_id)


@api.patch("/experiments/{experiment_id}", tags=["Experiments"], response_model=ExperimentReply)
def rename_experiment(db: Db, experiment_id: int, wanted: NewName) -> Any:
    """Its model keeps its own name."""
    return rename(db, Experiment, experiment_id, wanted.name)


@api.patch("/studies/{study_id}", tags=["Studies"])
def rename_study(request: Request, db: Db, study_id: int, wanted: NewName) -> StudyReply:
    """Change what researchers call it. Listeners go on seeing its title."""
    return get_study(request, rename(db, Study, study_id, wanted.name))


@api.patch("/comparisons/{comparison_id}", tags=["Comparisons"])
def rename_comparison(db: Db, comparison_id: int, wanted: NewName) -> UploadedReply:
    return UploadedReply.model_validate(rename(db, StoredComparison, comparison_id, wanted.name))
