import itertools
from functools import partial

import cv2
import numpy as np
import tensorflow as tf
import torch

import opsrt
from benchmarks.harness import BenchmarkCase, BenchmarkRow, load_photograph
from opsrt import ops
from opsrt.ops.image.color import color_spaces as matrices

TITLE = "Colour"

OPENCV_CONVERSIONS = {
    "yuv_to_rgb": (cv2.transform, np.float32(matrices.YUV_TO_RGB)),
    "rgb_to_yiq": (cv2.transform, np.float32(matrices.RGB_TO_YIQ)),
    "yiq_to_rgb": (cv2.transform, np.float32(matrices.YIQ_TO_RGB)),
    "rgb_to_hsv": (cv2.cvtColor, cv2.COLOR_RGB2HSV),
    "hsv_to_rgb": (cv2.cvtColor, cv2.COLOR_HSV2RGB),
    "rgb_to_grs": (cv2.cvtColor, cv2.COLOR_RGB2GRAY),
}
ADJUSTMENTS = {
    "adjust_hue": (tf.image.adjust_hue, 0.2),
    "adjust_saturation": (tf.image.adjust_saturation, 1.4),
    "adjust_contrast": (tf.image.adjust_contrast, 1.4),
    "adjust_contrast_v2": (tf.image.adjust_contrast, 1.4),
}
DEGREES = np.float32([360, 1, 1])
BATCH = "64 of 224x224"


def load_image(size, dtype="float32"):
    if size == BATCH:
        return load_photograph((64 * 224, 224), 3, dtype).reshape(64, 224, 224, 3)
    return load_photograph(size, 3, dtype)


def build_conversion_case(name, size, dtype="float32", reuse_output=False):
    op, (convert, argument) = opsrt.get(name), OPENCV_CONVERSIONS[name]
    image = load_image(size, dtype)
    if name.endswith("_to_rgb"):
        image = opsrt.call(f"rgb_to_{name[:3]}", image).copy()
    rows_of_pixels = image.reshape(-1, *image.shape[-2:])
    if name == "hsv_to_rgb":
        rows_of_pixels = rows_of_pixels * DEGREES
    result = op(image).copy()
    out = result if reuse_output else None

    def check_agreement(actual, expected, peer):
        # OpenCV has hue in degrees, rounds to bytes, and weighs red by 0.299.
        scale = DEGREES if (peer, name) == ("OpenCV", "rgb_to_hsv") else 1
        tolerance = 1 if dtype == "uint8" else 2e-4 if peer == "OpenCV" else 1e-5
        np.testing.assert_allclose(actual, expected.reshape(actual.shape) / scale, 0, tolerance)

    peers = {"OpenCV": lambda: convert(rows_of_pixels, argument, out)}
    if not reuse_output:
        tensorflow_op = getattr(tf.image, name.replace("grs", "grayscale"))
        peers["TensorFlow"] = lambda: tensorflow_op(image).numpy()
    return BenchmarkCase(
        lambda: op(image, out=out),
        peers,
        check_agreement=check_agreement,
        transferred=[image, result],
    )


def build_channels_first_case(name):
    op, image = opsrt.get(name), load_image("1080p").transpose(2, 0, 1).copy()
    if name == "rgb_to_hsv":

        def run_opencv():
            pixels, result = cv2.merge(list(image)), np.empty_like(image)
            cv2.split(cv2.cvtColor(pixels, cv2.COLOR_RGB2HSV, pixels), list(result))
            result[0] /= 360
            return result

        peers = {"OpenCV": run_opencv}
    else:
        matrix, planes = OPENCV_CONVERSIONS[name][1], image.reshape(3, -1)
        tensors = torch.from_numpy(matrix), torch.from_numpy(planes)
        peers = {"NumPy": lambda: matrix @ planes, "PyTorch": lambda: torch.mm(*tensors).numpy()}
    # OpenCV adds an epsilon to the divisors of hue and saturation.
    tolerance = 2e-4 if name == "rgb_to_hsv" else 1e-5
    return BenchmarkCase(lambda: op(image, axis=0), peers, tolerance, transferred=[image, image])


def adjust_with_opencv(name, image, amount):
    """Apply the adjustment ``name`` through OpenCV's HSV conversions or its affine transform."""
    rows = image.reshape(-1, *image.shape[-2:])
    if "contrast" in name:
        groups = rows[None] if name == "adjust_contrast" else image.reshape(-1, *image.shape[-3:])
        result = np.empty_like(groups)
        matrix = np.eye(3, 4) * amount
        for group, target in zip(groups, result, strict=True):
            matrix[:, 3] = np.multiply(cv2.mean(group)[:3], 1 - amount)
            cv2.transform(group, matrix, target)
        return result
    hsv = cv2.cvtColor(rows, cv2.COLOR_RGB2HSV)
    if name == "adjust_hue":
        cv2.add(hsv, (amount % 1 * 360, 0, 0, 0), hsv)
    else:
        cv2.multiply(hsv, (1, amount, 1, 0), hsv)
        cv2.min(hsv, (360, 1, 1, 0), hsv)
    return cv2.cvtColor(hsv, cv2.COLOR_HSV2RGB, hsv)


def build_adjustment_case(name, size):
    op, (tensorflow_op, amount), image = opsrt.get(name), ADJUSTMENTS[name], load_image(size)
    # Reshaped to one tall image, a batch has a single mean for each channel, as in ND4J.
    tensorflow_input = image.reshape(-1, *image.shape[-2:]) if name == "adjust_contrast" else image
    peers = {
        "TensorFlow": lambda: tensorflow_op(tensorflow_input, amount).numpy(),
        "OpenCV": partial(adjust_with_opencv, name, image, amount),
    }
    pass_count = 3 if "contrast" in name else 2
    return BenchmarkCase(lambda: op(image, amount), peers, 1e-5, transferred=[image] * pass_count)


def build_random_hue_case():
    image, deltas = load_image((224, 224)), np.random.default_rng(0).uniform(-1, 1, 1000).tolist()

    def cycle_deltas(adjust):
        delta_iterator = itertools.cycle(deltas)
        return lambda: np.asarray(adjust(image, next(delta_iterator)))

    peers = {
        "TensorFlow": cycle_deltas(tf.image.adjust_hue),
        "OpenCV": cycle_deltas(partial(adjust_with_opencv, "adjust_hue")),
    }
    return BenchmarkCase(cycle_deltas(ops.adjust_hue), peers, 1e-5)


def build_dtype_conversion_case(source, target, size):
    image = load_image(size, source)
    peers = {"TensorFlow": lambda: tf.image.convert_image_dtype(image, target, True).numpy()}
    if target == "uint8":
        peers["OpenCV"] = lambda: cv2.convertScaleAbs(image, alpha=255)
    else:
        tensor = torch.from_numpy(image)
        peers["OpenCV"] = lambda: cv2.multiply(image, (1 / 255,) * 4, dtype=cv2.CV_32F)
        peers["NumPy"] = lambda: image * np.float32(1 / 255)
        peers["PyTorch"] = lambda: (tensor * (1 / 255)).numpy()
    transferred = [image, image.astype(target)]
    tolerance = 0 if target == "uint8" else 1e-7
    return BenchmarkCase(
        lambda: ops.convert_image_dtype(image, target), peers, tolerance, transferred=transferred
    )


def build_rows():
    for name in OPENCV_CONVERSIONS:
        for size in "1080p", "64x64", "1001x777":
            yield BenchmarkRow(
                name, size, partial(build_conversion_case, name, size), headline=size == "1080p"
            )
        yield BenchmarkRow(
            name,
            "1080p, outputs given",
            partial(build_conversion_case, name, "1080p", reuse_output=True),
        )
    yield BenchmarkRow(
        "rgb_to_grs", "1080p uint8", partial(build_conversion_case, "rgb_to_grs", "1080p", "uint8")
    )
    yield BenchmarkRow("rgb_to_hsv", BATCH, partial(build_conversion_case, "rgb_to_hsv", BATCH))
    for name in "rgb_to_yiq", "rgb_to_hsv":
        yield BenchmarkRow(name, "1080p, channels first", partial(build_channels_first_case, name))
    for name in ADJUSTMENTS:
        for size in "1080p", "64x64", BATCH:
            yield BenchmarkRow(
                name, size, partial(build_adjustment_case, name, size), headline=size == "1080p"
            )
    yield BenchmarkRow("adjust_hue", "224x224, a new delta each call", build_random_hue_case)
    for source, target in ("uint8", "float32"), ("float32", "uint8"):
        for size in "1080p", "64x64":
            build = partial(build_dtype_conversion_case, source, target, size)
            is_headline = source == "uint8"
            case = f"{size}, {source} to {target}"
            yield BenchmarkRow(
                "convert_image_dtype", case, build, headline=is_headline and size == "1080p"
            )
