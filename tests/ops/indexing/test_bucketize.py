from bisect import bisect_right

import numpy as np
import pytest

import opsrt
from opsrt import ops


@pytest.mark.parametrize("boundary_count", [0, 1, 2, 7, 8, 100])
def test_bucketize_matches_bisect(engine, boundary_count):
    rng = np.random.default_rng(0)
    boundaries = sorted(rng.integers(-20, 20, boundary_count).tolist())
    x = np.array([*np.arange(-22, 22, 0.5), -np.inf, np.inf, np.nan])
    expected = np.int32([bisect_right(boundaries, value) for value in x])
    np.testing.assert_array_equal(ops.bucketize(x, boundaries), expected, strict=True)


def test_integers_are_compared_exactly():
    assert ops.bucketize([2**60, 2**60 + 1], [2**60 + 1]).tolist() == [0, 1]
    boundaries = [-np.inf, -300, -0.5, 0.5, 255, 255.5, np.inf]
    assert ops.bucketize(np.uint8([0, 1, 254, 255]), boundaries).tolist() == [3, 4, 4, 5]


def test_boundaries_are_rounded_for_float32():
    assert ops.bucketize(np.float32([0.7]), [0.7]).tolist() == [1]


@pytest.mark.parametrize("boundaries", [[2, 1], [0, np.nan]])
def test_invalid_boundaries_are_rejected(boundaries):
    with pytest.raises(opsrt.ArgumentError, match="at position 1"):
        ops.bucketize([1.0], boundaries)
