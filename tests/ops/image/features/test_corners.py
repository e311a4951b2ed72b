import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import opsrt
from opsrt import ops
from tests.ops.image.support import (
    BORDERS,
    compute_sobel,
    correlate,
    extract_windows,
    keep_local_maxima,
    make_random_image,
    zero_undefined_border,
)
from tests.support import get_shared_path

CONFORMANCE_CASES = [
    "0.00_0.10_5_3",
    "3.00_0.04_3_5",
    "30.00_0.10_7_5",
    "5.00_0.04_3_3",
    "5.00_0.15_5_7",
]


def list_nonzero_pixels(strengths):
    """Return the (x, y) positions and the values of the nonzero ``strengths``."""
    return np.argwhere(strengths)[:, ::-1], strengths[strengths != 0]


def compute_harris_corners(
    image, threshold, distance, size, block, border="replicate", border_value=0, pixel_max=255
):
    gx, gy = compute_sobel(image, size, border, border_value)
    box, scale = np.ones((block, block)), 1 / (pixel_max * 2 ** (size - 1) * block)
    a, b, c = (
        correlate(x, box, border, border_value**2) * scale**2 for x in (gx**2, gy**2, gx * gy)
    )
    response = a * b - c * c - 0.04 * (a + b) ** 2
    peaks = keep_local_maxima(np.where(response > threshold, response, 0))
    positions, strengths = list_nonzero_pixels(
        zero_undefined_border(peaks, (size + block + 1,) * 2, border)
    )
    kept = []
    for k in np.argsort(-strengths, kind="stable"):
        if (np.hypot(*(positions[kept] - positions[k]).T) >= distance).all():
            kept.append(k)
    return positions[kept], strengths[kept]


@pytest.mark.parametrize("border", BORDERS)
@pytest.mark.parametrize(("size", "block", "distance"), [(3, 3, 0), (5, 7, 5), (7, 5, 11.5)])
def test_harris_matches_reference(size, block, distance, border):
    image = make_random_image((40, 60))
    options = {"size": size, "block_size": block, "border": border}
    actual = ops.harris_corners(
        image, threshold=1e-3, min_distance=distance, border_value=9, **options
    )
    positions, strengths = compute_harris_corners(image, 1e-3, distance, size, block, border, 9)
    assert len(positions) > 5
    assert_array_equal(actual.positions, positions.astype(np.int32), strict=True)
    assert_allclose(actual.strengths, strengths, 1e-5)


@pytest.mark.parametrize(
    ("dtype", "pixel_max"), [("uint16", 65535), ("float32", 1), ("float64", 1)]
)
def test_harris_scales_by_the_range_of_the_dtype(dtype, pixel_max):
    image = make_random_image((30, 30), dtype)
    actual = ops.harris_corners(image, size=7, block_size=7)
    positions, strengths = compute_harris_corners(image, 1e-5, 5, 7, 7, pixel_max=pixel_max)
    assert_array_equal(actual.positions, positions)
    assert_allclose(actual.strengths, strengths, 1e-5)


def test_tied_corners_are_in_raster_order_and_min_distance_is_inclusive():
    image = np.pad(np.full((11, 11), 255, np.uint8), 6)
    expected = {
        10: [[6, 6], [16, 6], [6, 16], [16, 16]],
        10.1: [[6, 6], [16, 16]],
        np.inf: [[6, 6]],
    }
    for distance, positions in expected.items():
        assert ops.harris_corners(image, min_distance=distance).positions.tolist() == positions


@pytest.mark.parametrize("border", ["replicate", "undefined"])
@pytest.mark.parametrize("name", CONFORMANCE_CASES)
def test_harris_passes_the_khronos_conformance_files(name, border):
    from PIL import Image

    rgb = np.asarray(Image.open(get_shared_path("vision/harris/hc_msc.png")).convert("RGB"))
    grey = ((rgb @ [4899, 9617, 1868] + 8192) // 16384).astype(np.uint8)
    distance, sensitivity, size, block = map(float, name.split("_"))
    golden = np.loadtxt(get_shared_path(f"vision/harris/hc_msc_{name}.txt"), skiprows=1)
    scaled, epsilon = golden[:, 2] / (255 * 2 ** (size - 1) * block) ** 4, np.float32(2**-23)
    positions, strengths = ops.harris_corners(
        grey,
        threshold=np.float32(scaled[-1]) - epsilon,
        min_distance=np.float32(distance) + epsilon,
        sensitivity=sensitivity,
        size=int(size),
        block_size=int(block),
        border=border,
    )
    distances = np.maximum(*(abs(golden[:, k, None] - positions[:, k]) for k in (0, 1)))
    ratios = scaled[:, None] / strengths
    matches = (distances <= 5) & (ratios > 10**-1.1) & (ratios < 10**1.1)
    assert min(matches.any(0).mean(), matches.any(1).mean()) >= 0.9
    inside = ((positions > 7) & (positions < [632, 472])).all(1)
    assert_allclose(ratios[(distances == 0) & inside], 1, 1e-3)


def compute_fast_strengths(image, threshold):
    half_ring = np.array([(0, -3), (1, -3), (2, -2), (3, -1), (3, 0), (3, 1), (2, 2), (1, 3)])
    x, y = np.vstack([half_ring, -half_ring]).T + 3
    differences = extract_windows(image, (7, 7))[..., y, x] - image[..., None]
    arcs = differences[..., (np.arange(16)[:, None] + np.arange(9)) % 16]
    contrast = np.maximum(arcs.min(3), (-arcs).min(3)).max(2)
    return zero_undefined_border(np.where(contrast > threshold, contrast - 1, 0), (7, 7))


@pytest.mark.parametrize("suppress", [False, True])
@pytest.mark.parametrize("dtype", ["uint8", "int16"])
def test_fast_matches_reference(dtype, suppress):
    image = make_random_image((40, 75), dtype)
    expected = compute_fast_strengths(image, 20)
    positions, strengths = list_nonzero_pixels(
        keep_local_maxima(expected) if suppress else expected
    )
    actual = ops.fast_corners(image, threshold=20.9, suppress=suppress)
    assert len(positions) > 50
    assert_array_equal(actual.positions, positions.astype(np.int32), strict=True)
    assert_array_equal(actual.strengths, strengths.astype(np.float32), strict=True)


@pytest.mark.parametrize("op", [ops.harris_corners, ops.fast_corners])
def test_input_and_output_shapes(op):
    for shape in (0, 0), (0, 9), (1, 1), (9, 9, 1):
        assert [part.shape for part in op(np.full(shape, 7, np.uint8))] == [(0, 2), (0,)]
    image = make_random_image((20, 20))
    assert_array_equal(op(image[..., None]).positions, op(image).positions)
    assert op.configure(opsrt.Spec((9, 9), "uint8")).border == (3, 3, 3, 3)
    with pytest.raises(opsrt.ShapeError, match="grey"):
        op(make_random_image((9, 9, 3)))


@pytest.mark.parametrize("threshold", [0, 256, np.nan])
def test_fast_rejects_an_out_of_range_threshold(threshold):
    with pytest.raises(opsrt.ArgumentError, match="'threshold'"):
        ops.fast_corners(make_random_image((9, 9)), threshold=threshold)
