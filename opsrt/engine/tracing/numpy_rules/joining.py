"""Functions that join, split, pad and repeat arrays."""

from functools import partial
from itertools import accumulate, pairwise
from typing import Any

import numpy as np
from numpy.lib.array_utils import normalize_axis_index

from opsrt.engine.ir.dims import Dim, get_max_size
from opsrt.engine.primitives import CONCATENATE, PAD, RESHAPE
from opsrt.engine.primitives.pad import PadParams
from opsrt.engine.tracing.numpy_rules.common import (
    broadcast_to,
    cast_operand,
    copy_tracer,
    is_weak_scalar,
    make_literal,
    register_rule,
    register_with_out,
    require_support,
    to_shape,
    to_size,
)
from opsrt.engine.tracing.numpy_rules.shapes import add_depth_axis, add_leading_axes, index_axes
from opsrt.engine.tracing.tracer import as_tracer, is_tracer
from opsrt.errors import ShapeError

_PAD_MODES = {"constant": "constant", "edge": "replicate"} | {
    x: x for x in ("reflect", "symmetric", "wrap")
}


@register_with_out(np.concatenate)
def _concatenate_arrays(
    arrays: Any, /, axis: Any = 0, *, dtype: Any = None, casting: Any = "same_kind"
) -> Any:
    require_support(
        type(arrays) not in (list, tuple) or not any(map(is_weak_scalar, arrays)), "a Python number"
    )
    parts = list(map(as_tracer, arrays))
    if axis is None:
        parts, axis = [part.reshape(-1) for part in parts], 0
    dtype = np.result_type(*(part.dtype for part in parts)) if dtype is None else np.dtype(dtype)
    require_support(all(np.can_cast(part.dtype, dtype, casting) for part in parts), "this cast")
    first, *others = (cast_operand(part, dtype) for part in parts)
    return first.bind(CONCATENATE, normalize_axis_index(axis, first.ndim), *others)


@register_with_out(np.stack)
def _stack(arrays: Any, axis: int = 0, **options: Any) -> Any:
    parts = list(map(as_tracer, arrays))
    return _concatenate_arrays(
        [index_axes(x, axis, None, x.ndim + 1) for x in parts], axis, **options
    )


@register_rule(np.hstack)
def _stack_horizontally(tup: Any, **options: Any) -> Any:
    parts = [add_leading_axes(part, 1) for part in tup]
    return _concatenate_arrays(parts, min(parts[0].ndim - 1, 1), **options)


@register_rule(np.column_stack)
def _stack_columns(tup: Any) -> Any:
    parts = [add_leading_axes(part, 1) for part in tup]
    return _concatenate_arrays([part[:, None] if part.ndim == 1 else part for part in parts], 1)


register_rule(np.vstack)(
    lambda tup, **options: _concatenate_arrays([add_leading_axes(x, 2) for x in tup], **options)
)
register_rule(np.dstack)(lambda tup: _concatenate_arrays(list(map(add_depth_axis, tup)), 2))
register_rule(np.append)(
    lambda arr, values, axis=None: _concatenate_arrays([as_tracer(arr), as_tracer(values)], axis)
)


def _split(is_equal: bool, ary: Any, indices_or_sections: Any, axis: int = 0) -> list[Any]:
    size = ary.shape[axis]
    if np.ndim(indices_or_sections):
        bounds = [None, *to_shape(indices_or_sections), None]
    else:
        count = to_size(indices_or_sections)
        require_support(count > 0, "a section count below 1")
        if is_equal and type(size) is not Dim and size % count:
            raise ShapeError(f"an axis of size {size} does not split into {count} equal sections")
        if is_equal and type(size) is Dim:  # the reshape checks the size once it is known
            axis = normalize_axis_index(axis, ary.ndim)
            sections = ary.reshape(*ary.shape[:axis], count, size // count, *ary.shape[axis + 1 :])
            return list(_unstack(sections, axis=axis))
        bounds = list(
            accumulate((size // count + (k < size % count) for k in range(count)), initial=0)
        )
    return [index_axes(ary, axis, slice(*ends), ary.ndim) for ends in pairwise(bounds)]


@register_rule(np.unstack)
def _unstack(x: Any, /, *, axis: int = 0) -> tuple[Any, ...]:
    return tuple(index_axes(x, axis, index, x.ndim) for index in range(x.shape[axis]))


register_rule(np.split)(partial(_split, True))
register_rule(np.array_split)(partial(_split, False))
register_rule(np.hsplit)(lambda ary, sections: _split(True, ary, sections, min(ary.ndim - 1, 1)))
register_rule(np.vsplit)(lambda ary, sections: _split(True, ary[:, :], sections, 0))
register_rule(np.dsplit)(lambda ary, sections: _split(True, ary, sections, 2))


def _to_pairs(value: Any, rank: int) -> list[tuple[Any, Any]]:
    """Broadcast a number, a pair or a sequence of pairs to one pair for each axis."""
    value = value.tolist() if hasattr(value, "tolist") and np.ndim(value) else value
    if type(value) is dict:
        by_axis = {normalize_axis_index(axis, rank): pair for axis, pair in value.items()}
        return [_to_pairs(by_axis.get(axis, 0), 1)[0] for axis in range(rank)]
    rows = list(value) if isinstance(value, tuple | list) else [value]
    rows = rows if rows and isinstance(rows[0], tuple | list) else [rows] if rows else []
    pairs = [tuple(row) * (2 // len(row)) for row in rows]
    pairs = pairs * rank if len(pairs) == 1 else pairs
    require_support(len(pairs) == rank and all(len(pair) == 2 for pair in pairs), f"{value!r}")
    return pairs


@register_rule(np.pad)
def _pad_array(
    array: Any, pad_width: Any, mode: Any = "constant", *, constant_values: Any = 0
) -> Any:
    require_support(mode in _PAD_MODES, f"mode {mode!r}")
    array = as_tracer(array)
    widths = tuple((to_size(a), to_size(b)) for a, b in _to_pairs(pad_width, array.ndim))
    require_support(
        all(type(n) is Dim or n >= 0 for pair in widths for n in pair), "a negative width"
    )

    def pad_with(source: Any, widths: Any, value: Any) -> Any:
        is_zero = type(value) is int and not value and not array.dtype.hasobject
        if not (is_zero or is_tracer(value)):
            value = np.asarray(value).astype(array.dtype)
        fill = make_literal(0, array.dtype) if is_zero else cast_operand(value, array.dtype)
        return source.bind(PAD, PadParams(widths, _PAD_MODES[mode]), fill)  # type: ignore[arg-type]

    if not np.ndim(constant_values):
        return pad_with(array, widths, constant_values)
    for axis, values in enumerate(_to_pairs(constant_values, array.ndim)):
        for side_widths, value in zip(
            ((widths[axis][0], 0), (0, widths[axis][1])), values, strict=True
        ):
            array = pad_with(
                array, tuple(side_widths if k == axis else (0, 0) for k in range(array.ndim)), value
            )
    return array


@register_rule(np.roll)
def _roll(a: Any, shift: Any, axis: Any = None) -> Any:
    if axis is None:
        return _roll(a.reshape(-1), shift, 0).reshape(a.shape)
    for offset, rolled_axis in np.broadcast(shift, axis):
        size = a.shape[rolled_axis]
        if type(size) is Dim or size:
            cut = size - int(offset) % get_max_size(size, 1)
            cut = get_max_size(cut, 0)
            a = _concatenate_arrays(
                [
                    index_axes(a, rolled_axis, part, a.ndim)
                    for part in (slice(cut, None), slice(cut))
                ],
                rolled_axis,
            )
    return copy_tracer(a)


@register_rule(np.repeat, np.ndarray.repeat)
def _repeat(a: Any, repeats: Any, axis: Any = None) -> Any:
    a = as_tracer(a)
    if axis is None:
        a, axis = a.reshape(-1), 0
    axis = normalize_axis_index(axis, a.ndim)
    if type(repeats) is not Dim and np.ndim(repeats):
        return np.take(a, np.repeat(np.arange(a.shape[axis]), np.asarray(repeats)), axis)
    before, size, after, count = (
        a.shape[:axis],
        a.shape[axis],
        a.shape[axis + 1 :],
        to_size(repeats),
    )
    copies = broadcast_to(index_axes(a, axis + 1, None, a.ndim + 1), (*before, size, count, *after))
    return copies.bind(RESHAPE, (*before, size * count, *after))


@register_rule(np.tile)
def _tile(A: Any, reps: Any) -> Any:
    counts = to_shape(reps)
    array = add_leading_axes(A, len(counts))
    counts = (1,) * (array.ndim - len(counts)) + counts
    pairs = list(zip(counts, array.shape, strict=True))
    copies = broadcast_to(
        array[(*(None, slice(None)) * array.ndim, ...)], tuple(n for pair in pairs for n in pair)
    )
    return copies.bind(RESHAPE, tuple(count * size for count, size in pairs))
