"""Ops that combine any number of arrays of one shape, element by element."""

from typing import Annotated, Any

import numpy as np

import opsrt
from opsrt import Array, Floats, Numbers, Shape
from opsrt.ops.dtype_utils import get_working_dtype
from opsrt.ops.shape.axes import IndexDType


def _infer_common_shape(arrays: tuple[Shape, ...]) -> Shape:
    return opsrt.same_shape(**{f"arrays[{index}]": shape for index, shape in enumerate(arrays)})


def _promote_dtypes(arrays: tuple[Any, ...]) -> np.dtype[Any]:
    """Return NumPy's common dtype for ``arrays``, which may also be dtypes."""
    return np.result_type(*(getattr(array, "dtype", array) for array in arrays))


def _add_pairwise(arrays: tuple[Array, ...], dtype: np.dtype[Any]) -> Array:
    """Sum ``arrays`` in ``dtype`` as a balanced tree, which bounds the rounding error."""
    if len(arrays) == 1:
        return arrays[0].astype(dtype)
    middle = len(arrays) // 2
    return _add_pairwise(arrays[:middle], dtype) + _add_pairwise(arrays[middle:], dtype)


def _find_maximum(arrays: tuple[Array, ...]) -> tuple[Array, Array]:
    """Return the first largest element or NaN at each position, and the index of its array."""
    dtype = _promote_dtypes(arrays)
    maximum, indices = arrays[0].astype(dtype), np.zeros(arrays[0].shape, np.int32)
    for index, array in enumerate(arrays[1:], 1):
        is_larger = ~(array.astype(dtype) <= maximum) & (maximum == maximum)
        maximum = np.where(is_larger, array.astype(dtype), maximum)
        indices = np.where(is_larger, np.int32(index), indices)
    return maximum, indices


@opsrt.op(shape=_infer_common_shape, dtype=_promote_dtypes, jit=True, aliases=["add_n"])
def mergeadd(*arrays: Numbers) -> Numbers:
    """Sum arrays of one shape. Dtypes are promoted as in NumPy.

    >>> ops.mergeadd([1, 2], [10, 20], [100, 200])
    array([111, 222])
    """
    dtype = _promote_dtypes(arrays)
    return _add_pairwise(arrays, get_working_dtype(dtype)).astype(dtype)


@opsrt.op(shape=_infer_common_shape, dtype=_promote_dtypes, jit=True)
def mergeavg(*arrays: Floats) -> Floats:
    """Average arrays of one shape. Dtypes are promoted as in NumPy.

    >>> ops.mergeavg([1.0, 2.0], [3.0, 6.0])
    array([2., 4.])
    """
    dtype = _promote_dtypes(arrays)
    return (_add_pairwise(arrays, get_working_dtype(dtype)) / len(arrays)).astype(dtype)


@opsrt.op(shape=_infer_common_shape, dtype=_promote_dtypes, jit=True)
def mergemax(*arrays: Numbers) -> Numbers:
    """Return the elementwise maximum of arrays of one shape, or NaN where one has it.

    The gradient of a tie goes to the first array.

    >>> ops.mergemax([1, 5], [4, 2], [3, 3])
    array([4, 5])
    """
    return _find_maximum(arrays)[0]


@opsrt.op(shape=_infer_common_shape, dtype=lambda dtype: dtype, jit=True)
def mergemaxindex(
    *arrays: Numbers, dtype: Annotated[IndexDType, opsrt.Arg("i")] = "int32"
) -> opsrt.Integers:
    """Return, for each element, the index of the first array that has the ``mergemax`` value.

    >>> ops.mergemaxindex([1, 5], [4, 2], [3, 3])
    array([1, 0], dtype=int32)
    """
    return _find_maximum(arrays)[1].astype(dtype)
