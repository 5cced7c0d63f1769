"""Runs the web application on a port."""

import errno
import signal
import socket
import sys
from contextlib import nullcontext, suppress

import uvicorn
from uvicorn.supervisors import Multiprocess

from app.platform import logs
from app.platform.settings import Settings
from app.workflows.worker import supervised_worker
from engine.core.errors import IsoglossError

_OPEN_FILES = 10_240
"""The most that macOS allows."""


def bind_port(host: str, port: int) -> socket.socket:
    """Bind the port before any slow start-up work. Early connections wait for the server."""
    try:
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        listening = socket.create_server((host, port), family=family, backlog=2048)
    except OSError as error:
        if error.errno == errno.EADDRINUSE:
            raise IsoglossError(
                f"Port {port} is in use. Stop what is using it, or choose another with --port."
            ) from None
        raise IsoglossError(f"Cannot listen on {host}, port {port}: {error.strerror}") from None
    listening.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listening


def site_of(listening: socket.socket, settings: Settings) -> str:
    host, port = listening.getsockname()[:2]
    host = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(host, host)
    return settings.public_url or f"http://{f'[{host}]' if ':' in host else host}:{port}"


def allow_many_connections() -> None:
    """Each listener keeps a connection open, and systems often allow only 256 or 1,024 at first."""
    if sys.platform != "win32":
        import resource

        soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
        resource.setrlimit(resource.RLIMIT_NOFILE, (max(soft, min(hard, _OPEN_FILES)), hard))


class Supervisor(Multiprocess):
    """Replaces a dead web process at once, even if it died during a health check."""

    def keep_subprocess_alive(self) -> None:
        for process in self.processes:
            # While this end is open here too, a dead process's pipe is silent and not closed.
            process.child_conn.close()
        super().keep_subprocess_alive()


def serve(
    listening: socket.socket,
    settings: Settings,
    *,
    worker: bool = True,
    processes: int = 1,
    log_requests: bool = False,
) -> None:
    """Serve until Ctrl-C or SIGTERM. Each web process reads its settings from the environment."""
    config = uvicorn.Config(
        "app.server.application:create_app",
        factory=True,
        workers=processes,
        log_config=logs.configuration(requests=log_requests),
        access_log=False,  # It would hold IP addresses, sign-in links and participants' ids.
        server_header=False,
        ws="none",
        timeout_keep_alive=75,  # Longer than a proxy keeps an idle connection for reuse.
        timeout_graceful_shutdown=10,
        timeout_worker_healthcheck=60,
    )
    allow_many_connections()
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(0))
    with suppress(KeyboardInterrupt), supervised_worker(settings) if worker else nullcontext():
        if processes > 1:
            Supervisor(config, sockets=[listening]).run()
        else:
            uvicorn.Server(config).run([listening])
