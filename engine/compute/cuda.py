"""Launching hand-written CUDA kernels.

CuPy's `RawKernel` passes on whatever bytes it is given. Each argument is checked against the
kernel's signature first, so that a wrong type or a strided view is an error and not a wrong answer.
"""

import re
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from engine.compute.device import Device

BLOCK = 128
"""The threads in a block. Kernels see it as a macro."""

_TYPES = {"float": np.float32, "double": np.float64, "int": np.int32, "long long": np.int64}


def source_of(path: Path) -> str:
    return f"#define BLOCK {BLOCK}\n" + path.read_text(encoding="utf-8")


def launch(device: Device, path: Path, name: str, threads: int, *arguments: Any) -> None:
    """Run a kernel of a `.cu` file on at least `threads` threads, in whole blocks."""
    kernel, parameters = _load(device.xp, path, name)
    passed = []
    for value, (kind, pointer, label) in zip(arguments, parameters, strict=True):
        if not pointer:
            passed.append(_TYPES[kind](value))
        elif not isinstance(value, device.xp.ndarray) or value.dtype != _TYPES[kind]:
            raise TypeError(f"{name}: {label} must be a device array of {kind}")
        elif not value.flags.c_contiguous:
            raise TypeError(f"{name}: {label} must be contiguous")
        else:
            passed.append(value)
    if threads:
        kernel((-(-threads // BLOCK),), (BLOCK,), tuple(passed))


@cache
def _load(xp: Any, path: Path, name: str) -> tuple[Any, list[tuple[str, str, str]]]:
    source = source_of(path)
    (signature,) = re.findall(rf"__global__ void {name}\(([^)]*)\)", source)
    parameters = re.findall(rf"({'|'.join(_TYPES)})(\*?) (\w+)", signature)
    return xp.RawKernel(source, name), parameters
