"""Row locks are cheap. Lock files leave nothing behind, even under Windows's rules."""

import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import pytest
from filelock import Timeout
from sqlalchemy import create_engine

from app.platform import storage
from app.platform.database import Numbered, locking
from app.platform.jobs import running
from app.platform.jobs.orm import Job
from app.platform.jobs.service import JobKind
from app.platform.locks import temporary_lock
from app.workflows.schema import metadata
from tests.windows import refuse_open_files


@pytest.fixture
def windows(monkeypatch):
    refuse_open_files(monkeypatch.setattr)


def test_locking_a_row_does_not_make_sqlite_read_the_rows_that_refer_to_it():
    with create_engine("sqlite://").connect() as connection:
        metadata.create_all(connection)
        connection.exec_driver_sql("PRAGMA foreign_keys=ON")

        def checks_references(statement):
            program = connection.exec_driver_sql(f"EXPLAIN {statement}")
            return "FkCounter" in {step.opcode for step in program}

        assert checks_references("UPDATE studies SET id = id")
        tables = Numbered.__subclasses__()
        assert len(tables) > 10
        assert [table for table in tables if checks_references(locking(table))] == []


def test_a_lock_has_one_holder_although_its_file_keeps_being_deleted(tmp_path):
    holders, counts = [], []

    def hold(number):
        with suppress(Timeout), temporary_lock(tmp_path / "a.lock", blocking=False):
            holders.append(number)
            time.sleep(0)
            counts.append(len(holders))
            holders.remove(number)

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(hold, range(1000)))
    assert set(counts) == {1}
    assert list(tmp_path.iterdir()) == []


def test_on_windows_one_job_follows_another(windows, database, db):
    kinds = {"count": JobKind("count", "short", lambda job: {"number": job.job_id})}
    db.add_all(jobs := [Job(kind="count", lane="short", arguments={}) for _ in range(2)])
    db.commit()
    for job in jobs:
        running.run(database, kinds, job.id)
    db.expire_all()
    assert [(job.state, job.result["number"]) for job in jobs] == [("done", 1), ("done", 2)]


def test_on_windows_a_request_that_is_sent_twice_gets_one_reply(windows, api):
    sent = {"files": {"archive": ("a.zip", b"zip")}, "headers": {"Idempotency-Key": "once"}}
    first, second = (api.post("/api/v1/uploads", **sent).raise_for_status() for _ in range(2))
    assert first.json() == second.json()


def test_on_windows_a_file_that_is_being_played_is_erased_afterwards(windows, settings, db):
    (clip := settings.data_dir / "clip.wav").touch()
    with clip.open():
        storage.commit_and_remove(db, settings, [clip.name])
    assert clip.exists()
    storage.remove_orphans(db, settings)
    assert not clip.exists()
    assert list(settings.locks_dir.glob("*.json")) == []
