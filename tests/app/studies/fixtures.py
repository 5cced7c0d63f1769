"""Fixtures that the tests of studies and of listening share."""

import socket
import threading
from contextlib import contextmanager

import pytest
import uvicorn
from sqlalchemy import select

from app.corpora.orm import StoredRecording
from app.server.application import create_app
from app.studies.listeners.orm import Trial
from app.studies.orm import StoredClip
from tests.app.studies.scripted import ScriptedListener, opened, quick_design


@pytest.fixture
def open_with(db, settings, corpus):
    return lambda **changes: opened(db, settings, corpus, quick_design(**changes))


@pytest.fixture
def arrive(app):
    return lambda study, query="": ScriptedListener(app, study, query)


@pytest.fixture
def truth(db):
    """The right answer to a trial, which only the database knows."""

    def look_up(trial):
        query = select(Trial.target, StoredRecording.label).select_from(Trial)
        query = query.outerjoin(StoredClip, StoredClip.id == Trial.clip_id).outerjoin(
            StoredRecording
        )
        target, label = db.execute(query.where(Trial.token == trial["token"])).one()
        return {"answer": label or target}

    return look_up


@pytest.fixture
def restartable(settings, database):
    """Each use is a new server, on the same port and database."""
    port = 0

    @contextmanager
    def serving():
        nonlocal port
        app = create_app(settings)
        with socket.create_server(("127.0.0.1", port)) as listening:
            port = listening.getsockname()[1]
            server = uvicorn.Server(uvicorn.Config(app, log_config=None))
            thread = threading.Thread(target=server.run, args=([listening],))
            thread.start()
            try:
                yield f"http://127.0.0.1:{port}"
            finally:
                server.should_exit = True
                thread.join()
                app.state.database.engine.dispose()

    return serving
