"""The web application, put together from its parts."""

import asyncio
import gc
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from functools import cache
from importlib.metadata import version

from fastapi import APIRouter, Depends, FastAPI
from fastapi.routing import iter_route_contexts
from fastapi.staticfiles import StaticFiles
from sqlalchemy.exc import OperationalError
from starlette.routing import BaseRoute

from app.classify.answering import warm_up
from app.comparison import service as comparisons
from app.comparison import views
from app.experiments.models import service as models
from app.listening import previews
from app.platform import discovery, reporter
from app.platform.database import Database
from app.platform.jobs.upkeep import keep_up
from app.platform.process_pool import Aside
from app.platform.settings import Settings
from app.platform.web import errors, receipts
from app.platform.web.dependencies import MAX_SESSIONS
from app.platform.web.guard import Guard
from app.platform.web.headers import ReplyHeaders
from app.platform.web.once import claim_request
from app.workflows.erasure import study_routes, withdrawal
from app.workflows.schema import open_database
from engine.reports.templating import STATIC

_UPKEEP_SECONDS = 5
_ABOUT = """Corpora, experiments, listening studies and the models that classify speech.

Send a token as `Authorization: Bearer TOKEN`. Every error is `{"error": …, "code": …}`, and every
list is paged with `limit` and `offset`. A request that changes something may carry an
`Idempotency-Key` header: if it is sent again, it is done once and gets the same reply."""


def create_app(settings: Settings | None = None) -> FastAPI:
    database = open_database(settings or Settings())
    app = FastAPI(
        title="Isogloss",
        description=_ABOUT,
        version=version("isogloss"),
        openapi_url=None,
        routes=_routes(),
        exception_handlers=errors.HANDLERS,
        lifespan=_lifespan,
    )
    app.state.database = database
    app.state.session_slots = asyncio.Semaphore(MAX_SESSIONS)
    app.add_middleware(Guard, routes=list(iter_route_contexts(app.routes)), database=database)
    app.add_middleware(ReplyHeaders)
    app.mount("/static", StaticFiles(directory=STATIC))
    return app


@cache
def _routes() -> list[BaseRoute]:
    """They hold no state and are slow to build, so all the apps of a process share them."""
    discovery.load("jobs")
    router = APIRouter(generate_unique_id_function=lambda route: route.name)
    # Routes are tried in order, and listeners make by far the most requests.
    for part in sorted(
        discovery.load("routes"), key=lambda part: part.__package__ != "app.listening"
    ):
        once = [] if part.__package__ == "app.listening" else [Depends(claim_request)]
        router.include_router(part.router, dependencies=once)
    router.include_router(withdrawal.router)
    for extra in (previews.router, study_routes.router):
        router.include_router(extra, dependencies=[Depends(claim_request)])
    return router.routes


@asynccontextmanager
async def _lifespan(app: FastAPI) -> AsyncIterator[None]:
    database: Database = app.state.database
    app.state.aside = aside = Aside()
    app.state.reporting = reporting = Aside(reporter.PROCESSES)
    with database.session() as db:
        if model := models.default(db):
            aside.submit(warm_up, database.settings, model.file)
        if comparisons.any_exist(db):
            reporting.submit(views.warm_up)
    upkeep = asyncio.create_task(_keep_up(database))
    gc.freeze()  # Or each full collection would walk every module, while a listener waits.
    yield
    gc.unfreeze()
    upkeep.cancel()
    aside.close()
    reporting.close()


async def _keep_up(database: Database) -> None:
    while True:
        await asyncio.sleep(_UPKEEP_SECONDS)
        await asyncio.to_thread(keep_up, database)
        await asyncio.to_thread(_forget_receipts, database)


def _forget_receipts(database: Database) -> None:
    with suppress(OperationalError), database.session() as db:  # `keep_up` has logged it.
        receipts.forget_old(db)
