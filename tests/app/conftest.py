"""An app with its own data folder and database, and the ways that people reach it."""

import shutil
import socket
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
import uvicorn
from fastapi.testclient import TestClient
from playwright.sync_api import expect, sync_playwright
from sqlalchemy import select, text

from app.accounts import keys
from app.accounts import service as accounts
from app.corpora.importing import import_corpus
from app.corpora.orm import StoredCorpus
from app.experiments import service as experiments
from app.experiments.orm import Experiment
from app.platform.settings import Settings
from app.server.application import create_app
from app.workflows.schema import metadata, open_database
from engine.core.progress_lines import every
from engine.corpus.check import load_corpus
from tests.app.jobs import run_queued
from tests.app.small_corpus import write_small_corpus

PATIENCE_MS = 120_000
"""So that a busy machine makes a test slow, and does not make it fail."""
expect.set_options(timeout=PATIENCE_MS)


@pytest.fixture(scope="session")
def _migrated(tmp_path_factory, temporary_database):
    data_dir = tmp_path_factory.mktemp("migrated")
    with temporary_database() as url:
        yield open_database(Settings(data_dir=data_dir, database_url=url)).settings


@pytest.fixture
def settings(request, tmp_path, temporary_database, _migrated):
    """A test with an app gets a copy of a migrated database. Any other starts from nothing."""
    data_dir, options = tmp_path / "data", {}
    if "app" in request.fixturenames:
        shutil.copytree(_migrated.data_dir, data_dir)
        options["copy_of"] = _migrated.database_url
    with temporary_database(**options) as url:
        yield Settings(data_dir=data_dir, database_url=url)


@pytest.fixture
def pools(monkeypatch):
    """The app's process pools use threads, which saves starting processes for each test."""
    monkeypatch.setattr(
        "app.platform.process_pool._new_pool", lambda count, prepare: ThreadPoolExecutor(count)
    )


@pytest.fixture
def app(settings, pools, monkeypatch):
    """It does no upkeep in the background, where that would race with what a test checks."""
    monkeypatch.setattr("app.server.application._UPKEEP_SECONDS", 86_400)
    app = create_app(settings)
    yield app
    app.state.database.engine.dispose()


@pytest.fixture
def database(app):
    return app.state.database


@pytest.fixture
def db(database):
    """Call `db.expire_all()` to see what a request has changed."""
    with database.session() as db:
        yield db


@pytest.fixture
def run_jobs(database, db):
    """Call it to do, in this process, whatever has been queued."""

    def run():
        run_queued(database)
        db.expire_all()

    return run


@pytest.fixture
def researcher(db):
    return accounts.first(db)


@pytest.fixture
def stranger(app):
    with TestClient(app) as client:
        yield client


@pytest.fixture
def client(app, stranger, db, researcher):
    """A researcher's browser, signed in."""
    cookies = {keys.COOKIE: keys.issue(db, researcher, "cookie")}
    return TestClient(app, cookies=cookies, headers={"Accept": "text/html,*/*"})


@pytest.fixture
def api(app, stranger, db, researcher):
    """A program with a token."""
    token = keys.create_token(db, researcher, "tests")
    return TestClient(app, headers={"Authorization": f"Bearer {token}"})


@pytest.fixture(scope="session")
def small_manifest(tmp_path_factory):
    """Three of the demo's accents, each from eight speakers."""
    return write_small_corpus(tmp_path_factory.mktemp("small"))


@pytest.fixture(scope="session")
def small_corpus(small_manifest):
    return load_corpus(small_manifest)


@pytest.fixture
def corpus(db, settings, small_corpus):
    return import_corpus(db, settings, small_corpus, "Three accents")


@pytest.fixture(scope="session")
def _evaluated(tmp_path_factory, small_corpus):
    """A data folder in which an experiment has been run, to be copied for each test."""
    database = open_database(Settings(data_dir=tmp_path_factory.mktemp("evaluated")))
    with database.session() as db:
        corpus = import_corpus(db, database.settings, small_corpus, "Three accents")
        experiment = experiments.start(db, corpus, "quick")
        run_queued(database)
        db.refresh(experiment.job)
        assert experiment.job.state == "done", experiment.job.error
    return database


@pytest.fixture
def experiment(_evaluated, database, db, settings):
    """Finished, with an unpublished model. Its corpus is `experiment.corpus`, not `corpus`."""
    assert not db.scalar(select(StoredCorpus)), "ask for `experiment` before `corpus`"
    for kind in ("corpora", "experiments", "cache"):
        shutil.copytree(_evaluated.settings.data_dir / kind, settings.data_dir / kind)
    with _evaluated.engine.connect() as source, database.engine.begin() as target:
        for table in metadata.sorted_tables:
            if rows := source.execute(select(table)).mappings().all():
                target.execute(table.insert(), rows)
                if target.dialect.name == "postgresql":
                    target.execute(text(f"SELECT setval('{table}_id_seq', max(id)) FROM {table}"))
    return db.scalars(select(Experiment)).one()


@pytest.fixture
def live_server(app, database):
    """The app's address on loopback, such as `http://127.0.0.1:4000`. Its jobs get done."""
    working = every(0.1, lambda: run_queued(database))
    with socket.create_server(("127.0.0.1", 0)) as listening, working:
        server = uvicorn.Server(uvicorn.Config(app, log_config=None, access_log=False))
        thread = threading.Thread(target=server.run, args=([listening],))
        thread.start()
        while thread.is_alive() and not server.started:
            time.sleep(0.01)
        yield f"http://127.0.0.1:{listening.getsockname()[1]}"
        server.should_exit = True
        thread.join()


@pytest.fixture(scope="module")
def browser(request):
    """The system's Chromium. Its microphone hears a test tone.

    The run on PostgreSQL repeats tests for the database's sake, so it prefers the lighter build.
    """
    names = ["chromium", "chromium-browser"]
    if request.config.getoption("database") == "postgresql":
        names.insert(0, "chromium-headless-shell")
    if not (chromium := next(filter(None, map(shutil.which, names)), None)):
        pytest.skip("needs Chromium")
    with sync_playwright() as playwright:
        flags = ["--use-fake-device-for-media-stream", "--use-fake-ui-for-media-stream"]
        yield playwright.chromium.launch(executable_path=chromium, args=flags)


@pytest.fixture
def new_page(browser):
    """Call it for a page with cookies of its own. A script error or a breach of the content
    security policy fails the test."""
    contexts, faults = [], []

    def note(message):
        if "Content Security Policy" in message.text:
            faults.append(message.text)

    def open_page(**options):
        contexts.append(browser.new_context(**options))
        contexts[-1].set_default_timeout(PATIENCE_MS)
        contexts[-1].on("weberror", lambda fault: faults.append(str(fault.error)))
        contexts[-1].on("console", note)
        return contexts[-1].new_page()

    yield open_page
    for context in contexts:
        context.close()
    assert not faults


@pytest.fixture
def researcher_page(live_server, new_page, db, researcher):
    """A page that is signed in, and takes addresses such as `/corpora`."""
    page = new_page(base_url=live_server)
    cookie = {"name": keys.COOKIE, "value": keys.issue(db, researcher, "cookie")}
    page.context.add_cookies([cookie | {"url": live_server}])
    return page
