"""The section of an experiment's report that maps the speakers, and the table of neighbours."""

from base64 import b64encode
from collections import Counter
from collections.abc import Iterator
from itertools import cycle

from markupsafe import Markup
from matplotlib.figure import Figure

from engine.experiments.map_results import SpeakerMap
from engine.experiments.results import Results
from engine.reports.drawing import INK, PAPER, SERIES, inline_svg, wrap_label
from engine.reports.exhibit_files import exhibit_file
from engine.reports.exhibits import (
    Cell,
    Drawing,
    Plot,
    ReportColumn,
    ReportRow,
    ReportTable,
    Section,
)
from engine.reports.templating import render

SECTION, NEIGHBOURS_FILE = "speakers", "neighbours.csv"
_MOST_DRAWN = 2000
_SHAPES = "os^Dv"  # Five shapes and six colours tell 30 labels apart.


def speaker_map(results: Results) -> Section | None:
    if not results.map:
        return None
    note = "A numbered circle is the centre of a label's n speakers. Each axis has its own scale."
    if (step := _step(results.map)) > 1:
        note += f" One speaker in {step} is drawn."
    title = f"By the scores of {results.map.system}, and by their profiles"
    plot = Plot("map", title, note, _scatter(results.map))
    text = [results.map.description, " ".join(_agreements(results.map))]
    return Section(SECTION, "A map of the speakers", [plot], list(filter(None, text)))


def map_html(
    results: Results, section: Section, *, downloads: str, mark: str, source: str
) -> Markup:
    """With no server to download from, the link holds the table of neighbours itself."""
    if not has_neighbours(results):
        table = ""
    elif downloads:
        table = downloads.replace("FILE", NEIGHBOURS_FILE, 1)
    else:
        table = f"data:text/csv;base64,{b64encode(neighbours_csv(results, mark)).decode()}"
    context = {"section": section, "table": table, "file": NEIGHBOURS_FILE, "source": source}
    return Markup(
        render("reports/speaker_map.html", inline=inline_svg, downloads=downloads, **context)
    )


def has_neighbours(results: Results) -> bool:
    return bool(results.map and any(point.neighbours for point in results.map.points))


def neighbours_csv(results: Results, mark: str) -> bytes:
    """A row for each point. `mark` is the experiment's erasure mark, if it has one."""
    points = results.map.points if results.map else []
    most = max((len(point.neighbours) for point in points), default=0)
    headings = ["Speaker", "Label", "x", "y"]
    for rank in range(1, most + 1):
        headings += [f"Neighbour {rank}", f"Label {rank}", f"Distance {rank}"]
    rows = []
    for point in points:
        cells: list[Cell] = [point.speaker, point.label, point.x, point.y]
        for index, distance in zip(point.neighbours, point.distances, strict=True):
            cells += [points[index].speaker, points[index].label, distance]
        rows.append(ReportRow(cells + [None] * (len(headings) - len(cells))))
    table = ReportTable("neighbours", "", "", list(map(ReportColumn, headings)), rows)
    marks = [mark or results.erasure_mark, "Synthetic speech" if results.corpus.synthetic else ""]
    return exhibit_file(table, "csv", footnote="\n".join(filter(None, marks)))


def _agreements(plane: SpeakerMap) -> Iterator[str]:
    for trait, agreement in (("label", plane.same_label), ("sex", plane.same_sex)):
        if agreement:
            yield (
                f"A neighbour has the speaker’s {trait} {agreement.neighbours:.0%} of the time, "
                f"where chance is {agreement.chance:.0%}."
            )


def _step(plane: SpeakerMap) -> int:
    return max(1, -(-len(plane.points) // _MOST_DRAWN))


def _scatter(plane: SpeakerMap) -> Drawing:
    def draw(figure: Figure) -> None:
        figure.set_size_inches(3.9, 3.3)
        axes = figure.add_axes((0, 0, 1, 1), xticks=[], yticks=[])
        markers = []
        for (label, centre), colour, shape in zip(
            plane.centres.items(), cycle(SERIES), cycle(_SHAPES)
        ):
            points = [point for point in plane.points if point.label == label][:: _step(plane)]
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

    return draw
