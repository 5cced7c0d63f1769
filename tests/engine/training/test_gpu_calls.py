"""Whole systems on the stand-in for a GPU. benchmarks/gpu_calls.py counts a whole evaluation."""

import numpy as np
import pytest

from engine.analysis.scheduler import Scheduler
from engine.analysis.speech import Speech
from engine.benchmark.workload import speech
from engine.compute.device import Device, cpu
from engine.compute.runtime import Runtime
from engine.core.audio import Audio
from engine.training.recipe import parse_recipe
from engine.training.trainer import train
from tests.standin import calls, cupy

RECIPE = """
systems = ["gmm-ubm", "gmm-svm", "gmm-bigram", "ivector"]
protocol.inner_folds = 2
background = {components = 8, iterations = 1}
front_end = {cepstra = 4, sdc = false, warp = false, mvn = true}
gmm-ubm.compensation.domain = "both"
gmm-svm.vtln = {enabled = true, steps = 2, components = 4, iterations = 1}
gmm-bigram = {tokeniser = "mlm", tokeniser_components = 4}
ivector.front_end.analysis = "lp"
"""
CARD = Device("cuda", cupy, threads=2, tile=1 << 22)


@pytest.fixture(scope="module")
def model(six, cached_runtime):
    return train(six, parse_recipe(RECIPE, "test"), seed=0, runtime=cached_runtime)


@pytest.fixture(scope="module")
def clips():
    talk, silence = speech(30), Audio(np.zeros(8000, np.float32), 8000)
    audio = [talk.cut(n / 10, n / 10 + 1 + n % 5 / 10) for n in range(199)]
    return [Speech.of_audio(clip) for clip in [*audio[:50], silence, *audio[50:]]]


@pytest.mark.parametrize("system", ["gmm-ubm", "gmm-svm", "gmm-bigram", "ivector"])
def test_a_batch_has_the_cpus_scores_in_a_twentieth_of_the_calls(model, clips, system):
    def score(items, device):
        return model.scorers[system].score(items, Scheduler(Runtime(device)))

    score(clips[:1], CARD)  # The models are sent once.
    with calls.counted() as singly:
        for item in clips[: len(clips) // 20]:
            score([item], CARD)
    with calls.counted() as together:
        scores = score(clips, CARD)
    for kind in ("launches", "transfers", "syncs"):
        assert 0 < together[kind] <= singly[kind], kind
    assert together["handles"] == 0
    expected = score(clips, cpu())
    assert np.isnan(expected[50]).all() and np.nanstd(expected) > 0.01
    # Rounding can change a frame's token or a clip's warp, where two are nearly tied.
    assert np.isclose(scores, expected, atol=2e-3, equal_nan=True).mean() > 0.98
