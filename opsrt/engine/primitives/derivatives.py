"""The partial derivatives of the elementwise functions.

Each takes the result and the operands. A boolean result selects the cotangent, ``None`` is zero,
and any other result multiplies the cotangent.
"""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

type Derivative = Callable[..., Any]

_LN2, _LN10 = math.log(2), math.log(10)
_ERF_SCALE, _NORMAL_SCALE = 2 / math.sqrt(math.pi), 1 / math.sqrt(2 * math.pi)


def _pass_through(*_values: Any) -> int:
    return 1


def _differentiate_power_by_base(out: Any, x: Any, y: Any) -> Any:
    return np.where(y == 0, 0, y * np.power(x, y - 1))


def _differentiate_gammaln(out: Any, x: Any) -> Any:
    from scipy.special import digamma

    return digamma(x)


def _differentiate_digamma(out: Any, x: Any) -> Any:
    from scipy.special import zeta

    return zeta(2, x)


DERIVATIVES: dict[str, tuple[Derivative | None, ...]] = {
    **dict.fromkeys(["cast", "copy", "seed", "positive", "conjugate"], (_pass_through,)),
    **dict.fromkeys(["floor", "ceil", "trunc", "rint", "sign", "stop_gradient"], (None,)),
    **dict.fromkeys(["absolute", "fabs"], (lambda out, x: np.sign(x),)),
    **dict.fromkeys(["deg2rad", "radians"], (lambda out, x: math.pi / 180,)),
    **dict.fromkeys(["rad2deg", "degrees"], (lambda out, x: 180 / math.pi,)),
    "add": (_pass_through, _pass_through),
    "subtract": (_pass_through, lambda out, x, y: -1),
    "negative": (lambda out, x: -1,),
    "multiply": (lambda out, x, y: y, lambda out, x, y: x),
    "scale_cotangent": (lambda out, x, y: y, lambda out, x, y: x),
    "divide": (lambda out, x, y: 1 / y, lambda out, x, y: -out * (1 / y)),
    "reciprocal": (lambda out, x: -out * out,),
    "square": (lambda out, x: 2 * x,),
    "sqrt": (lambda out, x: 0.5 / out,),
    "cbrt": (lambda out, x: 1 / (3 * out * out),),
    "power": (_differentiate_power_by_base, lambda out, x, y: np.where(x > 0, out * np.log(x), 0)),
    "floor_divide": (None, None),
    "remainder": (_pass_through, lambda out, x, y: -(x // y)),
    "fmod": (_pass_through, lambda out, x, y: np.rint((out - x) / y)),
    "copysign": (lambda out, x, y: np.sign(x) * np.sign(out), None),
    "heaviside": (None, lambda out, x, y: x == 0),
    # The first operand receives the gradient of a tie.
    "maximum": (lambda out, x, y: x >= y, lambda out, x, y: ~(x >= y)),
    "minimum": (lambda out, x, y: x <= y, lambda out, x, y: ~(x <= y)),
    "fmax": (lambda out, x, y: x == out, lambda out, x, y: x != out),
    "fmin": (lambda out, x, y: x == out, lambda out, x, y: x != out),
    "where": (None, lambda out, mask, x, y: mask, lambda out, mask, x, y: ~mask),
    "exp": (lambda out, x: out,),
    "exp2": (lambda out, x: out * _LN2,),
    "expm1": (lambda out, x: np.exp(x),),
    "log": (lambda out, x: 1 / x,),
    "log2": (lambda out, x: (1 / _LN2) / x,),
    "log10": (lambda out, x: (1 / _LN10) / x,),
    "log1p": (lambda out, x: 1 / (1 + x),),
    "logaddexp": (
        lambda out, x, y: np.where(x == y, 0.5, 1 / (1 + np.exp(y - x))),
        lambda out, x, y: np.where(x == y, 0.5, 1 / (1 + np.exp(x - y))),
    ),
    "logaddexp2": (
        lambda out, x, y: np.where(x == y, 0.5, 1 / (1 + np.exp2(y - x))),
        lambda out, x, y: np.where(x == y, 0.5, 1 / (1 + np.exp2(x - y))),
    ),
    "hypot": (
        lambda out, x, y: np.where(out == 0, 0, x / out),
        lambda out, x, y: np.where(out == 0, 0, y / out),
    ),
    "sin": (lambda out, x: np.cos(x),),
    "cos": (lambda out, x: -np.sin(x),),
    "tan": (lambda out, x: 1 + out * out,),
    "arcsin": (lambda out, x: 1 / np.sqrt((1 - x) * (1 + x)),),
    "arccos": (lambda out, x: -1 / np.sqrt((1 - x) * (1 + x)),),
    "arctan": (lambda out, x: 1 / (1 + x * x),),
    "arctan2": (lambda out, y, x: x / (x * x + y * y), lambda out, y, x: -y / (x * x + y * y)),
    "sinh": (lambda out, x: np.cosh(x),),
    "cosh": (lambda out, x: np.sinh(x),),
    "tanh": (lambda out, x: 1 - out * out,),
    "arcsinh": (lambda out, x: 1 / np.hypot(x, 1),),
    "arccosh": (lambda out, x: 1 / (np.sqrt(x - 1) * np.sqrt(x + 1)),),
    "arctanh": (lambda out, x: 1 / ((1 - x) * (1 + x)),),
    "erf": (lambda out, x: _ERF_SCALE * np.exp(-x * x),),
    "erfc": (lambda out, x: -_ERF_SCALE * np.exp(-x * x),),
    "ndtr": (lambda out, x: _NORMAL_SCALE * np.exp(-0.5 * x * x),),
    "expit": (lambda out, x: out * (1 - out),),
    "logit": (lambda out, x: 1 / (x * (1 - x)),),
    "scipy.gammaln": (_differentiate_gammaln,),
    "scipy.psi": (_differentiate_digamma,),
}
