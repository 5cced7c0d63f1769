"""The control that tries the task on the words alone."""

from dataclasses import replace

import numpy as np
import pytest

from engine.experiments.experiment import evaluate
from engine.experiments.folder import fold_models
from engine.reports.experiment.report import experiment_sections
from engine.training.model import Model
from engine.training.recipe import parse_recipe

TINY = "background = {components = 2, iterations = 0}\nprotocol = {folds = 2, inner_folds = 2}"


@pytest.fixture
def run(accents, cached_runtime, tmp_path, monkeypatch):
    monkeypatch.setattr("engine.scoring.intervals.RESAMPLES", 200)

    def run(transcript, systems='systems = ["gmm-ubm"]'):
        said = (replace(r, transcript=transcript(r)) for r in accents.recordings)
        corpus, recipe = replace(accents, recordings=tuple(said)), f"{systems}\n{TINY}"
        return evaluate(
            corpus, parse_recipe(recipe, "tiny"), seed=0, out=tmp_path, runtime=cached_runtime
        ).results

    return run


def verdict(results):
    return next(s for s in experiment_sections(results) if s.name == "text-control").text[0]


def test_it_is_at_chance_when_all_read_one_passage(run, accents):
    """Nobody hears how a transcriber punctuated."""
    ways = dict(zip(accents.labels, ["Call Stella.", "call stella", "CALL, STELLA!"], strict=True))
    results = run(lambda r: ways[r.label])
    control = results.text_control
    assert (control.uar, control.cllr) == pytest.approx((1 / 3, 1), abs=1e-4)
    assert "On 30 recordings of 10 speakers" in verdict(results)
    assert "the words give no sign" in verdict(results)


@pytest.mark.parametrize(
    ("sentence", "places"),
    [
        ("It is raining in {} today", ["Rhyl", "Perth", "Cork"]),
        ("今天{}下雨了", ["北京", "上海", "广州"]),
        ("आज {} में बारिश है", ["काल", "कील", "कुल"]),
    ],
)
def test_it_finds_a_word_that_gives_the_label_away(run, accents, sentence, places):
    results = run(lambda r: sentence.format(places[accents.labels.index(r.label)]) + r.speaker)
    assert results.text_control.accuracy == 1
    assert "That is above chance: the words differ" in verdict(results)


def test_it_learns_nothing_from_a_test_speakers_own_words(run):
    rng = np.random.default_rng(0)
    results = run(lambda r: "".join(map(chr, rng.integers(0x4E00, 0x9FFF, 20))))
    assert results.text_control.uar < 0.5


def test_it_takes_no_part_in_any_answer(run, tmp_path):
    systems = 'systems = ["gmm-ubm", "gmm-svm"]'
    without = run(lambda r: None, systems)
    scores = (tmp_path / "scores.csv").read_text()
    leaking = run(lambda r: r.label, systems)
    assert (without.text_control, leaking.text_control.accuracy) == (None, 1)
    assert all(
        getattr(leaking, key) == getattr(without, key)
        for key in ("best", "systems", "map", "notes")
    )
    assert (tmp_path / "scores.csv").read_text() == scores
    assert list(Model.load(fold_models(tmp_path)[0]).scorers) == ["gmm-ubm", "gmm-svm"]


def test_a_label_with_no_text_is_said_to_stop_it(run, accents):
    results = run(lambda r: None if r.label == accents.labels[0] else "words")
    assert results.text_control is None
    assert any("text control" in note for note in results.notes)
