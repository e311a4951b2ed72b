"""The centred difference, Sobel and Scharr, against exact NumPy sums."""

from functools import partial

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import opsrt
from opsrt import ops
from tests.ops.image.support import BORDERS, SIZES, SOBEL, correlate, make_random_image

DERIVATIVES = {
    "derivative": (ops.derivative, np.outer([0, 1, 0], [-1, 0, 1])),
    "scharr": (ops.scharr, np.outer([3, 10, 3], [-1, 0, 1])),
    **{f"sobel{n}": (partial(ops.sobel, size=n), SOBEL[n]) for n in SOBEL},
}


def repeat_row(row, dtype="uint8"):
    return np.array([row] * 3, dtype)


@pytest.mark.parametrize("border", BORDERS)
@pytest.mark.parametrize("name", DERIVATIVES)
def test_derivatives_for_every_border_and_size(name, border):
    op, kernel = DERIVATIVES[name]
    for image in map(make_random_image, SIZES):
        gx, gy = op(image, border=border, border_value=201)
        assert_array_equal(gx, correlate(image, kernel, border, 201))
        assert_array_equal(gy, correlate(image, kernel.T, border, 201))


@pytest.mark.parametrize(
    ("dtype", "result"),
    {
        "uint8": "int16",
        "uint16": "int32",
        "int16": "int32",
        "float16": "float32",
        "bfloat16": "float32",
        "float32": "float32",
        "float64": "float64",
    }.items(),
)
@pytest.mark.parametrize("name", DERIVATIVES)
def test_derivatives_for_every_dtype_and_direction(name, dtype, result):
    (op, kernel), image = DERIVATIVES[name], make_random_image((20, 30), dtype)
    for direction, weights in ("x", kernel), ("y", kernel.T):
        actual = op(image, direction=direction, border="constant", border_value=1)
        assert actual.dtype == ("int32" if (name, dtype) == ("sobel7", "uint8") else result)
        tolerance = np.finfo(result).eps * np.abs(kernel).sum() if "float" in result else 0
        assert_allclose(actual, correlate(image, weights, "constant", 1), 0, tolerance)


def test_half_precision_derivatives_do_not_overflow():
    assert ops.derivative(np.float16([[-65504, 0, 65504]])).gx[0, 1] == 131008


@pytest.mark.parametrize("border", BORDERS)
def test_plan_window_reads_neighbors_and_writes_only_the_window(border, engine):
    image, window = make_random_image((13, 75)), (slice(1, 6), slice(30, 74))
    plan = ops.derivative.configure(opsrt.Spec(image.shape, "uint8"), border=border)
    out = tuple(np.full((2, *image.shape), 999, np.int16))
    plan(image, out=out, window=window)
    kernel = DERIVATIVES["derivative"][1]
    for actual, weights in zip(out, (kernel, kernel.T), strict=True):
        expected = np.full(image.shape, 999)
        expected[window] = correlate(image, weights)[window]
        assert_array_equal(actual, expected)


def test_sobel_filters_channels_independently_in_every_layout():
    batch = make_random_image((2, 6, 40, 3))
    expected = [[correlate(image[..., c], SOBEL[3]) for c in range(3)] for image in batch]
    assert_array_equal(ops.sobel(batch).gx.transpose(0, 3, 1, 2), expected)
    assert_array_equal(ops.sobel(batch.transpose(0, 3, 1, 2), axes=(2, 3)).gx, expected)
    assert_array_equal(ops.sobel(batch[0, ..., 0].T, axes=(1, 0)).gx.T, expected[0][0])


def test_sobel_of_a_falling_edge_is_negative():
    gx = ops.sobel(repeat_row([200, 200, 0, 0])).gx
    assert_array_equal(gx, repeat_row([0, -800, -800, 0], "int16"), strict=True)


@pytest.mark.parametrize(
    ("border", "expected"),
    [("reflect", [0, 120, 0]), ("replicate", [40, 120, 80]), ("constant", [80, 120, -80])],
)
def test_sobel_of_a_ramp_for_each_border(border, expected):
    assert ops.sobel(repeat_row([10, 20, 40]), border=border).gx[1].tolist() == expected


def test_derivatives_are_unscaled_correlations_with_x_first():
    ramp = repeat_row([10, 20, 40])
    assert [g[1, 1] for g in (*ops.sobel(ramp), *ops.scharr(ramp))] == [120, 0, 480, 0]
    assert ops.sobel(ramp[:1], border="reflect").gx.tolist() == [[0, 120, 0]]


def test_sobel_preserves_the_channel_axis():
    image = np.zeros((3, 3, 3), np.uint8)
    image[..., 0] = [10, 20, 40]
    assert ops.sobel(image).gx[1, 1].tolist() == [120, 0, 0]
    assert ops.sobel(image[..., :1]).gx.shape == (3, 3, 1)


def test_sobel_of_size_7_does_not_saturate():
    assert ops.sobel(np.uint8([[0] * 4 + [255] * 4] * 8), size=7).gx.max() == 163200
