import numpy as np
import pytest
from numpy.testing import assert_array_equal
from scipy import ndimage

import opsrt
from opsrt import ops
from tests.ops.image.support import (
    BORDERS,
    SIZES,
    compute_sobel,
    extract_windows,
    make_random_image,
    zero_undefined_border,
)


def compute_canny(image, low, high, size=3, norm="l1", border="replicate", border_value=0):
    gx, gy = compute_sobel(image, size, border, border_value)
    magnitudes, power = (abs(gx) + abs(gy), 1) if norm == "l1" else (gx**2 + gy**2, 2)
    windows, l1_squared = extract_windows(magnitudes, (3, 3), "constant"), (abs(gx) + abs(gy)) ** 2
    is_maximum = np.select(
        [l1_squared < 2 * gx**2, l1_squared < 2 * gy**2, gx * gy > 0],
        [
            (magnitudes > windows[..., 1, 0]) & (magnitudes >= windows[..., 1, 2]),
            (magnitudes > windows[..., 0, 1]) & (magnitudes >= windows[..., 2, 1]),
            (magnitudes > windows[..., 0, 0]) & (magnitudes > windows[..., 2, 2]),
        ],
        (magnitudes > windows[..., 0, 2]) & (magnitudes > windows[..., 2, 0]),
    )
    candidates = zero_undefined_border(
        is_maximum & (magnitudes > low**power), (size + 2,) * 2, border
    )
    components, _ = ndimage.label(candidates, np.ones((3, 3)))
    return np.isin(components, components[candidates & (magnitudes > high**power)]) * np.uint8(255)


@pytest.mark.parametrize("norm", ["l1", "l2"])
@pytest.mark.parametrize(("size", "threshold_scale"), [(3, 1), (5, 10), (7, 100)])
def test_sizes_and_norms(size, threshold_scale, norm):
    image, low, high = make_random_image((40, 75)), 200.5 * threshold_scale, 700 * threshold_scale
    expected = compute_canny(image, low, high, size, norm)
    assert 0 < expected.sum() < compute_canny(image, low, low, size, norm).sum()
    assert_array_equal(ops.canny(image, low, high, size=size, norm=norm), expected, strict=True)


@pytest.mark.parametrize("border", BORDERS)
def test_every_border_and_size(border):
    for image in map(make_random_image, SIZES):
        actual = ops.canny(image, 100, 900, border=border, border_value=50)
        assert_array_equal(actual, compute_canny(image, 100, 900, border=border, border_value=50))


@pytest.mark.parametrize("norm", ["l1", "l2"])
@pytest.mark.parametrize(
    ("dtype", "threshold_scale"), [("uint16", 257), ("int16", 257), ("float64", 0.005)]
)
def test_other_dtypes(dtype, threshold_scale, norm):
    image = make_random_image((40, 50), dtype)
    thresholds = (2000 * threshold_scale, 7000 * threshold_scale)
    assert_array_equal(
        ops.canny(image, *thresholds, size=5, norm=norm), compute_canny(image, *thresholds, 5, norm)
    )


@pytest.mark.parametrize("threads", [1, 2, 5])
def test_weak_edge_is_traced_across_thread_bands(threads, engine):
    image = np.zeros((3000, 100), np.uint8)
    image[5:-5, 30:60] = np.linspace(100, 20, 2990)[:, None]
    image[:1500, 45:] = 0
    expected = compute_canny(image, 30, 390)
    assert expected[-6].any() and expected[:, 59].any()
    with opsrt.config(threads=threads):
        assert_array_equal(ops.canny(image, 30, 390), expected)


def test_edges_stay_within_their_image_and_channel():
    batch = make_random_image((2, 12, 40, 3))
    expected = [[compute_canny(image[..., c], 100, 1100) for c in range(3)] for image in batch]
    assert_array_equal(ops.canny(batch, 100, 1100).transpose(0, 3, 1, 2), expected)
    transposed = ops.canny(batch.transpose(2, 0, 1, 3), 100, 1100, axes=(2, 0))
    assert_array_equal(transposed.transpose(1, 3, 2, 0), expected)


def test_step_edge_is_one_pixel_wide_with_equal_thresholds():
    image = np.uint8([[0, 0, 0, 9, 9, 9]] * 4)
    assert ops.canny(image, 35, 35).tolist() == [[0, 0, 255, 0, 0, 0]] * 4
    assert not ops.canny(image, 36, 36).any()
    assert not ops.canny(image, 0, np.inf, norm="l2").any()


def test_plan_border_and_empty_images():
    assert ops.canny.configure(opsrt.Spec((9, 9), "uint8"), 1, 2, size=5).border == (3, 3, 3, 3)
    for shape in (0, 0), (0, 4), (4, 4, 0):
        assert ops.canny(np.zeros(shape, np.uint8), 1, 2).shape == shape


@pytest.mark.parametrize("thresholds", [(2, 1), (-1, 1), (np.nan, 1)])
def test_invalid_thresholds_are_rejected(thresholds):
    with pytest.raises(opsrt.ArgumentError, match="'low'"):
        ops.canny(make_random_image((4, 4)), *thresholds)
