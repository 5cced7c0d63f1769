"""Pages, redirects, downloads and cookies, and the headers that every reply gets."""

import logging
import re
from datetime import timedelta
from urllib.parse import quote

from fastapi import Request, Response
from fastapi.responses import HTMLResponse, RedirectResponse
from starlette.datastructures import Headers, MutableHeaders
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from app.platform.pages import render

PAGE_POLICY = (
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self' data:; "
    "media-src 'self' blob:; connect-src 'self'; form-action 'self'; base-uri 'none'; "
    "frame-ancestors 'none'"
)
STANDALONE_POLICY = (
    "default-src 'none'; style-src 'unsafe-inline'; img-src data:; form-action 'none'; "
    "base-uri 'none'; frame-ancestors 'none'"
)
"""For a figure or report with inline styles. It can run no script and fetch nothing."""

log = logging.getLogger("isogloss.requests")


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


class ReplyHeaders:
    """ASGI middleware that logs the request, and adds any header that the route has not set."""

    def __init__(self, app: ASGIApp) -> None:
        self.app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                add_headers(MutableHeaders(scope=message), scope)
                # Log the route's pattern, since a path or query can hold a secret or a person's id.
                route = scope.get("state", {}).get("route", "-")
                log.info("%s %s %s", scope["method"], route, message["status"])
                # A script cannot see a redirect, so static/forms.js gets a 200 and follows it.
                if message["status"] == 303 and "x-redirect-by-script" in Headers(scope=scope):
                    message["status"] = 200
            await send(message)

        await self.app(scope, receive, send_with_headers)


def add_headers(headers: MutableHeaders, scope: Scope) -> None:
    figure = headers.get("content-type", "").startswith("image/svg")
    static = scope["path"].startswith("/static/")
    headers.setdefault("Content-Security-Policy", STANDALONE_POLICY if figure else PAGE_POLICY)
    headers.setdefault("Cache-Control", "no-cache" if static else "no-store")
    headers.setdefault("Referrer-Policy", "same-origin")
    headers.setdefault("X-Content-Type-Options", "nosniff")
    headers.setdefault("Cross-Origin-Resource-Policy", "same-origin")
    if scope["scheme"] == "https":
        headers.setdefault("Strict-Transport-Security", "max-age=31536000")
