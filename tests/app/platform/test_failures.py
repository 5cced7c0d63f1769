import errno
import itertools
import os
import shutil
import subprocess
import sys
from contextlib import contextmanager

import pytest
from fastapi.testclient import TestClient
from huey.registry import Message
from sqlalchemy import event, select, text
from sqlalchemy.exc import OperationalError

from app.corpora.importing import import_corpus
from app.corpora.orm import StoredCorpus, StoredRecording, Upload
from app.experiments import service as experiments
from app.experiments.orm import StoredModel
from app.platform import storage
from app.platform.jobs import running
from app.platform.jobs.orm import Job
from app.platform.jobs.service import JobKind, JobQueue
from app.platform.settings import Settings
from app.server.application import create_app
from app.workflows.jobs import JOB_KINDS
from app.workflows.schema import open_database
from app.workflows.upkeep import keep_up
from tests.app.processes import environment, started, until
from tests.app.small_corpus import files_in, members_of, zipped
from tests.postgres import running_postgres

ENDLESS_WORKER = """
import threading
from app.cli import main
from engine.experiments import experiment

def evaluate(*arguments, progress, **options):
    progress("Training for ever", 0.5)
    threading.Event().wait()

experiment.evaluate = evaluate
main(["worker"])
"""


def disk_full_after(count, write):
    calls = itertools.count()

    def limited(*arguments):
        if next(calls) >= count:
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
        return write(*arguments)

    return limited


@contextmanager
def failing_commits(database):
    def fail(connection):
        raise OperationalError("COMMIT", {}, Exception("disk I/O error"))

    event.listen(database.engine, "commit", fail)
    yield
    event.remove(database.engine, "commit", fail)


@pytest.fixture
def define(monkeypatch):
    def define(perform):
        monkeypatch.setitem(JOB_KINDS, "test", JobKind("test", "short", perform))
        return JOB_KINDS["test"]

    return define


def test_a_stopped_worker_hands_its_job_on_and_a_killed_one_leaves_it_failed(
    client, database, db, settings, corpus
):
    def state():
        db.rollback()
        db.refresh(job)
        return job.state

    job = experiments.start(db, corpus, "quick").job
    with started(settings, "-c", ENDLESS_WORKER, program=sys.executable) as worker:
        until(lambda: state() == "running" and job.stage, worker)
    assert (worker.returncode, state()) == (0, "queued")

    # The queue no longer has the job, so this worker finds it in the table.
    with started(settings, "-c", ENDLESS_WORKER, program=sys.executable) as worker:
        until(lambda: state() == "running" and job.stage, worker)
        keep_up(database)
        assert state() == "running" and any((settings.data_dir / "experiments").iterdir())
        worker.kill()
    keep_up(database)
    assert state() == "failed" and "was killed" in client.get("/experiments/1").text
    assert not any((settings.data_dir / "experiments").iterdir())
    assert not db.scalar(select(StoredModel))


def test_what_a_killed_process_left_is_removed_unless_a_row_names_it(database, settings, corpus):
    script = f"""
import os
from app.platform import settings, storage
with storage.removing(settings.Settings(), [{corpus.folder!r}]):
    with storage.new_folder(settings.Settings(), "uploads") as folder:
        (folder / "half").write_text("a voice")
        os._exit(9)
"""
    assert subprocess.run([sys.executable, "-c", script], env=environment(settings)).returncode == 9
    assert files_in(settings, "uploads")
    with storage.new_folder(settings, "uploads") as being_written:
        keep_up(database)
        assert list((settings.data_dir / "uploads").iterdir()) == [being_written]
    assert len(files_in(settings, "corpora")) == 24


def test_a_full_disk_imports_nothing_and_the_import_can_be_repeated(
    client, db, settings, run_jobs, small_manifest, monkeypatch
):
    files = {"archive": ("a.zip", zipped(members_of(small_manifest.parent)))}
    with monkeypatch.context() as patch:
        patch.setattr(shutil, "copyfileobj", disk_full_after(0, shutil.copyfileobj))
        refused = client.post("/corpora/uploads", files=files)
    assert refused.status_code == 503 and "disk is full" in refused.text
    assert not db.scalar(select(Upload)) and not files_in(settings, "uploads")

    address = client.post("/corpora/uploads", files=files).url.path
    run_jobs()
    with monkeypatch.context() as patch:
        patch.setattr(shutil, "copyfile", disk_full_after(10, shutil.copyfile))
        client.post(f"{address}/import")
        run_jobs()
    assert "disk is full" in client.get(address).text
    assert not db.scalar(select(StoredRecording)) and not files_in(settings, "corpora")
    client.post(f"{address}/import")
    run_jobs()
    assert len(files_in(settings, "corpora")) == 24


def test_a_full_database_is_explained(tmp_path, define):
    database = open_database(Settings(data_dir=tmp_path))

    def overfill(work):
        work.db.execute(text("PRAGMA max_page_count = 1"))
        work.finish().result = {"long": "x" * 10**6}
        work.db.commit()

    with database.session() as db:
        job = define(overfill).enqueue(db)
        db.commit()
        running.run(database, JOB_KINDS, job.id)
        db.refresh(job)
    assert (job.state, job.result) == ("failed", None) and "disk is full" in job.error


def test_a_failed_commit_is_reported_and_changes_nothing(
    client, database, db, settings, corpus, small_corpus
):
    before = files_in(settings, "corpora")
    with failing_commits(database):
        replies = [
            client.post("/experiments/new", data={"corpus_id": corpus.id, "recipe": "quick"}),
            client.post(f"/corpora/{corpus.id}/delete"),
        ]
        with pytest.raises(OperationalError):
            import_corpus(db, settings, small_corpus, "Again")
    db.rollback()
    keep_up(database)
    assert all(reply.status_code == 503 and "database" in reply.text for reply in replies)
    assert db.scalars(select(StoredCorpus.name)).all() == ["Three accents"]
    assert files_in(settings, "corpora") == before
    assert not db.scalar(select(Job)) and not JobQueue(settings, "long").huey.pending_count()


def test_the_app_outlives_its_database(tmp_path, define):
    with running_postgres() as server:
        app = create_app(Settings(data_dir=tmp_path, database_url=server.new_database()))
        client, database = TestClient(app), app.state.database
        with database.session() as db:
            job = define(lambda work: server.kill()).enqueue(db)
            db.commit()
            with pytest.raises(OperationalError):
                running.run(database, JOB_KINDS, job.id)
            keep_up(database)
            for path in ("/healthz", "/api/v1/models"):
                reply = client.get(path, headers={"Authorization": "Bearer x"})
                assert (reply.status_code, reply.json()["code"]) == (503, "unavailable")
            server.start()
            assert client.get("/healthz").status_code == 200
            keep_up(database)
            db.refresh(job)
        assert job.state == "failed" and "lost the database" in job.error


def test_a_job_is_sent_after_its_commit_and_done_once(database, db, settings, define):
    done, queue = [], JobQueue(settings, "short").huey
    job = define(lambda work, what: done.append(what)).enqueue(db, what="this")
    assert queue.pending_count() == 0
    db.commit()
    assert queue.pending_count() == 1
    for _ in range(2):
        running.run(database, JOB_KINDS, job.id)
    assert done == ["this"]


def test_a_message_that_the_first_release_queued_is_still_understood(settings, database):
    done = []
    huey = JobQueue(settings, "short", done.append).huey
    message = Message("an id", "app.jobs.queue.run_job", None, 0, 0, None, (7,), {})
    huey.storage.enqueue(huey.serializer.serialize(message))
    huey.execute(huey.dequeue())
    huey.storage.close()
    assert done == [7]


def test_a_fault_of_ours_fails_the_job_without_showing_its_insides(db, run_jobs, define):
    job = define(lambda work: {}["private"]).enqueue(db)
    db.commit()
    run_jobs()
    assert job.state == "failed" and "log" in job.error and "private" not in job.error


def test_truncated_files_are_made_again_or_reported(client, settings, experiment):
    whole = client.get("/api/v1/recordings/1/audio").content
    for path in [*settings.cache_dir.rglob("*.wav"), *settings.data_dir.rglob("results.json")]:
        os.truncate(path, 1000)
    assert client.get("/api/v1/recordings/1/audio").content == whole
    assert "damaged" in client.get(f"/experiments/{experiment.id}").text
    assert client.post("/corpora/1/erase?speaker=synthetic-f2").status_code == 200
    assert not client.post(f"/experiments/{experiment.id}/delete").is_error
