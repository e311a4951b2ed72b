"""Functions that return views: reshapes, transposes, broadcasts and sliding windows."""

import math
from typing import Any

import numpy as np
from numpy.lib.array_utils import normalize_axis_index, normalize_axis_tuple
from numpy.lib.stride_tricks import sliding_window_view

from opsrt.engine.ir.dims import (
    Dim,
    divide_sizes,
    get_max_size,
    get_min_size,
    is_same_size,
    is_static,
)
from opsrt.engine.ir.indices import Index, make_index
from opsrt.engine.primitives import RESHAPE, VIEW
from opsrt.engine.primitives.call import Callee
from opsrt.engine.primitives.view import ViewParams
from opsrt.engine.tracing.numpy_rules.common import (
    broadcast_to,
    copy_tracer,
    has_static_layout,
    make_layout_model,
    register_rule,
    require_support,
    to_shape,
)
from opsrt.engine.tracing.numpy_rules.masks import is_masked
from opsrt.engine.tracing.tracer import as_tracer, wrap_node
from opsrt.errors import ShapeError

register_rule(np.shape)(lambda a: a.shape)
register_rule(np.ndim)(lambda a: 1 if is_masked(a) else a.ndim)
register_rule(np.size)(lambda a, axis=None: a.size if axis is None else a.shape[axis])
register_rule(np.broadcast_to)(
    lambda array, shape, subok=False: broadcast_to(as_tracer(array), to_shape(shape))[...]
)


def _is_reshape_a_view(tracer: Any, shape: Any, needs_contiguity: bool) -> bool:
    """Return whether NumPy would return a view, which decides what later assignments change."""
    storage = tracer.storage
    if not has_static_layout(tracer):
        is_contiguous = all(primitive is RESHAPE for primitive, _ in tracer.views)
        storage.is_read_only |= not is_contiguous  # which elements a write changes is unknown
        return True
    if not (tracer.views or storage.axis_order or storage.array is not None):
        return True
    model = make_layout_model(tracer)
    try:
        return bool(
            model.flags.c_contiguous
            or (not needs_contiguity and model.reshape(shape, copy=False) is not None)
        )
    except ValueError:
        return False


@register_rule(np.reshape)
def _reshape(
    a: Any, /, shape: Any, order: str = "C", *, copy: Any = None, needs_contiguity: bool = False
) -> Any:
    require_support(order in "CF" and copy is None, "this order or copy=")
    sizes = list(to_shape(shape))
    if order == "F":
        return _reshape(a.T, sizes[::-1]).T
    unknown = [axis for axis, size in enumerate(sizes) if type(size) is not Dim and size < 0]
    if unknown:
        others = math.prod(size for axis, size in enumerate(sizes) if axis != unknown[0])
        if len(unknown) > 1 or is_same_size(others, 0):
            raise ShapeError(f"cannot reshape an array of shape {a.shape} to shape {tuple(sizes)}")
        sizes[unknown[0]] = divide_sizes(a.size, others)
    if is_static(tuple(sizes)) and is_static(a.shape) and math.prod(sizes) != a.size:
        raise ShapeError(f"cannot reshape an array of shape {a.shape} to shape {to_shape(shape)}")
    is_view = _is_reshape_a_view(a, sizes, needs_contiguity)
    result = (a if is_view else copy_tracer(a)).create_view(RESHAPE, tuple(sizes))
    result.storage.is_reshaped = a.storage.is_reshaped = True
    return result


register_rule(np.ndarray.reshape)(
    lambda x, *shape, **options: _reshape(x, shape[0] if len(shape) == 1 else shape, **options)
)
register_rule(np.ravel, np.ndarray.ravel)(
    lambda a, order="C": _reshape(a, -1, order, needs_contiguity=True)
)
register_rule(np.ndarray.flatten)(lambda x, order="C": copy_tracer(_reshape(x, -1, order)))


@register_rule(np.transpose, np.ndarray.T)
def _transpose(a: Any, axes: Any = None) -> Any:
    order = tuple(range(a.ndim))[::-1] if axes is None else normalize_axis_tuple(axes, a.ndim)
    if len(order) != a.ndim:
        raise ShapeError(f"axes {order} do not fit an array of shape {a.shape}")
    a.trace.has_permuted_axes |= a.trace.may_write
    indices = tuple(make_index(order.index(axis)) for axis in range(a.ndim))
    return a.create_view(VIEW, ViewParams(tuple(a.shape[axis] for axis in order), indices))


register_rule(np.ndarray.transpose)(
    lambda x, *axes: _transpose(x, axes[0] if len(axes) == 1 else axes or None)
)
register_rule(np.ndarray.mT, np.matrix_transpose)(lambda x: np.swapaxes(x, -1, -2))


def _make_permutation_rule(function: Any) -> Any:
    # NumPy finds the order on an empty array whose lengths are the axis numbers.
    return lambda a, *args, **kwargs: _transpose(
        a, function(np.empty(range(a.ndim)), *args, **kwargs).shape
    )


for _function in np.moveaxis, np.swapaxes, np.rollaxis, np.ndarray.swapaxes:
    register_rule(_function)(_make_permutation_rule(_function))


def index_axes(a: Any, axis: Any, item: Any, rank: int) -> Any:
    """Return ``a`` indexed by ``item`` along each ``axis`` of a subscript of length ``rank``."""
    axes = normalize_axis_tuple(axis, rank)
    return a[(*(item if k in axes else slice(None) for k in range(rank)), ...)]


class _DeferredSqueeze(Callee):
    """Removes every axis of length 1, so the result's rank depends on unknown sizes."""

    name = "squeeze"

    def record(self, inputs: Any, specs: Any) -> Any:
        return [np.squeeze(inputs[0])]


DEFERRED_SQUEEZE = _DeferredSqueeze()


@register_rule(np.squeeze, np.ndarray.squeeze)
def _squeeze(a: Any, axis: Any = None) -> Any:
    if axis is None and not is_static(a.shape):
        (node,) = a.trace.bind_call(DEFERRED_SQUEEZE, [a.get_node()], [(None, a.dtype)])
        return wrap_node(a.trace, node)
    if axis is None:
        axis = [k for k, size in enumerate(a.shape) if size == 1]
    axes = normalize_axis_tuple(axis, a.ndim)
    if any(type(a.shape[k]) is not Dim and a.shape[k] != 1 for k in axes):
        raise ShapeError(f"axis {axis} of shape {a.shape} does not have length 1")
    return a.create_view(RESHAPE, tuple(size for k, size in enumerate(a.shape) if k not in axes))


register_rule(np.expand_dims)(lambda a, axis: index_axes(a, axis, None, a.ndim + np.size(axis)))
register_rule(np.flip)(
    lambda m, axis=None: index_axes(
        m, range(m.ndim) if axis is None else axis, slice(None, None, -1), m.ndim
    )
)
register_rule(np.fliplr)(lambda m: m[:, ::-1])
register_rule(np.flipud)(lambda m: m[::-1])


def add_leading_axes(array: Any, rank: int) -> Any:
    array = as_tracer(array)
    return array[(*[None] * (rank - array.ndim), ...)] if array.ndim < rank else array


def add_depth_axis(array: Any) -> Any:
    array = add_leading_axes(array, 2)
    return array[..., None] if array.ndim == 2 else array


register_rule(np.atleast_1d)(lambda array, /: add_leading_axes(array, 1))
register_rule(np.atleast_2d)(lambda array, /: add_leading_axes(array, 2))
register_rule(np.atleast_3d)(add_depth_axis)


@register_rule(np.rot90)
def _rotate_quarters(m: Any, k: int = 1, axes: Any = (0, 1)) -> Any:
    first, second = normalize_axis_tuple(axes, m.ndim)
    flipped = np.flip(m, ((), (second,), (first, second), (first,))[k % 4])
    return np.swapaxes(flipped, first, second) if k % 2 else flipped


@register_rule(np.diagonal, np.ndarray.diagonal)
def _view_diagonal(a: Any, offset: int = 0, axis1: int = 0, axis2: int = 1) -> Any:
    axis1, axis2 = normalize_axis_tuple((axis1, axis2), a.ndim)
    others, starts = (
        [k for k in range(a.ndim) if k not in (axis1, axis2)],
        {axis1: max(-offset, 0), axis2: max(offset, 0)},
    )
    length = get_max_size(get_min_size(*(a.shape[k] - start for k, start in starts.items())), 0)
    indices = (
        make_index(len(others), 1, starts[k]) if k in starts else make_index(others.index(k))
        for k in range(a.ndim)
    )
    return a.create_view(VIEW, ViewParams((*(a.shape[k] for k in others), length), tuple(indices)))


register_rule(np.trace, np.ndarray.trace)(
    lambda a, offset=0, axis1=0, axis2=1, dtype=None: _view_diagonal(a, offset, axis1, axis2).sum(
        -1, dtype
    )
)


@register_rule(np.diag)
def _get_or_create_diagonal(v: Any, k: int = 0) -> Any:
    require_support(v.ndim == 2 or (v.ndim == 1 and k == 0), "this rank or offset")
    return _view_diagonal(v, k) if v.ndim == 2 else np.tril(np.triu(v))


@register_rule(sliding_window_view)
def _view_windows(x: Any, window_shape: Any, axis: Any = None, *, subok: bool = False) -> Any:
    x, windows = as_tracer(x), to_shape(window_shape)
    axes = (
        range(x.ndim) if axis is None else [normalize_axis_index(k, x.ndim) for k in to_shape(axis)]
    )
    shape, indices = list(x.shape), [make_index(k) for k in range(x.ndim)]
    for source_axis, window in zip(axes, windows, strict=True):
        if window < 0 or (type(shape[source_axis]) is not Dim and window > shape[source_axis]):
            raise ShapeError(f"window shape {windows} does not fit an array of shape {x.shape}")
        indices[source_axis] = Index(0, (*indices[source_axis].terms, (len(shape), 1)))
        shape[source_axis] = get_max_size(shape[source_axis] - window + 1, 0)
        shape.append(window)
    return x.create_view(VIEW, ViewParams(tuple(shape), tuple(indices)))
