"""Arithmetic on two arrays that broadcast."""

from typing import Any

import numpy as np

from opsrt import Array
from opsrt.ops.dtype_utils import Numeric, Real
from opsrt.ops.elementwise.factory import ElementwiseFactory

_NOTE = (
    "``x`` and ``y`` broadcast, and the dtype is NumPy's: a Python number adopts the array's.\n"
    "TensorFlow instead needs one dtype. Integers wrap on overflow."
)
_declare_numeric = ElementwiseFactory(__name__, Numeric, _NOTE).declare_binary
_declare_real = ElementwiseFactory(__name__, Real, _NOTE).declare_binary
_declare_widening = ElementwiseFactory(__name__, Numeric, _NOTE, widens=True).declare_binary


def _compute_power(x: Array, y: Array) -> Any:
    """Return ``x ** y``, truncated towards zero for an integer with a negative exponent."""
    if y.dtype.kind != "i" or np.result_type(x, y).kind != "i":
        return np.power(x, y)
    power = np.power(x, np.where(y < 0, y & 1, y))
    return np.where((y < 0) & (np.abs(x) != 1), 0, power)


# fmt: off
add = _declare_numeric(
    "add", np.add, "Return ``x + y``.", ("[1, 2], 10", "[11, 12]"))
subtract = _declare_numeric(
    "subtract", np.subtract, "Return ``x - y``.", ("[1, 2], 10", "[-9, -8]"))
multiply = _declare_numeric(
    "multiply", np.multiply, "Return ``x * y``.", ("[1, 2], 10", "[10, 20]"))
divide = _declare_widening(
    "divide", np.divide, "Return ``x / y``, a float even for integers, where ND4J truncates.",
    ("[1, 2], 4", "[0.25, 0.5]"), "realdiv")
floordiv = _declare_real(
    "floordiv", np.floor_divide,
    "Return ``x // y``, rounded down. An integer divided by zero gives 0.",
    ("[7, -7], 2", "[3, -4]"))
floormod = _declare_real(
    "floormod", np.remainder,
    "Return ``x % y``, which has the sign of ``y``. An integer modulo zero gives 0.",
    ("[7, -7], 3", "[1, 2]"), "mod")
fmod = _declare_real(
    "fmod", np.fmod,
    "Return C's remainder, which has the sign of ``x``. An integer modulo zero gives 0.",
    ("[7, -7], 3", "[1, -1]"))
pow = _declare_numeric(
    "pow", _compute_power,
    "Return ``x ** y``. An integer's negative power is truncated, where NumPy raises.",
    ("2, [3, 0, -1]", "[8, 1, 0]"))
maximum = _declare_real(
    "maximum", np.maximum,
    "Return the larger of ``x`` and ``y``, or NaN if either is. A tie's gradient goes to ``x``.",
    ("[1, 5], 3", "[3, 5]"))
minimum = _declare_real(
    "minimum", np.minimum,
    "Return the smaller of ``x`` and ``y``, or NaN if either is. A tie's gradient goes to ``x``.",
    ("[1, 5], 3", "[1, 3]"))
squaredsubtract = _declare_real(
    "squaredsubtract", lambda x, y: np.square(x - y), "Return ``(x - y) ** 2``.",
    ("[1, 5], 2", "[1, 9]"))
atan2 = _declare_real(
    "atan2", np.arctan2,
    "Return the angle in [-pi, pi] whose tangent is ``x / y``: ``x`` is the ordinate.",
    ("1.0, [1.0, -1.0]", "[0.785, 2.356]"), "tf_atan2")
# fmt: on


@floordiv.strategy
def _draw_floordiv_arguments(draw: Any) -> dict[str, Any]:
    if draw.dtype("x").kind not in "iu" or draw.dtype("y").kind in "iub":
        return {}
    # With a huge integer 'x', the steps in 'y' are narrower than the finite-difference step.
    shape = draw.shape()
    return {"x": draw.array("x", shape, low=-128), "y": draw.array("y", shape)}
