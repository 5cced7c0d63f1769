"""Every setting trains, tells easy accents apart, changes the scores, and survives a model file."""

from dataclasses import replace

import numpy as np
import pytest

from engine.analysis.scheduler import Scheduler
from engine.analysis.speech import Speech
from engine.core.errors import IsoglossError
from engine.training.model import Model
from engine.training.recipe import parse_recipe
from engine.training.trainer import train

SMALL = "protocol.inner_folds = 2\nbackground = {components = 32, iterations = 2, %s}\n"
VTLN_AND_HLDA = """
vtln = {enabled = true, limit = 1.1, steps = 1, components = 8, iterations = 1}
hlda = {enabled = true, components = 8, iterations = 2}
"""
CASES = [
    ("gmm-ubm", "", 'gmm-ubm.adapt = ["means", "weights", "variances"]'),
    ("gmm-ubm", "", "gmm-ubm.top = 1"),
    ("gmm-ubm", 'initialisation = "splitting"', ""),
    ("gmm-ubm", "gender_dependent = true", ""),
    ("gmm-ubm", 'model = "mlm"', ""),
    ("gmm-ubm", "", 'compensation.domain = "model"'),
    ("gmm-ubm", "", 'compensation.domain = "both"'),
    ("gmm-ubm", "", 'scores.normalisation = "zt"'),
    ("gmm-ubm", "gender_dependent = true", 'compensation.domain = "both"' + VTLN_AND_HLDA),
    ("gmm-svm", "", 'compensation.domain = "feature"'),
    ("gmm-svm-gmm", "", 'compensation.domain = "model"'),
    ("gmm-unigram", "", 'gmm-unigram.tokeniser = "mlm"'),
    ("gmm-unigram", "", 'gmm-unigram.tokeniser = "parallel"'),
    ("gmm-unigram", "", 'gmm-unigram.tokeniser = "parallel-gender"'),
    ("gmm-bigram", "", 'gmm-bigram.tokeniser = "adapted-mlm"'),
    ("gmm-bigram", "", "gmm-bigram.best = 2"),
    ("gmm-fisher", "", 'compensation.domain = "feature"'),
    ("ivector", "", 'ivector.back_end = "lda"'),
]


@pytest.fixture(scope="module")
def run(accents, cached_runtime):
    test = [
        r
        for label in accents.labels
        for r in [r for r in accents.recordings if r.label == label][::3]
    ]
    rest = replace(accents, recordings=tuple(r for r in accents.recordings if r not in test))
    speech = [Speech.of_recording(r) for r in test]
    known = {}

    def run(system, background, other):
        text = f'systems = ["{system}"]\n' + (SMALL % background).replace(", }", "}") + other
        if text not in known:
            known[text] = train(rest, parse_recipe(text, "test"), seed=0, runtime=cached_runtime)
        return known[text]

    run.score = lambda model: model.score(speech, Scheduler(cached_runtime))[model.best]
    run.truth = np.array([accents.labels.index(r.label) for r in test])
    return run


@pytest.mark.parametrize(("system", "background", "other"), CASES)
def test_setting(run, tmp_path, system, background, other):
    model = run(system, background, other)
    scores = run.score(model)
    assert (scores.argmax(axis=1) == run.truth).mean() >= 0.75
    assert abs(scores - run.score(run(system, "", ""))).max() > 1e-3
    model.save(tmp_path / "model")
    np.testing.assert_allclose(run.score(Model.load(tmp_path / "model")), scores, atol=1e-6)


def test_the_two_backgrounds_pick_the_speakers_gender(run, accents, cached_runtime):
    backgrounds = run("gmm-ubm", "gender_dependent = true", "").scorers["gmm-ubm"].backgrounds
    speech = [Speech.of_recording(r) for r in accents.recordings]
    fits = [b.mean_log_likelihoods(speech, Scheduler(cached_runtime)) for b in backgrounds]
    male = np.array([r.sex == "male" for r in accents.recordings])
    assert ((fits[1] > fits[0]) == male).mean() > 0.9


def test_gender_dependence_without_a_sex_column_names_the_setting(accents, cached_runtime):
    unsexed = replace(accents, recordings=tuple(replace(r, sex=None) for r in accents.recordings))
    recipe = parse_recipe("background.gender_dependent = true", "test")
    with pytest.raises(IsoglossError, match=r"would do:\nbackground\.gender_dependent = false"):
        train(unsexed, recipe, seed=0, runtime=cached_runtime)
