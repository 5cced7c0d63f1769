"""Styles and scripts, under an address at which browsers may keep them without asking again."""

import hashlib
from functools import cache

from engine.reports.templating import STATIC


@cache
def static_files() -> dict[str, bytes]:
    """Each file's content when the process started, by its path within static/."""
    paths = sorted(STATIC.rglob("*.*"))
    return {path.relative_to(STATIC).as_posix(): path.read_bytes() for path in paths}


@cache
def versioned_static() -> str:
    """Such as /static/3f9c01d2a47b. It changes whenever any static file does."""
    return f"/static/{hashlib.sha256(b''.join(static_files().values())).hexdigest()[:12]}"
