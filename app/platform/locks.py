"""File locks between processes, for things that come and go, such as a job or a request."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import FileLock


@contextmanager
def temporary_lock(path: Path, *, blocking: bool) -> Iterator[None]:
    """Hold a lock whose file is deleted afterwards. Unless `blocking`, this may raise Timeout.

    On Unix the file must go while the lock is held, or two processes could come to lock different
    files of one name. Windows refuses to delete an open file, so there filelock does it later.
    """
    with FileLock(path).acquire(blocking=blocking):
        try:
            yield
        finally:
            with suppress(OSError):
                path.unlink()
