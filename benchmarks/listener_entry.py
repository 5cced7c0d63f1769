"""How long a listener's entry takes, from consent to the first clip, beside an earlier revision.

    python -m benchmarks.listener_entry --against 860d8ca

An entry is ten requests to a real `isogloss serve`: consent, the questionnaire, the volume check
and Start, each with the page that follows it, and two sounds. Listeners enter one at a time, and
the revisions take turns. Each study has the template `accent`, and gives a listener 20 clips.
"""

import argparse
import statistics
import tempfile
import time
from collections.abc import Callable
from contextlib import ExitStack
from pathlib import Path
from urllib.parse import urlsplit

import httpx
import uvloop

from benchmarks.inputs import write_corpus
from benchmarks.revisions import CHECKOUT, unpacked
from benchmarks.scripted_browser import Listener
from benchmarks.servers import Server, cpu_seconds
from tests.postgres import running_postgres

_WARM_UP = 10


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


async def compare(
    studies: dict[Server, Callable[[], Listener]], earlier: list[int], entries: int
) -> None:
    """Print the median wall time, and the server's CPU time, which includes the consent page."""
    entered = 0
    for count in earlier:
        for _ in range(max(count, _WARM_UP) - entered):
            entered += 1
            for new_listener in studies.values():
                await time_entry(new_listener())
        began = {server: cpu_seconds(server.process) for server in studies}
        times: dict[Server, list[float]] = {server: [] for server in studies}
        for _ in range(entries):
            for server, new_listener in studies.items():
                times[server].append(await time_entry(new_listener()))
        figures = []
        for server in studies:
            cpu = 1000 * (cpu_seconds(server.process) - began[server]) / entries
            wall = 1000 * statistics.median(times[server])
            figures.append(f"{server.revision.name} {wall:.1f} ms ({cpu:.1f} ms of CPU)")
        ours, *theirs = map(statistics.median, times.values())
        figures += [f"{seconds / ours:.1f} times as fast" for seconds in theirs]
        print(f"  after {entered:,} listeners: {', '.join(figures)}", flush=True)
        entered += entries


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
                postgres = None
                if kind == "postgresql":
                    postgres = running.enter_context(running_postgres(durable=True))
                studies = {}
                for revision in revisions:
                    url = postgres.new_database() if postgres else ""
                    data_dir = Path(tempfile.mkdtemp(dir=folder))
                    server = Server(data_dir, database_url=url, revision=revision)
                    studies[server] = open_study(running.enter_context(server), manifest)
                print(f"{kind}, {asked.recordings:,} recordings", flush=True)
                uvloop.run(compare(studies, asked.earlier, asked.entries))


if __name__ == "__main__":
    main()
