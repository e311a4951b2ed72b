"""Annotations, shape rules and test strategies for ops that take axes."""

import math
import operator
from collections.abc import Sequence
from typing import Annotated, Any

import numpy as np

import opsrt
from opsrt import Array, Shape, Size

MAX_RANK = 64
Axes = Annotated[int | tuple[int, ...] | None, opsrt.Arg("i")]
Integers = Annotated[int | tuple[int, ...], opsrt.Arg("i")]
# ND4J reads a flag of a reduction from bargs, or else from targs.
ReductionFlag = Annotated[bool, opsrt.Arg("b", wins=True), opsrt.Arg("t")]
IndexDType = Annotated[opsrt.DType, opsrt.Among(opsrt.Int64 | opsrt.Int32)]


def to_tuple(values: int | tuple[int, ...]) -> tuple[int, ...]:
    return (values,) if isinstance(values, int) else values


def normalize_axes(axis: Axes, rank: int, name: str = "axis") -> tuple[int, ...]:
    """Return ``axis`` as non-negative indices; ``None`` means all. Errors call it ``name``."""
    if axis is None:
        return tuple(range(rank))
    axes = tuple(opsrt.axis_index(k, rank, name) for k in to_tuple(axis))
    if len(set(axes)) < len(axes):
        raise opsrt.ShapeError(f"{name!r} needs different axes, got {axis} for rank {rank}")
    return axes


def infer_reduced_shape(x: Shape, axis: Axes, keepdims: bool) -> Shape:
    """Return the shape ``x`` without ``axis``, or with length 1 there if ``keepdims``."""
    axes = normalize_axes(axis, len(x))
    return tuple(1 if k in axes else size for k, size in enumerate(x) if keepdims or k not in axes)


def infer_search_shape(x: Shape, axis: Axes, keepdims: bool) -> Shape:
    """Return the shape of a reduction that selects an element, so that ``axis`` needs one."""
    if 0 in [x[k] for k in normalize_axes(axis, len(x))]:
        raise opsrt.ShapeError(f"'x' needs an element along axis {axis}, got shape {x}")
    return infer_reduced_shape(x, axis, keepdims)


def count_leading_axes(x: Shape, axis: Axes) -> int:
    """Return the number of axes of shape ``x`` before the first one in ``axis``."""
    return min(normalize_axes(axis, len(x)), default=len(x))


def merge_axes(x: Array, axes: Sequence[int]) -> tuple[Array, int]:
    """Flatten the sorted ``axes`` into the first of them. Return the array and that axis."""
    start = min(axes, default=0)
    stop = start + len(axes)
    moved = np.moveaxis(x, axes, tuple(range(start, stop)))
    shape = *moved.shape[:start], math.prod(moved.shape[start:stop]), *moved.shape[stop:]
    return moved.reshape(shape), start


def validate_rank(shape: Shape) -> Shape:
    """Return ``shape``, after checking that NumPy supports its rank."""
    if len(shape) > MAX_RANK:
        raise opsrt.ShapeError(f"an array has at most {MAX_RANK} axes, got {len(shape)}")
    return shape


def multiply_sizes(sizes: Shape) -> Size:
    """Return the product of ``sizes``, or ``None`` if it depends on an unknown size."""
    total: Size = 1
    for size in sizes:
        total = opsrt.known(operator.mul, total, size)
    return 0 if 0 in sizes else total


def make_axis_subscript(axis: int, item: Any) -> tuple[Any, ...]:
    """Return the subscript that applies ``item`` to ``axis``, and gives an array even at rank 0."""
    return (*[slice(None)] * axis, item, ...)


def draw_axes(draw: Any, rank: int) -> tuple[int, ...]:
    """Draw different axes in any order, some counted from the end."""
    remaining = list(range(rank))
    chosen = [
        remaining.pop(draw.integer(0, len(remaining) - 1)) for _ in range(draw.integer(0, rank))
    ]
    return tuple(axis - rank * draw.boolean() for axis in chosen)


def draw_array_and_axes(draw: Any) -> dict[str, Any]:
    shape = draw.shape()
    axes = draw_axes(draw, len(shape))
    return {"x": draw.array("x", shape), "axis": draw.choice([axes, *axes[:1], None])}
