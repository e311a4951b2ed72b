"""Hyperbolic functions and their inverses."""

import math

import numpy as np

from opsrt.engine.math.exponential import LN2, LOG2_E, compute_quarter_expm1, split_quarter_exp
from opsrt.engine.math.floats import (
    FloatArray,
    clamp_above,
    get_format,
    make_power_of_two,
    round_to_integer,
)
from opsrt.engine.math.logarithm import compute_scaled_log1p, log1p
from opsrt.engine.math.polynomials import evaluate_approximation

# Above this, arcsinh(x) and arccosh(x) round to log(2 x), and x**2 is avoided.
_ASYMPTOTIC_LIMIT = 2.0**60


def sinh(x: FloatArray) -> FloatArray:
    magnitude = np.abs(x)
    quarter = compute_quarter_expm1(magnitude)
    result = (quarter + quarter) + 0.5 * (quarter / (quarter + 0.25))
    return np.where(magnitude < 2.0**-60, x, np.copysign(result, x))


def cosh(x: FloatArray) -> FloatArray:
    scale, excess = split_quarter_exp(np.abs(x))
    quarter = scale + scale * excess
    return (quarter + quarter) + 0.125 / quarter


def tanh(x: FloatArray) -> FloatArray:
    """Return tanh(x) by the addition formula, with |x| = n ln(2) / 2 + r.

    With c = r / tanh(r) and u = (2**n - 1) (c + r) / 2, the result is (u + r) / (u + c).
    """
    layout = get_format(x)
    magnitude = clamp_above(np.abs(x), 20.0)
    count, bits = round_to_integer(magnitude * (2 * LOG2_E), layout.exponent_bias - 1)
    # One constant suffices: tanh flattens faster than the error of this product grows.
    remainder = magnitude - count * (LN2 / 2)
    square = remainder * remainder
    excess = square * evaluate_approximation("tanh", square)
    growth = (make_power_of_two(bits, layout) - 0.5) * ((remainder + excess) + 1.0)
    return np.copysign((growth + remainder) / (growth + (excess + 1.0)), x)


def arcsinh(x: FloatArray) -> FloatArray:
    magnitude = np.abs(x)
    square = x * x
    is_large = magnitude > _ASYMPTOTIC_LIMIT
    argument = magnitude + np.where(is_large, 0.0, square / (1.0 + np.sqrt(1.0 + square)))
    return np.copysign(compute_scaled_log1p(argument, is_large, 1.0), x)


def arccosh(x: FloatArray) -> FloatArray:
    excess = x - 1.0
    is_large = x > _ASYMPTOTIC_LIMIT
    argument = excess + np.where(is_large, 0.0, np.sqrt(excess * excess + (excess + excess)))
    return np.where(x < 1.0, math.nan, compute_scaled_log1p(argument, is_large, 1.0))


def arctanh(x: FloatArray) -> FloatArray:
    magnitude = np.abs(x)
    return np.copysign(0.5 * log1p((magnitude + magnitude) / (1.0 - magnitude)), x)
