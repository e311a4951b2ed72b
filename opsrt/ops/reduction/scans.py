"""Running sums and products."""

from typing import TYPE_CHECKING, Annotated, Any

import numpy as np

import opsrt
from opsrt import Array, Shape
from opsrt.ops.dtype_utils import to_working_dtype
from opsrt.ops.shape.axes import make_axis_subscript, merge_axes

if TYPE_CHECKING:
    from opsrt.testing import Draw

type ScanAxes = Annotated[int | tuple[int, ...] | None, opsrt.Arg("i", at=2)]
type ScanFlag = Annotated[bool, opsrt.Arg("i", codes=(False, True), other=False)]


def _get_scanned_axes(rank: int, axis: ScanAxes) -> list[int]:
    requested = (axis,) if isinstance(axis, int) else axis or range(rank)
    axes = sorted(opsrt.axis_index(index, rank) for index in requested)
    if len(set(axes)) < len(axes):
        raise opsrt.ShapeError(f"'axis' needs different axes, got {axis}")
    return axes


def _infer_shape(x: Shape, axis: ScanAxes) -> Shape:
    _get_scanned_axes(len(x), axis)
    return x


def _count_batch_axes(x: Shape, axis: ScanAxes) -> int:
    return min(_get_scanned_axes(len(x), axis), default=0)


def _scan(ufunc: np.ufunc, x: Array, axis: ScanAxes, exclusive: bool, reverse: bool) -> Array:
    """Accumulate ``x`` with ``ufunc`` along the flattened ``axis``, keeping its shape and dtype."""
    axes = _get_scanned_axes(x.ndim, axis)
    terms, merged_axis = merge_axes(to_working_dtype(x), axes)
    if reverse:
        terms = np.flip(terms, merged_axis)
    if exclusive:
        identity = np.full_like(terms[make_axis_subscript(merged_axis, slice(1))], ufunc.identity)
        terms = np.concatenate(
            [identity, terms[make_axis_subscript(merged_axis, slice(-1))]], merged_axis
        )
    totals = ufunc.accumulate(terms, merged_axis, terms.dtype).astype(x.dtype)
    if reverse:
        totals = np.flip(totals, merged_axis)
    adjacent_axes = tuple(range(merged_axis, merged_axis + len(axes)))
    moved_shape = np.moveaxis(x, axes, adjacent_axes).shape
    return np.moveaxis(totals.reshape(moved_shape), adjacent_axes, axes)


_declare_scan = opsrt.op(shape=_infer_shape, dtype=lambda x: x, batch=_count_batch_axes, jit=True)


@_declare_scan
def cumsum(
    x: opsrt.Numbers | opsrt.Complex,
    axis: ScanAxes = None,
    *,
    exclusive: ScanFlag = False,
    reverse: ScanFlag = False,
) -> opsrt.Numbers | opsrt.Complex:
    """Return the running sum along ``axis``, with the shape and dtype of ``x``.

    ``exclusive`` leaves each element out of its own sum, and ``reverse`` starts at the far end.
    As in ND4J, several axes are scanned as one in C order, and no axis means the whole array;
    ``tf.math.cumsum`` takes one axis and defaults to the first. Elements are added one by one, so
    floats round as in NumPy, but half precision is summed in float32. Integers wrap around.

    >>> ops.cumsum([[1, 2], [3, 4]], axis=1)
    array([[1, 3],
           [3, 7]])
    >>> ops.cumsum([1, 2, 3], exclusive=True, reverse=True)
    array([5, 3, 0])
    """
    return _scan(np.add, x, axis, exclusive, reverse)


@_declare_scan
def cumprod(
    x: opsrt.Numbers | opsrt.Complex | opsrt.Bool,
    axis: ScanAxes = None,
    *,
    exclusive: ScanFlag = False,
    reverse: ScanFlag = False,
) -> opsrt.Numbers | opsrt.Complex | opsrt.Bool:
    """Return the running product along ``axis``, with the shape and dtype of ``x``.

    The arguments, the rounding and the differences from TensorFlow are those of ``cumsum``. An
    exclusive product starts at 1. The gradient is right at zeros too.

    >>> ops.cumprod([2, 3, 4], exclusive=True)
    array([1, 2, 6])
    """
    return _scan(np.multiply, x, axis, exclusive, reverse)


@cumsum.strategy
@cumprod.strategy
def _draw_scan_arguments(draw: Draw) -> dict[str, Any]:
    shape = draw.shape()
    axes = tuple(k - len(shape) * draw.boolean() for k in range(len(shape)) if draw.boolean())
    axis = draw.choice([axes[-1], axes, None]) if axes else None
    return {"x": draw.array("x", shape), "axis": axis}
