import sys

import pytest

from engine.compute.device import Device, cpu
from engine.core.errors import IsoglossError
from engine.hardware.selection import choose_device
from tests import standin


@pytest.fixture
def stand_in():
    """Its tiles are tiny, so that small cases span several."""
    return Device("cuda", standin.cupy, tile=1 << 12)


@pytest.fixture
def installed_stand_in(monkeypatch):
    """`import cupy` finds the stand-in."""
    monkeypatch.setitem(sys.modules, "cupy", standin.cupy)
    choose_device.cache_clear()
    yield standin.cupy
    choose_device.cache_clear()


@pytest.fixture
def cuda(request):
    try:
        return choose_device("cuda")
    except IsoglossError as error:
        if request.config.getoption("markexpr") == "gpu":
            raise
        pytest.skip(str(error))


GPUS = ["stand_in", pytest.param("cuda", marks=pytest.mark.gpu)]


@pytest.fixture(params=GPUS)
def gpu(request):
    return request.getfixturevalue(request.param)


@pytest.fixture(params=["cpu", *GPUS])
def device(request):
    return cpu() if request.param == "cpu" else request.getfixturevalue(request.param)
