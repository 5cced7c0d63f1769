"""How long the comparison's dashboard takes with 200 listeners × 40 clips and 20 systems.

    python -m benchmarks.dashboard

It fills a temporary data folder with a study of scripted answers and scores, serves it on loopback
and opens the dashboard in Chromium. Then 60 scripted listeners take another study, while a
researcher does nothing, reloads the dashboard without pause, or downloads its zip without pause.
"""

import json
import shutil
import statistics
import tempfile
import threading
import time
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import httpx
import numpy as np
from playwright.sync_api import sync_playwright

from app.accounts import keys
from app.accounts import service as accounts
from app.platform.settings import Settings
from app.workflows.schema import open_database
from benchmarks import listeners
from benchmarks.interval_coverage import Setting, simulate
from benchmarks.servers import Server
from tests.app.comparison.scripted import store_study

_OPENINGS = 6
_SETTLING_SECONDS = 5
_MEANWHILE = {"nothing": [], "dashboard": ["", "/figures"], "zip": ["/comparison.zip"]}


def main() -> None:
    setting = Setting(labels=14, speakers=280, listeners=200, each=40, core=8, skill=2)
    evidence = simulate(setting, np.random.default_rng(0))
    systems = {f"system-{number}": evidence.systems["machine"] for number in range(20)}
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        with open_database(Settings(data_dir=folder, database_url="")).session() as db:
            study = store_study(db, replace(evidence, systems=systems, machine="system-0"))
            cookie = keys.issue(db, accounts.first(db), "cookie")
        server = Server(folder, job_worker=False)
        address = f"http://127.0.0.1:{server.port}/studies/{study.id}/comparison"
        with server:
            time.sleep(_SETTLING_SECONDS)
            first, *rest = _open(address, cookie)
        waits = {
            task: _answer_wait(server, [address + tail for tail in tails], cookie)
            for task, tails in _MEANWHILE.items()
        }
    times = {"first": first, "later": list(map(statistics.median, zip(*rest, strict=True)))}
    parts = ("matrices_and_headline_intervals", "everything")
    found = {k: dict(zip(parts, np.round(v, 2), strict=True)) for k, v in times.items()}
    print(json.dumps(found | {"answers_p95_ms": waits}))


def _open(address: str, cookie: str) -> list[tuple[float, float]]:
    times = []
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()
        page.context.add_cookies([{"name": keys.COOKIE, "value": cookie, "url": address}])
        for _ in range(_OPENINGS):
            start = time.perf_counter()
            page.goto(address)
            opened = time.perf_counter() - start
            page.wait_for_selector("#disagreements")
            times.append((opened, time.perf_counter() - start))
    return times


def _answer_wait(server: Server, fetched: list[str], cookie: str) -> float:
    done = threading.Event()

    def research() -> None:
        with httpx.Client(cookies={keys.COOKIE: cookie}, timeout=120, trust_env=False) as browser:
            while not done.wait(0.05):
                for address in fetched:
                    with suppress(httpx.TransportError):  # The server is starting, or has gone.
                        browser.get(address).raise_for_status()

    (researcher := threading.Thread(target=research)).start()
    try:
        return float(listeners.run(server, listeners.Crowd(60, clips=12))["p95_ms"])
    finally:
        done.set()
        researcher.join()


if __name__ == "__main__":
    main()
