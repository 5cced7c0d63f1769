"""A PostgreSQL server of the tests' own, on loopback, in a folder that goes with it."""

import os
import shutil
import socket
import subprocess
import tempfile
from contextlib import contextmanager, suppress
from itertools import count
from pathlib import Path

import psutil
import pytest


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


class Postgres:
    def __init__(self, folder, durable=False):
        """Unless it is `durable`, a commit does not wait for the disk."""
        debian = sorted(map(str, Path("/usr/lib/postgresql").glob("*/bin")), reverse=True)
        self._pg_ctl = shutil.which("pg_ctl", path=os.pathsep.join([*debian, os.environ["PATH"]]))
        if not self._pg_ctl:
            pytest.skip("needs the PostgreSQL server's programs (pg_ctl)")
        self._folder, self._fsync = folder, "on" if durable else "off"
        self._user = "nobody" if os.geteuid() == 0 else None  # The server refuses to run as root.
        if self._user:
            shutil.chown(folder, self._user)
        self._numbers = count()
        self.port = free_port()
        self._control("init", "-o", "-U isogloss -A trust -E UTF8 --no-locale --no-sync")

    def start(self):
        options = f"-h 127.0.0.1 -p {self.port} -k '' -c fsync={self._fsync} -c max_connections=300"
        self._control("start", "--log", f"{self._folder}/log", "-o", options)

    @property
    def process(self):
        return psutil.Process(int(Path(self._folder, "data/postmaster.pid").read_text().split()[0]))

    def kill(self):
        """Stop with no checkpoint and no goodbye, as a crash does. `start` recovers."""
        self._control("stop", "--mode", "immediate")

    def sigkill(self):
        """Send SIGKILL to all its processes. Unlike `kill`, it tells no client anything."""
        (postmaster := self.process).suspend()  # So that it starts no child meanwhile.
        members = [*postmaster.children(), postmaster]
        for member in members:
            with suppress(psutil.NoSuchProcess):
                member.kill()
        psutil.wait_procs(members, timeout=60)

    def new_database(self, copy_of="template1"):
        """The URL of a new database: empty, or a copy of the one at a URL."""
        name = f"test{next(self._numbers)}"
        self._execute(f"CREATE DATABASE {name} TEMPLATE {copy_of.rpartition('/')[2]}")
        return f"postgresql+psycopg://isogloss@127.0.0.1:{self.port}/{name}"

    @contextmanager
    def temporary_database(self, copy_of="template1"):
        """Dropping it spares the server from writing out and vacuuming hundreds of them."""
        yield (url := self.new_database(copy_of))
        self._execute(f"DROP DATABASE {url.rpartition('/')[2]} WITH (FORCE)")

    def _execute(self, statement):
        import psycopg

        server = f"postgresql://isogloss@127.0.0.1:{self.port}/postgres"
        with psycopg.connect(server, autocommit=True) as connection:
            connection.execute(statement)

    def _control(self, *arguments):
        command = [self._pg_ctl, "--silent", "--pgdata", f"{self._folder}/data", *arguments]
        subprocess.run(command, check=True, user=self._user, cwd=self._folder)


@contextmanager
def running_postgres(durable=False):
    with tempfile.TemporaryDirectory() as folder:
        server = Postgres(folder, durable)
        server.start()
        try:
            yield server
        finally:
            server.kill()
