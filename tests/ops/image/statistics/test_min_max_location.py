"""Extrema and their positions, against NumPy."""

import numpy as np
import pytest

from opsrt import ops
from tests.ops.image.statistics.support import LARGE_LAYOUTS, LAYOUTS, split_planes
from tests.ops.image.support import make_uniform_image


@pytest.mark.parametrize(("shape", "axes"), LAYOUTS + LARGE_LAYOUTS)
@pytest.mark.parametrize(("dtype", "low"), [("uint8", 0), ("float32", -20)])
@pytest.mark.parametrize("capacity", [None, 2])
def test_min_max_location(engine, shape, axes, dtype, low, capacity):
    image = make_uniform_image(shape, dtype, low, 20).round()
    result = ops.min_max_location(image, capacity=capacity, axes=axes)
    image_planes = split_planes(image, axes)
    for side, extreme in enumerate([np.min, np.max]):
        value, positions, count = result[side::2]
        expected = [np.argwhere(plane == extreme(plane))[:, ::-1] for plane in image_planes]
        assert value.ravel().tolist() == list(map(extreme, image_planes))
        assert count.ravel().tolist() == list(map(len, expected))
        np.testing.assert_array_equal(positions, np.vstack([e[:capacity] for e in expected]))
        first = ops.min_max_location(image, first=True, axes=axes)[side + 2]
        np.testing.assert_array_equal(first, [e[0] for e in expected])


def test_min_max_ignores_nan_and_the_sign_of_zero(engine):
    result = ops.min_max_location(np.float32([[np.nan, -0.0, np.inf], [0, -np.nan, 3]]))
    assert (result.minimum, result.maximum) == (0, np.inf)
    assert result.min_positions.tolist() == [[1, 0], [0, 1]]
    all_nan = ops.min_max_location(np.float32([[np.nan]]))
    assert np.isnan(all_nan.minimum)
    assert all_nan.max_count == len(all_nan.max_positions) == 0


@pytest.mark.parametrize("values", [[0.1, -0.7, -1.3], [-0.1, -0.7], [0.7, 0.1]])
def test_min_max_of_doubles_of_either_sign(engine, values):
    assert ops.min_max_location([values])[:2] == (min(values), max(values))
