import gc
import os
from collections import Counter
from contextlib import nullcontext
from pathlib import Path

import numpy as np
import pytest
from hypothesis import settings

from tests.postgres import running_postgres
from tests.slow import place_among_slow

pytest_plugins = ["tests.skips"]

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=30, database=None)
settings.load_profile("seeded")
gc.set_threshold(*gc.get_threshold()[:2], 200)  # Fewer full collections, which walk every module.

SHARED = Path(__file__).resolve().parents[2] / "shared"


def pytest_addoption(parser):
    parser.addoption(
        "--database",
        choices=["sqlite", "postgresql"],
        default="sqlite",
        help="where the app's tests keep their data",
    )
    parser.addoption(
        "--seed", type=int, default=0, help="of the draws that the app leaves to chance"
    )


def pytest_collection_modifyitems(config, items):
    """The slowest files start first, then the largest, so that no core waits long at the end.

    The run on PostgreSQL leaves out the tests that --database makes no difference to.
    """
    if config.getoption("database") == "postgresql":
        same = [item for item in items if "temporary_database" not in item.fixturenames]
        config.hook.pytest_deselected(items=same)
        items[:] = [item for item in items if item not in same]
    sizes = Counter(item.path for item in items)
    items.sort(key=lambda item: (place_among_slow(item), -sizes[item.path], item.path))


@pytest.fixture(scope="session")
def shared():
    """The folder of real corpora and sample files, which belong to other people."""
    if not SHARED.is_dir():
        pytest.skip(f"needs the real corpora and sample files in {SHARED}")
    return SHARED


@pytest.fixture(scope="session")
def postgres():
    with running_postgres() as server:
        yield server


@pytest.fixture
def postgres_url(postgres):
    return postgres.new_database()


@pytest.fixture(scope="session")
def temporary_database(request):
    """Gives the URL of a database of the kind that --database names. Blank means SQLite."""
    if request.config.getoption("database") == "postgresql":
        return request.getfixturevalue("postgres").temporary_database
    return lambda copy_of=None: nullcontext("")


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
