"""NumPy arrays in memory that kernels work on directly."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from numpy.typing import ArrayLike, DTypeLike, NDArray


def zeros(shape: int | Sequence[int], dtype: DTypeLike = "float32") -> NDArray[Any]:
    """Like `numpy.zeros`, but a kernel takes the array without a copy."""
    import numpy

    from spirkit._native import Storage

    lengths = numpy.broadcast_shapes(shape)
    item = numpy.dtype(dtype)
    if item.hasobject:
        raise TypeError("a shader cannot take Python objects")
    return numpy.ndarray(lengths, item, buffer=memoryview(Storage(math.prod(lengths) * item.itemsize)))


def array(values: ArrayLike, dtype: DTypeLike | None = None) -> NDArray[Any]:
    """Like `numpy.array`, but a kernel takes the array without a copy."""
    import numpy

    source = numpy.asarray(values, dtype)
    result = zeros(source.shape, source.dtype)
    result[...] = source
    return result
