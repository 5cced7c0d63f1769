"""The manual's commands run, with small stand-ins for the reader's own files and numbers."""

import shutil
import zipfile
from pathlib import Path

import pytest
from typer.testing import CliRunner

from app.cli import main
from app.platform.settings import DEMO_CORPUS
from engine.corpus.export import write_manifest
from engine.corpus.manifest import read_manifest
from engine.training.recipe import load_recipe
from tests.formats.make import LABELS, SMALL
from tests.formats.test_formats import HERE, MODEL_VERSIONS
from tests.project.manual import COMMANDS, examples

SAMPLES = HERE / MODEL_VERSIONS[-1]
ONLY_PARSED = {
    "corpus fetch": "it goes to the internet",
    "bench": "it takes minutes",
    **dict.fromkeys(["demo", "serve", "worker"], "it never ends, and has a test of its own"),
}
STAND_INS = {
    **dict.fromkeys(["manifest", "source"], "corpus.csv"),
    **dict.fromkeys(["number", "corpus", "experiment"], "1"),
    "audio": [str(SAMPLES / "unheard.opus")],
    "codes": [f"{number}={label}" for number, label in enumerate(LABELS)],
    "file": "study.toml",
    "judgements": "judgements.csv",
    "label": list(LABELS),
    "lexicon": "lexicon.txt",
    "model": str(SAMPLES / "acoustic.model"),
    "out": "out",
    "recipe": "small.toml",
    "researcher": None,
    "scheduler": None,
    "scores": "scores.csv",
    "system": "gmm-ubm",
}
OWN_STAND_INS = {
    "account link": {"name": None},
    "align": {"manifest": "one.csv"},
    "backup": {"file": "new.zip"},
    "experiment import": {"folder": "results"},
    "model import": {"file": str(SAMPLES / "acoustic.model")},
    "restore": {"file": str(SAMPLES / "backup.zip")},
}


def given(name, words):
    """What an example sets, by parameter. It must parse as it stands."""
    context = COMMANDS[name].make_context(name, list(words))
    return {
        key: value
        for key, value in context.params.items()
        if context.get_parameter_source(key).name == "COMMANDLINE"
    }


def with_stand_ins(name, words):
    values, stand_ins = given(name, words), STAND_INS | OWN_STAND_INS.get(name, {})
    values.pop("seed", None)
    if name in ("evaluate", "train") and "model" not in values:
        values["recipe"] = "auto"
    arguments = name.split()
    for parameter in COMMANDS[name].params:
        if parameter.name in values:
            value = stand_ins.get(parameter.name, values[parameter.name])
            option = [opt for opt in parameter.opts[:1] if opt.startswith("--")]
            for one in value if isinstance(value, list | tuple) else [value]:
                if one is not None:
                    arguments += option if one is True else [*option, str(one)]
    return arguments


def furnish():
    """Put the stand-ins in this folder, with an installation that has one of everything."""
    zipfile.ZipFile(SAMPLES / "backup.zip").extractall("data")
    demo = [entry.recording for entry in read_manifest(DEMO_CORPUS).entries]
    unheard = sorted({recording.speaker for recording in demo})[2::2]
    chosen = [r for r in demo if r.label in LABELS and r.speaker in unheard]
    write_manifest(Path("corpus.csv"), chosen, synthetic=True)
    write_manifest(Path("one.csv"), chosen[:1], synthetic=True)
    Path("small.toml").write_text(SMALL)
    Path("study.toml").write_text('template = "accent"\n')
    Path("lexicon.txt").write_text("harbour HH AA B AH\n")
    shutil.copytree(next(Path("data").glob("experiments/*")), "results")
    shutil.copy("results/scores.csv", ".")
    assert CliRunner().invoke(main, ["study", "export", "1", "--out", "."]).exit_code == 0


@pytest.mark.parametrize(("page", "name", "words"), list(examples()))
def test_an_example_parses_as_it_is_written(page, name, words):
    recipe = given(name, words).get("recipe")
    assert not recipe or recipe.endswith(".toml") or load_recipe(recipe).name == recipe


@pytest.mark.parametrize("name", sorted({name for _, name, _ in examples()} - set(ONLY_PARSED)))
def test_a_commands_examples_run(name, tmp_path_factory, monkeypatch):
    lines = {tuple(with_stand_ins(name, words)) for _, own, words in examples() if own == name}
    for line in sorted(lines):
        monkeypatch.chdir(folder := tmp_path_factory.mktemp("example"))
        monkeypatch.setenv("ISOGLOSS_DATA_DIR", str(folder / "data"))
        if name != "restore":
            furnish()
        result = CliRunner().invoke(main, line, input="y\n", catch_exceptions=False)
        assert result.exit_code == 0, (line, result.output)
