"""The page of one corpus. It is here because it also lists the corpus's experiments and studies."""

from typing import Annotated

from fastapi import APIRouter, Query, Request, Response
from sqlalchemy import select

from app.corpora import service
from app.corpora.balance import balance
from app.corpora.orm import StoredCorpus
from app.experiments.orm import Experiment
from app.platform.database import find
from app.platform.web.dependencies import AppSettings, Db
from app.platform.web.replies import page
from app.studies.orm import Study

PAGE_LENGTH = 50

router = APIRouter(include_in_schema=False)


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
