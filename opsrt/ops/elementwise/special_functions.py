"""The gamma function and its relatives, by ``scipy.special``."""

from typing import Annotated, Any

import numpy as np

import opsrt
from opsrt import Array, Floats

Operand = Annotated[Floats, opsrt.Promoted()]
# The zeta function's series takes one term for each integer from ``q`` up to 0.
_MIN_ZETA_OFFSET = -(2.0**16)


def _promote_dtypes(*dtypes: np.dtype[Any]) -> np.dtype[Any]:
    return np.result_type(*dtypes)


_declare_function = opsrt.op(
    shape=lambda *shapes: opsrt.broadcast_shapes(*shapes), dtype=_promote_dtypes
)


def _evaluate_in_float64(function_name: str, *operands: Any) -> Array:
    import scipy.special

    function = getattr(scipy.special, function_name)
    return np.asarray(function(*(np.asarray(operand, np.float64) for operand in operands)))


def _evaluate(function_name: str, *operands: Array) -> Array:
    """Return ``scipy.special.<function_name>`` of ``operands``, rounded once to their dtype."""
    dtype = _promote_dtypes(*(operand.dtype for operand in operands))
    return _evaluate_in_float64(function_name, *operands).astype(dtype, copy=False)


def _compute_zeta(x: Any, q: Array) -> Array:
    return _evaluate_in_float64("zeta", x, np.where(q < _MIN_ZETA_OFFSET, np.nan, q))


def _compute_polygamma(n: Any, x: Array) -> Array:
    order = np.asarray(n, np.float64)
    order = np.where((order >= 0) & (order % 1 == 0), order, np.nan)
    scale = np.where(order % 2 == 1, 1, -1) * _evaluate_in_float64("gamma", order + 1)
    return np.where(order == 0, _evaluate_in_float64("psi", x), scale * _compute_zeta(order + 1, x))


@_declare_function
def lgamma(x: Floats) -> Floats:
    """Return the logarithm of the absolute value of the gamma function.

    >>> ops.lgamma([1.0, 4.0]).round(3)
    array([0.   , 1.792])
    """
    return _evaluate("gammaln", x)


@_declare_function
def digamma(x: Floats) -> Floats:
    """Return the derivative of ``lgamma``.

    >>> ops.digamma([1.0, 2.0]).round(3)
    array([-0.577,  0.423])
    """
    return _evaluate("psi", x)


@_declare_function
def polygamma(n: Operand, x: Operand) -> Floats:
    """Return the ``n``-th derivative of ``digamma`` at ``x``. The inputs broadcast.

    The result is NaN unless ``n`` is a whole number that is not negative.

    >>> ops.polygamma([1.0, 2.0], 1.0).round(3)
    array([ 1.645, -2.404])
    """
    return _compute_polygamma(n, x).astype(_promote_dtypes(n.dtype, x.dtype), copy=False)


@_declare_function
def zeta(x: Operand, q: Operand) -> Floats:
    """Return the Hurwitz zeta function, the sum of ``(k + q) ** -x`` over k = 0, 1, 2...

    The inputs broadcast. The result is NaN for ``x < 1`` and for ``q < -65536``.

    >>> ops.zeta([2.0, 4.0], 1.0).round(3)
    array([1.645, 1.082])
    """
    return _compute_zeta(x, q).astype(_promote_dtypes(x.dtype, q.dtype), copy=False)


@_declare_function
def igamma(a: Operand, x: Operand) -> Floats:
    """Return the regularized lower incomplete gamma function, or NaN for a negative input.

    The inputs broadcast.

    >>> ops.igamma(1.0, [0.0, 1.0]).round(3)
    array([0.   , 0.632])
    """
    return _evaluate("gammainc", a, x)


@_declare_function
def igammac(a: Operand, x: Operand) -> Floats:
    """Return ``1 - igamma(a, x)``, accurately even where it is tiny.

    >>> ops.igammac(1.0, [0.0, 1.0]).round(3)
    array([1.   , 0.368])
    """
    return _evaluate("gammaincc", a, x)


@_declare_function
def betainc(a: Operand, b: Operand, x: Operand) -> Floats:
    """Return the regularized incomplete beta function. The inputs broadcast.

    The result is NaN for a negative ``a`` or ``b``, and for ``x`` outside [0, 1].

    >>> ops.betainc(2.0, 1.0, [0.5, 1.0])
    array([0.25, 1.  ])
    """
    return _evaluate("betainc", a, b, x)


def _compute_gamma_density(a: Array, x: Array) -> Any:
    log_power = _evaluate_in_float64("xlogy", a.astype(np.float64) - 1, x)
    return np.exp(log_power - x - _evaluate_in_float64("gammaln", a))


@betainc.gradient("x")
def _compute_betainc_gradient(grad: Array, a: Array, b: Array, x: Array) -> Any:
    log_density = (
        _evaluate_in_float64("xlogy", a.astype(np.float64) - 1, x)
        + _evaluate_in_float64("xlog1py", b.astype(np.float64) - 1, -x)
        - _evaluate_in_float64("betaln", a, b)
    )
    return grad * np.exp(log_density)


lgamma.gradient("x")(lambda grad, x: grad * _evaluate_in_float64("psi", x))
digamma.gradient("x")(lambda grad, x: grad * _compute_zeta(2, x))
polygamma.gradient("x")(lambda grad, n, x: grad * _compute_polygamma(n.astype(np.float64) + 1, x))
zeta.gradient("q")(lambda grad, x, q: grad * (-x * _compute_zeta(x.astype(np.float64) + 1, q)))
igamma.gradient("x")(lambda grad, a, x: grad * _compute_gamma_density(a, x))
igammac.gradient("x")(lambda grad, a, x: -grad * _compute_gamma_density(a, x))


@polygamma.strategy
def _draw_orders(draw: Any) -> dict[str, Any]:
    return {"n": np.asarray(draw.integer(0, 4), draw.dtype("n"))}
