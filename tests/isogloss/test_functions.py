import ast
import json
import re
from html import escape
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import soundfile
import tomli_w
from markupsafe import Markup
from pandas.testing import assert_frame_equal
from sklearn.dummy import DummyClassifier
from typer.testing import CliRunner

import isogloss
from app.cli import main
from engine.reports.notebook import notebook_html
from tests.isogloss.material import MARKUP, RECIPE, judgements_of

SAMPLES = {
    "floats": lambda pcm: pcm / 32768,
    "16 bits": lambda pcm: pcm,
    "32 bits": lambda pcm: pcm.astype(np.int32) << 16,
    "unsigned": lambda pcm: (pcm.astype(int) + 32768).astype(np.uint16),
    "unscaled floats": lambda pcm: pcm.astype(float),
    "a list": lambda pcm: pcm.tolist(),
    "channels in columns": lambda pcm: np.column_stack([pcm, pcm]),
    "channels in rows": lambda pcm: [list(pcm / 32768)] * 2,
}


@pytest.fixture
def clip(manifest):
    return manifest.with_name("f1-us.wav")


def test_a_named_fusion_takes_a_users_own_system_and_answers(corpus, clip):
    systems = {"Mine": isogloss.OnVectors(DummyClassifier(), "prosody")}
    recipe = RECIPE | {"systems": ["gmm-ubm", "gmm-svm"], "fusions": {"pair": ["gmm-ubm", "Mine"]}}
    answer = isogloss.train(corpus, recipe, systems=systems).classify(clip)
    assert sum(answer.systems["pair"].values()) == pytest.approx(1)
    with pytest.raises(isogloss.IsoglossError, match="There is no system Mine"):
        isogloss.train(corpus, recipe)
    with pytest.raises(isogloss.IsoglossError, match="cannot be called 'pair'"):
        isogloss.train(corpus, recipe, systems=systems | {"pair": systems["Mine"]})


def test_the_command_scales_a_recipe_to_fit_and_says_what_changed(manifest, tmp_path):
    def run(*arguments):
        return CliRunner().invoke(main, list(map(str, [*arguments, "--scale-to-fit"])))

    large = RECIPE | {"background": {"components": 4096}}
    (recipe := tmp_path / "large.toml").write_text(tomli_w.dumps(large))
    trained = run("train", manifest, "--recipe", recipe, "--out", tmp_path / "m")
    assert "Changed to fit the corpus: background.components, from 4096 to" in trained.stdout
    tested = run("evaluate", manifest, "--model", tmp_path / "m", "--out", tmp_path)
    assert "cannot be given with --model" in tested.stderr


def test_the_command_gives_the_same_results(manifest, results, tmp_path):
    (recipe := tmp_path / "custom.toml").write_text(tomli_w.dumps(RECIPE))
    arguments = ["evaluate", manifest, "--recipe", recipe, "--seed", 3, "--out", tmp_path]
    done = CliRunner().invoke(main, list(map(str, arguments)))
    assert done.exit_code == 0 and str(results) in done.stdout
    assert results.statistics | {"models": None} == json.loads(
        (tmp_path / "results.json").read_text()
    ) | {"models": None}
    written = pd.read_csv(tmp_path / "scores.csv", dtype={"speaker": str})
    written = written.replace(f"'{MARKUP}", MARKUP)
    assert_frame_equal(results.scores[written.columns], written, rtol=1e-7)
    right = results.scores["answer"] == results.scores["label"]
    assert results.summary.loc[results.best, "accuracy"] == right.mean()


@pytest.mark.parametrize("form", SAMPLES)
def test_samples_give_the_answer_of_their_file(form, model, clip):
    pcm, rate = soundfile.read(clip, dtype="int16")
    assert model.classify((SAMPLES[form](pcm), rate)) == model.classify(clip)


def test_the_rate_may_be_an_array_as_numpy_loads_it(model, clip):
    samples, rate = soundfile.read(clip)
    assert model.classify((samples, np.array(rate))) == model.classify(clip)


def test_a_model_is_saved_over_a_model_but_nothing_else(model, clip, tmp_path):
    model.save(path := tmp_path / "new/accents.model")
    model.save(str(path))
    pcm, rate = soundfile.read(clip)
    assert isogloss.load_model(path).classify((rate, pcm), transcript=np.nan) == model.classify(
        clip
    )
    path.write_text("My notes")
    with pytest.raises(isogloss.IsoglossError, match="is not a model"):
        model.save(path)
    assert path.read_text() == "My notes"


def test_a_sweep_is_a_data_frame(corpus, results):
    swept = isogloss.evaluate(corpus, RECIPE | {"background": {"components": range(2, 4)}}, seed=3)
    cllr = swept.sweep.set_index("background.components")["cllr"]
    assert cllr[2] == results.summary.loc["gmm-ubm", "cllr"] != cllr[3]
    assert "background.components" in repr(swept) and results.sweep.empty


def test_a_classifier_on_our_vectors_is_fitted_by_fold(corpus, results):
    prosody = isogloss.vectors(corpus, "prosody")
    assert prosody.index.equals(corpus.recordings.index) and (prosody["pitch_range"] > 0).all()
    mine = {"prior": isogloss.OnVectors(DummyClassifier(), "prosody")}
    both = isogloss.evaluate(corpus, RECIPE, seed=3, systems=mine)
    assert both.summary["custom"].to_dict() == {"gmm-ubm": False, "prior": True, "fused": True}
    assert re.search(r"\nprior .* custom\n", repr(both))
    assert both.summary.loc["prior", "accuracy"] == 0.5
    ours = both.scores.query("system == 'gmm-ubm'").reset_index(drop=True)
    assert_frame_equal(ours, results.scores)


def test_marks_travel_with_the_scores(corpus, results):
    comparison = isogloss.compare(judgements_of(corpus), results.scores.assign(pretrained=True))
    assert list(comparison.summary["pretrained"]) == [False, True]
    assert re.match(
        r"This is synthetic speech.\nListeners.*\ngmm-ubm.*pretrained", repr(comparison)
    )


def test_notebook_output_escapes_labels_and_says_synthetic(corpus, results, model, clip):
    comparison = isogloss.compare(judgements_of(corpus), results)
    for shown in (results, results.confusion(), comparison, model.classify(clip)):
        html = shown._repr_html_()
        assert escape(MARKUP) in html and MARKUP not in html
        assert "synthetic" in html.lower() and "synthetic" in repr(shown).lower()


def test_a_reports_styles_are_all_nested_in_one_rule():
    css = notebook_html(Markup(), synthetic=False, sheets=["comparison.css"])
    css = css.partition("<style>")[2].partition("</style>")[0].strip()
    depths = np.cumsum([(character == "{") - (character == "}") for character in css])
    assert css.startswith(".isogloss-report") and depths[css.index("{") : -1].all()
    assert re.search(r"\n& \{[^}]*--paper:", css) and ":root" not in css


def test_progress_goes_to_a_function_a_terminal_or_nowhere(manifest, monkeypatch, capsys):
    monkeypatch.setenv("TTY_COMPATIBLE", "1")
    monkeypatch.setattr("sys.stderr.isatty", lambda: True)
    monkeypatch.setenv("TERM", "xterm")
    shares = []
    isogloss.load_corpus(manifest, progress=lambda stage, share: shares.append(share))
    isogloss.load_corpus(manifest, progress=False)
    assert shares and capsys.readouterr() == ("", "")
    isogloss.load_corpus(manifest)
    assert "%" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("call", "message"),
    [
        ("isogloss.load_corpus([1])", "path or a pandas data frame, not a value of type list"),
        ("isogloss.load_corpus(frame[:0])", "no rows"),
        ("isogloss.load_corpus(frame.drop(columns='label'))", "In Python, --column is columns="),
        ("isogloss.load_corpus(frame, columns='label=x')", "columns must be a dictionary"),
        ("isogloss.load_corpus('corpus.csv', folder='.')", "folder is for a data frame"),
        ("isogloss.evaluate(corpus, 'atuo')", "atuo"),
        ("isogloss.evaluate(corpus, {'background': {'componets': 2}})", "background.componets"),
        ("isogloss.evaluate(corpus, {'systems': None})", "A recipe holds only"),
        ("isogloss.evaluate(corpus, seed='1')", "seed must be an integer, not '1'"),
        ("isogloss.evaluate(corpus, out='corpus.csv')", "is a file"),
        ("isogloss.evaluate(corpus, 'quick', model=model)", "not both"),
        ("isogloss.evaluate(corpus, model)", "trained on their audio"),
        ("isogloss.evaluate(frame[:4])", "the only label is 'rp'"),
        ("isogloss.train(corpus, {'background': {'components': np.arange(2, 4)}})", "sweeps"),
        ("isogloss.evaluate(corpus, systems={'mine': DummyClassifier()})", "OnVectors"),
        ("isogloss.vectors(corpus, 'mfcc')", "prosody"),
        ("isogloss.load_model('corpus.csv')", "not an Isogloss model"),
        ("model.classify(np.zeros(8000))", r"a pair \(samples, rate\)"),
        ("model.classify((np.zeros(8000), 16))", "sample rate"),
        ("model.classify((np.zeros((99, 99)), 8000))", "shape"),
        ("model.classify(([0.1, np.nan], 8000))", "NaN"),
        ("model.classify(([], 8000))", "no samples"),
        ("model.classify((['a.wav'], 8000))", "integers or floats"),
        ("model.classify('f1-us.wav', labels='rp')", "labels must be a list"),
        ("results.confusion('fused')", "one of 'gmm-ubm'"),
    ],
)
def test_a_wrong_argument_is_explained(call, message, frame, corpus, model, results):
    with pytest.raises(isogloss.IsoglossError, match=message):
        eval(call, globals(), locals())


def test_type_checkers_see_every_public_name():
    nodes = ast.walk(ast.parse(Path(isogloss.__file__).read_text()))
    typed = [node.asname for node in nodes if isinstance(node, ast.alias) and node.asname]
    assert sorted(typed) == isogloss.__all__
    assert all(getattr(isogloss, name).__doc__ for name in typed)
