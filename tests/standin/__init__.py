"""A stand-in for CuPy, so that the GPU's code runs where there is no GPU.

It computes with NumPy, and refuses what CuPy refuses: host arrays among device arrays, implicit
conversion, and functions or options that CuPy lacks. Its `RawKernel` compiles the real CUDA
source for the CPU and runs every thread of it. It counts launches, transfers and syncs (see
`calls`), and says nothing else about speed.
"""

from importlib.machinery import ModuleSpec
from importlib.util import module_from_spec
from types import SimpleNamespace

import numpy as np

from tests.standin import calls
from tests.standin.array import FUNCTIONS, UFUNCS, ndarray, on_device, solver
from tests.standin.kernels import RawKernel

cupy = module_from_spec(ModuleSpec("cupy", None))
cupy.__version__ = "stand-in"
cupy.ndarray, cupy.RawKernel = ndarray, RawKernel
cupy.linalg, cupy.fft = SimpleNamespace(), SimpleNamespace()
for _name, _options in (FUNCTIONS | dict.fromkeys(UFUNCS, "out dtype")).items():
    _module, _, _leaf = _name.rpartition(".")
    _ours, _theirs = (getattr(root, _module, root) for root in (cupy, np))
    setattr(_ours, _leaf, on_device(getattr(_theirs, _leaf), _options))


def _asarray(array, dtype=None):
    if isinstance(array, ndarray):
        return array if dtype is None else array.astype(dtype, copy=False)
    calls.count("transfers")
    return ndarray(np.array(array, dtype))


cupy.asarray = _asarray
cupy.asnumpy = lambda array: array.get() if isinstance(array, ndarray) else np.asarray(array)
cupy.cublas = SimpleNamespace(set_batched_gesv_limit=lambda limit: solver.update(limit=limit))
cupy.get_default_memory_pool = lambda: SimpleNamespace(
    free_bytes=lambda: 0, free_all_blocks=lambda: None
)
cupy.cuda = SimpleNamespace(
    runtime=SimpleNamespace(
        getDevice=lambda: 0,
        getDeviceProperties=lambda index: {"name": b"stand-in"},
        memGetInfo=lambda: (1 << 30, 1 << 30),
    )
)
