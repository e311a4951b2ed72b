"""Ops that select or count elements by their order. NaN is larger than any number."""

import math
from typing import Annotated, Any, Literal

import numpy as np

import opsrt
from opsrt import Arg, Array, Between, Integers, Numbers, Shape
from opsrt.ops.dtype_utils import Real, is_integer_dtype, to_working_dtype
from opsrt.ops.indexing.counts import histogram_fixed_width
from opsrt.ops.reduction.arg_reductions import argmax, argmin
from opsrt.ops.shape.axes import (
    Axes,
    IndexDType,
    draw_array_and_axes,
    infer_reduced_shape,
    infer_search_shape,
    normalize_axes,
)

Interpolation = Annotated[
    Literal["lower", "higher", "nearest"], Arg("t", codes=("lower", "higher", "nearest"))
]
_declare_search = opsrt.op(shape=infer_search_shape, dtype=lambda dtype: dtype, jit=True)


def _compute_magnitudes(x: Array) -> Array:
    """Return ``abs(x)``, unsigned for integers so that the most negative one does not overflow."""
    magnitudes: Array = np.abs(x)
    return magnitudes.astype(f"u{x.dtype.itemsize}") if x.dtype.kind == "i" else magnitudes


@_declare_search
def argamax(
    x: Numbers, axis: Axes = None, *, keepdims: bool = False, dtype: IndexDType = "int64"
) -> Integers:
    """Return ``argmax`` of the absolute values.

    >>> ops.argamax([1, -9, 5])
    array(1)
    """
    return argmax(_compute_magnitudes(x), axis, keepdims=keepdims, dtype=dtype)


@_declare_search
def argamin(
    x: Numbers, axis: Axes = None, *, keepdims: bool = False, dtype: IndexDType = "int64"
) -> Integers:
    """Return ``argmin`` of the absolute values.

    >>> ops.argamin([3, -9, -1])
    array(2)
    """
    return argmin(_compute_magnitudes(x), axis, keepdims=keepdims, dtype=dtype)


def _infer_mask_shape(x: Shape, axis: Axes) -> Shape:
    normalize_axes(axis, len(x))
    return x


@opsrt.op(shape=_infer_mask_shape, dtype=lambda x: x, jit=True)
def ismax(x: Real, axis: Axes = None) -> Real:
    """Return 1 at the first largest element over ``axis`` and 0 elsewhere, in the dtype of ``x``.

    >>> ops.ismax([[1, 9, 9], [7, 2, 3]], axis=1)
    array([[0, 1, 0],
           [1, 0, 0]])
    """
    if not x.size:
        return np.zeros_like(x)
    axes = normalize_axes(axis, x.ndim)
    sizes = [size if index in axes else 1 for index, size in enumerate(x.shape)]
    flat_indices = np.arange(math.prod(sizes)).reshape(sizes)
    is_maximum: Array = argmax(x, axis, keepdims=True) == flat_indices
    return is_maximum.astype(x.dtype)


def _select_by_rank(x: Array, axes: tuple[int, ...], rank: int) -> Array:
    """Return the element at index ``rank`` of the sorted, flattened ``axes``."""
    kept_shape = [size for index, size in enumerate(x.shape) if index not in axes]
    moved = np.moveaxis(to_working_dtype(x), axes, range(-len(axes), 0))
    rows = moved.copy().reshape(*kept_shape, math.prod(x.shape[index] for index in axes))
    rows.partition(rank)
    return rows[..., rank].astype(x.dtype)


def _infer_nth_shape(x: Shape, n: int) -> Shape:
    if x[-1] is not None and n >= x[-1]:
        raise opsrt.ShapeError(f"'n' needs to be below the last size of shape {x}, got {n}")
    return x[:-1]


@opsrt.op(shape=_infer_nth_shape, dtype=lambda x: x, batch=lambda x: len(x) - 1)
def nth_element(
    x: Annotated[Numbers, opsrt.Rank(1)],
    n: Annotated[int, Between(0)],
    *,
    reverse: Annotated[bool, Arg("i")] = False,
) -> Numbers:
    """Return the ``n``-th smallest element along the last axis, or the largest if ``reverse``.

    >>> ops.nth_element([5, 1, 9, 3], 1)
    array(3)
    """
    return _select_by_rank(x, (x.ndim - 1,), x.shape[-1] - 1 - n if reverse else n)


@opsrt.op(shape=infer_search_shape, dtype=lambda x: x)
def percentile(
    x: Numbers,
    q: Annotated[float, Between(0, 100), Arg("t")],
    axis: Axes = None,
    *,
    interpolation: Interpolation = "nearest",
    keepdims: Annotated[bool, Arg("t")] = False,
) -> Numbers:
    """Return the element that ``q`` percent of those over ``axis`` are below.

    Between two elements ``interpolation`` chooses one; ``"nearest"`` takes the lower on a tie.

    >>> ops.percentile([40, 10, 30, 20, 50], 75)
    array(40)
    """
    axes = normalize_axes(axis, x.ndim)
    position = (math.prod(x.shape[index] for index in axes) - 1) * q / 100
    rank_by_interpolation = {
        "lower": math.floor(position),
        "higher": math.ceil(position),
        "nearest": math.ceil(position - 0.5),
    }
    shape: Any = infer_reduced_shape(x.shape, axis, keepdims)
    return _select_by_rank(x, axes, rank_by_interpolation[interpolation]).reshape(shape)


@opsrt.op(shape=lambda nbins: (nbins,), dtype=lambda: np.int64)
def histogram(x: Numbers, nbins: Annotated[int, Between(1, 2**31 - 1), Arg("i")]) -> opsrt.Int64:
    """Count the elements in ``nbins`` equal bins from the smallest to the largest.

    Equal elements all go to the first bin. NaN and infinities are errors.

    >>> ops.histogram([1.0, 2.0, 1.0, 5.0], 4)
    array([2, 1, 0, 1])
    """
    if x.size and is_integer_dtype(x.dtype):  # the limits of large integers round as floats
        x = np.asarray(x - x.min()).astype(f"u{x.dtype.itemsize}")
    low, high = (float(x.min()), float(x.max())) if x.size else (0.0, 0.0)
    if not math.isfinite(low) or not math.isfinite(high):
        raise opsrt.ArgumentError(f"'x' needs finite values, got a range from {low} to {high}")
    if low < high:
        return histogram_fixed_width(x, (low, high), nbins)
    counts = np.zeros(nbins, np.int64)
    counts[0] = x.size
    return counts


for _op in argamax, argamin, ismax, percentile:
    _op.strategy(draw_array_and_axes)
