"""The Rename page."""

from dataclasses import dataclass
from typing import Annotated, Any, Literal

from fastapi import APIRouter, Form, Request, Response

from app.comparison.orm import StoredComparison
from app.comparison.schemas import UploadedReply
from app.corpora.orm import StoredCorpus
from app.experiments.models.orm import StoredModel
from app.experiments.orm import Experiment
from app.platform.database import find
from app.platform.web.api import api_router
from app.platform.web.dependencies import Db
from app.platform.web.replies import page, see
from app.studies.orm import Study
from app.workflows.renaming.service import NewName, rename
from engine.core.errors import IsoglossError


@dataclass(frozen=True)
class Kind:
    table: type[Any]
    noun: str
    page: str
    hint: str | None = None


KindName = Literal["corpora", "experiments", "models", "studies", "comparisons"]
KINDS: dict[KindName, Kind] = {
    "corpora": Kind(StoredCorpus, "corpus", "/corpora/{}"),
    "experiments": Kind(Experiment, "experiment", "/experiments/{}", "Its model keeps its name."),
    "models": Kind(
        StoredModel, "model", "/models", "A program that asks for it by name needs the new one."
    ),
    "studies": Kind(
        Study, "study", "/studies/{}", "Listeners go on seeing the title in the study’s design."
    ),
    "comparisons": Kind(StoredComparison, "comparison", "/comparisons/{}"),
}

pages = APIRouter(prefix="/rename/{kind}/{number}", include_in_schema=False)


def _form(request: Request, kind: Kind, thing: Any, name: str, error: str = "") -> Response:
    return page(
        request,
        "rename.html",
        422 if error else 200,
        kind=kind,
        thing=thing,
        name=name,
        error=error,
        synthetic=getattr(thing, "synthetic", False),
    )


@pages.get("")
def ask_for_name(request: Request, db: Db, kind: KindName, number: int) -> Response:
    thing = find(db, KINDS[kind].table, number)
    return _form(request, KINDS[kind], thing, thing.name)


@pages.post("")
def save_name(
    request: Request, db: Db, kind: KindName, number: int, name: Annotated[str, Form()] = ""
) -> Response:
    thing = find(db, KINDS[kind].table, number)
    try:
        rename(db, thing, name)
    except IsoglossError as error:
        return _form(request, KINDS[kind], thing, name, str(error))
    return see(KINDS[kind].page.format(number))


api = api_router("Comparisons")


@api.patch("/comparisons/{comparison_id}")
def rename_comparison(db: Db, comparison_id: int, wanted: NewName) -> UploadedReply:
    comparison = find(db, StoredComparison, comparison_id)
    rename(db, comparison, wanted.name)
    return UploadedReply.model_validate(comparison)


router = APIRouter()
router.include_router(pages)
router.include_router(api)
