"""Enforces rate limits. Each web process keeps its own counts."""

import asyncio
from collections import Counter
from math import ceil
from time import time

from fastapi import HTTPException
from limits import RateLimitItem, RateLimitItemPerMinute
from limits.storage import MemoryStorage
from limits.strategies import MovingWindowRateLimiter
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from app.platform.settings import Settings
from app.platform.web.access import RateLimit

_POLL_SECONDS = 0.02


class RateLimiter:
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
