"""Pointwise kernels, camera frames, pyramids and warps against OpenCV."""

import numpy as np
import pytest

import opsrt
from opsrt import ops
from tests.support import import_peer

cv2 = import_peer("cv2")
GRAY, OTHER = np.random.default_rng(0).integers(0, 256, (2, 122, 160), np.uint8)
RGB = np.random.default_rng(1).integers(0, 256, (122, 160, 3), np.uint8)
INT16_IMAGES = np.random.default_rng(2).integers(-32768, 32768, (2, 122, 160), np.int16)
CODES = {"nv12": "NV12", "nv21": "NV21", "iyuv": "I420", "yuyv": "YUY2", "uyvy": "UYVY"}
OPENCV_YUV = {"standard": "bt601", "range": "limited"}
BORDERS = {
    "replicate": cv2.BORDER_REPLICATE,
    "constant": cv2.BORDER_CONSTANT,
    "reflect": cv2.BORDER_REFLECT_101,
}


def assert_within(actual, expected, tolerance=0):
    assert (actual.shape, actual.dtype) == (expected.shape, expected.dtype)
    assert abs(actual.astype(float) - expected).max() <= tolerance


def test_pointwise_kernels(engine):
    assert_within(ops.threshold(GRAY, 99), cv2.threshold(GRAY, 99, 255, cv2.THRESH_BINARY)[1])
    assert_within(ops.threshold(GRAY, (50, 150)), cv2.inRange(GRAY, 50, 150))
    table = RGB.reshape(-1, 3)[:256]
    assert_within(ops.table_lookup(GRAY, table[:, 0]), cv2.LUT(GRAY, table[:, 0].copy()))
    assert_within(ops.table_lookup(RGB, table), cv2.LUT(RGB, table[None]))
    assert_within(ops.absolute_difference(GRAY, OTHER), cv2.absdiff(GRAY, OTHER))
    assert_within(ops.absolute_difference(*INT16_IMAGES), cv2.absdiff(*INT16_IMAGES))


def test_accumulators(engine):
    total, halved = INT16_IMAGES[0], GRAY // 2  # OpenCV's square would saturate before it is added
    assert_within(ops.accumulate(GRAY, total), cv2.add(total, GRAY, dtype=cv2.CV_16S))
    assert_within(
        ops.accumulate_squared(halved, total),
        cv2.add(total, cv2.multiply(halved, halved, dtype=cv2.CV_16S)),
    )
    assert_within(
        ops.accumulate_weighted(GRAY, OTHER, 0.3), cv2.addWeighted(OTHER, 0.7, GRAY, 0.3, 0), 1
    )
    average = np.float32(OTHER)
    assert_within(
        ops.accumulate_weighted(GRAY, average, 0.3),
        cv2.accumulateWeighted(GRAY, average, 0.3),
        1e-4,
    )


@pytest.mark.parametrize("layout", CODES)
def test_frames_to_rgb(engine, layout):
    frame = RGB[..., :2] if layout in ("yuyv", "uyvy") else RGB.reshape(-1, 160)[:183]
    frame = np.maximum(frame, 16)
    expected = cv2.cvtColor(frame, getattr(cv2, f"COLOR_YUV2RGB_{CODES[layout]}"))
    assert_within(opsrt.call(f"{layout}_to_rgb", frame, **OPENCV_YUV), expected, 1)


@pytest.mark.parametrize("layout", ["iyuv", "yuyv", "uyvy"])
def test_frames_from_rgb(engine, layout):
    blocks = RGB[:61].repeat(2, 0).repeat(2, 1)
    expected = cv2.cvtColor(blocks, getattr(cv2, f"COLOR_RGB2YUV_{CODES[layout]}"))
    assert_within(opsrt.call(f"rgb_to_{layout}", blocks, **OPENCV_YUV), expected, 1)


@pytest.mark.parametrize(
    "image", [GRAY, GRAY[1:, 3:], RGB, INT16_IMAGES[0]], ids=lambda x: str(x.shape)
)
def test_pyr_down(engine, image):
    options = {"keep": "first", "rounding": "nearest", "border": "reflect"}
    for level in ops.gaussian_pyramid(image, 4, **options):
        assert_within(level, image)
        image = cv2.pyrDown(image)


def test_pyr_up():
    detail, residual = ops.laplacian_pyramid(GRAY, 1)
    upsampled = (GRAY - detail)[4:-4, 4:-4]
    assert_within(upsampled, np.int16(cv2.pyrUp(residual))[4:-4, 4:-4], 4)


@pytest.mark.parametrize("border", BORDERS)
@pytest.mark.parametrize("image", [GRAY, RGB], ids=["gray", "rgb"])
def test_warps(image, border):
    matrix = np.array([[0.9, 0.3, -20], [-0.25, 1.1, 8], [4e-4, -3e-4, 1]])
    u, v = np.float32(np.random.default_rng(3).uniform(-30, 190, (2, 90, 140)))
    options = {"border": border, "border_value": 40}
    opencv_options = {"borderMode": BORDERS[border], "borderValue": (40,) * 3}
    inverse = {
        "dsize": (140, 90),
        "flags": cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP,
        **opencv_options,
    }
    affine = ops.warp_affine(image, matrix[:2], (90, 140), **options)
    assert_within(affine, cv2.warpAffine(image, matrix[:2], **inverse), 1)
    perspective = ops.warp_perspective(image, matrix, (90, 140), **options)
    assert_within(perspective, cv2.warpPerspective(image, matrix, **inverse), 1)
    assert_within(
        ops.remap(image, u, v, **options),
        cv2.remap(image, u, v, cv2.INTER_LINEAR, **opencv_options),
        1,
    )
    nearest = ops.remap(image, u, v, interpolation="nearest", **options)
    assert_within(nearest, cv2.remap(image, u, v, cv2.INTER_NEAREST, **opencv_options))


def test_halfway_positions_and_int8_lookups_differ_from_opencv_as_documented():
    row, map_x = np.uint8([range(5)]), np.float32([[0.5, 1.5, 2.5, 3.5]])
    maps = map_x, np.zeros_like(map_x)
    assert ops.remap(row, *maps, interpolation="nearest").tolist() == [[1, 2, 3, 4]]
    assert cv2.remap(row, *maps, cv2.INTER_NEAREST).tolist() == [[0, 2, 2, 4]]
    pixels, table = np.int8([[-1, 0, 1]]), np.arange(256, dtype=np.uint8)
    assert ops.table_lookup(pixels, table).tolist() == [[127, 128, 129]]
    assert cv2.LUT(pixels, table).tolist() == [[255, 0, 1]]
