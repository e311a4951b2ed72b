import numpy as np
import pytest

from opsrt import ops
from tests.support import import_peer

cv2, data = import_peer("cv2"), import_peer("skimage.data")


@pytest.fixture(params=["camera", "coins", "noise"])
def image(request, engine):
    if request.param == "noise":
        return np.random.default_rng(0).integers(0, 256, (120, 160), np.uint8)
    return getattr(data, request.param)()


@pytest.mark.parametrize("bins", [256, 16, 10, 7])
def test_histogram(image, bins):
    expected = cv2.calcHist([image], [0], None, [bins], [0, 256]).ravel()
    np.testing.assert_array_equal(ops.image_histogram(image, bins=bins), expected)


def test_equalize(image):
    np.testing.assert_array_equal(ops.equalize_histogram(image), cv2.equalizeHist(image))


def test_integral(image):
    np.testing.assert_array_equal(ops.integral_image(image), cv2.integral(image)[1:, 1:])


def test_mean_stddev(image):
    expected = np.float32(cv2.meanStdDev(image)).ravel()
    np.testing.assert_array_equal(ops.mean_stddev(image), expected)


def test_min_max_location(image):
    result = ops.min_max_location(image)
    first = tuple(result.min_positions[0]), tuple(result.max_positions[0])
    assert (result.minimum, result.maximum, *first) == cv2.minMaxLoc(image)
