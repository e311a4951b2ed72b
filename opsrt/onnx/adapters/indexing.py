"""Gathers, scatters and selections."""

import math
from typing import Any, Literal

import numpy as np

from opsrt import axis_index, get, ops
from opsrt.formats.importer.adapter_utils import cast
from opsrt.formats.importer.static_values import (
    require_array,
    require_axis_size,
    require_int,
    require_shape,
)
from opsrt.formats.importer.tracing import is_traced
from opsrt.onnx.adapters.table import register

Reduction = Literal["none", "add", "mul", "max", "min"]


def _wrap_negative_indices(indices: Any, size: Any) -> Any:
    """Return ``indices`` as int64, with ``size`` added to the negative ones."""
    indices = cast(indices, np.int64)
    return ops.select(ops.less(indices, 0), ops.add(indices, size), indices)


def _expand_to_coordinates(x: Any, indices: Any, axis: int) -> Any:
    """Return coordinates into ``x``: ``indices`` on ``axis``, and their own index on the others."""
    grids = list(np.broadcast_arrays(*np.indices(require_shape(indices), np.int64, sparse=True)))
    axis = axis_index(axis, x.ndim)
    grids[axis] = _wrap_negative_indices(indices, require_axis_size(x, axis))
    return ops.stack(*grids, axis=-1)


@register("Gather", op="gather")
def _convert_gather(x: Any, indices: Any, *, axis: int = 0) -> Any:
    if is_traced(indices) or (indices < 0).any():
        indices = _wrap_negative_indices(indices, ops.shape_of(x)[axis])
    return ops.gather(x, indices, axis)


@register("GatherND", op="gather_nd")
def _convert_gather_nd(x: Any, indices: Any, *, batch_dims: int = 0) -> Any:
    sizes = ops.shape_of(x)[batch_dims : batch_dims + require_axis_size(indices, -1)]
    return ops.gather_nd(x, _wrap_negative_indices(indices, sizes), batch_dims=batch_dims)


@register("GatherElements")
def _convert_gather_elements(x: Any, indices: Any, *, axis: int = 0) -> Any:
    return ops.gather_nd(x, _expand_to_coordinates(x, indices, axis))


@register("ScatterND", op="scatter_nd_update")
def _convert_scatter_nd(
    x: Any, indices: Any, updates: Any, *, reduction: Reduction = "none"
) -> Any:
    shape, index_depth = require_shape(x), require_axis_size(indices, -1)
    indexed_shape, slice_shape = shape[:index_depth], shape[index_depth:]
    indices = _wrap_negative_indices(indices, np.array(indexed_shape, np.int64))
    if reduction == "none":
        return ops.scatter_nd_update(x, indices, updates)
    if x.dtype.kind == "b":  # add and max are a logical or, mul and min a logical and
        as_bytes = cast(x, np.uint8), indices, cast(updates, np.uint8)
        extremum: Reduction = "max" if reduction in ("add", "max") else "min"
        return cast(_convert_scatter_nd(*as_bytes, reduction=extremum), bool)
    if reduction == "add":
        return ops.scatter_nd_add(x, indices, updates)
    row_count = math.prod(indexed_shape)
    row_indices = ops.gather_nd(np.arange(row_count).reshape(indexed_shape), indices)
    rows = x.reshape(row_count, *slice_shape)
    return get(f"scatter_{reduction}")(rows, row_indices, updates).reshape(shape)


@register("ScatterElements")
@register("Scatter")
def _convert_scatter_elements(
    x: Any, indices: Any, updates: Any, *, axis: int = 0, reduction: Reduction = "none"
) -> Any:
    coordinates = _expand_to_coordinates(x, indices, axis)
    return _convert_scatter_nd(x, coordinates, updates, reduction=reduction)


@register("OneHot", op="onehot")
def _convert_one_hot(indices: Any, depth: Any, values: Any, *, axis: int = -1) -> Any:
    depth = require_int(depth)
    mask = ops.onehot(_wrap_negative_indices(indices, depth), depth, axis=axis, dtype="uint8")
    return ops.gather(values, mask, 0)


@register("TopK", op="top_k")
def _convert_top_k(x: Any, k: Any, *, axis: int = -1, largest: int = 1, sorted: int = 1) -> Any:
    """The result is always sorted: with ``sorted=0`` ONNX leaves the order unspecified."""

    def orient_keys(keys: Any) -> Any:
        """Reverse the order of ``keys`` unless ``largest``. It is its own inverse."""
        if largest:
            return keys
        return ops.toggle_bits(keys) if x.dtype.kind in "iu" else ops.neg(keys)

    rows, k = np.moveaxis(x, axis, -1), require_int(k)
    if not k:
        empty = np.moveaxis(rows[..., :0], -1, axis)
        return empty, cast(empty, np.int64)
    keys, indices = ops.top_k(orient_keys(rows), k)
    return np.moveaxis(orient_keys(keys), -1, axis), np.moveaxis(indices, -1, axis)


def _rank_slices(x: Any, axis: int) -> Any:
    """Return the lexicographic rank of each slice of ``x`` along ``axis``. Equal ones share it."""
    element_ranks = np.unique(x, return_inverse=True)[1].reshape(x.shape)
    return np.unique(element_ranks, return_inverse=True, axis=axis)[1].reshape(-1)


@register("Unique", op="unique_with_counts")
def _convert_unique(x: Any, *, axis: int | None = None, sorted: int = 1) -> Any:
    """Return the unique values or slices, their first indices, the inverse and the counts."""
    x = require_array(x)
    keys = x.reshape(-1) if axis is None else _rank_slices(x, axis_index(axis, x.ndim))
    unique_keys, inverse, counts = ops.unique_with_counts(keys)
    first_indices = ops.unsorted_segment_min(np.arange(inverse.size), inverse, unique_keys.size)
    order = np.argsort(unique_keys, kind="stable") if sorted else np.arange(unique_keys.size)
    values = unique_keys[order] if axis is None else x.take(first_indices[order], axis)
    return values, first_indices[order], np.argsort(order)[inverse], counts[order]


@register("Compress")
def _convert_compress(x: Any, condition: Any, *, axis: int | None = None) -> Any:
    indices = np.flatnonzero(require_array(condition))
    return ops.gather(x.reshape(-1), indices, 0) if axis is None else ops.gather(x, indices, axis)


@register("NonZero")
def _convert_non_zero(x: Any) -> Any:
    return np.ascontiguousarray(np.argwhere(require_array(x)).T, np.int64)


@register("ReverseSequence", op="reverse_sequence")
def _convert_reverse_sequence(
    x: Any, lengths: Any, *, batch_axis: int = 1, time_axis: int = 0
) -> Any:
    return ops.reverse_sequence(x, lengths, seq_axis=time_axis, batch_axis=batch_axis)
