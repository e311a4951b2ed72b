"""Ops that give an array's elements another shape or order, and that report its shape."""

from itertools import zip_longest
from typing import Annotated, Any

import numpy as np

import opsrt
from opsrt import AnyArray, Shape
from opsrt.ops.shape.axes import (
    Axes,
    IndexDType,
    Integers,
    draw_array_and_axes,
    draw_axes,
    multiply_sizes,
    normalize_axes,
    to_tuple,
    validate_rank,
)

_ROW_MAJOR = -ord("c")  # the order code that may precede the sizes in ND4J's iargs
NewShape = Annotated[
    int | tuple[int, ...], opsrt.Arg("i", shifts=True, ignored_prefixes=(_ROW_MAJOR,))
]


def _validate_sizes(values: Integers, name: str) -> tuple[int, ...]:
    if min(to_tuple(values), default=0) < 0:
        raise opsrt.ShapeError(f"{name!r} cannot be negative, got {values}")
    validate_rank(to_tuple(values))
    return to_tuple(values)


def _infer_reshape_shape(x: Shape, shape: Integers) -> Any:
    sizes = to_tuple(shape)
    sizes = sizes[1:] if sizes[:1] == (_ROW_MAJOR,) else sizes
    if sizes.count(-1) > 1 or min(sizes, default=0) < -1 or {0, -1} <= set(sizes):
        raise opsrt.ShapeError(f"'shape' needs sizes, or positive sizes and one -1, got {shape}")
    total, requested_total = multiply_sizes(x), abs(multiply_sizes(sizes) or 0)
    if total is None:
        is_compatible = -1 in sizes or not requested_total % (
            multiply_sizes(tuple(filter(None, x))) or 1
        )
    else:
        is_compatible = not total % requested_total if -1 in sizes else total == requested_total
    if not is_compatible:
        raise opsrt.ShapeError(f"'x' has shape {x}, whose elements do not fill shape {shape}")
    return validate_rank(tuple(total and total // requested_total if n == -1 else n for n in sizes))


@opsrt.op(shape=_infer_reshape_shape, dtype=lambda x: x, view=True)
def reshape(x: AnyArray, shape: NewShape) -> AnyArray:
    """Give the elements, in row-major order, a new ``shape``, in which one size may be -1.

    The result is a view where the strides allow it. ND4J's column-major order is not offered.

    >>> ops.reshape([1, 2, 3, 4], (2, -1))
    array([[1, 2],
           [3, 4]])
    """
    sizes = _infer_reshape_shape(x.shape, shape)
    if not x.size:
        opsrt.check_size(sizes, x.dtype)
    return np.reshape(x, sizes)


def _get_permutation(rank: int, axes: Axes) -> tuple[int, ...]:
    order = normalize_axes(axes, rank, "axes")
    if len(order) != rank:
        raise opsrt.ShapeError(f"'axes' needs each of the {rank} axes once, got {axes}")
    return order[::-1] if axes is None else order


@opsrt.op(
    shape=lambda x, axes: tuple(x[k] for k in _get_permutation(len(x), axes)),
    dtype=lambda x: x,
    view=True,
    aliases=["permute"],
)
def transpose(x: AnyArray, axes: Axes = None) -> AnyArray:
    """Return a view whose axis k is axis ``axes[k]`` of ``x``; by default they are reversed.

    >>> ops.transpose(np.zeros((4, 5, 3)), (2, 0, 1)).shape
    (3, 4, 5)
    """
    return np.transpose(x, _get_permutation(x.ndim, axes))


def _infer_squeeze_shape(x: Shape, axis: Axes) -> Shape | None:
    if axis is None:
        return None if None in x else tuple(size for size in x if size != 1)
    axes = normalize_axes(axis, len(x))
    if any(x[k] not in (1, None) for k in axes):
        raise opsrt.ShapeError(f"'x' needs length 1 along axis {axis}, got shape {x}")
    return tuple(size for k, size in enumerate(x) if k not in axes)


@opsrt.op(shape=_infer_squeeze_shape, dtype=lambda x: x, view=True)
def squeeze(x: AnyArray, axis: Axes = None) -> AnyArray:
    """Return a view without the axes ``axis``, of length 1; by default without all such axes.

    >>> ops.squeeze(np.zeros((1, 3, 1)), 0).shape
    (3, 1)
    """
    return np.squeeze(x, axis)


def _infer_expanded_shape(x: Shape, axis: Integers) -> Shape:
    rank, sizes = len(x) + len(to_tuple(axis)), iter(x)
    axes = normalize_axes(axis, rank)
    return validate_rank(tuple(1 if k in axes else next(sizes) for k in range(rank)))


@opsrt.op(shape=_infer_expanded_shape, dtype=lambda x: x, view=True)
def expand_dims(x: AnyArray, axis: Integers) -> AnyArray:
    """Return a view with new axes of length 1, at the indices ``axis`` of the result.

    >>> ops.expand_dims([1, 2, 3], (0, -1)).shape
    (1, 3, 1)
    """
    return np.expand_dims(x, axis)


def _infer_reverse_shape(x: Shape, axis: Axes) -> Shape:
    normalize_axes(axis, len(x))
    return x


@opsrt.op(shape=_infer_reverse_shape, dtype=lambda x: x, view=True, aliases=["reverse_v2"])
def reverse(x: AnyArray, axis: Axes = None) -> AnyArray:
    """Return a view that runs backwards along ``axis``; by default along every axis.

    >>> ops.reverse([[1, 2], [3, 4]], 1)
    array([[2, 1],
           [4, 3]])
    """
    return np.flip(x, axis) if x.ndim else x[...]


def _infer_broadcast_shape(x: Shape, shape: Integers) -> Shape:
    sizes = _validate_sizes(shape, "shape")
    if len(x) > len(sizes) or any(
        source not in (1, None, target)
        for source, target in zip(x[::-1], sizes[::-1], strict=False)
    ):
        raise opsrt.ShapeError(f"'x' has shape {x}, which does not broadcast to {sizes}")
    return sizes


@opsrt.op(shape=_infer_broadcast_shape, dtype=lambda x: x, view=True, aliases=["tile_to_shape"])
def broadcast_to(x: AnyArray, shape: Integers) -> AnyArray:
    """Return a read-only view of ``x``, repeated along new axes and axes of length 1.

    >>> ops.broadcast_to([1, 2], (2, 2))
    array([[1, 2],
           [1, 2]])
    """
    opsrt.check_size(to_tuple(shape), x.dtype)
    return np.broadcast_to(x, to_tuple(shape))


def _align_repetitions(x: Shape, reps: Integers) -> list[tuple[Any, Any]]:
    """Return each axis's repetition count and size, aligned at the last axis."""
    return list(zip_longest(_validate_sizes(reps, "reps")[::-1], x[::-1], fillvalue=1))[::-1]


@opsrt.op(
    shape=lambda x, reps: tuple(map(multiply_sizes, _align_repetitions(x, reps))),
    dtype=lambda x: x,
    jit=True,
)
def tile(x: AnyArray, reps: Integers) -> AnyArray:
    """Repeat the whole of ``x``, ``reps[k]`` times along axis k.

    As in NumPy, the shorter of the shape and ``reps`` gains leading ones; TensorFlow rejects that.

    >>> ops.tile([1, 2], (2, 2))
    array([[1, 2, 1, 2],
           [1, 2, 1, 2]])
    """
    return np.tile(x, to_tuple(reps))


@opsrt.op(shape=lambda x: (len(x),), dtype=lambda dtype: dtype, reads_only_specs=True)
def shape_of(
    x: AnyArray, *, dtype: Annotated[IndexDType, opsrt.Arg("i")] = "int64"
) -> opsrt.Integers:
    """Return the shape of ``x`` as a vector of ``dtype``. TensorFlow's is int32 by default.

    >>> ops.shape_of(np.zeros((2, 3)))
    array([2, 3])
    """
    return np.array(x.shape, dtype)


@opsrt.op(shape=lambda: (), dtype=lambda: np.int64, reads_only_specs=True)
def size(x: AnyArray) -> opsrt.Int64:
    """Return the number of elements as an int64 scalar. TensorFlow's is int32 by default.

    >>> ops.size(np.zeros((2, 3)))
    array(6)
    """
    return np.array(x.size, np.int64)


@opsrt.op(shape=lambda: (), dtype=lambda: np.int32, reads_only_specs=True)
def rank(x: AnyArray) -> opsrt.Int32:
    """Return the number of axes as an int32 scalar.

    >>> ops.rank(np.zeros((2, 3)))
    array(2, dtype=int32)
    """
    return np.array(x.ndim, np.int32)


for _op in reshape, squeeze, expand_dims:
    _op.gradient("x")(lambda grad, x: grad.reshape(x.shape))
transpose.gradient("x")(
    lambda grad, axes: grad.transpose(np.argsort(_get_permutation(grad.ndim, axes)))
)
reverse.gradient("x")(lambda grad, axis: reverse(grad, axis))
broadcast_to.gradient("x")(lambda grad: grad)
reverse.strategy(draw_array_and_axes)


@reshape.strategy
def _draw_reshape_arguments(draw: Any) -> dict[str, Any]:
    shape = draw.shape()
    split_index = draw.integer(0, len(shape))
    rest = -1 if draw.boolean() and 0 not in shape else multiply_sizes(shape[:split_index])
    return {"x": draw.array("x", shape), "shape": (*shape[split_index:], rest)}


@transpose.strategy
def _draw_transpose_arguments(draw: Any) -> dict[str, Any]:
    shape = draw.shape()
    first = draw_axes(draw, len(shape))
    rest = (k for k in range(len(shape)) if k not in normalize_axes(first, len(shape)))
    return {"x": draw.array("x", shape), "axes": draw.choice([(*first, *rest), None])}


@squeeze.strategy
def _draw_squeeze_arguments(draw: Any) -> dict[str, Any]:
    shape = draw.shape()
    axes = draw_axes(draw, len(shape))
    sizes = [1 if k in normalize_axes(axes, len(shape)) else n for k, n in enumerate(shape)]
    return {"x": draw.array("x", sizes), "axis": draw.choice([axes, None])}


@broadcast_to.strategy
def _draw_broadcast_to_arguments(draw: Any) -> dict[str, Any]:
    shape = draw.shape()
    input_shape = [draw.choice([n, 1]) for n in shape[draw.integer(0, len(shape)) :]]
    return {"x": draw.array("x", input_shape), "shape": shape}


@tile.strategy
def _draw_tile_arguments(draw: Any) -> dict[str, Any]:
    return {"reps": tuple(draw.choice([2, 1, 3, 0]) for _ in range(draw.integer(0, 3)))}
