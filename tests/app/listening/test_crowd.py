import asyncio
import json
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from sqlalchemy import text

from app.listening.trial_requests import GroupCommitter

BENCHMARK = Path(__file__).parents[3] / "benchmarks" / "listeners.py"


def test_killing_the_server_loses_and_doubles_nothing():
    options = ["--listeners", "8", "--clips", "10", "--pace", "0.05", "--kill", "--json"]
    run = subprocess.run([sys.executable, BENCHMARK, *options], capture_output=True, text=True)
    assert run.returncode == 0, run.stdout + run.stderr
    found = json.loads(run.stdout)
    assert (found["acknowledged"], found["stored"], found["finished"]) == (80, 80, 8)
    assert (found["lost"], found["duplicates"]) == (0, 0)
    assert found["widest_gap_within_a_label"] <= 1
    assert found["outage_seconds"] > 0


def test_one_fault_in_a_shared_commit_fails_only_its_own_answer(database, db):
    writer, queued = GroupCommitter(database.engine), threading.Event()
    db.execute(text("CREATE TABLE kept (number integer PRIMARY KEY)"))
    db.commit()

    def adding(number):
        return lambda connection: connection.execute(text(f"INSERT INTO kept VALUES ({number})"))

    async def crowd():
        works = [lambda connection: queued.wait(), *map(adding, (1, 1, 2))]
        tasks = [asyncio.create_task(writer.commit(work)) for work in works]
        await asyncio.sleep(0)
        queued.set()
        return await asyncio.gather(*tasks, return_exceptions=True)

    with ThreadPoolExecutor(1) as apart:  # Playwright may hold this thread's event loop.
        results = apart.submit(asyncio.run, crowd()).result()
    assert [isinstance(result, Exception) for result in results] == [False, False, True, False]
    assert db.scalars(text("SELECT number FROM kept ORDER BY 1")).all() == [1, 2]
