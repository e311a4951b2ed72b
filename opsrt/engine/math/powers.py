"""Powers and roots. Their error before the last rounding is small, so exact results stay exact."""

import math

import numpy as np

from opsrt.engine.math.exponential import LN2, LOG2_E, scale_by_power_of_two
from opsrt.engine.math.floats import (
    FLOAT32,
    FLOAT64,
    FloatArray,
    clamp_above,
    clamp_below,
    clamp_magnitude,
    get_format,
    make_power_of_two,
    round_to_integer,
    sort_pair,
    split_positive,
    split_square,
    truncate_significand,
    view_bits,
)
from opsrt.engine.math.polynomials import evaluate_approximation, evaluate_polynomial

# The product of two float64 values of this many significant bits is exact.
_HALF_PRECISION = 26
# 2**(k / 3) and 2**k for k = -1, 0 and 1, as quadratics in k.
_CBRT_OF_POWER = (1.0, (2 ** (1 / 3) - 2 ** (-1 / 3)) / 2, (2 ** (1 / 3) + 2 ** (-1 / 3)) / 2 - 1)
_POWER = (1.0, 0.75, 0.25)
# The binomial series of ((1 + d)**(1/3) - 1) / d.
_CBRT_SERIES = (1 / 3, -1 / 9, 5 / 81, -10 / 243)


def apply_log2_limits(magnitude: FloatArray, result: FloatArray) -> FloatArray:
    """Return `result`, or log2(magnitude) where `magnitude` is 0, infinite or NaN."""
    return np.where(magnitude == 0.0, -math.inf, np.where(magnitude < math.inf, result, magnitude))


def compute_float32_power(magnitude: FloatArray, y: FloatArray) -> FloatArray:
    """Return 2**(y log2(magnitude)) for float32 operands, with float64 intermediate values."""
    exponent, significand = split_positive(magnitude)
    exponent = apply_log2_limits(magnitude, exponent).astype(np.float64)
    fraction = (significand - 1.0).astype(np.float64)
    ratio = fraction / (2.0 + fraction)
    series = [LOG2_E * coefficient for coefficient in (2.0, *FLOAT32.constants["power_log"])]
    logarithm = exponent + ratio * evaluate_polynomial(ratio * ratio, series)
    product = clamp_magnitude(y.astype(np.float64) * logarithm, 200.0)
    count, bits = round_to_integer(product, FLOAT64.exponent_bias)
    reduced = evaluate_polynomial(product - count, (1.0, *FLOAT32.constants["power_exp2"]))
    return (reduced * make_power_of_two(bits, FLOAT64)).astype(np.float32)


def compute_extended_log2(x: FloatArray) -> tuple[FloatArray, FloatArray]:
    """Return (high, low) with log2(x) = high + low to about 64 bits, and 26 bits in high.

    With x = 2**e (1 + f) and s = f / (2 + f), log(1 + f) is 2 artanh(s). A 17-bit head h of s has
    an exact cube, and artanh(s) = artanh(h) + artanh(d) for the small d = (s - h) / (1 - s h).
    """
    exponent, significand = split_positive(x)
    fraction = significand - 1.0
    divisor = 2.0 + fraction
    head = truncate_significand(fraction / divisor, 17)
    fraction_head = truncate_significand(fraction, _HALF_PRECISION)
    residual = (fraction - (head + head)) - head * fraction_head - head * (fraction - fraction_head)
    delta = residual / (divisor - head * fraction)

    # 3 artanh(s) = linear + cube + rest
    square = head * head
    linear, cube = 3.0 * head, square * head
    rest = (cube * square) * evaluate_approximation("power_log", square)
    rest = rest + delta * (3.0 + delta * delta)
    series_high = truncate_significand(linear + cube + rest, _HALF_PRECISION)
    series_low = (linear - series_high) + cube + rest

    scale_high, scale_low = FLOAT64.constants["power_scale"]  # 2 / (3 ln(2))
    product_high = series_high * scale_high
    product_low = series_high * scale_low + series_low * (scale_high + scale_low)
    high = truncate_significand(exponent + product_high, _HALF_PRECISION)
    return apply_log2_limits(x, high), (exponent - high) + product_high + product_low


def compute_extended_exp2(high: FloatArray, low: FloatArray) -> FloatArray:
    """Return 2**(high + low) in float64, for |high| <= 1500 and a much smaller `low`."""
    count, bits = round_to_integer(high + low, 2 * FLOAT64.exponent_bias)
    fraction = high - count
    head = truncate_significand(fraction + low, _HALF_PRECISION)
    ln2_high, ln2_low = FLOAT64.constants["ln2"]
    remainder_high = head * ln2_high
    remainder_low = head * ln2_low + ((fraction - head) + low) * LN2
    remainder = remainder_high + remainder_low
    rest = remainder_low + (remainder * remainder) * evaluate_approximation("expm1", remainder)
    leading = 1.0 + remainder_high
    return scale_by_power_of_two(leading + (((1.0 - leading) + remainder_high) + rest), bits)


def compute_float64_power(magnitude: FloatArray, y: FloatArray) -> FloatArray:
    """Return 2**(y log2(magnitude)) for float64 operands, with pairs for extended precision."""
    log_high, log_low = compute_extended_log2(magnitude)
    y_head = truncate_significand(y, _HALF_PRECISION)
    estimate = y * log_high
    is_in_range = np.abs(estimate) < 1500.0
    high = np.where(is_in_range, y_head * log_high, clamp_magnitude(estimate, 1500.0))
    low = np.where(is_in_range, (y - y_head) * log_high + y * log_low, 0.0)
    return compute_extended_exp2(high, low)


def power(x: FloatArray, y: FloatArray) -> FloatArray:
    magnitude = np.abs(x)
    compute_power = compute_float32_power if x.dtype == np.float32 else compute_float64_power
    result = np.where((magnitude == 1.0) | (y == 0.0), 1.0, compute_power(magnitude, y))
    is_integer = np.floor(y) == y
    half = 0.5 * y
    result = np.where(is_integer & (np.floor(half) != half), np.copysign(result, x), result)
    return np.where((x < 0.0) & (x > -math.inf) & ~is_integer, math.nan, result)


def cbrt(x: FloatArray) -> FloatArray:
    """Return the cube root, by correcting an estimate that is short enough to cube exactly."""
    layout = get_format(x)
    magnitude = np.abs(x)
    exponent, significand = split_positive(magnitude)
    third, bits = round_to_integer(exponent * (1 / 3), layout.exponent_bias)
    residue = exponent - 3.0 * third
    root = evaluate_approximation("cbrt", significand) * evaluate_polynomial(
        residue, _CBRT_OF_POWER
    )
    root = truncate_significand(root, (layout.fraction_bits + 1) // 3)
    cube = root * root * root
    error = (significand * evaluate_polynomial(residue, _POWER) - cube) / cube
    root = root + (root * error) * evaluate_polynomial(error, _CBRT_SERIES)
    result = np.copysign(root * make_power_of_two(bits, layout), x)
    return np.where((magnitude > 0.0) & (magnitude < math.inf), result, x)


def compute_float64_hypot(x: FloatArray, y: FloatArray) -> FloatArray:
    """Return sqrt(x**2 + y**2) for finite float64 operands, scaled and with one Newton step."""
    smaller, larger = sort_pair(np.abs(x), np.abs(y))
    clamped = clamp_above(clamp_below(larger, 2.0**-1000), 2.0**1000)
    unit_bits = view_bits(clamped) & FLOAT64.exponent_mask
    inverse_unit = (2 * FLOAT64.encode_bits(1.0) - unit_bits).view(np.float64)
    smaller, larger = smaller * inverse_unit, larger * inverse_unit
    root = np.sqrt(smaller * smaller + larger * larger)
    smaller_high, smaller_low = split_square(smaller)
    larger_high, larger_low = split_square(larger)
    root_high, root_low = split_square(root)
    residual = ((larger_high - root_high) + smaller_high) + ((larger_low - root_low) + smaller_low)
    correction = residual / clamp_below(root + root, FLOAT64.smallest_normal)
    return (root + correction) * unit_bits.view(np.float64)


def hypot(x: FloatArray, y: FloatArray) -> FloatArray:
    if x.dtype == np.float32:
        wide_x, wide_y = x.astype(np.float64), y.astype(np.float64)
        result = np.sqrt(wide_x * wide_x + wide_y * wide_y).astype(np.float32)
    else:
        result = compute_float64_hypot(x, y)
    return np.where(np.isinf(x) | np.isinf(y), math.inf, result)
