"""Filters of any size, segmentation and tracking against OpenCV, on photographs."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from skimage import data, filters

from opsrt import ops
from tests.support import import_peer

cv2 = import_peer("cv2")

MODES = {
    "replicate": cv2.BORDER_REPLICATE,
    "constant": cv2.BORDER_CONSTANT,
    "reflect": cv2.BORDER_REFLECT_101,
}
GRAY_IMAGES = [data.coins(), data.page()]
IMAGES = [data.coins(), data.astronaut()[100:231, 150:327]]
for_each_border = pytest.mark.parametrize(("border", "mode"), MODES.items())


@for_each_border
@pytest.mark.parametrize("sigma", [0.8, 3, 10])
def test_gaussian_blur(border, mode, sigma):
    for image in IMAGES:
        for pixels, tolerance in (image, 1), (image / np.float32(255), 1e-6):
            expected = cv2.GaussianBlur(pixels, (0, 0), sigma, borderType=mode).astype(float)
            assert_allclose(ops.gaussian_blur(pixels, sigma, border=border), expected, 0, tolerance)


@for_each_border
@pytest.mark.parametrize("size", [(7, 11), (31, 25)])
def test_box_blur_erode_and_dilate(border, mode, size):
    for image in IMAGES:
        expected = cv2.blur(image, size[::-1], borderType=mode)
        assert_array_equal(ops.box_blur(image, size=size, border=border), expected)
        for op, peer in (ops.erode, cv2.erode), (ops.dilate, cv2.dilate):
            expected = peer(image, np.ones(size, "uint8"), borderType=mode, borderValue=0)
            assert_array_equal(op(image, size=size, border=border), expected)


@pytest.mark.parametrize("size", [5, 11, 41])
def test_median_blur(size):
    for image in IMAGES:
        assert_array_equal(ops.median_blur(image, size=size), cv2.medianBlur(image, size))


@for_each_border
def test_large_convolution(border, mode):
    image, kernel = np.float32(IMAGES[1]), np.random.default_rng(0).normal(0, 0.01, (13, 11))
    expected = cv2.filter2D(image, -1, kernel, borderType=mode)
    assert_allclose(ops.convolution(image, kernel, border=border), expected, 0, 1e-4)


@for_each_border
@pytest.mark.parametrize("size", [None, 5])
def test_bilateral_filter(border, mode, size):
    for image in IMAGES:
        expected = cv2.bilateralFilter(image, size or 0, 30, 2.5, borderType=mode)
        actual = ops.bilateral_filter(
            image, sigma_color=30, sigma_space=2.5, size=size, border=border
        )
        assert_allclose(actual.astype(int), expected, 0, 1)
        # For uint8 and some sizes OpenCV rounds down, so the rounding is tested with its floats.
        unrounded = cv2.bilateralFilter(np.float32(image), size or 0, 30, 2.5, borderType=mode)
        assert_allclose(actual, unrounded, 0, 0.51)


def test_otsu_threshold():
    for image in *GRAY_IMAGES, data.camera() * np.uint16(200):
        level = ops.otsu_threshold(image)
        assert (
            level == cv2.threshold(image, 0, 1, cv2.THRESH_OTSU)[0] == filters.threshold_otsu(image)
        )


@pytest.mark.parametrize(("size", "offset"), [(11, 2), (35, -3.5)])
def test_adaptive_threshold(size, offset):
    for image in GRAY_IMAGES:
        mean, gaussian = (
            cv2.adaptiveThreshold(image, 255, method, cv2.THRESH_BINARY, size, offset)
            for method in (cv2.ADAPTIVE_THRESH_MEAN_C, cv2.ADAPTIVE_THRESH_GAUSSIAN_C)
        )
        assert_array_equal(ops.adaptive_threshold(image, size=size, offset=offset), mean)
        actual = ops.adaptive_threshold(image, size=size, offset=offset, method="gaussian")
        assert np.mean(actual != gaussian) < 2e-3


@pytest.mark.parametrize("connectivity", [4, 8])
def test_connected_components(connectivity):
    for image in GRAY_IMAGES:
        mask = np.uint8(image > 120)
        labels, count = ops.connected_components(mask, connectivity=connectivity)
        expected_count, expected = cv2.connectedComponentsWithAlgorithm(
            mask, connectivity, cv2.CV_32S, cv2.CCL_SAUF
        )
        assert count == expected_count - 1
        assert_array_equal(labels, expected)


@pytest.mark.parametrize(("size", "levels"), [(21, 4), (11, 6)])
def test_optical_flow_on_a_stereo_pair(size, levels):
    left, right = (cv2.cvtColor(view, cv2.COLOR_RGB2GRAY) for view in data.stereo_motorcycle()[:2])
    corners = cv2.goodFeaturesToTrack(left, 500, 0.01, 8)[:, 0]
    options = {"winSize": (size, size), "maxLevel": levels - 1}
    (expected, status, _), *perturbed = (
        cv2.calcOpticalFlowPyrLK(left, right, corners + shift, None, **options)
        for shift in (0, 0.002, -0.002)
    )
    # Where the iteration diverges, as at an occlusion, a tiny shift changes OpenCV's own result.
    is_stable = np.max([np.abs(result[0] - expected) for result in perturbed], (0, 2)) < 0.01
    points, found = ops.optical_flow_lucas_kanade(left, right, corners, size=size, levels=levels)
    assert_array_equal(found, status[:, 0])
    assert np.mean(is_stable & found) > 0.85
    errors = np.abs(points - expected)[is_stable & found].max(1)
    assert np.mean(errors < 0.02) > 0.995
    assert np.median(errors) < 1e-3
