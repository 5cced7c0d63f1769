"""The numbers in a matrix's cells, as one artist.

A matrix of 30 labels has 900 cells but few distinct numbers. A `Text` for each cell would take most
of a figure's time, so each number is laid out once and repeated. It is still text in the file.
"""

import io
from collections.abc import Iterable
from typing import Any

from matplotlib.artist import Artist
from matplotlib.text import Text

from engine.core.arrays import Array
from engine.core.grouping import group_pairs
from engine.reports.fonts import FAMILY


class CellText(Artist):
    """Short texts of one size and colour, each centred on a point in data coordinates."""

    zorder = Text.zorder

    def __init__(
        self, cells: Iterable[tuple[str, tuple[float, float]]], size: float, colour: str
    ) -> None:
        super().__init__()
        self.points, self.size, self.colour = group_pairs(cells), size, colour
        self.set_in_layout(False)

    def draw(self, renderer: Any) -> None:
        """`renderer` writes SVG or PDF, the two forms of our figures."""
        digit = Text(text="0", family=FAMILY, size=self.size, figure=self.figure)
        middle = digit.get_window_extent(renderer).intervaly.mean()
        for text, points in self.points.items():
            baselines = self.get_transform().transform(points) - (0, middle)
            if hasattr(renderer, "writer"):
                self._write_svg(renderer, text, baselines)
            else:
                self._write_pdf(renderer, text, baselines, digit.get_fontproperties())

    def _write_svg(self, renderer: Any, text: str, baselines: Array) -> None:
        font = f"font-size: {self.size:g}px; font-family: '{FAMILY}'"
        renderer.writer.start("g", style=f"{font}; text-anchor: middle; fill: {self.colour}")
        for x, y in baselines.tolist():
            renderer.writer.element("text", text, x=f"{x:.2f}", y=f"{renderer.height - y:.2f}")
        renderer.writer.end("g")

    def _write_pdf(self, renderer: Any, text: str, baselines: Array, font: Any) -> None:
        """Record the operators that draw the text at the origin, and repeat them at each point."""
        pen = renderer.new_gc()
        pen.set_foreground(self.colour)
        renderer.check_gc(pen, pen.get_rgb())
        width, _, _ = renderer.get_text_width_height_descent(text, font, ismath=False)
        pdf, recorded = renderer.file, io.BytesIO()
        page, pdf.currentstream = pdf.currentstream, recorded
        renderer.draw_text(pen, -width / 2, 0, text, font, 0)
        pdf.currentstream = page
        for x, y in baselines.tolist():
            pdf.write(b"q 1 0 0 1 %.2f %.2f cm %bQ\n" % (x, y, recorded.getvalue()))
