"""Reductions and scans."""

import math
from collections.abc import Callable
from functools import lru_cache, partial
from typing import Any

import numpy as np
from numpy.lib.array_utils import normalize_axis_index, normalize_axis_tuple

from opsrt.engine.ir.dims import get_max_size, is_same_size
from opsrt.engine.ir.types import DType, is_float, is_half
from opsrt.engine.primitives import REDUCE, RESHAPE, SCAN
from opsrt.engine.primitives.call import Callee
from opsrt.engine.primitives.fold import get_identity
from opsrt.engine.tracing.numpy_rules.common import (
    apply_elementwise,
    broadcast_to,
    cast_operand,
    copy_tracer,
    make_literal,
    register_rule,
    register_with_out,
    require_support,
)
from opsrt.engine.tracing.numpy_rules.creation import create_iota
from opsrt.engine.tracing.numpy_rules.masks import is_masked
from opsrt.engine.tracing.tracer import as_tracer
from opsrt.errors import ArgumentError

_ASSOCIATIVE = {"add", "multiply", "maximum", "minimum", "bitwise_and", "bitwise_or", "bitwise_xor"}
# What each is on booleans, which are reduced as bytes.
_BOOLEAN_FUNCTIONS = {
    **dict.fromkeys(["add", "maximum", "logical_or", "bitwise_or"], "bitwise_or"),
    **dict.fromkeys(["multiply", "minimum", "logical_and", "bitwise_and"], "bitwise_and"),
    **dict.fromkeys(["logical_xor", "bitwise_xor"], "bitwise_xor"),
}
_FLOAT32, _UINT8 = np.dtype(np.float32), np.dtype(np.uint8)


def normalize_axes(axis: Any, rank: int) -> tuple[int, ...]:
    return tuple(range(rank)) if axis is None else tuple(sorted(normalize_axis_tuple(axis, rank)))


@lru_cache(maxsize=256)
def _get_accumulator_dtype(ufunc: np.ufunc, source: DType, dtype: Any) -> DType:
    require_support(source.kind in "biufc" or is_float(source), f"a reduction of {source}")
    accumulator_dtype: DType = ufunc.reduce(np.zeros(1, source), dtype=dtype).dtype
    return accumulator_dtype


def _drop_axes(total: Any, axes: tuple[int, ...], keepdims: bool) -> Any:
    shape = (
        total.shape if keepdims else tuple(n for k, n in enumerate(total.shape) if k not in axes)
    )
    result = total.bind(RESHAPE, shape) if len(shape) < total.ndim else copy_tracer(total)
    result.is_scalar = not shape
    return result


def _combine_elements(function: str, array: Any, combine: Callable[[str, Any], Any]) -> Any:
    """Apply a reduction or a scan in a dtype that the primitives accumulate in."""
    dtype = array.dtype
    if dtype.kind == "c":
        require_support(function == "add", f"the complex {function}")
        return apply_elementwise(
            "complex", dtype, combine(function, array.real), combine(function, array.imag)
        )
    if dtype.kind == "b":
        return cast_operand(
            combine(_BOOLEAN_FUNCTIONS[function], cast_operand(array, _UINT8)), dtype
        )
    require_support(function in _ASSOCIATIVE, f"reducing with np.{function}")
    return combine(function, array)


@register_with_out(np.ufunc.reduce)
def reduce_array(
    ufunc: np.ufunc,
    array: Any,
    axis: Any = 0,
    dtype: Any = None,
    keepdims: bool = False,
    initial: Any = None,
    where: Any = True,
) -> Any:
    if (
        is_masked(array)
        and ufunc.identity is not None
        and axis is None
        and where is True
        and not keepdims
    ):
        array, where = array.source, array.mask
    array, function = as_tracer(array), ufunc.__name__
    axes = normalize_axes(axis if array.ndim or axis not in (0, -1) else None, array.ndim)
    dtype = _get_accumulator_dtype(ufunc, array.dtype, dtype)
    terms = cast_operand(cast_operand(array, dtype), _FLOAT32 if is_half(dtype) else dtype)
    if where is not True:
        require_support(
            ufunc.identity is not None or initial is not None, "where= without initial="
        )
        identity = get_identity(function, terms.dtype) if ufunc.identity is None else ufunc.identity
        identity = np.array(identity).astype(terms.dtype).item()
        mask = broadcast_to(as_tracer(where), array.shape)
        terms = as_tracer(np.where(mask, terms, cast_operand(identity, terms.dtype)))
    if initial is not None and any(is_same_size(array.shape[k], 0) for k in axes):
        total = np.zeros_like(terms).sum(axes, terms.dtype, keepdims=True) + cast_operand(
            initial, terms.dtype
        )
    else:
        total = _combine_elements(function, terms, lambda name, x: x.bind(REDUCE, (name, axes)))
        total = total if initial is None else ufunc(cast_operand(initial, terms.dtype), total)
    return _drop_axes(cast_operand(total, dtype), axes, keepdims)


def _sum_or_multiply(
    ufunc: np.ufunc, a: Any, axis: Any = None, dtype: Any = None, **options: Any
) -> Any:
    return reduce_array(ufunc, a, axis, dtype, **options)


def _reduce_without_dtype(ufunc: np.ufunc, a: Any, axis: Any = None, **options: Any) -> Any:
    return reduce_array(ufunc, a, axis, **options)


register_with_out(np.sum, np.ndarray.sum)(partial(_sum_or_multiply, np.add))
register_with_out(np.prod, np.ndarray.prod)(partial(_sum_or_multiply, np.multiply))
register_with_out(np.max, np.amax, np.ndarray.max)(partial(_reduce_without_dtype, np.maximum))
register_with_out(np.min, np.amin, np.ndarray.min)(partial(_reduce_without_dtype, np.minimum))
register_with_out(np.any, np.ndarray.any)(partial(_reduce_without_dtype, np.logical_or))
register_with_out(np.all, np.ndarray.all)(partial(_reduce_without_dtype, np.logical_and))
register_with_out(np.ptp)(
    lambda a, axis=None, **options: np.max(a, axis, **options) - np.min(a, axis, **options)
)
register_rule(np.count_nonzero)(
    lambda a, axis=None, *, keepdims=False: np.sum(a.astype(bool), axis, np.intp, keepdims=keepdims)
)
register_rule(np.allclose)(lambda *args, **kwargs: bool(np.isclose(*args, **kwargs).all()))


def _get_mean_dtypes(source: DType, dtype: Any) -> tuple[DType, DType]:
    """Return the dtype in which a mean is accumulated, and that of its result."""
    result = np.dtype(
        dtype if dtype is not None else np.float64 if source.kind in "biu" else source
    )
    require_support(result.kind not in "biu", "an integer mean")
    return _FLOAT32 if is_half(result) else result, result


def _count_terms(array: Any, axes: tuple[int, ...], where: Any, dtype: DType) -> Any:
    if where is True:
        return math.prod(array.shape[axis] for axis in axes)
    mask = broadcast_to(as_tracer(where), array.shape)
    return np.sum(mask, axes, keepdims=True).astype(np.zeros(0, dtype).real.dtype)


def _divide_total(total: Any, count: Any) -> Any:
    if total.dtype.kind != "c":
        return total / count
    return apply_elementwise("complex", total.dtype, total.real / count, total.imag / count)


@register_with_out(np.mean, np.ndarray.mean)
def _compute_mean(
    a: Any, axis: Any = None, dtype: Any = None, *, keepdims: bool = False, where: Any = True
) -> Any:
    if is_masked(a) and axis is None and where is True and not keepdims:
        a, where = a.source, a.mask
    a = as_tracer(a)
    axes, (sum_dtype, result_dtype) = normalize_axes(axis, a.ndim), _get_mean_dtypes(a.dtype, dtype)
    total = reduce_array(np.add, a, axes, sum_dtype, True, where=where)
    mean = _divide_total(total, _count_terms(a, axes, where, sum_dtype))
    return _drop_axes(cast_operand(mean, result_dtype), axes, keepdims)


def _square_magnitude(x: Any) -> Any:
    return np.square(x.real) + np.square(x.imag) if x.dtype.kind == "c" else np.square(x)


@register_with_out(np.var, np.ndarray.var)
def _compute_variance(
    a: Any,
    axis: Any = None,
    dtype: Any = None,
    *,
    ddof: Any = 0,
    keepdims: bool = False,
    where: Any = True,
    mean: Any = None,
    correction: Any = None,
) -> Any:
    a, ddof = as_tracer(a), ddof if correction is None else correction
    axes, (sum_dtype, result_dtype) = normalize_axes(axis, a.ndim), _get_mean_dtypes(a.dtype, dtype)
    if mean is None:
        mean = _compute_mean(a, axes, sum_dtype, keepdims=True, where=where)
    total = reduce_array(np.add, _square_magnitude(a - mean), axes, None, True, where=where)
    count = _count_terms(a, axes, where, sum_dtype)
    if ddof:
        count = (
            np.maximum(count - ddof, 0)
            if where is not True or type(ddof) is not int
            else get_max_size(count - ddof, 0)
        )
    return _drop_axes(
        cast_operand(total / count, np.zeros(0, result_dtype).real.dtype), axes, keepdims
    )


register_with_out(np.std, np.ndarray.std)(
    lambda *args, **kwargs: np.sqrt(_compute_variance(*args, **kwargs))
)


@register_rule(np.average)
def _compute_average(
    a: Any, axis: Any = None, weights: Any = None, *, keepdims: Any = False
) -> Any:
    if weights is None:
        return np.mean(a, axis, keepdims=keepdims)
    a, weights = as_tracer(a), as_tracer(weights)
    dtype = np.result_type(a.dtype, weights.dtype, *["f8"] * (a.dtype.kind in "biu"))
    if weights.ndim != a.ndim:
        require_support(weights.ndim == 1 and type(axis) is int, "these weights")
        weights = weights[(..., *[None] * (a.ndim - 1 - normalize_axis_index(axis, a.ndim)))]
        weights = weights[(None,) * (a.ndim - weights.ndim)]
    total = np.multiply(a, weights, dtype=dtype).sum(axis, keepdims=keepdims)
    return total / weights.sum(axis, dtype, keepdims=keepdims)


def _find_extremum(ufunc: np.ufunc, a: Any, axis: Any = None, *, keepdims: bool = False) -> Any:
    """Return the first index of the extremum, or of a NaN."""
    a = as_tracer(a)
    if axis is None:
        index = _find_extremum(ufunc, a.reshape(-1), 0)
        return index.reshape((1,) * a.ndim) if keepdims else index
    axis = normalize_axis_index(axis, a.ndim)
    is_extremum = a == reduce_array(ufunc, a, axis, keepdims=True)
    is_extremum = is_extremum | np.isnan(a) if is_float(a.dtype) else is_extremum
    indices = create_iota(a.shape[axis])[(..., *[None] * (a.ndim - 1 - axis))]
    candidates = np.where(is_extremum, indices, make_literal(2**31 - 1, np.int32))
    return reduce_array(np.minimum, candidates, axis, keepdims=keepdims).astype(np.intp)


register_with_out(np.argmax, np.ndarray.argmax)(partial(_find_extremum, np.maximum))
register_with_out(np.argmin, np.ndarray.argmin)(partial(_find_extremum, np.minimum))


@register_with_out(np.ufunc.accumulate)
def _accumulate(ufunc: np.ufunc, array: Any, axis: Any = 0, dtype: Any = None) -> Any:
    array = as_tracer(array)
    if axis is None:
        array, axis = array.reshape(-1), 0
    axis = normalize_axis_index(axis, array.ndim)
    terms = cast_operand(array, _get_accumulator_dtype(ufunc, array.dtype, dtype))
    if terms.trace.seeds and ufunc in (np.maximum, np.minimum) and is_float(terms.dtype):
        # As a gather, it passes the gradient to the latest element that equals the extremum.
        is_extremum = (terms == terms.bind(SCAN, (ufunc.__name__, axis))) | np.isnan(terms)
        indices = create_iota(terms.shape[axis])[(..., *[None] * (terms.ndim - 1 - axis))]
        latest = np.maximum.accumulate(np.where(is_extremum, indices, 0), axis)
        return np.take_along_axis(terms, latest, axis)
    return _combine_elements(ufunc.__name__, terms, lambda name, x: x.bind(SCAN, (name, axis)))


def _scan(ufunc: np.ufunc, a: Any, axis: Any = None, dtype: Any = None) -> Any:
    return _accumulate(ufunc, a, axis, dtype)


register_with_out(np.cumsum, np.ndarray.cumsum)(partial(_scan, np.add))
register_with_out(np.cumprod, np.ndarray.cumprod)(partial(_scan, np.multiply))


def _replace_nans(function: Any, fill: float, a: Any, *args: Any, **kwargs: Any) -> Any:
    return function(np.where(np.isnan(a), fill, a) if is_float(a.dtype) else a, *args, **kwargs)


def _skip_nans(function: Any, a: Any, *args: Any, where: Any = True, **kwargs: Any) -> Any:
    require_support(a.dtype.kind != "c", "a complex array")
    if is_float(a.dtype):
        where = ~np.isnan(a) if where is True else ~np.isnan(a) & where
    return function(a, *args, where=where, **kwargs)


def _compute_nan_variance(
    a: Any, axis: Any = None, dtype: Any = None, *, ddof: Any = 0, **options: Any
) -> Any:
    variance = _skip_nans(np.var, a, axis, dtype, ddof=ddof, **options)
    if not (ddof and is_float(a.dtype)):
        return variance
    is_counted = ~np.isnan(a) & options.get("where", True)
    count = is_counted.sum(axis, keepdims=options.get("keepdims", False))
    return np.where(count > ddof, variance, np.nan)[()]


def _find_nan_extremum(
    function: Any, fill: float, a: Any, axis: Any = None, *, keepdims: bool = False
) -> Any:
    extremum = _replace_nans(function, fill, a, axis, keepdims=keepdims)
    if not is_float(a.dtype):
        return extremum
    return np.where(np.isnan(a).all(axis, keepdims=keepdims), np.nan, extremum)[()]


class _AllNanCheck(Callee):
    """Raises NumPy's error if its input, a boolean, is true."""

    name, is_check = "check_all_nan", True

    def evaluate(self, *arrays: Any) -> tuple[()]:
        if arrays[0]:
            raise ArgumentError("All-NaN slice encountered")
        return ()

    def record(self, inputs: Any, specs: Any) -> Any:
        return inputs[0].trace.bind_call(self, [inputs[0].get_node()], ())


ALL_NAN_CHECK = _AllNanCheck()


def _locate_nan_extremum(
    function: Any, fill: float, a: Any, axis: Any = None, *, keepdims: bool = False
) -> Any:
    if is_float(a.dtype):
        ALL_NAN_CHECK.record([np.isnan(a).all(axis).any()], ())
    return _replace_nans(function, fill, a, axis, keepdims=keepdims)


_NAN_RULES: dict[Any, Any] = {
    np.nanargmax: partial(_locate_nan_extremum, np.argmax, -np.inf),
    np.nanargmin: partial(_locate_nan_extremum, np.argmin, np.inf),
    np.nansum: partial(_replace_nans, np.sum, 0),
    np.nanprod: partial(_replace_nans, np.prod, 1),
    np.nancumsum: partial(_replace_nans, np.cumsum, 0),
    np.nancumprod: partial(_replace_nans, np.cumprod, 1),
    np.nanmean: partial(_skip_nans, np.mean),
    np.nanvar: _compute_nan_variance,
    np.nanstd: lambda *args, **kwargs: np.sqrt(_compute_nan_variance(*args, **kwargs)),
    np.nanmax: partial(_find_nan_extremum, np.max, -np.inf),
    np.nanmin: partial(_find_nan_extremum, np.min, np.inf),
}
for _function, _rule in _NAN_RULES.items():
    register_with_out(_function)(_rule)


@register_rule(np.linalg.norm)
def _compute_norm(x: Any, ord: Any = None, axis: Any = None, keepdims: Any = False) -> Any:
    x = x.astype(np.float64) if x.dtype.kind in "biu" else x
    axes = tuple(range(x.ndim)) if axis is None else normalize_axis_tuple(axis, x.ndim)
    require_support(len(axes) in (1, 2) or (axis is None and ord is None), "this number of axes")
    if ord is None or ord == ("fro" if len(axes) == 2 else 2):
        return np.sqrt(_square_magnitude(x).sum(axes, keepdims=keepdims))
    if len(axes) == 2:
        require_support(ord in (1, -1, np.inf, -np.inf), f"the matrix norm {ord!r}")
        sums = np.abs(x).sum(axes[abs(ord) != 1], keepdims=True)
        return (np.max if ord > 0 else np.min)(sums, axes, keepdims=keepdims)
    magnitudes = np.abs(x)
    if ord in (np.inf, -np.inf):
        return (np.max if ord > 0 else np.min)(magnitudes, axes, keepdims=keepdims)
    if ord == 0:
        return (x != 0).astype(magnitudes.dtype).sum(axes, keepdims=keepdims)
    return (magnitudes**ord).sum(axes, keepdims=keepdims) ** (1 / ord)


@register_rule(np.linalg.vector_norm)
def _compute_vector_norm(
    x: Any, /, *, axis: Any = None, keepdims: bool = False, ord: Any = 2
) -> Any:
    require_support(
        type(axis) is int or (axis is None and (x.ndim == 1 or not keepdims)), "these axes"
    )
    return _compute_norm(x.reshape(-1) if axis is None else x, ord, axis or 0, keepdims)
