"""Pages for browsing corpora."""

from typing import Annotated

from fastapi import APIRouter, Query, Request, Response
from sqlalchemy import select

from app.corpora import api, recordings, service, upload_routes, uploads
from app.corpora.balance import balance
from app.corpora.orm import StoredCorpus
from app.experiments.orm import Experiment
from app.platform.database import find
from app.platform.web.dependencies import AppSettings, Db
from app.platform.web.replies import page
from app.studies.orm import Study
from app.workflows.erasure import pages as erasure_pages

PAGE_LENGTH = 50

pages = APIRouter(include_in_schema=False)
pages.include_router(upload_routes.router)


@pages.get("/corpora")
def list_corpora(request: Request, db: Db, settings: AppSettings) -> Response:
    corpora = list(db.scalars(select(StoredCorpus).order_by(StoredCorpus.id.desc())))
    return page(
        request,
        "corpora/list.html",
        corpora=[(corpus, service.size_of(db, corpus)) for corpus in corpora],
        uploads=uploads.waiting(db),
        max_mb=settings.max_corpus_mb,
    )


@pages.get("/corpora/{corpus_id}")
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
    everything = service.recordings_of(db, corpus.id)
    wanted = search.strip().casefold()
    matching = [
        recording
        for recording in everything
        if label in ("", recording.label)
        and speaker in ("", recording.speaker)
        and (wanted in recording.speaker.casefold() or wanted in recording.name.casefold())
    ]
    return page(
        request,
        "corpora/corpus.html",
        corpus=corpus,
        synthetic=corpus.synthetic,
        size=service.size_of(db, corpus),
        balance=balance(everything),
        mangled=service.mangled_tiers(everything, settings),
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
        last=max(-(-len(matching) // PAGE_LENGTH), 1),
    )


pages.include_router(recordings.router)
pages.include_router(erasure_pages.router)
router = APIRouter()
router.include_router(pages)
router.include_router(api.router)
