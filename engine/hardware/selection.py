"""Chooses between the CPU and a GPU."""

import logging
from dataclasses import replace
from functools import cache
from importlib.util import find_spec

from engine.compute.device import Device, cpu
from engine.core.errors import IsoglossError

_MOST_GPU_THREADS = 8
"""Threads that decode audio and feed the card. Each may hold a tile on it."""
_BYTES_A_CELL = 256
"""Of free memory. A cell is four bytes, each thread makes temporary copies, and data stays too."""
_MOST_FACTORS = 2000


@cache
def choose_device(choice: str) -> Device:
    """`auto` takes a GPU if its self-test agrees with the CPU; `cuda` insists on one."""
    if choice == "cpu":
        return cpu()
    try:
        return replace(working_gpu(), gpu_required=choice == "cuda")
    except IsoglossError as error:
        if choice == "cuda":
            raise IsoglossError(
                f"The device is set to cuda, but {error} Set ISOGLOSS_DEVICE=cpu to do without."
            ) from error
        if find_spec("cupy"):
            logging.getLogger(__name__).warning("Using the CPU, because %s", error)
        return replace(cpu(), gpu_allowed=True)


def working_gpu() -> Device:
    """The current CUDA device, tested. The error's message continues a sentence."""
    if not find_spec("cupy"):
        raise IsoglossError(
            "CuPy is not installed: an NVIDIA GPU needs the cuda12 or the cuda13 extra."
        )
    from engine.hardware.selftest import failed_checks

    try:
        import cupy
        from cupy import cublas

        runtime = cupy.cuda.runtime
        name = runtime.getDeviceProperties(runtime.getDevice())["name"].decode()
        free, _ = runtime.memGetInfo()
        # Otherwise CuPy solves a stack of systems larger than 256 one by one, in Python.
        cublas.set_batched_gesv_limit(_MOST_FACTORS)
    except Exception as error:
        raise IsoglossError(f"CuPy finds no GPU that it can use ({str(error).strip()}).") from error
    threads = min(cpu().threads, _MOST_GPU_THREADS)
    tile = max(1 << 20, min(free // _BYTES_A_CELL, 1 << 27))
    device = Device("cuda", cupy, threads, tile, name, gpu_allowed=True)
    if failures := failed_checks(device):
        raise IsoglossError(f"the GPU ({name}) failed its self-test: {'; '.join(failures)}.")
    return device
