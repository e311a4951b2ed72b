"""Ops that flatten, repeat, roll, crop or pass on the elements of arrays."""

import math
from typing import Annotated, Any, Literal

import numpy as np

import opsrt
from opsrt import AnyArray, Arg, Array, Between, Numbers, Shape
from opsrt.ops.shape.axes import draw_axes, multiply_sizes, to_tuple
from opsrt.ops.shape.joining import concat
from opsrt.ops.shape.space_blocks import batch_to_space_nd, space_to_batch_nd

Order = Annotated[Literal["C", "F"], Arg("i", extra_codes=((ord("c"), "C"), (ord("f"), "F")))]
Indices = Annotated[tuple[int, ...], Arg("i")]
Margins = Annotated[tuple[tuple[int, int], tuple[int, int]], Between(0)]
BlockSize = Annotated[int, Between(1), Arg("i")]
Images = Annotated[AnyArray, opsrt.Rank(4, 4)]


@opsrt.op(
    shape=lambda arrays: (opsrt.known(lambda *sizes: sum(sizes), *map(multiply_sizes, arrays)),),
    dtype=lambda arrays: concat.infer(*(opsrt.Spec((1,), dtype) for dtype in arrays)).dtype,
    jit=True,
)
def flatten(*arrays: AnyArray, order: Order = "C") -> AnyArray:
    """Join the elements of all ``arrays`` in one vector, in row-major or column-major ``order``.

    >>> ops.flatten([[1, 2], [3, 4]], [5], order="F")
    array([1, 3, 2, 4, 5])
    """
    return concat(*((array if order == "C" else array.T).reshape(array.size) for array in arrays))


def _infer_matrix_shape(x: Shape, axis: int) -> Any:
    if not -len(x) <= axis <= len(x):
        raise opsrt.ShapeError(f"'axis' needs to be from {-len(x)} to {len(x)}, got {axis}")
    return multiply_sizes(x[:axis]), multiply_sizes(x[axis:])


@opsrt.op(shape=_infer_matrix_shape, dtype=lambda x: x, view=True)
def flatten_2d(x: AnyArray, axis: Annotated[int, Arg("i")] = 1) -> AnyArray:
    """Reshape ``x`` to a matrix whose rows are the axes before ``axis``, as ONNX's Flatten does.

    >>> ops.flatten_2d(np.zeros((2, 3, 4)), 1).shape
    (2, 12)
    """
    return x.reshape(_infer_matrix_shape(x.shape, axis))


def _infer_reshapeas_shape(x: Shape, y: Shape) -> Shape:
    if len({multiply_sizes(x), multiply_sizes(y)} - {None}) > 1:
        raise opsrt.ShapeError(f"'x' and 'y' need the same size, got shapes {x} and {y}")
    return y


@opsrt.op(shape=_infer_reshapeas_shape, dtype=lambda x: x, view=True, aliases=["reshape_as"])
def reshapeas(x: AnyArray, y: AnyArray) -> AnyArray:
    """Reshape ``x`` to the shape of ``y``.

    >>> ops.reshapeas([1, 2], [[0], [0]]).tolist()
    [[1], [2]]
    """
    return x.reshape(y.shape)


def _infer_repeat_shape(x: Shape, repeats: int | tuple[int, ...], axis: int) -> Shape:
    axis, counts = opsrt.axis_index(axis, len(x)), to_tuple(repeats)
    if len(counts) != 1 and x[axis] not in (len(counts), None):
        raise opsrt.ShapeError(f"'repeats' needs 1 or {x[axis]} counts, got {len(counts)}")
    length = multiply_sizes((x[axis], counts[0])) if len(counts) == 1 else sum(counts)
    return (*x[:axis], length, *x[axis + 1 :])


@opsrt.op(shape=_infer_repeat_shape, dtype=lambda x: x, jit=True)
def repeat(
    x: AnyArray,
    repeats: Annotated[int | tuple[int, ...], Between(0, 2**62), Arg("i")],
    axis: Annotated[int, Arg("i", is_last=True)] = 0,
) -> AnyArray:
    """Repeat each slice along ``axis``. ``repeats`` is one count, or a count for each slice.

    >>> ops.repeat([1, 2], (3, 1))
    array([1, 1, 1, 2])
    """
    shape: Any = _infer_repeat_shape(x.shape, repeats, axis)
    axis, counts = axis % x.ndim, to_tuple(repeats)
    opsrt.check_size(shape, x.dtype)
    if not math.prod(shape):
        return np.empty(shape, x.dtype)
    if len(counts) > 1:
        return np.take(x, np.repeat(np.arange(len(counts)), counts), axis)
    copies_shape = (*x.shape[: axis + 1], *counts, *x.shape[axis + 1 :])
    return np.broadcast_to(np.expand_dims(x, axis + 1), copies_shape).reshape(shape)


def _infer_roll_shape(x: Shape, shift: Any, axis: Any) -> Shape:
    axes = () if axis is None else to_tuple(axis)
    for index in axes:
        opsrt.axis_index(index, len(x))
    if len(to_tuple(shift)) not in (1, 1 if axis is None else len(axes)):
        raise opsrt.ShapeError(f"'shift' needs one value, or one for each axis, got {shift}")
    return x


@opsrt.op(shape=_infer_roll_shape, dtype=lambda x: x, jit=True)
def roll(
    x: AnyArray,
    shift: Annotated[int | tuple[int, ...], Arg("i", count=1)],
    axis: Annotated[int | tuple[int, ...] | None, Arg("i")] = None,
) -> AnyArray:
    """Shift the elements cyclically along ``axis``, or by default in row-major order.

    >>> ops.roll([1, 2, 3, 4], 1)
    array([4, 1, 2, 3])
    """
    if axis is None:
        return roll.kernel(x.reshape(x.size), shift, 0).reshape(x.shape)  # type: ignore[no-any-return]
    axes, shifts = to_tuple(axis), to_tuple(shift)
    for index, distance in zip(axes, shifts * len(axes), strict=False):
        x = np.roll(x, distance % max(x.shape[index], 1), index)
    return x


def _infer_slice_shape(x: Shape, begin: tuple[int, ...], size: tuple[int, ...]) -> Shape:
    if not len(x) == len(begin) == len(size):
        raise opsrt.ShapeError(f"'begin' and 'size' need {len(x)} values, got {begin} and {size}")
    shape = []
    for length, start, count in zip(x, begin, size, strict=True):
        if start < 0 or count < -1 or (length is not None and start + max(count, 0) > length):
            raise opsrt.ShapeError(f"'begin' {begin} and 'size' {size} do not fit in shape {x}")
        shape.append(count if count >= 0 else None if length is None else length - start)
    return tuple(shape)


def _make_slices(begin: tuple[int, ...], size: tuple[int, ...]) -> tuple[Any, ...]:
    pairs = zip(begin, size, strict=True)
    return (*(slice(start, None if count < 0 else start + count) for start, count in pairs), ...)


@opsrt.op(shape=_infer_slice_shape, dtype=lambda x: x, view=True, name="slice")
def slice_box(x: AnyArray, begin: Indices, size: Indices) -> AnyArray:
    """Return the view that starts at ``begin`` and has shape ``size``; -1 extends to the end.

    >>> ops.slice([[1, 2, 3], [4, 5, 6]], (0, 1), (1, -1))
    array([[2, 3]])
    """
    view: Array = x[_make_slices(begin, size)]
    return view


def _infer_blocked_shape(op: Any, x: Shape, block_size: int, margins: Margins) -> Any:
    return op.infer(opsrt.Spec(x, "float32"), (block_size,) * 2, margins).shape


@opsrt.op(
    shape=lambda x, paddings, block_size: _infer_blocked_shape(
        space_to_batch_nd, x, block_size, paddings
    ),
    dtype=lambda x: x,
)
def space_to_batch(x: Images, paddings: Margins, block_size: BlockSize) -> AnyArray:
    """Return ``space_to_batch_nd`` of (N, H, W, C) images with square blocks.

    >>> ops.space_to_batch(np.zeros((1, 3, 4, 5)), [(0, 1), (0, 0)], 2).shape
    (4, 2, 2, 5)
    """
    return space_to_batch_nd(x, (block_size,) * 2, paddings)


@opsrt.op(
    shape=lambda x, crops, block_size: _infer_blocked_shape(
        batch_to_space_nd, x, block_size, crops
    ),
    dtype=lambda x: x,
)
def batch_to_space(x: Images, crops: Margins, block_size: BlockSize) -> AnyArray:
    """Return ``batch_to_space_nd`` of (N, H, W, C) images with square blocks.

    >>> ops.batch_to_space(np.zeros((4, 2, 2, 5)), [(0, 1), (0, 0)], 2).shape
    (1, 3, 4, 5)
    """
    return batch_to_space_nd(x, (block_size,) * 2, crops)


def _infer_permutation_shape(x: Shape) -> Shape:
    if sum(size not in (1, None) for size in x) > 1:
        raise opsrt.ShapeError(f"'x' needs a vector, got shape {x}")
    return x


@opsrt.op(shape=_infer_permutation_shape, dtype=lambda x: x)
def invert_permutation(x: Annotated[Numbers, opsrt.Rank(1, 2)]) -> Numbers:
    """Return the ``y`` with ``y[x[i]] == i``, for a permutation of the integers from 0.

    >>> ops.invert_permutation([2, 0, 1])
    array([1, 2, 0])
    """
    values, inverse = x.reshape(-1), np.full(x.size, -1)
    indices = values.astype(np.int64)
    if ((indices == values) & (indices >= 0) & (indices < x.size)).all():
        inverse[indices] = np.arange(x.size)
    if (inverse < 0).any():
        raise opsrt.ArgumentError(f"'x' needs each integer from 0 to {x.size - 1} once, got {x}")
    return inverse.astype(x.dtype).reshape(x.shape)


@opsrt.op(shape=lambda arrays: arrays, dtype=lambda arrays: arrays, jit=True)
def identity_n(*arrays: AnyArray) -> tuple[AnyArray, ...]:
    """Return a copy of each array.

    >>> ops.identity_n([1, 2], 3.0)
    (array([1, 2]), array(3.))
    """
    return tuple(array.copy() for array in arrays)


@opsrt.op(shape=lambda x: x, dtype=lambda x: x, jit=True)
def stop_gradient(x: Annotated[AnyArray, opsrt.SurrogateGradient()]) -> AnyArray:
    """Return the values of ``x``, which gradients treat as constants.

    >>> opsrt.grad(lambda x: x * ops.stop_gradient(x))(3.0)
    array(3.)
    """
    constant: Array = opsrt.stop_gradient(x)
    return constant


@slice_box.gradient("x")
def _compute_slice_gradient(grad: Array, x: Array, begin: Indices, size: Indices) -> Array:
    gradient = np.zeros_like(x)
    gradient[_make_slices(begin, size)] = grad
    return gradient


flatten_2d.gradient("x")(lambda grad, x: grad.reshape(x.shape))
reshapeas.gradient("x")(lambda grad, x: grad.reshape(x.shape))
space_to_batch.gradient("x")(
    lambda grad, paddings, block_size: batch_to_space(grad, paddings, block_size)
)
batch_to_space.gradient("x")(
    lambda grad, crops, block_size: space_to_batch(grad, crops, block_size)
)


@repeat.strategy
def _draw_repeats(draw: Any) -> dict[str, Any]:
    shape = draw.shape((1, 3))
    axis = draw.integer(-len(shape), len(shape) - 1)
    counts = tuple(draw.integer(0, 3) for _ in range(shape[axis]))
    return {"x": draw.array("x", shape), "repeats": draw.choice([2, counts]), "axis": axis}


@roll.strategy
def _draw_shifts(draw: Any) -> dict[str, Any]:
    shape = draw.shape()
    axes = draw_axes(draw, len(shape))
    shifts = tuple(draw.integer(-9, 9) for _ in axes)
    shift, axis = draw.choice([(shifts, axes), (3, axes), (-2, None)])
    return {"x": draw.array("x", shape), "shift": shift, "axis": axis}


@slice_box.strategy
def _draw_box(draw: Any) -> dict[str, Any]:
    shape = draw.shape()
    begin = tuple(draw.integer(0, length // 2) for length in shape)
    size = tuple(draw.choice([-1, length // 2]) for length in shape)
    return {"x": draw.array("x", shape), "begin": begin, "size": size}


def _draw_blocks(draw: Any, name: str) -> dict[str, Any]:
    """Draw a call that suits both directions. ``name`` is ``"paddings"`` or ``"crops"``."""
    size = draw.integer(1, 3)
    shape = (size * size, size * draw.size(2) - 1, size * draw.size(1), draw.integer(1, 2))
    return {"x": draw.array("x", shape), name: ((1, 0), (0, 0)), "block_size": size}


space_to_batch.strategy(lambda draw: _draw_blocks(draw, "paddings"))
batch_to_space.strategy(lambda draw: _draw_blocks(draw, "crops"))


@invert_permutation.strategy
def _draw_permutation(draw: Any) -> dict[str, Any]:
    permutation = np.random.default_rng(draw.integer(0, 255)).permutation(draw.size())
    return {"x": permutation.astype(draw.dtype("x"))}
