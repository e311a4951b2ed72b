from itertools import product

import numpy as np
import pytest

import opsrt
from opsrt import ops
from tests.ops.image.support import make_random_image

BORDERS = ["replicate", "reflect", "constant"]
FILL = 77


def read_pixels(image, y, x, border):
    """Return the pixels of ``image`` at the integer positions ``y`` and ``x``, under ``border``."""
    indices, inside = [], True
    for index, length in zip((y, x), image.shape, strict=False):
        inside = inside & (index >= 0) & (index < length)
        mode = "reflect" if border == "reflect" else "edge"
        indices.append(np.pad(np.arange(length), 200, mode)[index.astype(int) + 200])
    values = np.atleast_3d(image)[tuple(indices)].astype(float)
    return np.where(inside[..., None], values, FILL) if border == "constant" else values


def interpolate_bilinear(image, u, v, border):
    total, left, top = 0, np.floor(u), np.floor(v)
    for y, x in product((top, top + 1), (left, left + 1)):
        total += ((1 - abs(u - x)) * (1 - abs(v - y)))[..., None] * read_pixels(image, y, x, border)
    return total.reshape(u.shape + image.shape[2:])


def make_exact_positions(image):
    """Return x and y maps in and around ``image``, in eighths so that float32 is exact."""
    rng = np.random.default_rng(1)
    return [np.float32(rng.integers(-40, 8 * n + 40, (9, 300)) / 8) for n in image.shape[1::-1]]


@pytest.mark.parametrize("border", BORDERS)
@pytest.mark.parametrize("shape", [(1, 1), (1, 5), (2, 2), (7, 9), (7, 9, 3), (4, 3, 6)], ids=str)
def test_the_border_applies_to_each_tap(shape, border):
    image = make_random_image(shape)
    (u, v), options = make_exact_positions(image), {"border": border, "border_value": FILL}
    exact = interpolate_bilinear(image, u, v, border)
    np.testing.assert_array_equal(ops.remap(image, u, v, **options), np.trunc(exact))
    np.testing.assert_array_equal(ops.remap(np.float32(image), u, v, **options), exact)
    assert abs(ops.remap(image, u, v, rounding="nearest", **options) - exact).max() <= 0.5
    for rounding, offset in ("floor", 0), ("nearest", 0.5):
        actual = ops.remap(image, u, v, interpolation="nearest", rounding=rounding, **options)
        expected = read_pixels(image, np.floor(v + offset), np.floor(u + offset), border)
        np.testing.assert_array_equal(np.atleast_3d(actual), expected)


@pytest.mark.parametrize("channels", [(), (3,)], ids=str)
def test_matrices_map_the_output_to_the_input(engine, channels):
    image = make_random_image((20, 30, *channels))
    matrix = np.array([[0.5, 0.3, -4], [-0.2, 1, 6], [0.01, 0, 1]])
    y, x = np.indices((25, 70))
    a, b, w = np.tensordot(matrix, [x, y, x * 0 + 1], 1)
    affine = ops.warp_affine(image, matrix[:2], (25, 70), rounding="nearest")
    assert abs(affine - interpolate_bilinear(image, a, b, "replicate")).max() < 0.51
    perspective = ops.warp_perspective(image, matrix, (25, 70), rounding="nearest")
    assert abs(perspective - interpolate_bilinear(image, a / w, b / w, "replicate")).max() < 0.51


@pytest.mark.parametrize("border", [*BORDERS, "undefined"])
@pytest.mark.parametrize("dtype", ["uint8", "int16", "float16", "float32", "float64"])
def test_identity_matrix_preserves_the_image(dtype, border):
    image = np.random.default_rng(0).uniform(0, 255, (5, 6, 2)).astype(dtype)
    actual = ops.warp_affine(image, np.eye(2, 3), border=border, border_value=FILL)
    np.testing.assert_array_equal(actual, image, strict=True)


def test_truncation_preserves_a_constant_image():
    white, matrix = np.full((40, 40), 255, np.uint8), [[0.7, 0.31, -3.3], [-0.29, 0.9, 2.1]]
    assert (ops.warp_affine(white, matrix, border="constant", border_value=255) == 255).all()


@pytest.mark.parametrize("interpolation", ["nearest", "bilinear"])
def test_nan_infinite_and_huge_positions(engine, interpolation):
    image = np.uint8([[10, 20, 30], [40, 50, 60]])
    u = np.tile(np.float32([[np.nan, -np.inf, np.inf, -1e30, 1e30, 3e9]]), 10)
    options = {"interpolation": interpolation, "border_value": FILL}
    assert (ops.remap(image, u, u, border="constant", **options) == FILL).all()
    assert ops.remap(image, u, u, **options).tolist() == [[10, 10, 60, 10, 60, 60] * 10]


def test_zero_perspective_divisor_samples_the_border():
    actual = ops.warp_perspective(
        make_random_image((3, 3)), np.diag([1, 1, 0]), border="constant", border_value=9
    )
    assert (actual == 9).all()


def test_each_image_of_a_batch_may_have_its_own_matrix():
    images = make_random_image((4, 6, 7, 3))
    matrices = np.random.default_rng(2).normal(size=(4, 2, 3))
    expected = [ops.warp_affine(*pair, (5, 8)) for pair in zip(images, matrices, strict=True)]
    np.testing.assert_array_equal(ops.warp_affine(images, matrices, (5, 8)), expected)
    transposed = ops.warp_affine(images.transpose(0, 3, 2, 1), matrices, (5, 8), axes=(3, 2))
    np.testing.assert_array_equal(transposed.transpose(0, 3, 2, 1), expected)


def test_empty_images():
    assert ops.warp_affine(make_random_image((0, 4)), np.eye(2, 3)).shape == (0, 4)
    assert ops.warp_affine(
        make_random_image((0, 0)), np.eye(2, 3), interpolation="nearest"
    ).shape == (0, 0)
    assert ops.warp_affine(make_random_image((3, 4, 3)), np.eye(2, 3), (0, 2)).shape == (0, 2, 3)
    assert ops.warp_affine(make_random_image((0, 3, 4, 3)), np.eye(2, 3)).shape == (0, 3, 4, 3)
    assert ops.warp_affine(make_random_image((3, 4, 0)), np.eye(2, 3)).shape == (3, 4, 0)


@pytest.mark.parametrize(
    ("image", "matrix", "size", "message"),
    [
        ((4, 4), (3, 2), None, r"'matrix' needs shape \(2, 3\)"),
        ((4, 4, 3), (4, 2, 3), None, "batch of images"),
        ((0, 4), (2, 3), (2, 2), "a pixel to sample"),
        ((4, 4), (2, 3), (2**40, 2), "pixels per axis"),
        ((4, 4), (2, 3), (2**20, 2**20), "over the limit"),
    ],
)
def test_invalid_shapes_are_rejected(image, matrix, size, message):
    with pytest.raises(opsrt.ShapeError, match=message):
        ops.warp_affine(make_random_image(image), np.ones(matrix), size)


@pytest.mark.parametrize("border", BORDERS)
@pytest.mark.parametrize("name", ["warp_affine", "warp_perspective", "remap"])
def test_nearest_interpolation_rounds_positions_by_default(name, border):
    labels, angle = np.arange(81, dtype=np.uint8).reshape(9, 9), np.radians(0.01)
    rotation = np.array([[np.cos(angle), -np.sin(angle)], [np.sin(angle), np.cos(angle)]])
    matrix = np.eye(3)
    matrix[:2] = np.column_stack([rotation, 4 - rotation @ [4, 4]])
    y, x = np.indices(labels.shape)
    maps = np.tensordot(matrix[:2], [x, y, np.ones_like(x)], 1)
    transform = {"warp_affine": [matrix[:2]], "warp_perspective": [matrix], "remap": maps}[name]
    options = {"interpolation": "nearest", "border": border}
    np.testing.assert_array_equal(opsrt.call(name, labels, *transform, **options), labels)
    assert (opsrt.call(name, labels, *transform, rounding="floor", **options) != labels).any()
