"""The filters that take a window size, against sums and sorts of explicit windows."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import opsrt
from opsrt import ops
from tests.ops.image.support import (
    BORDERS,
    correlate,
    extract_windows,
    make_random_image,
    zero_undefined_border,
)

SHAPES = [(1, 1), (2, 5), (23, 70)]
for_each_border = pytest.mark.parametrize("border", BORDERS)


def reduce_windows(function, image, size, border):
    windows = extract_windows(image, size, border, 7)
    return zero_undefined_border(function(windows, axis=(2, 3)), size, border)


def make_gaussian_kernel(sigma, size):
    y, x = np.indices(size) - np.reshape(size, (2, 1, 1)) // 2
    weights = np.exp(-(y * y + x * x) / (2 * sigma**2))
    return weights / weights.sum()


@for_each_border
@pytest.mark.parametrize("size", [(1, 1), (5, 3), (19, 1), (21, 33), (3, 67)])
@pytest.mark.parametrize("dtype", ["uint8", "int16", "float64"])
def test_box_blur(border, size, dtype):
    for shape in SHAPES:
        image = make_random_image(shape, dtype)
        means = reduce_windows(np.mean, image, size, border)
        actual = ops.box_blur(image, size=size, border=border, border_value=7)
        assert_allclose(actual, means if dtype == "float64" else np.rint(means), 0, 1e-14)


def test_box_blur_confines_nan_and_rounding_errors_to_their_windows():
    image = np.ones((1, 90), "float32")
    image[0, :2] = np.nan, 1e30
    assert_array_equal(ops.box_blur(image, size=(1, 41))[0, 22:], 1)


@pytest.mark.parametrize("dtype", ["uint8", "uint16"])
@pytest.mark.parametrize("size", [15, 17, 257, 259])
def test_box_sums_do_not_overflow(dtype, size):
    image = np.full((2, 2), np.iinfo(dtype).max, dtype)
    assert_array_equal(ops.box_blur(image, size=size), image)


@for_each_border
@pytest.mark.parametrize(("sigma", "size"), [(0.4, (3, 3)), (2, (13, 7)), (9, (3, 61))])
@pytest.mark.parametrize(("dtype", "tolerance"), [("uint8", 0.6), ("int16", 0.52), ("f8", 1e-14)])
def test_gaussian_blur(border, sigma, size, dtype, tolerance):
    for shape in SHAPES:
        image = make_random_image(shape, dtype)
        expected = correlate(image, make_gaussian_kernel(sigma, size), border, 7)
        actual = ops.gaussian_blur(image, sigma=sigma, size=size, border=border, border_value=7)
        assert_allclose(actual, expected, 0, tolerance)


@pytest.mark.parametrize("sigma", [0, 0.01, 0.3, 1, 8, 9])
def test_gaussian_blur_keeps_every_constant_image(sigma):
    images = np.arange(256, dtype="uint8").reshape(-1, 1, 1, 1)
    assert_array_equal(ops.gaussian_blur(images, sigma), images)
    assert_array_equal(ops.gaussian_blur(images, sigma, size=49), images)


@pytest.mark.parametrize("sigma", [-1, np.nan, np.inf, 1e300, [1, 2]])
def test_gaussian_blur_rejects_invalid_sigma(sigma):
    with pytest.raises(opsrt.OpError, match="'sigma' needs"):
        ops.gaussian_blur(np.zeros((2, 2)), sigma)


@for_each_border
@pytest.mark.parametrize("size", [(1, 1), (3, 3), (9, 1), (7, 21), (51, 53)])
@pytest.mark.parametrize(("op", "function"), [(ops.erode, np.min), (ops.dilate, np.max)])
def test_erode_and_dilate(border, size, op, function):
    for shape in *SHAPES, (60, 80):
        image = make_random_image(shape, "float32") + 7
        actual = op(image, size=size, border=border, border_value=7)
        assert_array_equal(actual, reduce_windows(function, image, size, border))


@for_each_border
@pytest.mark.parametrize("size", [(3, 5), (11, 11), (1, 35), (29, 3)])
@pytest.mark.parametrize("dtype", ["uint8", "int16", "float32"])
def test_median_blur(border, size, dtype):
    for shape in (1, 1), (2, 5), (12, 300):
        image = make_random_image(shape, dtype)
        actual = ops.median_blur(image, size=size, border=border, border_value=7)
        assert_array_equal(actual, reduce_windows(np.median, image, size, border))


@pytest.mark.parametrize("size", [181, 183])
def test_median_counts_do_not_overflow(size):
    image = np.uint8([[0, 0, 255], [0, 17, 3]])
    expected = reduce_windows(np.median, image, (size, size), "replicate")
    assert_array_equal(ops.median_blur(image, size=size), expected)


def test_median_blur_is_nan_where_the_window_has_one():
    image = make_random_image((14, 30), "float32")
    image[3, 20] = np.nan
    expected = reduce_windows(np.median, image, (11, 11), "replicate")
    assert_array_equal(ops.median_blur(image, size=11), expected)


@for_each_border
def test_convolution_with_a_large_kernel(border):
    image, rng = make_random_image((20, 30)), np.random.default_rng(0)
    for kernel in rng.integers(-9, 9, (11, 13)), np.outer(*rng.integers(-9, 9, (2, 17))):
        actual = ops.convolution(image, kernel, dtype="int32", border=border, border_value=7)
        assert_array_equal(actual, correlate(image, kernel, border, 7))


@for_each_border
@pytest.mark.parametrize("channel_count", [1, 3])
@pytest.mark.parametrize(("dtype", "tolerance"), [("uint8", 0.502), ("float64", 2e-3)])
def test_bilateral_filter(border, channel_count, dtype, tolerance):
    image = np.random.default_rng(0).integers(0, 120, (11, 14, channel_count)).astype(dtype)
    windows = np.stack([extract_windows(c, (7, 7), border, 7) for c in np.moveaxis(image, 2, 0)], 2)
    differences = np.abs(windows - image[..., None, None]).sum(2, keepdims=True)
    y, x = np.indices((7, 7)) - 3
    weights = np.exp(-(differences**2) / (2 * 40**2) - (y * y + x * x) / 8) * (y * y + x * x <= 9)
    expected = (weights * windows).sum((3, 4)) / weights.sum((3, 4))
    actual = ops.bilateral_filter(
        image, sigma_color=40, sigma_space=2, border=border, border_value=7
    )
    assert_allclose(actual, zero_undefined_border(expected, (7, 7), border), 0, tolerance)


@pytest.mark.parametrize(
    ("op", "options"),
    [
        (ops.box_blur, {"size": (3, 21)}),
        (ops.median_blur, {"size": (3, 11)}),
        (ops.erode, {"size": (3, 11)}),
        (ops.gaussian_blur, {"sigma": 2, "size": (3, 51)}),
        (ops.bilateral_filter, {"sigma_color": 90, "sigma_space": 1}),
    ],
)
def test_axes_select_the_layout(op, options):
    images = make_random_image((2, 6, 9, 3))
    expected = np.stack([op(image, **options) for image in images])
    actual = op(images.transpose(0, 3, 2, 1), axes=(3, 2), **options)
    assert_array_equal(actual.transpose(0, 3, 2, 1), expected)


@pytest.mark.parametrize("op", [ops.box_blur, ops.median_blur, ops.erode, ops.dilate])
def test_even_size_is_rejected(op):
    with pytest.raises(opsrt.ArgumentError, match="'size' needs odd sides"):
        op(np.zeros((4, 4)), size=(3, 4))


@pytest.mark.parametrize("side", [17, 127, 129])
def test_box_means_next_to_a_tie_are_rounded_to_nearest(side):
    images = np.full((2, side * side), 254, "uint8")
    images[0, : side * side // 2] = images[1, : side * side // 2 + 1] = 255
    means = ops.box_blur(images.reshape(2, side, side, 1), size=side)
    assert means[:, side // 2, side // 2, 0].tolist() == [254, 255]


@pytest.mark.parametrize("shape", [(30, 30), (7, 6)])
def test_a_large_box_blur_keeps_its_undefined_border_zero_when_traced(shape):
    def blur(image):
        return ops.box_blur(image, size=(21, 19), border="undefined")

    image, weights = np.random.default_rng(0).random((2, *shape))
    np.testing.assert_array_equal(opsrt.fuse(blur)(image), blur(image))
    gradient = opsrt.grad(lambda x: (blur(x) * weights).sum())(image)
    np.testing.assert_allclose((gradient * image).sum(), (blur(image) * weights).sum())
