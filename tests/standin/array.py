"""The stand-in's array, and the part of CuPy that it offers, with the options that CuPy has."""

import operator

import numpy as np

from tests.standin import calls

_REDUCE = "axis out keepdims"
METHODS = {
    "argmax": _REDUCE,
    "max": _REDUCE,
    "min": _REDUCE,
    "any": _REDUCE,
    "all": _REDUCE,
    "mean": _REDUCE + " dtype",
    "sum": _REDUCE + " dtype",
    "var": _REDUCE + " dtype",
    "astype": "copy",
    "clip": "out",
    "copy": "",
    "cumsum": "axis dtype out",
    "ravel": "",
    "reshape": "",
    "take": "axis",
    "transpose": "",
}
FUNCTIONS = {
    **dict.fromkeys(["arange", "empty", "eye", "full", "ones", "zeros"], "dtype"),
    **dict.fromkeys(["ascontiguousarray", "empty_like", "zeros_like"], "dtype"),
    **dict.fromkeys(["concatenate", "stack", "argsort", "sort", "take_along_axis"], "axis"),
    **dict.fromkeys(["linalg.cholesky", "linalg.eigh", "linalg.inv", "linalg.solve"], ""),
    "clip": "out",
    "fft.rfft": "n axis",
    "linalg.norm": "axis keepdims",
    "matmul": "out",
    "pad": "mode",
    "where": "",
}
UFUNCS = ["abs", "cbrt", "exp", "isfinite", "log", "maximum", "minimum", "sqrt"]


_MAY_BE_VIEWS = {"ascontiguousarray", "astype", "getitem", "ravel", "reshape", "transpose"}
solver = {"limit": 256}
"""Above this size, CuPy solves a stack of systems one at a time."""


def _count(name, arguments, result):
    if "matmul" in name:
        calls.need_handle()
    if name == "rfft":
        calls.need_plan(arguments[0].shape)
    looped = name == "solve" and arguments[0].shape[-1] > solver["limit"]
    view = name in _MAY_BE_VIEWS and np.may_share_memory(result, arguments[0])
    if not (view or name.startswith("empty")):
        calls.count("launches", int(np.prod(arguments[0].shape[:-2])) if looped else 1)


def _unwrap(value):
    if isinstance(value, np.ndarray):
        raise TypeError("a host array among device arrays")
    if isinstance(value, list | tuple):
        return type(value)(map(_unwrap, value))
    return value.held if isinstance(value, ndarray) else value


def _wrap(value):
    """Even a single number stays on the device."""
    return tuple(map(_wrap, value)) if isinstance(value, tuple) else ndarray(np.asarray(value))


def on_device(function, options=""):
    def call(*arguments, **keywords):
        if unknown := set(keywords) - set(options.split()):
            raise TypeError(f"{function.__name__} is not known to take {unknown} in CuPy")
        given = {name: _unwrap(value) for name, value in keywords.items()}
        result = function(*(held := _unwrap(arguments)), **given)
        _count(function.__name__, held, result)
        return _wrap(result)

    return call


class ndarray:
    __array_priority__ = 100
    __hash__ = None

    def __init__(self, held):
        if held.dtype.kind not in "biufc":
            raise TypeError(f"a device cannot hold {held.dtype}")
        self.held = held

    def __array__(self, *arguments, **keywords):
        raise TypeError("implicit conversion to a host array")

    def __array_ufunc__(self, ufunc, method, *inputs, **keywords):
        """A NumPy scalar's arithmetic with a device array comes this way."""
        return (
            on_device(ufunc, "out")(*inputs, **keywords) if method == "__call__" else NotImplemented
        )

    def get(self):
        calls.count("transfers")
        calls.count("syncs")
        return self.held.copy()

    def __getitem__(self, key):
        return on_device(operator.getitem)(self, key)

    def __setitem__(self, key, value):
        calls.count("launches")
        self.held[_unwrap(key)] = _unwrap(value)

    def __iter__(self):
        return map(_wrap, self.held)

    def __len__(self):
        return len(self.held)


for _name, _options in METHODS.items():
    setattr(ndarray, _name, on_device(getattr(np.ndarray, _name), _options))
for _name in ["shape", "dtype", "ndim", "size", "nbytes", "flags"]:
    setattr(ndarray, _name, property(operator.attrgetter(f"held.{_name}")))
for _name in ["T", "real", "imag"]:
    setattr(ndarray, _name, property(lambda self, name=_name: _wrap(getattr(self.held, name))))
for _name in ["add", "sub", "mul", "truediv", "pow", "matmul", "and", "or"]:
    for _form in (f"__{_name}__", f"__r{_name}__", f"__i{_name}__"):
        setattr(ndarray, _form, on_device(getattr(np.ndarray, _form)))
for _name in ["neg", "abs", "invert", "lt", "le", "gt", "ge", "eq", "ne"]:
    setattr(ndarray, f"__{_name}__", on_device(getattr(np.ndarray, f"__{_name}__")))
for _kind in (bool, int, float):
    setattr(ndarray, f"__{_kind.__name__}__", lambda self, kind=_kind: kind(self.get()))
