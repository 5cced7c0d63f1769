"""Builds the web application from its routes, middleware and process pools."""

import asyncio
import gc
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from importlib import import_module
from importlib.metadata import version

from fastapi import FastAPI
from fastapi.routing import iter_route_contexts

from app.accounts.routes import identify
from app.platform.database import Database
from app.platform.process_pool import ProcessPool
from app.platform.settings import Settings
from app.platform.web import error_replies, report_runner
from app.platform.web.dependencies import MAX_SESSIONS
from app.platform.web.guard import Guard
from app.platform.web.replies import ReplyHeaders
from app.platform.web.report_cache import ReportCache
from app.server.routers import all_routes
from app.server.static_routes import static_routes
from app.server.warming import Warming, prepare_report_process
from app.workflows.schema import open_database
from app.workflows.upkeep import keep_up

_UPKEEP_SECONDS = 5
_API_DESCRIPTION = """Corpora, experiments, listening studies and the models that classify speech.

Send a token as `Authorization: Bearer TOKEN`. Every error is `{"error": …, "code": …}`, and every
list is paged with `limit` and `offset`. A request that changes something may carry an
`Idempotency-Key` header: if it is sent again, it is done once and gets the same reply."""


def create_app(settings: Settings | None = None) -> FastAPI:
    database = open_database(settings or Settings())
    app = FastAPI(
        title="Isogloss",
        description=_API_DESCRIPTION,
        version=version("isogloss"),
        openapi_url=None,
        routes=all_routes(),
        exception_handlers=error_replies.HANDLERS,
        lifespan=_lifespan,
    )
    app.state.database = database
    app.state.report_cache = ReportCache()
    app.state.session_slots = asyncio.Semaphore(MAX_SESSIONS)
    app.add_middleware(
        Guard, routes=list(iter_route_contexts(app.routes)), database=database, identify=identify
    )
    app.add_middleware(ReplyHeaders)
    app.router.routes[:0] = static_routes()
    return app


@asynccontextmanager
async def _lifespan(app: FastAPI) -> AsyncIterator[None]:
    database: Database = app.state.database
    app.state.analysis_pool = analysis_pool = ProcessPool()
    app.state.report_pool = report_pool = ProcessPool(
        report_runner.PROCESSES, prepare=prepare_report_process
    )
    warming = Warming(database, analysis_pool, report_pool)
    warming.keep_warm()
    upkeep = asyncio.create_task(_run_upkeep(database, warming, app.state.report_cache))
    import_module("scipy.optimize")  # Commands load it lazily, but no listener should wait for it.
    gc.freeze()  # Otherwise each full collection walks every module while a listener waits.
    yield
    gc.unfreeze()
    upkeep.cancel()
    analysis_pool.close()
    report_pool.close()
    database.engine.dispose()


async def _run_upkeep(database: Database, warming: Warming, report_cache: ReportCache) -> None:
    while True:
        await asyncio.sleep(_UPKEEP_SECONDS)
        report_cache.forget_outdated()
        await asyncio.to_thread(keep_up, database)
        await asyncio.to_thread(warming.keep_warm)
