"""Decorators that relax the guard's defaults: signed-in researchers only, and a 1 MB body.

Put them below the router's own decorator.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from datetime import timedelta
from typing import Any, TypeAlias, TypeVar

from app.platform.settings import Settings

SIGN_IN_LIFETIME = timedelta(days=14)

Endpoint = TypeVar("Endpoint", bound=Callable[..., Any])
FromSettings: TypeAlias = Callable[[Settings], int]


@dataclass(frozen=True)
class RateLimit:
    """Routes whose limits have the same name share one count."""

    name: str
    per_minute: FromSettings
    failures_only: bool = False


@dataclass(frozen=True)
class Access:
    public: bool = False
    megabytes: FromSettings = lambda settings: 1
    rate_limit: RateLimit | None = None


def access_to(endpoint: object) -> Access:
    return getattr(endpoint, "access", Access())


def _with_access(endpoint: Endpoint, **changes: Any) -> Endpoint:
    vars(endpoint)["access"] = replace(access_to(endpoint), **changes)
    return endpoint


def public(endpoint: Endpoint) -> Endpoint:
    """Allow requests without a sign-in. The route must do any checking itself."""
    return _with_access(endpoint, public=True)


def uploads(
    megabytes: FromSettings = lambda settings: settings.max_upload_mb,
) -> Callable[[Endpoint], Endpoint]:
    """Allow a body of up to this many megabytes."""
    return lambda endpoint: _with_access(endpoint, megabytes=megabytes)


def rate_limited(rate: RateLimit) -> Callable[[Endpoint], Endpoint]:
    """Limit the requests of each researcher or, on a public route, of each IP address."""
    return lambda endpoint: _with_access(endpoint, rate_limit=rate)
