"""Inspects many recordings on all cores.

A process's threads take turns to decode. So where there are enough recordings to pay for starting
them, processes do the work.
"""

import multiprocessing
import threading
from collections.abc import Generator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import loky

from engine.core.files import file_version
from engine.corpus import inspection
from engine.corpus.check_cache import Findings
from engine.corpus.recording import Recording

_RECORDINGS_A_PROCESS, _RECORDINGS_A_TASK = 200, 16
_LONG_SECONDS = 600
_LARGE_BYTES = 16 << 20


def inspect_all(recordings: Sequence[Recording]) -> Generator[Findings, None, None]:
    """In order. Long recordings are opened one at a time, for memory."""
    cores, long_lock = loky.cpu_count(), threading.Lock()
    # Stretches of one compressed file share its decoding, which each process would repeat.
    whole_files = all(r.start is None and r.end is None for r in recordings)
    workers = min(cores, len(recordings) // _RECORDINGS_A_PROCESS) if whole_files else 0
    with ExitStack() as stack:
        processes = None
        if workers > 1 and not multiprocessing.current_process().daemon:
            processes = stack.enter_context(loky.ProcessPoolExecutor(workers))
        threads = ThreadPoolExecutor(2 * workers if processes else cores)
        stack.callback(threads.shutdown, cancel_futures=True)

        def inspect_in_turn(task: Sequence[Recording]) -> list[Findings]:
            if any(map(_may_be_long, task)):
                with long_lock:
                    return _inspect_each(task)
            return (
                processes.submit(_inspect_each, task).result() if processes else _inspect_each(task)
            )

        size = _RECORDINGS_A_TASK if processes else 1
        tasks = [recordings[first : first + size] for first in range(0, len(recordings), size)]
        for findings in threads.map(inspect_in_turn, tasks):
            yield from findings


def _inspect_each(recordings: Sequence[Recording]) -> list[Findings]:
    return list(map(inspection.inspect, recordings))


def _may_be_long(recording: Recording) -> bool:
    if recording.end is not None:
        return recording.end - (recording.start or 0) > _LONG_SECONDS
    version = file_version(recording.path)
    return version is not None and version.size > _LARGE_BYTES
