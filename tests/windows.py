"""Windows's refusal to delete, rename or replace an open file, imitated within one process.

It imports only the standard library, so that a test can start a whole installation with it.
"""

import errno
import os
from contextlib import suppress


def refuse_open_files(set_attribute=setattr):
    """Pass `monkeypatch.setattr` to have it undone after a test."""
    for name in ("unlink", "remove", "rename", "replace"):
        set_attribute(os, name, _refusing(getattr(os, name)))


def _refusing(operation):
    def refusing(*paths, **options):
        if any(_is_open(path, options.get("dir_fd")) for path in paths):
            raise PermissionError(errno.EACCES, "[WinError 32] The file is in use", str(paths[0]))
        return operation(*paths, **options)

    return refusing


def _is_open(path, folder):
    with suppress(FileNotFoundError):
        file = os.stat(path, dir_fd=folder, follow_symlinks=False)
        for descriptor in os.listdir("/dev/fd"):  # noqa: PTH208
            with suppress(OSError):
                if os.path.samestat(file, os.fstat(int(descriptor))):
                    return True
    return False
