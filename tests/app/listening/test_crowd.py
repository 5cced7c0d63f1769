import asyncio
import json
import re
import resource
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from unittest.mock import Mock

import pytest
import uvicorn
from sqlalchemy import text
from uvicorn.supervisors.multiprocess import Process

from app.listening.trial_requests import GroupCommitter
from app.server.startup import Supervisor, allow_many_connections

BENCHMARK = Path(__file__).parents[3] / "benchmarks" / "listeners.py"


def crowd(*options):
    options = ["--listeners", "8", "--clips", "10", "--no-worker", "--kill", "--json", *options]
    run = subprocess.run([sys.executable, BENCHMARK, *options], capture_output=True, text=True)
    assert run.returncode == 0, run.stdout + run.stderr
    found = json.loads(run.stdout)
    # Each listener also answers the volume check and two attention checks.
    assert (found["acknowledged"], found["judgements"], found["finished"]) == (104, 80, 8)
    assert (found["lost"], found["duplicates"]) == (0, 0)
    assert found["widest_gap_within_a_label"] <= 1
    return found


def test_killing_the_server_loses_and_doubles_nothing():
    found = crowd("--pace", "0.05")
    assert found["outage_seconds"]["web process"] > 0
    assert found["failed_attempts"]["connection"] > 0


@pytest.mark.usefixtures("postgres")  # It skips the test if there is no PostgreSQL.
def test_killing_a_web_process_and_then_postgresql_loses_and_doubles_nothing():
    """The benchmark also fails unless the web process is replaced."""
    found = crowd("--pace", "0.2", "--workers", "2", "--database", "postgresql", "--down", "0.5")
    assert list(found["outage_seconds"]) == ["web process", "database"]
    assert found["failed_attempts"]["503"] > 0


def test_a_process_that_dies_during_a_health_check_is_not_waited_for(monkeypatch):
    monkeypatch.setattr("signal.signal", Mock())
    monkeypatch.setattr(Process, "start", Mock())
    config = uvicorn.Config("unused:app", log_config=None, timeout_worker_healthcheck=3600)
    supervisor, dying = Supervisor(config, []), Process(config, [])
    dying.process = Mock(exitcode=-9)  # The system still calls it alive, but it will never reply.
    supervisor.processes = [dying]
    supervisor.keep_subprocess_alive()
    assert supervisor.processes != [dying] and Process.start.called


def test_the_server_may_hold_more_connections_than_a_shell_starts_with():
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (1024, hard))
    try:
        allow_many_connections()
        assert resource.getrlimit(resource.RLIMIT_NOFILE)[0] >= min(hard, 10_000)
    finally:
        resource.setrlimit(resource.RLIMIT_NOFILE, (soft, hard))


def test_a_listeners_styles_and_scripts_are_fetched_once(open_with, arrive):
    listener = arrive(open_with()).begin()
    paths = re.findall(r'"(/static/[^"]+)"', listener.page.text)
    assert len(paths) > 10
    for reply in map(listener.client.get, paths):
        assert reply.is_success and "immutable" in reply.headers["Cache-Control"]
    for path in ("/static/studies.css", paths[0] + ".missing"):
        assert listener.client.get(path).headers["Cache-Control"] == "no-cache"


def test_one_fault_in_a_shared_commit_fails_only_its_own_answer(database, db):
    writer, queued = GroupCommitter(database.engine), threading.Event()
    db.execute(text("CREATE TABLE kept (number integer PRIMARY KEY)"))
    db.commit()

    others_may_run = []

    def adding(number):
        def write(connection):
            others_may_run.append(writer.no_backlog.is_set())
            connection.execute(text(f"INSERT INTO kept VALUES ({number})"))

        return write

    async def together():
        works = [lambda connection: queued.wait(), *map(adding, (1, 1, 2))]
        tasks = [asyncio.create_task(writer.commit(work)) for work in works]
        await asyncio.sleep(0)
        queued.set()
        return await asyncio.gather(*tasks, return_exceptions=True)

    with ThreadPoolExecutor(1) as apart:  # Playwright may hold this thread's event loop.
        results = apart.submit(asyncio.run, together()).result()
    assert [isinstance(result, Exception) for result in results] == [False, False, True, False]
    assert db.scalars(text("SELECT number FROM kept ORDER BY 1")).all() == [1, 2]
    assert not others_may_run[0] and others_may_run[-1] and writer.no_backlog.is_set()
