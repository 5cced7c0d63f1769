"""How long a listener's entry takes, from consent to the first clip, beside an earlier revision.

    python -m benchmarks.listener_entry --against 860d8ca

An entry is ten requests to a real `isogloss serve`: consent, the questionnaire, the volume check
and Start, each with the page that follows it, and two sounds. Listeners enter one at a time, and
the revisions take turns. Each study has the template `accent`, and gives a listener 20 clips.
"""

import argparse
import tempfile
import time
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import urlsplit

import httpx
import numpy as np
import psutil
import uvloop

from benchmarks.inputs import write_corpus
from benchmarks.revisions import CHECKOUT, Revision, unpacked
from benchmarks.scripted_browser import Listener
from benchmarks.servers import Server, cpu_seconds, wait_until_idle
from tests.postgres import running_postgres

_WARM_UP = 10
_UPKEEP_SECONDS = 6
"""A server starts its report processes this soon after a study opens."""


@dataclass(frozen=True)
class Contender:
    name: str
    new_listener: Callable[[], Listener]
    processes: list[psutil.Process]
    """Its server, and its PostgreSQL if it has one."""

    def cpu_seconds(self) -> float:
        return sum(map(cpu_seconds, self.processes))


def open_study(server: Server, manifest: Path) -> Callable[[], Listener]:
    """Returns a maker of its listeners. The commands and the API are alike in every release."""
    server.run("corpus", "import", manifest, "--name", "Benchmark")
    token = max(server.run("token", "create", "benchmark").split(), key=len)
    headers, address = {"Authorization": f"Bearer {token}"}, f"{server.address}/api/v1"
    with httpx.Client(base_url=address, headers=headers, trust_env=False, timeout=60) as api:
        new = {"corpus_id": 1, "design": {"template": "accent"}}
        api.post("/studies", json=new).raise_for_status()
        study = api.post("/studies/1/open").raise_for_status().json()
        while study["status"] != "open":
            if study["job"]["state"] == "failed":
                raise RuntimeError(f"The study did not open: {study['job']}")
            time.sleep(0.2)
            study = api.get("/studies/1").json()
    home = urlsplit(study["link"]).path
    return lambda: Listener(server.port, home, study["labels"], assets=False)


async def time_entry(listener: Listener) -> float:
    await listener.load_page()
    began = time.perf_counter()
    await listener.enter()
    seconds = time.perf_counter() - began
    listener.close()
    return seconds


async def compare(contenders: list[Contender], earlier: list[int], entries: int) -> None:
    """Print the median wall time, and the mean CPU time, which also includes the consent page."""
    entered = 0
    for count in earlier:
        while entered < max(count, _WARM_UP):
            entered += 1
            for contender in contenders:
                await time_entry(contender.new_listener())
        began = np.array([x.cpu_seconds() for x in contenders])
        times = [[await time_entry(x.new_listener()) for x in contenders] for _ in range(entries)]
        cpu = (np.array([x.cpu_seconds() for x in contenders]) - began) / entries
        for measure, seconds in (("wall", np.median(times, axis=0)), ("CPU", cpu)):
            figures = [
                f"{x.name} {1000 * s:.1f} ms" for x, s in zip(contenders, seconds, strict=True)
            ]
            figures += [f"{theirs / seconds[0]:.1f} times as fast" for theirs in seconds[1:]]
            print(f"  after {entered:,} listeners, {measure}: {', '.join(figures)}", flush=True)
        entered += entries


def start(stack: ExitStack, revision: Revision, database: str, manifest: Path) -> Contender:
    folder, url, processes = Path(tempfile.mkdtemp(dir=manifest.parents[1])), "", []
    if database == "postgresql":
        postgres = stack.enter_context(running_postgres(durable=True))
        url, processes = postgres.new_database(), [postgres.process]
    server = stack.enter_context(Server(folder, url, revision=revision))
    return Contender(revision.name, open_study(server, manifest), [server.process, *processes])


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("--against", metavar="REVISION", help="a git revision to time as well")
    kinds = ["sqlite", "postgresql"]
    parser.add_argument("--database", nargs="+", choices=kinds, default=kinds)
    parser.add_argument("--recordings", type=int, default=120, help="each of which gives a clip")
    parser.add_argument(
        "--earlier", nargs="+", type=int, default=[0, 200, 2000], help="listeners in the study"
    )
    parser.add_argument("--entries", type=int, default=100, help="timed at each of those sizes")
    asked = parser.parse_args()
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="isogloss-")))
        manifest = write_corpus(folder / "corpus", asked.recordings, labels=6)
        revisions = [CHECKOUT]
        if asked.against:
            revisions.append(stack.enter_context(unpacked(asked.against)))
        for kind in asked.database:
            with ExitStack() as running:
                contenders = [start(running, revision, kind, manifest) for revision in revisions]
                time.sleep(_UPKEEP_SECONDS)
                wait_until_idle(*(process for x in contenders for process in x.processes))
                print(f"{kind}, {asked.recordings:,} recordings", flush=True)
                uvloop.run(compare(contenders, asked.earlier, asked.entries))


if __name__ == "__main__":
    main()
