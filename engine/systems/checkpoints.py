"""Each mixture's last EM iteration, kept until its run ends so that an interrupted one resumes."""

import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path

from engine.analysis.cache import CHECKPOINTS, key_of
from engine.core.errors import IsoglossError
from engine.formats import model_file
from engine.gmm.em import EmState

KEPT_DAYS = 30
"""How long the checkpoints of an unfinished run are kept."""


@dataclass(frozen=True, eq=False)
class Checkpoints:
    """The repr of a `key` is hashed, so it must hold everything that the mixture depends on.

    Erasing a recording removes the folder, which another process may do at any moment.
    """

    folder: Path | None = None
    """With None, nothing is kept."""
    written: set[Path] = field(default_factory=set, init=False)

    def read(self, key: object) -> EmState | None:
        """None where the file is missing or damaged, so that the mixture is started again."""
        try:
            state = self.folder and model_file.read(self.folder / key_of(key))
        except (IsoglossError, FileNotFoundError):
            return None
        return state if isinstance(state, EmState) else None

    def write(self, key: object, state: EmState) -> None:
        if self.folder:
            self.written.add(path := self.folder / key_of(key))
            with suppress(FileNotFoundError, FileExistsError):
                model_file.write(path, state)


@contextmanager
def resumable(cache: Path | None) -> Iterator[Checkpoints]:
    """The checkpoints of one run, which are removed unless it fails."""
    checkpoints = Checkpoints(cache / CHECKPOINTS if cache else None)
    if checkpoints.folder:
        with suppress(FileNotFoundError):
            for path in checkpoints.folder.iterdir():
                if time.time() - path.stat().st_mtime > KEPT_DAYS * 86_400:
                    path.unlink()
    yield checkpoints
    for path in checkpoints.written:
        path.unlink(missing_ok=True)
