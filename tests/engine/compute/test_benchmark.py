import json
import os
import subprocess
import sys

import numpy as np
import pytest
from scipy.special import softmax

from engine.benchmark import cases, timing
from engine.benchmark.workload import Workload
from engine.compute import gaussians
from engine.compute.device import cpu
from engine.core.errors import IsoglossError

SOME = ["em", "score", "frontend", "frontend-fir", "frontend-iir", "frontend-lp", "features", "isc"]
SOME += ["em-million", "recordings"]


@pytest.fixture(autouse=True)
def _few_runs(monkeypatch):
    monkeypatch.setattr(timing, "_MOST_RUNS", 2)


def test_every_kind_of_case_runs_beside_its_peers_and_agrees():
    results = json.loads(json.dumps(cases.run(cpu(), SOME, scale=0.01)))
    assert [name for name, result in results.items() if result["agrees"]] == SOME
    assert "scikit-learn" in results["em"]["peers"]
    assert set(results["frontend"]["peers"]) == {"librosa", "kaldi-native-fbank"}
    assert results["isc"]["estimated"] == ["formula"]
    assert "floor" in cases.describe("em", results["em"])


def test_the_cases_run_on_a_gpu(gpu, monkeypatch):
    monkeypatch.setattr("engine.benchmark.peers.find_spec", lambda name: None)
    assert all(result["agrees"] for result in cases.run(gpu, SOME, scale=0.002).values())


def test_a_wrong_answer_is_noticed(monkeypatch):
    right = gaussians.log_likelihoods
    monkeypatch.setattr(gaussians, "log_likelihoods", lambda *given: right(*given) + 0.01)
    result = cases.run(cpu(), ["score"], scale=0.01)["score"]
    assert "DISAGREES" in cases.describe("score", result)


@pytest.mark.pretrained
def test_the_recogniser_runs_beside_the_usual_recipe(accents):
    from dataclasses import replace

    from engine.benchmark.recognisers import recogniser
    from engine.training.recipe import parse_recipe

    kept = [r for r in accents.recordings if r.label in accents.labels[:2]][:12]
    text = """
        systems = ["unit-embedding"]
        encoder.model = "openai/whisper-tiny"
        protocol = {folds = 2, inner_folds = 2, control = false}
    """
    timing = recogniser(replace(accents, recordings=tuple(kept)), parse_recipe(text, "own"), cpu())
    assert timing.agrees and timing.peers["transformers"] > 0
    assert len(timing.accuracies) == 3 and min(timing.accuracies.values()) > 0.6
    assert "Accuracy: isogloss" in cases.describe("recogniser", timing.to_json(cpu()))


def test_a_failed_case_does_not_stop_the_next(monkeypatch, capsys):
    def broken(workload):
        assert "score: Each frame" in capsys.readouterr().out
        raise MemoryError("out of memory")

    monkeypatch.setitem(cases.CASES, "em", broken)
    assert not cases.print_each(cpu(), ["score", "em", "score-32"], scale=0.002)
    printed = capsys.readouterr().out
    assert "em: FAILED" in printed and "MemoryError" in printed and "Agrees" in printed


def test_the_gpu_script_goes_on_after_a_failure_and_fits_ten_minutes(tmp_path):
    """In place of `timeout`, a script records each step, and fails the first two."""
    (tmp_path / "timeout").write_text(
        '#!/bin/sh\necho "$@" >> "$STEPS"\n'
        'case "$*" in *em-million*) exit 1 ;; *recordings*) exit 124 ;; esac\n'
    )
    (tmp_path / "timeout").chmod(0o755)
    path = f"{tmp_path}{os.pathsep}{os.environ['PATH']}"
    environment = os.environ | {"PATH": path, "PYTHON": "true", "STEPS": str(tmp_path / "steps")}
    done = subprocess.run(["benchmarks/gpu.sh"], env=environment, capture_output=True, text=True)
    steps = [line.split() for line in (tmp_path / "steps").read_text().splitlines()]
    assert done.returncode == 1 and len(steps) == 5
    assert done.stdout.endswith(
        "Mixtures: failed\n  Features and compensation: stopped after 150 s\n"
    )
    assert sum(int(step[1]) + int(step[2]) for step in steps) < 600
    assert {name for step in steps[:2] for name in step[7:]} <= set(cases.CASES)


def test_an_unknown_case_is_told_the_real_ones():
    with pytest.raises(IsoglossError, match=r"no case 'emm'. The cases are em, "):
        cases.run(cpu(), ["emm"])


def test_pruning_keeps_statistics_within_1e_5_on_speech():
    material = Workload(cpu(), scale=0.1)
    gmm, x = material.mixture(2048, 68), material.frames(50_000, 68).astype(float)
    terms = np.column_stack([np.ones(len(x)), x, x * x])
    exact = softmax(terms @ gmm.matrix, axis=1).T @ terms
    ours = gmm.statistics(x, cpu())
    assert timing.difference(ours.counts, exact[:, 0]) < 1e-5
    assert timing.difference(ours.first, exact[:, 1:69]) < 1e-5
    assert timing.difference(ours.second, exact[:, 69:]) < 1e-5


BARE_HOST = """
import importlib.machinery, importlib.metadata, sys
allowed = {"numpy", "scipy", "scikit-learn", "joblib", "threadpoolctl", "narwhals", "cloudpickle",
    "numba", "llvmlite", "pytest", "pluggy", "iniconfig", "packaging", "pygments", "isogloss"}
owners = importlib.metadata.packages_distributions()
class Bare(importlib.machinery.PathFinder):
    @classmethod
    def find_spec(cls, name, *rest):
        if name not in owners or allowed & set(map(str.lower, owners[name])):
            return super().find_spec(name, *rest)
sys.meta_path[sys.meta_path.index(importlib.machinery.PathFinder)] = Bare
import pytest
from engine.benchmark import cases
from engine.compute.device import cpu
results = cases.run(cpu(), ["score", "frontend", "isc"], scale=0.002)
assert all(one["agrees"] for one in results.values()) and not results["frontend"]["peers"]
sys.exit(pytest.main("-q --disable-plugin-autoload -p no:cacheprovider -k gram_matrices "
    "--confcutdir tests/engine/compute tests/engine/compute".split()))
"""


def test_the_benchmark_and_these_tests_need_only_what_a_bare_host_has():
    done = subprocess.run([sys.executable, "-c", BARE_HOST], capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
