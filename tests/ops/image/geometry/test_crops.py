"""``crop_and_resize``, against known values and SciPy."""

from functools import partial

import numpy as np
import pytest
from scipy import ndimage

import opsrt
from opsrt import ops
from tests.ops.image.geometry.support import assert_close
from tests.ops.image.support import make_uniform_image

FULL_IMAGE_BOX = [[0, 0, 1, 1]]


def crop_row(values, box, width, **options):
    return ops.crop_and_resize(np.array([values]), [box], [0], (1, width), **options)[0, 0].tolist()


def test_crop_corners_are_the_box_corners(engine):
    crop = partial(crop_row, np.float32([0, 10, 20, 30]))
    assert crop([0, 0, 1, 1], 2) == [0, 30]
    assert crop([0, 0, 1, 1], 1) == [15]
    assert crop([0, 1, 1, 0], 2) == [30, 0]
    assert crop([0, 0, 1, 1.01], 2, extrapolation_value=-1) == [0, -1]
    assert crop([0, 0, 1, 1], 3, method="nearest") == [0, 20, 30]


@pytest.mark.parametrize(("length", "width"), [(8, 14), (4, 22)])
def test_crop_sample_on_the_edge_is_not_extrapolated(length, width):
    assert crop_row(np.ones(length, "float32"), [0, 0, 1, 1], width) == [1] * width
    assert crop_row(np.ones(length, "float32"), [0, 1, 1, 0], width) == [1] * width


def test_crops_match_scipy_interpolation(engine):
    images = make_uniform_image((3, 12, 17), "float64")
    boxes = make_uniform_image((6, 4), "float64") / 170 - 0.25
    index = [2, 0, 1, 1, 2, 0]
    crops = ops.crop_and_resize(images[..., None], boxes, index, (5, 9), extrapolation_value=3)
    for crop, (y1, x1, y2, x2), k in zip(crops, boxes, index, strict=True):
        grid = np.meshgrid(np.linspace(y1, y2, 5) * 11, np.linspace(x1, x2, 9) * 16, indexing="ij")
        assert_close(
            crop[..., 0], ndimage.map_coordinates(images[k], grid, order=1, cval=3), atol=1e-10
        )
    options = {"extrapolation_value": 3, "axes": (2, 3)}
    channels_first = ops.crop_and_resize(images[:, None], boxes, index, (5, 9), **options)
    np.testing.assert_array_equal(channels_first[:, 0], crops[..., 0])


def test_integer_crops_are_rounded(engine):
    assert crop_row(np.uint8([0, 255]), [0, 0, 1, 1], 5) == [0, 64, 128, 191, 255]
    with pytest.raises(opsrt.ArgumentError, match="extrapolation_value"):
        crop_row(np.uint8([0, 255]), [0, 0, 1, 1], 5, extrapolation_value=-1)


@pytest.mark.parametrize("method", ["bilinear", "nearest"])
@pytest.mark.parametrize("edge", [np.nan, np.inf, -1e30, 1e300])
def test_nonfinite_and_huge_boxes_are_extrapolated(engine, method, edge):
    actual = crop_row([1.0, 2.0], [0, edge, 1, edge], 3, method=method, extrapolation_value=9)
    assert actual == [9, 9, 9]


@pytest.mark.parametrize("index", [-1, 2, 2**40])
def test_invalid_box_index_is_rejected(index):
    out = np.ones((1, 2, 2, 1), "float32")
    with pytest.raises(opsrt.ArgumentError, match="box_index"):
        ops.crop_and_resize(
            make_uniform_image((2, 3, 3, 1)), FULL_IMAGE_BOX, [index], (2, 2), out=out
        )
    assert out.all()


def test_no_boxes():
    crops = ops.crop_and_resize(
        make_uniform_image((2, 3, 3, 1)), np.empty((0, 4)), np.empty(0, int), (2, 5)
    )
    assert crops.shape == (0, 2, 5, 1)
