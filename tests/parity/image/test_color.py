"""The colour ops against TensorFlow, on a real photograph."""

import itertools

import numpy as np
import pytest
from skimage import data

import opsrt
from opsrt import ops
from tests.support import import_peer

tf = import_peer("tensorflow")
cv2 = import_peer("cv2")

PHOTO_UINT8 = data.astronaut()[40:291, 90:423]
PHOTO = (PHOTO_UINT8 / 255).astype(np.float32)
BATCH = np.stack([PHOTO, PHOTO[::-1, :, ::-1] ** 2])
OUT_OF_RANGE = np.random.default_rng(0).uniform(-1, 2, (50, 70, 3)).astype(np.float32)
INTEGERS = [f"{sign}int{bits}" for sign in ("u", "") for bits in (8, 16, 32, 64)]
FLOATS = ["float16", "bfloat16", "float32", "float64"]
CONVERSIONS = {
    name: getattr(tf.image, name.replace("grs", "grayscale"))
    for space in ("yuv", "yiq", "hsv", "grs")
    for name in (f"rgb_to_{space}", f"{space}_to_rgb")
    if name != "grs_to_rgb"
}


def assert_close(actual, expected, tolerance=2e-6):
    expected = np.asarray(expected)
    assert (actual.shape, actual.dtype) == (expected.shape, expected.dtype)
    np.testing.assert_allclose(actual.astype(float), expected.astype(float), tolerance, tolerance)


@pytest.mark.parametrize("name", CONVERSIONS)
def test_conversions(name, engine):
    for image in BATCH, OUT_OF_RANGE:
        assert_close(opsrt.call(name, image), CONVERSIONS[name](image))
    if name != "rgb_to_grs":
        double = OUT_OF_RANGE.astype(float)
        assert_close(opsrt.call(name, double), CONVERSIONS[name](tf.constant(double)), 1e-12)


@pytest.mark.parametrize("name", CONVERSIONS)
def test_any_channel_axis(name):
    expected = CONVERSIONS[name](BATCH).numpy()
    for axis in range(4):
        image = np.moveaxis(BATCH, -1, axis).copy()
        assert_close(np.moveaxis(opsrt.call(name, image, axis=axis), axis, -1), expected)
        if name != "rgb_to_grs":
            opsrt.call(name, image, axis=axis, out=image)
            assert_close(np.moveaxis(image, axis, -1), expected)


def test_grayscale_of_every_uint8_color():
    """TensorFlow's matrix product rounds differently on each CPU, which matters near integers."""
    colors = np.indices((256,) * 3, np.uint8).reshape(3, -1).T.copy()
    actual, expected = ops.rgb_to_grs(colors)[:, 0], tf.image.rgb_to_grayscale(colors).numpy()[:, 0]
    differing = np.flatnonzero(actual != expected)
    exact = colors[differing] @ [0.2989, 0.587, 0.114] * 255.5 / 255
    assert (np.abs(exact - np.rint(exact)) < 1e-4).all()
    assert (np.abs(actual[differing].astype(int) - expected[differing]) == 1).all()


@pytest.mark.parametrize("dtype", INTEGERS)
def test_grayscale_of_integers(dtype):
    dtype_max = np.iinfo(dtype).max
    image = ops.convert_image_dtype(OUT_OF_RANGE / 2, dtype)
    expected = tf.image.rgb_to_grayscale(image).numpy()
    difference = np.abs(ops.rgb_to_grs(image).astype(float) - expected)
    assert difference.max() <= max(1, 3e-7 * dtype_max)
    assert dtype_max > 2**16 or difference.mean() < 0.01


def test_hsv_matches_opencv_after_converting_degrees():
    hsv = cv2.cvtColor(PHOTO, cv2.COLOR_RGB2HSV) / np.float32([360, 1, 1])
    assert_close(ops.rgb_to_hsv(PHOTO), hsv, 1e-4)


@pytest.mark.parametrize(
    ("name", "tensorflow_op", "amounts"),
    [
        ("adjust_hue", tf.image.adjust_hue, [-1, -0.6, -1e-9, 0, 0.1, 1 / 6, 0.5, 0.99, 1]),
        ("adjust_saturation", tf.image.adjust_saturation, [-1, 0, 0.3, 1, 1.7, 50]),
        ("adjust_contrast_v2", tf.image.adjust_contrast, [-1, 0, 0.3, 1, 2.5]),
    ],
)
def test_adjustments(name, tensorflow_op, amounts, engine):
    for image, amount in itertools.product([BATCH, OUT_OF_RANGE], amounts):
        assert_close(opsrt.call(name, image, amount), tensorflow_op(image, amount), 1e-5)


@pytest.mark.parametrize("name", [name for name in CONVERSIONS if name != "hsv_to_rgb"])
def test_gradients(name):
    """TensorFlow has none for hsv_to_rgb."""
    image = tf.constant(np.abs(OUT_OF_RANGE))
    out, pullback = opsrt.vjp(opsrt.get(name), image.numpy())
    cotangent = OUT_OF_RANGE[::-1, :, : out.shape[-1]]
    with tf.GradientTape() as tape:
        tape.watch(image)
        expected = CONVERSIONS[name](image)
    assert_close(
        pullback(cotangent)[0], tape.gradient(expected, image, tf.constant(cotangent)), 1e-4
    )


@pytest.mark.parametrize("source", INTEGERS + FLOATS)
def test_convert_image_dtype(source):
    rng, dtype = np.random.default_rng(1), opsrt.Spec((), source).dtype
    if source in INTEGERS:
        limits = np.iinfo(dtype)
        values = rng.integers(limits.min, limits.max, 500, dtype, endpoint=True)
        image = np.append(values, np.array([limits.min, 0, 1, limits.max], dtype))
    else:
        image = np.append(rng.uniform(0, 0.99, 500), [0, 0.5]).astype(dtype)
    for target in INTEGERS + FLOATS:
        wide_dtypes = {source, target} & {"uint16", "uint32", "int32", "uint64", "int64"}
        if wide_dtypes and "float16" in (source, target):
            continue  # TensorFlow's scale overflows
        # TensorFlow has no clamp for uint32 and uint64, and clamps all of int64 to a uint64 of 0.
        clamps = source not in ("uint32", "uint64") and (source, target) != ("int64", "uint64")
        for saturate in (False, True) if clamps else (False,):
            expected = tf.image.convert_image_dtype(image, target, saturate).numpy()
            actual = ops.convert_image_dtype(image, target, saturate=saturate)
            assert actual.dtype == expected.dtype
            np.testing.assert_array_equal(actual, expected, f"{target}, {saturate=}")
