"""The error function, its complement and the normal distribution function."""

import math

import numpy as np

from opsrt.engine.math.exponential import UNDERFLOW_SHIFT, split_exp
from opsrt.engine.math.floats import (
    FloatArray,
    clamp_above,
    clamp_magnitude,
    select_by_dtype,
    split_square,
)
from opsrt.engine.math.polynomials import evaluate_approximation


def compute_gaussian_tail(name: str, x: FloatArray, rate: float, factor: float) -> FloatArray:
    """Return factor * erfc(sqrt(rate) * x) for `x` >= 0, with the approximation R called `name`.

    erfc(sqrt(rate) x) = c exp(-rate x**2) / (x + c - x R(x)), where c = 1 / sqrt(pi rate). The
    divisor is dominated by its exact terms, so the rounding errors of R hardly reach the result.
    `rate` and `factor` are powers of two.
    """
    offset = math.sqrt(1 / (math.pi * rate))
    high, low = split_square(x)
    scale, excess = split_exp(high * -rate, UNDERFLOW_SHIFT, low * -rate)
    divisor = x + (offset - x * evaluate_approximation(name, x))
    coefficient = offset * factor * 2.0**-UNDERFLOW_SHIFT
    return (coefficient + coefficient * excess) / divisor * scale


def erf(x: FloatArray) -> FloatArray:
    """Return erf(x) as u / sqrt(1 + u**2), which needs no exponential and never exceeds 1."""
    clamped = clamp_magnitude(x, select_by_dtype(x, 4.0, 6.0))
    tangent = clamped + clamped * evaluate_approximation("erf", clamped * clamped)
    return tangent / np.sqrt(1.0 + tangent * tangent)


def erfc(x: FloatArray) -> FloatArray:
    magnitude = clamp_above(np.abs(x), select_by_dtype(x, 10.5, 27.4))
    tail = compute_gaussian_tail("erfc", magnitude, rate=1.0, factor=1.0)
    return np.where(x < 0.0, 2.0 - tail, tail)


def ndtr(x: FloatArray) -> FloatArray:
    """Return the probability that a standard normal variable is less than `x`."""
    magnitude = clamp_above(np.abs(x), select_by_dtype(x, 14.5, 38.7))
    tail = compute_gaussian_tail("ndtr", magnitude, rate=0.5, factor=0.5)
    return np.where(x > 0.0, 1.0 - tail, tail)
