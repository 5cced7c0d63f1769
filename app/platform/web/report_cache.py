"""Keeps the reports that were last drawn from stored files, so that a later view draws nothing.

The cache is in one web process's memory, so it cannot outlast the code that filled it. It holds
what is the same for every researcher, never a whole page.
"""

from collections import OrderedDict
from collections.abc import Awaitable, Callable, Hashable
from pathlib import Path
from typing import NamedTuple

from engine.core.files import FileVersion, file_version

MAX_CHARACTERS = 32 * 2**20


class _Key(NamedTuple):
    source: Path
    version: FileVersion | None
    request: Hashable


class ReportCache:
    """Use it only from the event loop."""

    def __init__(self) -> None:
        self._reports: OrderedDict[_Key, str] = OrderedDict()

    async def get(self, source: Path, request: Hashable, draw: Callable[[], Awaitable[str]]) -> str:
        """`request` must hold all that `draw` depends on, other than the file `source`."""
        key = _Key(source, file_version(source), request)
        report = self._reports[key] if key in self._reports else await draw()
        self._reports[key] = report
        self._reports.move_to_end(key)
        while sum(map(len, self._reports.values())) > MAX_CHARACTERS:
            self._reports.popitem(last=False)
        return report

    def forget_outdated(self) -> None:
        """Drop the reports whose file has changed or gone, as it does in an erasure."""
        for key in list(self._reports):
            if key.version is None or key.version != file_version(key.source):
                del self._reports[key]
