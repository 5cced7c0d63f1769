"""Whole trainings: short of memory, interrupted, on the GPU's path, and on a real local cluster."""

import os
import signal
import socket
from contextlib import nullcontext
from dataclasses import replace
from functools import partial

import numpy as np
import pytest
from distributed import Client, LocalCluster

from engine.analysis import cache
from engine.analysis.scheduler import Scheduler
from engine.analysis.speech import Speech
from engine.compute import gaussians, spill
from engine.compute.device import Device, cpu
from engine.compute.runtime import Runtime
from engine.core.errors import IsoglossError
from engine.experiments.experiment import evaluate
from engine.formats import model_file
from engine.frontend import features
from engine.gmm import em
from engine.hardware import cluster
from engine.systems import checkpoints
from engine.systems.acoustic import mixture_training
from engine.training.recipe import parse_recipe
from engine.training.trainer import train
from tests import standin

RECIPE = """
systems = ["gmm-ubm", "gmm-svm", "gmm-unigram"]
protocol.inner_folds = 2
background = {components = 16, iterations = 2}
compensation.domain = "feature"
gmm-unigram = {tokeniser = "mlm", tokeniser_components = 4}
"""
ONE_MIXTURE = "background.components = 8\n"
VTLN_AND_HLDA = """
gmm-svm.vtln = {enabled = true, steps = 2, components = 4, iterations = 1}
gmm-svm.hlda = {enabled = true, dimensions = 8, components = 2, iterations = 1}
"""


@pytest.fixture(scope="module")
def corpus(accents):
    two = [[r for r in accents.recordings if r.label == label][:4] for label in accents.labels[:2]]
    return replace(accents, recordings=(*two[0], *two[1]))


@pytest.fixture(scope="module", autouse=True)
def _small_shards():
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(mixture_training, "SHARD_FRAMES", 1500)
        yield


def fit(corpus, runtime, recipe=RECIPE, seed=0):
    return train(corpus, parse_recipe(recipe, "test"), seed=seed, runtime=runtime)


def scores(model, corpus, device=None):
    speech = [Speech.of_recording(r) for r in corpus.recordings[3:5]]
    scheduler = Scheduler(Runtime(device or cpu()))
    return np.array([scorer.score(speech, scheduler) for scorer in model.scorers.values()])


@pytest.fixture(scope="module")
def expected(corpus, cached_runtime):
    return scores(fit(corpus, cached_runtime), corpus)


def test_with_no_room_in_memory_the_result_is_the_same(
    corpus, cached_runtime, expected, monkeypatch
):
    monkeypatch.setattr(spill, "MEMORY_BYTES", 0)
    np.testing.assert_array_equal(scores(fit(corpus, cached_runtime), corpus), expected)


def test_long_recordings_taken_one_at_a_time_give_the_same(corpus, expected, tmp_path, monkeypatch):
    monkeypatch.setattr(
        "engine.analysis.scheduler._LONG_SECONDS", corpus.recordings[0].seconds - 0.1
    )
    np.testing.assert_array_equal(scores(fit(corpus, Runtime(cpu(), tmp_path)), corpus), expected)


def test_an_interrupted_training_resumes_from_its_cache(corpus, expected, tmp_path, monkeypatch):
    detect, extracted = features.detect_speech, []

    def until_interrupted(audio, *others):
        if len(extracted) == limit:
            raise KeyboardInterrupt
        extracted.append(audio.samples.tobytes())
        return detect(audio, *others)

    monkeypatch.setattr(features, "detect_speech", until_interrupted)
    runtime, limit = Runtime(cpu(1), tmp_path), 9
    with pytest.raises(KeyboardInterrupt):
        fit(corpus, runtime)
    limit = None
    model = fit(corpus, runtime)
    assert len(extracted) == len(set(extracted)) == 2 * len(corpus.recordings)
    np.testing.assert_array_equal(scores(model, corpus), expected)


@pytest.fixture
def m_steps(cached_runtime, monkeypatch):
    """Counts the M steps of some work, and can interrupt it after a number of them."""
    maximise = em.maximise
    # The map of speakers would train a mixture of its own.
    monkeypatch.setattr("engine.training.speaker_profiles._sources", lambda *arguments: ())

    def count(work, most=None):
        steps = []

        def counted(*arguments):
            if len(steps) == most:
                raise KeyboardInterrupt
            steps.append(1)
            return maximise(*arguments)

        monkeypatch.setattr(em, "maximise", counted)
        with pytest.raises(KeyboardInterrupt) if most else nullcontext():
            count.result = work()
        return len(steps)

    yield count
    cache.forget(cached_runtime.cache, "0" * 64)


def kept(runtime):
    return list((runtime.cache / cache.CHECKPOINTS).glob("*"))


# Each of RECIPE's seven mixtures takes four M steps to initialise, and then two.
@pytest.mark.parametrize(("done", "lost"), [(3, 3), (5, 0), (14, 2), (41, 0)])
def test_interrupted_em_goes_on_from_its_last_iteration(
    corpus, cached_runtime, expected, m_steps, done, lost
):
    work = partial(fit, corpus, cached_runtime)
    assert m_steps(work, done) + m_steps(work) == 42 + lost
    np.testing.assert_array_equal(scores(m_steps.result, corpus), expected)
    assert not kept(cached_runtime)


def test_an_interrupted_experiment_keeps_its_finished_folds_mixtures(
    corpus, cached_runtime, m_steps, tmp_path
):
    recipe = parse_recipe(ONE_MIXTURE + "protocol = {folds = 2, control = false}", "test")
    work = partial(evaluate, corpus, recipe, seed=0, out=tmp_path, runtime=cached_runtime)
    whole, results = m_steps(work), m_steps.result
    assert m_steps(work, whole - 1) and m_steps(work) == 1
    assert m_steps.result == results and not kept(cached_runtime)


@pytest.mark.parametrize(
    "other", ["front_end.cepstra = 9", "background.sample = 20", "seed", "recordings"]
)
def test_another_trainings_checkpoint_is_not_used(corpus, cached_runtime, m_steps, other):
    m_steps(partial(fit, corpus, cached_runtime, ONE_MIXTURE), 7)
    fewer = replace(corpus, recordings=corpus.recordings[other == "recordings" :])
    recipe = ONE_MIXTURE + other * ("=" in other)
    assert m_steps(partial(fit, fewer, cached_runtime, recipe, seed=int(other == "seed"))) == 8
    assert len(kept(cached_runtime)) == 1


def test_mixtures_of_other_compensated_frames_are_not_resumed(corpus, cached_runtime, m_steps):
    m_steps(partial(fit, corpus, cached_runtime), 41)
    other = RECIPE + "compensation.relevance = 9"
    assert m_steps(partial(fit, corpus, cached_runtime, other)) == 42 - 6


@pytest.mark.parametrize("fate", ["truncated", "altered", "expired", "erased"])
def test_a_checkpoint_can_be_lost(corpus, cached_runtime, m_steps, fate):
    work = partial(fit, corpus, cached_runtime, ONE_MIXTURE)
    m_steps(work, 7)
    (path,) = kept(cached_runtime)
    if fate == "erased":
        cache.forget(cached_runtime.cache, corpus.recordings[0].digest)
    elif fate == "expired":
        os.utime(path, (0, path.stat().st_mtime - (checkpoints.KEPT_DAYS + 1) * 86_400))
    else:
        path.write_bytes(path.read_bytes()[:-8] + bytes(8) * (fate == "altered"))
    assert m_steps(work) == 8


def test_an_erasure_meanwhile_does_not_stop_a_training(corpus, cached_runtime, monkeypatch):
    def erase_and_save(*arguments):
        cache.forget(cached_runtime.cache, "0" * 64)
        return save(*arguments)

    save = model_file.save
    monkeypatch.setattr(model_file, "save", erase_and_save)
    assert fit(corpus, cached_runtime, ONE_MIXTURE).labels == corpus.labels


def test_every_acoustic_system_runs_on_the_gpus_path(corpus, tmp_path):
    recipe = """
        systems = ["gmm-ubm", "gmm-svm", "gmm-svm-gmm", "gmm-bigram", "ivector"]
        protocol.inner_folds = 2
        background = {components = 4, iterations = 1, initialisation = "splitting"}
        compensation.domain = "both"
        front_end.hop_ms = 20
    """
    gpu = Device("cuda", standin.cupy, threads=2)
    short = replace(
        corpus, recordings=tuple(replace(r, end=2.5, seconds=2.5) for r in corpus.recordings)
    )
    model = fit(short, Runtime(gpu, tmp_path), recipe + VTLN_AND_HLDA)
    np.testing.assert_allclose(
        scores(model, short, gpu), scores(model, short), atol=0.02, rtol=0.02
    )


def local_cluster(workers):
    loopback = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
    return LocalCluster(n_workers=workers, threads_per_worker=1, memory_limit=0, **loopback)


@pytest.fixture(scope="module")
def address():
    with pytest.MonkeyPatch.context() as patch, local_cluster(2) as running:
        patch.setattr(cluster, "ANSWER_SECONDS", 300)
        running.wait_for_workers(2)
        yield running.scheduler_address


def refuse(*arguments, **options):
    raise AssertionError("this was the workers' to do")


def test_a_cluster_gives_one_machines_result_though_a_worker_is_killed(
    corpus, expected, address, tmp_path, monkeypatch
):
    with Client(address, set_as_default=False) as client:
        victim = min(client.run(os.getpid).values())
    maximise, steps = em.maximise, []

    def kill_during_em(*arguments):
        steps.append(1)
        if len(steps) == 4:
            os.kill(victim, signal.SIGKILL)
        return maximise(*arguments)

    with (
        monkeypatch.context() as patch,
        cluster.on_cluster(Runtime(cpu(), tmp_path), address) as runtime,
    ):
        patch.setattr(em, "maximise", kill_during_em)
        patch.setattr(features, "detect_speech", refuse)
        assert "2 Dask workers (CPU)" in str(runtime.device)
        model = fit(corpus, runtime)
        assert victim not in runtime.device.cluster.client.run(os.getpid).values()
    np.testing.assert_allclose(scores(model, corpus), expected, rtol=1e-5, atol=1e-6)


def test_no_frame_is_weighed_away_from_the_workers(corpus, address, tmp_path, monkeypatch):
    monkeypatch.setattr(gaussians, "accumulate", refuse)
    recipe = 'systems = ["gmm-svm"]\nbackground.components = 8\nprotocol.inner_folds = 2'
    with cluster.on_cluster(Runtime(cpu(), tmp_path), address) as runtime:
        assert fit(corpus, runtime, recipe).labels == corpus.labels


def test_a_cluster_warps_and_projects_as_one_machine_does(
    corpus, cached_runtime, address, tmp_path, monkeypatch
):
    recipe = ONE_MIXTURE + 'systems = ["gmm-svm"]\nprotocol.inner_folds = 2' + VTLN_AND_HLDA
    with (
        monkeypatch.context() as patch,
        cluster.on_cluster(Runtime(cpu(), tmp_path), address) as runtime,
    ):
        patch.setattr(features, "detect_speech", refuse)
        model = fit(corpus, runtime, recipe)
    alone = fit(corpus, cached_runtime, recipe)
    np.testing.assert_allclose(scores(model, corpus), scores(alone, corpus), rtol=1e-5, atol=1e-6)


def test_a_worker_that_cannot_see_the_cache_is_named(address, tmp_path, monkeypatch):
    monkeypatch.setattr(cluster, "Path", lambda name: tmp_path / "elsewhere")
    with pytest.raises(IsoglossError, match=r"Worker tcp://127.0.0.1:\d+: it cannot see"):
        cluster.on_cluster(Runtime(cpu(), tmp_path), address).__enter__()


def test_a_scheduler_that_is_absent_or_has_no_workers_is_a_clear_error(tmp_path, monkeypatch):
    runtime = Runtime(cpu(), tmp_path)
    monkeypatch.setattr(cluster, "JOIN_SECONDS", 0.1)
    with local_cluster(0) as empty, pytest.raises(IsoglossError, match="has no workers"):
        cluster.on_cluster(runtime, empty.scheduler_address).__enter__()
    monkeypatch.setattr(cluster, "ANSWER_SECONDS", 0.1)
    with socket.socket() as closed, pytest.raises(IsoglossError, match="No Dask scheduler answers"):
        closed.bind(("127.0.0.1", 0))
        cluster.on_cluster(runtime, f"127.0.0.1:{closed.getsockname()[1]}").__enter__()
    for address, cause in [(" ", "is blank"), ("nonsense://", "unknown address scheme")]:
        with pytest.raises(IsoglossError, match=cause):
            cluster.on_cluster(runtime, address).__enter__()
