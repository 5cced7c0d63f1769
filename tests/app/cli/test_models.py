"""`evaluate`, `train` and `classify`, as a user runs them."""

import json
from pathlib import Path

import pytest
from typer.testing import CliRunner

from app.cli import main

DEMO = Path(__file__).resolve().parents[3] / "app/workflows/demo/corpus"


def run(*arguments):
    return CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("work")
    rows = [
        f"{DEMO}/audio/synthetic-{sex}{n}-{label}.opus,{label}{sex}{n},{label},{split}"
        for label in ("rp", "us")
        for sex in "fm"
        for n, split in enumerate(["train", "train", "test"], 1)
    ]
    (folder / "corpus.csv").write_text("\n".join(["path,speaker,label,split", *rows]))
    done = run("train", folder / "corpus.csv", "--recipe", "quick", "--out", folder / "new/model")
    assert "The 4 recordings of the test split were not used." in done.stdout
    return folder


def test_a_recipe_and_the_model_trained_from_it_score_the_test_split_alike(folder):
    done = run("evaluate", folder / "corpus.csv", "--recipe", "quick", "--out", folder / "a")
    assert "gmm-ubm" in done.stdout
    assert "gmm-ubm" in (folder / "a/report.html").read_text()
    run("evaluate", folder / "corpus.csv", "--model", folder / "new/model", "--out", folder / "b")
    assert (folder / "a/scores.csv").read_text() == (folder / "b/scores.csv").read_text()


def test_classify_answers_for_each_file_whatever_is_wrong_with_the_others(folder):
    files = [DEMO / "audio/synthetic-m3-us.opus", folder / "corpus.csv", folder / "absent.wav"]
    done = run("classify", folder / "new/model", *files, "--json")
    good, *bad = json.loads(done.stdout)
    assert (good["file"], good["label"], good["flags"]) == (str(files[0]), "us", [])
    assert sum(good["probabilities"].values()) == pytest.approx(1)
    assert [set(item) for item in bad] == [{"file", "error"}] * 2
    assert done.exit_code == 1
    assert "the speech most resembles us" in run("classify", folder / "new/model", files[0]).stdout


def test_train_does_not_write_over_what_is_not_a_model(folder):
    before = (folder / "corpus.csv").read_text()
    done = run("train", folder / "corpus.csv", "--out", folder / "corpus.csv")
    assert (done.exit_code, (folder / "corpus.csv").read_text()) == (1, before)


def test_a_misspelt_key_is_an_error_that_names_it(folder):
    (folder / "typo.toml").write_text("[background]\ncomponnets = 8\n")
    done = run(
        "evaluate", folder / "corpus.csv", "--recipe", folder / "typo.toml", "--out", folder / "c"
    )
    assert done.exit_code == 1
    assert "background.componnets" in done.stderr


def test_cuts_of_one_label_give_their_n_and_no_error_rate(folder):
    """Only one label's test recordings are long enough, and the manifest's paths are absolute."""
    header, *rows = (folder / "corpus.csv").read_text().splitlines()
    rows = [f"{row},{4 if row.endswith('rp,test') else ''},Some words" for row in rows]
    (folder / "uneven.csv").write_text("\n".join([f"{header},end,transcript", *rows]))
    (folder / "cuts.toml").write_text(
        f"protocol.cuts = [6]\noptional = ['prlm-files-1']\nphones.files = '{folder}/absent'"
    )
    out = folder / "cuts"
    done = run("evaluate", folder / "uneven.csv", "--recipe", folder / "cuts.toml", "--out", out)
    results = json.loads((out / "results.json").read_text())
    cut = results["cuts"]["6"]["gmm-ubm"]
    assert (cut["speakers"], cut["labels_tested"], cut["eer"], cut["uar"]) == (2, 1, None, None)
    heading, figures = done.stdout.split("Cuts of 6 s")[1].splitlines()[:2]
    assert heading.split() == ["n", "Speakers", "Labels", "Accuracy"]
    assert figures.split()[1:6] == [str(cut["recordings"]), "2", "1", "of", "2"]
    assert "silence control" in done.stdout and "text control" in done.stdout

    assert "…/absent" in results["left_out"]["prlm-files-1"]
    for path in (out / "results.json", out / "report.html", *(out / "models").iterdir()):
        assert not any(str(place).encode() in path.read_bytes() for place in (folder, DEMO))
