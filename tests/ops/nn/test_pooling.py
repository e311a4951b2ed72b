import math

import numpy as np
import pytest
import scipy.ndimage
from skimage.measure import block_reduce

import opsrt
from opsrt import ops
from tests.ops.nn.window_oracles import draw_geometry, index_windows

IMAGES = np.random.default_rng(0).standard_normal((2, 3, 4, 6))


@pytest.mark.parametrize("seed", range(18))
def test_pooling_and_col2im_match_the_definition(seed):
    rng, rank = np.random.default_rng(seed), seed % 3 + 1
    sizes, kernel_size, attributes = draw_geometry(rng, rank, (30, 6, 3)[rank - 1])
    x = rng.integers(-9, 3, (1, 2, *sizes)).astype(float)
    output_sizes, pairs_by_output = index_windows(sizes, kernel_size, **attributes)
    flat_indices = np.arange(x.size).reshape(x.shape)
    columns, folded = rng.random((1, 2, *kernel_size, *output_sizes)), np.zeros(x.shape)
    expected = np.empty((4, 1, 2, *output_sizes))
    for output, pairs in pairs_by_output.items():
        for channel in range(2):
            values = [x[0, channel, *position] for _, position in pairs]
            first = flat_indices[0, channel, *pairs[np.argmax(values)][1]] if pairs else -1
            mean, norm = np.mean(values or 0), np.linalg.norm(values or [0], 3)
            expected[:, 0, channel, *output] = max(values, default=-math.inf), first, mean, norm
        for tap, position in pairs:
            folded[..., *position] += columns[..., *tap, *output]
    np.testing.assert_allclose(ops.col2im_nd(columns, output_size=sizes, **attributes), folded)
    attributes["kernel_size"] = kernel_size
    actual = [pool(x, **attributes) for pool in (ops.max_pool_nd, ops.argmax_pool_nd)]
    actual += [ops.avg_pool_nd(x, **attributes), ops.lp_pool_nd(x, p=3, **attributes)]
    np.testing.assert_allclose(actual, expected, 1e-12)
    means = ops.avg_pool_nd(np.moveaxis(x, 1, -1), data_format="channels_last", **attributes)
    np.testing.assert_allclose(np.moveaxis(means, -1, 1), expected[2], 1e-12)


@pytest.mark.parametrize(
    ("name", "x", "reduce"),
    [
        ("maxpool2d", IMAGES, np.max),
        ("maxpool3dnew", IMAGES[None, :, :2], np.max),
        ("avgpool2d", IMAGES, np.mean),
        ("avgpool3dnew", IMAGES[None, :, :2], np.mean),
        ("pnormpool2d", IMAGES, np.linalg.vector_norm),
    ],
)
def test_layers_reduce_blocks_by_default(name, x, reduce):
    expected = block_reduce(x, (1, 1, *[2] * (x.ndim - 2)), lambda x, axis: reduce(x, axis=axis))
    np.testing.assert_allclose(opsrt.call(name, x, kernel_size=2), expected)


@pytest.mark.parametrize(("include_padding", "last"), [(False, 8), (True, 4)])
def test_ceil_mode_never_counts_elements_beyond_the_padding(include_padding, last):
    attributes = {"kernel_size": 3, "pads": [(0, 1)], "ceil_mode": True}
    means = ops.avg_pool_nd([[[1.0, 2.0, 3.0, 8.0]]], include_padding=include_padding, **attributes)
    assert means.ravel().tolist() == [2, last]


def test_nan_is_the_maximum_and_padding_is_not():
    x = [[[[1, np.nan, np.nan, 2, -np.inf]]]]
    values, indices = ops.max_pool_with_argmax(x, kernel_size=(1, 2), pads=(0, 1))
    np.testing.assert_array_equal(values.ravel(), [1, np.nan, 2])
    assert indices.ravel().tolist() == [0, 1, 3]
    lowest = np.full((1, 1, 1), -128, np.int8)
    assert ops.argmax_pool_nd(lowest, kernel_size=3, pads=1).item() == 0


def test_first_of_tied_maxima_gets_the_whole_gradient():
    x = np.random.default_rng(0).integers(0, 3, (1, 2, 7, 8)).astype(float)
    attributes = {"kernel_size": 3, "strides": 2, "pads": 1}
    gradient = opsrt.grad(lambda x: ops.maxpool2d(x, **attributes).sum())(x)
    indices = ops.argmax_pool_nd(x, **attributes)
    np.testing.assert_array_equal(gradient.ravel(), np.bincount(indices.ravel(), minlength=x.size))


def test_norm_of_zeros_has_a_zero_gradient():
    gradient = opsrt.grad(lambda x: ops.lp_pool_nd(x, kernel_size=2).sum())
    np.testing.assert_allclose(gradient(np.array([[[0, 0, 3.0, -4]]])), [[[0, 0, 0.6, -0.8]]])


@pytest.mark.parametrize("op", [ops.maxpool2d, ops.avgpool2d])
def test_pooling_is_compiled(op):
    assert opsrt.explain(op, IMAGES, kernel_size=3, strides=2, padding="same").is_compiled


@pytest.mark.parametrize("op", [ops.avg_pool_nd, ops.argmax_pool_nd])
def test_empty_batch_allocates_nothing_for_its_other_axes(op):
    assert op(np.empty((0, 1, 2)), kernel_size=1, pads=2**40).shape == (0, 1, 2**41 + 2)


def test_im2col_and_col2im_are_adjoint():
    attributes = {"strides": (1, 2), "padding": "same"}
    columns = ops.im2col(IMAGES, kernel_size=(3, 2), fill_value=0, **attributes)
    np.testing.assert_array_equal(columns[:, :, 2, 1, :-1], IMAGES[:, :, 1:, 1::2])
    folded = ops.col2im(columns, output_size=(4, 6), **attributes)
    np.testing.assert_allclose(folded, IMAGES * np.array([[2], [3], [3], [2]]))


def test_dilation_matches_scipy():
    structure = np.random.default_rng(1).random((3, 3))
    actual = ops.dilation2d(IMAGES[0, :1, :, :, None], structure[..., None], padding="same")
    expected = scipy.ndimage.grey_dilation(
        IMAGES[0, 0], structure=structure[::-1, ::-1], mode="constant", cval=-np.inf
    )
    np.testing.assert_allclose(actual[0, :, :, 0], expected)


def test_upsampling_is_a_kronecker_product():
    actual = ops.upsampling2d(IMAGES, factors=(2, 3), data_format="channels_first")
    np.testing.assert_array_equal(actual, np.kron(IMAGES, np.ones((2, 3))))
    actual = ops.upsampling3d(IMAGES[None], factors=(3, 1, 2))
    np.testing.assert_array_equal(actual, np.kron(IMAGES[None], np.ones((3, 1, 2, 1))))


def test_resize_images_with_aligned_corners_matches_scipy():
    actual = ops.resize_images(IMAGES, (9, 99), align_corners=True, preserve_aspect_ratio=True)
    np.testing.assert_allclose(actual, scipy.ndimage.zoom(IMAGES, (1, 3, 3, 1), order=1), 0, 1e-5)


@pytest.mark.parametrize(
    ("name", "attributes", "message"),
    [
        ("maxpool2d", {"kernel_size": 5}, "kernel spans 5 elements of axis 2, which has only 4"),
        ("maxpool2d", {"kernel_size": 2, "strides": 0}, "'strides'"),
        ("avgpool2d", {"kernel_size": 0}, "'kernel_size'"),
        ("avgpool2d", {"kernel_size": 2, "pads": 10**8}, "max_bytes"),
        ("pnormpool2d", {"kernel_size": 2, "p": 0}, "'p'"),
        ("upsampling2d", {"factors": 10**7}, "max_bytes"),
        ("col2im_nd", {"output_size": 5}, "needs 2 positions on axis 3"),
    ],
)
def test_invalid_call_is_rejected(name, attributes, message):
    with pytest.raises(opsrt.OpError, match=f"{name}: .*{message}"):
        opsrt.call(name, IMAGES, **attributes)
