import gc
import os
from collections import Counter
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import pytest
from hypothesis import settings

from tests.hub import TINY, download_failure
from tests.postgres import running_postgres

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=30, database=None)
settings.load_profile("seeded")
gc.set_threshold(*gc.get_threshold()[:2], 200)  # Fewer full collections, which walk every module.

SHARED = Path(__file__).resolve().parents[2] / "shared"
_NO_MODEL = pytest.StashKey[bool]()
_SLOWEST_FILES = [
    "engine/experiments/test_real_speech.py",
    "engine/systems/test_phonetic_systems.py",
    "engine/compute/test_benchmark.py",
    "app/cli/test_commands.py",
    "app/workflows/test_whole_erasure.py",
    "app/server/test_whole_job.py",
    "app/comparison/test_conditions.py",
    "app/server/test_conditions_in_a_browser.py",
    "app/studies/test_pages.py",
    "app/server/test_api_schema.py",
    "app/listening/test_accessibility.py",
    "app/listening/test_crowd.py",
    "engine/experiments/test_shuffled_labels.py",
    "project/test_compose.py",
    "project/test_package.py",
]


def pytest_addoption(parser):
    parser.addoption(
        "--database",
        choices=["sqlite", "postgresql"],
        default="sqlite",
        help="where the app's tests keep their data",
    )
    parser.addoption(
        "--no-skips",
        action="store_true",
        help="fail a test that lacks a browser, a database, real speech or a package",
    )
    parser.addoption(
        "--seed", type=int, default=0, help="of the draws that the app leaves to chance"
    )


def pytest_collection_modifyitems(config, items):
    """The slowest files start first, then the largest, so that no core waits long at the end.

    The run on PostgreSQL leaves out the tests that --database makes no difference to.
    """
    if config.getoption("database") == "postgresql":
        same = [item for item in items if "new_database_url" not in item.fixturenames]
        config.hook.pytest_deselected(items=same)
        items[:] = [item for item in items if item not in same]
    places = {config.rootpath / "tests" / name: i for i, name in enumerate(_SLOWEST_FILES)}
    sizes = Counter(item.path for item in items)
    items.sort(key=lambda item: (places.get(item.path, len(places)), -sizes[item.path], item.path))


@pytest.hookimpl(tryfirst=True)
def pytest_runtest_setup(item):
    """The `pretrained` marker names the models that a test needs, or else means the smallest."""
    for marker in item.iter_markers("pretrained"):
        for name in marker.args or [TINY]:
            if reason := download_failure(name):
                item.stash[_NO_MODEL] = True
                pytest.skip(reason)
        if not (find_spec("torch") and find_spec("transformers")):
            pytest.skip("needs the neural extra")


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item):
    return _fail_if_skipped((yield), item)


@pytest.hookimpl(wrapper=True)
def pytest_make_collect_report(collector):
    return _fail_if_skipped((yield), collector)


def _fail_if_skipped(report, node):
    excused = (
        hasattr(report, "wasxfail") or node.get_closest_marker("gpu") or _NO_MODEL in node.stash
    )
    if report.skipped and node.config.getoption("no_skips") and not excused:
        report.outcome, report.longrepr = "failed", f"--no-skips: {report.longrepr[-1]}"
    return report


@pytest.fixture(scope="session")
def shared():
    """The folder of real corpora and sample files, which belong to other people."""
    if not SHARED.is_dir():
        pytest.skip(f"needs the real corpora and sample files in {SHARED}")
    return SHARED


@pytest.fixture(scope="session")
def make_postgres_url():
    """Makes an empty PostgreSQL database at each call."""
    with running_postgres() as server:
        yield server.new_database


@pytest.fixture
def postgres_url(make_postgres_url):
    return make_postgres_url()


@pytest.fixture(scope="session")
def new_database_url(request):
    """Makes a database of the kind that --database names. Blank means the default, SQLite."""
    if request.config.getoption("database") == "postgresql":
        return request.getfixturevalue("make_postgres_url")
    return lambda copy_of=None: ""


@pytest.fixture(scope="session", autouse=True)
def _own_data_folder(tmp_path_factory):
    """Keep every test, and every command that one starts, away from the user's own data."""
    with pytest.MonkeyPatch.context() as patch:
        for name in [name for name in os.environ if name.startswith("ISOGLOSS_")]:
            patch.delenv(name)
        patch.setenv("ISOGLOSS_DATA_DIR", str(tmp_path_factory.mktemp("data")))
        yield


@pytest.fixture(autouse=True)
def _seeded(request, monkeypatch):
    """A listener's clips are dealt by chance. In a test's own process, they follow --seed."""
    new_generator = np.random.default_rng
    chance = new_generator(request.config.getoption("seed"))

    def seeded(seed=None):
        return new_generator(chance.integers(2**63) if seed is None else seed)

    monkeypatch.setattr(np.random, "default_rng", seeded)
