"""Renders a drawing as a PDF file, an SVG file, or SVG to embed in a page."""

import io
import math
import re
import textwrap
import threading
import unicodedata
import warnings
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from typing import Any
from weakref import WeakKeyDictionary
from xml.etree import ElementTree

import matplotlib.style
from markupsafe import Markup
from matplotlib.backends.backend_svg import RendererSVG
from matplotlib.figure import Figure
from matplotlib.font_manager import FontProperties, fontManager
from matplotlib.text import Text
from matplotlib.textpath import text_to_path
from matplotlib.transforms import Bbox

from engine.reports.exhibits import Drawing
from engine.reports.fonts import FAMILY, fonts_for

# reports.css replaces each of these with its variable, so that figures follow a dark theme.
INK, QUIET, RULE, PAPER = "#16191d", "#555e68", "#c9ced4", "#ffffff"
MACHINE, PEOPLE = "#1b5a8f", "#b4500f"
SERIES = (MACHINE, PEOPLE, "#0b6b43", "#7d4a9e", "#8a7400", "#b0356b")
POINTS_AN_INCH = 72

_PIXELS_PER_POINT = 1.6
_LONGEST_LINE = 36
_FOOTNOTE_SIZE = 7
_COLUMN_INCHES = 3.3
_MARGIN_INCHES = 0.04
_NO_FONT = "No installed font has some of these letters. Use the SVG."
_STYLE: Any = {
    "font.family": FAMILY,
    "font.size": 8,
    "text.parse_math": False,
    "text.color": INK,
    "axes.labelcolor": INK,
    "axes.edgecolor": QUIET,
    "axes.linewidth": 0.6,
    "axes.titlesize": 8.5,
    "axes.titleweight": "bold",
    "axes.titlelocation": "left",
    "axes.titley": 1.0,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.axisbelow": True,
    "grid.color": RULE,
    "grid.linewidth": 0.3,
    "lines.linewidth": 1.2,
    "lines.markersize": 4.5,
    "lines.markeredgewidth": 0,
    "legend.frameon": False,
    "legend.fontsize": 7.5,
    **{f"{axis}tick.color": QUIET for axis in "xy"},
    **{f"{axis}tick.labelcolor": INK for axis in "xy"},
    **{f"{axis}tick.major.width": 0.6 for axis in "xy"},
    "savefig.transparent": True,
    "svg.fonttype": "none",
    "pdf.fonttype": 42,
}
_DRAWING_LOCK = threading.Lock()  # matplotlib's settings and fonts are shared by all threads.


def one_line(text: str) -> str:
    """A user's text on one line, without the control characters that XML forbids."""
    return " ".join(re.sub("[\x00-\x1f\ufffe\uffff]", " ", text).split())


def wrap_label(label: str) -> str:
    """Wrap a user's text in lines short enough to leave room for the plot."""
    return textwrap.fill(one_line(label), _LONGEST_LINE)


def line_count(labels: Iterable[str]) -> int:
    """How many lines the longest label takes when it is wrapped."""
    return 1 + max(wrap_label(label).count("\n") for label in labels)


def text_width(text: str, size: float, weight: str = "normal") -> float:
    """The width of the longest line, in inches. East Asian characters count as square."""
    font = FontProperties(family=FAMILY, size=size, weight=weight)
    widths = [0.0]
    for line in text.splitlines():
        narrow = "".join(c for c in line if unicodedata.east_asian_width(c) not in "WF")
        points, _, _ = text_to_path.get_text_width_height_descent(narrow, font, ismath=False)
        widths.append(points + size * (len(line) - len(narrow)))
    return max(widths) / POINTS_AN_INCH


def wrap_to_width(text: str, inches: float, size: float, weight: str = "normal") -> str:
    """Wrap the text in lines no wider than `inches`."""
    lines = text = one_line(text)
    letters, longest_word = len(text), max(map(len, text.split()), default=0)
    while letters > 1 and (width := text_width(lines, size, weight)) > inches:
        letters = max(1, min(letters - 1, math.ceil(letters * inches / width)))
        lines = textwrap.fill(text, letters, break_on_hyphens=longest_word > letters)
    return lines


def figure_file(draw: Drawing, form: str, *, name: str, footnotes: Sequence[str] = ()) -> bytes:
    """`form` is svg or pdf. The same drawing and footnotes give the same bytes."""
    with _own_settings(name):
        if draw not in _drawn:
            _drawn[draw] = _DrawnFigure(draw)
        figure, key = _drawn[draw], (form, name, *footnotes)
        if key not in figure.files:  # A report's own SVG is often the same as the file's.
            figure.save(file := io.BytesIO(), form, footnotes)
            figure.files[key] = file.getvalue()
        return figure.files[key]


class _DrawnFigure:
    """A figure that is built and measured once, to be saved in any form with any footnotes."""

    def __init__(self, draw: Drawing) -> None:
        self._figure = figure = Figure(figsize=(_COLUMN_INCHES, 2.7), dpi=POINTS_AN_INCH)
        draw(figure)
        self.files: dict[tuple[str, ...], bytes] = {}
        self._foreign_texts = [t for t in figure.findobj(Text) if not t.get_text().isascii()]
        self._footer = figure.text(0, 0, "", va="top", color=QUIET, size=_FOOTNOTE_SIZE)
        self._ruler = RendererSVG(*figure.bbox.size, io.StringIO())  # type: ignore[no-untyped-call]
        _choose_fonts(self._foreign_texts)
        self._box = figure.get_tightbbox(self._ruler)

    def save(self, file: io.BytesIO, form: str, footnotes: Sequence[str]) -> None:
        figure, footer, box = self._figure, self._footer, self._box
        footer.set(text=" ".join(footnotes), family=FAMILY)
        lacks_fonts = [_choose_fonts(self._foreign_texts), _choose_fonts([footer])]
        if any(lacks_fonts) and form == "pdf":
            footnotes = [*footnotes, _NO_FONT]
        if footnotes:
            width = max(box.width, _COLUMN_INCHES)
            footer.set(
                text="\n".join(wrap_to_width(note, width, _FOOTNOTE_SIZE) for note in footnotes),
                position=(box.x0, box.y0 - 0.08) / figure.get_size_inches(),
            )
            inches = figure.dpi_scale_trans.inverted()
            box = Bbox.union([box, footer.get_window_extent(self._ruler).transformed(inches)])
        save = partial(figure.savefig, file, format=form, bbox_inches=box.padded(_MARGIN_INCHES))
        if form == "svg":
            save(metadata={"Date": None})
        else:
            from engine.reports.embedded_fonts import fonts_parsed_once  # Slow to import.

            with fonts_parsed_once():
                save(metadata={"CreationDate": None})


_drawn: WeakKeyDictionary[Drawing, _DrawnFigure] = WeakKeyDictionary()
"""Each figure is freed with its drawing, and so with its report."""


@contextmanager
def _own_settings(name: str) -> Iterator[None]:
    """Draw in our style, whatever the user's, and restore their rcParams, fonts and warnings."""
    style = ["default", _STYLE | {"svg.hashsalt": name}]
    with _DRAWING_LOCK, matplotlib.style.context(style), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing from font")
        registered = len(fontManager.ttflist)
        try:
            yield
        finally:
            del fontManager.ttflist[registered:]


def _choose_fonts(texts: Sequence[Text]) -> bool:
    """Give each text the fonts that it needs. Returns whether any character is still missing."""
    fonts, missing = fonts_for(frozenset("".join(text.get_text() for text in texts)))
    for path in fonts.keys() - {font.fname for font in fontManager.ttflist}:
        fontManager.addfont(path)
    for text in texts:
        text.set_fontfamily([FAMILY, *fonts.values()])
    return bool(missing)


def inline_svg(draw: Drawing, name: str, title: str, footnotes: Sequence[str] = ()) -> Markup:
    """SVG with attributes instead of inline styles, which the content security policy forbids."""
    root = ElementTree.fromstring(figure_file(draw, "svg", name=name, footnotes=footnotes))
    for element in list(root.iter()):
        element.tag = element.tag.rpartition("}")[2]
        element[:] = [child for child in element if not child.tag.endswith(("style", "metadata"))]
        styles = re.findall(r"([\w-]+): ([^;]+)", element.attrib.pop("style", ""))
        element.attrib = {key.rpartition("}")[2]: text for key, text in element.items()}
        element.attrib.update(styles)
        if element.tag == "g":
            element.attrib.pop("id", None)
    for side in ("width", "height"):
        root.set(side, f"{float(root.attrib[side].removesuffix('pt')) * _PIXELS_PER_POINT:.0f}")
    root.attrib.update({"class": "plot", "role": "img", "aria-label": title})
    return Markup(ElementTree.tostring(root, encoding="unicode"))
