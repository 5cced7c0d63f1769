"""The section of an experiment's report that maps the speakers."""

from collections import Counter
from itertools import cycle

from matplotlib.figure import Figure

from engine.experiments.map_results import SpeakerMap
from engine.experiments.results import Results
from engine.reports.drawing import INK, PAPER, SERIES, wrap_label
from engine.reports.exhibits import (
    Drawing,
    Plot,
    Section,
)

_SHAPES = "os^Dv"  # Five shapes and six colours tell 30 labels apart.


def speaker_map(results: Results) -> Section | None:
    if not results.map:
        return None
    note = f"{results.map.description} A numbered circle is the centre of a label's n speakers."
    plot = Plot("map", f"As {results.map.system} hears them", note, _scatter(results.map))
    return Section("speakers", "A map of the speakers", [plot])


def _scatter(plane: SpeakerMap) -> Drawing:
    def draw(figure: Figure) -> None:
        figure.set_size_inches(3.9, 3.3)
        axes = figure.add_axes((0, 0, 1, 1), xticks=[], yticks=[])
        markers = []
        for (label, centre), colour, shape in zip(
            plane.centres.items(), cycle(SERIES), cycle(_SHAPES)
        ):
            points = [point for point in plane.points if point.label == label]
            x, y = [point.x for point in points], [point.y for point in points]
            markers += axes.plot(x, y, shape, color=colour, alpha=0.7)
            axes.annotate(
                str(len(markers)),
                centre,
                ha="center",
                va="center",
                color=INK,
                weight="bold",
                size=7,
                bbox={"boxstyle": "circle,pad=0.25", "fc": PAPER, "ec": colour, "lw": 1.2},
            )
        sizes = Counter(point.label for point in plane.points)
        names = [
            f"{number}  {wrap_label(label)} (n = {sizes[label]:,})"
            for number, label in enumerate(plane.centres, 1)
        ]
        columns = 3 if max(map(len, names)) <= 18 else 2
        axes.legend(
            markers, names, loc="lower left", bbox_to_anchor=(0, 1), ncols=columns, handletextpad=0
        )
        across, up = (f"{share:.0%} of the variance" for share in plane.variance)
        axes.set(xlabel=across, ylabel=up)
        axes.set_aspect("equal", "datalim")

    return draw
