"""Resizing and cropping of photographs, against TensorFlow, Pillow and OpenCV."""

from functools import partial
from typing import get_args

import numpy as np
import pytest

import opsrt
from opsrt import ops
from opsrt.ops.image.geometry.resize import Method
from tests.support import import_peer

tf, data = import_peer("tensorflow"), import_peer("skimage.data")
PHOTO = data.astronaut()
WIDE = np.concatenate([PHOTO[100:201], PHOTO[300:401], PHOTO[:101], PHOTO[400:501, :383]], 1)
CASES = [(PHOTO, (224, 224)), (PHOTO[:97, :131], (301, 173)), (PHOTO, (3, 777)), (PHOTO, (1, 1))]
CASES += [(WIDE, (37, 1277)), (WIDE, (101, 2503)), (WIDE[..., :1], (150, 333))]
FLAGS = [{}, {"align_corners": True}, {"half_pixel_centers": True}]

pytestmark = pytest.mark.usefixtures("engine")


def assert_close(actual, expected, exact=False):
    np.testing.assert_allclose(actual, np.asarray(expected), 0, 0 if exact else 255e-5, strict=True)


@pytest.mark.parametrize("antialias", [False, True])
@pytest.mark.parametrize("method", get_args(Method))
def test_image_resize(method, antialias):
    for image, size in CASES:
        actual = ops.image_resize(image, size, method=method, antialias=antialias)
        assert_close(
            actual, tf.image.resize(image, size, method, antialias=antialias), method == "nearest"
        )


@pytest.mark.parametrize(
    ("op", "name", "flags"),
    [
        *[(ops.resize_bilinear, "ResizeBilinear", flags) for flags in FLAGS],
        *[(ops.resize_bicubic, "ResizeBicubic", flags) for flags in FLAGS],
        *[(ops.resize_nearest_neighbor, "ResizeNearestNeighbor", flags) for flags in FLAGS],
        *[(ops.resize_area, "ResizeArea", flags) for flags in FLAGS[:2]],
    ],
)
def test_raw_ops(op, name, flags):
    for image, size in CASES:
        expected = getattr(tf.raw_ops, name)(images=image[None], size=size, **flags)
        assert_close(op(image[None], size, **flags), expected, "Nearest" in name)


def test_aspect_ratio():
    for h, w, *size in np.random.default_rng(0).integers(8, 60, (60, 4)).tolist():
        image = PHOTO[:h, :w]
        expected = tf.image.resize(image, size, preserve_aspect_ratio=True)
        assert_close(ops.image_resize(image, size, preserve_aspect_ratio=True), expected)


@pytest.mark.parametrize("method", [m for m in get_args(Method) if m != "area"])
def test_resize_gradient(method):
    image, grad = tf.constant(PHOTO[None, :50, :40], "float32"), np.float32(PHOTO[None, :23, :61])
    with tf.GradientTape() as tape:
        tape.watch(image)
        out = tf.image.resize(image, (23, 61), method, antialias=True)
    resize = partial(ops.image_resize, size=(23, 61), method=method, antialias=True)
    (actual,) = opsrt.vjp(resize, image.numpy())[1](grad)
    assert_close(actual, tape.gradient(out, image, tf.constant(grad)))


@pytest.mark.parametrize("method", ["bilinear", "nearest"])
@pytest.mark.parametrize("size", [(64, 48), (1, 301), (7, 1)])
def test_crop_and_resize(method, size):
    rng, images = np.random.default_rng(1), np.float32([WIDE, WIDE[::-1]])
    boxes, index = np.float32(rng.uniform(-0.2, 1.2, (30, 4))), rng.integers(0, 2, 30, "int32")
    expected = tf.image.crop_and_resize(images, boxes, index, size, method, 5)
    actual = ops.crop_and_resize(images, boxes, index, size, method=method, extrapolation_value=5)
    assert_close(actual, expected, method == "nearest")


@pytest.mark.parametrize("method", ["bilinear", "nearest"])
@pytest.mark.parametrize("size", [(9, 14), (1, 5)])
def test_crop_gradients(method, size):
    rng, images = np.random.default_rng(2), np.float32([PHOTO[:40, :50], PHOTO[90:130, :50]])
    boxes, index = np.float32(rng.uniform(-0.2, 1.2, (9, 4))), rng.integers(0, 2, 9, "int32")
    grad = rng.random((9, *size, 3), "float32")
    crop = partial(ops.crop_and_resize, box_index=index, size=size, method=method)
    actual = opsrt.vjp(crop, images, boxes)[1](grad)
    # One box at a time, since TensorFlow's threads lose updates where boxes overlap.
    compute_image_gradient = partial(
        tf.raw_ops.CropAndResizeGradImage, image_size=images.shape, T="float32", method=method
    )
    per_box_gradients = (
        compute_image_gradient(grads=grad[[k]], boxes=boxes[[k]], box_ind=index[[k]])
        for k in range(9)
    )
    np.testing.assert_allclose(actual[0], sum(per_box_gradients), 0, 1e-5)
    box_gradients = tf.raw_ops.CropAndResizeGradBoxes(
        grads=grad, image=images, boxes=boxes, box_ind=index
    )
    # TensorFlow gives "nearest" a nonzero gradient.
    expected = box_gradients.numpy() * (method == "bilinear")
    np.testing.assert_allclose(actual[1], expected, 0, 1e-5 * np.abs(expected).max())


@pytest.mark.parametrize(("method", "code"), [("lanczos3", 1), ("bilinear", 2), ("bicubic", 3)])
def test_antialiasing_matches_pillow(method, code):
    gray = np.float32(PHOTO[..., 1])
    expected = import_peer("PIL.Image").fromarray(gray).resize((128, 64), code)
    assert_close(ops.image_resize(gray, (64, 128), method=method, antialias=True), expected)


def test_resizes_match_opencv():
    cv2, image = import_peer("cv2"), np.float32(PHOTO)
    for method, code in ("bilinear", cv2.INTER_LINEAR), ("area", cv2.INTER_AREA):
        expected = cv2.resize(image, (256, 128), interpolation=code)
        assert_close(ops.image_resize(image, (128, 256), method=method), expected)
    expected = cv2.resize(PHOTO, (1024, 128), interpolation=cv2.INTER_NEAREST)
    assert_close(ops.resize_nearest_neighbor(PHOTO, (128, 1024)), expected, exact=True)
