import json
from functools import partial

import pytest
from typer.testing import CliRunner

from app.cli import main
from engine.benchmark import cases
from engine.compute import gaussians
from engine.hardware import selftest


@pytest.fixture
def isogloss(monkeypatch):
    monkeypatch.setattr(cases, "run", partial(cases.run, scale=0.01))
    monkeypatch.setenv("ISOGLOSS_DEVICE", "cpu")
    return lambda *arguments: CliRunner().invoke(main, arguments)


def test_bench_prints_the_chosen_cases_as_json(isogloss):
    done = isogloss("bench", "score", "isc-30s", "--device", "CPU", "--json")
    results = json.loads(done.stdout)
    assert (done.exit_code, list(results)) == (0, ["score", "isc-30s"])
    assert results["score"]["seconds"] > 0 < results["score"]["peers"]["scikit-learn"]
    assert "on the CPU" in done.stderr


def test_bench_names_an_unknown_case(isogloss):
    done = isogloss("bench", "speed")
    assert (done.exit_code, done.stdout) == (1, "")
    assert "There is no case 'speed'" in done.stderr


def test_doctor_reports_the_installation_the_device_and_its_self_test(isogloss):
    done = isogloss("doctor")
    assert done.exit_code == 0
    for line in ("numpy 2.", "cluster: dask", "Device: the CPU", f"all {len(selftest.CHECKS)} "):
        assert line in done.stdout


@pytest.mark.parametrize("command", [["doctor"], ["bench", "score"]])
def test_wrong_arithmetic_fails_both(isogloss, monkeypatch, command):
    right = gaussians.log_likelihoods
    monkeypatch.setattr(gaussians, "log_likelihoods", lambda *given: right(*given) + 1)
    done = isogloss(*command)
    assert done.exit_code == 1
    assert "FAILED" in done.stdout or "DISAGREES" in done.stdout
