"""A cache for results that grow with the corpus, which spills to disk when memory is full."""

import io
import pickle
import threading
import uuid
import weakref
from collections.abc import Callable, Hashable, Sequence
from functools import lru_cache
from pathlib import Path
from tempfile import TemporaryFile
from typing import IO, Any, Generic, TypeVar, overload

from engine.compute.device import ONE_CORE, Device

T = TypeVar("T")

MEMORY_BYTES = 600 << 20
"""The limit for all of a process's spill caches together, in the host's memory."""

_caches: "weakref.WeakSet[SpillCache[Any]]" = weakref.WeakSet()
_lock = threading.Lock()


class SpillCache(Generic[T]):
    """Values that have `nbytes`: in memory while there is room, then in a file in `folder`.

    The file has no name, so it disappears with the process. With no folder, everything stays in
    memory. Pickling sends only the cache's name, so each worker has its own cache under that name.
    """

    def __init__(self, folder: Path | None, name: str | None = None) -> None:
        self._folder, self._name = folder, name or uuid.uuid4().hex
        self._in_memory: dict[Hashable, T] = {}
        self._bytes = 0
        self._offsets: dict[Hashable, int] = {}
        self._file: IO[bytes] | None = None
        with _lock:
            _caches.add(self)

    def __reduce__(self) -> tuple[Any, ...]:
        return _on_worker, (self._folder, self._name)

    def __contains__(self, key: Hashable) -> bool:
        return key in self._in_memory or key in self._offsets

    def __getitem__(self, key: Hashable) -> T:
        if key in self._in_memory:
            return self._in_memory[key]
        with _lock:
            assert self._file is not None
            self._file.seek(self._offsets[key])
            value: T = pickle.load(self._file)
        return value

    def put(self, key: Hashable, value: Any, device: Device = ONE_CORE) -> None:
        """Given a GPU, an array stays on it while it has room, and takes none of the host's."""
        if device.has_room(value.nbytes):
            self._in_memory[key] = device.put(value)
            return
        with _lock:
            used = sum(cache._bytes for cache in _caches)
            if self._folder is None or used + value.nbytes <= MEMORY_BYTES:
                self._in_memory[key] = value
                self._bytes += value.nbytes
                return
            if self._file is None:
                self._file = TemporaryFile(dir=self._folder)  # noqa: SIM115 (closed with the cache)
                weakref.finalize(self, self._file.close)
            offset = self._file.seek(0, io.SEEK_END)
            pickle.dump(value, self._file, protocol=5)
            self._offsets[key] = offset

    __setitem__ = put


class LazySequence(Sequence[T]):
    """`fetch` of each key, called only when that item is read."""

    def __init__(self, fetch: Callable[[Any], T], keys: Sequence[Any]) -> None:
        self._fetch, self._keys = fetch, keys

    def __len__(self) -> int:
        return len(self._keys)

    @overload
    def __getitem__(self, index: int) -> T: ...
    @overload
    def __getitem__(self, index: slice) -> "LazySequence[T]": ...
    def __getitem__(self, index: int | slice) -> "T | LazySequence[T]":
        if isinstance(index, slice):
            return LazySequence(self._fetch, self._keys[index])
        return self._fetch(self._keys[index])


@lru_cache(maxsize=4)
def _on_worker(folder: Path | None, name: str) -> SpillCache[Any]:
    """A worker keeps only the caches that it used most recently."""
    return SpillCache(folder, name)
