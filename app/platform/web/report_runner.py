"""Statistics and drawing for a request, in processes that listeners do not wait for.

They are not the one that classifies, so an upload does not wait for a report either.
"""

from collections.abc import Callable, Mapping
from typing import Annotated, TypeAlias, TypeVar

from fastapi import Depends, Request, Response
from fastapi.responses import HTMLResponse

from app.platform.database import Database
from app.platform.pages import render
from app.platform.process_pool import ProcessPool
from app.platform.settings import Settings
from app.platform.web.replies import base_context, download

PROCESSES = 2
"""So that a page can be drawn while a zip is being made. The second starts when it is needed."""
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

Made = TypeVar("Made")
Context: TypeAlias = Mapping[str, object]


class ReportRunner:
    """A task is a module's function that takes a session, the settings and then `arguments`."""

    def __init__(self, request: Request) -> None:
        self._request = request
        self._settings: Settings = request.app.state.database.settings
        self._pool: ProcessPool = request.app.state.report_pool

    async def run(self, task: Callable[..., Made], *arguments: object) -> Made:
        return await self._pool.run(_in_session, self._settings, task, *arguments)

    async def page(
        self, template: str, task: Callable[..., Context], *arguments: object
    ) -> HTMLResponse:
        """The task gives the template's context."""
        frame = base_context(self._request)
        html = await self._pool.run(_page, self._settings, template, frame, task, *arguments)
        return HTMLResponse(html)

    async def file(self, name: str, task: Callable[..., bytes], *arguments: object) -> Response:
        """The task's last argument is the name, which it refuses if it has no such file."""
        return _download(await self.run(task, *arguments, name), name)

    async def named_file(
        self, task: Callable[..., tuple[bytes, str]], *arguments: object
    ) -> Response:
        """The task gives the content, and the name to save it under."""
        return _download(*await self.run(task, *arguments))


Reports = Annotated[ReportRunner, Depends()]


def _download(content: bytes, name: str) -> Response:
    return download(content, name, MEDIA_TYPES[name.rpartition(".")[2]])


def _in_session(settings: Settings, task: Callable[..., Made], *arguments: object) -> Made:
    database = Database(settings)
    try:
        with database.session() as db:
            return task(db, settings, *arguments)
    finally:
        database.engine.dispose()


def _page(
    settings: Settings,
    template: str,
    frame: Context,
    task: Callable[..., Context],
    *arguments: object,
) -> str:
    return _in_session(
        settings, lambda *given: render(template, **frame, **task(*given)), *arguments
    )
