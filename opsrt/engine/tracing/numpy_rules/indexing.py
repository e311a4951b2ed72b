"""Subscripts and assignments: by slices, by integer arrays and by masks."""

import operator
from functools import lru_cache
from typing import Any

import numpy as np
from numpy.lib.array_utils import normalize_axis_index

from opsrt.engine.ir.dims import (
    Dim,
    broadcast_shapes,
    get_max_size,
    get_min_size,
    is_same_shape,
    is_static,
)
from opsrt.engine.ir.indices import Index, make_index
from opsrt.engine.primitives import ELEMENTWISE, GATHER, IOTA, RESHAPE, SCATTER, VIEW
from opsrt.engine.primitives.call import Callee
from opsrt.engine.primitives.view import ViewParams
from opsrt.engine.tracing.numpy_rules.common import (
    broadcast_to,
    cast_operand,
    copy_tracer,
    register_rule,
    register_with_out,
    require_support,
    to_size,
)
from opsrt.engine.tracing.numpy_rules.creation import create_diagonal_offsets, create_iota
from opsrt.engine.tracing.numpy_rules.masks import MaskedTracer, has_mask, is_masked
from opsrt.engine.tracing.tracer import Tracer, as_tracer, is_tracer
from opsrt.engine.tracing.trees import flatten_tree
from opsrt.errors import ArgumentError

_ALL = slice(None)


class _IndexOutOfBoundsError(ArgumentError, IndexError):
    """An integer array holds an index outside its axis."""


class BoundsCheck(Callee):
    """Raises if its first input, a boolean, is true. The second is the size of the axis."""

    name, is_check = "check_bounds", True

    def evaluate(self, *arrays: Any) -> tuple[()]:
        if arrays[0]:
            raise _IndexOutOfBoundsError(
                f"an index is out of bounds for an axis with size {arrays[1]}"
            )
        return ()


BOUNDS_CHECK = BoundsCheck()


def _resolve_slice(item: slice, size: Any) -> tuple[Any, int, Any]:
    """Return the start, step and length of a slice of an axis."""
    start, stop = (None if x is None else to_size(x) for x in (item.start, item.stop))
    step = 1 if item.step is None else operator.index(item.step)
    if is_static((size, start, stop)):
        selected = range(size)[start:stop:step]
        return selected.start, selected.step if len(selected) > 1 else 1, len(selected)
    if step > 0:
        start = 0 if start is None else start if start >= 0 else get_max_size(size + start, 0)
        stop = size if stop is None else get_min_size(stop, size) if stop >= 0 else size + stop
        return start, step, get_max_size((stop - start + (step - 1)) // step, 0)
    start = (
        size - 1 if start is None else get_min_size(start, size - 1) if start >= 0 else size + start
    )
    stop = -1 if stop is None else stop if stop >= 0 else get_max_size(size + stop, -1)
    return start, step, get_max_size((start - stop + (-step - 1)) // -step, 0)


def _expand_ellipsis(items: list[Any], rank: int, used_rank: int) -> list[Any]:
    gaps = [index for index, item in enumerate(items) if item is ...] or [len(items)]
    if used_rank > rank or len(gaps) > 1:
        raise IndexError(f"too many indices for an array of rank {rank}")
    return [*items[: gaps[0]], *[_ALL] * (rank - used_rank), *items[gaps[0] + 1 :]]


def _resolve_basic_index(source_shape: Any, key: tuple[Any, ...]) -> ViewParams:
    used_rank = sum(item is not None and item is not ... for item in key)
    shape: list[Any] = []
    indices: list[Index] = []
    for item in _expand_ellipsis(list(key), len(source_shape), used_rank):
        size = None if item is None else source_shape[len(indices)]
        if item is None:
            shape.append(1)
        elif type(item) is slice:
            start, step, length = _resolve_slice(item, size)
            indices.append(make_index(len(shape), step, start))
            shape.append(length)
        else:
            index = to_size(item)
            if is_static((size, index)) and not -size <= index < size:  # type: ignore[operator]
                raise IndexError(
                    f"index {index} is out of bounds for axis {len(indices)} with size {size}"
                )
            indices.append(Index(index if index >= 0 else index + size))
    return ViewParams(tuple(shape), tuple(indices))


_resolve_plain_index = lru_cache(maxsize=4096)(_resolve_basic_index)


def _is_plain(item: Any) -> bool:
    """Return whether ``item`` is a basic index that is equal only to indices of its meaning."""
    if type(item) is slice:
        return all(part is None or type(part) is int for part in (item.start, item.stop, item.step))
    return type(item) is int or item is None or item is ...


def _is_basic(item: Any) -> bool:
    if is_tracer(item):  # its value decides which elements a view shares
        return (
            item.is_scalar
            and item.dtype.kind in "iu"
            and (item.trace.has_values or not item.is_variable())
        )
    is_integer = isinstance(item, int | np.integer | Dim) and type(item) is not bool
    return is_integer or item is None or item is ... or type(item) is slice


def _view_basic(array: Any, items: tuple[Any, ...]) -> Any:
    is_cached = array.trace.has_values and all(map(_is_plain, items))
    shape = array.shape[: array.ndim]
    return array.create_view(
        VIEW, (_resolve_plain_index if is_cached else _resolve_basic_index)(shape, items)
    )


def normalize_indices(index: Any, size: Any) -> Tracer:
    """Return an integer array without negative indices, and record the check of its bounds."""
    if type(size) is not Dim and not is_tracer(index):
        index = np.asarray(index, None if np.size(index) else np.intp)
        require_support(index.dtype.kind in "iu", f"an index of dtype {index.dtype}")
        low, high = (int(index.min()), int(index.max())) if index.size else (0, -1)
        if low < -size or high >= size:
            raise IndexError(
                f"index {high if high >= size else low} is out of bounds for size {size}"
            )
        return as_tracer(
            np.where(index < 0, index.astype(np.intp) + size, index) if low < 0 else index
        )
    index = as_tracer(index)
    require_support(index.dtype.kind in "iu", f"an index of dtype {index.dtype}")
    if _is_within_axis(index, size):
        return index  # type: ignore[no-any-return]
    wide = (
        index.astype(np.int64)
        if index.dtype != np.uint64 and (index.itemsize < 4 or type(size) is Dim or size >= 2**31)
        else index
    )
    is_outside = wide >= size
    if index.dtype.kind == "i":
        is_outside, index = is_outside | (wide < -size), np.where(wide < 0, wide + size, wide)
    BOUNDS_CHECK.record([is_outside.any(), cast_operand(size, np.dtype(np.int64))], ())
    return index  # type: ignore[no-any-return]


def _is_within_axis(index: Tracer, size: Any) -> bool:
    """Return whether the dtype or the origin of ``index`` keeps it within ``range(size)``."""
    if index.dtype.kind == "u" and type(size) is not Dim and np.iinfo(index.dtype).max < size:
        return True
    node = index.get_node()
    while node.primitive in (VIEW, RESHAPE) or (
        node.primitive is ELEMENTWISE and node.params[:2] == ("cast", np.int64)
    ):
        node = node.operands[0]
    return node.primitive is IOTA and is_same_shape(node.params, (size, 0, 1))


def _is_mask(item: Any) -> bool:
    if type(item) is list:
        return bool(item) and np.asarray(item).dtype == bool
    return type(item) is bool or (hasattr(item, "dtype") and item.dtype == bool)


def _split_advanced_index(array: Any, key: tuple[Any, ...]) -> tuple[Any, list[Tracer], int]:
    """Return a view with the indexed axes first, their indices, and where the result has them."""
    used_rank = sum(np.ndim(x) if _is_mask(x) else x is not None and x is not ... for x in key)
    is_advanced = [not (item is None or item is ... or type(item) is slice) for item in key]
    positions = [index for index, flag in enumerate(is_advanced) if flag]
    basic, axes, indices, source_axis = [], [], [], 0
    for item in _expand_ellipsis(list(key), array.ndim, used_rank):
        if item is None or type(item) is slice:
            basic.append(item)
            source_axis += item is not None
            continue
        parts = [item]
        if _is_mask(item):
            mask_shape = np.shape(item)
            require_support(
                mask_shape
                and is_same_shape(mask_shape, array.shape[source_axis:][: len(mask_shape)]),
                "this mask",
            )
            require_support(
                array.trace.seeds or not (is_tracer(item) and item.is_variable()),
                "selection by a mask",
            )
            parts = list(np.nonzero(item))
        for part in parts:
            indices.append(normalize_indices(part, array.shape[source_axis]))
            axes.append(len(basic))
            basic.append(_ALL)
            source_axis += 1
    view = np.moveaxis(_view_basic(array, tuple(basic)), axes, range(len(axes)))
    are_adjacent = positions[-1] - positions[0] < len(positions)
    return view, indices, axes[0] if are_adjacent else 0


def _is_full_mask(array: Any, key: Any) -> bool:
    is_array = hasattr(key, "dtype") and key.dtype == bool and not is_masked(key)
    return is_array and array.ndim > 0 and is_same_shape(key.shape, array.shape)


@register_rule(operator.getitem)
def _get_item(array: Any, key: Any) -> Any:
    items = key if type(key) is tuple else (key,)
    if all(map(_is_basic, items)):
        view = _view_basic(array, items)
        if not view.shape and not any(item is ... for item in items):
            view = copy_tracer(view)
            view.is_scalar = True
        return view
    if _is_full_mask(array, key):
        return MaskedTracer(array, as_tracer(key))
    view, indices, destination = _split_advanced_index(array, items)
    result = view.bind(GATHER, None, *indices)
    index_rank = result.ndim - view.ndim + len(indices)
    result = copy_tracer(
        np.moveaxis(result, range(index_rank), range(destination, destination + index_rank))
    )
    result.is_scalar = not result.shape
    return result


def _fit_value(value: Any, shape: Any, dtype: Any) -> Tracer:
    """Convert and broadcast the right-hand side of an assignment."""
    if type(value) in (list, tuple) and not any(map(is_tracer, flatten_tree(value)[0])):
        value = np.array(value, dtype)
    tracer = cast_operand(value, dtype)
    while tracer.ndim > len(shape) and tracer.shape[0] == 1:
        tracer = tracer[0, ...]
    return broadcast_to(tracer, shape)


def _assign_by_mask(array: Any, items: tuple[Any, ...], value: Any) -> bool:
    """Record an assignment through one mask as a selection, and return whether that is possible."""
    masks = [index for index, item in enumerate(items) if not _is_basic(item)]
    if len(masks) != 1 or not _is_mask(items[masks[0]]):
        return False
    position, mask = masks[0], as_tracer(items[masks[0]])
    widened = [*items[:position], *[_ALL] * mask.ndim, *items[position + 1 :]]
    widened = _expand_ellipsis(
        widened, array.ndim, sum(x is not None and x is not ... for x in widened)
    )
    position += (len(widened) - len(items) - mask.ndim + 1) * any(
        x is ... for x in items[:position]
    )
    target = _view_basic(array, tuple(widened))
    first_axis = sum(item is None or type(item) is slice for item in widened[:position])
    trailing_rank = target.ndim - first_axis - mask.ndim
    if not is_same_shape(mask.shape, target.shape[first_axis:][: mask.ndim]):
        require_support(not is_static(mask.shape + target.shape), "a mask of another shape")
    if has_mask(value, mask) and mask.ndim == target.ndim:
        value = value.source
    elif is_masked(value) or np.ndim(value) > (trailing_rank if len(items) == 1 else 0):
        return False
    selected = mask[(..., *[None] * trailing_rank)]
    target.assign(np.where(selected, _fit_value(value, target.shape, array.dtype), target))
    return True


def _scatter(array: Any, items: tuple[Any, ...], value: Any, function: str | None) -> None:
    view, indices, destination = _split_advanced_index(array, items)
    index_shape, rest = (
        broadcast_shapes(*(index.shape for index in indices)),
        view.shape[len(indices) :],
    )
    updates: Any = _fit_value(
        value, (*rest[:destination], *index_shape, *rest[destination:]), array.dtype
    )
    updates = np.moveaxis(
        updates, range(destination, destination + len(index_shape)), range(len(index_shape))
    )
    view.assign(view.bind(SCATTER, function, updates, *indices))


@register_rule(operator.setitem)
def _set_item(array: Any, key: Any, value: Any) -> None:
    require_support(not array.is_scalar, "assignment to a scalar")
    items = key if type(key) is tuple else (key,)
    if all(map(_is_basic, items)):
        target = array if key is ... else _view_basic(array, items)
        is_same_view = (
            type(value) is Tracer
            and value.storage is array.storage
            and value.get_node() is target.get_node()
        )
        if not is_same_view:  # as after `array[key] += other`
            target.assign(_fit_value(value, target.shape, array.dtype))
    elif not _assign_by_mask(array, items, value):
        _scatter(array, items, value, None)


@register_rule(np.ufunc.at)
def _combine_at(ufunc: np.ufunc, array: Any, key: Any, value: Any) -> None:
    require_support(
        ufunc in (np.add, np.subtract, np.maximum, np.minimum) and is_tracer(array), "this ufunc"
    )
    require_support(
        np.result_type(array, value) == array.dtype and array.dtype.kind != "b", "this dtype"
    )
    if ufunc is np.subtract:
        ufunc, value = np.add, -cast_operand(value, array.dtype)
    _scatter(array, key if type(key) is tuple else (key,), value, ufunc.__name__)


@register_rule(np.copyto)
def _copy_to(dst: Any, src: Any, casting: Any = "same_kind", where: Any = True) -> None:
    require_support(
        is_tracer(dst) and np.can_cast(np.result_type(dst, src), dst.dtype, casting), "this cast"
    )
    value = _fit_value(src, dst.shape, dst.dtype)
    if where is not True:
        value = broadcast_to(as_tracer(np.where(where, value, dst)), dst.shape)
    dst.assign(value)


@register_rule(np.fill_diagonal)
def _fill_diagonal(a: Any, val: Any) -> None:
    require_support(a.ndim == 2 and not np.ndim(val), "this rank or value")
    a[create_diagonal_offsets(*a.shape) == 0] = val


register_rule(np.ndarray.fill)(lambda array, value: _set_item(array, ..., value))


@register_with_out(np.take, np.ndarray.take)
def _take(a: Any, indices: Any, axis: Any = None, *, mode: str = "raise") -> Any:
    a, indices = (
        as_tracer(a),
        as_tracer(indices) if is_tracer(indices) else np.asarray(indices, np.intp),
    )
    if axis is None:
        a, axis = a.reshape(-1), 0
    axis = normalize_axis_index(axis, a.ndim)
    require_support(
        indices.dtype.kind in "iu" and mode in ("raise", "wrap", "clip"), "these indices"
    )
    if mode == "raise":
        indices = normalize_indices(indices, a.shape[axis])
    elif mode == "wrap":
        indices = as_tracer(indices).astype(np.int64) % a.shape[axis]
    result = np.moveaxis(a, axis, 0).bind(GATHER, None, as_tracer(indices))
    result = copy_tracer(np.moveaxis(result, range(indices.ndim), range(axis, axis + indices.ndim)))
    result.is_scalar = not result.shape
    return result


def _index_along_axis(array: Any, indices: Any, axis: int) -> tuple[Any, ...]:
    axis, indices = normalize_axis_index(axis, array.ndim), as_tracer(indices)
    require_support(indices.ndim == array.ndim, "indices of another rank")
    return tuple(
        indices if k == axis else create_iota(size)[(..., *[None] * (array.ndim - 1 - k))]
        for k, size in enumerate(array.shape)
    )


@register_rule(np.take_along_axis)
def _take_along_axis(arr: Any, indices: Any, axis: Any = -1) -> Any:
    arr = as_tracer(arr).reshape(-1) if axis is None else as_tracer(arr)
    return arr[_index_along_axis(arr, indices, axis or 0)]


@register_rule(np.put_along_axis)
def _put_along_axis(arr: Any, indices: Any, values: Any, axis: int) -> None:
    require_support(is_tracer(arr), "an array that is not traced")
    arr[_index_along_axis(arr, indices, axis)] = values
