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
    """The variables that every template gets. `researcher` is None on a public route."""
    return {
        "researcher": getattr(request.state, "researcher", None),
        "path": request.scope["path"],
        "site": site(request),
    }


def redirect(path: str) -> RedirectResponse:
    """Redirect after a form, so that reloading the page does not send the form again."""
    return RedirectResponse(path, 303)


def download(content: str | bytes, name: str, media_type: str) -> Response:
    """A reply that the browser saves as a file. The name may be any text from a user."""
    name = re.sub(r'[\x00-\x1f\x7f/\\:*?"<>|]', "-", name)
    ascii_name = re.sub(r"[^\w.-]", "-", name, flags=re.ASCII)
    disposition = f"attachment; filename=\"{ascii_name}\"; filename*=UTF-8''{quote(name)}"
    return Response(content, media_type=media_type, headers={"Content-Disposition": disposition})


def site(request: Request) -> str:
    """The base URL for links that are handed out, with no trailing slash."""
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
