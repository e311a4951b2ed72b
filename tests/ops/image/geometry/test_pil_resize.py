from typing import get_args

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image
from skimage import data

from opsrt import ops
from opsrt.ops.image.geometry.pil_resize import Method
from tests.ops.image.support import make_random_image

for_each_method = pytest.mark.parametrize("method", get_args(Method))


def resize_with_pillow(image, size, method):
    return np.asarray(Image.fromarray(image).resize(size[::-1], Image.Resampling[method.upper()]))


@for_each_method
def test_random_sizes_are_identical_to_pillow(method):
    rng = np.random.default_rng(0)
    for seed in range(60):
        height, width, *size = np.exp(rng.uniform(0, 5, 4)).astype(int).tolist()
        image = make_random_image((height, width, 3)[: 2 + seed % 2], seed=seed)
        assert_array_equal(
            ops.pil_resize(image, size, method=method), resize_with_pillow(image, size, method)
        )


@for_each_method
@pytest.mark.parametrize("size", [(150, 451), (224, 224), (300, 902)])
def test_photograph_is_identical_to_pillow(method, size, engine):
    """Halving and doubling give many exact ties."""
    for image in data.chelsea(), data.chelsea()[..., 0]:
        assert_array_equal(
            ops.pil_resize(image, size, method=method), resize_with_pillow(image, size, method)
        )


@for_each_method
@pytest.mark.parametrize("shape", [(900, 3), (3, 900)])
def test_extreme_aspect_ratios_are_identical_to_pillow(method, shape):
    image = make_random_image(shape)
    for size in (7, 7), (40, 2), (2, 40), (1000, 5):
        assert_array_equal(
            ops.pil_resize(image, size, method=method), resize_with_pillow(image, size, method)
        )


@for_each_method
def test_float_image_matches_pillow(method):
    image = make_random_image((37, 50), "float32")
    expected = resize_with_pillow(image, (60, 17), method)
    assert_allclose(ops.pil_resize(image, (60, 17), method=method), expected, 0, 2e-7)


def test_layouts_and_views(engine):
    images = make_random_image((2, 50, 71, 3))[:, 2:, 3:-5]
    expected = np.stack([resize_with_pillow(image, (19, 37), "bilinear") for image in images])
    assert_array_equal(ops.pil_resize(images, (19, 37)), expected)
    for order, axes in ((0, 3, 1, 2), (2, 3)), ((1, 0, 3, 2), (0, 3)), ((0, 2, 1, 3), (2, 1)):
        actual = ops.pil_resize(images.transpose(order), (19, 37), axes=axes)
        assert_array_equal(actual, expected.transpose(order))


@pytest.mark.parametrize(("shape", "expected"), [((30, 50), (7, 11)), ((50, 30), (11, 7))])
def test_integer_size_is_the_shorter_side(shape, expected):
    assert ops.pil_resize(np.zeros(shape, "uint8"), 7).shape == expected
