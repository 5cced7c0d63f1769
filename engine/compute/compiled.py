"""Compiles the CPU's inner loops with Numba."""

import hashlib
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any, TypeVar, cast

import numba

Function = TypeVar("Function", bound=Callable[..., Any])


def compiled(function: Function) -> Function:
    """Compile a loop, cached on disk. It releases the GIL and starts no threads of its own.

    Sums may be reordered, so that they vectorise; NaN and infinity keep their meaning.
    """
    return _compile(function)


def compiled_without_allocation(function: Function) -> Function:
    """Compile a loop that creates no arrays, with Numba's reference counting switched off.

    Reference counts are atomic operations, so threads would contend for them.
    """
    return _compile(function, _nrt=False, forceinline=True)


def _compile(function: Function, **options: Any) -> Function:
    # Numba's cache notices a change to the loop's own file, but not to the code that it calls.
    function.__qualname__ += f"_{_digest(Path(function.__code__.co_filename).parent)}"
    jit: Any = numba.njit
    options |= {"cache": True, "nogil": True, "error_model": "numpy"}
    return cast(Function, jit(fastmath={"reassoc", "contract"}, **options)(function))


@cache
def _digest(folder: Path) -> str:
    sources = (path.read_bytes() for path in sorted(folder.glob("*.py")))
    return hashlib.sha256(b"".join(sources)).hexdigest()[:8]
