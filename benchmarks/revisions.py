"""Runs `isogloss` from the checkout or from an earlier revision, and measures what it costs."""

import os
import subprocess
import sys
import threading
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory, TemporaryFile

import psutil

SAMPLING_SECONDS = 0.05


@dataclass(frozen=True)
class Cost:
    wall_seconds: float
    cpu_seconds: float
    """User and system time, with that of child processes."""
    peak_bytes: int
    """The most resident memory that the process and its children held together."""


@dataclass(frozen=True)
class Revision:
    """A source tree, run with this interpreter and the libraries that it has."""

    name: str
    root: Path

    def command(self, *arguments: object) -> list[str]:
        """The command line of `isogloss ARGUMENTS`, which needs `environment`."""
        script = "from app.cli import main; main(prog_name='isogloss')"
        return [sys.executable, "-P", "-c", script, *map(str, arguments)]

    def environment(self, data_dir: Path) -> dict[str, str]:
        """This process's environment, without the settings of any real installation."""
        others = {k: v for k, v in os.environ.items() if not k.startswith("ISOGLOSS_")}
        others.pop("PYTHONDONTWRITEBYTECODE", None)  # An installed package is compiled only once.
        return others | {"PYTHONPATH": str(self.root), "ISOGLOSS_DATA_DIR": str(data_dir)}

    def run(self, *arguments: object, data_dir: Path, cwd: Path | None = None) -> Cost:
        return measure(self.command(*arguments), self.environment(data_dir), cwd)


CHECKOUT = Revision("checkout", Path(__file__).resolve().parents[1])


@contextmanager
def unpacked(revision: str) -> Iterator[Revision]:
    """A git revision in a temporary folder. Its first run also compiles it, so discard that."""
    with TemporaryDirectory(prefix="isogloss-revision-") as folder:
        archive = subprocess.check_output(["git", "archive", revision], cwd=CHECKOUT.root)
        subprocess.run(["tar", "-x", "-C", folder], input=archive, check=True)
        yield Revision(revision, Path(folder))


def family(process: psutil.Process) -> list[psutil.Process]:
    return [process, *process.children(recursive=True)]


class PeakMemory:
    """Samples a process and its children while the `with` block runs.

    The kernel's own peak would not do: it is of one process, and starts at its parent's.
    """

    def __init__(self, pid: int) -> None:
        self.bytes = 0
        self._process, self._done = psutil.Process(pid), threading.Event()
        self._sampler = threading.Thread(target=self._sample_until_done)

    def __enter__(self) -> "PeakMemory":
        self._sampler.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._done.set()
        self._sampler.join()
        self._sample()

    def _sample_until_done(self) -> None:
        while not self._done.wait(SAMPLING_SECONDS):
            self._sample()

    def _sample(self) -> None:
        with suppress(psutil.NoSuchProcess):
            held = sum(member.memory_info().rss for member in family(self._process))
            self.bytes = max(self.bytes, held)


def measure(
    command: Sequence[str], environment: Mapping[str, str], cwd: Path | None = None
) -> Cost:
    """Run a command to its end. If it fails, raise RuntimeError with the end of its output."""
    with TemporaryFile() as output:
        began = time.perf_counter()
        child = subprocess.Popen(command, env=environment, cwd=cwd, stdout=output, stderr=output)
        with PeakMemory(child.pid) as peak:
            _, status, usage = os.wait4(child.pid, 0)
            wall_seconds = time.perf_counter() - began
        child.returncode = os.waitstatus_to_exitcode(status)
        if child.returncode:
            output.seek(0)
            ending = output.read().decode(errors="replace")[-2000:]
            raise RuntimeError(f"The command exited with {child.returncode}:\n{ending}")
    return Cost(wall_seconds, usage.ru_utime + usage.ru_stime, peak.bytes)
