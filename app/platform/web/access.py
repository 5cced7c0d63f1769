"""How a route opts out of the guard's defaults: a researcher only, and a small body.

These decorators go under the router's own.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from datetime import timedelta
from typing import Any, TypeAlias, TypeVar

from app.platform.settings import Settings

SIGN_IN_LIFETIME = timedelta(days=14)

Endpoint = TypeVar("Endpoint", bound=Callable[..., Any])
Limit: TypeAlias = Callable[[Settings], int]


@dataclass(frozen=True)
class Rate:
    """Routes that share a name share one count."""

    name: str
    per_minute: Limit
    failures_only: bool = False


@dataclass(frozen=True)
class Access:
    public: bool = False
    megabytes: Limit = lambda settings: 1
    per_minute: Rate | None = None


def access_to(endpoint: object) -> Access:
    return getattr(endpoint, "access", Access())


def _changed(endpoint: Endpoint, **changes: Any) -> Endpoint:
    vars(endpoint)["access"] = replace(access_to(endpoint), **changes)
    return endpoint


def public(endpoint: Endpoint) -> Endpoint:
    """Let strangers in. The route must check for itself whatever it needs to."""
    return _changed(endpoint, public=True)


def uploads(
    megabytes: Limit = lambda settings: settings.max_upload_mb,
) -> Callable[[Endpoint], Endpoint]:
    """Take a large body."""
    return lambda endpoint: _changed(endpoint, megabytes=megabytes)


def rate_limited(rate: Rate) -> Callable[[Endpoint], Endpoint]:
    """Count requests for each researcher or, on a public route, for each address."""
    return lambda endpoint: _changed(endpoint, per_minute=rate)
