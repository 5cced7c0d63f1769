"""Sections as HTML: part of one of the app's pages, a stand-alone report, or notebook output."""

from collections.abc import Sequence

from markupsafe import Markup

from engine.reports.drawing import inline_svg
from engine.reports.exhibits import Matrix, Section
from engine.reports.heatmap import heatmaps
from engine.reports.templating import render, stylesheet


def sections_html(sections: Sequence[Section], *, downloads: str = "") -> Markup:
    """`downloads` is the URL of an exhibit's file, with `FILE` in place of the file's name."""
    return Markup(
        render("reports/sections.html", sections=sections, inline=inline_svg, downloads=downloads)
    )


def report_html(title: str, body: Markup, *, synthetic: bool, sheets: Sequence[str] = ()) -> str:
    """A whole HTML document that loads no other file and runs no script.

    `sheets` names the stylesheets that it needs beyond those of every report.
    """
    styles = report_styles(sheets)
    return render("reports/report.html", title=title, body=body, styles=styles, synthetic=synthetic)


def report_styles(sheets: Sequence[str] = ()) -> Markup:
    """The CSS of every report, followed by that of the stylesheets named in `sheets`."""
    return Markup("\n").join(map(stylesheet, ["isogloss.css", "reports.css", *sheets]))


def matrices_html(matrices: Sequence[Matrix], footnotes: Sequence[str] = ()) -> str:
    """Confusion matrices side by side, as an HTML fragment that needs no stylesheet.

    `footnotes`, such as "Synthetic speech", are printed below them.
    """
    svg = inline_svg(heatmaps(matrices), "matrices", "Confusion matrix", footnotes)
    return str(
        Markup('<div style="background:#fff;padding:8px;overflow:auto">{}</div>').format(svg)
    )
