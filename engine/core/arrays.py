"""Names for the arrays that the engine passes around."""

from typing import Any, TypeAlias

from numpy.typing import NDArray

Array: TypeAlias = NDArray[Any]
"""A NumPy array in host memory. Docstrings give shapes."""

Arrays: TypeAlias = dict[str, Array]

DeviceArray: TypeAlias = Any
"""A NumPy or CuPy array, wherever the device keeps it."""
