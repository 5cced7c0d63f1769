"""Adds security and caching headers to every reply, and logs the request."""

import logging

from starlette.datastructures import Headers, MutableHeaders
from starlette.types import ASGIApp, Message, Receive, Scope, Send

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


class ReplyHeaders:
    """ASGI middleware. It does not overwrite a header that the route has set."""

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
