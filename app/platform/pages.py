"""The Jinja environment of the app's pages. This module does not import the web server."""

import re
import secrets
from datetime import datetime

from jinja2.ext import Extension
from markupsafe import Markup

from app.platform.assets import versioned_static
from app.platform.display_names import shown_name
from app.platform.rewording import for_pages
from engine.core.wording import quoted
from engine.reports.templating import create_environment

FORM_KEY = "form_key"
"""The hidden field that holds a form's idempotency key."""

_FORM_TAG = re.compile(r"<form\b(?:{{.*?}}|{%.*?%}|[^>])*>", re.DOTALL)
_POSTS = re.compile(r"""\bmethod=["']?post\b""", re.IGNORECASE)
_INPUT = f'<input type="hidden" name="{FORM_KEY}" value="{{{{ form_key() }}}}" autocomplete="off">'


class FormKeys(Extension):
    """Adds a random key to each researcher's form as its template is compiled, so none lacks it."""

    def preprocess(self, source: str, name: str | None, filename: str | None = None) -> str:
        if name and name.startswith("listening/"):
            return source
        return _FORM_TAG.sub(
            lambda tag: tag[0] + _INPUT if _POSTS.search(tag[0]) else tag[0], source
        )


def day(moment: datetime) -> str:
    """Format a date as `3 May 2027`."""
    return f"{moment.day} {moment:%b %Y}"


def duration(seconds: float) -> str:
    """Format a duration as `4.2 s`, `12 min` or `1.5 h`."""
    if seconds < 120:
        return f"{seconds:.1f} s"
    return f"{seconds / 60:.0f} min" if seconds < 7200 else f"{seconds / 3600:,.1f} h"


def paragraphs(text: str) -> Markup:
    """Split plain text into HTML paragraphs at empty lines. Any markup in it is escaped."""
    parts = re.split(r"\n\s*\n", text.strip())
    paragraph = Markup('<p class="written" dir="auto">{}</p>')
    return Markup("\n").join(map(paragraph.format, parts))


environment = create_environment()
environment.add_extension(FormKeys)
environment.globals.update(form_key=secrets.token_urlsafe, static=versioned_static())
environment.filters.update(day=day, duration=duration, paragraphs=paragraphs)
environment.filters.update(shown_name=shown_name, for_pages=for_pages, quoted=quoted)


def render(template: str, /, **context: object) -> str:
    return environment.get_template(template).render(context)
