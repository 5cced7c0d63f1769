"""`protocol.scale_to_fit` changes what a corpus is too small for, and says so."""

from dataclasses import replace

import pytest

from engine.core.errors import IsoglossError
from engine.experiments.experiment import evaluate
from engine.training.feasibility import check_recipe
from engine.training.preparation import prepare
from engine.training.recipe import load_recipe, parse_recipe
from engine.training.trainer import train
from tests.engine.training.test_feasibility import refusal, unreadable

LARGE = """
systems = ["gmm-ubm", "gmm-svm", "ivector"]
background = {components = 4096, iterations = 0, gender_dependent = true}
ivector = {background.components = 2, rank = 50}
protocol = {scale_to_fit = true, folds = 2, fusion_data = "test-halves", control = false}
"""


def scaled(corpus, text, runtime):
    runs = prepare(corpus, parse_recipe(text, "x"), 0, runtime, lambda *_: None, testing=True)
    return [prepared.recipe for prepared, _ in runs]


def changed_keys(notes):
    return {note.split(": ")[1].split(",")[0] for note in notes if note.startswith("Changed to")}


@pytest.mark.parametrize("name", ["thesis-language", "thesis-accent", "thesis-group"])
def test_the_refusal_offers_it_and_it_fits_the_smallest_corpus(name):
    assert "protocol.scale_to_fit = true" in refusal(unreadable(), load_recipe(name))
    check_recipe(unreadable(), load_recipe(name).scaling_to_fit(), seed=0)


def test_each_change_is_used_and_listed_and_nothing_else_changes(six, cached_runtime, monkeypatch):
    monkeypatch.setattr("engine.scoring.intervals.RESAMPLES", 10)
    recipe = parse_recipe(LARGE, "x")
    results, _ = evaluate(six, recipe, seed=0, runtime=cached_runtime)
    sizes = {"background.components", "background.gender_dependent", "ivector.rank"}
    assert changed_keys(results.notes) == sizes | {"protocol.folds", "protocol.fusion_data"}
    assert (results.protocol.name, results.protocol.folds) == ("cross-validation", 3)
    ubm, svm, ivector = (s["background"]["components"] for s in results.recipe["systems"].values())
    assert ivector == 2 < ubm == svm < 4096
    assert changed_keys(train(six, recipe, seed=0, runtime=cached_runtime).about["notes"]) == sizes


def test_a_recipe_that_fits_is_left_alone(six, cached_runtime):
    text = "background.components = 8\nprotocol.scale_to_fit = true"
    (recipe,) = scaled(six, text, cached_runtime)
    assert recipe == parse_recipe(text, "x") and not recipe.changes


def test_the_test_speakers_play_no_part(accents, cached_runtime):
    def changes(tested):
        rows = [tested(r) if n % 4 == 0 else replace(r, split="train") for n, r in numbered]
        corpus = replace(accents, recordings=tuple(filter(None, rows)))
        text = "base = 'thesis-group'\noptional = []\nprotocol.scale_to_fit = true"
        return scaled(corpus, text, cached_runtime)[0].changes

    numbered = list(enumerate(replace(r, speaker=r.id) for r in accents.recordings))
    first = accents.labels[0]
    as_given = changes(lambda r: replace(r, split="test"))
    assert len(as_given) == 3
    assert changes(lambda r: replace(r, split="test", label=first)) == as_given
    assert changes(lambda r: r.label != first and replace(r, split="test")) == as_given


def test_a_sweeps_runs_get_one_size_and_a_swept_value_is_never_changed(six, cached_runtime):
    sweep = "protocol.scale_to_fit = true\nfront_end.vad = ['none', 'pitch']\n"
    runs = scaled(six, sweep + "background.components = 4096", cached_runtime)
    first, second = (run.systems["gmm-ubm"].background.components for run in runs)
    assert first == second < 4096
    for name in ("ablation-components", "ablation-eigenchannels"):
        assert "scale-to-fit" not in refusal(unreadable(), load_recipe(name).scaling_to_fit())


def test_a_detector_that_finds_no_speech_is_still_refused(six, cached_runtime):
    deaf = "front_end = {vad = 'pitch', voicing_threshold = 1}\nprotocol.scale_to_fit = true"
    with pytest.raises(IsoglossError, match="finds none in the training"):
        scaled(six, deaf, cached_runtime)
