from functools import partial
from itertools import pairwise

import cv2
import numpy as np
import torch

from benchmarks.harness import BenchmarkCase, BenchmarkRow, load_photograph
from opsrt import ops

TITLE = "Pointwise kernels, camera frames, pyramids and warps"
OPENCV_YUV = {"standard": "bt601", "range": "limited"}
BORDERS = {"replicate": cv2.BORDER_REPLICATE, "constant": cv2.BORDER_CONSTANT}
CODES = {"nv12": "NV12", "nv21": "NV21", "iyuv": "I420", "yuyv": "YUY2", "uyvy": "UYVY"}


def make_outlier_check(tolerance, max_fraction):
    """Return a check that lets ``max_fraction`` of the values differ by more than ``tolerance``."""

    def check_agreement(actual, expected, peer):
        is_outlier = np.abs(actual.astype(float) - np.reshape(expected, actual.shape)) > tolerance
        assert is_outlier.mean() <= max_fraction, f"{peer} differs at {is_outlier.mean():.1%}"

    return check_agreement


def build_threshold_case(size="1080p", reuse_output=False):
    gray = load_photograph(size)
    out = np.zeros_like(gray) if reuse_output else None
    peers = {"OpenCV": lambda: cv2.threshold(gray, 100, 255, cv2.THRESH_BINARY, out)[1]}
    return BenchmarkCase(lambda: ops.threshold(gray, 100, out=out), peers, transferred=[gray, gray])


def build_range_case(dtype):
    image = load_photograph("1080p").astype(dtype)
    peers = {"OpenCV": lambda: cv2.inRange(image, 50, 150)}
    transferred = [image, load_photograph("1080p")]
    return BenchmarkCase(lambda: ops.threshold(image, (50, 150)), peers, transferred=transferred)


def build_lookup_case(size="1080p", channels=1, columns=(), dtype="uint8"):
    image = load_photograph(size, channels)
    table = np.random.default_rng(0).integers(0, 256, (256, *columns)).astype(dtype)
    peers = {"OpenCV": partial(cv2.LUT, image, table.reshape(1, 256, *columns))}
    transferred = [image, image.astype(dtype)]
    return BenchmarkCase(lambda: ops.table_lookup(image, table), peers, transferred=transferred)


def build_difference_case(dtype="uint8"):
    a = load_photograph("1080p").astype(dtype)
    b = a[::-1].copy()
    peers = {"OpenCV": partial(cv2.absdiff, a, b)}
    return BenchmarkCase(lambda: ops.absolute_difference(a, b), peers, transferred=[a, b, a])


def build_accumulator_case(name, dtype):
    """opsrt and each peer update their own accumulator in place."""
    gray = load_photograph("1080p")
    opsrt_total, opencv_total = (gray[::-1].astype(dtype) for _ in range(2))
    square = np.zeros_like(opencv_total)
    if dtype == "float32":
        run_opencv = {
            "accumulate": lambda: cv2.accumulate(gray, opencv_total),
            "accumulate_squared": lambda: cv2.accumulateSquare(gray, opencv_total),
            "accumulate_weighted": lambda: cv2.accumulateWeighted(gray, opencv_total, 0.25),
        }[name]
    else:
        run_opencv = {
            # Adding operands of one dtype is faster than OpenCV's mixed-dtype path.
            "accumulate": lambda: cv2.add(opencv_total, gray.astype(np.int16), opencv_total),
            "accumulate_squared": lambda: cv2.add(
                opencv_total, cv2.multiply(gray, gray, square, dtype=cv2.CV_16S), opencv_total
            ),
            "accumulate_weighted": lambda: cv2.addWeighted(
                opencv_total, 0.75, gray, 0.25, 0, opencv_total
            ),
        }[name]
    alpha = [0.25] if name == "accumulate_weighted" else []
    run_opsrt = partial(getattr(ops, name), gray, opsrt_total, *alpha, out=opsrt_total)
    return BenchmarkCase(
        run_opsrt,
        {"OpenCV": run_opencv},
        1 if alpha else 0,
        transferred=[gray, opsrt_total, opsrt_total],
    )


def build_to_rgb_case(name, size="1080p", reuse_output=False):
    rgb = load_photograph(size, 3)
    frame, out = getattr(ops, f"rgb_to_{name}")(rgb, **OPENCV_YUV), rgb if reuse_output else None
    run_opencv = partial(cv2.cvtColor, frame, getattr(cv2, f"COLOR_YUV2RGB_{CODES[name]}"), out)
    run_opsrt = partial(getattr(ops, f"{name}_to_rgb"), frame, **OPENCV_YUV, out=out)
    return BenchmarkCase(run_opsrt, {"OpenCV": run_opencv}, 1, transferred=[frame, rgb])


def build_from_rgb_case(name):
    # OpenCV does not average chroma, so the image consists of constant 2x2 blocks.
    rgb = load_photograph((540, 960), 3).repeat(2, 0).repeat(2, 1)
    run_opsrt = partial(getattr(ops, f"rgb_to_{name}"), rgb, **OPENCV_YUV)

    def convert_and_interleave():
        """OpenCV has no conversion to NV12 or NV21, so its I420's chroma is interleaved."""
        frame = cv2.cvtColor(rgb, cv2.COLOR_RGB2YUV_I420)
        planes = frame[1080:].reshape(2, 540, 960)[:: 1 if name == "nv12" else -1]
        frame[1080:] = cv2.merge(list(planes)).reshape(540, 1920)
        return frame

    run_opencv = convert_and_interleave
    if not name.startswith("nv"):
        run_opencv = partial(cv2.cvtColor, rgb, getattr(cv2, f"COLOR_RGB2YUV_{CODES[name]}"))
    return BenchmarkCase(run_opsrt, {"OpenCV": run_opencv}, 1, transferred=[rgb, run_opsrt()])


def build_yuv444_case(name):
    """OpenCV's YCrCb is BT.601 at full range, interleaved and with V before U."""
    rgb, jpeg = load_photograph("1080p", 3), {"standard": "bt601", "range": "full"}
    planes = ops.rgb_to_yuv444(rgb, **jpeg)
    if name == "rgb_to_yuv444":

        def run_opencv():
            y, v, u = cv2.split(cv2.cvtColor(rgb, cv2.COLOR_RGB2YCrCb))
            return y, u, v

        run_opsrt = partial(ops.rgb_to_yuv444, rgb, **jpeg)
    else:

        def run_opencv():
            return cv2.cvtColor(cv2.merge([planes[0], planes[2], planes[1]]), cv2.COLOR_YCrCb2RGB)

        run_opsrt = partial(ops.yuv444_to_rgb, planes, **jpeg)
    return BenchmarkCase(
        run_opsrt,
        {"OpenCV": run_opencv},
        check_agreement=make_outlier_check(1, 0),
        transferred=[rgb, planes],
    )


def build_pyramid_down_case(size="1080p", channels=1, dtype="uint8"):
    image = load_photograph(size, channels, dtype)
    run_opsrt = partial(ops.pyramid_down, image, keep="first", rounding="nearest", border="reflect")
    return BenchmarkCase(
        run_opsrt, {"OpenCV": partial(cv2.pyrDown, image)}, 1e-6, transferred=[image, run_opsrt()]
    )


def compute_opencv_pyramid(image, count):
    levels = [image]
    for _ in range(count):
        levels.append(cv2.pyrDown(levels[-1]))
    return levels


def build_gaussian_pyramid_case(channels=1):
    image = load_photograph("1080p", channels)
    options = {"keep": "first", "rounding": "nearest", "border": "reflect"}
    run_opsrt = partial(ops.gaussian_pyramid, image, 5, **options)
    return BenchmarkCase(run_opsrt, {"OpenCV": partial(compute_opencv_pyramid, image, 4)})


def compute_opencv_laplacian(image):
    levels = compute_opencv_pyramid(image, 4)
    details = [
        cv2.subtract(fine, cv2.pyrUp(coarse, dstsize=fine.shape[1::-1]), dtype=cv2.CV_16S)
        for fine, coarse in pairwise(levels)
    ]
    return [*details, levels[-1]]


def build_laplacian_pyramid_case(channels=1):
    image = load_photograph("1080p", channels)

    def check_agreement(actual, expected, peer):
        # OpenVX truncates at every step, and multiplies by 4 afterwards.
        for actual_level, expected_level in zip(actual, expected, strict=True):
            make_outlier_check(5, 0.01)(actual_level, expected_level, peer)

    run_opsrt = partial(ops.laplacian_pyramid, image, 4, keep="first", border="reflect")
    return BenchmarkCase(
        run_opsrt,
        {"OpenCV": partial(compute_opencv_laplacian, image)},
        check_agreement=check_agreement,
    )


def build_reconstruct_case(channels=1):
    image = load_photograph("1080p", channels)
    *details, residual = compute_opencv_laplacian(image)

    def run_opencv():
        level = residual
        for detail in reversed(details):
            level = cv2.add(cv2.pyrUp(level, dstsize=detail.shape[1::-1]), detail, dtype=cv2.CV_8U)
        return level

    pyramid = ops.laplacian_pyramid(image, 4, keep="first", border="reflect")
    return BenchmarkCase(
        partial(ops.laplacian_reconstruct, *pyramid, border="reflect"), {"OpenCV": run_opencv}
    )


def make_rotation(height, width, perspective=0):
    """Return the 3x3 matrix of a 15-degree rotation about the centre, and its x and y maps."""
    affine = cv2.getRotationMatrix2D((width / 2, height / 2), 15, 1.1)
    matrix = np.vstack([affine, [perspective / width, perspective / height, 1]])
    y, x = np.indices((height, width))
    a, b, w = np.tensordot(matrix, [x, y, np.ones_like(x)], 1)
    return matrix, np.float32(a / w), np.float32(b / w)


def build_warp_case(name, size="1080p", channels=1, dtype="uint8", border="replicate", linear=True):
    image = load_photograph(size, channels, dtype)
    height, width = image.shape[:2]
    matrix, u, v = make_rotation(height, width, 0.05 * (name == "warp_perspective"))
    mode = cv2.INTER_LINEAR if linear else cv2.INTER_NEAREST
    if name == "remap":
        transform, run_opencv = (u, v), partial(cv2.remap, image, u, v, mode)
    else:
        transform = [matrix[:2] if name == "warp_affine" else matrix]
        function = cv2.warpAffine if name == "warp_affine" else cv2.warpPerspective
        run_opencv = partial(
            function, image, *transform, (width, height), flags=mode | cv2.WARP_INVERSE_MAP
        )
    options = {"interpolation": "bilinear" if linear else "nearest", "rounding": "nearest"}
    return BenchmarkCase(
        partial(getattr(ops, name), image, *transform, border=border, **options),
        {"OpenCV": partial(run_opencv, borderMode=BORDERS[border])},
        check_agreement=make_outlier_check(1 if dtype == "uint8" else 1e-3, 0 if linear else 1e-3),
    )


def build_augmentation_case():
    """A matrix for each of 64 small images, channels first."""
    images = np.stack([np.moveaxis(load_photograph("64x64", 3, "float32"), 2, 0)] * 64).copy()
    matrices = np.float32([cv2.getRotationMatrix2D((32, 32), angle, 1) for angle in range(64)])
    normalization = np.array([[2 / 63, 0, -1], [0, 2 / 63, -1], [0, 0, 1]])
    theta = torch.from_numpy(np.float32(matrices @ np.linalg.inv(normalization) * 2 / 63))
    theta[..., 2] -= 1
    functional = torch.nn.functional

    def run_pytorch():
        grid = functional.affine_grid(theta, images.shape, True)
        return functional.grid_sample(torch.from_numpy(images), grid, align_corners=True).numpy()

    run_opsrt = partial(ops.warp_affine, images, matrices, border="constant", axes=(2, 3))
    return BenchmarkCase(run_opsrt, {"PyTorch": run_pytorch}, 1e-4)


def build_rows():
    def make_headline_row(name, build, case="1080p"):
        return BenchmarkRow(name, case, build, headline=True)

    yield make_headline_row("threshold", build_threshold_case)
    yield BenchmarkRow(
        "threshold", "1080p, outputs given", partial(build_threshold_case, reuse_output=True)
    )
    yield BenchmarkRow("threshold", "64x64", partial(build_threshold_case, "64x64"))
    for dtype in "uint8", "int16":
        yield BenchmarkRow("threshold", f"1080p {dtype}, a range", partial(build_range_case, dtype))
    yield make_headline_row("table_lookup", build_lookup_case)
    yield BenchmarkRow(
        "table_lookup", "1080p RGB, a table each", partial(build_lookup_case, "1080p", 3, (3,))
    )
    yield BenchmarkRow(
        "table_lookup", "1080p, to float32", partial(build_lookup_case, dtype="float32")
    )
    yield make_headline_row("absolute_difference", build_difference_case)
    yield BenchmarkRow(
        "absolute_difference", "1080p int16", partial(build_difference_case, "int16")
    )
    for name in "accumulate", "accumulate_squared", "accumulate_weighted":
        dtype = "uint8" if name == "accumulate_weighted" else "int16"
        yield make_headline_row(
            name, partial(build_accumulator_case, name, dtype), f"1080p into {dtype}"
        )
        yield BenchmarkRow(
            name, "1080p into float32", partial(build_accumulator_case, name, "float32")
        )
    for name in CODES:
        yield make_headline_row(f"{name}_to_rgb", partial(build_to_rgb_case, name))
        yield make_headline_row(f"rgb_to_{name}", partial(build_from_rgb_case, name))
    yield BenchmarkRow(
        "nv12_to_rgb", "1080p, outputs given", partial(build_to_rgb_case, "nv12", reuse_output=True)
    )
    yield BenchmarkRow("nv12_to_rgb", "640x480", partial(build_to_rgb_case, "nv12", "640x480"))
    for name in "yuv444_to_rgb", "rgb_to_yuv444":
        yield make_headline_row(name, partial(build_yuv444_case, name))
    yield make_headline_row("pyramid_down", build_pyramid_down_case)
    yield BenchmarkRow("pyramid_down", "1001x777", partial(build_pyramid_down_case, "1001x777"))
    for channels, case in (1, "1080p float32"), (3, "1080p RGB float32"):
        yield BenchmarkRow(
            "pyramid_down", case, partial(build_pyramid_down_case, "1080p", channels, "float32")
        )
    for name, build in [
        ("gaussian_pyramid", build_gaussian_pyramid_case),
        ("laplacian_pyramid", build_laplacian_pyramid_case),
        ("laplacian_reconstruct", build_reconstruct_case),
    ]:
        yield make_headline_row(name, build, "1080p, four halvings")
        yield BenchmarkRow(name, "1080p RGB, four halvings", partial(build, 3))
    for name in "warp_affine", "warp_perspective", "remap":
        yield make_headline_row(name, partial(build_warp_case, name))
        yield BenchmarkRow(name, "1080p RGB", partial(build_warp_case, name, channels=3))
        yield BenchmarkRow(
            name, "1080p, constant border", partial(build_warp_case, name, border="constant")
        )
    build_affine_case = partial(build_warp_case, "warp_affine")
    yield BenchmarkRow(
        "warp_affine",
        "1080p RGB, constant",
        partial(build_affine_case, channels=3, border="constant"),
    )
    yield BenchmarkRow("warp_affine", "1080p, nearest", partial(build_affine_case, linear=False))
    yield BenchmarkRow(
        "warp_affine", "1080p RGB float32", partial(build_affine_case, channels=3, dtype="float32")
    )
    yield BenchmarkRow("warp_affine", "64x64", partial(build_affine_case, "64x64"))
    yield BenchmarkRow(
        "warp_affine", "64 of 3x64x64 float32, a matrix each", build_augmentation_case
    )
