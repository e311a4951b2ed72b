"""Means and variances, and the sums from which they follow."""

import math
from typing import Annotated, Any, NamedTuple

import numpy as np

import opsrt
from opsrt import Array, Floats, Like, Numbers, Shape
from opsrt.ops.dtype_utils import Real, get_mean_dtype, to_working_dtype
from opsrt.ops.reduction.reductions import reduce_mean, reduce_variance
from opsrt.ops.shape.axes import (
    Axes,
    ReductionFlag,
    draw_array_and_axes,
    infer_reduced_shape,
    normalize_axes,
)


class Moments(NamedTuple):
    mean: Floats
    variance: Floats


class SufficientStatistics(NamedTuple):
    counts: Floats
    sums: Floats
    square_sums: Floats


class ShiftedStatistics(NamedTuple):
    counts: Floats
    sums: Floats
    square_sums: Floats
    shift: Floats


@opsrt.op(shape=infer_reduced_shape, dtype=lambda x: get_mean_dtype(x), jit=True)
def moments(x: Real, axis: Axes = None, *, keepdims: ReductionFlag = False) -> Moments:
    """Return the mean and the population variance over ``axis``. Integers give float64.

    >>> ops.moments([[1, 3], [2, 8]], axis=1)
    Moments(mean=array([2., 5.]), variance=array([1., 9.]))
    """
    mean = reduce_mean(x, axis, keepdims=keepdims)
    return Moments(mean, reduce_variance(x, axis, keepdims=keepdims))


def _infer_statistics_shapes(
    x: Shape, axis: Axes, keepdims: bool, shift: float | None
) -> tuple[Shape, ...]:
    shape = infer_reduced_shape(x, axis, keepdims)
    return ((), shape, shape) if shift is None else ((), shape, shape, ())


@opsrt.op(
    shape=_infer_statistics_shapes,
    dtype=lambda x, shift: (x,) * (3 if shift is None else 4),
    jit=True,
)
def sufficient_statistics(
    x: Floats, axis: Axes = None, *, shift: float | None = None, keepdims: bool = False
) -> SufficientStatistics | ShiftedStatistics:
    """Return the count, the sum and the sum of squares of ``x - shift`` over ``axis``.

    A ``shift`` is also returned. It is subtracted as in TensorFlow; ND4J only returns it.

    >>> ops.sufficient_statistics([1.0, 3.0])
    SufficientStatistics(counts=array(2.), sums=array(4.), square_sums=array(10.))
    """
    axes = normalize_axes(axis, x.ndim)
    values: Any = to_working_dtype(x) - (shift or 0.0)
    counts = np.array(math.prod(x.shape[index] for index in axes), np.float64).astype(x.dtype)
    sums = values.sum(axes, keepdims=keepdims).astype(x.dtype)
    square_sums = (values * values).sum(axes, keepdims=keepdims).astype(x.dtype)
    if shift is None:
        return SufficientStatistics(counts, sums, square_sums)
    return ShiftedStatistics(counts, sums, square_sums, np.array(shift).astype(x.dtype))


@opsrt.op(shape=lambda *shapes: opsrt.broadcast_shapes(*shapes), dtype=lambda sums: sums, jit=True)
def normalize_moments(
    counts: Numbers,
    sums: Floats,
    square_sums: Annotated[Floats, Like("sums")],
    *,
    shift: float = 0.0,
) -> Moments:
    """Return the mean and the variance from the results of ``sufficient_statistics``.

    >>> ops.normalize_moments(2, 4.0, 10.0)
    Moments(mean=array(2.), variance=array(1.))
    """
    shape = np.broadcast_shapes(counts.shape, sums.shape, square_sums.shape)
    totals = np.broadcast_to(to_working_dtype(sums), shape)
    divisor = counts.astype(totals.dtype)
    shifted_mean = totals / divisor
    variance = to_working_dtype(square_sums) / divisor - shifted_mean * shifted_mean
    return Moments((shifted_mean + shift).astype(sums.dtype), variance.astype(sums.dtype))


@opsrt.op(shape=lambda: (), dtype=lambda: np.float64, jit=True)
def zero_fraction(x: Real) -> opsrt.Float64:
    """Return the fraction of the elements that are zero, or NaN if there are none.

    >>> ops.zero_fraction([0, 1, 0, 2])
    array(0.5)
    """
    fraction: Array = (x == 0).sum() / np.float64(x.size)
    return fraction


moments.strategy(draw_array_and_axes)
sufficient_statistics.strategy(draw_array_and_axes)
