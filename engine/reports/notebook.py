"""A report as a notebook's output, with styles that apply to nothing else on the page."""

import re
from collections.abc import Sequence

from markupsafe import Markup

from engine.reports.html import report_styles
from engine.reports.templating import render


def notebook_html(body: Markup, *, synthetic: bool, sheets: Sequence[str] = ()) -> str:
    """The template nests the stylesheets in one rule, so `&` takes the place of the page's root."""
    styles = re.sub(r"(?m)^( *)(:root|body) \{", r"\1& {", str(report_styles(sheets)))
    return render("reports/notebook.html", body=body, styles=Markup(styles), synthetic=synthetic)
