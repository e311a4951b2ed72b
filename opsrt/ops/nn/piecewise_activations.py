"""Activation functions made of polynomial and rational pieces, and rectified variants."""

from typing import Annotated, Any

import numpy as np

import opsrt
from opsrt import Floats, Rank, Shape, ops
from opsrt.ops.nn.declarations import LikeX, declare_float_op
from opsrt.ops.shape.axes import Integers, multiply_sizes, to_tuple

# Beyond this magnitude rationaltanh equals its limit in every dtype.
_SATURATION = 1e5


@declare_float_op(lambda x: x)
def cube(x: Floats) -> Floats:
    """Return ``x ** 3``.

    >>> ops.cube([-2.0, 3.0])
    array([-8., 27.])
    """
    cubes: Floats = x * x * x
    return cubes


@declare_float_op(lambda x: x)
def hardtanh(x: Floats) -> Floats:
    """Clip ``x`` to [-1, 1]. The derivative is 1 at both limits.

    >>> ops.hardtanh([-2.0, 0.5, 2.0])
    array([-1. ,  0.5,  1. ])
    """
    return np.where(x < -1, -1, np.where(x > 1, 1, x))


@declare_float_op(lambda x: x)
def rationaltanh(x: Floats) -> Floats:
    """Approximate ``1.7159 * tanh(y)``, with ``y = 2 * x / 3``, by a rational function.

    The result is ``1.7159 * sign(y) * (1 - 1 / (1 + |y| + y**2 + 1.41645 * y**4))``.

    >>> ops.rationaltanh([-1.5, 0.0, np.inf]).round(3)
    array([-1.327,  0.   ,  1.716])
    """
    y = np.minimum(np.maximum(x * (2 / 3), -_SATURATION), _SATURATION)
    magnitude = np.abs(y)
    factor = 1 + magnitude * (1 + 1.41645 * y * y)
    return 1.7159 * y * factor / (1 + magnitude * factor)


@declare_float_op(lambda x: x)
def rectifiedtanh(x: Floats) -> Floats:
    """Return ``max(0, tanh(x))``.

    >>> ops.rectifiedtanh([-1.0, 1.0]).round(3)
    array([0.   , 0.762])
    """
    return np.tanh(ops.relu(x))


@declare_float_op(lambda x: x)
def thresholdedrelu(x: Floats, *, threshold: float = 0.0) -> Floats:
    """Return ``x`` where it exceeds ``threshold``, and 0 elsewhere. NaN stays NaN.

    >>> ops.thresholdedrelu([0.5, 1.0, 2.0], threshold=1)
    array([0., 0., 2.])
    """
    return np.where(x <= threshold, 0, x)


@declare_float_op(lambda x: (*x[:-1], opsrt.known(lambda size: 2 * size, x[-1])))
def crelu(x: Annotated[Floats, Rank(1)]) -> Floats:
    """Concatenate ``relu(x)`` and ``relu(-x)`` along the last axis.

    >>> ops.crelu([1.0, -2.0])
    array([1., 0., 0., 2.])
    """
    return np.concatenate([ops.relu(x), ops.relu(-x)], axis=-1)


def _get_slope_shape(x: Shape, shared_axes: Integers) -> Any:
    """Return the shape of one sample of ``x``, with size 1 on ``shared_axes``."""
    shape = list(x[1:])
    for axis in to_tuple(shared_axes):
        if not -len(shape) < axis <= len(shape):
            raise opsrt.ShapeError(
                f"'shared_axes' needs values from {1 - len(shape)} to {len(shape)} for 'x' of "
                f"shape {x}, got {axis}"
            )
        shape[axis - 1] = 1
    return tuple(shape)


def _infer_prelu_shape(x: Shape, alpha: Shape, shared_axes: Integers) -> Shape:
    expected = _get_slope_shape(x, shared_axes)
    if len({multiply_sizes(expected), multiply_sizes(alpha)} - {None}) > 1:
        raise opsrt.ShapeError(
            f"'alpha' needs the {multiply_sizes(expected)} elements of shape {expected}, for "
            f"'x' of shape {x} and shared_axes={shared_axes}, got shape {alpha}"
        )
    return x


@declare_float_op(_infer_prelu_shape)
def prelu(x: Annotated[Floats, Rank(2)], alpha: LikeX, *, shared_axes: Integers = ()) -> Floats:
    """Return ``alpha * x`` where ``x`` is negative, and ``x`` elsewhere.

    ``alpha`` is reshaped to the shape of one sample, ``x.shape[1:]``, with size 1 on
    ``shared_axes``. These count from 1. As in ND4J, 0 is the last axis and -1 the one before it.

    >>> ops.prelu([[-1.0, -1.0, 1.0]], [0.1, 0.2, 0.3])
    array([[-0.1, -0.2,  1. ]])
    """
    return np.where(x < 0, alpha.reshape(_get_slope_shape(x.shape, shared_axes)) * x, x)
