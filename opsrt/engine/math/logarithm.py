"""Logarithms. Each writes its argument as 2**e * (1 + f), with sqrt(1/2) <= 1 + f < sqrt(2)."""

import math

import numpy as np

from opsrt.engine.math.exponential import (
    LN2,
    LOG2_E,
    compute_decaying_exp,
    compute_reduced_expm1,
    scale_by_power_of_two,
)
from opsrt.engine.math.floats import (
    FloatArray,
    MaskArray,
    clamp_below,
    get_format,
    round_to_integer,
    select_by_dtype,
    sort_pair,
    split_normal,
    split_positive,
    view_bits,
)
from opsrt.engine.math.polynomials import evaluate_approximation


def compute_reduced_log1p(fraction: FloatArray, series: str = "log1p") -> FloatArray:
    """Return log(1 + f) for a reduced `fraction` f, as 2 artanh(s) with s = f / (2 + f).

    In float32 the `series` "log" is shorter, and leaves no error budget for a change of base.
    """
    ratio = fraction / (2.0 + fraction)
    square = ratio * ratio
    # 2 s = f - s f, which keeps the rounding error of s out of the leading term.
    return fraction - ratio * (fraction - square * evaluate_approximation(series, square))


def apply_log_special_values(x: FloatArray, result: FloatArray) -> FloatArray:
    """Return `result` where `x` is positive and finite, and log(x) elsewhere."""
    result = np.where(x < math.inf, result, x)
    return np.where(x < 0.0, math.nan, np.where(x == 0.0, -math.inf, result))


def split_log(x: FloatArray, series: str = "log1p") -> tuple[FloatArray, FloatArray]:
    """Return (e, t) with log(x) = e ln(2) + t. Special values appear in e."""
    exponent, significand = split_positive(x)
    return apply_log_special_values(x, exponent), compute_reduced_log1p(significand - 1.0, series)


def split_log1p(x: FloatArray) -> tuple[FloatArray, FloatArray]:
    """Return (e, t) with log(1 + x) = e ln(2) + t, where 1 + x is positive and finite."""
    layout = get_format(x)
    total = 1.0 + x
    exponent, significand = split_normal(total)
    # The bit patterns of total and significand differ by e in the exponent field. The scale is
    # 2**(1 - e), because 2**-e is not a normal number for the largest e.
    scale = (view_bits(significand) - view_bits(total) + layout.encode_bits(2.0)).view(x.dtype)
    rounding_error = (x - (total - 1.0)) * (0.5 * scale)
    return exponent, compute_reduced_log1p((significand - 1.0) + rounding_error)


def compute_scaled_log1p(x: FloatArray, is_scaled: MaskArray, shift: float) -> FloatArray:
    """Return log(1 + x), plus `shift` * ln(2) where `is_scaled` is true."""
    exponent, remainder = split_log1p(x)
    exponent = np.where(is_scaled, exponent + shift, exponent)
    return apply_log_special_values(1.0 + x, exponent * LN2 + remainder)


def subtract_larger(x: FloatArray, y: FloatArray) -> tuple[FloatArray, FloatArray, FloatArray]:
    """Return max(x, y), the rounded difference min(x, y) - max(x, y), and its rounding error.

    Equal infinities differ by 0. The error is 0 where exp of the difference underflows anyway.
    """
    smaller, larger = sort_pair(x, y)
    difference = smaller - larger
    recovered = difference + larger
    error = (smaller - recovered) + ((recovered - difference) - larger)
    return larger, np.where(x == y, 0.0, difference), np.where(difference > -2000.0, error, 0.0)


def log(x: FloatArray) -> FloatArray:
    exponent, remainder = split_log(x, "log")
    return exponent * LN2 + remainder


def log2(x: FloatArray) -> FloatArray:
    exponent, remainder = split_log(x)
    return exponent + remainder * LOG2_E


def log10(x: FloatArray) -> FloatArray:
    exponent, remainder = split_log(x)
    high, low = get_format(x).constants["log10_2"]
    return exponent * high + (exponent * low + remainder * math.log10(math.e))


def log1p(x: FloatArray) -> FloatArray:
    exponent, remainder = split_log1p(x)
    return apply_log_special_values(1.0 + x, np.copysign(exponent * LN2 + remainder, x))


def logit(x: FloatArray) -> FloatArray:
    """Return log(x / (1 - x)), as log1p((1 - 2 p) / p) with p = min(x, 1 - x)."""
    complement = 1.0 - x
    probability = np.where(complement < x, complement, x) + 0.0  # -0.0 becomes 0.0
    is_tiny = probability < 2.0**-120  # its reciprocal could overflow
    divisor = np.where(is_tiny, probability * 2.0**54, probability)
    odds = (1.0 - (divisor + divisor)) / divisor
    return np.copysign(compute_scaled_log1p(odds, is_tiny, 54.0), x - 0.5)


def logaddexp(x: FloatArray, y: FloatArray) -> FloatArray:
    """Return log(exp(x) + exp(y)). Where the sum cancels, the error is in ULP of max(x, y)."""
    larger, difference, error = subtract_larger(x, y)
    exponent, remainder = split_log1p(compute_decaying_exp(difference, error))
    return larger + (exponent * LN2 + remainder)


def logaddexp2(x: FloatArray, y: FloatArray) -> FloatArray:
    """Return log2(2**x + 2**y). Where the sum cancels, the error is in ULP of max(x, y)."""
    larger, difference, error = subtract_larger(x, y)
    clamped = clamp_below(difference, select_by_dtype(x, -200.0, -1500.0))
    count, bits = round_to_integer(clamped, 2 * get_format(x).exponent_bias)
    excess = compute_reduced_expm1(((clamped - count) + error) * LN2)
    exponent, remainder = split_log1p(scale_by_power_of_two(1.0 + excess, bits))
    return larger + (exponent + remainder * LOG2_E)
