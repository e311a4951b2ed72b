"""Arithmetic with reversed operands or another convention for division."""

from collections.abc import Callable
from typing import Annotated, Any

import numpy as np

import opsrt
from opsrt import Array, Floats, Numbers, Promoted, Shape
from opsrt.ops.dtype_utils import Real, is_integer_dtype, to_working_dtype
from opsrt.ops.elementwise.select_and_cast import cast

BinaryKernel = Callable[[Array, Array], Array]
NumberOperand = Annotated[Numbers, Promoted()]
FloatOperand = Annotated[Floats, Promoted()]


def _infer_broadcast_shape(x: Shape, y: Shape) -> Shape:
    return opsrt.broadcast_shapes(x, y)


def _declare_ufunc(ufunc: np.ufunc) -> Callable[[BinaryKernel], opsrt.Op[..., Array]]:
    """Return the decorator for an op whose inputs broadcast, with the result dtype of ``ufunc``."""
    return opsrt.op(
        shape=_infer_broadcast_shape,
        dtype=lambda x, y: ufunc(np.empty(0, x), np.empty(0, y)).dtype,
        jit=True,
    )


@_declare_ufunc(np.subtract)
def reversesubtract(x: NumberOperand, y: NumberOperand) -> Numbers:
    """Return ``y - x``. Shapes and dtypes combine as in NumPy.

    >>> ops.reversesubtract([1, 2], 10)
    array([9, 8])
    """
    return y - x


@_declare_ufunc(np.divide)
def reversedivide(x: NumberOperand, y: NumberOperand) -> Floats:
    """Return ``y / x``, a float even for integers. Shapes and dtypes combine as in NumPy.

    >>> ops.reversedivide([2, 4], 1)
    array([0.5 , 0.25])
    """
    return y / x


@_declare_ufunc(np.remainder)
def reversemod(x: NumberOperand, y: NumberOperand) -> Numbers:
    """Return ``floormod(y, x)``. ND4J first truncates both inputs to integers.

    >>> ops.reversemod([3, 4], 7)
    array([1, 3])
    """
    return y % x


@_declare_ufunc(np.floor_divide)
def truncatediv(x: NumberOperand, y: NumberOperand) -> Numbers:
    """Return ``x / y`` rounded towards zero. An integer divided by zero gives 0.

    Shapes and dtypes combine as in NumPy. ND4J first truncates both inputs to integers.

    >>> ops.truncatediv([7, -7], 2)
    array([ 3, -3])
    """
    if is_integer_dtype(x.dtype) and is_integer_dtype(y.dtype):
        multiple: Array = x - np.fmod(x, y)
        return multiple // y
    dtype = np.floor_divide(np.empty(0, x.dtype), np.empty(0, y.dtype)).dtype
    quotient: Array = np.trunc(
        to_working_dtype(x.astype(dtype)) / to_working_dtype(y.astype(dtype))
    )
    return quotient.astype(dtype)


@_declare_ufunc(np.divide)
def divide_no_nan(x: FloatOperand, y: FloatOperand) -> Floats:
    """Return ``x / y``, or 0 where ``y`` is 0. Shapes and dtypes combine as in NumPy.

    >>> ops.divide_no_nan([1.0, 1.0], [4.0, 0.0])
    array([0.25, 0.  ])
    """
    is_zero = y == 0
    quotient = x / np.where(is_zero, y.dtype.type(1), y)  # so that the gradient is finite too
    return np.where(is_zero, quotient.dtype.type(0), quotient)


@opsrt.op(shape=_infer_broadcast_shape, dtype=lambda x: x, jit=True)
def assign(x: Real, y: Real) -> Real:
    """Return ``y``, broadcast against ``x`` and converted to its dtype. ``x`` is not modified.

    >>> ops.assign([1.0, 2.0], 7)
    array([7., 7.])
    """
    return np.broadcast_to(cast(y, x.dtype), np.broadcast_shapes(x.shape, y.shape)).copy()


@truncatediv.strategy
def _draw_moderate_quotients(draw: Any) -> dict[str, Any]:
    """A huge float quotient has steps so narrow that differences take them for a slope."""
    if is_integer_dtype(draw.dtype("x")) and is_integer_dtype(draw.dtype("y")):
        return {}
    shape = draw.shape()
    return {"x": draw.array("x", shape, low=-128), "y": draw.array("y", shape, low=1)}
