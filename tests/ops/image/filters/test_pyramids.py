import numpy as np
import pytest

import opsrt
from opsrt import ops
from tests.ops.image.support import make_random_image

GAUSSIAN_KERNEL = np.outer([1, 4, 6, 4, 1], [1, 4, 6, 4, 1])
SHAPES = [(1, 1), (2, 7), (37, 150), (36, 151), (20, 90, 3)]


def blur_5x5(image, mode="edge"):
    padded = np.pad(image.astype(int), [(2, 2), (2, 2), (0, 0)][: image.ndim], mode)
    windows = np.lib.stride_tricks.sliding_window_view(padded, (5, 5), (0, 1))
    return (windows * GAUSSIAN_KERNEL).sum((-2, -1)) // 256


def downsample_level(image, mode="edge"):
    height, width = image.shape[:2]
    return blur_5x5(image, mode)[1 - height % 2 :: 2, 1 - width % 2 :: 2]


def upsample_level(coarse, shape):
    upsampled = np.zeros(shape, int)
    upsampled[::2, ::2] = coarse
    return 4 * blur_5x5(upsampled)


@pytest.mark.parametrize("shape", SHAPES, ids=str)
def test_gaussian_levels(engine, shape):
    expected = image = make_random_image(shape)
    levels = ops.gaussian_pyramid(image, 3)
    assert len(levels) == 3
    for level in levels:
        assert level.dtype == np.uint8
        np.testing.assert_array_equal(level, expected)
        expected = downsample_level(expected)


@pytest.mark.parametrize("border", ["reflect", "constant"])
def test_other_borders_and_layouts(border):
    image = make_random_image((9, 12, 2), "int16")
    actual = ops.pyramid_down(np.moveaxis(image, 2, 0), border=border, axes=(1, 2))
    np.testing.assert_array_equal(np.moveaxis(actual, 0, 2), downsample_level(image, border))


def test_undefined_border_zeroes_pixels_that_read_outside_the_image():
    image = make_random_image((20, 21))
    actual = ops.pyramid_down(image, border="undefined")
    np.testing.assert_array_equal(actual, np.pad(downsample_level(image)[2:-2, 2:-2], 2))


def test_orb_levels():
    levels = ops.gaussian_pyramid(make_random_image((48, 64)), 5, scale="orb")
    assert [level.shape for level in levels] == [(48, 64), (41, 54), (34, 46), (29, 39), (24, 32)]
    rows, columns = (
        np.int64((np.arange(n) + 0.5) * input_size / n) for n, input_size in ((34, 41), (46, 54))
    )
    np.testing.assert_array_equal(levels[2], blur_5x5(levels[1])[rows][:, columns])


@pytest.mark.parametrize("shape", SHAPES[1:4], ids=str)
def test_laplacian_levels(engine, shape):
    image = make_random_image(shape)
    *details, residual = ops.laplacian_pyramid(image, 2)
    for detail in details:
        assert detail.dtype == np.int16
        np.testing.assert_array_equal(
            detail, image - upsample_level(downsample_level(image), image.shape)
        )
        image = downsample_level(image)
    assert residual.dtype == np.uint8
    np.testing.assert_array_equal(residual, image)


@pytest.mark.parametrize("border", ["replicate", "reflect"])
@pytest.mark.parametrize("dtype", ["uint8", "uint16", "int16"])
def test_integers_are_reconstructed_exactly(dtype, border):
    for shape in (*SHAPES, (0, 4), (2, 5, 6, 3)):
        image = make_random_image(shape, dtype)
        pyramid = ops.laplacian_pyramid(image, 3, border=border)
        reconstructed = ops.laplacian_reconstruct(*pyramid, border=border)
        np.testing.assert_array_equal(reconstructed, image, strict=True)


def test_floats_are_reconstructed_within_rounding_error():
    image = np.float32(make_random_image((13, 18)) / 255)
    np.testing.assert_allclose(
        ops.laplacian_reconstruct(*ops.laplacian_pyramid(image, 3)), image, 0, 1e-6
    )


def test_edited_details_saturate():
    reconstructed = ops.laplacian_reconstruct(np.int16([[32767, -32768]]), np.uint8([[200]]))
    assert reconstructed.tolist() == [[255, 0]]


def test_inconsistent_pyramid_is_rejected():
    detail, residual = ops.laplacian_pyramid(make_random_image((6, 6)), 1)
    with pytest.raises(opsrt.ShapeError, match=r"level 1 of 'pyramid' needs shape \(3, 3\)"):
        ops.laplacian_reconstruct(detail, residual[1:])
    with pytest.raises(opsrt.DTypeError, match="int16 details and a uint8 residual"):
        ops.laplacian_reconstruct(residual, detail)
