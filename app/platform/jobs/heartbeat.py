"""The worker's heartbeat: a file that it touches each time it has read its queues."""

import socket
import time
from pathlib import Path

from app.platform.settings import Settings

STALE_SECONDS = 60


def heartbeat_file(settings: Settings) -> Path:
    """Each host has its own file, since containers share the data folder."""
    return settings.locks_dir / f"worker-{socket.gethostname()}.alive"


def beat(settings: Settings) -> None:
    settings.locks_dir.mkdir(exist_ok=True)
    heartbeat_file(settings).touch()


def is_beating(settings: Settings) -> bool:
    try:
        return time.time() - heartbeat_file(settings).stat().st_mtime < STALE_SECONDS
    except FileNotFoundError:
        return False
