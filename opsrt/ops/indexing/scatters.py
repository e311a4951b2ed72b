"""Ops that update the rows of an array at given indices."""

from functools import partial
from typing import Annotated, Any

import numpy as np

import opsrt
from opsrt import ALLOCATED, Array, Integers, Numbers, Shape
from opsrt.ops.dtype_utils import get_working_dtype
from opsrt.ops.indexing.segment_utils import (
    are_shapes_compatible,
    count_by_id,
    gather_last_write_gradient,
    gather_rows_or_zeros,
    multiply_other_elements,
    zero_overwritten_gradient,
)

Summable = Numbers | opsrt.Complex
Updates = Annotated[Numbers, opsrt.Like("x")]
SummableUpdates = Annotated[Summable, opsrt.Like("x")]
AnyUpdates = Annotated[opsrt.AnyArray, opsrt.Like("x")]


def _infer_scatter_shape(x: Shape, indices: Shape, updates: Shape) -> Shape:
    if not x:
        raise opsrt.ShapeError("'x' needs at least one axis, got a scalar")
    index_shapes = [indices]
    if len(indices) == 2:  # ND4J often passes a vector as a single row or column.
        index_shapes += [(indices[1 - axis],) for axis in (0, 1) if indices[axis] in (1, None)]
    may_be_empty = all(0 in shape or None in shape for shape in (indices, updates))
    if not may_be_empty and not any(
        are_shapes_compatible(updates, shape + x[1:]) for shape in index_shapes
    ):
        raise opsrt.ShapeError(
            f"'updates' needs a row of 'x' for each index, shape {indices + x[1:]}, got {updates}"
        )
    return x


_declare_scatter = partial(opsrt.op, shape=_infer_scatter_shape, dtype=lambda x: x, inplace=True)


def _flatten_updates(x: Array, indices: Array, updates: Array) -> tuple[Array, Array]:
    """Return ``indices`` as a vector, and ``updates`` with one row of ``x`` per index."""
    return indices.ravel(), updates.reshape(indices.size, *x.shape[1:])


def copy_and_accumulate(
    out: Array, x: Array, indices: Any, updates: Array, combine: np.ufunc | None
) -> Array:
    """Copy ``x`` to ``out`` unless they alias, then combine ``updates`` into it at ``indices``."""
    if not np.may_share_memory(out, x):
        opsrt.copy_into(out, x)
    opsrt.accumulate_at(out, indices, updates, combine)
    return out


def _scatter_rows(
    out: Array, x: Array, indices: Array, updates: Array, combine: np.ufunc | None
) -> Array:
    """Validate ``indices``, then write ``x`` combined with ``updates`` to ``out``."""
    opsrt.check_indices(indices, len(x))
    return copy_and_accumulate(out, x, *_flatten_updates(x, indices, updates), combine)


@_declare_scatter(aliases=["ScatterAdd"])
def scatter_add(
    x: Summable,
    indices: Integers,
    updates: SummableUpdates,
    *,
    lock: bool = False,
    check_indices: bool = False,
    out: Array = ALLOCATED,
) -> Summable:
    """Return ``x`` with ``updates[k]`` added to its row ``indices[k]``, for each ``k``.

    ``updates`` has the dtype of ``x`` and shape ``indices.shape + x.shape[1:]``; indices that are
    one row or one column may also count as a vector. Duplicates add up, at least as accurately
    as by pairwise summation. ``out=x`` works in place, like TensorFlow's ``ScatterAdd``.

    ND4J's ``lock`` and ``check_indices`` change nothing: no update is ever lost, and an index
    that is negative or too large is always an error.

    >>> ops.scatter_add([10, 20, 30], [2, 0, 2], [1, 2, 3])
    array([12, 20, 34])
    """
    return _scatter_rows(out, x, indices, updates, np.add)


@_declare_scatter()
def scatter_sub(
    x: Summable,
    indices: Integers,
    updates: SummableUpdates,
    *,
    lock: bool = False,
    check_indices: bool = False,
    out: Array = ALLOCATED,
) -> Summable:
    """Subtract ``updates`` from the rows of ``x`` at ``indices``, as ``scatter_add`` adds them.

    >>> ops.scatter_sub([10, 20, 30], [2, 0, 2], [1, 2, 3])
    array([ 8, 20, 26])
    """
    return _scatter_rows(out, x, indices, updates, np.subtract)


@_declare_scatter()
def scatter_mul(
    x: Summable,
    indices: Integers,
    updates: SummableUpdates,
    *,
    lock: bool = False,
    check_indices: bool = False,
    out: Array = ALLOCATED,
) -> Summable:
    """Multiply the rows of ``x`` at ``indices`` by ``updates``. The rest is as in ``scatter_add``.

    >>> ops.scatter_mul([10, 20, 30], [2, 0, 2], [2, 5, 3])
    array([ 50,  20, 180])
    """
    return _scatter_rows(out, x, indices, updates, np.multiply)


@_declare_scatter()
def scatter_div(
    x: Summable,
    indices: Integers,
    updates: SummableUpdates,
    *,
    lock: bool = False,
    check_indices: bool = False,
    out: Array = ALLOCATED,
) -> Summable:
    """Divide the rows of ``x`` at ``indices`` by ``updates``. The rest is as in ``scatter_add``.

    As in TensorFlow, integers are rounded towards zero, and dividing them by zero is an error.

    >>> ops.scatter_div([-7, 20, 30], [2, 0, 2], [2, 2, 3])
    array([-3, 20,  5])
    """
    if x.dtype.kind not in "iu":
        return _scatter_rows(out, x, indices, updates, np.divide)
    opsrt.check_indices(indices, len(x))
    if not updates.all():
        position = tuple(np.argwhere(updates == 0)[0].tolist())
        raise opsrt.ArgumentError(f"integer 'updates' cannot be 0, got one at position {position}")
    indices, updates = _flatten_updates(x, indices, updates)
    # Floor division of the magnitudes truncates; the parity of the sign count gives the sign.
    sign_counts, unsigned_dtype = (x < 0).view("u1"), f"u{x.itemsize}"
    opsrt.accumulate_at(sign_counts, indices, (updates < 0).view("u1"))
    magnitudes = np.abs(x, out=out).view(unsigned_dtype)
    opsrt.accumulate_at(magnitudes, indices, np.abs(updates).view(unsigned_dtype), np.floor_divide)
    return np.asarray(np.negative(out, out=out, where=sign_counts % 2 == 1))


@_declare_scatter()
def scatter_max(
    x: Numbers,
    indices: Integers,
    updates: Updates,
    *,
    lock: bool = False,
    check_indices: bool = False,
    out: Array = ALLOCATED,
) -> Numbers:
    """Raise the rows of ``x`` at ``indices`` to ``updates``, where those are larger.

    NaN propagates, where TensorFlow ignores it in ``updates``. Tied elements share the gradient.
    The rest is as in ``scatter_add``.

    >>> ops.scatter_max([10, 20, 30], [2, 0, 2], [35, 5, 31])
    array([10, 20, 35])
    """
    return _scatter_rows(out, x, indices, updates, np.maximum)


@_declare_scatter()
def scatter_min(
    x: Numbers,
    indices: Integers,
    updates: Updates,
    *,
    lock: bool = False,
    check_indices: bool = False,
    out: Array = ALLOCATED,
) -> Numbers:
    """Lower the rows of ``x`` at ``indices`` to ``updates``, where those are smaller.

    NaN propagates, where TensorFlow ignores it in ``updates``. Tied elements share the gradient.
    The rest is as in ``scatter_add``.

    >>> ops.scatter_min([10, 20, 30], [2, 0, 2], [35, 5, 31])
    array([ 5, 20, 30])
    """
    return _scatter_rows(out, x, indices, updates, np.minimum)


@_declare_scatter(aliases=["ScatterUpdate"])
def scatter_upd(
    x: opsrt.AnyArray,
    indices: Integers,
    updates: AnyUpdates,
    *,
    lock: bool = True,
    check_indices: bool = False,
    out: Array = ALLOCATED,
) -> opsrt.AnyArray:
    """Replace the rows of ``x`` at ``indices`` by ``updates``, of any dtype.

    The last of duplicate indices wins, where TensorFlow promises no order. The rest is as in
    ``scatter_add``.

    >>> ops.scatter_upd([10, 20, 30], [2, 0, 2], [1, 2, 3])
    array([ 2, 20,  3])
    """
    return _scatter_rows(out, x, indices, updates, None)


@scatter_add.gradient("x")
@scatter_sub.gradient("x")
def _(grad: Array) -> Array:
    return grad


@scatter_add.gradient("updates")
def _(grad: Array, indices: Array, updates: Array) -> Array:
    return gather_rows_or_zeros(grad, indices).reshape(updates.shape)


@scatter_sub.gradient("updates")
def _(grad: Array, indices: Array, updates: Array) -> Array:
    return -gather_rows_or_zeros(grad, indices).reshape(updates.shape)


@scatter_mul.gradient("x")
def _(grad: Array, indices: Array, updates: Array) -> Array:
    return scatter_mul(grad.astype(updates.dtype, copy=False), indices, updates)


@scatter_mul.gradient("updates")
def _(grad: Array, x: Array, indices: Array, updates: Array) -> Array:
    rows, factors = _flatten_updates(x, indices, updates)
    gradient: Array = gather_rows_or_zeros(grad, rows) * (
        gather_rows_or_zeros(x, rows) * multiply_other_elements(factors, rows, len(x))
    )
    return gradient.reshape(updates.shape)


@scatter_div.gradient("x")
def _(grad: Array, indices: Array, updates: Array) -> Array:
    return scatter_div(grad.astype(updates.dtype, copy=False), indices, updates)


@scatter_div.gradient("updates")
def _(grad: Array, out: Array, indices: Array, updates: Array) -> Array:
    return np.asarray(-gather_rows_or_zeros(grad * out, indices).reshape(updates.shape) / updates)


def _split_tied_gradient(
    grad: Array, out: Array, x: Array, indices: Array, updates: Array
) -> tuple[Array, Array]:
    """Divide ``grad`` by the number of operands equal to ``out``, and mask the updates that are."""
    rows, flat_updates = _flatten_updates(x, indices, updates)
    is_selected = flat_updates == gather_rows_or_zeros(out, rows)
    tie_counts = np.maximum(count_by_id(x.shape, rows, is_selected) + (x == out), 1)
    return grad / tie_counts.astype(get_working_dtype(grad.dtype)), is_selected


@scatter_max.gradient("x")
@scatter_min.gradient("x")
def _(grad: Array, out: Array, x: Array, indices: Array, updates: Array) -> Array:
    return np.where(x == out, _split_tied_gradient(grad, out, x, indices, updates)[0], 0)


@scatter_max.gradient("updates")
@scatter_min.gradient("updates")
def _(grad: Array, out: Array, x: Array, indices: Array, updates: Array) -> Array:
    split_grad, is_selected = _split_tied_gradient(grad, out, x, indices, updates)
    return np.where(is_selected, gather_rows_or_zeros(split_grad, indices.ravel()), 0).reshape(
        updates.shape
    )


@scatter_upd.gradient("x")
def _(grad: Array, indices: Array) -> Array:
    return zero_overwritten_gradient(grad, indices)


@scatter_upd.gradient("updates")
def _(grad: Array, indices: Array, updates: Array) -> Array:
    return gather_last_write_gradient(grad, (indices.ravel(),)).reshape(updates.shape)


def _draw_scatter_call(draw: Any) -> dict[str, Any]:
    x = draw.array("x", (draw.size(1), *draw.shape((0, 1))))
    indices = draw.array("indices", draw.choice((draw.shape(1), (2, 3), ())), 0, len(x) - 1)
    return {
        "x": x,
        "indices": indices,
        "updates": draw.array("updates", indices.shape + x.shape[1:]),
    }


for _op in scatter_add, scatter_sub, scatter_mul, scatter_max, scatter_min, scatter_upd:
    _op.strategy(_draw_scatter_call)


@scatter_div.strategy
def _(draw: Any) -> dict[str, Any]:
    arguments = _draw_scatter_call(draw)
    arguments["updates"][arguments["updates"] == 0] = 1
    return arguments
