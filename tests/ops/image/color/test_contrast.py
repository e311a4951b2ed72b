"""Contrast adjustment, against its formula in float64."""

import numpy as np
import pytest

from opsrt import ops
from tests.ops.image.color.support import TOLERANCES, assert_close, get_dtype


@pytest.mark.parametrize("dtype", TOLERANCES)
@pytest.mark.parametrize("shape", [(1, 1, 1), (3, 5, 2), (2, 67, 71, 3), (2, 3, 16, 16, 5)])
def test_contrast_matches_formula(shape, dtype):
    image = np.random.default_rng(1).random(shape).astype(get_dtype(dtype))
    exact = image.astype(float)
    batch_axes = tuple(range(len(shape) - 1))
    for op, axes in (ops.adjust_contrast, batch_axes), (ops.adjust_contrast_v2, (-3, -2)):
        mean, image_copy = exact.mean(axes, keepdims=True), image.copy()
        assert_close(op(image_copy, -1.5), (exact - mean) * -1.5 + mean, dtype)
        np.testing.assert_array_equal(image_copy, image)
        assert_close(op(image_copy, -1.5, out=image_copy), (exact - mean) * -1.5 + mean, dtype)


def test_contrast_mean_of_a_large_image_is_accurate(engine):
    image = np.full((1, 1500, 1501, 1), 0.1, np.float32)
    assert ops.adjust_contrast_v2(image, 0)[0, 0, 0, 0] == np.float32(0.1)


@pytest.mark.parametrize("shape", [(0, 4, 3), (0, 2, 2, 3), (2, 2, 0)])
def test_contrast_of_empty_images(shape):
    for op in ops.adjust_contrast, ops.adjust_contrast_v2:
        assert op(np.zeros(shape), 2).shape == shape
