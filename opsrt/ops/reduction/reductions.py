"""Ops that reduce axes to one value each."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

import opsrt
from opsrt import Array
from opsrt.ops.dtype_utils import Numeric, Real, get_mean_dtype, get_working_dtype, to_working_dtype
from opsrt.ops.elementwise.factory import Example, Formula, set_kernel_metadata
from opsrt.ops.reduction.scans import cumprod
from opsrt.ops.shape.axes import (
    Axes,
    ReductionFlag,
    count_leading_axes,
    draw_array_and_axes,
    infer_reduced_shape,
    normalize_axes,
)

type DTypeRule = Callable[[np.dtype[Any]], np.dtype[Any]]

_NOTE = (
    "``axis`` is one axis, several, or ``None`` for all; ``()`` reduces nothing. ``keepdims``\n"
    "leaves those axes with length 1. Half precision is accumulated in float32."
)


def _get_sum_dtype(x: np.dtype[Any]) -> np.dtype[Any]:
    return np.dtype({"b": np.int64, "i": np.int64, "u": np.uint64}.get(x.kind, x))


def _apply_reduction(
    formula: Formula, x: Array, axis: Axes, keepdims: bool, dtype: np.dtype[Any]
) -> Array:
    """Return ``formula(x, axes, keepdims=keepdims)`` as ``dtype``, in its working precision."""
    values = x.astype(get_working_dtype(dtype), copy=False)
    result: Array = formula(values, normalize_axes(axis, x.ndim), keepdims=keepdims)
    return result.astype(dtype)


def _reduce_extremum(ufunc: np.ufunc, x: Array, axis: Axes, keepdims: bool) -> Any:
    """Reduce with ``np.minimum`` or ``np.maximum``. An empty axis gives the ufunc's identity."""
    if 0 not in [size for size in x.shape if isinstance(size, int)]:
        return ufunc.reduce(x, axis, keepdims=keepdims)
    limits: Any = (False, True) if x.dtype.kind == "b" else (-np.inf, np.inf)
    if x.dtype.kind in "iu":
        limits = np.iinfo(x.dtype).min, np.iinfo(x.dtype).max
    return ufunc.reduce(x, axis, keepdims=keepdims, initial=limits[ufunc is np.minimum])


def compute_exponent_shift(x: Array, axis: Axes) -> Array:
    """Return the maximum along ``axis``, clipped to the finite range and without a gradient.

    Subtracting it from ``x`` prevents overflow in ``exp``. The result keeps ``axis``.
    """
    maximum, limit = _reduce_extremum(np.maximum, x, axis, keepdims=True), np.finfo(x.dtype).max
    shift: Array = opsrt.stop_gradient(np.clip(maximum, -limit, limit))
    return shift


def compute_shifted_logsumexp(shifted: Array, axis: Axes) -> Any:
    """Return ``log(sum(exp(shifted)))``, keeping ``axis``, along which the maximum is 0.

    The terms that equal 1 are counted separately, so that small terms are not rounded away.
    """
    is_maximum = (shifted == 0).astype(shifted.dtype)
    remainder = (np.exp(shifted) - is_maximum).sum(axis, keepdims=True)
    return np.log1p(remainder + (is_maximum.sum(axis, keepdims=True) - 1))


def _compute_logsumexp(x: Array, axes: tuple[int, ...], keepdims: bool) -> Any:
    shift = compute_exponent_shift(x, axes)
    result = shift + compute_shifted_logsumexp(x - shift, axes)
    return result if keepdims else np.squeeze(result, axes)


def _compute_sqrt(x: Array) -> Array:
    """Return the square root, with a gradient of 0 instead of infinity where ``x`` is 0."""
    return np.where(x == 0, 0, np.sqrt(x))


def _declare_reduction(
    name: str,
    annotation: Any,
    dtype_rule: DTypeRule,
    formula: Formula,
    summary: str,
    example: Example,
) -> opsrt.Op[..., Array]:
    """Declare the op ``name``, which computes ``formula(x, axes, keepdims=keepdims)``.

    ``annotation`` gives the dtypes that ``x`` accepts, and ``dtype_rule`` that of the result.
    """

    def kernel(x: Array, axis: Axes = None, *, keepdims: ReductionFlag = False) -> Array:
        return _apply_reduction(formula, x, axis, keepdims, dtype_rule(x.dtype))

    kernel.__annotations__["x"] = annotation
    op = opsrt.op(
        shape=infer_reduced_shape, dtype=lambda x: dtype_rule(x), batch=count_leading_axes, jit=True
    )(set_kernel_metadata(kernel, __name__, name, f"{summary}\n\n{_NOTE}", example))
    op.strategy(draw_array_and_axes)
    return op


_ROW_EXAMPLE = "[[1, 2], [3, 4]], axis=1"

# fmt: off
reduce_sum = _declare_reduction(
    "reduce_sum", Numeric, _get_sum_dtype, np.sum,
    "Return the sum. As in NumPy, and unlike TensorFlow, integers give 64 bits.",
    (_ROW_EXAMPLE, "[3, 7]"))
reduce_prod = _declare_reduction(
    "reduce_prod", Numeric, _get_sum_dtype, np.prod,
    "Return the product. As in NumPy, and unlike TensorFlow, integers give 64 bits.",
    (_ROW_EXAMPLE, "[2, 12]"))
reduce_mean = _declare_reduction(
    "reduce_mean", Numeric, get_mean_dtype, np.mean,
    "Return the mean. Integers give float64, where TensorFlow truncates.",
    (_ROW_EXAMPLE, "[1.5, 3.5]"))
reduce_max = _declare_reduction(
    "reduce_max", Real, lambda dtype: dtype, partial(_reduce_extremum, np.maximum),
    "Return the maximum. NaN propagates, and an empty axis gives the dtype's lowest value.",
    (_ROW_EXAMPLE, "[2, 4]"))
reduce_min = _declare_reduction(
    "reduce_min", Real, lambda dtype: dtype, partial(_reduce_extremum, np.minimum),
    "Return the minimum. NaN propagates, and an empty axis gives the dtype's highest value.",
    (_ROW_EXAMPLE, "[1, 3]"))
reduce_norm1 = _declare_reduction(
    "reduce_norm1", Real, get_mean_dtype,
    lambda x, axes, keepdims: np.abs(x).sum(axes, keepdims=keepdims),
    "Return the sum of the absolute values. Integers give float64.", ("[3, -4]", "7.0"))
reduce_norm2 = _declare_reduction(
    "reduce_norm2", Real, get_mean_dtype,
    lambda x, axes, keepdims: _compute_sqrt(np.square(x).sum(axes, keepdims=keepdims)),
    "Return the square root of the sum of squares. Integers give float64.", ("[3, -4]", "5.0"))
reduce_logsumexp = _declare_reduction(
    "reduce_logsumexp", Real, get_mean_dtype, _compute_logsumexp,
    "Return ``log(sum(exp(x)))``, without overflow.", ("[1000.0, 1000.0]", "1000.693"))
all = _declare_reduction(
    "all", Real, lambda dtype: np.dtype(bool), np.all,
    "Test whether every element is nonzero.", ("[[1, 0], [1, 1]], axis=1", "[False, True]"))
any = _declare_reduction(
    "any", Real, lambda dtype: np.dtype(bool), np.any,
    "Test whether some element is nonzero.", ("[[1, 0], [0, 0]], axis=1", "[True, False]"))
# fmt: on


@reduce_prod.gradient("x")
def _compute_product_gradient(grad: Array, x: Array, axis: Axes, keepdims: bool) -> Any:
    """Multiply prefix and suffix products, as ``product / x`` fails if the product underflows."""
    axes = normalize_axes(axis, x.ndim)
    if not axes:
        return grad
    x = to_working_dtype(x)
    others = cumprod(x, axes, exclusive=True) * cumprod(x, axes, exclusive=True, reverse=True)
    return (grad if keepdims else np.expand_dims(grad, axes)) * others


_declare_dispersion = opsrt.op(
    shape=infer_reduced_shape, dtype=lambda x: get_mean_dtype(x), batch=count_leading_axes, jit=True
)


@_declare_dispersion
def reduce_variance(
    x: Real,
    axis: Axes = None,
    *,
    keepdims: ReductionFlag = False,
    bias_corrected: ReductionFlag = False,
) -> opsrt.Floats:
    """Return the mean squared deviation from the mean, over ``axis`` as ``reduce_mean`` does.

    ``bias_corrected`` divides by one less than the count. Integers give float64.

    >>> ops.reduce_variance([[1, 3], [2, 8]], axis=1)
    array([1., 9.])
    """
    formula = partial(np.var, ddof=int(bias_corrected))
    return _apply_reduction(formula, x, axis, keepdims, get_mean_dtype(x.dtype))


@_declare_dispersion
def reduce_stdev(
    x: Real,
    axis: Axes = None,
    *,
    keepdims: ReductionFlag = False,
    bias_corrected: ReductionFlag = False,
) -> opsrt.Floats:
    """Return the square root of ``reduce_variance``. Where that is 0, so is the gradient.

    >>> ops.reduce_stdev([[1, 3], [2, 8]], axis=1)
    array([1., 3.])
    """
    dtype, formula = get_mean_dtype(x.dtype), partial(np.var, ddof=int(bias_corrected))
    variance = _apply_reduction(formula, x, axis, keepdims, get_working_dtype(dtype))
    return _compute_sqrt(variance).astype(dtype)


reduce_variance.strategy(draw_array_and_axes)
reduce_stdev.strategy(draw_array_and_axes)
