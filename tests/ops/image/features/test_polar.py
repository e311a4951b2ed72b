import math

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import opsrt
from opsrt import ops
from tests.ops.image.support import make_random_image


def compute_exact_phase(gx, gy, signed):
    degrees = np.degrees(np.arctan2(gy.astype(float), gx.astype(float))) % 360
    if signed:
        return np.floor(degrees * 256 / 360 + 0.5) % 256
    return np.floor(np.where(degrees > 180, degrees - 180, degrees) + 0.5)


@pytest.mark.parametrize("dtype", ["int16", "int32"])
def test_integer_magnitudes_are_exact_and_saturate(dtype, engine):
    dtype_max = np.iinfo(dtype).max
    # sqrt(k**4 + k**2) is just below k**2 + 0.5, the hardest case to round.
    roots = np.arange(math.isqrt(dtype_max) - 150, math.isqrt(dtype_max))
    gx = np.concatenate([make_random_image(600, dtype), roots**2, roots**2 - 1]).astype(dtype)
    gy = np.concatenate([make_random_image(600, dtype, 1), roots, roots]).astype(dtype)
    pairs = list(zip(gx.tolist(), gy.tolist(), strict=True))
    l1 = [min(abs(x) + abs(y), dtype_max) for x, y in pairs]
    l2 = [min((math.isqrt(4 * (x * x + y * y)) + 1) // 2, dtype_max) for x, y in pairs]
    assert_array_equal(ops.magnitude(gx, gy, norm="l1"), np.array(l1, dtype), strict=True)
    assert_array_equal(ops.magnitude(gx, gy), np.array(l2, dtype), strict=True)


def test_float_magnitudes(engine):
    gx, gy = make_random_image((2, 99), "float32")
    assert_allclose(ops.magnitude(gx, gy), np.hypot(gx, gy), 2e-7)
    assert_array_equal(ops.magnitude(gx, gy, norm="l1"), abs(gx) + abs(gy))
    assert ops.magnitude(np.float16([48000]), np.float16([64000])).tolist() == [80000]


def test_gradient_of_a_zero_magnitude_is_zero():
    _, pullback = opsrt.vjp(ops.magnitude, np.array([0.0, 3]), np.array([0.0, -4]))
    assert_allclose(pullback(np.ones(2)), [[0, 0.6], [0, -0.8]])


@pytest.mark.parametrize("signed", [True, False])
def test_phase_is_exact_on_both_sides_of_every_rounding_boundary(signed):
    right_angle, larger = 64 if signed else 90, np.arange(1, 32769)[:, None]
    below = np.floor(larger * np.tan((np.arange(right_angle // 2) + 0.5) * np.pi / 2 / right_angle))
    for smaller in below, below + 1:
        gx = np.broadcast_to(-larger, smaller.shape).astype(np.int16)
        gy = (-smaller).astype(np.int16)
        assert_array_equal(ops.phase(gx, gy, signed=signed), compute_exact_phase(gx, gy, signed))


@pytest.mark.parametrize("signed", [True, False])
@pytest.mark.parametrize("dtype", ["int16", "int32", "float16", "float32", "float64"])
def test_phase_in_every_octant(dtype, signed):
    small = np.mgrid[-9:10, -9:10].reshape(2, -1).astype(dtype)
    gx, gy = np.hstack([small, make_random_image((2, 999), dtype)])
    expected = compute_exact_phase(gx, gy, signed).astype(np.uint8)
    assert_array_equal(ops.phase(gx, gy, signed=signed), expected, strict=True)


def test_phase_of_special_values(engine):
    gx, gy = [np.inf, 1, np.inf, np.nan, -1, -0.0], [1, -np.inf, np.inf, -1, np.nan, 0]
    assert ops.phase(gx, gy).tolist() == [0, 192, 32, 0, 0, 0]


@pytest.mark.parametrize("op", [ops.magnitude, ops.phase])
def test_components_must_match(op):
    with pytest.raises(opsrt.ShapeError, match="same shape"):
        op(np.int16([1, 2]), np.int16([1]))
    with pytest.raises(opsrt.DTypeError, match="gy"):
        op(np.int16([1]), np.int32([1]))
