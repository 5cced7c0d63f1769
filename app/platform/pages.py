"""The Jinja environment that pages and reports share. It imports nothing of the web server."""

import re
from datetime import datetime
from functools import cache

from jinja2 import Environment, FileSystemLoader, StrictUndefined
from markupsafe import Markup

from app.platform.advice import for_pages
from app.platform.form_keys import FormKeys
from app.platform.names import shown_name
from app.platform.resources import STATIC, TEMPLATES
from engine.core.wording import counted, percent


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
