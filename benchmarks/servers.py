"""A real `isogloss serve` on loopback, which a benchmark starts, kills and starts again."""

import socket
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

import httpx
import psutil

from benchmarks.revisions import CHECKOUT, Revision, family
from tests.postgres import free_port

PATIENCE_SECONDS = 120
_POLL_SECONDS = 0.05
_IDLE_SHARE, _IDLE_SECONDS = 0.08, 0.2


class Server:
    def __init__(
        self,
        folder: Path,
        database_url: str = "",
        *,
        workers: int = 1,
        job_worker: bool = True,
        revision: Revision = CHECKOUT,
    ) -> None:
        """`workers` is the number of web processes. With no `database_url`, it uses SQLite."""
        self.folder, self.database_url, self.revision = folder, database_url, revision
        self.port: int = free_port()
        self.address, self.log = f"http://127.0.0.1:{self.port}", folder / "server.log"
        self._workers, self._options = workers, ["--workers", workers]
        if not job_worker:
            self._options.append("--no-worker")
        self._environment = revision.environment(folder) | {"ISOGLOSS_DATABASE_URL": database_url}

    def __enter__(self) -> "Server":
        self.start()
        return self

    def __exit__(self, *_: object) -> None:
        self.kill()

    def run(self, *arguments: object) -> str:
        """Run another command on the same data, and return what it prints."""
        command = self.revision.command(*arguments)
        return subprocess.check_output(command, env=self._environment, text=True)

    def start(self) -> None:
        command = self.revision.command("serve", "--port", self.port, *self._options)
        with self.log.open("a") as log:
            self.process = psutil.Popen(command, env=self._environment, stdout=log, stderr=log)
        self.wait_until_healthy()

    def wait_until_healthy(self) -> None:
        """Return as soon as /healthz answers 200 on a new connection."""
        deadline = time.monotonic() + PATIENCE_SECONDS
        limits = httpx.Limits(max_keepalive_connections=0)
        with httpx.Client(verify=False, trust_env=False, limits=limits) as client:
            while time.monotonic() < deadline and self.process.poll() is None:
                with suppress(httpx.TransportError):
                    if client.get(f"{self.address}/healthz").is_success:
                        return
                time.sleep(_POLL_SECONDS)
        self.kill()
        sys.exit(f"The server is not answering:\n{self.log.read_text()[-5000:]}")

    def wait_for_web_processes(self) -> None:
        """Return once each has accepted a connection, so that all are known to be serving."""
        if self._workers == 1:
            return
        self._web_processes = []
        try:
            while len(self._web_processes) < self._workers:
                self._web_processes.append(process := self._next_to_accept())
                process.suspend()  # Otherwise it may well accept every connection.
        finally:
            for process in self._web_processes:
                process.resume()

    def _next_to_accept(self) -> psutil.Process:
        deadline = time.monotonic() + PATIENCE_SECONDS
        with socket.create_connection(("127.0.0.1", self.port)) as probe:
            while time.monotonic() < deadline:
                time.sleep(_POLL_SECONDS)
                for child in self.process.children():
                    with suppress(psutil.NoSuchProcess):
                        if probe.getsockname() in [c.raddr for c in child.net_connections("tcp4")]:
                            return child
        sys.exit(f"A web process is not serving:\n{self.log.read_text()[-5000:]}")

    def crash_web_process(self) -> None:
        """Send SIGKILL to the busiest. The server replaces it, unless it is the only one."""
        if self._workers == 1:
            self.kill()
            self.start()
        else:
            max(self._web_processes, key=lambda process: process.num_fds()).kill()

    def kill(self) -> None:
        """Send SIGKILL to the server and all its children."""
        with suppress(psutil.NoSuchProcess):
            for member in family(self.process):
                with suppress(psutil.NoSuchProcess):
                    member.kill()
        self.process.wait()


def cpu_seconds(root: psutil.Process) -> float:
    """User and system time so far of a process and its children, living and dead."""
    total = 0.0
    for member in family(root):
        with suppress(psutil.NoSuchProcess):
            total += sum(member.cpu_times()[:4])
    return total


def wait_until_idle(*roots: psutil.Process) -> None:
    """Let start-up and queued jobs end, so that they are not charged to what is timed next."""
    used = -1.0
    while (now := sum(map(cpu_seconds, roots))) - used > _IDLE_SHARE * _IDLE_SECONDS:
        used = now
        time.sleep(_IDLE_SECONDS)
