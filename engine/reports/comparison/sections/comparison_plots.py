"""The kinds of plot that only a comparison uses."""

from collections.abc import Mapping, Sequence

import numpy as np
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure

from engine.core.arrays import Array
from engine.reports.comparison.sections.summary_view import Summary
from engine.reports.drawing import INK, PEOPLE, line_count, wrap_label, wrap_to_width
from engine.reports.exhibits import Drawing
from engine.reports.plots import reference_line


def individuals(shares: Sequence[float], lines: Sequence[tuple[str, float, str]]) -> Drawing:
    """A histogram of accuracies. Each of the one or two `lines` has a name, value and colour."""

    def draw(figure: Figure) -> None:
        figure.set_size_inches(3.1, 1.7)
        axes = figure.add_axes(
            (0, 0, 1, 1), xlabel="Accuracy, %", ylabel=f"Listeners (n = {len(shares):,})"
        )
        counts = np.bincount(np.floor(20 * np.array(shares) + 0.5).astype(int))
        places = np.flatnonzero(counts)
        axes.bar(5 * places, counts[places], 4.3, color=PEOPLE, alpha=0.55)
        ordered = sorted(lines, key=lambda line: line[1])
        for (name, share, colour), side in zip(ordered, ("right", "left"), strict=False):
            reference_line(axes, name, 100 * share, colour, side)
        axes.set(xlim=(-3, 103), ylim=(0, 1.08 * counts.max()))
        axes.locator_params("y", integer=True, nbins=5)

    return draw


def dendrogram(tree: Summary, names: Sequence[str], most: float, colour: str, who: str) -> Drawing:
    """`most` is the highest rate on the axis, so that two dendrograms can share a scale."""

    def draw(figure: Figure) -> None:
        count, start = len(names), 112 * most
        figure.set_size_inches(2.5, max(1.3, (0.04 + 0.13 * line_count(names)) * count))
        axis = f"Taken for each other, %\n{wrap_to_width(who, 2.5, 8)}"
        axes = figure.add_axes((0, 0, 1, 1), xlabel=axis)
        ends = [(start, float(tree["order"].index(leaf))) for leaf in range(count)]
        beside = axes.get_yaxis_transform()
        for label, (_, place) in zip(names, ends, strict=True):
            axes.text(-0.03, place, wrap_label(label), ha="right", va="center", transform=beside)
        branches = []
        for first, second, rate in tree["merges"]:
            a, b = ends[first], ends[second]
            branches.append([a, (100 * rate, a[1]), (100 * rate, b[1]), b])
            ends.append((100 * rate, (a[1] + b[1]) / 2))
        axes.add_collection(LineCollection(branches, colors=colour, linewidths=1, clip_on=False))
        axes.set(xlim=(start, 0), ylim=(count - 0.3, -0.5), yticks=[])
        axes.locator_params("x", nbins=5, steps=[1, 2, 5, 10])
        axes.spines["left"].set_visible(False)

    return draw


def scatter(x: Array, y: Array, across: str, up: str) -> Drawing | None:
    def draw(figure: Figure) -> None:
        figure.set_size_inches(2.5, 2.3)
        across_lines = "\n".join(map(wrap_label, across.splitlines()))
        axes = figure.add_axes((0, 0, 1, 1), xlabel=across_lines, ylabel=wrap_label(up))
        axes.plot(x, y, "o", color=PEOPLE, alpha=0.6, markersize=3)
        axes.grid()

    return draw if len(x) else None


def label_map(
    points: Mapping[str, Sequence[float]], reach: float, colour: str, who: str
) -> Drawing:
    """`reach` is half the width of the square, so that two maps can share a scale."""

    def draw(figure: Figure) -> None:
        figure.set_size_inches(2.5, 2.5)
        axes = figure.add_axes((0, 0, 1, 1), xlabel=wrap_to_width(who, 2.5, 8))
        placed: list[tuple[float, float]] = []
        for name, (x, y) in sorted(points.items(), key=lambda item: item[1][1]):
            crowd = [top for left, top in placed if abs(left - x) < 0.55 * reach]
            placed.append((x, max([y, *(top + 0.11 * reach for top in crowd)])))
            axes.plot(
                [x, x], [y, placed[-1][1]], color=colour, linewidth=0.4, marker="o", markevery=[0]
            )
            axes.annotate(
                wrap_label(name), placed[-1], (4, 0), textcoords="offset points", va="center"
            )
        axes.set(xlim=(-reach, reach), ylim=(-reach, reach), xticks=[], yticks=[])

    return draw


def ages(true: Sequence[float], guessed: Sequence[float]) -> Drawing:
    def draw(figure: Figure) -> None:
        figure.set_size_inches(2.3, 2.3)
        axes = figure.add_axes((0, 0, 1, 1), xlabel="True age", ylabel="Mean guess")
        limits = min(*true, *guessed) - 3, max(*true, *guessed) + 3
        axes.plot(limits, limits, color=INK, linewidth=0.5)
        axes.plot(true, guessed, "o", color=PEOPLE, alpha=0.6, markersize=3)
        axes.set(xlim=limits, ylim=limits)
        axes.grid()

    return draw
