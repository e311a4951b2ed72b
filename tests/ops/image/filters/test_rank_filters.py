import numpy as np
import pytest
from numpy.testing import assert_array_equal

import opsrt
from opsrt import ops
from tests.ops.image.support import (
    BORDERS,
    SIZES,
    extract_windows,
    keep_local_maxima,
    make_random_image,
    zero_undefined_border,
)

SQUARE = np.ones((3, 3), bool)
OPS = {"min": ops.erode, "median": ops.median3x3, "max": ops.dilate}


def compute_rank_filter(image, mask, function, border="replicate", border_value=0):
    ordered = np.sort(extract_windows(image, mask.shape, border, border_value)[..., mask])
    selected = ordered[..., {"min": 0, "median": mask.sum() // 2, "max": -1}[function]]
    return zero_undefined_border(selected.astype(image.dtype), mask.shape, border)


@pytest.mark.parametrize("border", BORDERS)
@pytest.mark.parametrize("function", OPS)
def test_3x3_filters_for_every_border_and_size(function, border):
    for image in map(make_random_image, SIZES):
        actual = OPS[function](image, border=border, border_value=99)
        assert_array_equal(
            actual, compute_rank_filter(image, SQUARE, function, border, 99), strict=True
        )


@pytest.mark.parametrize("dtype", ["uint16", "int16", "float16", "float32"])
def test_median_for_other_dtypes(dtype):
    image = make_random_image((9, 40), dtype)
    assert_array_equal(
        ops.median3x3(image), compute_rank_filter(image, SQUARE, "median"), strict=True
    )


@pytest.mark.parametrize("function", OPS)
def test_nan_propagates_only_to_its_neighbors(function, engine):
    image = make_random_image((7, 40), "float32")
    image[3, 20] = np.nan
    expected = np.zeros(image.shape, bool)
    expected[2:5, 19:22] = True
    assert_array_equal(np.isnan(OPS[function](image)), expected)


@pytest.mark.parametrize(
    ("name", "pattern"),
    [
        ("cross", "010 111 010"),
        ("disk", "111 111 111"),
        ("box", "11111 11111 11111 11111 11111"),
        ("cross", "00100 00100 11111 00100 00100"),
        ("disk", "01110 11111 11111 11111 01110"),
        ("box", " ".join(["1" * 7] * 7)),
        ("disk", "0011100 0111110 1111111 1111111 1111111 0111110 0011100"),
    ],
)
@pytest.mark.parametrize("function", OPS)
def test_named_masks(name, pattern, function):
    image = make_random_image((20, 30))
    mask = np.array([list(row) for row in pattern.split()]) == "1"
    actual = ops.non_linear_filter(image, function=function, mask=name, size=len(mask))
    assert_array_equal(actual, compute_rank_filter(image, mask, function))


def test_median_of_a_mask_with_offset_columns():
    image, mask = make_random_image((20, 30)), np.array([[1, 0, 0], [1, 0, 1], [0, 0, 1]], bool)
    assert_array_equal(
        ops.non_linear_filter(image, mask=mask), compute_rank_filter(image, mask, "median")
    )


@pytest.mark.parametrize("seed", range(12))
def test_custom_masks_select_every_nonzero_cell(seed):
    rng, image = np.random.default_rng(seed), make_random_image((20, 30), seed=seed)
    mask = rng.choice(np.uint8([0, 0, 1, 255]), rng.choice([1, 3, 5], 2))
    mask[0, -1], border = 7, BORDERS[seed % 4]
    for function in OPS:
        actual = ops.non_linear_filter(
            image, function=function, mask=mask, border=border, border_value=99
        )
        assert_array_equal(actual, compute_rank_filter(image, mask != 0, function, border, 99))


@pytest.mark.parametrize(
    ("mask", "error", "message"),
    [
        (np.zeros((3, 3)), opsrt.ArgumentError, "not zero"),
        (np.ones((2, 3), bool), opsrt.ShapeError, "odd sides"),
        ("ellipse", opsrt.ArgumentError, "disk"),
    ],
)
def test_invalid_masks_are_rejected(mask, error, message):
    with pytest.raises(error, match=message):
        ops.non_linear_filter(make_random_image((4, 4)), mask=mask)


@pytest.mark.parametrize("border", BORDERS)
@pytest.mark.parametrize("dtype", ["uint8", "float32"])
def test_suppression_pads_with_zeros(dtype, border):
    for image in (make_random_image(size, dtype) for size in SIZES):
        actual = ops.non_maxima_suppression3x3(image, border=border)
        assert_array_equal(
            actual, zero_undefined_border(keep_local_maxima(image), (3, 3), border), strict=True
        )


def test_suppression_keeps_the_last_of_equal_pixels():
    assert ops.non_maxima_suppression3x3(np.full((2, 2), 5, np.uint8)).tolist() == [[0, 0], [0, 5]]
