import numpy as np
import pytest

import opsrt
from opsrt import ops

UINT8_VALUES = np.arange(256, dtype=np.uint8)
UINT8_PAIRS = tuple(grid.ravel() for grid in np.meshgrid(UINT8_VALUES, UINT8_VALUES))
INT16_VALUES = np.int16([-32768, -32767, -300, -1, 0, 1, 255, 256, 32513, 32766, 32767])


def assert_equal(actual, expected, dtype):
    assert actual.dtype == dtype
    np.testing.assert_array_equal(actual, expected)


@pytest.mark.parametrize("level", [-np.inf, -1, -0.5, 0, 99.5, 100, 254, 255, 1e30, np.inf])
@pytest.mark.parametrize("image", [UINT8_VALUES, INT16_VALUES], ids=["uint8", "int16"])
def test_threshold_compares_integers_exactly(image, level):
    values = image.astype(float)
    assert_equal(ops.threshold(image, level), 255 * (values > level), np.uint8)
    assert_equal(ops.threshold(image, (level, np.inf)), 255 * (values >= level), np.uint8)
    assert_equal(ops.threshold(image, (-np.inf, level)), 255 * (values <= level), np.uint8)


def test_threshold_with_custom_output_values(engine):
    actual = ops.threshold(UINT8_VALUES, (10, 20), true_value=3, false_value=200)
    assert_equal(actual, np.where((UINT8_VALUES >= 10) & (UINT8_VALUES <= 20), 3, 200), np.uint8)


def test_threshold_of_floats_and_large_integers():
    assert ops.threshold(np.float32([0.1, 0.2, np.nan, np.inf]), 0.1).tolist() == [0, 255, 0, 255]
    assert ops.threshold(np.int64([2**53, 2**53 + 1]), 2**53).tolist() == [0, 255]


@pytest.mark.parametrize("level", [np.nan, (5, 4), (1, 2, 3)])
def test_invalid_thresholds_are_rejected(level):
    with pytest.raises(opsrt.ArgumentError, match="'threshold'"):
        ops.threshold(UINT8_VALUES, level)


@pytest.mark.parametrize("dtype", ["uint8", "float32"])
def test_table_lookup(engine, dtype):
    rng = np.random.default_rng(0)
    table = rng.integers(0, 256, (256, 3)).astype(dtype)
    image = rng.permuted(np.tile(UINT8_VALUES[:, None], (2, 1, 3)), axis=1)[:, :250]
    assert_equal(ops.table_lookup(image, table[:, 1]), table[:, 1][image], dtype)
    assert_equal(ops.table_lookup(image, table), table[image, np.arange(3)], dtype)


def test_pixel_outside_the_table_keeps_its_value(engine):
    table = np.arange(1000, 1600, dtype=np.int16)
    expected = [v + 1300 if -300 <= v < 300 else v for v in INT16_VALUES.tolist()]
    assert_equal(ops.table_lookup(INT16_VALUES, table), expected, np.int16)
    assert_equal(
        ops.table_lookup(UINT8_VALUES, UINT8_VALUES[:100] + 7),
        UINT8_VALUES + 7 * (UINT8_VALUES < 100),
        np.uint8,
    )
    with pytest.raises(opsrt.DTypeError, match="fewer than 256 entries"):
        ops.table_lookup(UINT8_VALUES, table[:100])


def test_absolute_difference(engine):
    a, b = UINT8_PAIRS
    assert_equal(ops.absolute_difference(a, b), abs(a.astype(int) - b), np.uint8)
    assert_equal(ops.absolute_difference(a, b, dtype="int16"), abs(a.astype(int) - b), np.int16)
    for others in INT16_VALUES, UINT8_VALUES:
        a, b = np.meshgrid(INT16_VALUES, others)
        assert_equal(ops.absolute_difference(a, b), abs(a.astype(int) - b).clip(0, 32767), np.int16)


def test_accumulators_saturate_and_keep_their_sign(engine):
    image, total = np.meshgrid(UINT8_VALUES, INT16_VALUES)
    widened = image.astype(int)
    assert_equal(ops.accumulate(image, total), np.minimum(total + widened, 32767), np.int16)
    for shift in 0, 4, 15:
        expected = np.minimum(total + widened**2 // 2**shift, 32767)
        assert_equal(ops.accumulate_squared(image, total, shift), expected, np.int16)


def test_accumulators_of_other_dtypes():
    zeros = np.zeros(INT16_VALUES.shape, np.int32)
    assert_equal(
        ops.accumulate_squared(INT16_VALUES, zeros), INT16_VALUES.astype(int) ** 2, np.int32
    )
    assert_equal(
        ops.accumulate_squared(UINT8_VALUES, np.ones(256), 3),
        1 + UINT8_VALUES.astype(int) ** 2 / 8,
        float,
    )
    assert_equal(ops.accumulate(np.int16([-9]), np.int16([-32760])), [-32768], np.int16)
    with pytest.raises(opsrt.DTypeError, match="holds every int16"):
        ops.accumulate(INT16_VALUES, INT16_VALUES.astype(np.uint16))


@pytest.mark.parametrize("alpha", [0, 0.3, 1])
def test_the_weighted_average_truncates_float32(engine, alpha):
    image, average = UINT8_PAIRS[0], UINT8_PAIRS[1].copy()
    weight = np.float32(alpha)
    expected = np.trunc((np.float32(1) - weight) * average + weight * image)
    assert ops.accumulate_weighted(image, average, alpha, out=average) is average
    assert_equal(average, expected, np.uint8)
