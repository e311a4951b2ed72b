"""Array creation. Most of these have no array argument, so ``scopes`` substitutes them by name."""

from typing import Any

import numpy as np

from opsrt.engine.ir.dims import Dim, get_max_size, is_static
from opsrt.engine.ir.types import is_float
from opsrt.engine.primitives import IOTA
from opsrt.engine.tracing.numpy_rules.common import (
    broadcast_to,
    cast_operand,
    copy_tracer,
    get_trace,
    inherit_layout,
    make_layout_model,
    make_literal,
    register_rule,
    require_support,
    to_shape,
    to_size,
)
from opsrt.engine.tracing.tracer import Tracer, as_tracer, is_tracer, wrap_node
from opsrt.engine.tracing.trees import flatten_tree
from opsrt.runtime.buffers import check_size


def create_iota(length: Any, start: Any = 0, step: int = 1) -> Tracer:
    """Return ``start + step * arange(length)`` as int32."""
    if is_static((length, start)):
        require_support(
            max(abs(start), abs(start + step * length)) < 2**31, "an index beyond int32"
        )
    return wrap_node(get_trace(), get_trace().bind(IOTA, (), (length, start, step)))


@register_rule(np.full)
def _create_full(shape: Any, fill_value: Any, dtype: Any = None, order: str = "C") -> Any:
    if dtype is None:
        dtype = (
            np.intp
            if type(fill_value) is Dim
            else np.result_type(fill_value if is_tracer(fill_value) else np.asarray(fill_value))
        )
    dtype, shape = np.dtype(dtype), to_shape(shape)
    require_support(
        order == "C" and dtype.isnative and (dtype.kind in "biufc" or is_float(dtype)), f"{dtype}"
    )
    if is_static(shape):
        check_size(shape, dtype)
    is_literal = type(fill_value) in (int, bool) and fill_value in (0, 1)
    fill = make_literal(fill_value, dtype) if is_literal else cast_operand(fill_value, dtype)
    return copy_tracer(broadcast_to(fill, shape))


@register_rule(np.full_like)
def _create_full_like(
    a: Any,
    fill_value: Any,
    dtype: Any = None,
    order: str = "K",
    subok: bool = True,
    shape: Any = None,
) -> Any:
    require_support(order in "KC", f"order {order!r}")
    a = as_tracer(a)
    if a.shape is None and shape is None:  # an elementwise function needs no rank
        fill = cast_operand(fill_value, np.dtype(dtype or a.dtype))
        return np.where(a.astype(bool), fill, fill)
    result = _create_full(
        a.shape if shape is None else shape, fill_value, a.dtype if dtype is None else dtype
    )
    if a.trace.has_permuted_axes and order == "K":
        inherit_layout(result, a)
    return result


for _functions, _like_functions, _fill in (
    ((np.zeros, np.empty), (np.zeros_like, np.empty_like), 0),
    ((np.ones,), (np.ones_like,), 1),
):
    register_rule(*_functions)(
        lambda shape, dtype=None, order="C", *, fill=_fill: _create_full(
            shape, fill, np.dtype(dtype), order
        )
    )
    register_rule(*_like_functions)(
        lambda a, *args, fill=_fill, **kwargs: _create_full_like(a, fill, *args, **kwargs)
    )


@register_rule(np.arange)
def _create_range(start: Any, stop: Any = None, step: Any = 1, dtype: Any = None) -> Any:
    start, stop = (0, start) if stop is None else (start, stop)
    if any(type(value) not in (int, Dim) for value in (start, stop, step)):
        return copy_tracer(as_tracer(np.arange(start, stop, step, dtype=dtype)))
    length = get_max_size(-((start - stop) // to_size(step)), 0)
    dtype = np.dtype(np.intp if dtype is None else dtype)
    require_support(dtype.itemsize >= 4 or dtype.kind in "iu", f"a range of {dtype}")
    return cast_operand(create_iota(length, start, step), dtype)


@register_rule(np.array)
def _create_array(
    object: Any, dtype: Any = None, *, copy: Any = True, order: Any = "K", ndmin: int = 0
) -> Any:
    array = as_tracer(
        object if dtype is None or _has_tracers(object) else np.asarray(object, dtype)
    )
    is_shared = is_tracer(object) and not object.is_scalar and not copy and order in ("K", None)
    require_support(is_tracer(object) or copy or type(object) is not np.ndarray, "a real array")
    if not is_shared or np.dtype(dtype or array.dtype) != array.dtype:
        array = array.astype(array.dtype if dtype is None else dtype, order or "K")
        array.is_scalar = False
    return array[(None,) * (ndmin - array.ndim)] if ndmin and ndmin > array.ndim else array


def _has_tracers(value: Any) -> bool:
    return any(map(is_tracer, flatten_tree(value)[0]))


register_rule(np.asarray, np.asanyarray)(
    lambda a, dtype=None, *, copy=None: _create_array(a, dtype, copy=copy)
)


@register_rule(np.ascontiguousarray)
def _make_contiguous(a: Any, dtype: Any = None) -> Any:
    array = _create_array(a, dtype, copy=None, ndmin=1)
    is_contiguous = array.trace.has_values and make_layout_model(array).flags.c_contiguous
    result = array if is_contiguous else copy_tracer(array)
    result.storage.is_reshaped = array.storage.is_reshaped = True
    return result


@register_rule(np.indices)
def _create_indices(dimensions: Any, dtype: Any = int, sparse: bool = False) -> Any:
    shape = to_shape(dimensions)
    grids = np.meshgrid(
        *(_create_range(n, dtype=dtype) for n in shape), indexing="ij", sparse=sparse
    )
    return grids if sparse else np.stack(grids)


@register_rule(np.meshgrid)
def _create_grids(*xi: Any, copy: bool = True, sparse: bool = False, indexing: str = "xy") -> Any:
    require_support(indexing in ("xy", "ij"), f"indexing={indexing!r}")
    axes = list(range(len(xi)))
    axes[:2] = axes[1::-1] if indexing == "xy" else axes[:2]
    grids = [
        as_tracer(vector).reshape([-1 if k == axis else 1 for k in range(len(xi))])
        for vector, axis in zip(xi, axes, strict=True)
    ]
    results: Any = grids if sparse else np.broadcast_arrays(*grids)
    return tuple(map(copy_tracer, results))


def create_diagonal_offsets(row_count: Any, column_count: Any) -> Any:
    """Return the column index minus the row index of each element of a matrix."""
    return create_iota(column_count) - create_iota(row_count)[:, None]


@register_rule(np.eye)
def _create_eye(N: Any, M: Any = None, k: int = 0, dtype: Any = float) -> Any:
    require_support(all(type(n) is Dim or n >= 0 for n in (N, M or 0)), "a negative size")
    return (create_diagonal_offsets(to_size(N), to_size(N if M is None else M)) == k).astype(dtype)


def _mask_triangle(m: Any, is_lower: bool, k: int) -> Any:
    offsets = create_diagonal_offsets(*(m.shape * 2)[-2:])
    return np.where(offsets <= k if is_lower else offsets >= k, m, make_literal(0, m.dtype))


register_rule(np.tril)(lambda m, k=0: _mask_triangle(m, True, k))
register_rule(np.triu)(lambda m, k=0: _mask_triangle(m, False, k))
