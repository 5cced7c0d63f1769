"""Pages for browsing corpora."""

from fastapi import APIRouter, Request, Response
from sqlalchemy import select

from app.corpora import api, recording_routes, service, upload_routes, uploads
from app.corpora.orm import StoredCorpus
from app.platform.web.dependencies import AppSettings, Db
from app.platform.web.replies import page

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


pages.include_router(recording_routes.router)
router = APIRouter()
router.include_router(pages)
router.include_router(api.router)
