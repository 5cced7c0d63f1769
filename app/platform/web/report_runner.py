"""Computes statistics and draws figures in a process pool, so that listeners do not wait.

Classification has a separate pool, so an uploaded recording does not wait for a report either.
"""

from collections.abc import Callable, Hashable, Mapping
from functools import partial
from pathlib import Path
from typing import Annotated, Any, TypeAlias, TypeVar

from fastapi import Depends, Request, Response
from fastapi.responses import HTMLResponse

from app.platform.database import Database
from app.platform.pages import render
from app.platform.process_pool import ProcessPool
from app.platform.settings import Settings
from app.platform.web.replies import base_context, download
from app.platform.web.report_cache import ReportCache

PROCESSES = 2
"""Two, so that a page can be drawn while a zip is being made. The second starts on demand."""
MEDIA_TYPES = {
    "svg": "image/svg+xml",
    "pdf": "application/pdf",
    "csv": "text/csv",
    "tex": "application/x-tex",
    "html": "text/html",
    "json": "application/json",
    "txt": "text/plain",
    "zip": "application/zip",
}

Built = TypeVar("Built")
Context: TypeAlias = Mapping[str, object]


class ReportRunner:
    """Calls module-level functions as `function(db, settings, *arguments)` in the report pool."""

    def __init__(self, request: Request) -> None:
        self._request = request
        self._database = _PooledDatabase(request.app.state.database)
        self._cache: ReportCache = request.app.state.report_cache
        self._pool: ProcessPool = request.app.state.report_pool

    async def run(self, function: Callable[..., Built], *arguments: object) -> Built:
        return await self._pool.run(_in_session, self._database, function, *arguments)

    async def cached(self, function: Callable[..., str], source: Path, *arguments: Hashable) -> str:
        """Call `function(source, *arguments)`, which may depend on nothing else, at most once."""
        draw = partial(self._pool.run, function, source, *arguments)
        return await self._cache.get(source, (function, arguments), draw)

    async def page(
        self, template: str, function: Callable[..., Context], *arguments: object
    ) -> HTMLResponse:
        """Render a template with the context that the function returns."""
        render_page = partial(_render, template, base_context(self._request), function)
        return HTMLResponse(await self.run(render_page, *arguments))

    async def named_file(
        self, function: Callable[..., tuple[bytes, str]], *arguments: object
    ) -> Response:
        """Download a file, for a function that returns both its content and its name."""
        content, name = await self.run(function, *arguments)
        return download(content, name, MEDIA_TYPES[name.rpartition(".")[2]])


Reports = Annotated[ReportRunner, Depends()]


class _PooledDatabase:
    """The app's database. Sent to a pool process, it stands for that process's connections."""

    def __init__(self, database: Database) -> None:
        self.database = database

    def __reduce__(self) -> tuple[Any, ...]:
        return _connect_once, (self.database.settings,)


_connected: dict[str, _PooledDatabase] = {}


def _connect_once(settings: Settings) -> _PooledDatabase:
    if settings.database_url not in _connected:
        _connected[settings.database_url] = _PooledDatabase(Database(settings))
    return _connected[settings.database_url]


def _in_session(
    pooled: _PooledDatabase, function: Callable[..., Built], *arguments: object
) -> Built:
    with pooled.database.session() as db:
        return function(db, pooled.database.settings, *arguments)


def _render(
    template: str, base: Context, function: Callable[..., Context], *arguments: object
) -> str:
    return render(template, **base, **function(*arguments))
