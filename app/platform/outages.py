"""Messages for when the disk or the database fails."""

import errno
import logging
from collections.abc import Iterator
from contextlib import contextmanager

from sqlalchemy.exc import DatabaseError, OperationalError

log = logging.getLogger("isogloss")


def driver_message(error: DatabaseError) -> str:
    """The first line of the driver's message, for the operator. Later lines can quote a row."""
    return str(error.orig).partition("\n")[0]


def describe_outage(error: OperationalError | OSError) -> str:
    """A sentence with no path, address or value in it, so that it is safe to show to anyone."""
    if isinstance(error, OSError):
        if error.errno in (errno.ENOSPC, errno.EDQUOT):
            return "The server's disk is full."
        return f"The server could not use a file ({error.strerror or type(error).__name__})."
    if any(words in str(error.orig) for words in ("disk is full", "No space left")):
        return "The database's disk is full."
    return "The database is not answering."


@contextmanager
def logging_outages(consequence: str) -> Iterator[None]:
    """Log a disk or database failure instead of raising it.

    For tidying up after a commit, when an error would wrongly suggest that nothing was done.
    """
    try:
        yield
    except (OperationalError, OSError) as error:
        log.warning("%s %s", consequence, describe_outage(error))
