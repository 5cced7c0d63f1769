"""A recipe that cannot run is refused before the slow work, with advice that works."""

from dataclasses import replace
from itertools import product
from pathlib import Path

import pytest

from engine.analysis.encoders import loading
from engine.core.errors import IsoglossError
from engine.corpus.recording import Corpus, Recording
from engine.experiments.experiment import evaluate
from engine.formats.text import parse_toml
from engine.frontend.settings import FrontEnd
from engine.training.feasibility import check_recipe
from engine.training.model import Model
from engine.training.recipe import BUILT_IN, EXAMPLES, load_recipe, parse_recipe
from engine.training.recipe_keys import as_toml
from engine.training.trainer import train


def unreadable(speakers=3, change=lambda number: {}):
    """Two labels with no audio at all, so that whatever is found was found without analysis."""
    return Corpus(
        tuple(
            Recording(
                id=f"{label}{n}",
                path=Path("absent.wav"),
                speaker=f"{label}{n}",
                label=label,
                digest=f"{label}{n}",
                seconds=10.0,
                **change(n),
            )
            for label, n in product("ab", range(speakers))
        )
    )


def refusal(corpus, recipe):
    with pytest.raises(IsoglossError) as error:
        check_recipe(corpus, recipe, seed=0)
    return str(error.value)


def advised(message):
    return parse_recipe(message.split("would do:\n")[1], "advised")


CASES = {
    "protocol.folds = 2": "protocol.folds = 2 is too low",
    'protocol.fusion_data = "test-halves"': "cannot be used: it fits calibration on half",
    "[gmm-ubm]\nbackground.components = 4096": "gmm-ubm.background.components = 4096 is too high",
    "[compensation]\ndomain = 'model'\neigenchannels = 9": "eigenchannels = 9 is too high",
    "[mine]\nkind = 'ivector'\nrank = 50": "mine.rank = 50 is too high",
    "gmm-unigram.tokeniser = 'parallel-gender'": "no speaker's sex is given",
    "[gmm-ubm.background]\ngender_dependent = true": "no female training speaker",
    "[variants.'a b']\nbackground.components = [2, 9000]": 'variants."a b".background.components',
}


@pytest.mark.parametrize(("text", "fault"), CASES.items())
def test_following_the_advice_works(six, cached_runtime, tmp_path, monkeypatch, text, fault):
    monkeypatch.setattr("engine.scoring.intervals.RESAMPLES", 10)
    message = refusal(six, parse_recipe(text, "mine"))
    assert fault in message
    results, _ = evaluate(six, advised(message), seed=0, out=tmp_path, runtime=cached_runtime)
    assert results.systems[results.best].recordings == 6


@pytest.mark.parametrize("text", CASES)
def test_evaluate_refuses_before_it_reads_any_audio(cached_runtime, tmp_path, text):
    with pytest.raises(IsoglossError, match="does not fit this corpus"):
        evaluate(
            unreadable(), parse_recipe(text, "x"), seed=0, out=tmp_path, runtime=cached_runtime
        )


@pytest.mark.parametrize(
    ("text", "fault"),
    [
        ("ivector.rank = 50", "ivector.rank = 50 is too high"),
        ("systems = ['accdist-svm']", "needs a transcript"),
        ("systems = ['prlm-files-1']", "reads phone strings from files"),
        ("systems = ['embedding']\nencoder.layers = [13]", "has 12 layers. Choose from 1 to 12"),
        ("systems = ['accdist-free']\nfront_end.window_ms = 12\naccdist-free.cepstra = 40", "room"),
    ],
)
def test_train_refuses_before_it_reads_any_audio(cached_runtime, monkeypatch, text, fault):
    monkeypatch.setattr(loading, "require_extra", lambda: None)
    with pytest.raises(IsoglossError, match=fault):
        train(unreadable(), parse_recipe(text, "x"), seed=0, runtime=cached_runtime)


def test_frames_are_counted_before_anything_is_aligned(six, cached_runtime):
    """Durations allow this size, and the speech in them does not."""
    seconds = sum(sorted(r.seconds for r in six.recordings))
    size = int(0.97 * 100 * seconds / 20)
    text = f"systems = ['accdist-svm', 'gmm-ubm']\nbackground.components = {size}"
    stages = set()
    with pytest.raises(IsoglossError, match="frames of speech") as error:
        train(
            six,
            parse_recipe(text, "x"),
            seed=0,
            runtime=cached_runtime,
            progress=lambda stage, _: stages.add(stage),
        )
    assert stages == {"Extracting features"}
    assert size / 4 < advised(str(error.value)).systems["gmm-ubm"].background.components < size


def test_a_detector_that_finds_no_speech_is_replaced(six, cached_runtime):
    deaf = parse_recipe("front_end = {vad = 'pitch', voicing_threshold = 1}", "x")
    with pytest.raises(IsoglossError, match="finds none in the training") as error:
        train(six, deaf, seed=0, runtime=cached_runtime)
    assert train(six, advised(str(error.value)), seed=0, runtime=cached_runtime).labels


@pytest.mark.parametrize("name", BUILT_IN + EXAMPLES)
def test_a_built_in_recipe_fits_or_is_given_as_the_base_of_one_that_does(name):
    corpus, recipe = unreadable(), load_recipe(name)
    if name == "ablation-accdist":  # It alone requires text.
        read = (replace(r, transcript="Please call Stella") for r in corpus.recordings)
        corpus = replace(corpus, recordings=tuple(read))
    try:
        check_recipe(corpus, recipe, seed=0)
    except IsoglossError as error:
        better = advised(str(error))
        check_recipe(corpus, better, seed=0)
        assert better.source["base"] == name and better.systems.keys() == recipe.systems.keys()
        assert bool(better.sweep) == bool(recipe.sweep)
    else:
        assert not name.startswith("thesis")


def test_a_variant_shows_the_value_that_replaces_the_one_in_its_name():
    better = advised(refusal(unreadable(), load_recipe("ablation-eigenchannels")))
    assert {"variant": "model, 40", "compensation.eigenchannels": 1} in [
        run.swept for run in better.sweep
    ]


def test_sizes_that_were_typed_as_text_are_mended_too():
    recipe = parse_recipe('background.components = ["8", "4096"]', "x")
    check_recipe(unreadable(), advised(refusal(unreadable(), recipe)), seed=0)


def test_the_advised_folds_are_the_fewest_that_work():
    message = refusal(unreadable(), parse_recipe("protocol.folds = 2", "x"))
    assert advised(message).protocol.folds == 3


@pytest.mark.parametrize("folds", [2, 6, 50])
def test_more_folds_are_not_advised_where_no_number_would_do(folds):
    corpus = unreadable(change=lambda n: {"metadata": {"task": "list" if n else "story"}})
    narrow = parse_recipe(f"protocol = {{folds = {folds}, train = {{task = 'list'}}}}", "x")
    message = refusal(corpus, narrow)
    assert "keeps only 2 of the 3. Widen it" in message and "folds" not in message
    message = refusal(unreadable(2), parse_recipe(f"protocol.folds = {folds}", "x"))
    assert "the corpus has 2. Add 1 more." in message and "folds" not in message
    check_recipe(unreadable(3), load_recipe("quick"), seed=0)


def test_a_split_is_not_told_to_change_its_folds():
    corpus = unreadable(change=lambda n: {"split": "test" if n else "train"})
    assert refusal(corpus, load_recipe("quick")).endswith("the train split has 1. Add 1 more.")


def test_a_recipe_is_written_as_it_was_read():
    table = {"a b": {'"': {}, "é": [[1, 2.5], [True]]}, "c": [{"d": {"e": "x\\y\n𝄞"}}]}
    assert parse_toml(as_toml(table)) == table


def test_more_filters_are_advised_only_where_they_fit():
    room = FrontEnd().most_filters
    with pytest.raises(IsoglossError, match=f"or set filters to {room}"):
        FrontEnd(cepstra=room)
    FrontEnd(cepstra=room, filters=room)
    with pytest.raises(IsoglossError, match=r"use at most 24\.$"):
        FrontEnd(cepstra=room + 1)


def test_a_file_of_other_weights_is_refused_in_plain_words(tmp_path):
    from safetensors.numpy import save_file

    save_file({}, tmp_path / "other", {"made by": "another program"})
    with pytest.raises(IsoglossError, match=r"not an Isogloss model, .* or incomplete\.$"):
        Model.load(tmp_path / "other")
