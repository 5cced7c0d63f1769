"""The stand-in's `RawKernel`: the CUDA source, compiled as C++ and run a thread at a time."""

import ctypes
import re
import shutil
import subprocess
import tempfile
from pathlib import Path

import numpy as np
import pytest

from tests.standin import calls
from tests.standin.array import ndarray

_TYPES = {"float": "float32", "double": "float64", "int": "int32", "long long": "int64"}


class RawKernel:
    def __init__(self, source, name):
        if not shutil.which("g++"):
            pytest.skip("needs g++")
        signature = re.search(rf"void {name}\((.*?)\)", source, re.DOTALL)[1]
        self._kinds = [re.sub(r"const | \w+$", "", part.strip()) for part in signature.split(",")]
        unpacked = ", ".join(f"*({kind}*)given[{i}]" for i, kind in enumerate(self._kinds))
        program = f"""
            #include "{Path(__file__).with_name("threads.h")}"
            {source}
            static void** given;
            extern "C" int launch(int blocks, int threads, void** arguments) {{
                given = arguments;
                body = [] {{ {name}({unpacked}); }};
                return run_grid(blocks, threads, {int("_sync(" in source)});
            }}"""
        with tempfile.TemporaryDirectory() as folder:
            command = ["g++", "-O1", "-shared", "-fPIC", "-x", "c++", "-", "-o", f"{folder}/k.so"]
            subprocess.run(command, input=program, text=True, check=True)
            self._launch = ctypes.PyDLL(f"{folder}/k.so").launch

    def __call__(self, grid, block, arguments):
        """Where CuPy would pass the wrong bytes in silence, this raises."""
        calls.count("launches")
        cells = []
        for kind, value in zip(self._kinds, arguments, strict=True):
            assert isinstance(value, ndarray if kind.endswith("*") else np.generic)
            assert value.dtype == _TYPES[kind.rstrip("*")]
            assert value.flags.c_contiguous
            cells.append(np.array(value.held.ctypes.data if kind.endswith("*") else value))
        assert grid[0] > 0 and block[0] % 32 == 0
        addresses = (ctypes.c_void_p * len(cells))(*(cell.ctypes.data for cell in cells))
        assert self._launch(*grid, *block, addresses), "the lanes of a warp parted ways"
