"""Means and standard deviations, against NumPy in float64."""

import numpy as np
import pytest

from opsrt import ops
from tests.ops.image.statistics.support import LARGE_LAYOUTS, LAYOUTS, split_planes
from tests.ops.image.support import make_uniform_image


@pytest.mark.parametrize(("shape", "axes"), LAYOUTS + LARGE_LAYOUTS)
@pytest.mark.parametrize(
    ("dtype", "low", "high"), [("u1", 0, 256), ("i2", -3e4, 3e4), ("f4", 1e6, 1e6 + 1)]
)
def test_mean_stddev(engine, shape, axes, dtype, low, high):
    image = make_uniform_image(shape, dtype, low, high)
    mean, stddev = ops.mean_stddev(image, axes=axes)
    float64_planes = split_planes(image, axes).astype(float)
    np.testing.assert_allclose(mean.ravel(), float64_planes.mean((1, 2)), 1e-7)
    np.testing.assert_allclose(stddev.ravel(), float64_planes.std((1, 2)), 1e-7)


@pytest.mark.parametrize("channels", [1, 3])
def test_mean_stddev_of_a_saturated_image_does_not_overflow(engine, channels):
    mean, stddev = ops.mean_stddev(np.full((1500, 1500, channels), 255, np.uint8))
    assert (mean.tolist(), stddev.tolist()) == ([255] * channels, [0] * channels)
