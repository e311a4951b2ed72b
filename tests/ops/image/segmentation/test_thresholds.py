import numpy as np
import pytest
from numpy.testing import assert_array_equal

from opsrt import ops
from tests.ops.image.support import (
    BORDERS,
    extract_windows,
    make_random_image,
    zero_undefined_border,
)


def search_otsu_level(plane):
    """Try every level, and return the one with the least variance within the two classes."""
    pixels = plane.astype(float)

    def sum_squared_errors(level):
        return sum(
            part.var() * part.size for part in (pixels[pixels <= level], pixels[pixels > level])
        )

    return min(np.unique(pixels)[:-1], key=sum_squared_errors)


@pytest.mark.parametrize("dtype", ["uint8", "int16", "uint16", "float16", "float64"])
@pytest.mark.parametrize("side", [5, 17])
def test_otsu_threshold_minimises_the_variance(dtype, side):
    image = make_random_image((side, side, 2), dtype)
    expected = [search_otsu_level(image[..., channel]) for channel in range(2)]
    assert_array_equal(ops.otsu_threshold(image), expected)


@pytest.mark.parametrize("side", [1, 20])
def test_otsu_threshold_of_a_constant_image_is_its_value(side):
    assert ops.otsu_threshold(np.full((side, side), 9, "uint8")) == 9


def test_otsu_threshold_ignores_non_finite_pixels():
    assert ops.otsu_threshold([[np.nan, -np.inf, 1e300, 2e300, 9e300, np.inf]]) == 2e300
    assert np.isnan(ops.otsu_threshold([[np.nan, np.inf]]))


@pytest.mark.parametrize("border", BORDERS)
@pytest.mark.parametrize("offset", [0, 2.5, -3, 1e9, -1e9])
@pytest.mark.parametrize("dtype", ["uint8", "int16", "float64"])
def test_adaptive_threshold(border, offset, dtype):
    image = np.random.default_rng(0).uniform(0, 20, (9, 12)).astype(dtype)
    means = extract_windows(image, (5, 5), border, 7).mean((2, 3))
    expected = 255 * (image > (means if dtype == "float64" else np.rint(means)) - offset)
    actual = ops.adaptive_threshold(image, size=5, offset=offset, border=border, border_value=7)
    assert_array_equal(actual, zero_undefined_border(expected, (5, 5), border))
