"""Each label's vowel chart in an experiment's report, and the table of its figures."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from engine.core.arrays import Array
from engine.core.grouping import group_pairs
from engine.core.wording import counted, listed
from engine.experiments.results import Results
from engine.experiments.vowel_results import ChartVowel, VowelChart
from engine.reports.captions import caption, that_apply
from engine.reports.exhibits import Estimate, Plot, ReportColumn, ReportRow, ReportTable, Section
from engine.reports.vowel_chart import limits, place, vowel_chart

_CHARTS_SHOWN = 9
_METHOD = (
    "The charts show each label's vowels, measured from the alignments and normalised for the size "
    "of each speaker's vocal tract (Nearey's log-mean method). Vowels are named as the "
    "alignment has them, whatever was said. Short, unvoiced and unstressed ones are left out."
)
_KEY = (
    "A dot is the mean over speakers, and its ellipse is one standard deviation. An arrow is a "
    "diphthong's glide. A grey square is the same vowel's mean over the other labels."
)


def vowel_section(results: Results, section: Section) -> Section:
    """The section with the charts as its exhibits, or unchanged if nothing was aligned."""
    charts = {k: cues.vowel_chart for k, cues in results.explanations.items() if cues.vowel_chart}
    drawn = {label: chart for label, chart in charts.items() if chart.vowels}
    missing = [_no_chart(label, chart) for label, chart in charts.items() if not chart.vowels]
    if not drawn:
        return replace(section, text=[_no_chart("any label", *charts.values())] if charts else [])
    corners = limits([vowel for chart in drawn.values() for vowel in chart.vowels])
    plots = [
        Plot(
            f"vowels-{number}",
            f"Vowels of {label}",
            _note(chart),
            vowel_chart(f"{label} (n = {chart.speakers:,})", chart.vowels, others, corners),
        )
        for number, (label, chart) in enumerate(charts.items(), 1)
        if label in drawn
        for others in [_other_labels(drawn, label)]
    ]
    rest = plots[_CHARTS_SHOWN:]
    heading = "The vowels' formants and counts"
    if rest:
        heading = f"{counted(len(rest), 'more vowel chart')}, and the formants and counts"
    return replace(
        section,
        text=[_METHOD, _KEY, *missing],
        exhibits=plots[:_CHARTS_SHOWN],
        more=(heading, [*rest, _table(drawn)]),
    )


def _other_labels(charts: Mapping[str, VowelChart], label: str) -> dict[str, Array]:
    """Each vowel's mean over the other labels that have it, with every label counting once."""
    places = group_pairs(
        (vowel.vowel, place(vowel))
        for other, chart in charts.items()
        if other != label
        for vowel in chart.vowels
    )
    return {vowel: np.mean(points, axis=0) for vowel, points in places.items()}


def _note(chart: VowelChart) -> str:
    tokens = counted(sum(vowel.tokens for vowel in chart.vowels), "token")
    outliers = f", after removing {counted(chart.outliers, 'outlier')}" if chart.outliers else ""
    return caption(
        f"{tokens} from {counted(chart.speakers, 'speaker')}{outliers}.", _left_out(chart)
    )


def _no_chart(subject: str, *charts: VowelChart) -> str:
    return caption(f"There is no vowel chart for {subject}.", _left_out(*charts))


def _left_out(*charts: VowelChart) -> str:
    narrow = sum(chart.narrow_speakers for chart in charts)
    sparse = sum(chart.sparse_speakers for chart in charts)
    rare = sorted({f"/{vowel}/" for chart in charts for vowel in chart.rare_vowels})
    reasons = {
        f"{counted(narrow, 'speaker')} whose audio is too narrow in band, or too noisy, "
        "to show F2": narrow,
        f"{counted(sparse, 'speaker')} with too few aligned and measurable vowels": sparse,
        f"{listed(rare)}, measured in too few speakers": rare,
    }
    return f"Left out: {'; '.join(applying)}." if (applying := that_apply(reasons)) else ""


def _table(charts: Mapping[str, VowelChart]) -> ReportTable:
    counts = ["F1", "F2", "Speakers", "Tokens", "SD of F1", "SD of F2", "Glide F1", "Glide F2"]
    return ReportTable(
        "vowels",
        "Vowel formants",
        "In hertz, normalised to the average speaker of this corpus. Means, their 95% intervals "
        "and standard deviations (SD) are over speakers. Each gives the median of their tokens.",
        [
            ReportColumn("Label"),
            ReportColumn("Vowel"),
            *(ReportColumn(heading, "count") for heading in counts),
            ReportColumn("Commonest words"),
        ],
        [
            _row(label, vowel, "" if number else "ruled")
            for label, chart in charts.items()
            for number, vowel in enumerate(chart.vowels)
        ],
    )


def _row(label: str, vowel: ChartVowel, style: str) -> ReportRow:
    formants, glides = (vowel.f1, vowel.f2), (vowel.glide_f1, vowel.glide_f2)
    cells = [
        label,
        vowel.vowel,
        *(Estimate(formant.mean, formant.interval) for formant in formants),
        vowel.speakers,
        vowel.tokens,
        *(formant.deviation for formant in formants),
        *(glide.mean if glide else None for glide in glides),
        ", ".join(vowel.words),
    ]
    return ReportRow(cells, style=style)
