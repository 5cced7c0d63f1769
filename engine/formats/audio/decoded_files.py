"""Keeps compressed files decoded for a short while, for the manifest rows that share a file."""

import threading
import time
from collections.abc import Callable, Hashable
from concurrent.futures import Future

from engine.core.arrays import Array
from engine.core.errors import IsoglossError


class DecodedFileCache:
    """A thread-safe cache, bounded in bytes, that empties itself when it is left idle.

    The two latest arrays stay whatever their size. A failure is kept like a result, so a damaged
    file is not decoded again for each of its rows.
    """

    def __init__(self, *, max_bytes: int, idle_seconds: float = 30.0) -> None:
        self._max_bytes = max_bytes
        self._idle_seconds = idle_seconds
        self._entries: dict[Hashable, Future[Array | IsoglossError]] = {}
        self._lock = threading.Lock()
        self._last_used = 0.0
        self._has_timer = False

    def get(self, key: Hashable, decode: Callable[[], Array]) -> Array:
        with self._lock:
            known = self._entries.pop(key, None)
            entry = self._entries[key] = known or Future()
            self._last_used = time.monotonic()
        if known is None:
            self._fill(key, entry, decode)
        result = entry.result()
        if isinstance(result, IsoglossError):
            raise type(result)(*result.args)
        return result

    def _fill(
        self, key: Hashable, entry: Future[Array | IsoglossError], decode: Callable[[], Array]
    ) -> None:
        try:
            entry.set_result(decode())
        except IsoglossError as error:
            entry.set_result(type(error)(*error.args))  # Its traceback would pin the samples.
        except BaseException as error:
            with self._lock:
                self._entries.pop(key, None)
            entry.set_exception(error)
            raise
        with self._lock:
            sizes = {
                k: getattr(e.result(), "nbytes", 0) for k, e in self._entries.items() if e.done()
            }
            total = sum(sizes.values())
            for oldest in list(sizes)[:-2]:
                if total > self._max_bytes:
                    total -= sizes[oldest]
                    del self._entries[oldest]
            self._last_used = time.monotonic()
            if not self._has_timer:
                self._has_timer = True
                threading.Thread(target=self._empty_when_idle, daemon=True).start()

    def _empty_when_idle(self) -> None:
        while True:
            time.sleep(self._idle_seconds)
            with self._lock:
                if time.monotonic() - self._last_used >= self._idle_seconds:
                    self._entries.clear()
                    self._has_timer = False
                    return
