"""Writing and removing files in folders that other processes are using."""

import errno
import os
import secrets
import shutil
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

_PAUSES_SECONDS = (0.01, 0.03, 0.1, 0.3, 1.0)


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """A temporary path to write to, which atomically replaces `path` on success."""
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".{secrets.token_hex(8)}.partial")
    try:
        yield partial
        _once_closed(lambda: partial.replace(path))
    finally:
        partial.unlink(missing_ok=True)


def write_durably(path: Path, data: bytes) -> None:
    """After a power cut the file holds all of `data`, or else what it held before."""
    with replacing(path) as partial:
        partial.write_bytes(data)
        sync(partial)
    sync(path.parent)


def sync(path: Path) -> None:
    """Flush a file, or a folder's entries, to the disk."""
    is_folder = path.is_dir()
    if is_folder and os.name == "nt":  # Windows cannot open a folder.
        return
    descriptor = os.open(path, os.O_RDONLY if is_folder else os.O_RDWR)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


def read_if_present(path: Path) -> bytes | None:
    """None if the file is missing or unreadable for good. A temporary error is raised."""
    try:
        return path.read_bytes()
    except OSError as error:
        if error.errno in (errno.ENOENT, errno.ENOTDIR, errno.EISDIR, errno.EIO):
            return None
        raise


def remove_tree(folder: Path) -> None:
    """Remove a folder, even while another process removes it too, or adds a last file to it."""
    while folder.exists():
        try:
            _once_closed(lambda: shutil.rmtree(folder))
        except OSError as error:
            if error.errno not in (errno.ENOENT, errno.ENOTEMPTY):
                raise


def _once_closed(change: Callable[[], object]) -> object:
    """Windows refuses to replace or delete an open file, so give its reader a moment to finish."""
    for pause in _PAUSES_SECONDS:
        try:
            return change()
        except PermissionError:
            time.sleep(pause)
    return change()


class FileVersion(NamedTuple):
    size: int
    inode: int
    modified_ns: int
    changed_ns: int
    """Except on Windows, it moves even if a program sets the time of modification back."""


def file_version(path: Path) -> FileVersion | None:
    """For a cache's key: it changes when the file is written or replaced. None if it is missing."""
    try:
        status = path.stat()
    except OSError:
        return None
    return FileVersion(status.st_size, status.st_ino, status.st_mtime_ns, status.st_ctime_ns)
