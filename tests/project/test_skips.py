"""What may be skipped, and what a run says about it."""

import os
import re
import subprocess
import sys

import pytest

from tests.project.processes import ROOT
from tests.slow import SLOW_FILES

CASES = """
import pytest

from engine.core.errors import IsoglossError

@pytest.mark.pretrained("nobody/absent")
def test_absent():
    raise AssertionError

@pytest.mark.pretrained("nobody/here")
def test_broken_loader():
    raise IsoglossError("The model nobody/here could not be downloaded.")

@pytest.mark.pretrained("nobody/here")
def test_other_excuse():
    pytest.skip("the loader failed")
"""


def run_pytest(folder, *options, **variables):
    alone = {"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1", "PYTHONPATH": str(ROOT)}
    command = [sys.executable, "-m", "pytest", "-v", "-p", "tests.skips", *options]
    env = os.environ | alone | variables
    return subprocess.run(command, cwd=folder, env=env, capture_output=True, text=True).stdout


def test_a_model_that_is_here_excuses_nothing(tmp_path):
    pytest.importorskip("huggingface_hub", reason="needs the neural extra")
    model = tmp_path / "hub/models--nobody--here"
    for folder in ("refs", "snapshots/0"):
        (model / folder).mkdir(parents=True)
    (model / "refs/main").write_text("0")
    for file in ("config.json", "preprocessor_config.json", "model.safetensors"):
        (model / "snapshots/0" / file).touch()
    (tmp_path / "test_cases.py").write_text(CASES)
    said = run_pytest(
        tmp_path, "--no-skips", HF_HUB_CACHE=str(tmp_path / "hub"), HF_HUB_OFFLINE="1"
    )
    assert dict(re.findall(r"^test_cases.py::test_(\w+) ([A-Z]+)", said, re.MULTILINE)) == {
        "absent": "SKIPPED",
        "broken_loader": "FAILED",
        "other_excuse": "FAILED",
    }


@pytest.fixture
def suite(tmp_path):
    """One slow test, and three that lack something."""
    (slow := tmp_path / "tests" / SLOW_FILES[0]).parent.mkdir(parents=True)
    slow.write_text("def test_slow(): pass")
    (tmp_path / "test_cases.py").write_text(
        "import pytest\n"
        "@pytest.mark.parametrize('reason', ['needs Chromium', 'needs Chromium', 'needs luck'])\n"
        "def test_lacking(reason): pytest.skip(reason)"
    )
    return tmp_path


def test_a_quick_run_ends_by_saying_how_to_add_what_it_skipped(suite):
    *summary, _ = run_pytest(suite, "--quick").partition("how to add them")[2].splitlines()[1:]
    assert [line.strip() for line in summary if line] == [
        "2 need a browser: apt install chromium",
        "1 needs luck",
        "1 slow tests: make test ARGS=--all",
    ]


@pytest.mark.parametrize(
    ("option", "outcome"), [("--all", "1 passed, 3 skipped"), ("--no-skips", "3 failed, 1 passed")]
)
def test_the_slow_tests_run_on_request(suite, option, outcome):
    assert f" {outcome} in " in run_pytest(suite, "--quick", option)


def test_every_slow_file_exists():
    assert [name for name in SLOW_FILES if not (ROOT / "tests" / name).is_file()] == []
