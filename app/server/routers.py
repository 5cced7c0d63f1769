"""Every router of the application."""

from functools import cache

from fastapi import APIRouter, Depends
from starlette.routing import BaseRoute

import app.accounts.routes
import app.classify.api
import app.classify.routes
import app.comparison.routes
import app.corpora.api
import app.corpora.routes
import app.experiments.api
import app.experiments.import_routes
import app.experiments.models.api
import app.experiments.models.routes
import app.experiments.routes
import app.listening.arrival
import app.listening.routes
import app.platform.jobs.routes
import app.server.routes
import app.studies.routes
import app.workflows.erasure.routes
import app.workflows.renaming
from app.platform.web.idempotency import claim_request

ROUTERS = (
    app.accounts.routes.router,
    app.classify.routes.router,
    app.classify.api.router,
    app.comparison.routes.router,
    app.corpora.routes.router,
    app.corpora.api.router,
    app.experiments.import_routes.pages,  # Before /experiments/{id}, which would match its page.
    app.experiments.import_routes.api,
    app.experiments.models.routes.router,
    app.experiments.models.api.router,
    app.experiments.routes.router,
    app.experiments.api.router,
    app.platform.jobs.routes.router,
    app.server.routes.router,
    app.studies.routes.router,
    app.workflows.erasure.routes.pages,
    app.workflows.erasure.routes.api,
    app.listening.arrival.router,
    app.workflows.renaming.pages,
    app.workflows.renaming.api,
)
"""The researchers' pages and API. The API's documentation lists its sections in this order."""


@cache
def all_routes() -> list[BaseRoute]:
    """Routes hold no state and are slow to build, so all the apps in a process share them."""
    router = APIRouter(generate_unique_id_function=lambda route: route.name)
    router.include_router(app.workflows.erasure.routes.withdrawal)
    for part in ROUTERS:
        router.include_router(part, dependencies=[Depends(claim_request)])
    # Routes are tried in order, and listeners make by far the most requests.
    return [*app.listening.routes.ROUTES, *router.routes]
