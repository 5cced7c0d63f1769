"""The sections of an experiment's report that say what sets labels apart, and map the speakers."""

from collections import Counter
from itertools import cycle

from matplotlib.figure import Figure

from engine.experiments.results import Results, SpeakerMap, TellingWord
from engine.reports.captions import caption
from engine.reports.drawing import INK, PAPER, SERIES, wrap_label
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
_PAIRS_SHOWN, _WORDS_SHOWN = 3, 6


def speaker_map(results: Results) -> Section | None:
    if not results.map:
        return None
    note = f"{results.map.description} A numbered circle is the centre of a label's n speakers."
    plot = Plot("map", f"As {results.map.system} hears them", note, _scatter(results.map))
    return Section("speakers", "A map of the speakers", [plot])


def explanations(results: Results) -> Section | None:
    pairs = ReportTable(
        "vowel-pairs",
        "Vowel pairs",
        caption(
            "Each compares a label's speakers with all the others. The effect is Cohen's d of the "
            "distance between the two vowels. These are the largest of many pairs, so some of "
            "their size is chance.",
            _support(results, "both vowels, among the label's speakers and among the others"),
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
                [label, pair.text, pair.effect, pair.speakers, pair.other_speakers],
                style="" if number else "ruled",
            )
            for label, cues in results.explanations.items()
            for number, pair in enumerate(cues.vowel_pairs[:_PAIRS_SHOWN])
        ],
    )
    words = ReportTable(
        "words",
        "Telling words",
        caption(
            "Each word's share of the evidence for the label, on speakers who were held out.",
            _support(results, "the word, and n counts them"),
        ),
        [ReportColumn("Label"), ReportColumn("Speakers", "count"), ReportColumn("Words")],
        [
            ReportRow([label, cues.speakers, ", ".join(map(_word, cues.words[:_WORDS_SHOWN]))])
            for label, cues in results.explanations.items()
            if cues.words
        ],
    )
    tables: list[Exhibit] = [table for table in (pairs, words) if not table.empty]
    return Section("explanations", "What sets each label apart", tables) if tables else None


def _support(results: Results, what: str) -> str:
    if all(cues.speakers is not None for cues in results.explanations.values()):
        return f"At least half of the speakers said {what}."
    return "This experiment did not count the speakers behind each, who may be few. A new one does."


def _word(word: TellingWord) -> str:
    count = f", n = {word.speakers:,}" if word.speakers is not None else ""
    return f"{word.word} ({word.weight:.0%}{count})"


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
