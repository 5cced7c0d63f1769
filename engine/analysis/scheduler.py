"""The inputs that systems declare, and the scheduler that computes each of them once.

The scheduler alone decides where a value is kept:

                   small               large
    Input          memory              memory, then a spill file
    CachedInput    memory and cache    cache

Whatever is computed from audio sent to be classified, or from a study's clip, stays in memory.

On a CPU each core takes a recording. What a GPU computes, it is given in batches.
"""

import threading
from abc import ABC, abstractmethod
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import partial
from typing import Any, ClassVar, Generic, TypeAlias, TypeVar
from weakref import WeakValueDictionary

from engine.analysis.array_store import ArrayStore, Entry
from engine.analysis.decoder import Decoder
from engine.analysis.speech import Speech
from engine.analysis.value_store import ValueStore
from engine.compute.device import BATCH_SECONDS, ONE_CORE, Device, batches
from engine.compute.runtime import Runtime
from engine.compute.spill import LazySequence, SpillCache
from engine.core.arrays import Arrays
from engine.core.audio import Audio
from engine.core.grouping import group_pairs
from engine.core.progress import Progress, no_progress
from engine.formats.audio.decoding import resample

T = TypeVar("T")
_Values: TypeAlias = dict[Speech, T] | SpillCache[T]
_Group: TypeAlias = list[Speech]
"""A recording and its cuts, which share one decoding."""
Request: TypeAlias = "tuple[BatchedInput[Any] | BatchedCachedInput[Any], Speech]"

_LONG_SECONDS = 600
_ONE_CORE_NO_CACHE = Runtime(ONE_CORE)


class Input(ABC, Generic[T]):
    """A value of type T that is computed from one speech. Subclasses are frozen dataclasses.

    The fields hold all else that the value depends on, and must pickle, to reach a worker.
    """

    large: ClassVar[bool] = False
    """Whether a corpus's values may not fit in memory. Unless cached, they need `nbytes`."""

    @property
    def slow_step(self) -> str:
        """What the progress bar says while a slow input is computed. Empty for a quick one."""
        return ""

    def batched(self, speech: Speech, device: Device) -> Sequence[Request]:
        """What `compute` will read that this device computes faster for many speeches at once."""
        return ()

    @abstractmethod
    def compute(self, speech: Speech, scheduler: "Scheduler") -> T:
        """Only the scheduler calls this. It may ask the scheduler for audio and other inputs."""


class BatchedInput(Input[T]):
    """An input that a GPU computes for many speeches at once. A CPU's batches hold one."""

    def batched(self, speech: Speech, device: Device) -> Sequence[Request]:
        return () if device.is_cpu else [(self, speech)]

    @abstractmethod
    def compute_batch(self, speech: Sequence[Speech], scheduler: "Scheduler") -> Iterable[T]: ...

    def compute(self, speech: Speech, scheduler: "Scheduler") -> T:
        (value,) = self.compute_batch([speech], scheduler)
        return value


class CachedInput(Input[T]):
    """An input that is worth keeping from one run to the next, as named arrays."""

    large: ClassVar[bool] = True

    @property
    @abstractmethod
    def name(self) -> str:
        """The first part of its files' names."""

    @abstractmethod
    def cache_key(self) -> object:
        """Its repr must hold everything but the audio that the arrays depend on, and a version."""

    def precisions(self, device: Device) -> Sequence[str]:
        """The number type that this device computes in, then any others that it may read.

        Empty where all devices give the same arrays.
        """
        return ()

    @abstractmethod
    def arrays(self, speech: Speech, scheduler: "Scheduler") -> Arrays: ...

    @abstractmethod
    def unpack(self, arrays: Arrays) -> T: ...

    def compute(self, speech: Speech, scheduler: "Scheduler") -> T:
        return self.unpack(scheduler._cached_arrays(self, speech))


class BatchedCachedInput(CachedInput[T]):
    """A cached input whose arrays a GPU computes for many speeches at once."""

    def batched(self, speech: Speech, device: Device) -> Sequence[Request]:
        return () if device.is_cpu else [(self, speech)]

    @abstractmethod
    def arrays_of_each(self, speech: Sequence[Speech], scheduler: "Scheduler") -> list[Arrays]: ...

    def arrays(self, speech: Speech, scheduler: "Scheduler") -> Arrays:
        return self.arrays_of_each([speech], scheduler)[0]


class Scheduler:
    """Computes inputs on the runtime's cores, GPU or cluster. Any thread may call it."""

    def __init__(self, runtime: Runtime = _ONE_CORE_NO_CACHE) -> None:
        self.runtime, self.device = runtime, runtime.device
        self._in_memory, self._spilling = ValueStore(), ValueStore()
        self._arrays = ArrayStore(runtime.cache)
        self._in_use: WeakValueDictionary[Hashable, Any] = WeakValueDictionary()
        """Locks and decoded recordings. Each lasts while some computation holds it."""
        self._lock = threading.Lock()

    def __reduce__(self) -> tuple[Any, ...]:
        """A worker gets an empty scheduler with the same cache, and calls `on` with its device."""
        return Scheduler, (Runtime(ONE_CORE, self.runtime.cache),)

    def on(self, device: Device) -> "Scheduler":
        return self if device is self.device else Scheduler(Runtime(device, self.runtime.cache))

    def fork(self) -> "Scheduler":
        """A scheduler that shares only the cached inputs, so its other values are freed with it."""
        fork = Scheduler(self.runtime)
        fork._arrays = self._arrays
        return fork

    def audio(self, speech: Speech, rate: int | None = None) -> Audio:
        """The speech's samples, by default at its file's rate."""
        audio = self._decoder(speech).audio()
        if speech.span:
            audio = audio.cut(*speech.span)
        return resample(audio, rate or audio.rate)

    def get(self, wanted: Input[T], speech: Speech) -> T:
        if (values := self._values_of(wanted, speech)) is None:
            return wanted.compute(speech, self)
        if speech not in values:
            with self._computing((id(values), speech), speech):
                if speech not in values:
                    values[speech] = wanted.compute(speech, self)
        return values[speech]

    def get_batch(self, wanted: Input[T], speech: Sequence[Speech]) -> list[T]:
        """The values of one batch, which are all held in memory."""
        self._compute_requests(self._requests([wanted], speech))
        return list(self.device.map(partial(self.get, wanted), speech))

    def has(self, wanted: Input[Any], speech: Speech) -> bool:
        """Whether this scheduler has already computed the value, and kept it."""
        return speech in (self._values_of(wanted, speech) or ())

    def map(self, wanted: Input[T], speech: Sequence[Speech]) -> Sequence[T]:
        """The value for each speech, from all cores. Large ones are read only when indexed."""
        missing = [item for item in speech if not self.has(wanted, item)]
        if wanted.large and self.device.cluster:
            self.precompute([wanted], missing)
        else:
            self._compute_requests(self._requests([wanted], missing))
            for _ in self.device.map(partial(self.get, wanted), missing):
                pass
        values = LazySequence(partial(self.get, wanted), speech)
        return values if wanted.large else list(values)

    def map_batches(
        self, function: Callable[[list[Speech]], Iterable[T]], speech: Sequence[Speech]
    ) -> list[T]:
        """Values that are not kept, from a function that takes one of the device's batches."""
        return list(self.device.map_batches(function, speech, _seconds))

    def precompute(
        self,
        inputs: Sequence[Input[Any]],
        speech: Sequence[Speech],
        progress: Progress = no_progress,
    ) -> None:
        """Compute every input of every speech, decoding a recording once for it and its cuts."""
        groups = list(group_pairs((_audio_key(item), item) for item in speech if inputs).values())
        if self.device.cluster and len(groups) > 1 and all(map(self._arrays.may_write, speech)):
            finished = self._on_cluster(inputs, groups)
        else:
            finished = self._in_batches(inputs, groups)
        steps = ", ".join(dict.fromkeys(wanted.slow_step for wanted in inputs if wanted.slow_step))
        for done, _ in enumerate(finished, 1):
            progress(steps.capitalize() or "Extracting features", done / len(groups))

    def _on_cluster(self, inputs: Sequence[Input[Any]], groups: list[_Group]) -> Iterator[None]:
        results = self.device.spread(_on_worker, groups, self, inputs)
        for group, rows in zip(groups, results, strict=True):
            for wanted, row in zip(inputs, rows, strict=True):
                for item, value in zip(group, row, strict=False):
                    self._keep(wanted, item, value)
            yield

    def _in_batches(self, inputs: Sequence[Input[Any]], groups: list[_Group]) -> Iterator[None]:
        """Compute the batched inputs of some recordings, and then the rest of theirs."""
        block: list[_Group] = []
        requests: list[Request] = []
        seconds = 0.0
        for group in groups:
            block.append(group)
            requests += (needed := self._requests(inputs, group))
            seconds += group[0].seconds if needed else 0
            if seconds >= BATCH_SECONDS or group is groups[-1]:
                _decoded_until_next = [self._decoder(item) for _, item in requests]
                self._compute_requests(requests)
                yield from self._on_cores(inputs, block)
                block, requests, seconds, _decoded_until_next = [], [], 0.0, []

    def _requests(self, inputs: Sequence[Input[Any]], speech: Sequence[Speech]) -> list[Request]:
        """What these inputs need that is computed in batches, and has not been yet."""
        return [
            request
            for wanted in inputs
            for item in speech
            for request in wanted.batched(item, self.device)
            if not (self.has(wanted, item) or self._is_stored(*request))
        ]

    def _is_stored(self, wanted: Input[Any], speech: Speech) -> bool:
        if isinstance(wanted, CachedInput):
            return self._entry(wanted, speech).exists()
        return self.has(wanted, speech)

    def _compute_requests(self, requests: Sequence[Request]) -> None:
        for wanted, speech in group_pairs(dict.fromkeys(requests)).items():
            for batch in batches(speech, _seconds):
                _decoded_until_next = [self._decoder(item) for item in batch]
                if isinstance(wanted, CachedInput):
                    for item, arrays in zip(batch, wanted.arrays_of_each(batch, self), strict=True):
                        self._entry(wanted, item).write(arrays)
                else:
                    for item, value in zip(batch, wanted.compute_batch(batch, self), strict=True):
                        self._keep(wanted, item, value)

    def _keep(self, wanted: Input[T], speech: Speech, value: T) -> None:
        if (values := self._values_of(wanted, speech)) is not None:
            values[speech] = value

    def _on_cores(self, inputs: Sequence[Input[Any]], groups: list[_Group]) -> Iterator[None]:
        # To spare memory, a long recording's features are extracted alone, in pieces on all cores.
        slow = sum(bool(wanted.slow_step) for wanted in inputs)
        long = [group for group in groups if group[0].seconds > _LONG_SECONDS and not slow]
        short = [group for group in groups if group[0].seconds <= _LONG_SECONDS or slow]
        # One recording would leave cores idle, so its slow inputs are computed side by side.
        side_by_side = len(groups) == 1 and slow > 1 and self.device.threads > 1
        yield from self.device.map(partial(self._compute_group, inputs, side_by_side), short)
        yield from map(partial(self._compute_group, inputs, False), long)

    def _compute_group(self, inputs: Sequence[Input[Any]], threaded: bool, group: _Group) -> None:
        def compute(wanted: Input[Any]) -> None:
            for item in group:
                self.get(wanted, item)

        _decoded_until_return = self._decoder(group[0])
        # Each input has a thread, since most only wait for what another is computing.
        with ThreadPoolExecutor(len(inputs)) as threads:
            list((threads.map if threaded else map)(compute, inputs))

    def _values_of(self, wanted: Input[T], speech: Speech) -> _Values[T] | None:
        """Where an input's value is kept. None if it is read from the cache each time."""
        if _only_in_cache(wanted):
            return None
        if wanted.large and self._arrays.may_write(speech):
            return self._spilling.get([wanted], partial(SpillCache, self.runtime.cache))
        return self._in_memory.get([wanted], dict[Speech, T])

    def _entry(self, wanted: CachedInput[Any], speech: Speech) -> Entry:
        precisions = wanted.precisions(self.device) if self._arrays.may_write(speech) else ()
        return self._arrays.entry(speech, wanted.name, wanted.cache_key(), precisions)

    def _cached_arrays(self, wanted: CachedInput[Any], speech: Speech) -> Arrays:
        entry = self._entry(wanted, speech)
        with self._computing(entry.key, speech):
            if (arrays := entry.read()) is None:
                entry.write(arrays := wanted.arrays(speech, self))
            return arrays

    @contextmanager
    def _computing(self, key: Hashable, speech: Speech) -> Iterator[None]:
        """Make other threads wait for a value, and keep the audio decoded until it is done."""
        _decoded_until_exit = self._decoder(speech)
        with self._shared(key, threading.Lock):
            yield

    def _decoder(self, speech: Speech) -> Decoder:
        return self._shared(_audio_key(speech), partial(Decoder, speech))

    def _shared(self, key: Hashable, create: Callable[[], T]) -> T:
        with self._lock:
            shared: T = self._in_use.setdefault(key, create())
        return shared


def _seconds(speech: Speech) -> float:
    return speech.seconds


def _audio_key(speech: Speech) -> Hashable:
    return speech.digest, speech.alteration


def _only_in_cache(wanted: Input[Any]) -> bool:
    return wanted.large and isinstance(wanted, CachedInput)


def _on_worker(
    group: _Group, device: Device, scheduler: Scheduler, inputs: Sequence[Input[Any]]
) -> list[list[Any]]:
    """For each input, the group's values, unless the caller will read them from the cache."""
    scheduler = scheduler.on(device)
    scheduler.precompute(inputs, group)
    return [[] if _only_in_cache(i) else list(scheduler.map(i, group)) for i in inputs]
