from functools import partial

import cv2
import numpy as np
import tensorflow as tf
import torch

import opsrt
from benchmarks.harness import BenchmarkCase, BenchmarkRow, load_photograph
from opsrt import ops

TITLE = "Filters, edges and corners"

REPLICATE = {"borderType": cv2.BORDER_REPLICATE}
GAUSSIAN_TAPS = np.float32([1, 7, 21, 44, 54, 44, 21, 7, 1])
CROSS = cv2.getStructuringElement(cv2.MORPH_CROSS, (5, 5))
PRECEDING_MASK = np.uint8([[1, 1, 1], [1, 0, 0], [0, 0, 0]])
FOLLOWING_MASK = np.flip(PRECEDING_MASK).copy()

# Each function returns an image and its axes. If axes is set, OpenCV is called for each plane.
CASES = {
    "1080p": lambda: (load_photograph("1080p"), None),
    "1080p, outputs given": lambda: (load_photograph("1080p"), None),
    "1080p RGB": lambda: (load_photograph("1080p", 3), None),
    "1080p float32": lambda: (load_photograph("1080p", 1, "float32"), None),
    "1080p, channels first": lambda: (
        load_photograph("1080p", 3).transpose(2, 0, 1).copy(),
        (1, 2),
    ),
    "64 of 64x64": lambda: (load_photograph((4096, 64)).reshape(64, 64, 64), (1, 2)),
    "1001x777": lambda: (load_photograph("1001x777"), None),
    "64x64": lambda: (load_photograph("64x64"), None),
}


def build_filter_case(op, run_opencv, case, float_peers=None, tolerance=0, **options):
    """Return the case that times ``op`` against ``run_opencv`` on the image of ``case``.

    ``run_opencv(image, *outputs)`` returns its outputs, and allocates those that are ``None``.
    ``float_peers`` maps the names of further peers, used for float32, to functions of the image.
    """
    image, axes = CASES[case]()
    run_opsrt = partial(op, image, axes=axes, **options)
    result = run_opsrt()
    outputs = list(result) if isinstance(result, tuple) else [result]
    if axes:
        # Writing each plane into one array saves OpenCV from stacking the results.
        def run_peer():
            for plane in zip(image, *outputs, strict=True):
                run_opencv(*plane)
            return outputs

    elif "given" in case:
        run_opsrt = partial(run_opsrt, out=tuple(outputs))
        run_peer = partial(run_opencv, image, *outputs)
    else:
        run_peer = partial(run_opencv, image, *[None] * len(outputs))
    peers = {"OpenCV": run_peer}
    if image.dtype == np.float32:
        peers |= {name: partial(peer, image) for name, peer in (float_peers or {}).items()}
        tolerance = 1e-5
    return BenchmarkCase(run_opsrt, peers, tolerance, transferred=[image, *outputs])


def compute_opencv_gradients(size, image, gx, gy, mode=cv2.BORDER_REPLICATE):
    if size == 3 and image.ndim == 2 and image.dtype == np.uint8:
        return cv2.spatialGradient(image, gx, gy, 3, mode)
    depth = cv2.CV_16S if image.dtype == np.uint8 and size != 7 else cv2.CV_32F
    sobel = partial(cv2.Sobel, image, depth, ksize=size, borderType=mode)
    return sobel(1, 0, gx), sobel(0, 1, gy)


def compute_tensorflow_sobel(image):
    edges = tf.image.sobel_edges(tf.constant(image[None, ..., None])).numpy()
    return edges[..., 1], edges[..., 0]


def build_sobel_case(case, size=3):
    run_opencv = partial(compute_opencv_gradients, size, mode=cv2.BORDER_REFLECT_101)
    float_peers = {"TensorFlow": compute_tensorflow_sobel}
    return build_filter_case(ops.sobel, run_opencv, case, float_peers, size=size, border="reflect")


def build_scharr_case(case):
    return build_filter_case(ops.scharr, partial(compute_opencv_gradients, cv2.FILTER_SCHARR), case)


def build_box_case(case):
    def run_opencv(image, out):
        return cv2.blur(image, (3, 3), out, **REPLICATE)

    return build_filter_case(ops.box3x3, run_opencv, case, rounding="nearest")


def build_gaussian_case(op, side, case):
    def run_opencv(image, out):
        return cv2.GaussianBlur(image, (side, side), 0, out, **REPLICATE)

    def blur_as_one_image(images):
        radius = side // 2
        padded = np.pad(images, [(0, 0), (radius, radius), (0, 0)], "edge")
        blurred = run_opencv(padded.reshape(-1, padded.shape[2]), None)
        return blurred.reshape(padded.shape)[:, radius:-radius]

    benchmark = build_filter_case(op, run_opencv, case, rounding="nearest")
    if case == "64 of 64x64":
        benchmark.peers["OpenCV, one call"] = partial(blur_as_one_image, CASES[case]()[0])
    return benchmark


def build_convolution_case(case, side=5):
    kernel = np.random.default_rng(0).integers(-20, 40, (side, side))
    weights = np.float32(kernel / abs(kernel.sum()))

    def run_opencv(image, out):
        return cv2.filter2D(image, -1, weights, out, borderType=cv2.BORDER_CONSTANT)

    def run_pytorch(image):
        pair = (torch.from_numpy(array)[None, None] for array in (image, weights))
        return torch.nn.functional.conv2d(*pair, padding="same").numpy()

    def run_tensorflow(image):
        return tf.nn.conv2d(image[None, ..., None], weights[..., None, None], 1, "SAME").numpy()

    float_peers = {"PyTorch": run_pytorch, "TensorFlow": run_tensorflow}
    options = {"kernel": kernel, "scale": 0, "border": "constant"}
    return build_filter_case(ops.convolution, run_opencv, case, float_peers, 1, **options)


def build_separable_case(case):
    def run_opencv(image, out):
        return cv2.sepFilter2D(
            image,
            -1,
            GAUSSIAN_TAPS / GAUSSIAN_TAPS.sum(),
            GAUSSIAN_TAPS / GAUSSIAN_TAPS.sum(),
            out,
            **REPLICATE,
        )

    return build_filter_case(
        ops.convolution,
        run_opencv,
        case,
        None,
        1,
        kernel=np.outer(GAUSSIAN_TAPS, GAUSSIAN_TAPS),
        scale=0,
    )


def build_median_case(op, side, case, **options):
    return build_filter_case(
        op, lambda image, out: cv2.medianBlur(image, side, out), case, **options
    )


def build_erode_case(case):
    return build_filter_case(ops.erode, lambda image, out: cv2.erode(image, None, out), case)


def build_dilate_case(case):
    def run_pytorch(image):
        return torch.nn.functional.max_pool2d(torch.from_numpy(image)[None], 3, 1, 1).numpy()

    def run_tensorflow(image):
        return tf.nn.max_pool2d(image[None, ..., None], 3, 1, "SAME").numpy()

    float_peers = {"PyTorch": run_pytorch, "TensorFlow": run_tensorflow}
    return build_filter_case(
        ops.dilate, lambda image, out: cv2.dilate(image, None, out), case, float_peers
    )


def build_cross_case(case):
    options = {"function": "min", "mask": "cross", "size": 5}
    return build_filter_case(
        ops.non_linear_filter, lambda x, out: cv2.erode(x, CROSS, out), case, **options
    )


def build_suppression_case(case):
    def run_opencv(image, out):
        is_maximum = cv2.compare(image, cv2.dilate(image, PRECEDING_MASK), cv2.CMP_GE)
        is_maximum &= cv2.compare(image, cv2.dilate(image, FOLLOWING_MASK), cv2.CMP_GT)
        return cv2.bitwise_and(image, is_maximum, out)

    def compare_shifted(image):
        padded = cv2.copyMakeBorder(image, 1, 1, 1, 1, cv2.BORDER_CONSTANT)
        row_maxima = np.maximum(np.maximum(padded[:, :-2], padded[:, 1:-1]), padded[:, 2:])
        is_maximum = image >= np.maximum(row_maxima[:-2], padded[1:-1, :-2])
        is_maximum &= image > np.maximum(row_maxima[2:], padded[1:-1, 2:])
        return image * is_maximum.view(np.uint8)

    benchmark = build_filter_case(ops.non_maxima_suppression3x3, run_opencv, case)
    benchmark.peers["NumPy"] = partial(compare_shifted, CASES[case]()[0])
    return benchmark


def build_magnitude_case(dtype, norm="l2"):
    gx, gy = ops.sobel(load_photograph("1080p", 1, dtype))

    def run_opencv():
        if norm == "l1":
            return cv2.add(cv2.absdiff(gx, 0), cv2.absdiff(gy, 0))
        # The result stays float32, although opsrt also rounds it to int16.
        return cv2.magnitude(np.asarray(gx, np.float32), np.asarray(gy, np.float32))

    peers = {"OpenCV": run_opencv}
    run_opsrt = partial(ops.magnitude, gx, gy, norm=norm)
    tolerance = 0.51 if dtype == "uint8" else 1e-6
    return BenchmarkCase(run_opsrt, peers, tolerance, transferred=[gx] * 3)


def build_phase_case(dtype):
    gx, gy = ops.sobel(load_photograph("1080p", 1, dtype))

    def run_opencv():
        angles = cv2.phase(np.asarray(gx, np.float32), np.asarray(gy, np.float32))
        return cv2.convertScaleAbs(angles, alpha=128 / np.pi)

    def check_agreement(actual, expected, _peer):
        assert abs((actual - expected).view(np.int8)).max() <= 1

    return BenchmarkCase(
        partial(ops.phase, gx, gy), {"OpenCV": run_opencv}, check_agreement=check_agreement
    )


def build_canny_case(case, size=3, norm="l1"):
    low, high = (50, 150) if size == 3 else (600, 1800)

    def run_opencv(image, out):
        return cv2.Canny(image, low, high, out, size, norm == "l2")

    return build_filter_case(ops.canny, run_opencv, case, low=low, high=high, size=size, norm=norm)


def build_harris_case(case):
    image, _ = CASES[case]()
    threshold = 0.01 * float(ops.harris_corners(image).strengths[0])

    def check_agreement(actual, expected, _peer):
        # The two break ties, and treat the image's edge, differently.
        assert abs(len(actual[0]) - len(expected)) <= 0.05 * len(expected)

    return BenchmarkCase(
        partial(ops.harris_corners, image, threshold=threshold, min_distance=5),
        {"OpenCV": lambda: cv2.goodFeaturesToTrack(image, 0, 0.01, 5, useHarrisDetector=True)},
        check_agreement=check_agreement,
    )


def build_fast_case(case, suppress=True):
    (image, _), detector = CASES[case](), cv2.FastFeatureDetector_create(20, suppress)

    def check_agreement(actual, expected, _peer):
        assert set(map(tuple, expected.tolist())) <= set(map(tuple, actual[0].tolist()))

    return BenchmarkCase(
        partial(ops.fast_corners, image, threshold=20, suppress=suppress),
        {"OpenCV": lambda: cv2.KeyPoint_convert(detector.detect(image))},
        check_agreement=check_agreement,
    )


def build_chain_case():
    image = load_photograph("1080p")

    @opsrt.fuse
    def run_opsrt(image):
        gradients = ops.sobel(ops.gaussian5x5(image, rounding="nearest"))
        return np.where(ops.magnitude(*gradients, norm="l1") > 100, np.uint8(255), np.uint8(0))

    def run_opencv(compute_abs):
        blurred = cv2.GaussianBlur(image, (5, 5), 0, **REPLICATE)
        gx, gy = compute_opencv_gradients(3, blurred, None, None)
        return cv2.compare(cv2.add(compute_abs(gx), compute_abs(gy)), 100, cv2.CMP_GT)

    peers = {
        "OpenCV": partial(run_opencv, lambda gradient: cv2.absdiff(gradient, 0)),
        # Saturating at 255 does not change the comparison with 100.
        "OpenCV in uint8": partial(run_opencv, cv2.convertScaleAbs),
    }

    return BenchmarkCase(partial(run_opsrt, image), peers, transferred=[image] * 2)


def build_rows():
    all_cases, common_cases = list(CASES), list(CASES)[:4]
    for name, build, cases in [
        ("sobel", build_sobel_case, all_cases),
        ("scharr", build_scharr_case, common_cases[:2]),
        ("box3x3", build_box_case, common_cases),
        ("gaussian3x3", partial(build_gaussian_case, ops.gaussian3x3, 3), common_cases),
        ("gaussian5x5", partial(build_gaussian_case, ops.gaussian5x5, 5), all_cases),
        ("convolution", build_convolution_case, common_cases),
        ("median3x3", partial(build_median_case, ops.median3x3, 3), all_cases),
        ("erode", build_erode_case, common_cases[:3]),
        ("dilate", build_dilate_case, common_cases),
        (
            "non_linear_filter",
            partial(build_median_case, ops.non_linear_filter, 5, size=5),
            common_cases[:1],
        ),
        ("non_maxima_suppression3x3", build_suppression_case, common_cases[:1]),
        (
            "canny",
            build_canny_case,
            [case for case in CASES if "RGB" not in case and "float" not in case],
        ),
        ("harris_corners", build_harris_case, ["1080p", "1001x777"]),
        ("fast_corners", build_fast_case, ["1080p", "1001x777"]),
    ]:
        detail = {"convolution": ", 5x5", "non_linear_filter": ", 5x5 median"}.get(name, "")
        for case in cases:
            yield BenchmarkRow(name, case + detail, partial(build, case), headline=case == "1080p")
    for name, build in ("magnitude", build_magnitude_case), ("phase", build_phase_case):
        yield BenchmarkRow(name, "1080p int16", partial(build, "uint8"), headline=True)
        yield BenchmarkRow(name, "1080p float32", partial(build, "float32"))
    yield BenchmarkRow("magnitude", "1080p int16, L1", partial(build_magnitude_case, "uint8", "l1"))
    for size in 5, 7:
        yield BenchmarkRow("sobel", f"1080p, size {size}", partial(build_sobel_case, "1080p", size))
    for side in 3, 9:
        yield BenchmarkRow(
            "convolution", f"1080p, {side}x{side}", partial(build_convolution_case, "1080p", side)
        )
    yield BenchmarkRow(
        "convolution", "1080p, 9x9 separable", partial(build_separable_case, "1080p")
    )
    yield BenchmarkRow(
        "non_linear_filter", "1080p, 5x5 cross minimum", partial(build_cross_case, "1080p")
    )
    yield BenchmarkRow("canny", "1080p, size 5, L2", partial(build_canny_case, "1080p", 5, "l2"))
    yield BenchmarkRow(
        "fast_corners", "1080p, unsuppressed", partial(build_fast_case, "1080p", False)
    )
    yield BenchmarkRow("blur, sobel, magnitude and threshold", "1080p, fused", build_chain_case)
