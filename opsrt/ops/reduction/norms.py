"""Norms and inner products over axes."""

from typing import Annotated, Any, Literal

import numpy as np

import opsrt
from opsrt import Arg, Array, Floats, Shape
from opsrt.ops.dtype_utils import Real, get_mean_dtype, to_working_dtype
from opsrt.ops.reduction.reductions import reduce_max, reduce_norm1, reduce_norm2
from opsrt.ops.shape.axes import (
    Axes,
    ReductionFlag,
    draw_array_and_axes,
    infer_reduced_shape,
    normalize_axes,
)

# ND4J's first two modes are the Frobenius and the Euclidean norm, which are both "l2".
NormKind = Annotated[Literal["l1", "l2", "max"], Arg("t", codes=("l2", "l2", "l1", "l2", "max"))]

_declare_norm = opsrt.op(shape=infer_reduced_shape, dtype=lambda x: get_mean_dtype(x), jit=True)


def _sum_products(x: Array, y: Array, axis: Axes, keepdims: bool) -> Array:
    dtype = get_mean_dtype(x.dtype)
    products: Any = to_working_dtype(x.astype(dtype)) * to_working_dtype(y.astype(dtype))
    total: Array = products.sum(normalize_axes(axis, x.ndim), keepdims=keepdims)
    return total.astype(dtype)


@_declare_norm
def reduce_norm_max(x: Real, axis: Axes = None, *, keepdims: ReductionFlag = False) -> Floats:
    """Return the largest absolute value over ``axis``, or 0 of none. Integers give float64.

    >>> ops.reduce_norm_max([[3, -4], [1, 0]], axis=1)
    array([4., 1.])
    """
    magnitudes = np.abs(x.astype(get_mean_dtype(x.dtype)))
    largest = reduce_max(magnitudes, axis, keepdims=keepdims)
    return largest if x.size else np.zeros_like(largest)


@_declare_norm
def reduce_sqnorm(x: Real, axis: Axes = None, *, keepdims: ReductionFlag = False) -> Floats:
    """Sum the squares over ``axis``. Integers give float64.

    >>> ops.reduce_sqnorm([[3, -4], [1, 0]], axis=1)
    array([25.,  1.])
    """
    return _sum_products(x, x, axis, keepdims)


def _infer_dot_shape(x: Shape, y: Shape, axis: Axes, keepdims: bool) -> Shape:
    return infer_reduced_shape(opsrt.same_shape(x=x, y=y), axis, keepdims)


@opsrt.op(shape=_infer_dot_shape, dtype=lambda x: get_mean_dtype(x), jit=True)
def reduce_dot(
    x: Real,
    y: Annotated[Real, opsrt.Like("x")],
    axis: Axes = None,
    *,
    keepdims: ReductionFlag = False,
) -> Floats:
    """Sum the products of two arrays of one shape over ``axis``. Integers give float64.

    >>> ops.reduce_dot([[1, 2], [3, 4]], [[1, 1], [0, 2]], axis=1)
    array([3., 8.])
    """
    return _sum_products(x, y, axis, keepdims)


@_declare_norm
def norm(x: Real, axis: Axes = None, *, kind: NormKind = "l2", keepdims: bool = False) -> Floats:
    """Return a vector norm of the elements over ``axis``. Integers give float64.

    Over two axes ``"l2"`` is the Frobenius norm. ND4J's mode 5, a p-norm, is not offered.

    >>> ops.norm([3, -4]), ops.norm([3, -4], kind="l1")
    (array(5.), array(7.))
    """
    reduce = {"l1": reduce_norm1, "l2": reduce_norm2, "max": reduce_norm_max}[kind]
    return reduce(x, axis, keepdims=keepdims)


for _op in reduce_norm_max, reduce_sqnorm, norm:
    _op.strategy(draw_array_and_axes)


@reduce_dot.strategy
def _draw_operands(draw: Any) -> dict[str, Any]:
    arguments = draw_array_and_axes(draw)
    return arguments | {"y": draw.array("y", arguments["x"].shape)}
