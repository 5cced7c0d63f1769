"""Many scripted listeners take a study at once, while its server is killed and started again.

    python benchmarks/listeners.py --listeners 200 --kill --json

The server is a real `isogloss serve` on loopback, with SQLite in a temporary folder. Each listener
does what the page does: fetches clips ahead, answers about one a second, and sends an answer again
until it is acknowledged. The exit status is 1 if any answer was lost or doubled.
"""

import argparse
import http.client
import json
import os
import random
import re
import socket
import statistics
import subprocess
import sys
import tempfile
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path
from typing import Any
from urllib.parse import urlencode

from app.corpora.importing import import_corpus
from app.platform.settings import DEMO_CORPUS, Settings
from app.studies import service
from app.studies.design.files import build_design
from app.studies.listeners.judgements import judgements
from app.studies.listeners.service import progress_of
from app.studies.orm import Study
from app.workflows import scoring
from app.workflows.schema import open_database
from engine.corpus.check import load_corpus
from engine.corpus.recording import Corpus

AHEAD = 2
PATIENCE_SECONDS = 120


class Server:
    def __init__(self, folder: Path) -> None:
        with socket.create_server(("127.0.0.1", 0)) as probe:
            self.port: int = probe.getsockname()[1]
        others = {k: v for k, v in os.environ.items() if not k.startswith("ISOGLOSS_")}
        self.environment = others | {"ISOGLOSS_DATA_DIR": str(folder)}
        self.log = folder / "server.log"

    def start(self) -> None:
        command = [sys.executable, "-c", "from app.cli import main; main()", "serve", "--no-worker"]
        with self.log.open("a") as log:
            self.process = subprocess.Popen(
                [*command, "--port", str(self.port)], env=self.environment, stdout=log, stderr=log
            )
        try:
            Browser(self.port).ask("/healthz")
        except TimeoutError:
            self.kill()
            sys.exit(f"The server did not start:\n{self.log.read_text()}")

    def kill(self) -> None:
        self.process.kill()
        self.process.wait()


class Browser:
    def __init__(self, port: int) -> None:
        self.connection = http.client.HTTPConnection("127.0.0.1", port, timeout=60)
        self.cookie = ""

    def ask(self, path: str, body: str | None = None, kind: str = "application/json") -> bytes:
        """The reply, after as many tries as it takes, spaced as the page spaces them."""
        headers = {"Cookie": self.cookie, "Content-Type": kind}
        pause, deadline = 0.5, time.monotonic() + PATIENCE_SECONDS
        while time.monotonic() < deadline:
            try:
                method, sent = ("GET", None) if body is None else ("POST", body.encode())
                self.connection.request(method, path, sent, headers)
                reply = self.connection.getresponse()
                content = reply.read()
                self.cookie = reply.getheader("Set-Cookie", self.cookie).partition(";")[0]
                if reply.status < 400:
                    return content
                if reply.status < 500:
                    raise RuntimeError(f"The server refused a listener: {content!r:.300}")
            except (OSError, http.client.HTTPException):
                self.connection.close()
            time.sleep(pause * random.uniform(0.5, 1))
            pause = min(2 * pause, 4)
        raise TimeoutError("The server stopped answering.")


class Listener(Browser):
    def __init__(self, port: int, study: Study) -> None:
        super().__init__(port)
        self.home, self.labels = study.path, study.labels
        self.given: list[tuple[int, str, int]] = []
        """The position, label and confidence of each acknowledged judgement."""
        self.waits: list[tuple[float, float]] = []
        """When each answer in the test was first sent, and when it was acknowledged."""

    def step(self, action: str, **form: str) -> list[dict[str, Any]]:
        self.ask(f"{self.home}/{action}", urlencode(form), "application/x-www-form-urlencoded")
        found = re.search(rb"data-trials='(.*?)'>", self.ask(self.home))
        return list(json.loads(found[1])) if found else []

    def answer(self, trial: dict[str, Any], **replies: object) -> None:
        body = {"replies": {key: [str(value)] for key, value in replies.items()}, "plays": 1}
        if not json.loads(self.ask(f"{self.home}/answers/{trial['token']}", json.dumps(body)))[
            "saved"
        ]:
            raise RuntimeError("An answer was not saved.")

    def arrive(self) -> None:
        self.ask(self.home)
        self.step("consent", agree="yes")
        self.answer(self.step("about", gender="Prefer not to say", age="30")[0])
        self.trials = self.step("start")
        for trial in self.trials[:AHEAD]:
            self.ask(f"{self.home}/sounds/{trial['token']}")

    def listen(self, pace: float, answered: threading.Semaphore) -> None:
        time.sleep(random.uniform(0, pace))
        for index, trial in enumerate(self.trials):
            due = time.monotonic() + pace * random.uniform(0.8, 1.2)
            for ahead in self.trials[index + AHEAD :][:1]:
                self.ask(f"{self.home}/sounds/{ahead['token']}")
            time.sleep(max(due - time.monotonic(), 0))
            label, confidence, sent = (
                random.choice(self.labels),
                random.randint(1, 5),
                time.monotonic(),
            )
            if trial["form"] == "clip":
                guesses = {"guessed_gender": "Cannot tell", "guessed_age": 40}
                self.answer(trial, answer=label, confidence=confidence, **guesses)
                self.given.append((len(self.given) + 1, label, confidence))
                answered.release()
            else:
                self.answer(trial, answer=3)
            self.waits.append((sent, time.monotonic()))
        found = re.search(rb'id="pseudonym">(.*?)<', self.ask(self.home))
        self.pseudonym = found[1].decode() if found else "unfinished"


def run(
    folder: Path, count: int, clips: int, pace: float, kill: bool, server: Server | None = None
) -> dict[str, Any]:
    settings = Settings(data_dir=folder, database_url="")
    db = open_database(settings).session()
    # The demo has 10 voices. Calling each recording a speaker allows sets of 20.
    recordings = (replace(r, speaker=r.id) for r in load_corpus(DEMO_CORPUS).recordings)
    corpus = import_corpus(db, settings, Corpus(tuple(recordings), synthetic=True), "Benchmark")
    design = build_design({"template": "accent", "clips": {"per_listener": clips}})
    scoring.open_study(db, settings, study := service.create(db, settings, corpus, design))

    server, answered, outage = server or Server(folder), threading.Semaphore(0), (0.0, 0.0)
    listeners = [Listener(server.port, study) for _ in range(count)]
    server.start()
    try:
        with ThreadPoolExecutor(count) as pool:
            began = time.monotonic()
            list(pool.map(Listener.arrive, listeners))
            arrival = time.monotonic() - began
            listening = [pool.submit(listener.listen, pace, answered) for listener in listeners]
            if kill and all(
                answered.acquire(timeout=PATIENCE_SECONDS) for _ in range(count * clips // 2)
            ):
                killed = time.monotonic()
                server.kill()
                server.start()
                outage = killed, time.monotonic()
            for future in listening:
                future.result()
    finally:
        server.kill()

    given = {(one.pseudonym, *judgement) for one in listeners for judgement in one.given}
    rows, going = judgements(db, study), progress_of(db, study)
    waits = [
        1000 * (done - sent)
        for listener in listeners
        for sent, done in listener.waits
        if done < outage[0] or sent > outage[1]
    ]
    centiles = statistics.quantiles(waits, n=100, method="inclusive")
    return {
        "listeners": count,
        "finished": going.complete,
        "acknowledged": sum(len(listener.given) for listener in listeners),
        "stored": len(rows),
        "lost": len(given - {(r.listener, r.position, r.answer, r.confidence) for r in rows}),
        "duplicates": len(rows) - len({(row.listener, row.clip_id) for row in rows}),
        "p50_ms": round(centiles[49], 1),
        "p95_ms": round(centiles[94], 1),
        "p99_ms": round(centiles[98], 1),
        "widest_gap_within_a_label": max(
            (one.most or 0) - (one.fewest or 0) for one in going.labels
        ),
        "arrival_seconds": round(arrival, 1),
        "outage_seconds": round(outage[1] - outage[0], 1),
    }


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("--listeners", type=int, default=200)
    parser.add_argument("--clips", type=int, default=20, help="for each listener")
    parser.add_argument("--pace", type=float, default=1.0, help="seconds a clip")
    parser.add_argument(
        "--kill", action="store_true", help="kill the server halfway, and restart it"
    )
    parser.add_argument("--json", action="store_true")
    asked = parser.parse_args()
    with tempfile.TemporaryDirectory(prefix="isogloss-") as folder:
        found = run(Path(folder), asked.listeners, asked.clips, asked.pace, asked.kill)
    lines = "\n".join(f"{name}: {value}" for name, value in found.items())
    print(json.dumps(found, indent=2) if asked.json else lines)
    sys.exit(bool(found["lost"] or found["duplicates"]))


if __name__ == "__main__":
    main()
