"""Transcendental functions as branch-free NumPy arithmetic, accurate to 4 ULP.

Each function takes float32 or float64 arrays of one dtype and shape, and returns that dtype. The
NumPy engine calls it on arrays, under `np.errstate(all="ignore")`. The compiler calls it on tracers
and emits one vector instruction for each step, so the two results are bitwise identical. The code
therefore has no in-place updates, lookup tables, fused multiply-adds or branches on values.
"""

from collections.abc import Callable

from opsrt.engine.math import (
    error_function,
    exponential,
    hyperbolic,
    logarithm,
    powers,
    trigonometric,
)
from opsrt.engine.math.floats import FloatArray

IMPLEMENTATIONS: dict[str, Callable[..., FloatArray]] = {
    "exp": exponential.exp,
    "exp2": exponential.exp2,
    "expm1": exponential.expm1,
    "expit": exponential.expit,
    "log": logarithm.log,
    "log2": logarithm.log2,
    "log10": logarithm.log10,
    "log1p": logarithm.log1p,
    "logit": logarithm.logit,
    "logaddexp": logarithm.logaddexp,
    "logaddexp2": logarithm.logaddexp2,
    "power": powers.power,
    "cbrt": powers.cbrt,
    "hypot": powers.hypot,
    "sin": trigonometric.sin,
    "cos": trigonometric.cos,
    "tan": trigonometric.tan,
    "arcsin": trigonometric.arcsin,
    "arccos": trigonometric.arccos,
    "arctan": trigonometric.arctan,
    "arctan2": trigonometric.arctan2,
    "sinh": hyperbolic.sinh,
    "cosh": hyperbolic.cosh,
    "tanh": hyperbolic.tanh,
    "arcsinh": hyperbolic.arcsinh,
    "arccosh": hyperbolic.arccosh,
    "arctanh": hyperbolic.arctanh,
    "erf": error_function.erf,
    "erfc": error_function.erfc,
    "ndtr": error_function.ndtr,
}
