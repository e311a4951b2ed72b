from functools import partial

import cv2
import numpy as np

from benchmarks.harness import BenchmarkCase, BenchmarkRow, load_photograph
from opsrt import ops

TITLE = "Image statistics"


def load_batch():
    return np.ascontiguousarray(load_photograph((64 * 64, 64)).reshape(64, 64, 64, 1))


IMAGES = {
    "1080p": partial(load_photograph, "1080p"),
    "1080p, 3 channels": partial(load_photograph, "1080p", 3),
    "1080p, channels first": lambda: np.ascontiguousarray(
        load_photograph("1080p", 3).transpose(2, 0, 1)
    ),
    "64 of 64x64": load_batch,
    "64x64": partial(load_photograph, "64x64"),
    "1001x777": partial(load_photograph, "1001x777"),
    "4K": partial(load_photograph, "4K"),
    "1080p float32": partial(load_photograph, "1080p", 1, "float32"),
}


def load_inputs(case):
    """Return the image of ``case``, its ``axes``, and its parts for separate OpenCV calls."""
    image = IMAGES[case]()
    axes = (1, 2) if "first" in case else None
    return image, axes, list(image) if axes or image.ndim == 4 else [image]


def split_planes(opencv_input):
    return (
        cv2.split(opencv_input)
        if opencv_input.ndim == 3 and opencv_input.shape[2] > 1
        else [opencv_input]
    )


def build_histogram_case(case):
    image, axes, opencv_inputs = load_inputs(case)
    upper_bound = 256 if image.dtype == np.uint8 else 2
    channels = range(opencv_inputs[0].shape[2] if opencv_inputs[0].ndim == 3 else 1)

    def run_opencv():
        return [
            cv2.calcHist([p], [c], None, [256], [0, upper_bound])
            for p in opencv_inputs
            for c in channels
        ]

    return BenchmarkCase(
        lambda: ops.image_histogram(image, range=upper_bound, axes=axes),
        {"OpenCV": run_opencv},
        check_agreement=lambda actual, expected, _: np.testing.assert_equal(
            actual.ravel(), np.ravel(expected)
        ),
        transferred=[image],
    )


def build_equalize_case(case, reuse_output=False):
    image, axes, opencv_inputs = load_inputs(case)
    out = np.zeros_like(image) if reuse_output else None

    def equalize_image(opencv_input):
        equalized = [cv2.equalizeHist(plane, out) for plane in split_planes(opencv_input)]
        return cv2.merge(equalized) if len(equalized) > 1 else equalized[0]

    return BenchmarkCase(
        lambda: ops.equalize_histogram(image, axes=axes, out=out),
        {"OpenCV": lambda: [equalize_image(opencv_input) for opencv_input in opencv_inputs]},
        check_agreement=lambda actual, expected, _: np.testing.assert_allclose(
            actual.ravel(), np.ravel(expected), 0, 1
        ),
        transferred=[image] * 3,
    )


def build_integral_case(case, reuse_output=False):
    image, axes, opencv_inputs = load_inputs(case)
    result = ops.integral_image(image, axes=axes)
    out, padded = (result, cv2.integral(image)) if reuse_output else (None, None)

    def check_agreement(actual, expected, peer):
        np.testing.assert_allclose(actual.ravel(), np.ravel([t[1:, 1:] for t in expected]), 1e-12)

    return BenchmarkCase(
        lambda: ops.integral_image(image, axes=axes, out=out),
        {"OpenCV": lambda: [cv2.integral(opencv_input, padded) for opencv_input in opencv_inputs]},
        check_agreement=check_agreement,
        transferred=[image, result],
    )


def build_mean_stddev_case(case):
    image, axes, opencv_inputs = load_inputs(case)

    def check_agreement(actual, expected, peer):
        np.testing.assert_allclose(np.ravel(actual), np.swapaxes(expected, 0, 1).ravel(), 1e-6)

    return BenchmarkCase(
        lambda: ops.mean_stddev(image, axes=axes),
        {"OpenCV": lambda: [cv2.meanStdDev(opencv_input) for opencv_input in opencv_inputs]},
        check_agreement=check_agreement,
        transferred=[image],
    )


def build_min_max_case(case):
    image, axes, opencv_inputs = load_inputs(case)

    def check_agreement(actual, expected, peer):
        for actual_field, expected_field in zip(actual, zip(*expected, strict=True), strict=False):
            np.testing.assert_equal(actual_field.ravel(), np.ravel(expected_field))

    return BenchmarkCase(
        lambda: ops.min_max_location(image, first=True, axes=axes),
        {
            "OpenCV": lambda: [
                cv2.minMaxLoc(plane) for p in opencv_inputs for plane in split_planes(p)
            ]
        },
        check_agreement=check_agreement,
        transferred=[image],
    )


def build_all_positions_case():
    image = load_photograph("1080p")

    def run_opencv():
        low, high, _, _ = cv2.minMaxLoc(image)
        return low, high, *(cv2.findNonZero(cv2.compare(image, x, cv2.CMP_EQ)) for x in (low, high))

    return BenchmarkCase(lambda: ops.min_max_location(image)[:4], {"OpenCV": run_opencv})


def build_rows():
    builders = {
        "image_histogram": build_histogram_case,
        "equalize_histogram": build_equalize_case,
        "integral_image": build_integral_case,
        "mean_stddev": build_mean_stddev_case,
        "min_max_location": build_min_max_case,
    }
    for name, build in builders.items():
        for case in IMAGES:
            if build is not build_equalize_case or "float" not in case:
                yield BenchmarkRow(name, case, partial(build, case), headline=case == "1080p")
        if build in (build_equalize_case, build_integral_case):
            yield BenchmarkRow(name, "1080p, outputs given", partial(build, "1080p", True))
    yield BenchmarkRow("min_max_location", "1080p, all positions", build_all_positions_case)
