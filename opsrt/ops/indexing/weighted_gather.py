"""Resampling along one axis with caller-supplied indices and weights."""

from typing import Any

import numpy as np

import opsrt
from opsrt import Array, Shape
from opsrt.ops.indexing.segment_utils import append_unit_axes

_MAX_SPAN_PER_TAP = 4  # up to this index span per tap, reading a dense window is faster
_TAPS_PER_PASS = 4


def _infer_shape(x: Shape, indices: Shape, weights: Shape, axis: int) -> Shape:
    tap_shape, axis = (
        opsrt.same_shape(indices=indices, weights=weights),
        opsrt.axis_index(axis, len(x)),
    )
    if len(tap_shape) != 2 or tap_shape[1] == 0 or x[axis] == 0:
        raise opsrt.ShapeError(
            f"'indices' needs shape (n, k) with k > 0 and 'x' a non-empty axis, "
            f"got {tap_shape} and {x}"
        )
    return (*x[:axis], tap_shape[0], *x[axis + 1 :])


def _infer_dtype(weights: np.dtype[Any]) -> np.dtype[Any]:
    return weights


def _clamp_indices(indices: Array, length: int) -> Array:
    return indices.clip(0, min(length - 1, np.iinfo(indices.dtype).max)).astype(np.int64)


def _check_weights(weights: Array) -> None:
    if not np.isfinite(weights).all():
        raise opsrt.ArgumentError("'weights' needs finite values")


@opsrt.fuse
def _add_taps(total: Array, x: Array, tap_indices: Array, weights: Array, *, axis: int) -> Array:
    """Return ``total`` plus the slices of ``x`` at ``tap_indices`` times their ``weights``."""
    positions = list(opsrt.coordinates(total.shape, total))
    broadcast_index = (slice(None), *[None] * (x.ndim - axis - 1))
    for tap_index, weight in zip(*map(opsrt.split_channels, (tap_indices, weights)), strict=True):
        positions[axis] = tap_index[broadcast_index]
        term = opsrt.sample(x, *positions).astype(total.dtype) * weight[broadcast_index]
        total = total + np.where(weight[broadcast_index] == 0, 0, term)
    return total


@opsrt.op(shape=_infer_shape, dtype=_infer_dtype, check=_check_weights)
def weighted_gather(
    x: opsrt.Numbers,
    indices: opsrt.Integers,
    weights: opsrt.Float32 | opsrt.Float64,
    *,
    axis: int = 0,
) -> opsrt.Floats:
    """Make item ``i`` along ``axis`` the sum of ``weights[i, k] * x[indices[i, k]]`` over ``k``.

    Any one-dimensional resampling is such a sum; ONNX's ``Resize`` is made of these. Indices are
    clamped to the axis, a zero weight masks even a NaN, and the result has the weights' dtype.

    >>> ops.weighted_gather([0, 10, 20], [[0, 1], [2, 3]], [[0.5, 0.5], [0.5, 0.5]])
    array([ 5., 20.])
    """
    axis, tap_indices = axis % x.ndim, _clamp_indices(indices, x.shape[axis])
    if np.ptp(tap_indices, 1).max(initial=0) < _MAX_SPAN_PER_TAP * tap_indices.shape[1]:
        taps = opsrt.Taps.clamped(x.shape[axis], tap_indices, weights)
        return opsrt.resample(x, {axis: taps}, dtype=weights.dtype)
    total = opsrt.full((*x.shape[:axis], len(tap_indices), *x.shape[axis + 1 :]), 0, weights.dtype)
    for k in range(0, tap_indices.shape[1], _TAPS_PER_PASS):
        tap_range = slice(k, k + _TAPS_PER_PASS)
        _add_taps(total, x, tap_indices[:, tap_range], weights[:, tap_range], axis=axis, out=total)
    return total


def _scatter_taps(rows: Array, tap_indices: Array, weights: Array, length: int) -> Array:
    """Sum ``weights[i, k] * rows[i]`` into row ``tap_indices[i, k]`` of ``length`` zero rows.

    Many taps are halved recursively, which bounds both the memory and the rounding error.
    """
    if (tap_count := weights.shape[1]) > _TAPS_PER_PASS:
        left, right = (
            _scatter_taps(rows, tap_indices[:, half], weights[:, half], length)
            for half in (slice(tap_count // 2), slice(tap_count // 2, None))
        )
        return np.asarray(np.add(left, right, out=left))
    terms = rows[:, None] * append_unit_axes(weights, rows.ndim + 1)
    total = np.zeros((length, *rows.shape[1:]), terms.dtype)
    opsrt.accumulate_at(total, tap_indices, terms)
    return total


@weighted_gather.gradient("x")
def _(grad: Array, x: Array, indices: Array, weights: Array, axis: int) -> Array:
    rows, length = np.moveaxis(grad, axis, 0), x.shape[axis]
    total = _scatter_taps(rows, _clamp_indices(indices, length), weights, length)
    return np.moveaxis(total, 0, axis)


@weighted_gather.strategy
def _(draw: Any) -> dict[str, Any]:
    shape, taps = draw.shape((1, 3), 1), (draw.size(), draw.integer(1, 4))
    return {
        "x": draw.array("x", shape),
        "indices": draw.array("indices", taps, -1, 20),
        "weights": draw.array("weights", taps, -1, 1),
        "axis": draw.integer(-len(shape), len(shape) - 1),
    }
