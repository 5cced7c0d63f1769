"""Sections as HTML: inside one of the app's pages, or as a report that stands alone."""

from collections.abc import Sequence

from markupsafe import Markup

from app.platform.pages import render
from app.platform.resources import STATIC
from engine.reports.drawing import inline
from engine.reports.exhibits import Section


def sections_html(sections: Sequence[Section], *, downloads: str = "") -> Markup:
    """`downloads` is the address of an exhibit's file, with `FILE` standing for its name."""
    return Markup(
        render("reports/sections.html", sections=sections, inline=inline, downloads=downloads)
    )


def report_html(title: str, body: Markup, *, synthetic: bool, sheets: Sequence[str] = ()) -> str:
    """One file that loads nothing and runs nothing."""
    names = ["reports.css", *sheets]
    styles = Markup("\n".join((STATIC / name).read_text(encoding="utf-8") for name in names))
    return render("reports/report.html", title=title, body=body, styles=styles, synthetic=synthetic)
