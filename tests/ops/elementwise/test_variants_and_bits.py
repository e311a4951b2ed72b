"""Arithmetic variants, merges, casts and bit ops, against Python's own arithmetic."""

import math
import struct
from fractions import Fraction

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import opsrt
from opsrt import ops

X, Y, Z = [7, -7, 5, -9], [2, 2, -3, -4], [7, 3, -8, -4]


@pytest.mark.parametrize("dtype", ["int8", "float32"])
@pytest.mark.parametrize(
    ("name", "oracle"),
    [
        ("reversesubtract", lambda x, y: y - x),
        ("reversedivide", lambda x, y: y / x),
        ("reversemod", lambda x, y: y % x),
        ("mod", lambda x, y: x % y),
        ("truncatediv", lambda x, y: math.trunc(Fraction(x, y))),
        ("assign", lambda x, y: y),
    ],
)
def test_binary_op_matches_python(name, oracle, dtype):
    actual = opsrt.call(name, np.array(X, dtype), np.array(Y, dtype))
    assert_allclose(actual, list(map(oracle, X, Y)), 1e-7)


def test_truncatediv_is_exact_on_large_integers():
    assert ops.truncatediv([1 - 2**63, 5], [10, 0]).tolist() == [-((2**63 - 1) // 10), 0]


def test_divide_no_nan_is_zero_for_a_zero_divisor():
    assert_array_equal(ops.divide_no_nan([1.0, np.inf, np.nan], [4.0, 0.0, -0.0]), [0.25, 0, 0])


def test_merges_match_python():
    columns = list(zip(X, Y, Z, strict=True))
    assert ops.mergeadd(X, Y, Z).tolist() == list(map(sum, columns))
    assert ops.mergeavg(X, Y, Z).tolist() == [sum(column) / 3 for column in columns]
    assert ops.mergemax(X, Y, Z).tolist() == list(map(max, columns))
    assert ops.mergemaxindex(X, Y, Z).tolist() == [column.index(max(column)) for column in columns]
    assert ops.mergemaxindex([1.0], [np.nan], [2.0], [np.nan]).tolist() == [1]
    assert ops.mergeavg(*[np.float16([60000])] * 3).tolist() == [60000]


@pytest.mark.parametrize(
    "name", ["double", "float16", "float32", "int32", "int64", "uint32", "uint64"]
)
def test_cast_has_the_dtype_in_its_name(name):
    expected = np.array([2.75, 300.0]).astype(name)
    assert_array_equal(opsrt.call(f"to_{name}", [2.75, 300.0]), expected, strict=True)


def test_bitcast_matches_struct():
    halves = struct.unpack("=4H", struct.pack("=2f", 1.5, -3.1))
    assert_array_equal(ops.bitcast(np.float32([1.5, -3.1]), "uint16"), [halves[:2], halves[2:]])
    assert ops.bitcast(np.uint16(halves[:2]), "float32").tolist() == 1.5
    with pytest.raises(opsrt.ShapeError, match="last axis of length 2"):
        ops.bitcast(np.uint16(halves), "float32")


@pytest.mark.parametrize("dtype", ["int8", "uint16", "int64"])
@pytest.mark.parametrize("count", [0, 3, 8, 67, -5])
def test_rotation_matches_rotating_the_digits(dtype, count):
    x = np.array([-77]).astype(dtype)
    width = 8 * x.itemsize
    digits = np.binary_repr(int(x[0]), width)
    for op, offset in (ops.cyclic_shift_bits, count), (ops.cyclic_rshift_bits, -count):
        expected = digits[offset % width :] + digits[: offset % width]
        assert np.binary_repr(int(op(x, count)[0]), width) == expected


def test_bit_counts_and_packing_match_python():
    expected = sum(((x ^ y) & 255).bit_count() for x, y in zip(X, Y, strict=True))
    assert ops.bits_hamming_distance(np.int8(X), np.int8(Y)) == expected
    assert ops.compare_and_bitpack([X + Y, Y + Z], 2).tolist() == [[0b10100000], [0b00001100]]


def test_fake_quantization_shifts_the_limits_to_include_zero():
    # The step is 0.25, and the limits become -0.25 and 63.5.
    x = np.float32([-0.26, -0.1, 0.13, 63.5, 63.6])

    def quantize(x, low, high):
        return ops.fake_quant_with_min_max_vars(x, low, high)

    result, pullback = opsrt.vjp(quantize, x, np.float32(-0.125), np.float32(63.625))
    assert_array_equal(result, [-0.25, 0, 0.25, 63.5, 63.5])
    gradients = pullback(np.float32([1, 2, 3, 4, 5]))
    assert [gradient.tolist() for gradient in gradients] == [[0, 2, 3, 4, 0], 1, 5]
    with pytest.raises(opsrt.ArgumentError, match="low < high"):
        quantize(x, 1.0, 0.0)
