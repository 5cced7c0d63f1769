"""What the running server does besides answering requests."""

import pickle
import subprocess
import sys
from threading import Event
from unittest.mock import Mock

from fastapi.testclient import TestClient

from app.experiments.models.service import set_published
from app.platform.web import report_runner
from app.server import application
from app.server.warming import Warming


def test_the_server_does_upkeep_in_the_background(app, monkeypatch):
    done, forget = Event(), Mock()
    monkeypatch.setattr(application, "_UPKEEP_SECONDS", 0.01)
    monkeypatch.setattr(application, "keep_up", lambda database: done.set())
    monkeypatch.setattr(app.state.report_cache, "forget_outdated", forget)
    with TestClient(app):
        assert done.wait(120)
    assert forget.called


def test_an_empty_installation_starts_no_process(database):
    Warming(database, analyses := Mock(), reports := Mock()).keep_warm()
    assert not (analyses.mock_calls or reports.mock_calls)


def test_a_model_is_loaded_once_when_it_is_published(database, db, experiment):
    warming = Warming(database, analyses := Mock(), reports := Mock())
    warming.keep_warm()
    assert not analyses.submit.called
    set_published(db, experiment.model, True)
    warming.keep_warm()
    warming.keep_warm()
    assert [call.args[-1] for call in analyses.submit.mock_calls] == [experiment.model.file]
    assert reports.start.call_count == 1


def test_a_report_process_connects_to_the_database_once(app, api, experiment, monkeypatch):
    submit = app.state.report_pool.submit
    monkeypatch.setattr(report_runner, "_connected", {})
    monkeypatch.setattr(report_runner, "Database", opening := Mock(return_value=app.state.database))
    app.state.report_pool.submit = lambda *task: submit(*pickle.loads(pickle.dumps(task)))
    for _ in range(3):
        assert api.get(f"/api/v1/experiments/{experiment.id}/map").json()["points"]
    assert opening.call_count == 1


def test_opening_the_database_does_not_load_the_optimiser():
    check = "import sys, app.workflows.schema; sys.exit('scipy.optimize' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", check]).returncode == 0
