"""Exponential functions. Each writes exp(x) as 2**n * exp(r), with |r| <= ln(2) / 2."""

import math

import numpy as np

from opsrt.engine.math.floats import (
    BitsArray,
    FloatArray,
    clamp_above,
    clamp_below,
    clamp_magnitude,
    get_format,
    make_power_of_two,
    round_to_integer,
    select_by_dtype,
)
from opsrt.engine.math.polynomials import evaluate_approximation

LN2 = math.log(2)
LOG2_E = math.log2(math.e)
# 2**(n + UNDERFLOW_SHIFT) is a normal number wherever 2**n is subnormal or just rounds to zero.
UNDERFLOW_SHIFT = 64


def reduce_exp_argument(
    x: FloatArray, offset: int, tail: FloatArray | None = None
) -> tuple[FloatArray, BitsArray]:
    """Write `x` + `tail` as n ln(2) + r. Return r, and integers with n + `offset` in low bits."""
    ln2_high, ln2_low = get_format(x).constants["ln2"]
    if tail is None:
        count, bits = round_to_integer(x * LOG2_E, offset)
        return (x - count * ln2_high) - count * ln2_low, bits
    count, bits = round_to_integer((x + tail) * LOG2_E, offset)
    return (x - count * ln2_high) + (tail - count * ln2_low), bits


def compute_reduced_expm1(remainder: FloatArray) -> FloatArray:
    """Return exp(remainder) - 1, for |remainder| <= ln(2) / 2."""
    return remainder + (remainder * remainder) * evaluate_approximation("expm1", remainder)


def split_exp(
    x: FloatArray, shift: int, tail: FloatArray | None = None
) -> tuple[FloatArray, FloatArray]:
    """Return (2**(n + shift), q) with exp(x + tail) = 2**n * (1 + q).

    The caller clamps `x` so that 2**(n + shift) is a normal number.
    """
    layout = get_format(x)
    remainder, bits = reduce_exp_argument(x, layout.exponent_bias + shift, tail)
    return make_power_of_two(bits, layout), compute_reduced_expm1(remainder)


def scale_by_power_of_two(value: FloatArray, bits: BitsArray) -> FloatArray:
    """Return `value` * 2**n, where the low bits of `bits` hold n plus twice the exponent bias.

    Two factors are used, so that the result overflows and underflows with a single rounding.
    """
    layout = get_format(value)
    half = bits >> 1
    return value * make_power_of_two(half, layout) * make_power_of_two(bits - half, layout)


def compute_decaying_exp(x: FloatArray, tail: FloatArray | None = None) -> FloatArray:
    """Return exp(x + tail) for `x` <= 0, more accurately than `exp`."""
    clamped = clamp_below(x, select_by_dtype(x, -128.0, -750.0))
    scale, excess = split_exp(clamped, UNDERFLOW_SHIFT, tail)
    return (scale + scale * excess) * 2.0**-UNDERFLOW_SHIFT


def split_quarter_exp(x: FloatArray) -> tuple[FloatArray, FloatArray]:
    """Return (2**n / 4, q) with exp(x) = 2**n * (1 + q), for `x` > -80.

    A quarter of exp(x) stays finite until cosh(x) has overflowed. Larger `x` are clamped.
    """
    return split_exp(clamp_above(x, (get_format(x).exponent_bias + 2.25) * LN2), -2)


def compute_quarter_expm1(x: FloatArray) -> FloatArray:
    """Return (exp(x) - 1) / 4 for `x` > -80. It is inaccurate where the result is subnormal."""
    scale, excess = split_quarter_exp(x)
    return scale * excess + (scale - 0.25)


def exp(x: FloatArray) -> FloatArray:
    clamped = clamp_magnitude(x, select_by_dtype(x, 150.0, 1000.0))
    remainder, bits = reduce_exp_argument(clamped, 2 * get_format(x).exponent_bias)
    return scale_by_power_of_two(1.0 + remainder * evaluate_approximation("exp", remainder), bits)


def exp2(x: FloatArray) -> FloatArray:
    clamped = clamp_magnitude(x, select_by_dtype(x, 200.0, 1500.0))
    count, bits = round_to_integer(clamped, 2 * get_format(x).exponent_bias)
    remainder = clamped - count
    return scale_by_power_of_two(1.0 + remainder * evaluate_approximation("exp2", remainder), bits)


def expm1(x: FloatArray) -> FloatArray:
    return np.where(np.abs(x) < 2.0**-60, x, 4.0 * compute_quarter_expm1(clamp_below(x, -40.0)))


def expit(x: FloatArray) -> FloatArray:
    """Return 1 / (1 + exp(-x))."""
    decay = compute_decaying_exp(-np.abs(x))
    return np.where(x < 0.0, decay, 1.0) / (1.0 + decay)
