from functools import partial

import cv2
import numpy as np
import tensorflow as tf

import opsrt
from benchmarks.harness import SIZES, BenchmarkCase, BenchmarkRow, load_photograph
from opsrt import ops

TITLE = "Derivative, YUV and a user's op"


@opsrt.op(shape=lambda image: image, dtype=lambda: np.int16, jit=True)
def laplacian(image: opsrt.UInt8) -> opsrt.Int16:
    p = opsrt.stencil(image, radius=1, border="replicate")
    return 4 * p[0, 0].astype(np.int16) - p[-1, 0] - p[1, 0] - p[0, -1] - p[0, 1]


def build_derivative_case(size, reuse_output):
    gray = load_photograph(size)
    gx, gy = np.zeros((2, *gray.shape), np.int16)
    x, y = (gx, gy) if reuse_output else (None, None)

    def run_opencv():
        # This is several times faster than cv2.Sobel with ksize=1, and gives the same output.
        padded = cv2.copyMakeBorder(gray, 1, 1, 1, 1, cv2.BORDER_REPLICATE)
        return (
            cv2.subtract(padded[1:-1, 2:], padded[1:-1, :-2], x, dtype=cv2.CV_16S),
            cv2.subtract(padded[2:, 1:-1], padded[:-2, 1:-1], y, dtype=cv2.CV_16S),
        )

    return BenchmarkCase(
        lambda: ops.derivative(gray, out=(gx, gy) if reuse_output else None),
        {"OpenCV": run_opencv},
        transferred=[gray, gx, gy],
    )


def build_yuv_case(size, reuse_output):
    rgb = load_photograph(size, 3, "float32")
    out = np.zeros_like(rgb) if reuse_output else None

    def check_agreement(actual, expected, peer):
        # OpenCV centres U and V on 0.5, and has three-digit coefficients.
        offset, tolerance = ([0, 0.5, 0.5], 1e-3) if peer == "OpenCV" else (0, 1e-6)
        np.testing.assert_allclose(actual + offset, expected, 0, tolerance)

    peers = {"OpenCV": lambda: cv2.cvtColor(rgb, cv2.COLOR_RGB2YUV, out)}
    if not reuse_output:
        peers["TensorFlow"] = lambda: tf.image.rgb_to_yuv(rgb).numpy()
    return BenchmarkCase(
        lambda: ops.rgb_to_yuv(rgb, out=out),
        peers,
        check_agreement=check_agreement,
        transferred=[rgb, rgb],
    )


def build_laplacian_case(size):
    gray = load_photograph(size)

    def run_numpy():
        padded = cv2.copyMakeBorder(gray, 1, 1, 1, 1, cv2.BORDER_REPLICATE).astype(np.int16)
        result = 4 * padded[1:-1, 1:-1]
        for neighbor in padded[:-2, 1:-1], padded[2:, 1:-1], padded[1:-1, :-2], padded[1:-1, 2:]:
            result -= neighbor
        return result

    peers = {
        "NumPy in place": run_numpy,
        "OpenCV": lambda: cv2.Laplacian(
            gray, cv2.CV_16S, scale=-1, borderType=cv2.BORDER_REPLICATE
        ),
        "its kernel in NumPy": lambda: laplacian.kernel(gray),
    }
    return BenchmarkCase(lambda: laplacian(gray), peers, transferred=[gray] * 3)


def build_rows():
    for name, build in ("derivative", build_derivative_case), ("rgb_to_yuv", build_yuv_case):
        for size in SIZES:
            yield BenchmarkRow(name, size, partial(build, size, False), headline=size == "1080p")
            yield BenchmarkRow(name, f"{size}, outputs given", partial(build, size, True))
    for size in SIZES:
        yield BenchmarkRow("a user's laplacian", size, partial(build_laplacian_case, size))
