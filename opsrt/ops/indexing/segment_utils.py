"""Helpers shared by the ops that combine the elements having the same index."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

import opsrt
from opsrt import Array, Shape
from opsrt.ops.dtype_utils import get_working_dtype

# Zeroing a pooled buffer beats `np.zeros` between these element counts. Above them, the operating
# system maps only the pages that are written.
_MIN_POOLED_ZEROS, _MAX_POOLED_ZEROS = 1 << 14, 1 << 26


def are_shapes_compatible(first: Shape, second: Shape) -> bool:
    """Return whether two shapes have the same rank and agree in all their known sizes."""
    return len(first) == len(second) and all(
        a == b or None in (a, b) for a, b in zip(first, second, strict=True)
    )


def allocate_filled(shape: Sequence[int], value: Any, dtype: Any) -> Array:
    """Return a new array of ``shape`` and ``dtype`` filled with the scalar ``value``."""
    if value == 0 and not _MIN_POOLED_ZEROS <= math.prod(shape) < _MAX_POOLED_ZEROS:
        opsrt.check_size(shape, dtype)
        return np.zeros(shape, dtype)
    return opsrt.copy_into(opsrt.empty(shape, dtype), np.asarray(value, dtype))


def append_unit_axes(array: Array, rank: int) -> Array:
    """Append axes of length 1 up to ``rank``, so that ``array`` broadcasts over trailing axes."""
    return array.reshape(array.shape + (1,) * (rank - array.ndim))


def gather_rows_or_zeros(table: Array, ids: Array) -> Array:
    """Return ``table[ids]``, with zeros for the ids that are out of range."""
    in_range = (ids >= 0) & (ids < len(table))
    if in_range.all():
        return np.asarray(table.take(ids.astype(np.intp), 0))
    rows = np.zeros(ids.shape + table.shape[1:], table.dtype)
    rows[in_range] = table[ids[in_range]]
    return rows


def count_by_id(shape: Sequence[int], ids: Array, mask: Array | None = None) -> Array:
    """Return int64 counts of ``shape``: of each id, or of the true elements of ``mask`` per id."""
    counts = allocate_filled(shape, 0, np.int64)
    opsrt.accumulate_at(counts, ids, 1 if mask is None else np.asarray(mask).view(np.uint8))
    return counts


def multiply_other_elements(x: Array, ids: Array, segment_count: int) -> Array:
    """Return, for each element of ``x``, the product of the other elements that have its id."""
    shape, is_zero = (segment_count, *x.shape[ids.ndim :]), x == 0
    factors = np.where(is_zero, 1, x.astype(get_working_dtype(x.dtype)))
    products = allocate_filled(shape, 1, factors.dtype)
    opsrt.accumulate_at(products, ids, factors, np.multiply)
    other_zero_count = gather_rows_or_zeros(count_by_id(shape, ids, is_zero), ids) - is_zero
    return np.where(other_zero_count, 0, gather_rows_or_zeros(products, ids) / factors)


def gather_last_write_gradient(grad: Array, indices: tuple[Array, ...]) -> Array:
    """Return ``grad[indices]``, with zeros for each update that a later duplicate overwrites."""
    write_order = np.arange(indices[0].size).reshape(indices[0].shape)
    last_write = opsrt.empty(grad.shape[: len(indices)], write_order.dtype)
    opsrt.accumulate_at(last_write, indices, write_order, None)
    rows = np.asarray(grad[indices])
    is_last = append_unit_axes(np.asarray(last_write[indices] == write_order), rows.ndim)
    return np.where(is_last, rows, rows.dtype.type(0))


def zero_overwritten_gradient(grad: Array, indices: Array | tuple[Array, ...]) -> Array:
    """Return a copy of ``grad`` with zeros at ``indices``."""
    result = opsrt.copy_into(opsrt.empty(grad.shape, grad.dtype), grad)
    opsrt.accumulate_at(result, indices, 0, None)
    return result
