"""What to tell people when the disk, the database or a file fails."""

import errno
import re
import sys
import tempfile
from pathlib import Path

from sqlalchemy.exc import DatabaseError, OperationalError


def cause_of(error: DatabaseError) -> str:
    """For the operator. Later lines of the driver's message can quote a row."""
    return str(error.orig).partition("\n")[0]


def describe(error: OperationalError | OSError) -> str:
    """A sentence that holds no path, address or value, so that anyone may be shown it."""
    if isinstance(error, OSError):
        if error.errno in (errno.ENOSPC, errno.EDQUOT):
            return "The server's disk is full."
        return f"The server could not use a file ({error.strerror or type(error).__name__})."
    if any(words in str(error.orig) for words in ("disk is full", "No space left")):
        return "The database's disk is full."
    return "The database is not answering."


def without_paths(message: str, data_dir: Path) -> str:
    """The server's files are named from the data folder, or from wherever else they are kept."""
    places = {data_dir, Path(tempfile.gettempdir()), Path(sys.prefix), Path("~").expanduser()}
    for place in sorted(places, key=lambda place: -len(place.parts)):
        if place.name:
            message = re.sub(rf"(?<![\w/]){re.escape(str(place))}[/\\]", "", message)
    return message
