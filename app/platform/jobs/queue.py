"""The huey queues, one for each lane, so that a short job never waits behind an experiment."""

from collections.abc import Callable
from typing import Any

from huey import PostgresHuey, SqliteHuey
from sqlalchemy import make_url

from app.platform.jobs.orm import Lane
from app.platform.settings import Settings

_STORED_MODULE = "app.jobs.queue"
"""huey stores a task's module in each queued message, so this name must never change."""


class JobQueue:
    """Carries jobs' numbers. Only a worker gives `perform`."""

    def __init__(
        self, settings: Settings, lane: Lane, perform: Callable[[int], None] = lambda number: None
    ) -> None:
        url = make_url(settings.database_url)
        self.huey: Any
        if url.get_backend_name() == "sqlite":
            self.huey = SqliteHuey(
                lane, filename=str(settings.data_dir / "queue.db"), results=False
            )
        else:
            address = url.set(drivername="postgresql").render_as_string(hide_password=False)
            self.huey = PostgresHuey(lane, dsn=address, results=False)

        def run_job(number: int) -> None:
            perform(number)

        self.send: Callable[[int], object] = self.huey.task(__module__=_STORED_MODULE)(run_job)
