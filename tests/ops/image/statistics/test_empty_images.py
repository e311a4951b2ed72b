"""The statistics of images without pixels."""

import numpy as np
import pytest

from opsrt import ops


@pytest.mark.parametrize("shape", [(0, 4), (4, 0)])
def test_empty_images(engine, shape):
    image = np.zeros(shape, np.uint8)
    assert not ops.image_histogram(image).any()
    assert ops.equalize_histogram(image).shape == ops.integral_image(image).shape == shape
    assert np.isnan(ops.mean_stddev(image)).all()
    assert ops.min_max_location(image).min_count == 0
