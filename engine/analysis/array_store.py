"""Where the arrays of a cached input are kept: on disk, or in memory if they may not be written."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from pathlib import Path

from engine.analysis import cache
from engine.analysis.speech import Speech
from engine.core.arrays import Arrays
from engine.core.audio import Audio


@dataclass(frozen=True)
class Entry:
    """The place of one input's arrays for one speech."""

    key: Hashable
    paths: Sequence[Path]
    """The file to write, then any others that may be read. With none, the arrays stay in memory."""
    in_memory: dict[Hashable, Arrays]

    def exists(self) -> bool:
        return self.key in self.in_memory or any(path.exists() for path in self.paths)

    def read(self) -> Arrays | None:
        on_disk = (arrays for arrays in map(cache.read, self.paths) if arrays is not None)
        return next(on_disk, self.in_memory.get(self.key))

    def write(self, arrays: Arrays) -> None:
        if self.paths:
            cache.write(self.paths[0], arrays)
        else:
            self.in_memory[self.key] = arrays


class ArrayStore:
    def __init__(self, folder: Path | None) -> None:
        self._folder = folder
        self._in_memory: dict[Hashable, Arrays] = {}

    def may_write(self, speech: Speech) -> bool:
        return self._folder is not None and not isinstance(speech.source, Audio)

    def entry(
        self, speech: Speech, name: str, cache_key: object, precisions: Sequence[str]
    ) -> Entry:
        settings = (cache_key, speech.span, *speech.alteration)
        paths = []
        if self._folder and self.may_write(speech):
            mixed = speech.rendering and speech.rendering.condition.has_babble
            folder = self._folder / cache.MIXED if mixed else self._folder
            variants = [(*settings, precision) for precision in precisions] or [settings]
            paths = [cache.locate(folder, speech.digest, name, variant) for variant in variants]
        return Entry((speech.digest, name, repr(settings)), paths, self._in_memory)
