import json
import re
import zipfile
from pathlib import Path

import numpy as np
import pytest

from engine.corpus.recording import Recording
from engine.experiments.folder import write_results
from engine.experiments.results import Results
from engine.reports.exhibit_files import exhibit_file
from engine.reports.exhibits import Estimate, Plot, ReportTable, exhibits
from engine.reports.experiment.report import experiment_sections, report_body, write_report
from engine.scoring.summary import summarise

LABELS = ["<script>alert(1)</script>", "$\\frac$ & co", "north"]


@pytest.fixture(scope="module")
def stored():
    rng = np.random.default_rng(0)
    recordings = [
        Recording(
            id=f"r{i}",
            path=Path(f"r{i}.wav"),
            speaker=f"s{i}",
            label=LABELS[i % 3],
            seconds=5.0 + i,
            digest=f"{i:064}",
            sex=("female", "male")[i % 2],
        )
        for i in range(60)
    ]

    def system(skill, **traits):
        scores = rng.normal(size=(60, 3)) + skill * np.eye(3)[np.arange(60) % 3]
        return summarise(scores, recordings, LABELS, seed=0).model_dump() | traits

    plain, neural = system(1, pretrained=False, text=False), system(3, pretrained=True, text=True)
    systems = {"gmm-ubm": plain, "aligned-embedding": neural}
    return {
        "labels": LABELS,
        "best": "aligned-embedding",
        "systems": systems,
        "control": system(0),
        "text_control": system(0),
        "left_out": {"accdist-svm": "No recording has a transcript."},
        "notes": ["Two clips were too short."],
        "protocol": {
            "name": "cross-validation",
            "folds": 5,
            "inner_folds": 2,
            "fusion": "logistic",
            "description": "Speakers were split in five.",
        },
        "recipe": {"name": "auto"},
        "seed": 0,
        "versions": {"isogloss": "0.1.0"},
        "corpus": {
            "digest": "abc",
            "recordings": 60,
            "speakers": 60,
            "seconds": 900,
            "synthetic": True,
        },
        "fusion_gain": {},
        "explanations": {
            "north": {
                "vowel_pairs": [
                    {
                        "words": ["bath", "cat"],
                        "vowels": ["ɑ", "æ"],
                        "direction": "closer",
                        "text": "“bath” and “cat” are closer",
                        "effect": -1.4,
                    }
                ],
                "words": [{"word": "<b>store", "weight": 0.06}],
            }
        },
        "map": {
            "system": "gmm-ubm",
            "variance": [0.6, 0.4],
            "points": [
                {"speaker": f"s{i}", "label": label, "x": i, "y": -i}
                for i, label in enumerate(LABELS)
            ],
            "centres": {label: [i, -i] for i, label in enumerate(LABELS)},
            "description": "Placed by their scores.",
        },
        "cuts": {"10": systems, "3": {"gmm-ubm": plain, "aligned-embedding": plain}},
        "sweep": {
            "settings": ["front_end.<b>"],
            "runs": [
                {"values": {"front_end.<b>": value}, "best": "gmm-ubm", "systems": systems}
                for value in (True, "$x^$")
            ],
        },
    }


@pytest.fixture(scope="module")
def results(stored):
    return Results(**stored)


@pytest.fixture(scope="module")
def folder(results, tmp_path_factory):
    folder = tmp_path_factory.mktemp("experiment")
    write_results(results, folder)
    return folder


def test_the_report_stands_alone_and_says_what_was_found(results, folder):
    report = write_report(folder).read_text()
    plain = results.systems["gmm-ubm"]
    for expected in (
        "synthetic speech",
        f"encoder, gmm-ubm scores {plain.accuracy:.1%}",
        "No recording has a transcript.",
        "Two clips were too short.",
        "“bath” and “cat” are closer",
        "&lt;b&gt;store (6%)",
        "60% of the variance",
        "Speakers were split in five.",
        '<span class="tag">pretrained</span> <span class="tag">text</span>',
    ):
        assert expected in report
    assert not re.search(r"<script|<link|<b>|(src|href)=\"[^#]|\bnan\b", report)


def test_the_body_needs_no_inline_style(results):
    body = report_body(results)
    assert body.count("<svg") >= 4
    assert "style=" not in body
    assert "<style" not in body


def test_cuts_are_in_order_of_length(results):
    table = next(x for x in exhibits(experiment_sections(results)) if x.name == "by-cut")
    assert [column.heading for column in table.columns] == [
        "System",
        "3 s",
        "3 s, n",
        "10 s",
        "10 s, n",
    ]
    assert table.rows[1].cells[3].value == results.best_system.accuracy
    assert table.rows[1].cells[4] == 60


@pytest.mark.parametrize(
    ("control", "verdict"),
    [("aligned-embedding", "That is above chance"), (None, "not clearly above chance")],
)
def test_the_control_is_read_against_chance(results, control, verdict):
    changed = results.model_copy(update={"control": results.systems.get(control, results.control)})
    (text,) = next(s for s in experiment_sections(changed) if s.name == "control").text
    assert verdict in text


@pytest.fixture
def released():
    """The results.json that the first release stored."""
    with zipfile.ZipFile(Path(__file__).parents[2] / "formats/1/backup.zip") as backup:
        (name,) = (name for name in backup.namelist() if name.endswith("results.json"))
        return json.loads(backup.read(name))


def test_every_table_and_figure_gives_its_n(results):
    for exhibit in exhibits(experiment_sections(results)):
        if isinstance(exhibit, Plot):
            assert "n = " in exhibit_file(exhibit, "svg").decode(), exhibit.name
        elif isinstance(exhibit, ReportTable) and exhibit.name != "left-out":
            assert any(column.unit == "count" for column in exhibit.columns), exhibit.name


def test_both_controls_are_in_the_same_tables_and_figures(results):
    for exhibit in exhibits(experiment_sections(results)):
        if exhibit.name in ("systems", "accuracy", "det"):
            text = exhibit_file(exhibit, "csv" if exhibit.kind == "table" else "svg").decode()
            assert "silence control" in text and "text control" in text


def test_captions_speak_only_of_intervals_that_are_there(stored, results):
    def without_intervals(part):
        if isinstance(part, dict):
            return {
                key: dict.fromkeys(value) if key == "intervals" else without_intervals(value)
                for key, value in part.items()
            }
        return list(map(without_intervals, part)) if isinstance(part, list) else part

    assert "interval" not in report_body(Results(**without_intervals(stored)))
    for exhibit in exhibits(experiment_sections(results)):
        if isinstance(exhibit, ReportTable):
            cells = [cell for row in exhibit.rows for cell in row.cells]
            given = any(isinstance(cell, Estimate) and cell.interval for cell in cells)
            assert ("95% intervals" in exhibit.note) == given, exhibit.name


def test_stored_results_are_shown_without_their_paths(released):
    released["notes"] = ["The text of /srv/corpora/a/1.wav was not used."]
    released["left_out"] = {"prlm-files-1": "A relative path starts from /srv/isogloss."}
    body = report_body(Results(**released))
    assert "…/1.wav was not used" in body and "/srv" not in body
    assert f"{released['systems'][released['best']]['accuracy']:.1%}" in body


def test_stored_figures_that_one_label_cannot_give_are_not_shown(released):
    best = released["systems"][released["best"]]
    best |= {"confusion": [[4, 0], [0, 0]], "recordings": 4, "accuracy": 1, "uar": 1, "eer": 0}
    released |= {"systems": {released["best"]: best}, "control": None}
    shown = {
        exhibit.name: exhibit for exhibit in exhibits(experiment_sections(Results(**released)))
    }
    table = shown["systems"]
    for row in table.rows:
        written = [
            column.written(cell)[0] for column, cell in zip(table.columns, row.cells, strict=True)
        ]
        assert written[2:9] == [*["–"] * 6, "4"]
    assert "with only 1 of the 2 labels" in table.note
    assert not {"det", "calibration"} & shown.keys()


def test_a_file_of_one_systems_figures_names_and_marks_it(results):
    shown = {exhibit.name: exhibit for exhibit in exhibits(experiment_sections(results))}
    named = "aligned-embedding (pretrained, text)"
    for name in ("accuracy", "det", "calibration", "confusion-2"):
        assert "(pretrained," in exhibit_file(shown[name], "svg").decode(), name
    for name in ("confusion-2", "by-label"):
        assert f"Answers of {named}" in exhibit_file(shown[name], "csv").decode(), name
    assert "Answers of silence control" in exhibit_file(shown["confusion-3"], "csv").decode()
    for name in ("by-sex", "by-duration", "by-cut"):
        assert [row.tags for row in shown[name].rows] == [[], ["pretrained", "text"]], name
