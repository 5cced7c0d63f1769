"""A vowel chart: F2 falls from left to right and F1 rises downwards, both on log scales."""

from collections.abc import Mapping, Sequence
from itertools import product

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection, PolyCollection
from matplotlib.figure import Figure

from engine.core.arrays import Array
from engine.experiments.vowel_results import ChartVowel
from engine.reports.drawing import INK, MACHINE, QUIET, one_line, text_width, wrap_to_width
from engine.reports.exhibits import Drawing

_SIZE = np.array([2.3, 2.1]) * 72
"""Of the axes, in points. With its ticks, the chart fits a screen of 360 pixels."""
_TICKS_HZ = (600, 800, 1000, 1500, 2000, 2500, 3000), (200, 300, 400, 500, 600, 800, 1000, 1200)
_MARGINS = 0.1, 0.2
"""The least and most room around the means, in log hertz. Ellipses decide between them."""
_MAX_LARGE_NAMES = 20
_GAPS, _DIRECTIONS = (3.0, 6.0, 10.0, 15.0, 21.0, 28.0), 16
_LEADER_FROM = 6.0


def place(vowel: ChartVowel) -> Array:
    """Its F2 and F1 in hertz, which are a chart's x and y."""
    return np.array([vowel.f2.mean, vowel.f1.mean])


def limits(vowels: Sequence[ChartVowel]) -> Array:
    """(2, 2): the F2 and F1 of the bottom left corner, and of the top right, to hold them all."""
    points = np.log(np.concatenate([_path(vowel) for vowel in vowels]))
    outlines = np.log(np.concatenate([_ellipse(vowel) for vowel in vowels]))
    high, low = points.max(axis=0), points.min(axis=0)
    above, below = np.clip([outlines.max(axis=0) - high, low - outlines.min(axis=0)], *_MARGINS)
    return np.exp([high + above, low - below])


def vowel_chart(
    name: str, vowels: Sequence[ChartVowel], others: Mapping[str, Array], corners: Array
) -> Drawing:
    """`others` has the `place` of each vowel for the other labels, and `corners` the `limits`."""

    def at(hertz: Array) -> Array:
        """In points from the bottom left corner."""
        first, last = np.log(corners)
        return np.asarray((np.log(hertz) - first) / (last - first) * _SIZE)

    def draw(figure: Figure) -> None:
        figure.set_size_inches(*_SIZE / 72)
        axes = figure.add_axes((0, 0, 1, 1), xlabel="F2, Hz", ylabel="F1, Hz")
        for side, axis in enumerate((axes.xaxis, axes.yaxis)):
            ticks = [hz for hz in _TICKS_HZ[side] if corners[1, side] < hz < corners[0, side]]
            axis.set_ticks([at(np.full(2, hz))[side] for hz in ticks], map(str, ticks), size=7)
        axes.set(xlim=(0, _SIZE[0]), ylim=(0, _SIZE[1]))
        ellipses = [at(_ellipse(vowel)) for vowel in vowels]
        axes.add_collection(PolyCollection(ellipses, facecolor=MACHINE, alpha=0.12, linewidth=0))
        means = at(np.array([place(vowel) for vowel in vowels]))
        glides = [at(path) for path in map(_path, vowels) if len(path) > 1]
        for start, end in glides:
            _arrow(axes, start, end)
        ties = [at(np.array([place(v), others[v.vowel]])) for v in vowels if v.vowel in others]
        axes.plot(*means.T, "o", color=MACHINE, zorder=4, label=wrap_to_width(name, 2, 7.5))
        if ties:
            axes.add_collection(LineCollection(ties, color=QUIET, linewidth=0.5))
            axes.plot(*np.array(ties)[:, 1].T, "s", color=QUIET, ms=2.4, label="Other labels")
        _name_points(axes, [one_line(vowel.vowel) for vowel in vowels], means, ties + glides)
        lines = axes.get_lines()
        axes.legend(
            lines,
            [str(line.get_label()) for line in lines],
            loc="lower left",
            bbox_to_anchor=(0, 1),
            ncols=2 if text_width(name, 7.5) < 1.2 else 1,
            borderaxespad=0,
            columnspacing=1,
            handlelength=1,
            handletextpad=0.2,
        )

    return draw


def name_boxes(sizes: Array, points: Array, lines: Sequence[Array]) -> Array:
    """(names, 2): the centre of each name, as near its point as it can be without hiding anything.

    The most crowded points choose first. All is in points, and a line is its two ends.
    """
    angles = np.linspace(0, 2 * np.pi, _DIRECTIONS, endpoint=False) + np.pi / 2
    gaps, x, y = np.array([(g, np.cos(a), np.sin(a)) for g, a in product(_GAPS, angles)]).T
    directions = np.column_stack([x, y])
    marks = np.concatenate([points, *(line[1:] for line in lines)])
    strokes = np.concatenate([points, *(np.linspace(start, end, 12) for start, end in lines)])
    crowding = np.exp(-np.linalg.norm(points[:, None] - points, axis=2) / 15).sum(axis=1)
    centres = np.full_like(points, np.inf)
    for index in np.argsort(-crowding, kind="stable"):
        half = sizes[index] / 2
        options = points[index] + directions * (gaps[:, None] + half)
        hidden = [
            (abs(options[:, None] - things) < half + reach).all(axis=2).sum(axis=1)
            for things, reach in [(centres, sizes / 2 + 0.5), (marks, 2.0), (strokes, 0.0)]
        ]
        outside = ((options < half) | (options > _SIZE - half)).any(axis=1)
        mistaken = np.linalg.norm(options[:, None] - points, axis=2).argmin(axis=1) != index
        costs = gaps + np.dot([1000, 40, 2], hidden) + 100 * outside + 8 * mistaken
        centres[index] = options[costs.argmin()]
    return centres


def _name_points(axes: Axes, names: Sequence[str], points: Array, lines: Sequence[Array]) -> None:
    """A name that had to move away has a dotted line to its point."""
    size = 9 if len(names) <= _MAX_LARGE_NAMES else 7
    sizes = np.array([(72 * text_width(name, size), 0.9 * size) for name in names])
    centres = name_boxes(sizes, points, lines)
    edges = np.clip(points, centres - sizes / 2, centres + sizes / 2)
    far = np.linalg.norm(edges - points, axis=1) > _LEADER_FROM
    leaders = list(np.stack([points, edges], axis=1)[far])
    axes.add_collection(LineCollection(leaders, color=INK, linewidth=0.5, linestyle=":"))
    for name, (x, y) in zip(names, centres, strict=True):
        axes.text(x, y - 0.3 * size, name, size=size, ha="center", va="baseline", zorder=5)


def _arrow(axes: Axes, start: Array, end: Array) -> None:
    back = complex(*(start - end))
    barbs = 3.5 * back / (abs(back) or 1) * np.exp([0.45j, -0.45j])
    head = [end + np.array([barb.real, barb.imag]) for barb in barbs]
    strokes = [np.array([start, end]), np.array([head[0], end, head[1]])]
    axes.add_collection(LineCollection(strokes, color=MACHINE, linewidth=0.7))


def _path(vowel: ChartVowel) -> Array:
    """Its place, and then its glide's if it has one."""
    if vowel.glide_f1 and vowel.glide_f2:
        return np.array([place(vowel), (vowel.glide_f2.mean, vowel.glide_f1.mean)])
    return place(vowel)[None]


def _ellipse(vowel: ChartVowel) -> Array:
    """The points that are one standard deviation from the mean, in hertz."""
    angles = np.linspace(0, 2 * np.pi, 28, endpoint=False)
    unit = np.column_stack([np.cos(angles), np.cos(angles - np.arccos(vowel.correlation))])
    return np.asarray(place(vowel) + unit * (vowel.f2.deviation, vowel.f1.deviation)).clip(1)
