"""Makes a route of a function that takes a `Visit`.

It reads its own parameters instead of using FastAPI's dependencies, and passes to another thread
only once. The request is one transaction, which is committed before the reply is sent.
"""

import asyncio
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import TypeAlias

from fastapi import HTTPException, Request, Response
from starlette.datastructures import FormData
from starlette.requests import ClientDisconnect
from starlette.routing import Route

from app.listening.trial_requests import give_way_to_answers
from app.listening.visit import Visit, read_visit
from app.platform.web.access import public
from app.platform.web.dependencies import form_of

Handler: TypeAlias = Callable[[Visit], Response]
FormHandler: TypeAlias = Callable[[Visit, FormData], Response]

_PAGE_THREADS, _FORM_THREADS = ThreadPoolExecutor(2, "pages"), ThreadPoolExecutor(3, "forms")
"""Apart, so that listeners who wait to be admitted hold up nobody who wants a page or a sound."""


def page_route(path: str, handler: Handler) -> Route:
    async def endpoint(request: Request) -> Response:
        return await _respond(request, handler, _PAGE_THREADS)

    return Route(path, public(endpoint), name=handler.__name__)


def form_route(path: str, handler: FormHandler) -> Route:
    async def endpoint(request: Request) -> Response:
        try:
            form = await form_of(request)
        except ClientDisconnect:
            raise HTTPException(400, "The request was cut short.") from None
        return await _respond(request, lambda visit: handler(visit, form), _FORM_THREADS)

    return Route(path, public(endpoint), methods=["POST"], name=handler.__name__)


async def _respond(request: Request, handler: Handler, threads: ThreadPoolExecutor) -> Response:
    def respond() -> Response:
        give_way_to_answers(request)
        with request.app.state.database.engine.begin() as connection:
            return handler(read_visit(request, connection))

    return await asyncio.get_running_loop().run_in_executor(threads, respond)
