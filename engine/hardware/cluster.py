"""Runs work on Dask workers, which must see the audio and the cache at the same paths."""

import logging
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cache, partial
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path
from tempfile import NamedTemporaryFile
from typing import Any, TypeVar

from engine.compute.device import Device, one_blas_thread
from engine.compute.runtime import Runtime
from engine.core.errors import IsoglossError
from engine.core.wording import counted
from engine.hardware.selection import choose_device
from engine.hardware.settings import EngineSettings

T = TypeVar("T")

ANSWER_SECONDS = JOIN_SECONDS = 10.0
"""The waits for the scheduler to answer, and then for a worker to join it."""
_AHEAD = 4
"""Tasks in flight for each of the workers' threads, which bounds the results that wait."""


@dataclass(frozen=True, eq=False)
class DaskCluster:
    client: Any
    description: str

    def __str__(self) -> str:
        return self.description

    def map(self, function: Callable[..., T], items: Sequence[Any], *shared: Any) -> Iterator[T]:
        """Item i goes to the same worker in every call if it can, so that its data stays loaded.

        Nothing is scattered, so the scheduler can run again whatever a dead worker lost.
        """
        from distributed import KilledWorker
        from distributed.client import ClosedClientError, FutureCancelledError
        from distributed.comm.core import CommClosedError

        pending: deque[Any] = deque()
        try:
            while not (workers := self.client.nthreads()):
                self.client.wait_for_workers(1)
            addresses, most_pending = sorted(workers), _AHEAD * sum(workers.values())
            common = self.client.submit(partial(tuple, shared), pure=False)
            for index, item in enumerate(items):
                place = {"workers": addresses[index % len(addresses)], "allow_other_workers": True}
                task = partial(_run, function, item)
                pending.append(self.client.submit(task, common, pure=False, **place))
                if len(pending) > most_pending:
                    yield pending.popleft().result()
            while pending:
                yield pending.popleft().result()
        except KilledWorker as error:
            raise IsoglossError(
                f"Several workers died running one task. They may have too little memory. {error}"
            ) from error
        except (FutureCancelledError, ClosedClientError, CommClosedError) as error:
            raise IsoglossError(
                "The scheduler was lost. Run the command again, and it resumes from the cache."
            ) from error


@contextmanager
def on_cluster(runtime: Runtime, address: str | None) -> Iterator[Runtime]:
    """The runtime with the workers of the scheduler at `address`, or as it is without one."""
    if address is None:
        yield runtime
        return
    if not address.strip():
        raise IsoglossError("--scheduler is blank. Give an address, such as tcp://HOST:8786.")
    if not find_spec("distributed"):
        raise IsoglossError("--scheduler needs Dask. Install Isogloss with its cluster extra.")
    assert runtime.cache is not None
    with _quiet_client_log(), _connect(address.strip()) as client:
        devices = _check_workers(client, runtime.cache)
        description = counted(len(devices), "Dask worker")
        cluster = DaskCluster(client, f"{description} ({', '.join(sorted(set(devices)))})")
        yield replace(runtime, device=replace(runtime.device, cluster=cluster))


@contextmanager
def _quiet_client_log() -> Iterator[None]:
    """Whatever the client would log with a traceback also reaches us as an error."""
    logger = logging.getLogger("distributed.client")
    level = logger.level
    logger.setLevel(logging.CRITICAL)
    try:
        yield
    finally:
        logger.setLevel(level)


def _connect(address: str) -> Any:
    from distributed.comm.addressing import resolve_address

    try:
        resolve_address(address)  # A client that is given a malformed address cannot be closed.
        client_class = import_module("distributed").Client
        return client_class(address, timeout=ANSWER_SECONDS, set_as_default=False)
    except (OSError, TypeError, ValueError) as error:
        raise IsoglossError(f"No Dask scheduler answers at {address!r}: {error}") from error


def _check_workers(client: Any, folder: Path) -> list[str]:
    """Each worker's device. Raises if a worker lacks Isogloss or cannot see the cache."""
    try:
        client.wait_for_workers(1, timeout=JOIN_SECONDS)
    except TimeoutError as error:
        raise IsoglossError(
            f"The scheduler has no workers. Start some with: dask worker {client.scheduler.address}"
        ) from error
    # A lambda travels by value, so it also runs on a worker that lacks Isogloss.
    if not_installed := [
        w for w, installed in client.run(lambda: bool(find_spec("engine"))).items() if not installed
    ]:
        raise IsoglossError(f"Isogloss is not installed on the worker {not_installed[0]}.")
    folder.mkdir(parents=True, exist_ok=True)
    with NamedTemporaryFile(dir=folder, prefix=".") as marker:
        checks = {
            worker: client.submit(_describe_worker, Path(marker.name), workers=[worker], pure=False)
            for worker in client.nthreads()
        }
        devices = []
        for worker, check in checks.items():
            try:
                devices.append(check.result())
            except IsoglossError as error:
                raise IsoglossError(f"Worker {worker}: {error}") from error
    return devices


def _describe_worker(marker: Path) -> str:
    if not marker.exists():
        raise IsoglossError(
            f"it cannot see {marker.parent}. Put ISOGLOSS_DATA_DIR and the audio on a file system "
            "that every machine mounts at the same path."
        )
    return _device().card or "CPU"


@cache
def _device() -> Device:
    """The device that the worker's own ISOGLOSS_DEVICE names, on one thread: Dask runs several."""
    return replace(choose_device(EngineSettings().device), threads=1)


def _run(function: Callable[..., T], item: Any, shared: tuple[Any, ...]) -> T:
    with one_blas_thread():
        return function(item, _device(), *shared)
