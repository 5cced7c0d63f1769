import sys

import pytest

from engine.core.errors import IsoglossError
from engine.hardware.selection import choose_device
from tests.standin import ndarray


def test_auto_takes_a_gpu_that_passes_the_self_test(installed_stand_in):
    device = choose_device("auto")
    assert (device.xp, str(device)) == (installed_stand_in, "the GPU (stand-in)")
    assert choose_device("cpu").is_cpu
    assert not choose_device("cpu").gpu_allowed


def no_driver(cupy, monkeypatch):
    def refuse():
        raise RuntimeError("the driver is too old")

    monkeypatch.setattr(cupy.cuda.runtime, "getDevice", refuse)
    return "finds no GPU that it can use .the driver is too old"


def no_fft_library(cupy, monkeypatch):
    monkeypatch.delattr(cupy.fft, "rfft")
    return "the fft front end raised AttributeError"


def coarse_products(cupy, monkeypatch):
    """As with TF32, whose significand is as short as a float16's."""
    exact = ndarray.__matmul__
    monkeypatch.setattr(
        ndarray, "__matmul__", lambda a, b: exact(a.astype("f2").astype(a.dtype), b)
    )
    return "failed its self-test: .* is off by"


@pytest.mark.parametrize("damage", [no_driver, no_fft_library, coarse_products])
def test_a_faulty_gpu_is_passed_over_by_auto_and_an_error_for_cuda(
    installed_stand_in, monkeypatch, caplog, damage
):
    cause = damage(installed_stand_in, monkeypatch)
    assert choose_device("auto").is_cpu
    assert "Using the CPU, because" in caplog.text
    with pytest.raises(IsoglossError, match=cause):
        choose_device("cuda")


def test_without_cupy_auto_is_quiet_and_cuda_names_the_extra(
    installed_stand_in, monkeypatch, caplog
):
    monkeypatch.setitem(sys.modules, "cupy", None)
    assert choose_device("auto").is_cpu
    assert not caplog.text
    with pytest.raises(IsoglossError, match="cuda12 or the cuda13 extra"):
        choose_device("cuda")
