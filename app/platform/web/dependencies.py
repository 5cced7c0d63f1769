"""Dependencies that a route gets by annotating a parameter."""

from collections.abc import AsyncIterator
from typing import Annotated

from fastapi import Depends, Request
from sqlalchemy.orm import Session
from starlette.concurrency import run_in_threadpool

from app.platform.database import Database
from app.platform.settings import Settings

MAX_SESSIONS = 20
"""Fewer than there are threads or connections, so that no request holds one and lacks the other."""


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
