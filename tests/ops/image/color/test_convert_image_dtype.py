"""Dtype scaling, against exact fractions."""

import itertools
import math
from fractions import Fraction

import numpy as np
import pytest

from opsrt import ops
from tests.ops.image.color.support import COLORS, INTEGERS, TOLERANCES, assert_close, get_dtype


@pytest.mark.parametrize(("source", "target"), list(itertools.product(INTEGERS, repeat=2)))
def test_integers_scale_by_powers_of_two(source, target):
    source_limits, target_limits = np.iinfo(source), np.iinfo(target)
    values = [
        source_limits.min,
        source_limits.min // 3,
        0,
        1,
        100,
        source_limits.max // 3,
        source_limits.max,
    ]
    scaled = [
        math.floor(x * Fraction(target_limits.max + 1, source_limits.max + 1)) for x in values
    ]
    image = np.array(values, source)
    clamped = ops.convert_image_dtype(image, target)
    assert (clamped.dtype, clamped.tolist()) == (
        target,
        [max(x, target_limits.min) for x in scaled],
    )
    wrapped = [(x - target_limits.min) % 2**target_limits.bits + target_limits.min for x in scaled]
    assert ops.convert_image_dtype(image, target, saturate=False).tolist() == wrapped


@pytest.mark.parametrize(
    ("integer_dtype", "float_dtype"), list(itertools.product(INTEGERS, TOLERANCES))
)
def test_float_one_maps_to_the_integer_maximum(integer_dtype, float_dtype):
    dtype_min, dtype_max = np.iinfo(integer_dtype).min, np.iinfo(integer_dtype).max
    values = [dtype_min, 0, dtype_max // 5, dtype_max]
    assert_close(
        ops.convert_image_dtype(np.array(values, integer_dtype), float_dtype),
        [x / dtype_max for x in values],
        float_dtype,
    )
    image = np.array([-np.inf, -3, np.nan, 0, 1, 3, np.inf, 0.25, 0.625], get_dtype(float_dtype))
    result = ops.convert_image_dtype(image, integer_dtype)
    assert (result.dtype, result[:7].tolist()) == (
        integer_dtype,
        [dtype_min, dtype_min, 0, 0, dtype_max, dtype_max, dtype_max],
    )
    np.testing.assert_allclose(
        result[7:], [dtype_max * 0.25, dtype_max * 0.625], TOLERANCES[float_dtype], 1
    )


@pytest.mark.parametrize(("source", "target"), list(itertools.product(TOLERANCES, repeat=2)))
def test_floats_are_only_cast(source, target):
    image = (COLORS * 9 - 3).astype(get_dtype(source))
    expected = image.astype(get_dtype(target))
    np.testing.assert_array_equal(ops.convert_image_dtype(image, target), expected, strict=True)
    assert ops.convert_image_dtype(image, source, out=image) is image


def test_uint8_round_trips_through_float32(engine):
    all_values = np.arange(256, dtype=np.uint8)
    round_trip = ops.convert_image_dtype(ops.convert_image_dtype(all_values, "float32"), "uint8")
    np.testing.assert_array_equal(round_trip, all_values)
