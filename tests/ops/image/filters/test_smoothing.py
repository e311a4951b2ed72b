"""Box and Gaussian blurs, against exact NumPy sums."""

from functools import partial

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import opsrt
from opsrt import ops
from tests.ops.image.support import BORDERS, SIZES, correlate, make_random_image

BLURS = {"box3x3": [1, 1, 1], "gaussian3x3": [1, 2, 1], "gaussian5x5": [1, 4, 6, 4, 1]}


def test_blur_rounds_down_by_default():
    image = np.pad(np.uint8([[8]]), 1)
    assert [ops.box3x3(image)[1, 1], ops.box3x3(image, rounding="nearest")[1, 1]] == [0, 1]


@pytest.mark.parametrize("border", BORDERS)
@pytest.mark.parametrize("dtype", ["uint8", "uint16", "int16"])
@pytest.mark.parametrize("name", BLURS)
def test_integer_blurs_divide_once(name, dtype, border):
    kernel, dtype_max = np.outer(BLURS[name], BLURS[name]), np.iinfo(dtype).max
    blur = partial(opsrt.get(name), border=border, border_value=255)
    sizes = SIZES if dtype == "uint8" else SIZES[-1:]
    for image in (
        *(make_random_image(size, dtype) for size in sizes),
        np.full((5, 5), dtype_max, dtype),
    ):
        mean = correlate(image, kernel, border, 255) / kernel.sum()
        assert_array_equal(blur(image), np.floor(mean).astype(dtype), strict=True)
        assert_array_equal(blur(image, rounding="nearest"), np.floor(mean + 0.5))


@pytest.mark.parametrize(("dtype", "tolerance"), [("float16", 5e-4), ("float32", 2e-7)])
@pytest.mark.parametrize("name", BLURS)
def test_float_blurs(name, dtype, tolerance):
    image, kernel = make_random_image((9, 40), dtype), np.outer(BLURS[name], BLURS[name])
    actual = opsrt.call(name, image, border="constant", border_value=0.5)
    assert actual.dtype == dtype
    assert_allclose(actual, correlate(image, kernel / kernel.sum(), "constant", 0.5), 0, tolerance)
