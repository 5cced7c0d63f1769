"""The manual's examples, run as a user's script: with no guard, and beside their own app.py."""

import json
import os
import shutil
import subprocess
import sys

import pytest

from tests.isogloss.material import judgements_of, write_corpus
from tests.project.manual import blocks
from tests.project.processes import ROOT

# Libraries change some of this state when they are imported, so that comes first.
BEFORE = """
import csv, gc, json, logging, multiprocessing, os, random, signal, sys, warnings
import app
import matplotlib.figure, numba, numpy as np, pandas, scipy.signal, scipy.stats, sklearn.svm
from threadpoolctl import threadpool_info, threadpool_limits

threadpool_limits(2)

def state():
    return {
        "matplotlib": {key: matplotlib.rcParams._get(key) for key in matplotlib.rcParams},
        "logging": (logging.root.level, list(logging.root.handlers), logging.root.manager.disable),
        "warnings": list(warnings.filters),
        "random": (random.getstate(), np.random.get_state()[1].tobytes(), np.random.get_state()[2]),
        "numpy": (np.geterr(), np.get_printoptions()),
        "environment": (dict(os.environ), os.getcwd(), list(sys.path), sys.stdout, sys.stderr),
        "threads": {pool["num_threads"] for pool in threadpool_info()},
        "numba": numba.config.NUMBA_NUM_THREADS,
        "signals": [signal.getsignal(number) for number in (signal.SIGINT, signal.SIGTERM)],
        "gc": (gc.isenabled(), gc.get_threshold(), gc.get_freeze_count()),
        "csv": csv.field_size_limit(),
        "start method": multiprocessing.get_start_method(allow_none=True),
    }

before = state()
"""
AFTER = """
results.confusion()._repr_html_()
from engine.analysis.phones import sphinx
assert sphinx.in_worker(os.getpid) != os.getpid()
assert sys.modules["app"].MINE and not any(name.startswith("app.") for name in sys.modules)
print(json.dumps([name for name, value in state().items() if value != before[name]]))
"""


def run(folder, script):
    (folder / "script.py").write_text(script)
    environment = os.environ | {"PYTHONPATH": str(ROOT)}
    return subprocess.run(
        [sys.executable, "script.py"], cwd=folder, env=environment, capture_output=True, text=True
    )


def test_the_manuals_examples_run_and_change_no_global_state(corpus, tmp_path):
    write_corpus(tmp_path)
    write_corpus(tmp_path, ["f3"], "other-corpus.csv")
    shutil.copy(tmp_path / "f3-us.wav", tmp_path / "clip.wav")
    judgements_of(corpus).to_csv(tmp_path / "judgements.csv", index=False)
    (tmp_path / "app.py").write_text("MINE = True\n")
    examples = [block for page, block in blocks("python") if page == "docs/python.md"]
    done = run(tmp_path, "\n".join([BEFORE, *examples, AFTER]))
    assert done.returncode == 0, done.stderr
    assert json.loads(done.stdout) == []


def test_the_import_loads_nothing_heavy_even_from_a_users_app(tmp_path):
    (tmp_path / "app.py").write_text("import isogloss\nERROR = isogloss.IsoglossError\n")
    loaded = run(tmp_path, "import app, sys; print(*sys.modules)").stdout.split()
    assert "isogloss" in loaded and not {"numpy", "pandas", "pydantic"} & set(loaded)


@pytest.mark.parametrize("name", ["engine.py", "engine/__init__.py"])
def test_a_users_own_engine_is_named_and_not_run(name, tmp_path):
    (tmp_path / name).parent.mkdir(exist_ok=True)
    (tmp_path / name).write_text("print('ran')\n")
    done = run(tmp_path, "import isogloss")
    assert str(tmp_path / "engine") in done.stderr and "Rename it" in done.stderr
    assert done.stdout == ""


def test_a_folder_of_data_may_be_called_engine(tmp_path):
    (tmp_path / "engine").mkdir()
    assert run(tmp_path, "from isogloss import IsoglossError").returncode == 0
