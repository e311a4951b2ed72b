"""Trigonometric functions and their inverses."""

import math

import numpy as np

from opsrt.engine.math.c_library import call_c_library
from opsrt.engine.math.floats import (
    BitsArray,
    FloatArray,
    MaskArray,
    clamp_above,
    clamp_below,
    clamp_magnitude,
    get_format,
    round_to_integer,
    select_by_dtype,
    sort_pair,
    view_bits,
)
from opsrt.engine.math.polynomials import evaluate_approximation, evaluate_odd_series


def subtract_pi_multiple(x: FloatArray, count: FloatArray, unit: float = 1.0) -> FloatArray:
    """Return x - count * unit * pi by Cody-Waite reduction. `unit` is a power of two."""
    for part in get_format(x).constants["pi"]:
        x = x - count * (part * unit)
    return x


def replace_huge_arguments(
    name: str, x: FloatArray, remainder: FloatArray, result: FloatArray
) -> FloatArray:
    """Return `result`, or the C function `name` where `x` is too large for its `remainder`.

    The products in `subtract_pi_multiple` are exact for up to 2**12 (float32) or 2**25 (float64)
    multiples of pi / 2. An infinite `x` has a NaN remainder, so it keeps its NaN result.
    """
    is_huge = np.abs(x - remainder) > select_by_dtype(x, 6430.0, 5.2e7)
    return call_c_library(name, is_huge, result, x)


def compute_signed_sine(remainder: FloatArray, bits: BitsArray) -> FloatArray:
    """Return sin(remainder), negated where `bits` is odd, for |remainder| <= pi / 2."""
    sign = bits << (get_format(remainder).bit_count - 1)
    signed = (view_bits(remainder) ^ sign).view(remainder.dtype)
    square = remainder * remainder
    # The polynomial is negative, so a cube of +0.0 preserves the sign of a zero remainder.
    cube = signed * square + 0.0
    result = signed + cube * evaluate_approximation("sin", square)
    return clamp_magnitude(result, 1.0)


def sin(x: FloatArray) -> FloatArray:
    count, bits = round_to_integer(x * (1 / math.pi))
    remainder = subtract_pi_multiple(x, count)
    return replace_huge_arguments("sin", x, remainder, compute_signed_sine(remainder, bits))


def cos(x: FloatArray) -> FloatArray:
    magnitude = np.abs(x)
    count, bits = round_to_integer(magnitude * (1 / math.pi) + 0.5)
    remainder = subtract_pi_multiple(magnitude, count - 0.5)
    return replace_huge_arguments("cos", magnitude, remainder, compute_signed_sine(remainder, bits))


def tan(x: FloatArray) -> FloatArray:
    count, bits = round_to_integer(x * (2 / math.pi))
    remainder = subtract_pi_multiple(x, count, 0.5)
    square = remainder * remainder
    divisor = 1.0 + square * evaluate_approximation("tan", square)  # remainder / tan(remainder)
    is_odd = np.signbit((bits << (get_format(x).bit_count - 1)).view(x.dtype))
    result = np.where(is_odd, -divisor, remainder) / np.where(is_odd, remainder, divisor)
    return replace_huge_arguments("tan", x, remainder, result)


def compute_reduced_arcsin(x: FloatArray) -> tuple[MaskArray, FloatArray]:
    """Return the mask |x| > 1/2, and arccos(|x|) / 2 where it is true or else arcsin(|x|)."""
    magnitude = np.abs(x)
    is_large = magnitude > 0.5
    square = np.where(is_large, 0.5 - 0.5 * magnitude, x * x)
    sine = np.where(is_large, np.sqrt(square), magnitude)
    return is_large, evaluate_odd_series("arcsin", sine, square)


def arcsin(x: FloatArray) -> FloatArray:
    is_large, angle = compute_reduced_arcsin(x)
    return np.copysign(np.where(is_large, math.pi / 2 - (angle + angle), angle), x)


def arccos(x: FloatArray) -> FloatArray:
    is_large, angle = compute_reduced_arcsin(x)
    doubled = angle + angle
    outer = np.where(x < 0.0, math.pi - doubled, doubled)
    return np.where(is_large, outer, math.pi / 2 - np.copysign(angle, x))


def compute_quadrant_angle(ratio: FloatArray, is_inverted: MaskArray) -> FloatArray:
    """Return arctan(ratio), or arctan(1 / ratio) where `is_inverted`, for 0 <= ratio <= 1."""
    angle = evaluate_odd_series("arctan", ratio, ratio * ratio)
    return np.where(is_inverted, math.pi / 2 - angle, angle)


def arctan(x: FloatArray) -> FloatArray:
    magnitude = np.abs(x)
    ratio = clamp_above(magnitude, 1.0) / clamp_below(magnitude, 1.0)
    return np.copysign(compute_quadrant_angle(ratio, magnitude > 1.0), x)


def arctan2(y: FloatArray, x: FloatArray) -> FloatArray:
    width, height = np.abs(x), np.abs(y)
    smaller, larger = sort_pair(width, height)
    ratio = np.where(width == height, 1.0, smaller / larger)  # inf / inf counts as 1
    ratio = np.where(width + height == 0.0, 0.0, ratio)
    angle = compute_quadrant_angle(ratio, width < height)
    return np.copysign(np.where(np.signbit(x), math.pi - angle, angle), y)
