"""The inputs of one size, and what the app has made of them. Each is made on first use."""

import asyncio
import shutil
import sys
import tomllib
from collections.abc import Callable
from functools import cached_property
from pathlib import Path
from tempfile import mkdtemp
from typing import Any
from urllib.parse import urlsplit

from benchmarks.inputs import write_corpus, write_tables
from benchmarks.researcher import Researcher
from benchmarks.revisions import Cost, Revision, measure
from benchmarks.scripted_browser import Listener
from benchmarks.servers import wait_until_idle

SMALL = {"recordings": 24, "seconds": 30, "judgements": 1000, "listeners": 10, "readings": 1}
RECIPE = "quick"
STUDY = """\
template = "accent"

[clips]
per_listener = 20

[quality]
attention_checks = 0
min_median_seconds = 0
max_unheard_share = 1
"""


class Workbench:
    """`scale` multiplies every size in `SMALL`. The workbenches of a run share one server."""

    def __init__(
        self, revision: Revision, folder: Path, scale: int, researcher: Callable[[], Researcher]
    ) -> None:
        self.revision, self.data_dir, self._researcher = revision, folder / "data", researcher
        self.sizes = {name: scale * size for name, size in SMALL.items()}
        self._folder = Path(mkdtemp(dir=folder))

    @property
    def researcher(self) -> Researcher:
        """The server starts when this is first asked for."""
        return self._researcher()

    def new_folder(self) -> Path:
        return Path(mkdtemp(dir=self._folder))

    def run(self, *arguments: object, data_dir: Path | None = None) -> Cost:
        """Measure a command. By default it has a new data folder, and so an empty cache."""
        return self.revision.run(*arguments, data_dir=data_dir or self.new_folder())

    def run_in_app(self, *arguments: object) -> Cost:
        """Measure a command on the server's data."""
        wait_until_idle(self.researcher.server.process)
        return self.run(*arguments, data_dir=self.data_dir)

    def run_python(self, statement: str, *arguments: object) -> Cost:
        """Measure a script, which has the arguments as `argv[1:]`, from the interpreter's start."""
        script = f"from sys import argv; import isogloss; {statement}"
        command = [sys.executable, "-P", "-c", script, *map(str, arguments)]
        return measure(command, self.revision.environment(self.new_folder()))

    def empty_cache(self) -> None:
        wait_until_idle(self.researcher.server.process)
        shutil.rmtree(self.data_dir / "cache", ignore_errors=True)

    @cached_property
    def manifest(self) -> Path:
        recordings = self.sizes["recordings"]
        return write_corpus(self.new_folder(), recordings, seconds=4, seed=recordings)

    @cached_property
    def corpus_zip(self) -> bytes:
        return self.zipped(self.manifest.parent)

    @cached_property
    def speech_file(self) -> Path:
        manifest = write_corpus(self.new_folder(), 1, seconds=self.sizes["seconds"], seed=1)
        return manifest.with_name("0.wav")

    @cached_property
    def tables(self) -> tuple[Path, Path]:
        return write_tables(self.new_folder(), self.sizes["judgements"])

    @cached_property
    def study_file(self) -> Path:
        (path := self.new_folder() / "study.toml").write_text(STUDY)
        return path

    @cached_property
    def corpus_id(self) -> int:
        return self.import_upload(self.upload_corpus())

    @cached_property
    def experiment(self) -> dict[str, Any]:
        return self.run_experiment(self.corpus_id)

    @cached_property
    def model_file(self) -> Path:
        reply = self.researcher.api.get(f"/models/{self.experiment['model_id']}/file")
        (path := self.new_folder() / "accents.model").write_bytes(reply.content)
        return path

    @cached_property
    def results_folder(self) -> Path:
        out = self.new_folder()
        self.run_in_app("evaluate", self.manifest, "--recipe", RECIPE, "--out", out)
        return out

    @cached_property
    def study(self) -> dict[str, Any]:
        """Open, scored, and taken to the end by its listeners."""
        study = self.open_study(self.create_study())
        for _ in range(self.sizes["listeners"]):
            asyncio.run(take_study(self.listener(study)))
        return study

    @cached_property
    def installation(self) -> Path:
        """A data folder that holds only the corpus and an experiment on it."""
        data_dir = self.new_folder()
        self.run("corpus", "import", self.manifest, data_dir=data_dir)
        self.run("experiment", "import", self.results_folder, data_dir=data_dir)
        return data_dir

    def listener(self, study: dict[str, Any]) -> Listener:
        link = urlsplit(study["link"])
        return Listener(link.port, link.path, study["labels"], assets=False)

    def zipped(self, folder: Path) -> bytes:
        archive = shutil.make_archive(str(self.new_folder() / "archive"), "zip", folder)
        return Path(archive).read_bytes()

    def upload_corpus(self) -> int:
        archive = {"archive": ("corpus.zip", self.corpus_zip)}
        number = self.researcher.api.post("/uploads", files=archive).json()["id"]
        return self.researcher.finished(f"/uploads/{number}")["id"]

    def import_upload(self, number: int) -> int:
        self.researcher.api.post(f"/uploads/{number}/import")
        return self.researcher.finished(f"/uploads/{number}")["corpus_id"]

    def run_experiment(self, corpus_id: int) -> dict[str, Any]:
        wanted = {"corpus_id": corpus_id, "recipe": RECIPE}
        number = self.researcher.api.post("/experiments", json=wanted).json()["id"]
        return self.researcher.finished(f"/experiments/{number}")

    def create_study(self) -> int:
        sources = {"corpus_id": self.corpus_id, "experiment_id": self.experiment["id"]}
        wanted = sources | {"design": tomllib.loads(STUDY)}
        return self.researcher.api.post("/studies", json=wanted).json()["id"]

    def open_study(self, number: int) -> dict[str, Any]:
        self.researcher.api.post(f"/studies/{number}/open")
        return self.researcher.finished(f"/studies/{number}")


async def take_study(listener: Listener) -> None:
    await listener.load_page()
    await listener.enter()
    await listener.listen(pace=0)
    listener.close()
