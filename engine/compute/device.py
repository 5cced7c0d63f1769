"""The CPU or a GPU: an array module, and a way to spread work over it."""

import os
import threading
from collections import defaultdict, deque
from collections.abc import Callable, Iterable, Iterator, Sequence, Sized
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import chain
from typing import Any, Protocol, TypeVar
from weakref import WeakKeyDictionary

import numpy as np
from threadpoolctl import ThreadpoolController

from engine.core.arrays import Array, DeviceArray
from engine.core.wording import counted

Item = TypeVar("Item")
Result = TypeVar("Result")

BATCH_SECONDS, BATCH_ITEMS = 1200.0, 256
"""Either fills a GPU's batch. Even a short recording has megabytes of statistics."""
_WORKING_BYTES_A_CELL = 64
"""What a GPU keeps free for its work, for each cell of a tile."""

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
    gpu_required: bool = False
    """Whether it is an error if such a library cannot use the card."""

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

    def has_room(self, size: int) -> bool:
        """Whether a GPU can keep this many more bytes, and still have the memory to work."""
        if self.is_cpu:
            return False
        free = self.xp.cuda.runtime.memGetInfo()[0] + self.xp.get_default_memory_pool().free_bytes()
        return bool(size + _WORKING_BYTES_A_CELL * self.tile <= free)

    def runs(self, count: int, cells: int) -> list[slice]:
        """Runs of `count` items that each fill a tile, at so many cells an item."""
        step = max(1, self.tile // cells)
        return [slice(first, first + step) for first in range(0, count, step)]

    def map_batches(
        self,
        function: Callable[[list[Item]], Iterable[Result]],
        items: Iterable[Item],
        seconds: Callable[[Item], float],
    ) -> Iterator[Result]:
        """Each item's result in order. A GPU takes a batch at a time, and a core one item."""
        if self.is_cpu:
            return self.map(lambda item: next(iter(function([item]))), items)
        return chain.from_iterable(map(function, batches(items, seconds)))

    def map(self, function: Callable[[Item], Result], items: Iterable[Item]) -> Iterator[Result]:
        """Apply `function` on the device's threads, in order. A nested call runs serially."""
        with one_blas_thread():
            single = isinstance(items, Sized) and len(items) < 2
            if single or self.free_threads == 1:
                yield from map(function, items)
                return
            pending: deque[Future[Result]] = deque()
            pool = _take_pool(self.threads)
            try:
                for item in items:
                    pending.append(pool.submit(function, item))
                    if len(pending) > 2 * self.threads:
                        yield pending.popleft().result()
                while pending:
                    yield pending.popleft().result()
            finally:
                wait([future for future in pending if not future.cancel()])
                _idle_pools[self.threads].append(pool)

    def spread(
        self, function: Callable[..., Result], items: Sequence[Any], *shared: Any
    ) -> Iterator[Result]:
        """`function(item, device, *shared)` in order: on the cluster, if any, or on the cores.

        All of it must pickle, so it may hold no device or workspace of its own.
        """
        if self.cluster and len(items) > 1:
            return self.cluster.map(function, items, *shared)
        return self.map(lambda item: function(item, self, *shared), items)


def batches(items: Iterable[Item], seconds: Callable[[Item], float]) -> Iterator[list[Item]]:
    """The items in order, in batches for a GPU."""
    batch: list[Item] = []
    total = 0.0
    for item in items:
        batch.append(item)
        total += seconds(item)
        if total >= BATCH_SECONDS or len(batch) == BATCH_ITEMS:
            yield batch
            batch, total = [], 0.0
    if batch:
        yield batch


_idle_pools: dict[int, list[ThreadPoolExecutor]] = defaultdict(list)
"""By their number of threads. Threads are reused, since each has its own cuBLAS handle and cuFFT
plans. A pool serves one `map` at a time, so that no caller waits behind another's tasks."""
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_idle_pools.clear)


def _take_pool(threads: int) -> ThreadPoolExecutor:
    try:
        return _idle_pools[threads].pop()
    except IndexError:
        return ThreadPoolExecutor(
            threads, initializer=setattr, initargs=(_thread_state, "in_pool", True)
        )


_layouts: WeakKeyDictionary[Any, tuple[threading.Lock, dict[Device, Any]]] = WeakKeyDictionary()


def once_per_device(model: object, device: Device, lay_out: Callable[[], Result]) -> Result:
    """A model's layout for a device. One thread makes it, and it is freed with the model."""
    lock, layouts = _layouts.setdefault(model, (threading.Lock(), {}))
    with lock:
        if device not in layouts:
            layouts[device] = lay_out()
        layout: Result = layouts[device]
    return layout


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
