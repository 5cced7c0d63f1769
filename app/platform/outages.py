"""What to tell people when the disk, the database or a file fails."""

import errno

from sqlalchemy.exc import DatabaseError, OperationalError


def driver_message(error: DatabaseError) -> str:
    """For the operator. Later lines of the driver's message can quote a row."""
    return str(error.orig).partition("\n")[0]


def describe_outage(error: OperationalError | OSError) -> str:
    """A sentence that holds no path, address or value, so that anyone may be shown it."""
    if isinstance(error, OSError):
        if error.errno in (errno.ENOSPC, errno.EDQUOT):
            return "The server's disk is full."
        return f"The server could not use a file ({error.strerror or type(error).__name__})."
    if any(words in str(error.orig) for words in ("disk is full", "No space left")):
        return "The database's disk is full."
    return "The database is not answering."
