"""Serves static/. A crowd's first requests are mostly for these files, so they are in memory."""

from mimetypes import guess_type

from fastapi import HTTPException, Request, Response
from fastapi.staticfiles import StaticFiles
from starlette.routing import BaseRoute, Mount, request_response

from app.platform.assets import static_files, versioned_static
from app.platform.web.error_replies import NOTHING_HERE
from engine.reports.templating import STATIC


async def _versioned_file(request: Request) -> Response:
    name = request.scope["path"].removeprefix(f"{versioned_static()}/")
    if (content := static_files().get(name)) is None:
        raise HTTPException(404, NOTHING_HERE)
    headers = {"Cache-Control": "max-age=31536000, immutable"}
    return Response(content, headers=headers, media_type=guess_type(name)[0])


def static_routes() -> list[BaseRoute]:
    return [
        Mount(versioned_static(), request_response(_versioned_file)),
        Mount("/static", StaticFiles(directory=STATIC)),
    ]
