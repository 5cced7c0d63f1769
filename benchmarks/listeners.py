"""Many scripted listeners take a study at once, while its server is killed and comes back.

    python -m benchmarks.listeners --listeners 200 --kill
    python -m benchmarks.listeners --listeners 2000 --arrival 120 --pace 10 --workers 2 \\
        --database postgresql --kill

The server is a real `isogloss serve` on loopback, with its data in a temporary folder. Each
listener does what a browser does: loads the pages with their styles and scripts, fetches clips two
ahead, and sends a request again until it is answered.

With --kill, a web process gets SIGKILL once 35% of the answers are in, and all of PostgreSQL's
processes at 55%. An outage lasts from a kill until /healthz answers on a new connection. An answer
is timed from when it was due to be sent, and is left out of the centiles only if that was during
an outage. The exit status is 1 if anything was lost or doubled.
"""

import argparse
import asyncio
import json
import random
import sys
import tempfile
import time
from collections import Counter
from contextlib import ExitStack
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import uvloop
from sqlalchemy import func, select
from sqlalchemy.orm import Session

from app.corpora.importing import import_corpus
from app.platform.settings import DEMO_CORPUS, Settings
from app.server.startup import allow_many_connections
from app.studies import service
from app.studies.design.files import build_design
from app.studies.listeners import orm
from app.studies.listeners.judgements import judgements
from app.studies.listeners.service import progress_of
from app.studies.orm import Study
from app.workflows import scoring
from app.workflows.schema import open_database
from benchmarks.scripted_browser import Listener
from benchmarks.servers import Server, cpu_seconds
from engine.corpus.check import load_corpus
from engine.corpus.recording import Corpus
from tests.postgres import Postgres, running_postgres

_WEB_KILL_SHARE, _DATABASE_KILL_SHARE = 0.35, 0.55


@dataclass(frozen=True)
class Crowd:
    listeners: int
    clips: int = 20
    pace: float = 1
    arrival: float = 0
    kill: bool = False
    down: float = 10


class Outage(NamedTuple):
    killed: str
    began: float
    ended: float
    listening: int
    """How many listeners had begun the test, and not finished it."""


def open_study(db: Session, settings: Settings, clips: int) -> Study:
    # The demo has 10 voices. Calling each recording a speaker allows sets of 20.
    recordings = (replace(r, speaker=r.id) for r in load_corpus(DEMO_CORPUS).recordings)
    corpus = import_corpus(db, settings, Corpus(tuple(recordings), synthetic=True), "Benchmark")
    design = build_design({"template": "accent", "clips": {"per_listener": clips}})
    scoring.open_study(db, settings, study := service.create(db, settings, corpus, design))
    return study


async def take_part(listener: Listener, crowd: Crowd) -> float:
    """Returns the seconds from opening the link to having the first clip."""
    await asyncio.sleep(random.uniform(0, crowd.arrival))
    began = time.monotonic()
    await listener.load_page()
    await listener.enter()
    seconds = time.monotonic() - began
    await listener.listen(crowd.pace)
    listener.close()
    return seconds


async def kill_in_turn(
    server: Server, postgres: Postgres | None, listeners: list[Listener], trials: int, down: float
) -> list[Outage]:
    def crash_database() -> None:
        assert postgres
        postgres.sigkill()
        time.sleep(down)
        postgres.start()

    kills = [("web process", _WEB_KILL_SHARE, server.crash_web_process)]
    if postgres:
        kills.append(("database", _DATABASE_KILL_SHARE, crash_database))
    outages = []
    for name, share, kill in kills:
        while sum(len(x.waits) for x in listeners) < share * trials * len(listeners):
            await asyncio.sleep(0.05)
        listening = sum(len(x.trials) == trials > len(x.waits) for x in listeners)
        began = time.monotonic()
        await asyncio.to_thread(kill)
        await asyncio.to_thread(server.wait_until_healthy)
        outages.append(Outage(name, began, time.monotonic(), listening))
    return outages


def check(db: Session, study: Study, listeners: list[Listener]) -> dict[str, int]:
    """Compare what listeners were told with what the database holds."""
    acknowledged = {item for listener in listeners for item in listener.acknowledged.items()}
    answers = select(orm.Trial.token, orm.Answer.answer, orm.Answer.confidence).join(orm.Answer)
    stored = {(token, (answer, sure)) for token, answer, sure in db.execute(answers)}
    of_study = orm.real_listeners(study.id)
    trials = db.scalars(select(func.count(orm.Trial.id)).join(orm.Listener).where(of_study)).one()
    about = db.scalars(select(orm.Listener.about).where(of_study)).all()
    rows, progress = judgements(db, study), progress_of(db, study)
    repeated = len(rows) - len({(row.listener, row.clip_id) for row in rows})
    return {
        "listeners": len(listeners),
        "finished": progress.complete,
        "acknowledged": len(acknowledged),
        "judgements": len(rows),
        "lost": len(acknowledged - stored) + max(len(listeners) - sum(map(bool, about)), 0),
        "duplicates": repeated + max(len(about) - len(listeners), trials - len(acknowledged), 0),
        "widest_gap_within_a_label": max((x.most or 0) - (x.fewest or 0) for x in progress.labels),
    }


def timings(listeners: list[Listener], outages: list[Outage]) -> dict[str, Any]:
    due, done = np.array([wait for listener in listeners for wait in listener.waits]).T
    waits, outside = 1000 * (done - due), np.ones(len(due), bool)
    for outage in outages:
        outside &= (due < outage.began) | (due > outage.ended)
    figures = {f"p{n}_ms": np.percentile(waits[outside], n) for n in (50, 95, 99)}
    figures["p95_with_outages_ms"], figures["longest_ms"] = np.percentile(waits, [95, 100])
    period = (due - due.min()) // 10
    return {name: round(float(figure), 1) for name, figure in figures.items()} | {
        "p95_ms_every_10_s": [
            round(np.percentile(waits[period == n], 95)) for n in np.unique(period)
        ],
        "answers_timed": int(outside.sum()),
        "answers_in_outages": int((~outside).sum()),
        "outage_seconds": {x.killed: round(x.ended - x.began, 2) for x in outages},
        "listening_when_killed": {x.killed: x.listening for x in outages},
        "failed_attempts": dict(sum((listener.failures for listener in listeners), Counter())),
    }


def run(server: Server, crowd: Crowd, postgres: Postgres | None = None) -> dict[str, Any]:
    settings = Settings(data_dir=server.folder, database_url=server.database_url)
    database = open_database(settings)
    with database.session() as db:
        study = open_study(db, settings, crowd.clips)
    listeners = [Listener(server.port, study.path, study.labels) for _ in range(crowd.listeners)]
    trials = crowd.clips + study.design.quality.attention_checks

    async def everything() -> tuple[list[float], list[Outage]]:
        entries = asyncio.gather(*(take_part(listener, crowd) for listener in listeners))
        if not crowd.kill:
            return await entries, []
        killing = kill_in_turn(server, postgres, listeners, trials, crowd.down)
        return await asyncio.gather(entries, killing)

    allow_many_connections()
    with server:
        server.wait_for_web_processes()
        began = time.monotonic(), cpu_seconds(server.process), time.process_time()
        entries, outages = uvloop.run(everything())
        ended = time.monotonic(), cpu_seconds(server.process), time.process_time()
        server.wait_for_web_processes()
    with database.session() as db:
        found = check(db, study, listeners) | timings(listeners, outages)
    names = "seconds", "server_cpu_seconds", "listeners_cpu_seconds"
    found |= {name: round(b - a, 1) for name, a, b in zip(names, began, ended, strict=True)}
    return found | {"entry_p95_ms": round(1000 * float(np.percentile(entries, 95)), 1)}


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("--listeners", type=int, default=200)
    parser.add_argument("--clips", type=int, default=Crowd.clips, help="for each listener")
    parser.add_argument("--pace", type=float, default=Crowd.pace, help="seconds a clip")
    parser.add_argument("--arrival", type=float, default=0, help="seconds within which all arrive")
    parser.add_argument("--database", choices=["sqlite", "postgresql"], default="sqlite")
    parser.add_argument("--workers", type=int, default=1, help="web processes")
    parser.add_argument("--no-worker", action="store_true", help="serve without the job worker")
    parser.add_argument("--kill", action="store_true", help="a web process, and then PostgreSQL")
    parser.add_argument("--down", type=float, default=Crowd.down, help="seconds without PostgreSQL")
    parser.add_argument("--json", action="store_true")
    asked = parser.parse_args()
    crowd = Crowd(asked.listeners, asked.clips, asked.pace, asked.arrival, asked.kill, asked.down)
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="isogloss-")))
        postgres, url = None, ""
        if asked.database == "postgresql":
            postgres = stack.enter_context(running_postgres(durable=True))
            url = postgres.new_database()
        server = Server(folder, url, workers=asked.workers, job_worker=not asked.no_worker)
        found = run(server, crowd, postgres)
    lines = "\n".join(f"{name}: {value}" for name, value in found.items())
    print(json.dumps(found, indent=2) if asked.json else lines)
    sys.exit(bool(found["lost"] or found["duplicates"]))


if __name__ == "__main__":
    main()
