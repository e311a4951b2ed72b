"""The activation functions of neural networks."""

import math
from functools import partial
from typing import Any

import numpy as np

import opsrt
from opsrt import Array
from opsrt.ops.dtype_utils import to_working_dtype
from opsrt.ops.elementwise.factory import ElementwiseFactory, evaluate_as_float

_NOTE = "The result has the shape and dtype of ``x``."
_declare_unary = ElementwiseFactory(__name__, opsrt.Floats, _NOTE).declare_unary
_declare_activation = opsrt.op(shape=lambda x: x, dtype=lambda x: x, jit=True)
_declare_rectifier = opsrt.op(
    shape=lambda x: x,
    dtype=lambda x, cutoff: opsrt.cast_scalar_checked(cutoff, x, "cutoff").dtype,
    jit=True,
)
_GELU_CUBIC_COEFFICIENT, _SQRT_2_OVER_PI = 0.044715, math.sqrt(2 / math.pi)


def _compute_sigmoid(x: Array) -> Any:
    exponential = np.exp(np.where(x < 0, x, -x))  # np.abs would have a zero derivative at 0
    return np.where(x < 0, exponential, 1) / (1 + exponential)


def _apply_gate(x: Array, gate: Array) -> Any:
    """Return ``x * gate``, with the limit 0 where ``x`` is minus infinity."""
    return np.maximum(x, -1000) * gate  # below -1000, every gate underflows to 0


def _compute_mish(x: Array) -> Any:
    exponential = np.exp(np.minimum(x, 20))  # above 20, the gate rounds to 1 in every dtype
    numerator = exponential * (exponential + 2)
    return _apply_gate(x, numerator / (numerator + 2))


def _compute_elu(x: Array, alpha: float) -> Any:
    return np.where(x >= 0, x, alpha * np.expm1(x))


def _compute_gelu(x: Array, approximate: bool) -> Any:
    if approximate:
        argument = 2 * _SQRT_2_OVER_PI * x * (1 + _GELU_CUBIC_COEFFICIENT * x * x)
        return _apply_gate(x, _compute_sigmoid(argument))
    from scipy.special import ndtr

    return _apply_gate(x, ndtr(x))


def _clamp(x: Array, low: Any, high: Any) -> Array:
    """Clip ``x``. Unlike that of ``np.clip``, the gradient is 0 at ``low`` and at ``high``."""
    x = np.where(x <= low, low, x)
    return np.where(x >= high, high, x)


# fmt: off
sigmoid = _declare_unary(
    "sigmoid", partial(evaluate_as_float, _compute_sigmoid),
    "Return ``1 / (1 + exp(-x))``.", ("[0.0, 1.0]", "[0.5, 0.731]"))
softplus = _declare_unary(
    "softplus", partial(evaluate_as_float, lambda x: np.logaddexp(0, x)),
    "Return ``log(1 + exp(x))``, without overflow.", ("[0.0, 1000.0]", "[0.693, 1000.0]"))
softsign = _declare_unary(
    "softsign", partial(evaluate_as_float, lambda x: x / (1 + np.abs(x))),
    "Return ``x / (1 + |x|)``.", ("[-1.0, 3.0]", "[-0.5, 0.75]"))
swish = _declare_unary(
    "swish", partial(evaluate_as_float, lambda x: _apply_gate(x, _compute_sigmoid(x))),
    "Return ``x * sigmoid(x)``, also known as SiLU.", ("[-1.0, 1.0]", "[-0.269, 0.731]"))
mish = _declare_unary(
    "mish", partial(evaluate_as_float, _compute_mish),
    "Return ``x * tanh(softplus(x))``.", ("[-1.0, 1.0]", "[-0.303, 0.865]"))
# fmt: on


@softsign.gradient("x")
def _compute_softsign_gradient(grad: Array, x: Array) -> Any:
    """The quotient rule subtracts two nearly equal terms where ``x`` is large."""
    return grad / np.square(1 + np.abs(to_working_dtype(x)))


@_declare_rectifier
def relu(x: opsrt.Numbers, *, cutoff: float = 0.0) -> opsrt.Numbers:
    """Return ``max(x, cutoff)``, with the shape and dtype of ``x``. NaN stays NaN.

    >>> ops.relu([-1, 2])
    array([0, 2])
    """
    low = opsrt.cast_scalar_checked(cutoff, x.dtype, "cutoff")
    return np.where(x <= low, low, x)  # the gradient at the cutoff is 0, as in TensorFlow


@_declare_rectifier
def relu6(x: opsrt.Numbers, *, cutoff: float = 0.0) -> opsrt.Numbers:
    """Return ``min(max(x, cutoff), 6)``, with the shape and dtype of ``x``.

    >>> ops.relu6([-1, 2, 9])
    array([0, 2, 6])
    """
    return _clamp(x, opsrt.cast_scalar_checked(cutoff, x.dtype, "cutoff"), x.dtype.type(6))


@_declare_activation
def lrelu(x: opsrt.Floats, *, alpha: float = 0.01) -> opsrt.Floats:
    """Return ``x`` where it is positive and ``alpha * x`` elsewhere: the leaky ReLU.

    The default is ND4J's; TensorFlow's is 0.2.

    >>> ops.lrelu([-1.0, 2.0])
    array([-0.01,  2.  ])
    """
    return evaluate_as_float(lambda x: np.where(x > 0, x, alpha * x), x)


@_declare_activation
def elu(x: opsrt.Floats, *, alpha: float = 1.0) -> opsrt.Floats:
    """Return ``x`` where it is positive and ``alpha * (exp(x) - 1)`` elsewhere.

    >>> ops.elu([-1.0, 2.0]).round(3)
    array([-0.632,  2.   ])
    """
    return evaluate_as_float(lambda x: _compute_elu(x, alpha), x)


@_declare_activation
def selu(
    x: opsrt.Floats, *, alpha: float = 1.6732632423543772, scale: float = 1.0507009873554805
) -> opsrt.Floats:
    """Return ``scale * elu(x, alpha)``. The defaults keep a mean of 0 and a variance of 1.

    >>> ops.selu([-1.0, 2.0]).round(3)
    array([-1.111,  2.101])
    """
    return evaluate_as_float(lambda x: scale * _compute_elu(x, alpha), x)


@_declare_activation
def hardsigmoid(x: opsrt.Floats, *, alpha: float = 0.2, beta: float = 0.5) -> opsrt.Floats:
    """Return ``alpha * x + beta``, clipped to [0, 1].

    The defaults are those of ND4J and ONNX. Keras 3 and PyTorch have ``alpha=1/6``.

    >>> ops.hardsigmoid([-3.0, 1.0, 3.0])
    array([0. , 0.7, 1. ])
    """
    return evaluate_as_float(lambda x: _clamp(alpha * x + beta, 0, 1), x)


@_declare_activation
def gelu(x: opsrt.Floats, *, approximate: bool = False) -> opsrt.Floats:
    """Return ``x`` times the normal distribution function of ``x``, as TensorFlow does.

    ``approximate`` takes the form with tanh. ND4J's gelu is the coarser ``x * sigmoid(1.702 * x)``.

    >>> ops.gelu([-1.0, 1.0]).round(3)
    array([-0.159,  0.841])
    """
    return evaluate_as_float(lambda x: _compute_gelu(x, approximate), x)
