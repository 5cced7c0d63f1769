"""The database session of a command that works on the app's data."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from sqlalchemy.orm import Session

    from app.platform.settings import Settings


@contextmanager
def open_session() -> Iterator[tuple["Session", "Settings"]]:
    from app.platform.settings import Settings
    from app.workflows.schema import open_database

    settings = Settings()
    with open_database(settings).session() as db:
        yield db, settings
