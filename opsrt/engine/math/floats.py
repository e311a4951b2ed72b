"""The two floating-point formats, and the bit manipulation that the functions share."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from opsrt.engine.math import coefficients

# Each is an ndarray, or a tracer that stands for one.
type FloatArray = Any
type BitsArray = Any
type MaskArray = Any


@dataclass(frozen=True)
class FloatFormat:
    """The layout of an IEEE 754 format, and the constants derived for it."""

    float_type: type[np.floating[Any]]
    bits_type: type[np.unsignedinteger[Any]]
    bit_count: int
    fraction_bits: int
    exponent_bias: int
    constants: Mapping[str, tuple[float, ...]]

    @property
    def fraction_mask(self) -> int:
        return (1 << self.fraction_bits) - 1

    @property
    def exponent_mask(self) -> int:
        return (2 * self.exponent_bias + 1) << self.fraction_bits

    @property
    def smallest_normal(self) -> float:
        return 2.0 ** (1 - self.exponent_bias)

    def encode_bits(self, value: float) -> int:
        """Return the bit pattern of `value` in this format."""
        return int(self.float_type(value).view(self.bits_type))


FLOAT32 = FloatFormat(np.float32, np.uint32, 32, 23, 127, coefficients.FLOAT32)
FLOAT64 = FloatFormat(np.float64, np.uint64, 64, 52, 1023, coefficients.FLOAT64)


def get_format(x: FloatArray) -> FloatFormat:
    return FLOAT32 if x.dtype == np.float32 else FLOAT64


def select_by_dtype(x: FloatArray, for_float32: float, for_float64: float) -> float:
    return for_float32 if x.dtype == np.float32 else for_float64


def view_bits(x: FloatArray) -> BitsArray:
    """Reinterpret `x` as unsigned integers."""
    return x.view(get_format(x).bits_type)


def clamp_above(x: FloatArray, limit: float) -> FloatArray:
    """Return the smaller of `x` and `limit`, keeping NaN."""
    return np.where(x > limit, limit, x)


def clamp_below(x: FloatArray, limit: float) -> FloatArray:
    """Return the larger of `x` and `limit`, keeping NaN."""
    return np.where(x < limit, limit, x)


def clamp_magnitude(x: FloatArray, limit: float) -> FloatArray:
    """Clamp `x` to [-`limit`, `limit`], keeping NaN."""
    return clamp_above(clamp_below(x, -limit), limit)


def sort_pair(x: FloatArray, y: FloatArray) -> tuple[FloatArray, FloatArray]:
    """Return the smaller and the larger of `x` and `y`. A NaN appears in one of the two."""
    return np.where(x < y, x, y), np.where(x < y, y, x)


def truncate_significand(x: FloatArray, bit_count: int) -> FloatArray:
    """Keep the leading `bit_count` significant bits of `x`, so that products of it are exact."""
    layout = get_format(x)
    mask = (1 << layout.bit_count) - (1 << (layout.fraction_bits + 1 - bit_count))
    return (view_bits(x) & mask).view(x.dtype)


def split_square(x: FloatArray) -> tuple[FloatArray, FloatArray]:
    """Return (high, low) with x**2 = high + low, where high is exact and low is much smaller."""
    head = truncate_significand(x, (get_format(x).fraction_bits + 1) // 2)
    return head * head, (x - head) * (x + head)


def round_to_integer(x: FloatArray, offset: int = 0) -> tuple[FloatArray, BitsArray]:
    """Return the integer n nearest to `x` as a float, and integers with n + `offset` in low bits.

    Adding 1.5 * 2**fraction_bits rounds the fraction away and leaves n at the end of the
    significand. This needs |x| < 2**(fraction_bits - 1). `offset` decides the direction of ties.
    """
    shifter = 1.5 * 2.0 ** get_format(x).fraction_bits + offset
    shifted = x + shifter
    return shifted - shifter, view_bits(shifted)


def make_power_of_two(biased_exponent: BitsArray, layout: FloatFormat) -> FloatArray:
    """Return the float whose exponent field is the low bits of `biased_exponent`."""
    return (biased_exponent << layout.fraction_bits).view(layout.float_type)


def split_normal(x: FloatArray) -> tuple[FloatArray, FloatArray]:
    """Return floats (e, m) with x = 2**e * m and sqrt(1/2) <= m < sqrt(2), for normal `x` > 0.

    Both are finite for every other `x`.
    """
    layout = get_format(x)
    lower_bound = layout.encode_bits(0.5**0.5)
    bits = view_bits(x) + (layout.encode_bits(1.0) - lower_bound)
    significand = ((bits & layout.fraction_mask) + lower_bound).view(x.dtype)
    shifter = 2.0**layout.fraction_bits
    shifted = ((bits >> layout.fraction_bits) | layout.encode_bits(shifter)).view(x.dtype)
    return shifted - (shifter + layout.exponent_bias), significand


def split_positive(x: FloatArray) -> tuple[FloatArray, FloatArray]:
    """Return the same as `split_normal`, for subnormal `x` too."""
    is_subnormal = x < get_format(x).smallest_normal
    exponent, significand = split_normal(np.where(is_subnormal, x * 2.0**54, x))
    return np.where(is_subnormal, exponent - 54.0, exponent), significand
