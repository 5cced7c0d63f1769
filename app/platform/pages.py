"""The Jinja environment that pages and reports share. It imports nothing of the web server."""

import re
from collections.abc import Iterable
from datetime import datetime
from functools import cache

from jinja2 import Environment, FileSystemLoader, StrictUndefined
from markupsafe import Markup

from app.platform.advice import for_pages
from app.platform.form_keys import FormKeys
from app.platform.names import shown_name
from app.platform.resources import STATIC, TEMPLATES


def percent(share: float | None, digits: int = 1) -> str:
    return "–" if share is None else f"{share:.{digits}%}"


def counted(count: int, noun: str, plural: str | None = None) -> str:
    """`1 clip`, `1,200 clips`."""
    return f"{count:,} {noun if count == 1 else plural or noun + 's'}"


def quoted(names: Iterable[str]) -> str:
    return ", ".join(f"“{name}”" for name in names)


def day(moment: datetime) -> str:
    """`3 May 2027`."""
    return f"{moment.day} {moment:%b %Y}"


def duration(seconds: float) -> str:
    """`4.2 s`, `12 min`, `1.5 h`."""
    if seconds < 120:
        return f"{seconds:.1f} s"
    return f"{seconds / 60:.0f} min" if seconds < 7200 else f"{seconds / 3600:,.1f} h"


def paragraphs(text: str) -> Markup:
    """Plain text as paragraphs, broken at empty lines. Markup in it stays text."""
    parts = re.split(r"\n\s*\n", text.strip())
    return Markup("\n").join(Markup('<p class="written">{}</p>').format(part) for part in parts)


@cache
def stylesheet() -> Markup:
    """The whole stylesheet, for a page that must stand alone."""
    return Markup((STATIC / "isogloss.css").read_text(encoding="utf-8"))


environment = Environment(
    loader=FileSystemLoader(TEMPLATES),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
    auto_reload=False,
    extensions=[FormKeys],
)
environment.filters.update(
    percent=percent, counted=counted, day=day, duration=duration, paragraphs=paragraphs
)
environment.filters.update(zip=zip, shown_name=shown_name, for_pages=for_pages)
environment.globals.update(stylesheet=stylesheet)


def render(template: str, /, **context: object) -> str:
    return environment.get_template(template).render(context)
