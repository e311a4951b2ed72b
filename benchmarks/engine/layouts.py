"""Unusual sizes, dtypes and layouts. Each peer receives the same array and converts it itself."""

from functools import partial

import cv2
import numpy as np
import torch

from benchmarks.harness import BenchmarkCase, BenchmarkRow, load_photograph
from opsrt import ops
from opsrt.ops.image.color.color_spaces import RGB_TO_YUV

TITLE = "Unusual sizes, dtypes and layouts"
BORDER = cv2.BORDER_REPLICATE


def load_image(case, channels, dtype):
    """Return the input of ``case``. A case named after a dtype overrides ``dtype``."""
    dtype = case if case.startswith("float") else dtype
    if case == "strided":
        return load_photograph("4K", channels, dtype)[::2, ::2]
    if case == "Fortran order":
        return np.asfortranarray(load_photograph("1080p", channels, dtype))
    if case == "32 channels":
        return load_photograph((270, 480), 32, dtype)
    sizes = {"8x8": (8, 8), "one row": (1, 10**6), "one column": (10**6, 1), "odd": (1013, 1931)}
    return load_photograph(sizes.get(case, "1080p"), channels, dtype)


def widen_float16(image):
    """Convert a float16 ``image`` to float32. OpenCV does that much faster than ``astype``."""
    return cv2.add(image, 0, dtype=cv2.CV_32F) if image.dtype == np.float16 else image


def restore_dtype(result, dtype):
    if dtype == np.float16:
        return cv2.add(result, 0, dtype=cv2.CV_16F)
    return result.astype(dtype, copy=False)


def build_sobel_case(case):
    gray = load_image(case, 1, "uint8")

    def run_opencv(source):
        if source.ndim == 2 and source.dtype == np.uint8:
            return cv2.spatialGradient(source, None, None, 3, BORDER)
        depth = cv2.CV_16S if source.dtype == np.uint8 else -1
        return [cv2.Sobel(source, depth, *order, borderType=BORDER) for order in ((1, 0), (0, 1))]

    def run_numpy():
        padded = np.pad(gray, [(1, 1), (1, 1), (0, 0)][: gray.ndim], "edge").astype(np.int16)
        dx, dy = padded[:, 2:] - padded[:, :-2], padded[2:] - padded[:-2]
        return dx[:-2] + 2 * dx[1:-1] + dx[2:], dy[:, :-2] + 2 * dy[:, 1:-1] + dy[:, 2:]

    peers = {"OpenCV": lambda: run_opencv(widen_float16(gray))}
    if gray.dtype == np.uint8:
        peers["NumPy"] = run_numpy
    if case == "Fortran order":
        peers["OpenCV, transposed"] = lambda: [g.T for g in reversed(run_opencv(gray.T))]
    return BenchmarkCase(lambda: ops.sobel(gray), peers, 1e-5)


def build_blur_case(case):
    gray = load_image(case, 1, "uint8")
    blur = partial(cv2.GaussianBlur, ksize=(5, 5), sigmaX=0, borderType=BORDER)
    peers = {"OpenCV": lambda: restore_dtype(blur(widen_float16(gray)), gray.dtype)}
    if case == "Fortran order":
        peers["OpenCV, transposed"] = lambda: blur(gray.T).T
    return BenchmarkCase(lambda: ops.gaussian5x5(gray, rounding="nearest"), peers, 1e-3)


def build_yuv_case(case):
    rgb = load_image(case, 3, "float32")
    matrix = np.array(RGB_TO_YUV, np.promote_types(rgb.dtype, np.float32))

    def run_transform():
        source = widen_float16(rgb)
        source = source.reshape(1, -1, 3) if case == "one column" else source
        return restore_dtype(cv2.transform(source, matrix), rgb.dtype)

    def run_cvtcolor():
        source = widen_float16(rgb).astype(np.float32, copy=False)
        converted = cv2.cvtColor(source, cv2.COLOR_RGB2YUV)
        return restore_dtype(converted, rgb.dtype)

    def check_agreement(actual, expected, peer):
        # cvtColor centres U and V on 0.5, and has three-digit coefficients.
        offset = [0, 0.5, 0.5] if peer == "OpenCV" else 0
        np.testing.assert_allclose(actual + offset, expected.reshape(actual.shape), 0, 2e-3)

    peers = {"OpenCV": run_cvtcolor, "OpenCV transform": run_transform}
    if case == "Fortran order":
        peers["NumPy"] = lambda: (matrix @ rgb.T.reshape(3, -1)).reshape(rgb.T.shape).T
    elif case == "strided":
        peers["NumPy"] = lambda: rgb @ matrix.T
    return BenchmarkCase(lambda: ops.rgb_to_yuv(rgb), peers, check_agreement=check_agreement)


def build_resize_case(case):
    rgb = load_image(case, 3, "float32")
    size = tuple(max(length * 2 // 3, 1) for length in rgb.shape[:2])

    def run_pytorch():
        batch = torch.from_numpy(rgb)[None].permute(0, 3, 1, 2).float()
        resized = torch.nn.functional.interpolate(batch, size, mode="bilinear")
        return resized.permute(0, 2, 3, 1).numpy()

    peers = {
        "OpenCV": lambda: cv2.resize(widen_float16(rgb), size[::-1]),
        "PyTorch": run_pytorch,
    }
    # Positions are float32, as in TensorFlow, so they are inexact on an axis of a million pixels.
    tolerance = 0.1 if "one" in case else 1e-3
    return BenchmarkCase(lambda: ops.image_resize(rgb, size), peers, tolerance)


def build_multiply_case(case):
    x = load_image(case, 1, "float32")
    y = x.copy(order="K")
    peers = {
        "NumPy": lambda: x * y,
        "PyTorch": lambda: (torch.from_numpy(x) * torch.from_numpy(y)).numpy(),
    }
    return BenchmarkCase(lambda: ops.multiply(x, y), peers)


CASES = "8x8", "odd", "one row", "one column", "strided", "Fortran order", "float64", "float16"
CASE_BUILDERS = {
    "sobel": build_sobel_case,
    "gaussian5x5": build_blur_case,
    "rgb_to_yuv": build_yuv_case,
    "image_resize": build_resize_case,
    "multiply": build_multiply_case,
}


def build_rows():
    for name, build in CASE_BUILDERS.items():
        for case in CASES if name == "rgb_to_yuv" else (*CASES, "32 channels"):
            yield BenchmarkRow(name, case, partial(build, case))
