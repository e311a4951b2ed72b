"""The filters and detectors against OpenCV and TensorFlow."""

from functools import partial

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from skimage import data

from opsrt import ops
from tests.ops.image.support import SIZES, make_random_image, zero_undefined_border
from tests.support import import_peer

cv2 = import_peer("cv2")

MODES = {
    "replicate": cv2.BORDER_REPLICATE,
    "constant": cv2.BORDER_CONSTANT,
    "reflect": cv2.BORDER_REFLECT_101,
}
GRAY_IMAGES = [data.camera(), data.coins(), make_random_image((120, 160))]
IMAGES = [
    data.astronaut()[100:231, 150:327],
    *map(make_random_image, SIZES),
    make_random_image((120, 160)),
]
for_each_border = pytest.mark.parametrize(("border", "mode"), MODES.items())


@for_each_border
@pytest.mark.parametrize("size", [1, 3, 5, 7, cv2.FILTER_SCHARR])
def test_derivatives(size, border, mode):
    op = {1: ops.derivative, cv2.FILTER_SCHARR: ops.scharr}.get(size, partial(ops.sobel, size=size))
    depth = cv2.CV_32F if size == 7 else cv2.CV_16S
    for image in IMAGES:
        gx, gy = op(image, border=border)
        assert_array_equal(gx, cv2.Sobel(image, depth, 1, 0, ksize=size, borderType=mode))
        assert_array_equal(gy, cv2.Sobel(image, depth, 0, 1, ksize=size, borderType=mode))


def test_undefined_border_matches_in_the_interior(engine):
    for image in IMAGES:
        expected = cv2.Sobel(image, cv2.CV_16S, 1, 0, ksize=1)
        assert_array_equal(
            ops.derivative(image, border="undefined").gx, zero_undefined_border(expected, (3, 3))
        )


@for_each_border
def test_plan_window(border, mode, engine):
    image, window = GRAY_IMAGES[0], (slice(0, 200), slice(101, 512))
    gy = ops.derivative.configure(image, direction="y", border=border)(image, window=window)
    expected = cv2.Sobel(image, cv2.CV_16S, 0, 1, ksize=1, borderType=mode)
    assert_array_equal(gy[window], expected[window])


def test_sobel_edges_of_tensorflow():
    batch = IMAGES[0][None].astype(np.float32) / 255
    gx, gy = ops.sobel(batch, border="reflect")
    tf = import_peer("tensorflow")
    assert_allclose(np.stack([gy, gx], -1), tf.image.sobel_edges(tf.constant(batch)), 0, 1e-6)


def test_magnitude_and_phase():
    gx, gy = make_random_image((2, 120, 160), "int16")
    x, y = gx.astype(np.float32), gy.astype(np.float32)
    l1 = cv2.add(cv2.absdiff(gx, 0), cv2.absdiff(gy, 0))
    assert_array_equal(ops.magnitude(gx, gy, norm="l1"), l1)
    assert_allclose(ops.magnitude(gx, gy), cv2.magnitude(x, y).clip(0, 32767), 0, 0.51)
    assert_allclose(ops.magnitude(x, y), cv2.magnitude(x, y), 1e-6)
    expected_phase = cv2.phase(x, y, angleInDegrees=True) * 256 / 360
    assert abs((ops.phase(gx, gy) - expected_phase + 128) % 256 - 128).max() < 0.51


@for_each_border
def test_blurs_rounded_to_the_nearest(border, mode):
    options = {"rounding": "nearest", "border": border}
    for image in IMAGES:
        assert_array_equal(ops.box3x3(image, **options), cv2.blur(image, (3, 3), borderType=mode))
        for op, side in (ops.gaussian3x3, 3), (ops.gaussian5x5, 5):
            expected = cv2.GaussianBlur(image, (side, side), 0, borderType=mode)
            assert_array_equal(op(image, **options), expected)


@for_each_border
@pytest.mark.parametrize(("dtype", "depth"), [("uint8", cv2.CV_8U), ("int16", cv2.CV_16S)])
def test_convolution(dtype, depth, border, mode):
    rng, image = np.random.default_rng(0), IMAGES[0]
    convolve = partial(ops.convolution, image, dtype=dtype, border=border)
    for shape in (3, 3), (5, 5), (3, 9), (9, 9):
        kernel = rng.integers(-9, 10, shape).astype(np.float32)
        assert_array_equal(convolve(kernel), cv2.filter2D(image, depth, kernel, borderType=mode))
        expected = cv2.filter2D(image, depth, kernel / 41, borderType=mode)
        assert_allclose(convolve(kernel, scale=41).astype(int), expected.astype(int), 0, 1)
        column, row = kernel[:, 0].copy(), kernel[0]
        expected = cv2.sepFilter2D(image, depth, row, column, borderType=mode)
        assert_array_equal(convolve(np.outer(column, row)), expected)


@for_each_border
@pytest.mark.parametrize(("function", "name"), [("min", "erode"), ("max", "dilate")])
def test_morphology(function, name, border, mode):
    opencv_op = partial(getattr(cv2, name), borderType=mode, borderValue=(90,) * 3)
    options = {"border": border, "border_value": 90}
    masks = {
        "cross": cv2.getStructuringElement(cv2.MORPH_CROSS, (5, 5)),
        "": make_random_image((5, 5)) // 128,
    }
    for image in IMAGES:
        assert_array_equal(getattr(ops, name)(image, **options), opencv_op(image, None))
        for pattern, mask in masks.items():
            actual = ops.non_linear_filter(
                image, function=function, mask=pattern or mask, size=5, **options
            )
            assert_array_equal(actual, opencv_op(image, mask))


def test_medians():
    for image in IMAGES:
        assert_array_equal(ops.median3x3(image), cv2.medianBlur(image, 3))
        assert_array_equal(ops.non_linear_filter(image, size=5), cv2.medianBlur(image, 5))


def test_suppression_matches_two_dilations():
    earlier = np.uint8([[1, 1, 1], [1, 0, 0], [0, 0, 0]])
    for image in GRAY_IMAGES:
        before, after = (cv2.dilate(image, mask) for mask in (earlier, np.flip(earlier).copy()))
        expected = np.where((image >= before) & (image > after), image, 0)
        assert_array_equal(ops.non_maxima_suppression3x3(image), expected)


@pytest.mark.parametrize("norm", ["l1", "l2"])
@pytest.mark.parametrize(("size", "threshold_scale"), [(3, 1), (5, 12)])
def test_canny(size, threshold_scale, norm, engine):
    for image in *GRAY_IMAGES, *IMAGES[1:], make_random_image((700, 900)):
        for low, high in (
            (0, 0),
            (20.5 * threshold_scale, 99.9 * threshold_scale),
            (100 * threshold_scale, 700 * threshold_scale),
        ):
            expected = cv2.Canny(image, low, high, apertureSize=size, L2gradient=norm == "l2")
            assert_array_equal(ops.canny(image, low, high, size=size, norm=norm), expected)


@for_each_border
@pytest.mark.parametrize(("size", "block"), [(3, 3), (5, 7), (7, 5)])
def test_harris_strengths(size, block, border, mode):
    image = GRAY_IMAGES[0]
    positions, strengths = ops.harris_corners(image, size=size, block_size=block, border=border)
    expected = cv2.cornerHarris(image, block, size, 0.04, borderType=mode)
    assert strengths[0] == pytest.approx(expected.max(), 1e-5)
    assert_allclose(strengths, expected[positions[:, 1], positions[:, 0]], 0, 1e-6 * expected.max())


@pytest.mark.parametrize("threshold", [1, 10, 40])
def test_fast(threshold, engine):
    for image in GRAY_IMAGES:
        keypoints = cv2.FastFeatureDetector_create(threshold, False).detect(image)
        actual = ops.fast_corners(image, threshold=threshold, suppress=False)
        assert_array_equal(actual.positions, cv2.KeyPoint_convert(keypoints))
        keypoints = cv2.FastFeatureDetector_create(threshold, True).detect(image)
        actual = np.column_stack(ops.fast_corners(image, threshold=threshold)).tolist()
        assert {(*point.pt, point.response) for point in keypoints} <= set(map(tuple, actual))


def test_canny_of_a_color_image_differs_from_opencv_as_documented():
    image = IMAGES[0]
    actual = ops.canny(image, 100, 200)
    per_channel = [cv2.Canny(channel, 100, 200) for channel in cv2.split(image)]
    assert_array_equal(actual, np.dstack(per_channel))
    assert cv2.Canny(image, 100, 200).shape == image.shape[:2]


@pytest.mark.parametrize(("dtype", "tolerance"), [("uint16", 0), ("int16", 1)])
def test_gaussian_blur_of_16_bit_images(dtype, tolerance):
    image = make_random_image((90, 120), dtype)
    for op, side in (ops.gaussian3x3, 3), (ops.gaussian5x5, 5):
        actual = op(image, rounding="nearest", border="reflect").astype(int)
        assert_allclose(actual, cv2.GaussianBlur(image, (side, side), 0), 0, tolerance)
