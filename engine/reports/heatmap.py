"""Confusion matrices as figures. Pages show them as HTML tables instead."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import LinearSegmentedColormap
from matplotlib.figure import Figure
from matplotlib.patches import Rectangle

from engine.reports.drawing import (
    INK,
    PAPER,
    QUIET,
    line_count,
    text_width,
    wrap_label,
    wrap_to_width,
)
from engine.reports.exhibits import Drawing, Matrix

_LIGHT, _DARK, _MORE, _LESS = "#f4f5f6", "#2f4a5e", "#4a9bd6", "#e88f3f"
_GAP, _LINE = 0.2, 0.135  # Inches.
_TITLE_SIZE, _TOTAL_SIZE = 8.5, 7


def heatmaps(matrices: Sequence[Matrix]) -> Drawing:
    """Draw matrices side by side, with the row labels on the first alone."""

    def draw(figure: Figure) -> None:
        labels = matrices[0].labels
        count = len(labels)
        width = max(1.65, count * (0.3 if count <= 8 else 0.23))
        height = max(width, count * (_LINE * line_count(matrices[0].row_headings) + 0.03))
        totals = "\n".join(f"{total:,.0f}" for matrix in matrices for total in matrix.totals)
        step = width + text_width(totals, _TOTAL_SIZE) + _GAP
        whole = step * (len(matrices) - 1) + width
        figure.set_size_inches(whole, height)
        for place, matrix in enumerate(matrices):
            axes = figure.add_axes((place * step / whole, 0, width / whole, 1))
            title = wrap_to_width(matrix.title, width, _TITLE_SIZE, "bold")
            axes.set_title(title, size=_TITLE_SIZE)
            _cells(axes, matrix)
            _headings(axes, matrix, width / count, first=place == 0)

    return draw


def _cells(axes: Axes, matrix: Matrix) -> None:
    count = len(matrix.labels)
    shades = np.array([[matrix.shade(i, j) for j in range(count)] for i in range(count)])
    ends = [_LESS, _LIGHT, _MORE] if matrix.difference else [_LIGHT, _DARK]
    edges = np.arange(count + 1) - 0.5
    axes.pcolormesh(
        edges,
        edges,
        shades,
        cmap=LinearSegmentedColormap.from_list("shares", ends, 255),
        vmin=-matrix.difference,
        vmax=1,
        edgecolors=PAPER,
        linewidth=0.6,
    )
    for (i, j), shade in np.ndenumerate(shades):
        if i == j:
            axes.add_patch(
                Rectangle((j - 0.48, i - 0.48), 0.96, 0.96, fill=False, ec=QUIET, lw=0.5)
            )
        if text := matrix.written(i, j):
            colour = PAPER if shade > 0.68 and not matrix.difference else INK
            size = 7.5 if count <= 8 else 6
            axes.text(
                j, i, text, ha="center", va="center", size=size, color=colour, in_layout=False
            )


def _headings(axes: Axes, matrix: Matrix, cell_inches: float, *, first: bool) -> None:
    """Draw the labels and, on the right, each row's n."""
    count, columns = len(matrix.labels), list(map(wrap_label, matrix.column_headings))
    slanted: Any = {"rotation": 45, "ha": "right", "rotation_mode": "anchor"}
    crowded = text_width("\n".join(columns), 8) > 0.9 * cell_inches
    axes.set_xticks(range(count), columns, **(slanted if crowded else {}))
    axes.set_yticks([])
    if first:
        axes.set_yticks(range(count), map(wrap_label, matrix.row_headings))
        axes.set_ylabel("True label")
    axes.tick_params(length=0)
    axes.spines[:].set_visible(False)
    axes.set(ylim=(count - 0.5, -0.5), xlabel=matrix.axis)
    if matrix.difference:
        return
    beside: Any = {"textcoords": "offset points", "color": QUIET, "size": _TOTAL_SIZE}
    axes.annotate("n", (1, 1), (3, 1), xycoords="axes fraction", style="italic", **beside)
    rows = axes.get_yaxis_transform()
    for row, total in enumerate(matrix.totals):
        axes.annotate(f"{total:,.0f}", (1, row), (3, 0), xycoords=rows, va="center", **beside)
