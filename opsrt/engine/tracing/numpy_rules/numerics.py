"""Differences, polynomials, interpolation and convolution."""

from typing import Any

import numpy as np
from numpy.lib.array_utils import normalize_axis_tuple
from numpy.lib.stride_tricks import sliding_window_view

from opsrt.engine.primitives import GATHER
from opsrt.engine.tracing.numpy_rules.common import (
    broadcast_to,
    cast_operand,
    register_rule,
    require_support,
)
from opsrt.engine.tracing.numpy_rules.shapes import index_axes
from opsrt.engine.tracing.numpy_rules.ufuncs import promote_operands
from opsrt.engine.tracing.tracer import as_tracer, is_tracer
from opsrt.engine.tracing.trees import flatten_tree

_MAX_LINEAR_SEARCH = 16  # a longer table is searched by bisection
_MAX_CONVOLUTION_TAPS = 256


def _slice_axis(array: Any, axis: int, start: int | None, stop: int | None) -> Any:
    return index_axes(array, axis, slice(start, stop), array.ndim)


@register_rule(np.diff)
def _compute_differences(
    a: Any, n: int = 1, axis: int = -1, prepend: Any = None, append: Any = None
) -> Any:
    a = as_tracer(a)
    require_support(n >= 0, "a negative order")
    if n and (prepend is not None or append is not None):
        end_shape = _slice_axis(a, axis, 0, 1).shape
        parts = [as_tracer(part) for part in (prepend, a, append) if part is not None]
        a = np.concatenate(
            [part if part.ndim else broadcast_to(part, end_shape) for part in parts], axis
        )
    for _ in range(n):
        later, earlier = _slice_axis(a, axis, 1, None), _slice_axis(a, axis, None, -1)
        a = later != earlier if a.dtype == bool else later - earlier
    return a


@register_rule(np.gradient)
def _compute_gradient(f: Any, *spacings: Any, axis: Any = None, edge_order: int = 1) -> Any:
    f = as_tracer(f)
    axes = range(f.ndim) if axis is None else normalize_axis_tuple(axis, f.ndim)
    require_support(edge_order in (1, 2) and not any(map(np.ndim, spacings)), "coordinate arrays")
    f = f.astype(np.float64) if f.dtype.kind in "iu" else f
    results = []
    for k, step in zip(
        axes,
        spacings * len(axes) if len(spacings) == 1 else spacings or [1.0] * len(axes),
        strict=True,
    ):
        require_support(type(f.shape[k]) is not int or f.shape[k] > edge_order, "so short an axis")
        first, last = (
            [np.expand_dims(index_axes(f, k, i, f.ndim), k) for i in ends]
            for ends in (range(edge_order + 1), range(-edge_order - 1, 0))
        )
        if edge_order == 1:
            start, end = (first[1] - first[0]) / step, (last[1] - last[0]) / step
        else:
            start = -1.5 / step * first[0] + 2.0 / step * first[1] + -0.5 / step * first[2]
            end = 0.5 / step * last[0] + -2.0 / step * last[1] + 1.5 / step * last[2]
        interior = (_slice_axis(f, k, 2, None) - _slice_axis(f, k, None, -2)) / (2.0 * step)
        results.append(
            np.concatenate([cast_operand(x, f.dtype) for x in (start, interior, end)], k)
        )
    return results[0] if len(results) == 1 else tuple(results)


@register_rule(np.trapezoid)
def _integrate_trapezoids(y: Any, x: Any = None, dx: Any = 1.0, axis: int = -1) -> Any:
    y = as_tracer(y)
    if x is not None:
        x = as_tracer(x)
        dx = (
            np.diff(x, axis=axis)
            if x.ndim > 1
            else np.diff(x)[(..., *[None] * (y.ndim - 1 - axis % y.ndim))]
        )
    return (dx * (_slice_axis(y, axis, 1, None) + _slice_axis(y, axis, None, -1)) / 2.0).sum(axis)


@register_rule(np.polyval)
def _evaluate_polynomial(p: Any, x: Any) -> Any:
    x = as_tracer(x)
    result = np.zeros_like(x)
    for coefficient in as_tracer(p):
        result = result * x + coefficient
    return result


def _count_preceding(table: Any, values: Any, side: str) -> Any:
    """Return ``np.searchsorted(table, values, side)`` as int32, for a table without NaNs."""

    def precedes(entry: Any) -> Any:
        return ~(entry >= values) if side == "left" else ~(entry > values)

    count, length = np.zeros_like(values, np.int32), len(table)
    if length <= _MAX_LINEAR_SEARCH:
        return sum((precedes(entry) for entry in table), count)
    for bit in reversed(range(length.bit_length())):
        candidate = count + (1 << bit)
        count = np.where(
            (candidate <= length) & precedes(table.bind(GATHER, None, candidate - 1)),
            candidate,
            count,
        )
    return count


def _select_segment(table: Any, knots: Any, x: Any) -> Any:
    """Return the entry of ``table`` for the interval between ``knots`` that contains each ``x``."""
    if len(knots) > _MAX_LINEAR_SEARCH:
        return table.bind(GATHER, None, _count_preceding(knots, x, "right") - 1)
    entry = table[0]
    for index in range(1, len(table)):
        entry = np.where(x >= knots[index], table[index], entry)
    return entry


@register_rule(np.interp)
def _interpolate_linearly(x: Any, xp: Any, fp: Any, left: Any = None, right: Any = None) -> Any:
    is_finite = not any(map(is_tracer, flatten_tree((xp, fp))[0])) and np.isfinite([xp, fp]).all()
    x, xp, fp = map(as_tracer, (x, xp, fp))
    require_support(
        fp.dtype.kind != "c" and xp.ndim == fp.ndim == 1 and len(xp) == len(fp) > 1, "this table"
    )
    x, xp, fp = (cast_operand(array, np.dtype(np.float64)) for array in (x, xp, fp))
    slope = _select_segment(np.diff(fp) / np.diff(xp), xp, x)
    origin, value = _select_segment(xp[:-1], xp, x), _select_segment(fp[:-1], xp, x)
    result = slope * (x - origin) + value
    if not is_finite:  # NumPy then tries the segment's other end
        end, end_value = _select_segment(xp[1:], xp, x), _select_segment(fp[1:], xp, x)
        result = np.where(np.isnan(result), slope * (x - end) + end_value, result)
        result = np.where(np.isnan(result) & (value == end_value) & ~np.isnan(x), value, result)
    result = np.where(x == origin, value, result)
    result = np.where(x < xp[0], fp[0] if left is None else left, result)
    result = np.where(x >= xp[-1], fp[-1], result)
    return (result if right is None else np.where(x > xp[-1], right, result))[()]


def _correlate_vectors(signal: Any, taps: Any, mode: str) -> Any:
    signal, taps = promote_operands(as_tracer(signal), as_tracer(taps))
    is_supported = (
        signal.ndim == taps.ndim == 1
        and signal.dtype.kind in "iuf"
        and 0 < len(taps) <= _MAX_CONVOLUTION_TAPS
    )
    require_support(
        is_supported and (type(signal.shape[0]) is not int or len(signal) >= len(taps)),
        "these operands",
    )
    count = len(taps)
    widths: Any = {"valid": 0, "full": count - 1, "same": (count // 2, (count - 1) // 2)}[mode]
    return (sliding_window_view(np.pad(signal, widths), count) * taps).sum(-1, signal.dtype)


register_rule(np.correlate)(lambda a, v, mode="valid": _correlate_vectors(a, v, mode))
register_rule(np.convolve)(
    lambda a, v, mode="full": _correlate_vectors(a, as_tracer(v)[::-1], mode)
)
