"""What systems share in a fold, what they cannot see, and what is freed."""

import gc
from dataclasses import dataclass, replace

import pytest

from engine.analysis.scheduler import Input, Scheduler
from engine.analysis.speech import Speech
from engine.compute import spill
from engine.core.errors import IsoglossError
from engine.experiments.experiment import evaluate
from engine.systems.protocol import Abstainer, System
from engine.systems.training_set import Pool, TrainingSet, shared
from engine.training.preparation import prepare
from engine.training.recipe import parse_recipe


@shared
def pool_labels(pool):
    return {item.recording.label for item in pool.speech}


@shared
def truth(training):
    return training.truth


@dataclass(frozen=True)
class Length(Input[float]):
    fails: bool
    slow_step = "measuring"

    def compute(self, speech, scheduler):
        if self.fails:
            raise IsoglossError("The model is missing.")
        return speech.seconds


@dataclass(frozen=True)
class Measuring(System):
    fails: bool
    family = "test"

    def slow_inputs(self, speech, scheduler):
        return [Length(self.fails)]

    def fit(self, training):
        return Abstainer(len(training.labels))


@pytest.fixture(scope="module")
def corpus(accents):
    two = [[r for r in accents.recordings if r.label == label][:4] for label in accents.labels[:2]]
    return replace(accents, recordings=(*two[0], *two[1]))


def test_inner_folds_share_only_what_was_fitted_without_labels(corpus):
    speech = [Speech.of_recording(r) for r in corpus.recordings]
    pool = Pool(speech, Scheduler())
    first, second = (TrainingSet(speech=speech, labels=corpus.labels, pool=pool) for _ in range(2))
    assert truth(first) is truth(first) is not truth(second)
    assert pool_labels(first.pool) is pool_labels(second.pool)
    assert pool_labels(pool) == {""} and pool.speech == speech


def test_a_failing_input_leaves_out_only_its_own_system(corpus, cached_runtime):
    def prepared(*optional):
        systems = {"sound": Measuring(False), "broken": Measuring(True)}
        recipe = parse_recipe("systems = ['gmm-ubm']", "test")
        recipe = replace(recipe, systems=systems, optional=frozenset(optional))
        return prepare(corpus, recipe, 0, cached_runtime, lambda *_: None, testing=False)[0][0]

    run = prepared("broken")
    assert (list(run.systems), run.left_out) == (["sound"], {"broken": "The model is missing."})
    with pytest.raises(IsoglossError, match="broken: The model is missing"):
        prepared("sound")


def test_a_folds_statistics_are_freed_before_the_next_fold(corpus, cached_runtime, monkeypatch):
    def held():
        return sum(cache._bytes for cache in spill._caches)

    def progress(stage, share):
        at_start.setdefault(stage, held())

    monkeypatch.setattr("engine.scoring.intervals.RESAMPLES", 10)
    text = (
        "systems = ['gmm-svm']\nbackground.components = 4\nprotocol = {folds = 2, control = false}"
    )
    at_start = {}
    gc.collect()
    evaluate(corpus, parse_recipe(text, "test"), seed=0, runtime=cached_runtime, progress=progress)
    first, second = (at_start[f"Fold {k} of 2: Training gmm-svm"] for k in (1, 2))
    assert second <= first < at_start["Measuring"]
