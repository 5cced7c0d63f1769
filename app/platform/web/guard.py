"""Decides whether a request may reach its route, before any of its body is read."""

import asyncio
from collections import Counter
from collections.abc import Callable, Sequence
from math import ceil
from time import time
from urllib.parse import quote, urlencode, urlsplit

from fastapi import HTTPException, Request
from fastapi.routing import RouteContext
from limits import RateLimitItem, RateLimitItemPerMinute
from limits.storage import MemoryStorage
from limits.strategies import MovingWindowRateLimiter
from sqlalchemy.exc import OperationalError
from sqlalchemy.orm import Session
from starlette.concurrency import run_in_threadpool
from starlette.middleware.body_limit import RequestBodyLimitMiddleware
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from app.platform.database import Database, Numbered
from app.platform.settings import Settings
from app.platform.web import error_replies
from app.platform.web.access import Access, RateLimit, access_to
from app.platform.web.dependencies import SAFE_METHODS
from app.platform.web.idempotency import StoreReply, any_sent_with, earlier_redirect
from app.platform.web.replies import redirect

_POLL_SECONDS = 0.02


class Guard:
    """ASGI middleware that checks the origin, the sign-in, the body's size and rate limits.

    `identify` returns the researcher who sent a request, and sets `request.state.credential`.
    """

    def __init__(
        self,
        app: ASGIApp,
        routes: Sequence[RouteContext],
        database: Database,
        identify: Callable[[Request, Session], Numbered | None],
    ) -> None:
        self.identify = identify
        self.app, self.database, self.settings = app, database, database.settings
        self.routes = [
            (route.path_regex, route.methods, route.path, access_to(route.endpoint))
            for route in routes
        ]
        self.limiter = RateLimiter(self.settings)
        self.pages = [route for route in routes if "GET" in (route.methods or ())]
        page_paths = {page.path for page in self.pages}
        self.forms = [
            route.path_regex for route in routes if route.methods and route.path not in page_paths
        ]

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self.app(scope, receive, send)
        request = Request(scope)
        try:
            handler = await self._admit(request)
        except HTTPException as refusal:
            handler = error_replies.refused(request, refusal)
        except OperationalError as error:
            handler = error_replies.unavailable(request, error)
        return await handler(scope, receive, send)

    async def _admit(self, request: Request) -> ASGIApp:
        """Return the ASGI app that should handle the request, or raise HTTPException."""
        path = request.scope["path"]
        if path.startswith("/static/"):
            return self.app
        if request.method == "GET" and self._is_form_target(path):
            return redirect(quote(self._parent_page(path)))
        route, access = self._route(request)
        request.state.route, request.state.credential = route, ""
        if request.method not in SAFE_METHODS and self._cross_site(request):
            raise HTTPException(403, "This request came from another site, so it was refused.")
        caller = request.client.host if request.client else ""
        if not access.public:
            researcher = await run_in_threadpool(self._researcher, request)
            if researcher is None:
                return await self._refuse_signed_out(request)
            request.state.researcher, caller = researcher, str(researcher.id)
        megabytes = access.megabytes(self.settings)
        length = request.headers.get("content-length", "")
        if length.isdecimal() and int(length) > megabytes * 2**20:
            raise HTTPException(413, f"This is larger than the limit of {megabytes:,} MB.")
        app: ASGIApp = RequestBodyLimitMiddleware(StoreReply(self.app), megabytes * 2**20)
        if access.rate_limit:
            app = await self.limiter.admit(app, access.rate_limit, caller)
        return app

    def _is_form_target(self, path: str) -> bool:
        """Whether the path only receives a researcher's form, and has no page of its own."""
        for_researchers = not path.startswith(("/api/", "/listen/"))
        return for_researchers and any(pattern.match(path) for pattern in self.forms)

    def _parent_page(self, path: str) -> str:
        """The page whose path is the longest prefix of this one."""
        while path := path.rpartition("/")[0]:
            if any(page.path_regex.match(path) for page in self.pages):
                break
        return path or "/"

    def _route(self, request: Request) -> tuple[str, Access]:
        """The pattern and access rules of the first route that matches, as the router picks."""
        wanted = {"GET", "HEAD"} if request.method == "HEAD" else {request.method}
        allowed: set[str] = set()
        for pattern, methods, route, access in self.routes:
            if methods and pattern.match(request.scope["path"]):
                if wanted & methods:
                    return route or "", access
                allowed |= methods
        if allowed:
            allow = ", ".join(sorted(allowed))
            raise HTTPException(405, f"This address takes only {allow}.", {"Allow": allow})
        raise HTTPException(404, error_replies.NOTHING_HERE)

    def _cross_site(self, request: Request) -> bool:
        """Browsers send one of these headers with every POST. Other clients carry no cookie."""
        if site := request.headers.get("sec-fetch-site"):
            return site not in ("same-origin", "none")
        origin = request.headers.get("origin")
        own_hosts = (request.headers.get("host"), urlsplit(self.settings.public_url).netloc or None)
        return origin is not None and origin.partition("://")[2] not in own_hosts

    def _researcher(self, request: Request) -> Numbered | None:
        with self.database.session() as db:
            return self.identify(request, db)

    async def _refuse_signed_out(self, request: Request) -> ASGIApp:
        if error_replies.is_api(request):
            message = "Send a valid API token, as the header 'Authorization: Bearer TOKEN'."
            raise HTTPException(401, message, {"WWW-Authenticate": "Bearer"})
        if request.method == "GET" and error_replies.wants_page(request):
            here = request.url.path + (f"?{request.url.query}" if request.url.query else "")
            return redirect("/sign-in?" + urlencode({"then": here}))
        cookie = request.state.credential
        posted = request.method == "POST" and cookie
        if posted and await run_in_threadpool(any_sent_with, self.database, cookie):
            return RequestBodyLimitMiddleware(StoreReply(_repeat_or_refuse), 2**20)
        raise HTTPException(401, error_replies.SIGNED_OUT)


async def _repeat_or_refuse(scope: Scope, receive: Receive, send: Send) -> None:
    """Answer a form whose sign-in has ended, perhaps because this same form was sent before."""
    request = Request(scope, receive)
    refusal = HTTPException(401, error_replies.SIGNED_OUT)
    reply = await earlier_redirect(request) or error_replies.refused(request, refusal)
    await reply(scope, receive, send)


class RateLimiter:
    """Enforces rate limits. Each web process keeps its own counts."""

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._windows = MovingWindowRateLimiter(MemoryStorage())
        self._in_flight: Counter[tuple[str, str]] = Counter()

    async def admit(self, app: ASGIApp, rate: RateLimit, caller: str) -> ASGIApp:
        """Count a request or refuse it with 429, and return the ASGI app to pass it to.

        If only failures count, a request in flight holds a place until it is known to have
        succeeded.
        """
        limit, key = RateLimitItemPerMinute(rate.per_minute(self._settings)), (rate.name, caller)
        while self._in_flight[key] >= self._remaining(limit, key):
            await asyncio.sleep(_POLL_SECONDS)
        if not rate.failures_only:
            self._windows.hit(limit, *key)
            return app
        self._in_flight[key] += 1

        async def count_if_failed(scope: Scope, receive: Receive, send: Send) -> None:
            status = 500

            async def note_status(message: Message) -> None:
                nonlocal status
                status = message.get("status", status)
                await send(message)

            try:
                await app(scope, receive, note_status)
            finally:
                if status >= 400:
                    self._windows.hit(limit, *key)
                self._in_flight -= Counter([key])

        return count_if_failed

    def _remaining(self, limit: RateLimitItem, key: tuple[str, str]) -> int:
        window = self._windows.get_window_stats(limit, *key)
        if window.remaining <= 0:
            wait = max(ceil(window.reset_time - time()), 1)
            message = f"The limit is {limit.amount} a minute. Try again in {wait} s."
            raise HTTPException(429, message, {"Retry-After": str(wait)})
        return window.remaining
