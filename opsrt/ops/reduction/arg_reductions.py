"""The index of the largest or smallest element."""

from collections.abc import Callable
from typing import Any

import numpy as np

import opsrt
from opsrt import Array
from opsrt.ops.dtype_utils import Real, to_working_dtype
from opsrt.ops.shape.axes import (
    Axes,
    IndexDType,
    count_leading_axes,
    draw_array_and_axes,
    infer_reduced_shape,
    infer_search_shape,
    merge_axes,
    normalize_axes,
)


def _find_flat_index(search: Callable[..., Any], x: Array, axis: Axes, keepdims: bool) -> Array:
    """Apply ``search``, which is ``np.argmax`` or ``np.argmin``, to the flattened ``axis``."""
    merged, merged_axis = merge_axes(to_working_dtype(x), sorted(normalize_axes(axis, x.ndim)))
    indices: Array = search(merged, merged_axis)
    shape: Any = infer_reduced_shape(x.shape, axis, keepdims)
    return indices.reshape(shape)


_declare_search = opsrt.op(
    shape=infer_search_shape, dtype=lambda dtype: dtype, batch=count_leading_axes, jit=True
)


@_declare_search
def argmax(
    x: Real, axis: Axes = None, *, keepdims: bool = False, dtype: IndexDType = "int64"
) -> opsrt.Integers:
    """Find the first largest element or NaN, as an index into the flattened ``axis``.

    ``axis`` is one axis, several, or ``None`` for all. ``keepdims`` leaves them with length 1.

    >>> ops.argmax([[1, 9, 9], [7, 2, 3]], axis=1)
    array([1, 0])
    """
    return _find_flat_index(np.argmax, x, axis, keepdims).astype(dtype)


@_declare_search
def argmin(
    x: Real, axis: Axes = None, *, keepdims: bool = False, dtype: IndexDType = "int64"
) -> opsrt.Integers:
    """Find the first smallest element or NaN, as an index into the flattened ``axis``.

    ``axis`` is one axis, several, or ``None`` for all. ``keepdims`` leaves them with length 1.

    >>> ops.argmin([[1, 9, 1], [7, 2, 3]], axis=1)
    array([0, 1])
    """
    return _find_flat_index(np.argmin, x, axis, keepdims).astype(dtype)


argmax.strategy(draw_array_and_axes)
argmin.strategy(draw_array_and_axes)
