"""Elementary functions of one array."""

from functools import partial
from typing import Any

import numpy as np

import opsrt
from opsrt import Array
from opsrt.ops.dtype_utils import Numeric, Real
from opsrt.ops.elementwise.factory import ElementwiseFactory, evaluate_as_float

_SAME_DTYPE_NOTE = "The result has the shape of ``x``, and the values and dtype that NumPy gives."
_FLOAT_DTYPE_NOTE = (
    "The result has the shape of ``x``. As in NumPy, 8-bit integers give float16, 16-bit ones\n"
    "float32 and wider ones float64."
)
_declare_signed = ElementwiseFactory(
    __name__, opsrt.Numbers | opsrt.Complex, _SAME_DTYPE_NOTE
).declare_unary
_declare_numeric = ElementwiseFactory(__name__, Numeric, _SAME_DTYPE_NOTE).declare_unary
_declare_real = ElementwiseFactory(__name__, Real, _SAME_DTYPE_NOTE).declare_unary
_declare_analytic = ElementwiseFactory(__name__, Numeric, _FLOAT_DTYPE_NOTE).declare_unary
_declare_real_analytic = ElementwiseFactory(__name__, Real, _FLOAT_DTYPE_NOTE).declare_unary


def _compute_erf(x: Array) -> Any:
    from scipy.special import erf

    return erf(x)


# fmt: off
abs = _declare_numeric(
    "abs", np.absolute, "Return ``|x|``.", ("[-2, 3]", "[2, 3]"))
neg = _declare_signed(
    "neg", np.negative, "Return ``-x``.", ("[-2, 3]", "[2, -3]"))
sign = _declare_signed(
    "sign", np.sign, "Return -1, 0 or 1, or NaN for NaN.", ("[-2, 0, 3]", "[-1, 0, 1]"))
square = _declare_numeric(
    "square", np.square, "Return ``x * x``.", ("[-2, 3]", "[4, 9]"))
floor = _declare_real(
    "floor", np.floor, "Round down.", ("[-1.5, 1.5]", "[-2.0, 1.0]"))
ceil = _declare_real(
    "ceil", np.ceil, "Round up.", ("[-1.5, 1.5]", "[-1.0, 2.0]"))
rint = _declare_analytic(
    "rint", np.rint, "Round to the nearest integer, with ties to even.",
    ("[0.5, 1.5, 2.6]", "[0.0, 2.0, 3.0]"))
round = _declare_real(
    "round", lambda x: x if x.dtype.kind in "iu" else np.rint(x),
    "Round as ``rint`` does, but keep an integer dtype.", ("[0.5, 1.5]", "[0.0, 2.0]"))

sqrt = _declare_analytic(
    "sqrt", np.sqrt, "Return the square root.", ("[4.0, 2.0]", "[2.0, 1.414]"))
rsqrt = _declare_analytic(
    "rsqrt", partial(evaluate_as_float, lambda x: 1 / np.sqrt(x)), "Return ``1 / sqrt(x)``.",
    ("[4.0, 2.0]", "[0.5, 0.707]"))
reciprocal = _declare_analytic(
    "reciprocal", partial(evaluate_as_float, np.reciprocal),
    "Return ``1 / x``, a float even for integers, where NumPy truncates.",
    ("[4, 2]", "[0.25, 0.5]"))
exp = _declare_analytic(
    "exp", np.exp, "Return e to the power ``x``.", ("[0.0, 1.0]", "[1.0, 2.718]"))
expm1 = _declare_analytic(
    "expm1", np.expm1, "Return ``exp(x) - 1``, accurately near zero.",
    ("[0.0, 1.0]", "[0.0, 1.718]"))
log = _declare_analytic(
    "log", np.log, "Return the natural logarithm.", ("[1.0, 2.0]", "[0.0, 0.693]"))
log1p = _declare_analytic(
    "log1p", np.log1p, "Return ``log(1 + x)``, accurately near zero.",
    ("[0.0, 1.0]", "[0.0, 0.693]"))
erf = _declare_real_analytic(
    "erf", partial(evaluate_as_float, _compute_erf), "Return Gauss's error function.",
    ("[0.0, 1.0]", "[0.0, 0.843]"))

sin = _declare_analytic(
    "sin", np.sin, "Return the sine of radians.", ("[0.0, 1.0]", "[0.0, 0.841]"))
cos = _declare_analytic(
    "cos", np.cos, "Return the cosine of radians.", ("[0.0, 1.0]", "[1.0, 0.54]"))
tan = _declare_analytic(
    "tan", np.tan, "Return the tangent of radians.", ("[0.0, 1.0]", "[0.0, 1.557]"))
asin = _declare_analytic(
    "asin", np.arcsin, "Return the inverse sine, in [-pi/2, pi/2].", ("[0.0, 1.0]", "[0.0, 1.571]"))
acos = _declare_analytic(
    "acos", np.arccos, "Return the inverse cosine, in [0, pi].", ("[0.0, 1.0]", "[1.571, 0.0]"))
atan = _declare_analytic(
    "atan", np.arctan, "Return the inverse tangent, in [-pi/2, pi/2].",
    ("[0.0, 1.0]", "[0.0, 0.785]"))
sinh = _declare_analytic(
    "sinh", np.sinh, "Return the hyperbolic sine.", ("[0.0, 1.0]", "[0.0, 1.175]"))
cosh = _declare_analytic(
    "cosh", np.cosh, "Return the hyperbolic cosine.", ("[0.0, 1.0]", "[1.0, 1.543]"))
tanh = _declare_analytic(
    "tanh", np.tanh, "Return the hyperbolic tangent.", ("[0.0, 1.0]", "[0.0, 0.762]"))
asinh = _declare_analytic(
    "asinh", np.arcsinh, "Return the inverse hyperbolic sine.", ("[0.0, 1.0]", "[0.0, 0.881]"))
acosh = _declare_analytic(
    "acosh", np.arccosh, "Return the inverse hyperbolic cosine.", ("[1.0, 2.0]", "[0.0, 1.317]"))
atanh = _declare_analytic(
    "atanh", np.arctanh, "Return the inverse hyperbolic tangent.", ("[0.0, 0.5]", "[0.0, 0.549]"))
# fmt: on
