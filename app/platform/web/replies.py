"""Pages, redirects, downloads and cookies."""

import re
from datetime import timedelta
from urllib.parse import quote

from fastapi import Request, Response
from fastapi.responses import HTMLResponse, RedirectResponse

from app.platform.pages import render


def page(request: Request, template: str, status: int = 200, /, **context: object) -> HTMLResponse:
    return HTMLResponse(render(template, **base_context(request) | context), status)


def base_context(request: Request) -> dict[str, object]:
    """What every template gets. `researcher` is None on a public route."""
    return {
        "researcher": getattr(request.state, "researcher", None),
        "path": request.scope["path"],
        "site": site(request),
    }


def redirect(path: str) -> RedirectResponse:
    """Where to go after a form, so that reloading does not send it again."""
    return RedirectResponse(path, 303)


def download(content: str | bytes, name: str, media_type: str) -> Response:
    """A file to be saved. Its name may be anyone's text."""
    name = re.sub(r'[\x00-\x1f\x7f/\\:*?"<>|]', "-", name)
    plain = re.sub(r"[^\w.-]", "-", name, flags=re.ASCII)
    disposition = f"attachment; filename=\"{plain}\"; filename*=UTF-8''{quote(name)}"
    return Response(content, media_type=media_type, headers={"Content-Disposition": disposition})


def site(request: Request) -> str:
    """The start of a link that is to be handed to someone, with no slash at the end."""
    return request.app.state.database.settings.public_url or str(request.base_url).rstrip("/")


def set_cookie(
    request: Request,
    response: Response,
    name: str,
    value: str,
    lifetime: timedelta,
    path: str = "/",
) -> None:
    response.set_cookie(
        name,
        value,
        max_age=int(lifetime.total_seconds()),
        path=path,
        httponly=True,
        samesite="lax",
        secure=request.url.scheme == "https" or site(request).startswith("https:"),
    )
