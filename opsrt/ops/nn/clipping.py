"""Gradient clipping by Euclidean norm."""

import math
from typing import Any

import numpy as np

import opsrt
from opsrt import Array, Floats, Shape
from opsrt.ops.dtype_utils import widen_to_float32
from opsrt.ops.nn.declarations import NonNegative, declare_float_op
from opsrt.ops.shape.axes import Axes, normalize_axes


def _sum_squares(x: Array, axes: tuple[int, ...] | None = None) -> Any:
    """Sum in float64, since the square of an exploding float32 gradient overflows."""
    squares = np.square(x.astype(np.float64))
    return squares.sum() if axes is None else squares.sum(axes, keepdims=True)


def _scale_to_norm(x: Array, squared_norm: Array, limit: float) -> Array:
    """Scale ``x`` by ``limit / sqrt(squared_norm)`` where that is below 1."""
    is_within = squared_norm <= limit * limit
    scale = np.where(is_within, 1, limit / np.sqrt(np.where(is_within, 1, squared_norm)))
    wide = widen_to_float32(x)
    scaled: Array = wide * scale.astype(wide.dtype)
    return scaled.astype(x.dtype, copy=False)


def _infer_shape(x: Shape, axis: Axes) -> Shape:
    normalize_axes(axis, len(x))
    return x


@declare_float_op(_infer_shape, aliases=["clip_by_norm"])
def clipbynorm(x: Floats, *, clip_norm: NonNegative, axis: Axes = None) -> Floats:
    """Scale ``x`` down where its Euclidean norm over ``axis`` exceeds ``clip_norm``.

    Without ``axis`` the norm covers the whole array.

    >>> ops.clipbynorm([[6.0, 8.0], [0.3, 0.4]], clip_norm=5, axis=1)
    array([[3. , 4. ], [0.3, 0.4]])
    """
    return _scale_to_norm(x, _sum_squares(x, normalize_axes(axis, x.ndim)), clip_norm)


@declare_float_op(_infer_shape, aliases=["clip_by_average_norm"])
def clipbyavgnorm(x: Floats, *, clip_norm: NonNegative, axis: Axes = None) -> Floats:
    """Clip as ``clipbynorm`` does, by the norm divided by the number of elements in it.

    >>> ops.clipbyavgnorm([6.0, 8.0], clip_norm=2.5)
    array([3., 4.])
    """
    axes = normalize_axes(axis, x.ndim)
    count = math.prod(x.shape[index] for index in axes)
    return _scale_to_norm(x, _sum_squares(x, axes), clip_norm * count)


@opsrt.op(shape=lambda *arrays: (*arrays, ()), dtype=lambda *arrays: (*arrays, arrays[0]), jit=True)
def clip_by_global_norm(*arrays: Floats, clip_norm: NonNegative) -> tuple[Floats, ...]:
    """Scale ``arrays`` by one factor, so that their joint Euclidean norm is at most ``clip_norm``.

    Returns each array, followed by the norm before clipping in the dtype of the first.

    >>> ops.clip_by_global_norm([6.0], [8.0], clip_norm=5)
    (array([3.]), array([4.]), array(10.))
    """
    squared_norm = sum(map(_sum_squares, arrays[1:]), _sum_squares(arrays[0]))
    clipped = [_scale_to_norm(array, squared_norm, clip_norm) for array in arrays]
    return *clipped, np.sqrt(squared_norm).astype(arrays[0].dtype)
