"""Plain lines of progress for a log, and the timer that keeps a display going in a slow step."""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from engine.core.time_left import Estimator, duration

_FIRST_SECONDS = 10.0
_MOST_SILENT_SECONDS = 60.0


class ProgressLines:
    """Nothing for quick work. Then a line every 10 s, slowing to one a minute."""

    def __init__(self, estimator: Estimator, write: Callable[[str], object]) -> None:
        self._estimator, self._write, self._due = estimator, write, _FIRST_SECONDS

    def write_if_due(self) -> None:
        if (status := self._estimator.status()).elapsed >= self._due:
            wait = min(max(_FIRST_SECONDS, status.elapsed / 3), _MOST_SILENT_SECONDS)
            self._due = status.elapsed + wait
            self._write("".join(c if c.isprintable() else " " for c in str(status)))

    def end(self, outcome: str) -> None:
        if self._due > _FIRST_SECONDS:
            self._write(f"{outcome} after {duration(self._estimator.status().elapsed)}")


@contextmanager
def every(seconds: float, action: Callable[[], object]) -> Iterator[None]:
    """Repeat an action on another thread, until the block ends."""
    stop = threading.Event()

    def repeat() -> None:
        while not stop.wait(seconds):
            action()

    thread = threading.Thread(target=repeat, daemon=True)
    thread.start()
    try:
        yield
    finally:
        stop.set()
        thread.join()
