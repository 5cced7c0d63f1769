"""The CPU or a GPU: an array module, and a way to spread work over it."""

import os
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence, Sized
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, Protocol, TypeVar

import numpy as np
from threadpoolctl import ThreadpoolController

from engine.core.arrays import Array, DeviceArray
from engine.core.wording import counted

Item = TypeVar("Item")
Result = TypeVar("Result")

_thread_state = threading.local()


class Cluster(Protocol):
    def map(
        self, function: Callable[..., Result], items: Sequence[Any], *shared: Any
    ) -> Iterator[Result]:
        """`function(item, device, *shared)` in order, each on a worker with its own device."""


@dataclass(frozen=True)
class Device:
    name: str
    xp: Any
    """NumPy or CuPy."""
    threads: int = 1
    tile: int = 1 << 19
    """The most frames × components that are held at once: on a CPU, what fits its cache."""
    card: str = ""
    gpu_allowed: bool = False
    """Whether a library with its own GPU support, such as PyTorch, may take one."""
    cluster: Cluster | None = None

    def __str__(self) -> str:
        cores = counted(self.threads, "core")
        local = f"the CPU ({cores})" if self.is_cpu else f"the GPU ({self.card})"
        return f"{local} and {self.cluster}" if self.cluster else local

    @property
    def is_cpu(self) -> bool:
        return self.xp is np

    @property
    def free_threads(self) -> int:
        """How many threads the caller may use: inside `map`, only its own."""
        return 1 if hasattr(_thread_state, "in_pool") else self.threads

    def put(self, array: Array) -> DeviceArray:
        return self.xp.asarray(array)

    def get(self, array: DeviceArray) -> Array:
        return np.asarray(array if self.is_cpu else self.xp.asnumpy(array))

    def map(self, function: Callable[[Item], Result], items: Iterable[Item]) -> Iterator[Result]:
        """Apply `function` on the device's threads, in order. A nested call runs serially."""
        with one_blas_thread():
            single = isinstance(items, Sized) and len(items) < 2
            if single or self.free_threads == 1:
                yield from map(function, items)
                return
            pending: deque[Future[Result]] = deque()
            pool = ThreadPoolExecutor(
                self.threads, initializer=setattr, initargs=(_thread_state, "in_pool", True)
            )
            try:
                for item in items:
                    pending.append(pool.submit(function, item))
                    if len(pending) > 2 * self.threads:
                        yield pending.popleft().result()
                while pending:
                    yield pending.popleft().result()
            finally:
                pool.shutdown(cancel_futures=True)

    def spread(
        self, function: Callable[..., Result], items: Sequence[Any], *shared: Any
    ) -> Iterator[Result]:
        """`function(item, device, *shared)` in order: on the cluster, if any, or on the cores.

        All of it must pickle, so it may hold no device or workspace of its own.
        """
        if self.cluster and len(items) > 1:
            return self.cluster.map(function, items, *shared)
        return self.map(lambda item: function(item, self, *shared), items)


class ByDevice(dict[Device, Result]):
    """A cache with an entry for each device. It is emptied when pickled for another process."""

    def __reduce__(self) -> tuple[Any, ...]:
        return ByDevice, ()


ONE_CORE = Device("cpu", np)


def cpu(threads: int | None = None) -> Device:
    usable = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return Device("cpu", np, threads or usable or 1)


class _BlasLimit:
    """BLAS's thread limit applies to the whole process, so the last user to exit restores it."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._users = 0
        self._controller: Any = None
        self._limiter: Any = None

    @contextmanager
    def __call__(self) -> Iterator[None]:
        with self._lock:
            if not self._users:
                import scipy.linalg  # noqa: F401 (SciPy's own BLAS must be loaded to be found)

                self._controller = self._controller or ThreadpoolController()
                self._limiter = self._controller.limit(limits=1, user_api="blas")
            self._users += 1
        try:
            yield
        finally:
            with self._lock:
                self._users -= 1
                if not self._users:
                    self._limiter.restore_original_limits()


one_blas_thread = _BlasLimit()
"""Stops BLAS's threads competing with ours, and its rounding depending on the number of cores."""
