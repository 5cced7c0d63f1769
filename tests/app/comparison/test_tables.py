"""A comparison of two tables: from the command line, and uploaded."""

import json
import zipfile
from pathlib import Path

import pytest
from typer.testing import CliRunner

from app.cli import main
from engine.formats.tables.mapping import ColumnMapping
from engine.reports.comparison.filters import Filters
from engine.reports.comparison.inputs import ERASED, read_inputs, read_stored_inputs
from engine.reports.comparison.outputs import file_to_download
from engine.reports.comparison.report import ComparisonReport

SCORES = b"""recording,speaker,label,system,answer
a.wav,s1,<b>north</b>,mine,<b>north</b>
b.wav,s2,=south,mine,<b>north</b>
"""
JUDGEMENTS = b"listener;recording;answer\nAnn;a;<b>north</b>\nAnn;b;=south\n"


def compare(folder, *options):
    paths = (str(folder / name) for name in ("judgements.csv", "scores.csv"))
    return CliRunner().invoke(main, ["compare", *paths, "--out", str(folder / "out"), *options])


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "judgements.csv").write_bytes(JUDGEMENTS)
    (tmp_path / "scores.csv").write_bytes(SCORES)
    return tmp_path


def test_the_command_writes_the_statistics_and_the_report(folder):
    result = compare(folder)
    assert "Listeners: 2 of 2, 100.0%\nmine: 1 of 2, 50.0%" in result.output
    found = json.loads((folder / "out" / "comparison.json").read_text())
    assert found["listeners"]["confusion"] == [[1, 0], [0, 1]]
    mine = found["systems"]["mine"]
    assert (mine["accuracy"], mine["interval"], mine["error_consistency"]) == (0.5, None, 0)
    report = (folder / "out" / "report.html").read_text()
    assert "&lt;b&gt;north" in report
    assert "<b>north" not in report


def test_running_again_leaves_no_stale_figure_and_spares_other_files(folder):
    compare(folder)
    (own := folder / "out" / "figures" / "mine.svg").write_text("<svg/>")
    (folder / "judgements.csv").write_text("listener,recording,answer,excluded\nAnn,a,=south,1\n")
    assert "Flagged and left out: 1 listener" in compare(folder).output
    assert list(own.parent.iterdir()) == [own]


def test_a_bad_table_is_a_message_and_writes_nothing(folder):
    result = compare(folder, "--system", "absent")
    assert (result.exit_code, "The systems are: mine" in result.output) == (1, True)
    (folder / "scores.csv").unlink()
    assert "scores.csv: the file cannot be read" in compare(folder).output
    assert not (folder / "out").exists()


def test_an_experiments_results_mark_its_systems(folder):
    with zipfile.ZipFile(Path(__file__).parents[2] / "formats/1/backup.zip") as backup:
        (name,) = (name for name in backup.namelist() if name.endswith("results.json"))
        results = json.loads(backup.read(name))
    mine = {"mine": results["systems"][results["best"]] | {"pretrained": True}}
    for other in ({"systems": mine, "corpus": results["corpus"]}, results):
        (folder / "results.json").write_text(json.dumps(other))
        tables = folder / "judgements.csv", folder / "scores.csv"
        evidence = read_inputs("Another's", *tables, ColumnMapping()).evidence
        assert not evidence.synthetic and not evidence.systems["mine"].pretrained
    results["systems"] |= mine
    (folder / "results.json").write_text(json.dumps(results))
    assert compare(folder).output.startswith("This is synthetic speech.")
    assert "pretrained encoder" in (folder / "out" / "methods.txt").read_text()
    assert "Answers of mine (pretrained)" in (folder / "out/tables/machine.csv").read_text()


def test_a_studys_exports_give_the_studys_own_figures(api, answered):
    home = f"/api/v1/studies/{answered.id}"
    files = {
        "judgements": api.get(f"{home}/judgements.csv").content,
        "scores": api.get(f"{home}/comparison/scores.csv").content,
    }
    uploaded = api.post("/api/v1/comparisons", files=files, data={"name": "Again"}).json()

    def figures(address):
        found = json.loads(api.get(address).text, parse_float=lambda text: round(float(text), 9))
        return found["listeners"], found["systems"], found["synthetic"]

    assert figures(f"/api/v1/comparisons/{uploaded['id']}") == figures(f"{home}/comparison")


def test_uploading_looking_and_deleting(client, settings):
    def upload(judgements):
        files = {"judgements": ("Pilot.csv", judgements), "scores": ("s.csv", SCORES)}
        return client.post("/comparisons", files=files)

    step = upload(JUDGEMENTS + b"Bo;a;west\n").url.path
    refused = client.post(f"{step}/confirm")
    assert (refused.status_code, "Pilot.csv: row 4: answer" in refused.text) == (422, True)
    client.post(f"{step}/discard")
    assert list((settings.data_dir / "comparisons").iterdir()) == []

    page = upload(JUDGEMENTS)
    assert "2 right of 2 judgements" in page.text
    assert "<b>north" not in page.text + client.get(f"{page.url}/clips").text
    assert "Pilot" in client.get("/comparisons").text
    assert "Pilot" not in client.post(f"{page.url}/delete").text
    assert list((settings.data_dir / "comparisons").iterdir()) == []


def write_tables(folder, *, passed_over=(), flagged=()):
    """Six listeners judge eight clips and are right on six. The system is always right."""
    labels = ["north", "south"] * 4
    scores = ["recording,speaker,label,system,answer"]
    scores += [f"{i},s{i},{x},mine,{'' if i in passed_over else x}" for i, x in enumerate(labels)]
    judgements = ["listener,recording,answer,excluded,condition"] + [
        f"L{who},{i},{labels[i + (i < 2)]},{int((who, i) in flagged)},{'ab'[who % 2]}"
        for who in range(6)
        for i in range(8)
    ]
    for name, rows in (("scores.csv", scores), ("judgements.csv", judgements)):
        (folder / name).write_text("\n".join(rows))


def of_folder(folder, **filters):
    source = read_stored_inputs("Pilot", folder / "judgements.csv", folder / "scores.csv")
    return ComparisonReport(source, Filters(**filters))


def test_a_system_that_passes_over_clips_is_said_to_everywhere(folder):
    write_tables(folder, passed_over={6, 7})
    comparison = of_folder(folder)
    report, table, matrix = (
        file_to_download(comparison, name)[0].decode()
        for name in ("report.html", "accuracy.csv", "listeners.tex")
    )
    headline = report.partition('class="headline"')[2].partition("</dl>")[0]
    assert "It answered 6 of 8 clips" in headline
    assert "on the clips that the machine answered" in headline
    assert "mine answered 6 of 8. Judgements left out because mine has no" in comparison.methods
    assert '<span class="tag">answered 6 of 8</span>' in report
    assert "answered 6 of 8" in table
    assert "Only the clips that mine answered: 6 of 8" in matrix


def test_flagged_rows_are_counted_as_judgements_and_not_as_listeners(folder):
    first_of_each = {(who, 0) for who in range(6)}
    write_tables(folder, flagged=first_of_each)
    comparison = of_folder(folder)
    assert comparison.notes[0] == "Flagged and left out: 6 judgements, and no listener."
    assert comparison.methods.startswith("6 listeners gave 42 judgements")
    assert "6 flagged judgements were left out" in comparison.methods
    assert "3 flagged judgements were left out" in of_folder(folder, condition="a").methods

    write_tables(folder, flagged=first_of_each | {(0, i) for i in range(8)})
    both = "1 listener (8 judgements) and 5 judgements of other listeners."
    assert of_folder(folder).notes[0] == f"Flagged and left out: {both}"


def test_what_no_filter_can_reach_is_said_to_be_of_the_whole_table(folder):
    write_tables(folder)
    with (folder / "judgements.csv").open("a") as table:
        table.write("\nL9,1,,0,b")
    (folder / ERASED).write_text('{"speakers": 1, "listeners": 2}')
    comparison = of_folder(folder, condition="a")
    assert "Judgements left out because they have no answer: 1 (in the whole table)." in (
        comparison.notes
    )
    assert "Of the whole table's judgements, 1 was left out because they" in comparison.methods
    for erased in ("1 speaker", "2 listeners"):
        sentence = f"The rows of {erased} were erased from the whole tables after their upload."
        assert sentence in comparison.notes
        assert sentence in comparison.methods


def test_the_commands_options_name_the_figures_and_tables(folder):
    assert "Flagged judgements included." in compare(folder, "--include-flagged").output
    assert "included" in (folder / "out/tables/accuracy-with-flagged.csv").read_text()
    assert json.loads((folder / "out/comparison.json").read_text())["subset"]
