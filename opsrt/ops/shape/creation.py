"""Ops that create arrays from a few numbers."""

import math
from typing import Annotated, Any, Literal

import numpy as np

import opsrt
from opsrt import AnyArray, Arg, Array, Between, Floats, Like, Numbers, Promoted, Shape
from opsrt.ops.dtype_utils import is_integer_dtype
from opsrt.ops.shape.axes import multiply_sizes, to_tuple, validate_rank

NewShape = Annotated[int | tuple[int, ...], Between(0)]
# By slot, a number in targs or iargs has ND4J's default dtype.
_FROM_TARGS, _FROM_IARGS = Arg("t", dtype="float32"), Arg("i", dtype="int32")
RangeBound = Annotated[Numbers, Promoted(), _FROM_TARGS, _FROM_IARGS]
Endpoint = Annotated[Floats, Promoted(), _FROM_TARGS]


def _check_scalar_shapes(**shapes: Shape) -> None:
    for name, shape in shapes.items():
        if not set(shape) <= {1, None}:
            raise opsrt.ShapeError(f"{name!r} needs one element, got shape {shape}")


def _infer_fill_shape(shape: NewShape, value: Shape) -> Shape:
    _check_scalar_shapes(value=value)
    return validate_rank(to_tuple(shape))


@opsrt.op(shape=_infer_fill_shape, dtype=lambda value: value, jit=True)
def fill(
    shape: NewShape, value: Annotated[AnyArray, _FROM_TARGS, _FROM_IARGS, Arg("b")]
) -> AnyArray:
    """Return an array of ``shape`` whose elements all have the value and dtype of ``value``.

    >>> ops.fill((2, 2), 7)
    array([[7, 7],
           [7, 7]])
    """
    return np.broadcast_to(value.reshape(()), to_tuple(shape)).copy()


def _infer_fill_as_shape(x: Shape, value: Shape) -> Shape:
    _check_scalar_shapes(value=value)
    return x


@opsrt.op(shape=_infer_fill_as_shape, dtype=lambda x: x, jit=True, aliases=["fill_like"])
def fill_as(x: AnyArray, value: Annotated[AnyArray, Like("x"), Arg("t"), Arg("i")]) -> AnyArray:
    """Return an array with the shape and dtype of ``x`` whose elements are all ``value``.

    >>> ops.fill_as([1.5, 2.5], 7)
    array([7., 7.])
    """
    return fill(x.shape, value)


def _infer_lin_space_shape(start: Shape, stop: Shape, num: int) -> Shape:
    _check_scalar_shapes(start=start, stop=stop)
    return (num,)


@opsrt.op(
    shape=_infer_lin_space_shape,
    dtype=lambda start, stop, dtype: dtype or np.result_type(start, stop),
    aliases=["linspace"],
)
def lin_space(
    start: Endpoint,
    stop: Endpoint,
    num: Annotated[int, Between(0), Arg("i")],
    *,
    dtype: Annotated[opsrt.DType, opsrt.Among(Floats)] | None = None,
) -> Floats:
    """Return ``num`` evenly spaced numbers from ``start`` to ``stop``, both included.

    The default ``dtype`` is that of the endpoints.

    >>> ops.lin_space(0.0, 1.0, 5)
    array([0.  , 0.25, 0.5 , 0.75, 1.  ])
    """
    values = np.linspace(float(start.item()), float(stop.item()), num)
    return values.astype(dtype or np.result_type(start, stop), copy=False)


def _read_scalar(name: str, array: Array) -> Any:
    """Return the one finite value in ``array``, which ND4J may repeat, as a Python number."""
    if not array.size or not np.isfinite(array).all() or (array != array.flat[0]).any():
        raise opsrt.ArgumentError(f"{name!r} needs one finite value, got {array}")
    return (int if is_integer_dtype(array.dtype) else float)(array.flat[0])


def _infer_range_dtype(*bounds: np.dtype[Any], dtype: np.dtype[Any] | None) -> np.dtype[Any]:
    return dtype or np.result_type(*bounds)


@opsrt.op(shape=lambda: (None,), dtype=_infer_range_dtype, name="range")
def make_range(
    start: RangeBound,
    limit: RangeBound | None = None,
    delta: RangeBound | None = None,
    *,
    dtype: Annotated[opsrt.DType, opsrt.Among(Numbers)] | None = None,
) -> Numbers:
    """Return ``start``, ``start + delta`` and so on, up to but excluding ``limit``.

    As in Python, a single input is the limit, and ``delta`` is 1 by default. The default ``dtype``
    is the inputs' common one.

    >>> ops.range(1, 8, 3)
    array([1, 4, 7])
    """
    bounds = [bound.dtype for bound in (start, limit, delta) if bound is not None]
    dtype = _infer_range_dtype(*bounds, dtype=dtype)
    first = _read_scalar("start", start)
    first, end = (0, first) if limit is None else (first, _read_scalar("limit", limit))
    step = 1 if delta is None else _read_scalar("delta", delta)
    if not step:
        raise opsrt.ArgumentError("'delta' cannot be zero")
    is_exact = all(isinstance(value, int) for value in (first, end, step))
    quotient = -((first - end) // step) if is_exact else (end - first) / step
    count = math.ceil(min(max(quotient, 0), 2**63))
    opsrt.check_size((count,), dtype)
    if not is_integer_dtype(dtype):
        values = np.asarray(first + np.arange(count, dtype=np.float64) * step, dtype)
        # Rounding can turn the last element into the limit, which is excluded.
        return values[:-1] if count > 1 and values[-1] == dtype.type(end) else values
    for value in (first, first + step, first + (count - 1) * step)[:count]:
        opsrt.cast_scalar_checked(value, dtype, "start + i * delta")
    # Every element fits in dtype, so arithmetic modulo 2**64 is exact.
    offsets = np.arange(count, dtype=np.uint64) * (int(step) % 2**64)
    return np.asarray(offsets + int(first) % 2**64).astype(dtype)


def _list_grid_axes(count: int, indexing: str) -> list[int]:
    """Return the axis of the grid for each of ``count`` vectors. The mapping is its own inverse."""
    return [1, 0, *range(2, count)] if indexing == "xy" and count > 1 else list(range(count))


def _infer_grid_shape(vectors: tuple[Shape, ...], indexing: str) -> Shape:
    axes = _list_grid_axes(len(vectors), indexing)
    return validate_rank(tuple(multiply_sizes(vectors[index]) for index in axes))


@opsrt.op(shape=_infer_grid_shape, dtype=lambda vectors: vectors, jit=True)
def meshgrid(
    *vectors: AnyArray, indexing: Annotated[Literal["ij", "xy"], Arg("i", ("ij", "xy"))] = "xy"
) -> tuple[AnyArray, ...]:
    """Return a coordinate array for each of the flattened ``vectors``, as ``np.meshgrid`` does.

    >>> [grid.tolist() for grid in ops.meshgrid([1, 2], [7, 8])]
    [[[1, 2], [1, 2]], [[7, 7], [8, 8]]]
    """
    axes = _list_grid_axes(len(vectors), indexing)
    shape = [vectors[index].size for index in axes]
    return tuple(
        np.broadcast_to(vector.reshape(vector.size, *[1] * (len(axes) - 1 - axis)), shape).copy()
        for vector, axis in zip(vectors, axes, strict=True)
    )


@make_range.strategy
def _draw_bounds(draw: Any) -> dict[str, Any]:
    return {name: draw.array(name, (), 1, 20) for name in ("start", "limit", "delta")}


@meshgrid.strategy
def _draw_vectors(draw: Any) -> dict[str, Any]:
    sizes = draw.shape((1, 3))
    return {"vectors": [draw.array("vectors", (size,)) for size in sizes]}
