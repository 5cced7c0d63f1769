"""Pages that span several packages (home, and one corpus), the health check and the API's docs."""

from importlib.resources import files
from math import ceil
from typing import Annotated, Any, Literal

from fastapi import APIRouter, Query, Request, Response
from sqlalchemy import select

from app.corpora import service
from app.corpora.orm import StoredCorpus
from app.experiments import service as experiments
from app.experiments.orm import Experiment
from app.platform.database import find
from app.platform.web.access import public
from app.platform.web.dependencies import AppSettings, Db
from app.platform.web.replies import PAGE_POLICY, page
from app.studies.orm import Study
from engine.core.names import name_key

PAGE_LENGTH = 50
_RECENT = 5

router = APIRouter(include_in_schema=False)


@router.get("/")
def home(request: Request, db: Db) -> Response:
    return page(
        request,
        "home.html",
        experiments=db.scalars(
            experiments.listed().order_by(Experiment.id.desc()).limit(_RECENT)
        ).all(),
        studies=db.scalars(select(Study).order_by(Study.id.desc()).limit(_RECENT)).all(),
    )


@router.get("/corpora/{corpus_id}")
def show_corpus(
    request: Request,
    db: Db,
    settings: AppSettings,
    corpus_id: int,
    label: str = "",
    search: str = "",
    speaker: str = "",
    number: Annotated[int, Query(alias="page", ge=1)] = 1,
) -> Response:
    corpus = find(db, StoredCorpus, corpus_id)
    recordings = service.recordings_of(db, corpus.id)
    wanted = name_key(search)
    matching = [
        recording
        for recording in recordings
        if label in ("", recording.label)
        and speaker in ("", recording.speaker)
        and (wanted in name_key(recording.speaker) or wanted in name_key(recording.name))
    ]
    return page(
        request,
        "corpora/corpus.html",
        corpus=corpus,
        synthetic=corpus.synthetic,
        size=service.size_of(db, corpus),
        balance=service.label_balance(recordings),
        mangled=service.mangled_tiers(recordings, settings),
        experiments=db.scalars(
            select(Experiment).filter_by(corpus_id=corpus.id).order_by(Experiment.id.desc())
        ).all(),
        studies=db.scalars(
            select(Study).filter_by(corpus_id=corpus.id).order_by(Study.id.desc())
        ).all(),
        recordings=matching[(number - 1) * PAGE_LENGTH : number * PAGE_LENGTH],
        matching=len(matching),
        filters={"label": label, "search": search, "speaker": speaker},
        number=number,
        last=max(ceil(len(matching) / PAGE_LENGTH), 1),
    )


@router.get("/healthz")
@public
def health(db: Db) -> dict[str, str]:
    """Replies 503 while the database is not answering."""
    db.execute(select(1))
    return {"status": "ok"}


@router.get("/openapi.json")
@public
def schema(request: Request) -> Any:
    return request.app.openapi()


@router.get("/docs")
@public
def docs(request: Request) -> Response:
    response = page(request, "docs.html")
    # Swagger UI styles its elements inline. The page shows nobody's data.
    policy = PAGE_POLICY.replace("style-src 'self'", "style-src 'self' 'unsafe-inline'")
    response.headers["Content-Security-Policy"] = policy
    return response


@router.get("/docs/{name}")
@public
def docs_asset(name: Literal["swagger-ui-bundle.js", "swagger-ui.css"]) -> Response:
    return Response(
        files("fastapi_swagger.resources").joinpath(name).read_bytes(),
        media_type="text/css" if name.endswith(".css") else "text/javascript",
        headers={"Cache-Control": "max-age=86400"},
    )
