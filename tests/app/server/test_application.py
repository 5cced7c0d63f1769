"""What the running server does besides answering requests."""

from threading import Event

from fastapi.testclient import TestClient

from app.server import application


def test_the_server_does_upkeep_in_the_background(app, monkeypatch):
    done = Event()
    monkeypatch.setattr(application, "_UPKEEP_SECONDS", 0.01)
    monkeypatch.setattr(application, "keep_up", lambda database: done.set())
    with TestClient(app):
        assert done.wait(120)
