"""The kinds of plot that experiments and comparisons share."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from scipy.special import ndtri

from engine.reports.drawing import INK, MACHINE, QUIET, RULE, line_count, wrap_label
from engine.reports.exhibits import Drawing, Estimate

_DET_TICKS = (1, 2, 5, 10, 20, 40, 60, 80)


@dataclass(frozen=True)
class Dot:
    name: str
    estimate: Estimate
    colour: str = MACHINE
    count: int | None = None
    """Its n, which is written beside it."""


@dataclass(frozen=True)
class Curve:
    name: str
    x: Sequence[float]
    y: Sequence[float]
    colour: str = RULE
    """Curves of the colour RULE are background, and share the last one's entry in the legend."""
    intervals: Sequence[Sequence[float] | None] = ()
    dashed: bool = False
    marked: bool = False
    """Whether to draw a marker at each point."""
    count: int | None = None
    """Its n, which is shown in the legend."""


def dots(
    rows: Sequence[Dot],
    axis: str,
    *,
    line: tuple[str, float] | None = None,
    band: Dot | None = None,
    percent: bool = True,
) -> Drawing | None:
    """A dot plot with a row for each estimate and its interval.

    `line` is the name and value of a reference line. `band` is a row whose interval is shaded.
    """
    rows = [row for row in rows if row.estimate.value is not None]
    scale = 100 if percent else 1

    def draw(figure: Figure) -> None:
        figure.set_size_inches(
            2.25, (0.07 + 0.13 * line_count(r.name for r in rows)) * len(rows) + 0.15
        )
        axes = figure.add_axes((0, 0, 1, 1))
        values = scale * np.array([row.estimate.value for row in rows], float)
        ends = scale * np.array([row.estimate.interval or [np.nan] * 2 for row in rows], float)
        colours, places = [row.colour for row in rows], np.arange(len(rows))
        if band and band.estimate.interval:
            low, high = scale * np.array(band.estimate.interval)
            axes.axvspan(low, high, color=band.colour, alpha=0.13, linewidth=0)
        axes.hlines(places, ends[:, 0], ends[:, 1], colors=colours, linewidth=1, clip_on=False)
        axes.scatter(values, places, s=18, c=colours, linewidths=0, zorder=3, clip_on=False)
        beside = axes.get_yaxis_transform()
        for place, row in enumerate(rows):
            axes.text(-0.03, place, wrap_label(row.name), ha="right", va="center", transform=beside)
            if row.count is not None:
                count = f"n = {row.count:,}"
                axes.text(1.04, place, count, va="center", color=QUIET, size=7, transform=beside)
        if line:
            reference_line(axes, line[0], scale * line[1])
        axes.set(ylim=(len(rows) - 0.4, -0.6), yticks=[], xlabel=axis)
        if percent:
            axes.set_xlim(0, 100)
        axes.spines["left"].set_visible(False)
        axes.grid(axis="x")

    return draw if rows else None


def lines_note(estimates: Iterable[Estimate], lines: str = "Lines") -> str:
    """A caption's sentence on the intervals in a plot. It is empty if none is drawn."""
    drawn = [bool(estimate.interval) for estimate in estimates if estimate.value is not None]
    if not any(drawn):
        return ""
    if all(drawn):
        return f"{lines} are 95% intervals."
    return f"{lines} are 95% intervals, where there are enough data for one."


def reference_line(
    axes: Axes, name: str, x: float, colour: str = QUIET, side: str = "center"
) -> None:
    """Draw a dashed vertical line with its name above it."""
    axes.axvline(x, color=colour, linewidth=0.8, dashes=(3, 2), clip_on=False)
    axes.annotate(
        wrap_label(name),
        (x, 1),
        ({"left": 2, "right": -2}.get(side, 0), 2),
        xycoords=axes.get_xaxis_transform(),
        textcoords="offset points",
        ha=side,
        color=colour,
        annotation_clip=False,
    )


def det(curves: Sequence[Curve]) -> Drawing | None:
    """Miss against false-alarm rates on probit axes (§2.2)."""

    def probit(rates: Any) -> Any:
        return ndtri(np.clip(rates, 1e-4, 1 - 1e-4))

    def draw(figure: Figure) -> None:
        axes = _square(figure, "False alarms, %", "Misses, %")
        limits, ticks = probit([0.005, 0.9]), probit(np.array(_DET_TICKS) / 100)
        axes.plot(limits, limits, color=RULE, linewidth=0.6)
        _lines(axes, curves, probit)
        names = list(map(str, _DET_TICKS))
        axes.set_xticks(ticks, names)
        axes.set_yticks(ticks, names)
        axes.set(xlim=limits, ylim=limits)

    return draw if curves else None


def reliability(curves: Sequence[Curve], axis: str, *, diagonal: bool) -> Drawing | None:
    """Accuracy against confidence, such as the probability that was given to the answer."""

    def draw(figure: Figure) -> None:
        axes = _square(figure, axis, "Accuracy, %")
        if diagonal:
            axes.plot([0, 100], [0, 100], color=INK, linewidth=0.5)
        _lines(axes, curves, _percent, points=True)
        axes.set(xlim=(0, 100), ylim=(0, 100))

    return draw if curves else None


def trend(
    curves: Sequence[Curve], steps: Sequence[str], axis: str, guessing: float | None = None
) -> Drawing | None:
    """Accuracy at each of some named steps. A curve's x holds indices into `steps`."""

    def draw(figure: Figure) -> None:
        axes = _square(figure, axis, "Accuracy, %")
        figure.set_size_inches(max(2.7, 0.22 * len(steps)), 2.1)
        nudges = 0.04 * (np.arange(len(curves)) - (len(curves) - 1) / 2)  # Keeps intervals apart.
        spread = [
            replace(curve, x=[(x + nudge) / 100 for x in curve.x])
            for curve, nudge in zip(curves, nudges, strict=True)
        ]
        _lines(axes, spread, _percent, points=True)
        if guessing:
            axes.axhline(100 * guessing, color=QUIET, linewidth=0.8, dashes=(3, 2))
        slanted: Any = {"rotation": 35, "ha": "right", "rotation_mode": "anchor"}
        crowded = max(map(len, steps)) * len(steps) > 40
        axes.set_xticks(range(len(steps)), map(wrap_label, steps), **(slanted if crowded else {}))
        axes.set(xlim=(-0.5, len(steps) - 0.5), ylim=(0, 100))
        axes.grid(axis="x", visible=False)

    return draw if curves else None


def _percent(shares: Any) -> Any:
    return 100 * np.asarray(shares)


def _square(figure: Figure, xlabel: str, ylabel: str) -> Axes:
    figure.set_size_inches(2.5, 2.5)
    axes = figure.add_axes((0, 0, 1, 1), xlabel=xlabel, ylabel=ylabel)
    axes.grid()
    return axes


def _lines(axes: Axes, curves: Sequence[Curve], scale: Any, *, points: bool = False) -> None:
    """Draw curves with their intervals, and a legend above them."""
    legend = {}
    for curve in curves:
        x, behind = scale(curve.x), curve.colour == RULE
        (line,) = axes.plot(
            x,
            scale(curve.y),
            color=curve.colour,
            linestyle="--" if curve.dashed else "-",
            linewidth=0.7 if behind else 1.3,
            zorder=2 if behind else 3,
            marker="o" if curve.marked or points else "",
            clip_on=not points,
        )
        count = "" if curve.count is None else f" (n = {curve.count:,})"
        legend[curve.colour] = line, wrap_label(curve.name) + count
        if curve.intervals:
            ends = scale([interval or [np.nan] * 2 for interval in curve.intervals])
            axes.vlines(x, ends[:, 0], ends[:, 1], color=curve.colour, linewidth=0.7)
    lines, names = zip(*legend.values(), strict=True)
    columns = 2 if max(map(len, names)) <= 18 else 1
    axes.legend(
        lines, names, loc="lower left", bbox_to_anchor=(0, 1.02), ncols=columns, borderaxespad=0
    )
