"""Ops that read an array at given indices."""

import math
from typing import TYPE_CHECKING, Annotated, Any

import numpy as np

import opsrt
from opsrt import Array, Shape

if TYPE_CHECKING:
    from opsrt.testing import Draw


def _infer_batch_shape(x: Shape, indices: Shape, batch_dims: int) -> Shape:
    """Return the first ``batch_dims`` sizes, which the shapes ``x`` and ``indices`` share."""
    try:
        return opsrt.same_shape(x=x[:batch_dims], indices=indices[:batch_dims])
    except opsrt.ShapeError:
        raise opsrt.ShapeError(
            f"'x' and 'indices' need the same first {batch_dims} sizes, got {x} and {indices}"
        ) from None


def _normalize_gather_axes(
    rank: int, index_rank: int, axis: int | None, batch_dims: int
) -> tuple[int, int]:
    """Return ``axis`` and ``batch_dims`` as non-negative values, after validating them."""
    if not -index_rank <= batch_dims <= index_rank:
        raise opsrt.ShapeError(f"'batch_dims' is {batch_dims}, but 'indices' has rank {index_rank}")
    batch_dims += index_rank * (batch_dims < 0)
    axis = opsrt.axis_index(batch_dims if axis is None else axis, rank)
    if axis < batch_dims:
        raise opsrt.ShapeError(f"'axis' needs to follow the {batch_dims} batch axes, got {axis}")
    return axis, batch_dims


def _infer_gather_shape(x: Shape, indices: Shape, axis: int | None, batch_dims: int) -> Shape:
    axis, batch_dims = _normalize_gather_axes(len(x), len(indices), axis, batch_dims)
    batch_shape = _infer_batch_shape(x, indices, batch_dims)
    return (*batch_shape, *x[batch_dims:axis], *indices[batch_dims:], *x[axis + 1 :])


def compute_take_gradient(
    grad: Array, shape: tuple[int, ...], indices: Array, axis: int, batch_dims: int
) -> Array:
    """Return the gradient of ``opsrt.take_into`` with respect to a source of ``shape``.

    ``grad`` is the gradient of the target; ``indices``, ``axis`` and ``batch_dims`` are the
    arguments of the forward call.
    """
    index_depth, source_grad = indices.shape[-1], opsrt.full(shape, 0, grad.dtype)
    if not grad.size:
        return source_grad
    batch_size = math.prod(shape[:batch_dims])
    rows = np.arange(math.prod(shape[:axis])).reshape(batch_size, -1, 1)
    for offset in range(index_depth):
        rows = rows * shape[axis + offset] + indices[..., offset].astype(np.intp).reshape(
            batch_size, 1, -1
        )
    row_width = math.prod(shape[axis + index_depth :])
    rows = np.broadcast_to(rows, (*rows.shape[:2], math.prod(indices.shape[batch_dims:-1])))
    opsrt.accumulate_at(
        source_grad.reshape(-1, row_width), rows, grad.reshape(*rows.shape, row_width)
    )
    return source_grad


@opsrt.op(
    shape=_infer_gather_shape,
    dtype=lambda x: x,
    batch=lambda x, indices, batch_dims: batch_dims + len(indices) * (batch_dims < 0),
)
def gather(
    x: opsrt.AnyArray,
    indices: Annotated[opsrt.Integers, opsrt.Arg("i", at=1)],
    axis: Annotated[int | None, opsrt.Arg("i")] = None,
    *,
    check_indices: bool = False,
    batch_dims: int = 0,
    out: Array = opsrt.ALLOCATED,
) -> opsrt.AnyArray:
    """Take the slices of ``x`` at ``indices`` along ``axis``, as ``tf.gather`` does.

    The result has x's dtype, and x's shape with that axis replaced by the shape of ``indices``.
    The first ``batch_dims`` axes, which ND4J lacks, belong to both arrays: each batch element has
    separate indices. ``axis`` defaults to the first after those.

    An index outside the axis is an error, and so is a negative one, which NumPy would count from
    the end. That holds whatever ND4J's flag ``check_indices`` says.

    >>> ops.gather([10, 20, 30], [2, 0, 2])
    array([30, 10, 30])
    >>> ops.gather([[1, 2], [3, 4]], [1, 0], batch_dims=1)
    array([2, 3])
    """
    axis, batch_dims = _normalize_gather_axes(x.ndim, indices.ndim, axis, batch_dims)
    opsrt.check_indices(indices, x.shape[axis])
    return opsrt.take_into(out, x, indices[..., None], axis, batch_dims)


@gather.gradient("x")
def _(grad: Array, x: Array, indices: Array, axis: int | None, batch_dims: int) -> Array:
    axis, batch_dims = _normalize_gather_axes(x.ndim, indices.ndim, axis, batch_dims)
    return compute_take_gradient(grad, x.shape, indices[..., None], axis, batch_dims)


@gather.strategy
def _(draw: Draw) -> dict[str, Any]:
    shape = draw.shape((1, 3))
    axis = draw.integer(0, len(shape) - 1)
    batch_dims = draw.integer(0, axis)
    index_shape = draw.shape((0, 2)) if shape[axis] else (0,)
    return {
        "x": draw.array("x", shape),
        "indices": draw.array("indices", shape[:batch_dims] + index_shape, 0, shape[axis] - 1),
        "axis": axis - len(shape) * draw.boolean(),
        "batch_dims": batch_dims,
    }


def _infer_gather_nd_shape(x: Shape, indices: Shape, batch_dims: int) -> Shape | None:
    if len(indices) <= batch_dims:
        raise opsrt.ShapeError(
            f"'indices' needs a last axis of coordinates after {batch_dims} batch axes, "
            f"got shape {indices}"
        )
    batch_shape, index_depth = _infer_batch_shape(x, indices, batch_dims), indices[-1]
    if index_depth is None:
        return None
    if batch_dims + index_depth > len(x):
        raise opsrt.ShapeError(
            f"'indices' needs at most {len(x) - batch_dims} coordinates for 'x' of shape {x}, "
            f"got shape {indices}"
        )
    return (*batch_shape, *indices[batch_dims:-1], *x[batch_dims + index_depth :])


@opsrt.op(
    shape=_infer_gather_nd_shape, dtype=lambda x: x, batch=lambda x, indices, batch_dims: batch_dims
)
def gather_nd(
    x: opsrt.AnyArray,
    indices: opsrt.Integers,
    *,
    check_indices: bool = False,
    batch_dims: Annotated[int, opsrt.Between(0)] = 0,
    out: Array = opsrt.ALLOCATED,
) -> opsrt.AnyArray:
    """Take elements or slices of ``x`` by their coordinates, as ``tf.gather_nd`` does.

    ``indices`` has shape (..., d), and its last axis holds positions along the first d axes of
    ``x``. The result has x's dtype and the shape ``indices.shape[:-1] + x.shape[d:]``. The first
    ``batch_dims`` axes, which ND4J lacks, belong to both arrays, and the coordinates start after
    them.

    A coordinate that is negative or too large is an error, whatever ND4J's flag
    ``check_indices`` says.

    >>> ops.gather_nd([[1, 2], [3, 4]], [[0, 1], [1, 0]])
    array([2, 3])
    """
    opsrt.check_indices(indices, x.shape[batch_dims : batch_dims + indices.shape[-1]])
    return opsrt.take_into(out, x, indices, batch_dims, batch_dims)


@gather_nd.gradient("x")
def _(grad: Array, x: Array, indices: Array, batch_dims: int) -> Array:
    return compute_take_gradient(grad, x.shape, indices, batch_dims, batch_dims)


@gather_nd.strategy
def _(draw: Draw) -> dict[str, Any]:
    shape = draw.shape((0, 4))
    batch_dims = draw.integer(0, min(len(shape), 2))
    depth = draw.integer(0, len(shape) - batch_dims)
    min_length = min(shape[batch_dims : batch_dims + depth], default=1)
    index_shape = shape[:batch_dims] + ((draw.size(),) * draw.boolean() if min_length else (0,))
    indices = draw.array("indices", (*index_shape, depth), 0, min_length - 1)
    return {"x": draw.array("x", shape), "indices": indices, "batch_dims": batch_dims}


def _infer_reverse_shape(x: Shape, lengths: Shape, seq_axis: int, batch_axis: int) -> Shape:
    axis = opsrt.axis_index(batch_axis, len(x), "batch_axis")
    if opsrt.axis_index(seq_axis, len(x), "seq_axis") == axis:
        raise opsrt.ShapeError(f"'seq_axis' and 'batch_axis' need to differ, but both are {axis}")
    if len(lengths) != 1 or len({x[axis], *lengths} - {None}) > 1:
        raise opsrt.ShapeError(
            f"'lengths' needs shape ({x[axis]},), one per batch element of 'x', got {lengths}"
        )
    return (*x[:axis], lengths[0] if x[axis] is None else x[axis], *x[axis + 1 :])


@opsrt.fuse
def _compute_source_rows(
    lengths: Array, *, shape: tuple[int, int, int], is_sequence_first: bool
) -> Array:
    """Return the flat index of the input row that ``reverse_sequence`` copies to each output row.

    ``shape`` is (sequence, middle, batch) if ``is_sequence_first``, or else (batch, middle,
    sequence).
    """
    dtype: Any = np.int32 if math.prod(shape) < 2**30 else np.int64
    first, middle, last = (grid.astype(dtype) for grid in opsrt.coordinates(shape, lengths))
    step, length = (first, lengths) if is_sequence_first else (last, lengths[:, None, None])
    step = np.where(step < length, length.astype(dtype) - 1 - step, step)
    first, last = (step, last) if is_sequence_first else (first, step)
    rows: Array = (first * shape[1] + middle) * shape[2] + last
    return rows


@opsrt.op(shape=_infer_reverse_shape, dtype=lambda x: x)
def reverse_sequence(
    x: opsrt.AnyArray,
    lengths: opsrt.Integers,
    *,
    seq_axis: int,
    batch_axis: int = 0,
    out: Array = opsrt.ALLOCATED,
) -> opsrt.AnyArray:
    """Reverse the first ``lengths[i]`` steps of each item, as ``tf.reverse_sequence`` does.

    Items lie along ``batch_axis`` and their steps along ``seq_axis``. Later steps stay where they
    are, and the result has x's shape and dtype. A length that is negative or beyond the sequence
    axis is an error. Unlike TensorFlow and ND4J, it takes negative axes.

    >>> ops.reverse_sequence([[1, 2, 3], [4, 5, 6]], [2, 3], seq_axis=1)
    array([[2, 1, 3],
           [6, 5, 4]])
    """
    opsrt.check_indices(lengths, x.shape[seq_axis] + 1, "lengths")
    if not x.size:
        return out
    first_axis, second_axis = sorted([seq_axis % x.ndim, batch_axis % x.ndim])
    shape = (
        x.shape[first_axis],
        math.prod(x.shape[first_axis + 1 : second_axis]),
        x.shape[second_axis],
    )
    narrow_lengths = lengths.astype(np.int32 if x.shape[seq_axis] < 2**31 else np.int64)
    source_rows = _compute_source_rows(
        narrow_lengths, shape=shape, is_sequence_first=seq_axis % x.ndim == first_axis
    )
    flat_shape = math.prod(x.shape[:first_axis]), source_rows.size, -1
    opsrt.take_into(
        out.reshape(flat_shape),
        opsrt.make_contiguous(x).reshape(flat_shape),
        source_rows.reshape(-1, 1),
        1,
    )
    return out


@reverse_sequence.gradient("x")
def _(grad: Array, lengths: Array, seq_axis: int, batch_axis: int) -> Array:
    return reverse_sequence(grad, lengths, seq_axis=seq_axis, batch_axis=batch_axis)


@reverse_sequence.strategy
def _(draw: Draw) -> dict[str, Any]:
    shape = draw.shape((2, 4))
    seq_axis = draw.integer(-len(shape), len(shape) - 1)
    batch_axis = (seq_axis + draw.integer(1, len(shape) - 1)) % len(shape)
    return {
        "x": draw.array("x", shape),
        "lengths": draw.array("lengths", [shape[batch_axis]], 0, shape[seq_axis]),
        "seq_axis": seq_axis,
        "batch_axis": batch_axis,
    }
