"""The kernels compile for real cards, and the stand-in is as strict as CuPy."""

import inspect
import shutil
import subprocess
from functools import reduce
from pathlib import Path

import numpy as np
import pytest

import engine
from engine.compute.cuda import launch, source_of
from engine.frontend.framing import KERNELS
from tests.standin import array, cupy

SOURCES = sorted(Path(engine.__file__).parent.rglob("*.cu"))


@pytest.mark.parametrize("path", SOURCES, ids=lambda path: path.parent.name)
@pytest.mark.parametrize("architecture", ["sm_75", "sm_90"])
def test_nvcc_compiles_every_kernel_without_a_warning(tmp_path, path, architecture):
    if not shutil.which("nvcc"):
        pytest.skip("needs nvcc, from the CUDA toolkit")
    (tmp_path / "k.cu").write_text(source_of(path))
    command = ["nvcc", "--cubin", f"-arch={architecture}", "-Werror", "all-warnings", "k.cu"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr


@pytest.mark.parametrize(
    "misuse",
    [
        lambda x: x + np.ones(3),
        lambda x: np.ones(3) * x,
        lambda x: x.__setitem__(slice(None), np.ones(3)),
        lambda x: cupy.concatenate([x, np.ones(3)]),
        lambda x: cupy.exp(np.ones(3)),
        lambda x: np.asarray(x),
        lambda x: np.ones(3).__setitem__(slice(None), x),
        lambda x: x.max(initial=0),
        lambda x: cupy.log(x, where=x > 0),
        lambda x: cupy.errstate,
    ],
)
def test_the_stand_in_refuses_what_cupy_refuses(misuse):
    with pytest.raises((TypeError, AttributeError)):
        misuse(cupy.ones(3))


@pytest.mark.gpu
def test_cupy_has_all_that_the_stand_in_offers():
    real = pytest.importorskip("cupy")
    for name in array.UFUNCS:
        assert isinstance(getattr(real, name), real.ufunc)
    for owner, offered in [(real, array.FUNCTIONS), (real.ndarray, array.METHODS)]:
        for name, options in offered.items():
            function = reduce(getattr, name.split("."), owner)
            try:
                signature = str(inspect.signature(function))
            except ValueError:  # Compiled functions state theirs in their docstrings.
                signature = function.__doc__.splitlines()[0]
            assert all(option in signature for option in options.split()), name


@pytest.mark.parametrize(
    ("features", "message"),
    [
        (cupy.zeros((4, 2)), "must be a device array of float"),
        (np.zeros((4, 2), np.float32), "must be a device array of float"),
        (cupy.zeros((2, 4), np.float32).T, "must be contiguous"),
    ],
)
def test_a_kernel_is_never_given_the_wrong_bytes(stand_in, features, message):
    out = cupy.zeros((4, 2), np.float32)
    with pytest.raises(TypeError, match=message):
        launch(stand_in, KERNELS, "warp", 8, features, 4, 2, out, out, out, out)
