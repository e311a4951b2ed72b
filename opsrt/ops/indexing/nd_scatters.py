"""Ops that update an array at coordinates along several axes."""

import math
from typing import Annotated, Any

import numpy as np

import opsrt
from opsrt import ALLOCATED, AnyArray, Array, Integers, Shape
from opsrt.ops.indexing.scatters import AnyUpdates, Summable, SummableUpdates, copy_and_accumulate
from opsrt.ops.indexing.segment_utils import (
    are_shapes_compatible,
    gather_last_write_gradient,
    zero_overwritten_gradient,
)

Sizes = Annotated[tuple[int, ...], opsrt.Between(0)]


def _infer_scatter_shape(x: Shape, indices: Shape, updates: Shape) -> Shape:
    index_depth = indices[-1] if indices else None
    if not indices or (index_depth or 0) > len(x):
        raise opsrt.ShapeError(
            f"'indices' needs a last axis of at most {len(x)} coordinates, got shape {indices}"
        )
    if index_depth is not None and not are_shapes_compatible(
        updates, expected := indices[:-1] + x[index_depth:]
    ):
        raise opsrt.ShapeError(f"'updates' needs shape {expected}, got {updates}")
    return x


def _infer_dense_shape(indices: Shape, shape: Sizes, values: Shape, default: Shape | None) -> Shape:
    if default is not None and set(default) - {1, None}:
        raise opsrt.ShapeError(f"'default' needs one value, got shape {default}")
    if len(values) > 1:
        raise opsrt.ShapeError(f"'values' needs a vector or a scalar, got shape {values}")
    rank, value_count = len(shape), values[0] if values else None
    coordinate_count = opsrt.known(lambda *sizes: math.prod(sizes), *indices)
    is_flat = len(indices) < 2 and are_shapes_compatible(
        (coordinate_count,), (opsrt.known(lambda n: n * rank, value_count),)
    )
    remainder = (coordinate_count or 0) % rank if rank else coordinate_count
    if remainder or not (is_flat or are_shapes_compatible(indices, (value_count, rank))):
        raise opsrt.ShapeError(
            f"'indices' needs {rank} coordinates for each of the 'values' {values}, "
            f"flat or in rows, got shape {indices}"
        )
    return shape


_declare_scatter = opsrt.op(shape=_infer_scatter_shape, dtype=lambda x: x, inplace=True)


def _split_coordinates(array: Array, indices: Array) -> tuple[Array, tuple[Array, ...]]:
    """Return ``array``, and the last axis of ``indices`` as a tuple of arrays that indexes it.

    If that axis is empty, ``array`` gains a leading axis, so that the tuple is never empty.
    """
    if not indices.shape[-1]:
        return array[None], (np.zeros(indices.shape[:-1], np.intp),)
    return array, tuple(indices[..., axis] for axis in range(indices.shape[-1]))


def _scatter_at_coordinates(
    out: Array, x: Array, indices: Array, updates: Array, combine: np.ufunc | None
) -> Array:
    """Validate ``indices``, then write ``x`` combined with ``updates`` to ``out``."""
    opsrt.check_indices(indices, out.shape[: indices.shape[-1]])
    target, coordinates = _split_coordinates(out, indices)
    copy_and_accumulate(target, x, coordinates, updates, combine)
    return out


@opsrt.op(
    shape=lambda indices, updates, shape: _infer_scatter_shape(shape, indices, updates),
    dtype=lambda updates: updates,
)
def scatter_nd(
    indices: Integers,
    updates: Summable | opsrt.Bool,
    shape: Sizes,
    *,
    lock: bool = False,
    check_indices: bool = False,
    out: Array = ALLOCATED,
) -> Summable | opsrt.Bool:
    """Add ``updates`` into zeros of ``shape``, as ``tf.scatter_nd`` does.

    Indices and updates are as in ``scatter_nd_add``. Booleans combine by "or".

    >>> ops.scatter_nd([[0, 1], [1, 2], [0, 1]], [1, 2, 3], (2, 3))
    array([[0, 4, 0],
           [0, 0, 2]])
    """
    return _scatter_at_coordinates(out, np.zeros((), out.dtype), indices, updates, np.add)


@_declare_scatter
def scatter_nd_add(
    x: Summable,
    indices: Integers,
    updates: SummableUpdates,
    *,
    lock: bool = False,
    check_indices: bool = False,
    out: Array = ALLOCATED,
) -> Summable:
    """Return ``x`` with ``updates`` added at ``indices``, as ``tf.tensor_scatter_nd_add`` does.

    The last axis of ``indices`` holds coordinates along the first ``d`` axes of ``x``.
    ``updates`` has the dtype of ``x`` and shape ``indices.shape[:-1] + x.shape[d:]``. Duplicates
    add up, at least as accurately as by pairwise summation. ``out=x`` works in place.

    ND4J's ``lock`` and ``check_indices`` change nothing: no update is ever lost, and a coordinate
    that is negative or too large is always an error.

    >>> ops.scatter_nd_add([[10, 20], [30, 40]], [[1, 0], [1, 0]], [1, 2])
    array([[10, 20],
           [33, 40]])
    """
    return _scatter_at_coordinates(out, x, indices, updates, np.add)


@_declare_scatter
def scatter_nd_sub(
    x: Summable,
    indices: Integers,
    updates: SummableUpdates,
    *,
    lock: bool = False,
    check_indices: bool = False,
    out: Array = ALLOCATED,
) -> Summable:
    """Subtract ``updates`` from ``x`` at ``indices``, as ``scatter_nd_add`` adds them.

    >>> ops.scatter_nd_sub([10, 20], [[1], [1]], [1, 2])
    array([10, 17])
    """
    return _scatter_at_coordinates(out, x, indices, updates, np.subtract)


@_declare_scatter
def scatter_nd_update(
    x: AnyArray,
    indices: Integers,
    updates: AnyUpdates,
    *,
    lock: bool = True,
    check_indices: bool = False,
    out: Array = ALLOCATED,
) -> AnyArray:
    """Replace the parts of ``x`` at ``indices`` by ``updates``, of any dtype.

    The last of duplicate indices wins, where TensorFlow promises no order. The rest is as in
    ``scatter_nd_add``.

    >>> ops.scatter_nd_update([10, 20], [[1], [1]], [1, 2])
    array([10,  2])
    """
    return _scatter_at_coordinates(out, x, indices, updates, None)


def _reshape_coordinates(indices: Array, values: Array, rank: int) -> Array:
    """Return ``indices`` as a matrix with ``rank`` coordinates per row."""
    if indices.ndim == 2:
        return indices
    return indices.reshape(indices.size // rank if rank else values.size, rank)


def _densify(coordinates: Array, shape: Sizes, values: Array, default: Array) -> Array:
    """Return an array of ``shape`` that holds ``values`` at ``coordinates``, else ``default``."""
    dense = opsrt.copy_into(opsrt.empty(shape, values.dtype), default.reshape(()))
    if opsrt.accumulate_at(*_split_coordinates(dense, coordinates), values, None):
        opsrt.check_indices(coordinates, shape)
    return dense


@opsrt.op(shape=_infer_dense_shape, dtype=lambda values: values)
def compat_sparse_to_dense(
    indices: Integers,
    shape: Sizes,
    values: AnyArray,
    default: Annotated[AnyArray, opsrt.Like("values")] | None = None,
) -> AnyArray:
    """Put ``values`` at ``indices`` in an array of ``shape``, undoing ``compat_string_split``.

    ``indices`` holds ``len(shape)`` coordinates for each value, flat or in rows. ``values`` is a
    vector of any dtype, or one value for all. Every other element is ``default``, or else zero or
    the empty string. Unlike TensorFlow's ``SparseToDense`` it takes indices in any order, and the
    last duplicate wins. Unlike ND4J it takes strings, and rejects a coordinate out of range.

    >>> ops.compat_sparse_to_dense([0, 0, 0, 1, 1, 0], (2, 2), ["a", "b", "c"], "-").tolist()
    [['a', 'b'], ['c', '-']]
    """
    coordinates = _reshape_coordinates(indices, values, len(shape))
    if default is None:
        default = np.array(opsrt.get_zero_value(values.dtype), values.dtype)
    if values.dtype.kind != "T":
        return _densify(coordinates, shape, values, default)
    # NumPy copies StringDType slowly, so scatter byte offsets into one buffer instead.
    (default_length,), lengths = opsrt.get_byte_lengths(default), opsrt.get_byte_lengths(values)
    stops = default_length + lengths.cumsum()
    starts, buffer = stops - lengths, opsrt.empty([default_length + lengths.sum()], np.uint8)
    opsrt.strings_to_buffer(default, buffer, np.zeros(1, np.int64))
    opsrt.strings_to_buffer(values, buffer, starts)
    dense_starts, dense_stops = (
        _densify(
            coordinates, shape, offsets.reshape(values.shape), np.array(default_offset, np.int64)
        ).ravel()
        for offsets, default_offset in ((starts, 0), (stops, default_length))
    )
    return opsrt.strings_from_buffer(buffer, dense_starts, dense_stops, values.dtype).reshape(shape)


@scatter_nd_add.gradient("x")
@scatter_nd_sub.gradient("x")
def _(grad: Array) -> Array:
    return grad


@scatter_nd.gradient("updates")
@scatter_nd_add.gradient("updates")
def _gather_update_gradient(grad: Array, indices: Array) -> Array:
    table, coordinates = _split_coordinates(grad, indices)
    return np.asarray(table[coordinates])


@scatter_nd_sub.gradient("updates")
def _(grad: Array, indices: Array) -> Array:
    return -_gather_update_gradient(grad, indices)


@scatter_nd_update.gradient("x")
def _(grad: Array, indices: Array) -> Array:
    return zero_overwritten_gradient(*_split_coordinates(grad, indices)).reshape(grad.shape)


@scatter_nd_update.gradient("updates")
def _(grad: Array, indices: Array) -> Array:
    return gather_last_write_gradient(*_split_coordinates(grad, indices))


@compat_sparse_to_dense.gradient("values")
def _(grad: Array, indices: Array, values: Array) -> Array:
    return gather_last_write_gradient(
        *_split_coordinates(grad, _reshape_coordinates(indices, values, grad.ndim))
    )


@compat_sparse_to_dense.gradient("default")
def _(grad: Array, indices: Array, values: Array, default: Array) -> Array:
    default_grad = zero_overwritten_gradient(
        *_split_coordinates(grad, _reshape_coordinates(indices, values, grad.ndim))
    )
    return np.full(default.shape, default_grad.sum(dtype=np.float64))


def _draw_indices(draw: Any, index_shape: tuple[int, ...], sizes: tuple[int, ...]) -> Array:
    indices: Array = draw.array("indices", (*index_shape, len(sizes)), 0, 100)
    return np.asarray(indices % np.minimum(sizes, 101).astype(indices.dtype))


def _draw_scatter_call(draw: Any, *, has_input: bool = True) -> dict[str, Any]:
    shape, index_shape = draw.shape((0, 3), 1), draw.choice((draw.shape(1), (2, 3), ()))
    index_depth = len(shape) - draw.integer(0, len(shape))
    return {
        **({"x": draw.array("x", shape)} if has_input else {"shape": shape}),
        "indices": _draw_indices(draw, index_shape, shape[:index_depth]),
        "updates": draw.array("updates", index_shape + shape[index_depth:]),
    }


scatter_nd.strategy(lambda draw: _draw_scatter_call(draw, has_input=False))
for _op in scatter_nd_add, scatter_nd_sub, scatter_nd_update:
    _op.strategy(_draw_scatter_call)


@compat_sparse_to_dense.strategy
def _(draw: Any) -> dict[str, Any]:
    shape, count = draw.shape((0, 3), 1), draw.shape(1)
    indices = _draw_indices(draw, count, shape)
    return {
        "indices": indices.ravel() if draw.boolean() else indices,
        "shape": shape,
        "values": draw.array("values", draw.choice((count, count, ()))),
        "default": draw.array("default", ()) if draw.boolean() else None,
    }
