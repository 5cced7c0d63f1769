"""A test of an encoder may skip only because its model cannot be downloaded."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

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


def test_a_model_that_is_here_excuses_nothing(tmp_path):
    pytest.importorskip("huggingface_hub")
    model = tmp_path / "hub/models--nobody--here"
    for folder in ("refs", "snapshots/0"):
        (model / folder).mkdir(parents=True)
    (model / "refs/main").write_text("0")
    for file in ("config.json", "preprocessor_config.json", "model.safetensors"):
        (model / "snapshots/0" / file).touch()
    (tmp_path / "test_cases.py").write_text(CASES)
    offline = {"HF_HUB_CACHE": str(tmp_path / "hub"), "HF_HUB_OFFLINE": "1"}
    alone = {"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1", "PYTHONPATH": str(Path(__file__).parents[2])}
    done = subprocess.run(
        [sys.executable, "-m", "pytest", "-v", "-p", "tests.conftest", "--no-skips"],
        cwd=tmp_path,
        env=os.environ | offline | alone,
        capture_output=True,
        text=True,
        check=False,
    )
    assert dict(re.findall(r"^test_cases.py::test_(\w+) ([A-Z]+)", done.stdout, re.MULTILINE)) == {
        "absent": "SKIPPED",
        "broken_loader": "FAILED",
        "other_excuse": "FAILED",
    }
