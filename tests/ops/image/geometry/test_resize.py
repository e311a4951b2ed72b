"""Resizing, against values from TensorFlow and against explicit formulas."""

from functools import partial
from typing import get_args

import numpy as np
import pytest
from scipy import ndimage

import opsrt
from opsrt import ops
from opsrt.ops.image.geometry.resize import Method
from tests.ops.image.geometry.support import assert_close
from tests.ops.image.support import make_uniform_image

METHODS = get_args(Method)


def resize_row(op, values, width, **options):
    """Resize a row, and check that a column gives the same."""
    row = op(np.array([values]), (1, width), **options)
    np.testing.assert_array_equal(op(np.array([values]).T, (width, 1), **options), row.T)
    return row[0]


def test_each_grid_alignment(engine):
    bilinear = partial(resize_row, ops.resize_bilinear, [0, 12], 4)
    assert_close(bilinear(half_pixel_centers=True), [0, 3, 9, 12])
    assert_close(bilinear(), [0, 6, 12, 12])
    assert_close(bilinear(align_corners=True), [0, 4, 8, 12])
    assert_close(resize_row(ops.image_resize, [0, 12], 4), [0, 3, 9, 12])


@pytest.mark.parametrize(
    "op", [ops.resize_bilinear, ops.resize_nearest_neighbor, ops.resize_bicubic]
)
def test_conflicting_alignment_flags_are_rejected(op):
    with pytest.raises(opsrt.ArgumentError, match="cannot both"):
        op(make_uniform_image((2, 2)), (4, 4), align_corners=True, half_pixel_centers=True)


def test_dtypes():
    row = np.uint8([[0, 255]])
    assert ops.image_resize(row, (1, 4)).tolist() == [[0, 63.75, 191.25, 255]]
    assert ops.image_resize(row, (1, 4)).dtype == np.float32
    assert ops.image_resize(row.astype(float), (1, 4)).dtype == np.float32
    assert ops.image_resize(row, (1, 4), method="nearest").dtype == np.uint8
    assert ops.resize_nearest_neighbor([[2**63 - 1]], (1, 2)).tolist() == [[2**63 - 1] * 2]


def test_nearest_rounding(engine):
    nearest = partial(resize_row, ops.image_resize, method="nearest")
    assert nearest(range(6), 3).tolist() == [1, 3, 5]
    assert nearest([0, 1], 41)[20] == 0
    aligned = resize_row(ops.resize_nearest_neighbor, [0, 1], 3, align_corners=True)
    assert aligned.tolist() == [0, 1, 1]


def test_bicubic(engine):
    bicubic = partial(resize_row, ops.image_resize, method="bicubic")
    assert_close(bicubic([0, 0, 255, 255], 8)[2], -17.519)
    assert_close(resize_row(ops.resize_bicubic, [0, 0, 255, 255], 8)[2], 0)
    assert_close(bicubic([0, 0, 255], 5)[3], 165.444)
    assert_close(bicubic([0, 0, 255], 5, antialias=True)[3], 165.560)


def test_antialias(engine):
    spike = [8, 0, 0, 0, 0, 0, 0, 0]
    assert_close(resize_row(ops.image_resize, spike, 2), [0, 0])
    assert_close(resize_row(ops.image_resize, spike, 2, antialias=True), [1.42857, 0])


@pytest.mark.parametrize(
    ("shape", "size", "fitted"),
    [((4, 5), (2, 100), (2, 2)), ((4, 7), (2, 100), (2, 4)), ((1, 90), (9, 9), (1, 9))],
)
def test_aspect_ratio(shape, size, fitted):
    assert (
        ops.image_resize(make_uniform_image(shape), size, preserve_aspect_ratio=True).shape
        == fitted
    )
    assert opsrt.call("image_resize", make_uniform_image(shape), size, bargs=[True]).shape == fitted


def test_bilinear_matches_scipy_zoom(engine):
    image = make_uniform_image((20, 30, 3))
    expected = ndimage.zoom(image, (2.35, 0.4, 1), order=1, mode="nearest", grid_mode=True)
    assert_close(ops.image_resize(image, (47, 12)), expected)


def test_area_equals_the_mean_of_subpixels(engine):
    image = make_uniform_image((10, 6), "uint8")
    expected = image.repeat(4, 0).repeat(9, 1).reshape(4, 10, 9, 6).mean((1, 3))
    assert_close(ops.resize_area(image, (4, 9)), expected)
    assert ops.resize_area([[7]], (1, 3), align_corners=True).tolist() == [[7, 7, 7]]


def evaluate_mitchell(x, b=1 / 3, c=1 / 3):
    near = np.polyval([12 - 9 * b - 6 * c, -18 + 12 * b + 6 * c, 0, 6 - 2 * b], x)
    far = np.polyval([-b - 6 * c, 6 * b + 30 * c, -12 * b - 48 * c, 8 * b + 24 * c], x)
    return np.select([x < 1, x < 2], [near, far])


@pytest.mark.parametrize("antialias", [False, True])
@pytest.mark.parametrize(
    ("method", "kernel"),
    [
        ("lanczos3", lambda x: np.sinc(x) * np.sinc(x / 3) * (x < 3)),
        ("lanczos5", lambda x: np.sinc(x) * np.sinc(x / 5) * (x < 5)),
        ("gaussian", lambda x: np.exp(-(x**2) / (2 * 0.5**2)) * (x < 1.5)),
        ("mitchellcubic", evaluate_mitchell),
    ],
)
def test_filters(method, kernel, antialias):
    values = make_uniform_image(31)
    distances = abs(np.arange(31) + 0.5 - (np.arange(13)[:, None] + 0.5) * 31 / 13)
    weights = kernel(distances * (13 / 31 if antialias else 1))
    actual = resize_row(ops.image_resize, values, 13, method=method, antialias=antialias)
    assert_close(actual, weights @ values / weights.sum(1))


@pytest.mark.parametrize("method", METHODS)
def test_layouts_agree(method):
    batch = make_uniform_image((2, 9, 14, 3), "uint8")
    resize = partial(ops.image_resize, size=(13, 5), method=method, antialias=True)
    expected = resize(batch)
    np.testing.assert_array_equal(resize(batch[1]), expected[1])
    np.testing.assert_array_equal(resize(batch[1, ..., 2]), expected[1, ..., 2])
    channels_first = resize(batch.transpose(0, 3, 1, 2), axes=(2, 3))
    np.testing.assert_array_equal(channels_first.transpose(0, 2, 3, 1), expected)


@pytest.mark.parametrize("method", METHODS)
def test_one_pixel_and_empty_images(method):
    resize = partial(ops.image_resize, method=method)
    assert_close(resize([[7]], (3, 2)), np.full((3, 2), 7))
    assert resize(make_uniform_image((0, 4, 4, 3)), (2, 2**40)).shape == (0, 2, 2**40, 3)
    assert resize(make_uniform_image((0, 4)), (0, 2)).shape == (0, 2)


@pytest.mark.parametrize(
    ("shape", "size"),
    [
        ((0, 4), (2, 2)),
        ((4, 4), (0, 2)),
        ((4, 4), (-1, 2)),
        ((4, 4), (2**31, 2**31)),
        ((4,), (2, 2)),
    ],
)
def test_invalid_sizes_are_rejected(shape, size):
    with pytest.raises(opsrt.OpError, match="image_resize"):
        ops.image_resize(make_uniform_image(shape), size)


def test_nan_propagates_only_through_nonzero_weights(engine):
    actual = resize_row(ops.resize_bilinear, [1, np.nan, 3, np.inf], 8)
    np.testing.assert_array_equal(actual, [1, np.nan, np.nan, np.nan, 3, np.inf, np.inf, np.inf])


@pytest.mark.parametrize("method", METHODS)
def test_the_gradient_is_the_adjoint(method):
    image, weights = make_uniform_image((11, 6, 2)) / 255, make_uniform_image((4, 15, 2)) / 255
    resize = partial(ops.image_resize, size=(4, 15), method=method, antialias=True)
    out, pullback = opsrt.vjp(resize, image)
    assert_close(np.vdot(pullback(weights)[0], image), np.vdot(weights, out))
