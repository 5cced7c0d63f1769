"""Counts the calls that would cost time on a real card, however little work each one does.

launches   kernels and library calls. Views and allocations are free
transfers  copies in either direction
syncs      waits for the card: each download, and each number that Python reads
plans      cuFFT plans, of which CuPy keeps 16 for each thread
handles    cuBLAS handles, of which CuPy makes one for each thread
"""

import threading
from collections import Counter
from contextlib import contextmanager
from functools import lru_cache

_totals = Counter()
_lock = threading.Lock()
_thread = threading.local()


def count(kind, times=1):
    with _lock:
        _totals[kind] += times


@contextmanager
def counted():
    """Yields a `Counter`, which is filled on leaving."""
    calls, before = Counter(), _totals.copy()
    yield calls
    calls.update(_totals - before)


def need_plan(shape):
    if not hasattr(_thread, "plans"):
        _thread.plans = lru_cache(maxsize=16)(lambda shape: count("plans"))
    _thread.plans(shape)


def need_handle():
    if not hasattr(_thread, "handle"):
        _thread.handle = True
        count("handles")
