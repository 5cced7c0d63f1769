"""The vowel charts and their table."""

from itertools import combinations
from types import SimpleNamespace
from xml.etree import ElementTree

import numpy as np
from matplotlib.figure import Figure

from engine.experiments.results import LabelExplanation
from engine.experiments.vowel_results import ChartVowel, Formant, VowelChart
from engine.reports.exhibit_files import exhibit_file
from engine.reports.experiment.explanations import explanations
from engine.reports.html import sections_html

CORNERS = {"i": (300, 2300), "ɑ": (750, 1100), "u": (320, 900)}


def chart(places=CORNERS, **changes):
    def formant(hz):
        return Formant(mean=hz, deviation=hz / 10, interval=(hz - 9, hz + 9))

    counts = {"correlation": 0.3, "speakers": 7, "tokens": 20, "words": ["see"]}
    vowels = [
        ChartVowel(vowel=name, f1=formant(f1), f2=formant(f2), **counts)
        for name, (f1, f2) in places.items()
    ]
    left_out = {"narrow_speakers": 0, "sparse_speakers": 0, "outliers": 0, "rare_vowels": []}
    return VowelChart(vowels=vowels, speakers=8, **left_out | changes)


def section(charts):
    cues = {
        label: LabelExplanation(speakers=8, vowel_pairs=[], words=[], vowel_chart=chart)
        for label, chart in charts.items()
    }
    return explanations(SimpleNamespace(explanations=cues))


def drawn(plot):
    plot.draw(figure := Figure())
    return figure.axes[0]


def test_axes_are_reversed_and_the_other_labels_are_the_reference():
    others = {"b": chart(CORNERS | {"u": (320, 1000)}), "c": chart(CORNERS | {"u": (320, 1200)})}
    axes = drawn(section({"a": chart(), **others}).exhibits[0])
    (i, a, u), (_, other_a, other_u) = (line.get_xydata() for line in axes.get_lines())
    assert i[0] < a[0] < u[0] and a[1] < u[1] < i[1]
    assert np.allclose(other_a, a) and np.allclose(other_u, (a[0], u[1]))


def test_names_do_not_collide_even_where_vowels_merge():
    rng = np.random.default_rng(0)
    places = {f"{v}ː": rng.uniform((350, 900), (700, 2200)) for v in "eøɛœæɐɒɔoʊɪʏɨʉɵɘ"}
    places |= CORNERS | dict.fromkeys(["aɪ", "aʊ", "ɑɹ", "ʌ"], CORNERS["ɑ"])
    axes = drawn(section({"a": chart(places), "b": chart()}).exhibits[0])
    boxes = [text.get_window_extent().shrunk(0.9, 0.7) for text in axes.texts]
    assert len(boxes) == len(places)
    assert not any(first.overlaps(second) for first, second in combinations(boxes, 2))


def test_the_files_hold_the_counts_and_a_users_text_stays_text():
    label = "_<script> $x$"
    shown = section(
        {label: chart(rare_vowels=["ʊ"], outliers=1), "b": chart({}, narrow_speakers=8)}
    )
    (plot,), (table,) = shown.exhibits, shown.more[1]
    assert plot.note == (
        "60 tokens from 8 speakers, after removing 1 outlier. "
        "Left out: /ʊ/, measured in too few speakers."
    )
    assert "no vowel chart for b. Left out: 8 speakers whose audio is too narrow" in shown.text[-1]
    assert f"{label} (n = 8)" in ElementTree.fromstring(exhibit_file(plot, "svg")).itertext()
    assert exhibit_file(plot, "pdf").startswith(b"%PDF") and exhibit_file(table, "tex")
    rows = exhibit_file(table, "csv").decode().splitlines()
    assert rows[1] == f"{label},i,300.0,291.0,309.0,2300.0,2291.0,2309.0,7,20,30.0,230.0,,,see"
    assert "<script>" not in sections_html([shown])


def test_many_charts_are_folded_away_and_none_is_explained():
    many = section({str(number): chart() for number in range(30)})
    assert (len(many.exhibits), len(many.more[1])) == (9, 21 + 1)
    (sentence,) = section(dict.fromkeys("ab", chart({}, sparse_speakers=8))).text
    assert sentence.startswith("There is no vowel chart for any label. Left out: 16 speakers")
    assert section({"a": None}) is None
