"""Ops that report or combine shapes."""

from typing import Annotated, Any

import numpy as np

import opsrt
from opsrt import AnyArray, Int64, Integers, Shape

ShapeVector = Annotated[Integers, opsrt.Rank(1, 1)]


@opsrt.op(
    shape=lambda arrays: tuple((len(shape),) for shape in arrays),
    dtype=lambda arrays: (np.int64,) * len(arrays),
    aliases=["shape_n"],
)
def shapes_of(*arrays: AnyArray) -> tuple[Int64, ...]:
    """Return the shape of each array as an int64 vector.

    >>> ops.shapes_of(np.zeros((2, 3)), np.zeros(4))
    (array([2, 3]), array([4]))
    """
    return tuple(np.array(array.shape, np.int64) for array in arrays)


def _infer_size_shape(x: Shape, axis: int) -> Shape:
    opsrt.axis_index(axis, len(x))
    return ()


@opsrt.op(shape=_infer_size_shape, dtype=lambda: np.int64)
def size_at(x: AnyArray, axis: Annotated[int, opsrt.Arg("i")]) -> Int64:
    """Return the length of ``axis`` as an int64 scalar.

    >>> ops.size_at(np.zeros((2, 3)), -1)
    array(3)
    """
    return np.array(x.shape[axis], np.int64)


@opsrt.op(shape=lambda x, y: (opsrt.known(max, *x, *y),), dtype=lambda x: x)
def broadcast_dynamic_shape(x: ShapeVector, y: Annotated[ShapeVector, opsrt.Like("x")]) -> Integers:
    """Return the shape to which arrays of the shapes ``x`` and ``y`` broadcast.

    >>> ops.broadcast_dynamic_shape([2, 1, 3], [4, 1])
    array([2, 4, 3])
    """
    if (x < 0).any() or (y < 0).any():
        raise opsrt.ArgumentError(f"'x' and 'y' cannot have a negative size, got {x} and {y}")
    return np.array(opsrt.broadcast_shapes(tuple(x.tolist()), tuple(y.tolist())), x.dtype)


@broadcast_dynamic_shape.strategy
def _draw_shapes(draw: Any) -> dict[str, Any]:
    shape = draw.shape()
    other = [draw.choice([size, 1]) for size in shape[draw.integer(0, len(shape)) :]]
    return {"x": np.array(shape, draw.dtype("x")), "y": np.array(other, draw.dtype("x"))}
