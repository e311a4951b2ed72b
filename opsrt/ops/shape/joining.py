"""Ops that join arrays along an axis, and that split them."""

from collections.abc import Sequence
from itertools import accumulate, pairwise
from typing import Annotated, Any

import numpy as np

import opsrt
from opsrt import AnyArray, Array, Shape, Size
from opsrt.ops.dtype_utils import promote_dtypes
from opsrt.ops.shape.axes import make_axis_subscript, validate_rank

Count = Annotated[int, opsrt.Between(1, 1 << 20), opsrt.Arg("i")]
Axis = Annotated[int, opsrt.Arg("i")]
ConcatAxis = Annotated[Axis, opsrt.Arg("b", flags_input=True)]
SplitAxis = Annotated[int, opsrt.Arg("i", wins=True, takes_scalar_input=True)]


def _replace_axis(shape: Shape, axis: int, *sizes: Size) -> Shape:
    """Return ``shape`` with ``sizes``, which may be empty, instead of the size of ``axis``."""
    return (*shape[:axis], *sizes, *shape[axis + 1 :])


def _require_common_shape(
    shapes: Sequence[Shape], input_shapes: Sequence[Shape], exception: str = ""
) -> Shape:
    """Merge ``shapes``. An error lists ``input_shapes`` and includes the text ``exception``."""
    try:
        return opsrt.same_shape(**{str(k): shape for k, shape in enumerate(shapes)})
    except opsrt.ShapeError:
        shapes_text = ", ".join(map(str, dict.fromkeys(input_shapes)))
        raise opsrt.ShapeError(f"'arrays' need one shape{exception}, got {shapes_text}") from None


def _infer_concat_shape(arrays: Sequence[Shape], axis: int) -> Shape:
    arrays = [shape or (1,) for shape in arrays]
    axis = opsrt.axis_index(axis, min(map(len, arrays)))
    masked_shapes = [_replace_axis(shape, axis, None) for shape in arrays]
    total = opsrt.known(lambda *sizes: sum(sizes), *(shape[axis] for shape in arrays))
    return _replace_axis(
        _require_common_shape(masked_shapes, arrays, f" but for axis {axis}"), axis, total
    )


def _infer_stack_shape(arrays: Sequence[Shape], axis: int) -> Shape:
    shape = _require_common_shape(arrays, arrays)
    axis = opsrt.axis_index(axis, len(shape) + 1)
    return validate_rank((*shape[:axis], len(arrays), *shape[axis:]))


def _split_by_sizes(x: Array, sizes: Sequence[Any], axis: int) -> tuple[Array, ...]:
    bounds = pairwise(accumulate(sizes, initial=0))
    return tuple(
        x[make_axis_subscript(axis % x.ndim, slice(start, stop))] for start, stop in bounds
    )


@opsrt.op(shape=_infer_concat_shape, dtype=lambda arrays: promote_dtypes(*arrays), jit=True)
def concat(*arrays: AnyArray, axis: ConcatAxis = 0) -> AnyArray:
    """Join arrays along ``axis``, the only one on which their shapes may differ.

    Dtypes are promoted as in NumPy; TensorFlow needs one. As in ND4J, a scalar counts as a vector.

    >>> ops.concat([1, 2], [3])
    array([1, 2, 3])
    """
    return np.concatenate([array if array.ndim else array[None] for array in arrays], axis)


@opsrt.op(
    shape=_infer_stack_shape,
    dtype=lambda arrays: promote_dtypes(*arrays),
    jit=True,
    aliases=["parallel_stack"],
)
def stack(*arrays: AnyArray, axis: int = 0) -> AnyArray:
    """Join arrays of one shape along a new axis, which is ``axis`` of the result.

    Dtypes are promoted as in NumPy; TensorFlow needs one.

    >>> ops.stack([1, 2], [3, 4], axis=1)
    array([[1, 3],
           [2, 4]])
    """
    return np.stack(arrays, axis)


def _infer_unstack_shapes(x: Shape, axis: int, num: int | None) -> tuple[Shape, ...]:
    axis = opsrt.axis_index(axis, len(x))
    count = num or x[axis]
    if count is None:
        raise opsrt.ShapeError(f"axis {axis} of shape {x} has an unknown length; give it as 'num'")
    if not count or x[axis] not in (count, None):
        requirement = f"length {num}" if num else "an element"
        raise opsrt.ShapeError(f"'x' needs {requirement} along axis {axis}, got shape {x}")
    return (_replace_axis(x, axis),) * count


def _infer_part_dtypes(x: np.dtype[Any], num: int | None) -> Any:
    return (x,) * num if num else x


@opsrt.op(shape=_infer_unstack_shapes, dtype=_infer_part_dtypes, view=True)
def unstack(x: AnyArray, axis: Axis = 0, *, num: Count | None = None) -> tuple[AnyArray, ...]:
    """Return a view for each index along ``axis``, without that axis.

    ``num`` is their number, which inference needs if the shape does not tell it.

    >>> ops.unstack([[1, 2], [3, 4]], axis=1)
    (array([1, 3]), array([2, 4]))
    """
    parts = np.moveaxis(x, axis, 0)
    return tuple([parts[k, ...] for k in range(len(parts))])


def _infer_split_shapes(x: Shape, num: int, axis: int) -> tuple[Shape, ...]:
    axis = opsrt.axis_index(axis, len(x))
    if (x[axis] or 0) % num:
        raise opsrt.ShapeError(
            f"'x' needs a multiple of {num} along axis {axis}, got shape {x}; "
            "ops.split_v takes unequal sizes"
        )
    return (_replace_axis(x, axis, opsrt.known(lambda size: size // num, x[axis])),) * num


@opsrt.op(shape=_infer_split_shapes, dtype=_infer_part_dtypes, view=True)
def split(x: AnyArray, num: Count, axis: SplitAxis = 0) -> tuple[AnyArray, ...]:
    """Split ``x`` along ``axis`` into ``num`` views of equal length.

    >>> ops.split([1, 2, 3, 4], 2)
    (array([1, 2]), array([3, 4]))
    """
    return _split_by_sizes(x, [x.shape[axis] // num] * num, axis)


def _resolve_part_lengths(x: Shape, sizes: tuple[int, ...], axis: int) -> list[Size]:
    length, known_total = x[opsrt.axis_index(axis, len(x))], sum(max(size, 0) for size in sizes)
    if not sizes or min(sizes) < -1 or sizes.count(-1) > 1:
        raise opsrt.ShapeError(f"'sizes' needs lengths, of which one may be -1, got {sizes}")
    remainder = None if length is None else length - known_total
    if remainder and (remainder < 0 or -1 not in sizes):
        raise opsrt.ShapeError(f"'sizes' needs to add up to {length}, got {sizes}")
    return [remainder if size == -1 else size for size in sizes]


def _infer_split_v_shapes(x: Shape, sizes: tuple[int, ...], axis: int) -> tuple[Shape, ...]:
    return tuple(
        _replace_axis(x, axis % len(x), length) for length in _resolve_part_lengths(x, sizes, axis)
    )


@opsrt.op(
    shape=_infer_split_v_shapes, dtype=lambda x, sizes: _infer_part_dtypes(x, len(sizes)), view=True
)
def split_v(x: AnyArray, sizes: tuple[int, ...], axis: Axis = 0) -> tuple[AnyArray, ...]:
    """Split ``x`` along ``axis`` into views of lengths ``sizes``, of which one may be -1.

    >>> ops.split_v([1, 2, 3, 4], (1, -1))
    (array([1]), array([2, 3, 4]))
    """
    return _split_by_sizes(x, _resolve_part_lengths(x.shape, sizes, axis), axis)


unstack.gradient("x")(lambda grad, axis: stack(*grad, axis=axis))
split.gradient("x")(lambda grad, axis: concat(*grad, axis=axis))
split_v.gradient("x")(lambda grad, axis: concat(*grad, axis=axis))


def _draw_parts(draw: Any) -> tuple[Shape, int, list[int]]:
    """Draw a shape, one of its axes, and the lengths of some parts along it."""
    shape = draw.shape((1, 4))
    sizes = [draw.choice([1, 2, 0, 3]) for _ in range(draw.integer(1, 4))]
    return shape, draw.integer(-len(shape), len(shape) - 1), sizes


def _draw_array(draw: Any, name: str, shape: Shape, axis: int, *sizes: int) -> Any:
    return draw.array(name, _replace_axis(shape, axis % len(shape), *sizes))


@concat.strategy
def _draw_concat_arguments(draw: Any) -> dict[str, Any]:
    shape, axis, sizes = _draw_parts(draw)
    return {"arrays": [_draw_array(draw, "arrays", shape, axis, n) for n in sizes], "axis": axis}


@stack.strategy
def _draw_stack_arguments(draw: Any) -> dict[str, Any]:
    shape, axis, sizes = _draw_parts(draw)
    return {"arrays": [_draw_array(draw, "arrays", shape, axis) for _ in sizes], "axis": axis}


@unstack.strategy
def _draw_unstack_arguments(draw: Any) -> dict[str, Any]:
    shape, axis, sizes = _draw_parts(draw)
    return {"x": _draw_array(draw, "x", shape, axis, len(sizes)), "axis": axis, "num": len(sizes)}


@split.strategy
def _draw_split_arguments(draw: Any) -> dict[str, Any]:
    shape, axis, sizes = _draw_parts(draw)
    x = _draw_array(draw, "x", shape, axis, len(sizes) * sizes[0])
    return {"x": x, "num": len(sizes), "axis": axis}


@split_v.strategy
def _draw_split_v_arguments(draw: Any) -> dict[str, Any]:
    shape, axis, sizes = _draw_parts(draw)
    x = _draw_array(draw, "x", shape, axis, sum(sizes))
    return {"x": x, "sizes": (draw.choice([sizes[0], -1]), *sizes[1:]), "axis": axis}
