"""The address under which browsers may keep styles and scripts without asking for them again."""

import hashlib
from functools import cache

from engine.reports.templating import STATIC


@cache
def versioned_static() -> str:
    """Such as /static/3f9c01d2a47b. It changes whenever any static file does."""
    digest = hashlib.sha256()
    for path in sorted(STATIC.rglob("*.*")):
        digest.update(path.read_bytes())
    return f"/static/{digest.hexdigest()[:12]}"
