"""The sections of an experiment's report that say what sets labels apart, and map the speakers."""

from collections import Counter
from itertools import cycle
from typing import Any

from matplotlib.figure import Figure

from engine.reports.captions import caption
from engine.reports.drawing import INK, PAPER, SERIES, short
from engine.reports.exhibits import (
    Drawing,
    Exhibit,
    Plot,
    ReportColumn,
    ReportRow,
    ReportTable,
    Section,
)

_SHAPES = "os^Dv"  # Five shapes and six colours tell 30 labels apart.
_PAIRS, _WORDS = 3, 6
_SIDES = ("speakers", "other_speakers")


def speaker_map(results: dict[str, Any]) -> Section | None:
    if not (found := results.get("map")):
        return None
    note = f"{found['description']} A numbered circle is the centre of a label's n speakers."
    plot = Plot("map", f"As {found['system']} hears them", note, _scatter(found))
    return Section("speakers", "A map of the speakers", [plot])


def explanations(results: dict[str, Any]) -> Section | None:
    found = results.get("explanations") or {}
    pairs = ReportTable(
        "vowel-pairs",
        "Vowel pairs",
        caption(
            "Each compares a label's speakers with all the others. The effect is Cohen's d of the "
            "distance between the two vowels. These are the largest of many pairs, so some of "
            "their size is chance.",
            _support(found, "both vowels, among the label's speakers and among the others"),
        ),
        [
            ReportColumn("Label"),
            ReportColumn("In these speakers"),
            ReportColumn("Effect", "number"),
            ReportColumn("Speakers", "count"),
            ReportColumn("Other speakers", "count"),
        ],
        [
            ReportRow(
                [label, pair["text"], pair["effect"], *map(pair.get, _SIDES)],
                style="" if number else "ruled",
            )
            for label, own in found.items()
            for number, pair in enumerate(own["vowel_pairs"][:_PAIRS])
        ],
    )
    words = ReportTable(
        "words",
        "Telling words",
        caption(
            "Each word's share of the evidence for the label, on speakers who were held out.",
            _support(found, "the word, and n counts them"),
        ),
        [ReportColumn("Label"), ReportColumn("Speakers", "count"), ReportColumn("Words")],
        [
            ReportRow([label, own.get("speakers"), ", ".join(map(_word, own["words"][:_WORDS]))])
            for label, own in found.items()
            if own["words"]
        ],
    )
    tables: list[Exhibit] = [table for table in (pairs, words) if not table.empty]
    return Section("explanations", "What sets each label apart", tables) if tables else None


def _support(found: dict[str, Any], what: str) -> str:
    if all("speakers" in own for own in found.values()):
        return f"At least half of the speakers said {what}."
    return "This experiment did not count the speakers behind each, who may be few. A new one does."


def _word(word: dict[str, Any]) -> str:
    count = f", n = {word['speakers']:,}" if "speakers" in word else ""
    return f"{word['word']} ({word['weight']:.0%}{count})"


def _scatter(found: dict[str, Any]) -> Drawing:
    def draw(figure: Figure) -> None:
        figure.set_size_inches(3.9, 3.3)
        axes = figure.add_axes((0, 0, 1, 1), xticks=[], yticks=[])
        marks = []
        for (label, centre), colour, shape in zip(
            found["centres"].items(), cycle(SERIES), cycle(_SHAPES)
        ):
            own = [(point["x"], point["y"]) for point in found["points"] if point["label"] == label]
            x, y = [point[0] for point in own], [point[1] for point in own]
            marks += axes.plot(x, y, shape, color=colour, alpha=0.7)
            axes.annotate(
                str(len(marks)),
                centre,
                ha="center",
                va="center",
                color=INK,
                weight="bold",
                size=7,
                bbox={"boxstyle": "circle,pad=0.25", "fc": PAPER, "ec": colour, "lw": 1.2},
            )
        sizes = Counter(point["label"] for point in found["points"])
        names = [
            f"{number}  {short(label)} (n = {sizes[label]:,})"
            for number, label in enumerate(found["centres"], 1)
        ]
        columns = 3 if max(map(len, names)) <= 18 else 2
        axes.legend(
            marks, names, loc="lower left", bbox_to_anchor=(0, 1), ncols=columns, handletextpad=0
        )
        across, up = (f"{share:.0%} of the variance" for share in found["variance"])
        axes.set(xlabel=across, ylabel=up)
        axes.set_aspect("equal", "datalim")

    return draw
