"""The reports' Jinja set-up, extended for the app's pages. It does not import the web server."""

import re
from datetime import datetime

from markupsafe import Markup

from app.platform.display_names import shown_name
from app.platform.form_keys import FormKeys
from app.platform.rewording import for_pages
from engine.reports.templating import create_environment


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


environment = create_environment()
environment.add_extension(FormKeys)
environment.filters.update(day=day, duration=duration, paragraphs=paragraphs)
environment.filters.update(shown_name=shown_name, for_pages=for_pages)


def render(template: str, /, **context: object) -> str:
    return environment.get_template(template).render(context)
