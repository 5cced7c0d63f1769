"""Confusion matrices as figures. Pages show them as HTML tables instead."""

import math
from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import PathCollection
from matplotlib.colors import LinearSegmentedColormap
from matplotlib.figure import Figure
from matplotlib.path import Path
from matplotlib.text import Text
from matplotlib.transforms import ScaledTranslation

from engine.core.grouping import group_pairs
from engine.reports.cell_text import CellText
from engine.reports.drawing import (
    INK,
    PAPER,
    POINTS_AN_INCH,
    QUIET,
    line_count,
    text_width,
    wrap_label,
    wrap_to_width,
)
from engine.reports.exhibits import Drawing, Matrix

_LIGHT, _DARK, _MORE, _LESS = "#f4f5f6", "#2f4a5e", "#4a9bd6", "#e88f3f"
_GAP, _LINE = 0.2, 0.135  # Inches.
_TITLE_SIZE, _LABEL_SIZE, _TOTAL_SIZE = 8.5, 8, 7
_TICK_PAD, _LABEL_PAD, _LINE_POINTS = 3.5, 4, 9.3  # Points.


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
    """Cells of one colour are one path, and numbers of one colour are one artist."""
    count = len(matrix.labels)
    cells = [(column, row) for row in range(count) for column in range(count)]
    shades = np.array([matrix.shade(row, column) for column, row in cells])
    ends = [_LESS, _LIGHT, _MORE] if matrix.difference else [_LIGHT, _DARK]
    scale = LinearSegmentedColormap.from_list("shares", ends, 255)
    colours = scale((shades + 1) / 2 if matrix.difference else shades).tolist()
    by_colour = group_pairs(zip(map(tuple, colours), cells, strict=True))
    fills = [_squares(centres, 1) for centres in by_colour.values()]
    diagonal = [_squares([(place, place) for place in range(count)], 0.96)]
    for squares in (
        PathCollection(fills, facecolors=list(by_colour), edgecolors=PAPER, linewidths=0.6),
        PathCollection(diagonal, facecolors="none", edgecolors=QUIET, linewidths=0.5),
    ):
        squares.set(joinstyle="miter", in_layout=False)
        axes.add_collection(squares, autolim=False)
    numbers = group_pairs(
        (PAPER if shade > 0.68 and not matrix.difference else INK, (text, (column, row)))
        for (column, row), shade in zip(cells, shades, strict=True)
        if (text := matrix.written(row, column))
    )
    for colour, texts in numbers.items():
        axes.add_artist(CellText(texts, 7.5 if count <= 8 else 6, colour))


def _squares(centres: Sequence[tuple[int, int]], side: float) -> Path:
    corners = side / 2 * np.array([(-1, -1), (1, -1), (1, 1), (-1, 1)])
    return Path.make_compound_path_from_polys(np.array(centres)[:, None] + corners)


def _headings(axes: Axes, matrix: Matrix, cell_inches: float, *, first: bool) -> None:
    """Draw the labels and, on the right, each row's n. Ticks would cost three times as much."""
    count, columns = len(matrix.labels), list(map(wrap_label, matrix.column_headings))
    axes.spines[:].set_visible(False)
    axes.set(xlim=(-0.5, count - 0.5), ylim=(count - 0.5, -0.5), xticks=[], yticks=[])
    style: Any = {"ha": "center"}
    depth = _LINE_POINTS * line_count(matrix.column_headings)
    if (widest := text_width("\n".join(columns), _LABEL_SIZE)) > 0.9 * cell_inches:
        style = {"rotation": 45, "ha": "right", "rotation_mode": "anchor"}
        depth = (depth + POINTS_AN_INCH * widest) * math.sqrt(0.5)
    below = [(column, count - 0.5) for column in range(count)]
    _beside(axes, columns, below, (0, -_TICK_PAD), va="top", **style)
    axes.set_xlabel(matrix.axis, labelpad=_TICK_PAD + depth + _LABEL_PAD)
    if first:
        rows = list(map(wrap_label, matrix.row_headings))
        left = [(-0.5, row) for row in range(count)]
        _beside(axes, rows, left, (-_TICK_PAD, 0), ha="right", va="center_baseline")
        width = POINTS_AN_INCH * text_width("\n".join(rows), _LABEL_SIZE)
        axes.set_ylabel("True label", labelpad=_TICK_PAD + width + _LABEL_PAD)
    if not matrix.difference:
        quiet = partial(_beside, axes, color=QUIET, size=_TOTAL_SIZE)
        quiet(["n"], [(count - 0.5, -0.5)], (3, 1), style="italic")
        right = [(count - 0.5, row) for row in range(count)]
        quiet([f"{total:,.0f}" for total in matrix.totals], right, (3, 0), va="center")


class _Heading(Text):
    """A text that never changes. It is laid out once, not for its extent and then for each file."""

    _layout: Any = None

    def _get_layout(self, renderer: Any) -> Any:
        self._layout = self._layout or super()._get_layout(renderer)  # type: ignore[misc]
        return self._layout


def _beside(
    axes: Axes,
    texts: Sequence[str],
    places: Sequence[tuple[float, float]],
    points: tuple[float, float],
    **style: Any,
) -> None:
    """Write each text some `points` away from its place in the matrix."""
    figure = axes.figure
    x, y = np.divide(points, POINTS_AN_INCH)
    transform = axes.transData + ScaledTranslation(x, y, figure.dpi_scale_trans)
    for text, place in zip(texts, places, strict=True):
        figure.add_artist(_Heading(*place, text, transform=transform, **style))
