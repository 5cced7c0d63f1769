import csv
import io
import json
import warnings
from dataclasses import replace

import matplotlib
import pytest
from matplotlib.font_manager import fontManager

from engine.comparison.reading.score_table import read_scores
from engine.core.errors import IsoglossError
from engine.formats.tables.mapping import ColumnMapping
from engine.formats.tables.table import MemoryTable
from engine.reports.comparison.filters import Filters
from engine.reports.comparison.inputs import read_inputs
from engine.reports.comparison.outputs import comparison_files, comparison_html
from engine.reports.comparison.report import ComparisonReport
from engine.reports.html import matrices_html

TRUTH = {f"clip{number}": ["north", "南"][number % 2] for number in range(12)}
SCORE_HEADINGS = ["recording", "speaker", "label", "system", "answer", "pretrained", "outside"]


def inputs_with(*systems):
    """Each system is (name, pretrained, outside). The outside ones are always right."""
    scores = [
        [clip, clip, label, name, label if outside else "north", str(pretrained), str(outside)]
        for name, pretrained, outside in systems
        for clip, label in TRUTH.items()
    ]
    judgements = [
        [listener, clip, label if number % step else "north"]
        for step, listener in enumerate("ABC", start=2)
        for number, (clip, label) in enumerate(TRUTH.items())
    ]
    return read_inputs(
        "Test",
        MemoryTable("judgements", ["listener", "recording", "answer"], judgements),
        MemoryTable("scores", SCORE_HEADINGS, scores),
        ColumnMapping(),
    )


@pytest.fixture(scope="module")
def inputs():
    return inputs_with(("fused", 0, 1), ("embedding", 1, 0), ("gmm", 0, 0))


def text_of(report, path):
    return comparison_files(report)[path]().decode("utf-8-sig")


def test_an_outside_system_is_not_preferred_to_ours_whatever_its_name_or_accuracy(inputs):
    report = ComparisonReport(inputs, Filters())
    assert report.machine == "embedding"
    assert report.sections[0].text[0].startswith("Without a pretrained encoder, gmm scores")
    no_unaided = ComparisonReport(inputs_with(("theirs", 0, 1), ("embedding", 1, 0)), Filters())
    assert not no_unaided.sections[0].text
    assert inputs_with(("theirs", 0, 1)).evidence.machine == "theirs"


def test_an_outside_system_is_marked_everywhere(inputs):
    report = ComparisonReport(inputs, Filters(system="fused"))
    html, suffix = comparison_html(report), report.subset.suffix
    assert 'Machine: fused <span class="tag">outside</span>' in html
    assert "Machine: fused (outside)" in html
    assert "A system marked outside was not trained or run by Isogloss" in html
    assert "fused (outside)" in text_of(report, f"figures/accuracy-plot{suffix}.svg")
    rows = csv.DictReader(io.StringIO(text_of(report, f"tables/accuracy{suffix}.csv")))
    assert [row["Judge"] for row in rows if "outside" in row["Notes"]] == ["fused"]
    systems = json.loads(text_of(report, "comparison.json"))["systems"]
    assert [name for name in systems if systems[name]["outside"]] == ["fused"]


def test_the_methods_claim_nothing_about_an_outside_systems_training():
    inputs = replace(inputs_with(("theirs", 0, 1)), training=["Ours were trained."])
    methods = ComparisonReport(inputs, Filters()).methods
    assert "The scores of theirs were made outside Isogloss" in methods
    assert "chosen without the test speakers" not in methods


def test_the_exported_scores_keep_the_marks(inputs, tmp_path):
    study = ComparisonReport(replace(inputs, clip_urls={"clip0": "/1"}), Filters())
    (path := tmp_path / "scores.csv").write_bytes(comparison_files(study)["scores.csv"]())
    assert read_scores(path).systems == inputs.evidence.systems


def test_a_researchers_own_system_is_marked_custom(inputs):
    scores = MemoryTable(
        "scores",
        ["recording", "speaker", "label", "system", "answer", "custom"],
        [[clip, clip, label, "mine", label, "True"] for clip, label in TRUTH.items()],
    )
    evidence = replace(read_scores(scores), judgements=inputs.evidence.judgements)
    report = ComparisonReport(replace(inputs, evidence=evidence), Filters())
    table = report.sections[0].exhibits[0]
    assert table.rows[-1].tags == ["custom"]
    assert "marked custom" in table.note and "pretrained" not in table.note
    assert "own code was used in mine" in report.methods


def test_a_stored_table_opens_with_other_text_under_a_marks_heading():
    rows = [[clip, clip, label, "m", label, "0", "garden"] for clip, label in TRUTH.items()]
    scores = MemoryTable("scores", SCORE_HEADINGS, rows)
    assert read_scores(scores, stored=True).systems["m"].marks == []
    with pytest.raises(IsoglossError, match="outside 'garden' is not understood"):
        read_scores(scores)


def test_drawing_neither_changes_nor_follows_the_users_settings(inputs):
    matrices = ComparisonReport(inputs, Filters()).matrices.panels
    expected = matrices_html(matrices, ["Synthetic speech"])
    assert "Synthetic speech" in expected
    with matplotlib.rc_context({"axes.facecolor": "red", "axes.labelsize": 30}):
        before = dict.copy(matplotlib.rcParams), list(warnings.filters), list(fontManager.ttflist)
        assert matrices_html(matrices, ["Synthetic speech"]) == expected
        assert (dict.copy(matplotlib.rcParams), warnings.filters, fontManager.ttflist) == before
