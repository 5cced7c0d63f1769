"""Dependencies that a route gets by annotating a parameter, and access to a request's form."""

from collections.abc import AsyncIterator, Callable
from typing import Annotated, TypeVar

from fastapi import Depends, Request, params
from python_multipart.multipart import parse_options_header
from sqlalchemy.orm import Session
from starlette.concurrency import run_in_threadpool
from starlette.datastructures import FormData

from app.platform.database import Database
from app.platform.settings import Settings

MAX_SESSIONS = 20
"""Fewer than there are threads or connections, so that no request holds one and lacks the other."""
SAFE_METHODS = {"GET", "HEAD", "OPTIONS"}
"""The HTTP methods that change nothing."""

Found = TypeVar("Found")

_FORMS = (b"multipart/form-data", b"application/x-www-form-urlencoded")


async def _session(request: Request) -> AsyncIterator[Session]:
    database: Database = request.app.state.database
    async with request.app.state.session_slots:
        db = database.session()
        if claim := getattr(request.state, "claim", None):
            claim.attach(db)
        try:
            yield db
        finally:
            if db.in_transaction():
                await run_in_threadpool(db.close)


async def _settings(request: Request) -> Settings:
    database: Database = request.app.state.database
    return database.settings


Db = Annotated[Session, Depends(_session, scope="function")]
"""A session. Anything that the route has not committed is rolled back when it returns."""
AppSettings = Annotated[Settings, Depends(_settings)]


async def in_session(request: Request, function: Callable[[Session], Found]) -> Found:
    """For a route that also waits for a process pool, and must hold no connection meanwhile."""
    database: Database = request.app.state.database

    def call() -> Found:
        with database.session() as db:
            return function(db)

    return await run_in_threadpool(call)


def is_form(request: Request) -> bool:
    return parse_options_header(request.headers.get("content-type"))[0] in _FORMS


def takes_form(request: Request) -> bool:
    """Whether the route accepts a form. Only those routes can get a body too large for memory."""
    body = request.scope["route"].body_field
    return body is not None and isinstance(body.field_info, params.Form)


async def form_of(request: Request) -> FormData:
    """The form as FastAPI parsed it, or an empty one. It has files only if the route takes any."""
    return await request.form(max_files=0, max_fields=10_000)


def fields_of(form: FormData) -> dict[str, list[str]]:
    return {name: [str(value) for value in form.getlist(name)] for name in form}


async def _form_fields(request: Request) -> dict[str, list[str]]:
    return fields_of(await form_of(request))


FormFields = Annotated[dict[str, list[str]], Depends(_form_fields)]
"""Every field of a posted form, for a route that cannot know their names in advance."""
