"""NumPy's basic indexing, in TensorFlow's encoding."""

from typing import Annotated, Any

import numpy as np

import opsrt
from opsrt import AnyArray, Array, Shape, Size
from opsrt.ops.shape.axes import validate_rank

Mask = Annotated[int, opsrt.Between(0)]
Bounds = tuple[int, ...]
_MASK_NAMES = ("begin_mask", "ellipsis_mask", "end_mask", "new_axis_mask", "shrink_axis_mask")


def _build_subscript(
    begin: Bounds, end: Bounds, strides: Bounds | None, *masks: int
) -> tuple[Any, ...]:
    """Return the index, with exactly one ellipsis."""
    strides = (1,) * len(begin) if strides is None else strides
    if not len(begin) == len(end) == len(strides):
        raise opsrt.ShapeError(
            f"'begin', 'end' and 'strides' need one length, got {begin}, {end} and {strides}"
        )
    key: list[Any] = []
    for k, (start, stop, step) in enumerate(zip(begin, end, strides, strict=True)):
        from_start, ellipsis, to_end, new_axis, shrink = (mask >> k & 1 for mask in masks)
        if ellipsis or new_axis:
            key.append(... if ellipsis else None)
        elif not step:
            raise opsrt.ArgumentError(f"'strides' cannot be zero, got {strides}")
        elif shrink:
            key.append(start)
        else:
            key.append(slice(None if from_start else start, None if to_end else stop, step))
    if key.count(...) > 1:
        raise opsrt.ArgumentError(f"'ellipsis_mask' may have one bit set, got {masks[1]:#b}")
    return tuple(key) if ... in key else (*key, ...)


def _infer_slice_length(size: Size, item: slice) -> Size:
    if size is not None:
        return len(range(size)[item])
    # A slice that is empty for these four axis lengths is empty for every length.
    max_bound = max(abs(item.start or 0), abs(item.stop or 0))
    return (
        None if any(range(n)[item] for n in (1, max_bound, max_bound + 1, 2 * max_bound + 2)) else 0
    )


def _infer_shape(
    x: Shape,
    begin: Bounds,
    end: Bounds,
    strides: Bounds | None,
    begin_mask: int,
    ellipsis_mask: int,
    end_mask: int,
    new_axis_mask: int,
    shrink_axis_mask: int,
) -> Shape:
    masks = begin_mask, ellipsis_mask, end_mask, new_axis_mask, shrink_axis_mask
    key = _build_subscript(begin, end, strides, *masks)
    indexed_count = len(key) - 1 - key.count(None)
    if indexed_count > len(x):
        raise opsrt.ShapeError(f"'begin' indexes {indexed_count} axes, but 'x' has shape {x}")
    sizes, shape = iter(x), list[Size]()
    for item in key:
        if item is None:
            shape.append(1)
        elif item is ...:
            shape += [next(sizes) for _ in range(len(x) - indexed_count)]
        elif isinstance(item, slice):
            shape.append(_infer_slice_length(next(sizes), item))
        elif (size := next(sizes)) is not None and not -size <= item < size:
            raise opsrt.ShapeError(f"'begin' has index {item} for an axis of length {size}")
    return validate_rank(tuple(shape))


@opsrt.op(shape=_infer_shape, dtype=lambda x: x, view=True)
def strided_slice(
    x: AnyArray,
    begin: Annotated[Bounds, opsrt.Arg("i", at=5)],
    end: Annotated[Bounds, opsrt.Arg("i", at=6)],
    strides: Annotated[Bounds | None, opsrt.Arg("i", at=7)] = None,
    *,
    begin_mask: Mask = 0,
    ellipsis_mask: Mask = 0,
    end_mask: Mask = 0,
    new_axis_mask: Mask = 0,
    shrink_axis_mask: Mask = 0,
) -> AnyArray:
    """Return the view ``x[begin[0]:end[0]:strides[0], ...]``, as ``tf.strided_slice`` does.

    Bit k of a mask changes item k of the index. ``ellipsis_mask`` makes it ``...``, or else
    ``new_axis_mask`` makes it ``None``, or else ``shrink_axis_mask`` makes it the integer
    ``begin[k]``. ``begin_mask`` and ``end_mask`` leave out a slice's start and stop. By slot, the
    masks are the first iargs, and the three vectors are inputs or follow the masks.

    >>> ops.strided_slice([[1, 2, 3], [4, 5, 6]], (1, 0), (2, 3), (1, 2), shrink_axis_mask=1)
    array([4, 6])
    """
    masks = begin_mask, ellipsis_mask, end_mask, new_axis_mask, shrink_axis_mask
    part: Array = x[_build_subscript(begin, end, strides, *masks)]
    return part


@strided_slice.gradient("x")
def _compute_slice_gradient(
    grad: Array,
    x: Array,
    begin: Bounds,
    end: Bounds,
    strides: Bounds | None,
    begin_mask: int,
    ellipsis_mask: int,
    end_mask: int,
    new_axis_mask: int,
    shrink_axis_mask: int,
) -> Array:
    masks = begin_mask, ellipsis_mask, end_mask, new_axis_mask, shrink_axis_mask
    gradient = np.zeros_like(x)
    gradient[_build_subscript(begin, end, strides, *masks)] = grad
    return gradient


@strided_slice.strategy
def _draw_slice_arguments(draw: Any) -> dict[str, Any]:
    shape = draw.shape()
    count = draw.integer(0, len(shape))
    arguments: dict[str, Any] = {
        mask: draw.integer(0, 2**count - 1) * draw.boolean() for mask in _MASK_NAMES
    }
    arguments["ellipsis_mask"] &= -arguments["ellipsis_mask"]
    for name, options in ("begin", (0, 1, -1, -9)), ("end", (9, 2, -1, 0)), ("strides", (1, 2, -1)):
        arguments[name] = tuple(draw.choice(options) for _ in range(count))
    return arguments | {"x": draw.array("x", shape)}
