import tracemalloc

import numpy as np
import pytest
import scipy.linalg
import scipy.signal

import opsrt
from opsrt import ops
from opsrt.ops.nn import convolution_kernels
from tests.ops.nn.window_oracles import draw_geometry, index_windows

IMAGES, FILTERS = np.ones((1, 2, 4, 4)), np.ones((3, 3, 2, 5))


def convolve_by_definition(x, weights, groups, attributes):
    sizes, pairs_by_output = index_windows(x.shape[2:], weights.shape[2:], **attributes)
    expected = np.zeros((len(x), len(weights), *sizes))
    for output, pairs in pairs_by_output.items():
        for tap, position in pairs:
            matrix = scipy.linalg.block_diag(*np.split(weights[..., *tap], groups))
            expected[..., *output] += x[..., *position] @ matrix.T
    return expected


def convert_layout(x, data_format):
    return np.moveaxis(x, 1, -1) if data_format == "channels_last" else x


def convert_weights(weights, weights_format):
    if weights_format == "kio":
        return np.moveaxis(weights, (1, 0), (-2, -1))
    return np.moveaxis(weights, 1, -1) if weights_format == "oki" else weights


@pytest.mark.parametrize("seed", range(36))
def test_convolution_its_transpose_and_their_gradients_match_the_definition(seed, monkeypatch):
    rng = np.random.default_rng(seed)
    if rng.integers(2):
        monkeypatch.setattr(convolution_kernels, "_TILE_BYTES", 0)
        monkeypatch.setattr(convolution_kernels, "_MIN_TILE_POSITIONS", rng.integers(1, 9))
    rank = int(rng.integers(1, 4))
    sizes, kernel_size, attributes = draw_geometry(rng, rank, 5 - rank)
    batch_size, groups, input_count, output_count = rng.integers(1, 4, 4).tolist()
    x = rng.standard_normal((batch_size, groups * input_count, *sizes))
    weights = rng.standard_normal((groups * output_count, input_count, *kernel_size))
    expected = convolve_by_definition(x, weights, groups, attributes)
    data_format = ("channels_first", "channels_last")[seed % 2]
    weights_format = ("kio", "oik", "oki")[seed % 3]
    options = {"groups": groups, "data_format": data_format, "weights_format": weights_format}
    options |= attributes
    primals = convert_layout(x, data_format), convert_weights(weights, weights_format)
    actual, pullback = opsrt.vjp(lambda x, w: ops.conv_nd(x, w, **options), *primals)
    np.testing.assert_allclose(actual, convert_layout(expected, data_format), 0, 1e-12)

    # The convolution is bilinear, so a gradient times any direction is the convolution of that.
    cotangent = rng.standard_normal(actual.shape)
    x_gradient, weights_gradient = pullback(cotangent)
    x_step, weights_step = rng.standard_normal(x.shape), rng.standard_normal(weights.shape)
    for gradient, step, operands in (
        (x_gradient, convert_layout(x_step, data_format), (x_step, weights)),
        (weights_gradient, convert_weights(weights_step, weights_format), (x, weights_step)),
    ):
        change = convert_layout(convolve_by_definition(*operands, groups, attributes), data_format)
        assert np.vdot(gradient, step) == pytest.approx(np.vdot(cotangent, change), abs=1e-10)
    transposed = ops.conv_transpose_nd(cotangent, primals[1], output_size=sizes, **options)
    np.testing.assert_array_equal(transposed, x_gradient)


@pytest.mark.parametrize(
    ("padding", "expected"),
    [("valid", [21, 42]), ("same", [21, 42, 4]), ("same_lower", [10, 21, 42])],
)
def test_padding_modes(padding, expected):
    x, weights = [[[1.0, 2.0, 4.0]]], [[[1.0]], [[10.0]]]
    assert ops.conv_nd(x, weights, padding=padding).ravel().tolist() == expected


@pytest.mark.parametrize(
    ("forward", "transposed", "rank"), [("conv2d", "deconv2d", 2), ("conv3dnew", "deconv3d", 3)]
)
def test_layers_match_scipy(forward, transposed, rank):
    rng = np.random.default_rng(rank)
    x, kernel = rng.random((5, 6, 4)[:rank]), rng.random((2, 3, 2)[:rank])
    arguments = x[None, None], kernel[..., None, None], [0.5]
    expected = scipy.signal.correlate(x, kernel, "valid") + 0.5
    np.testing.assert_allclose(opsrt.call(forward, *arguments)[0, 0], expected)
    expected = scipy.signal.convolve(x, kernel) + 0.5
    np.testing.assert_allclose(opsrt.call(transposed, *arguments)[0, 0], expected)


def test_causal_convolution_is_a_filter():
    x, kernel = np.random.default_rng(0).random((2, 9))
    actual = ops.conv1d(x[None, None], kernel[:3, None, None], padding="causal")
    np.testing.assert_allclose(actual[0, 0], scipy.signal.lfilter(kernel[2::-1], 1, x))


def test_transpose_with_an_output_shape_extends_the_smallest_result():
    actual = ops.deconv2d_tf((1, 1, 1, 6), np.ones((1, 3, 1, 1)), [[[[1.0, 2.0]]]], strides=2)
    assert actual.ravel().tolist() == [1, 1, 3, 2, 2, 0]


def test_separable_layers_match_einsum():
    rng = np.random.default_rng(0)
    x, weights, mixing = (rng.random(shape) for shape in [(2, 3, 5, 6), (2, 3, 3, 2), (1, 1, 6, 4)])
    windows = np.lib.stride_tricks.sliding_window_view(x, (2, 3), (2, 3))
    depthwise = np.einsum("ncyxij,ijcm->ncmyx", windows, weights).reshape(2, 6, 4, 4)
    mixed = np.einsum("ncyx,co->noyx", depthwise, mixing[0, 0])
    np.testing.assert_allclose(ops.depthwise_conv2d(x, weights), depthwise)
    np.testing.assert_allclose(ops.pointwise_conv2d(depthwise, mixing), mixed)
    np.testing.assert_allclose(ops.sconv2d(x, weights, mixing, np.ones(4)), mixed + 1)


def test_half_precision_accumulates_in_float32():
    x, weights = np.ones((1, 1, 5000), np.float16), np.ones((5000, 1, 1), np.float16)
    assert ops.conv1d(x, weights).item() == 5000


def test_scratch_memory_is_a_fraction_of_the_unrolled_windows():
    x, weights = np.ones((1, 4, 300, 300), np.float32), np.ones((11, 11, 4, 1), np.float32)
    with opsrt.config(engine="numpy"):
        tracemalloc.start()
        ops.conv2d(x, weights)
        peak_bytes = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
    assert peak_bytes < x.nbytes * 11 * 11 / 5


@pytest.mark.parametrize(
    ("name", "arguments", "attributes", "message"),
    [
        ("conv2d", (IMAGES, FILTERS), {"strides": 0}, "'strides'"),
        ("conv2d", (IMAGES, FILTERS), {"dilations": 2}, "kernel spans 5 elements of axis 2"),
        ("conv2d", (IMAGES, FILTERS), {"kernel_size": 2}, "'kernel_size' needs to be 0 or"),
        ("conv2d", (IMAGES, FILTERS), {"data_format": "channels_last"}, "needs 2 channels"),
        ("conv2d", (IMAGES, FILTERS, np.ones(2)), {}, "each of the 5 output channels"),
        ("conv2d", (IMAGES, FILTERS[:0]), {}, "not empty"),
        ("conv2d", (IMAGES, FILTERS), {"pads": 10**8}, "max_bytes"),
        ("conv_nd", (IMAGES, FILTERS[:, :, :1]), {"groups": 2}, "divide the 5 filters"),
        ("conv_nd", (IMAGES, FILTERS), {"strides": (1, 1, 1)}, "each of the 2 spatial axes"),
        ("conv_transpose_nd", (IMAGES, FILTERS.mT), {"output_size": (7, 6)}, "needs size 5"),
        ("deconv2d", (IMAGES, FILTERS.mT), {"pads": 3}, "positive sizes"),
        ("deconv2d", (IMAGES, FILTERS.mT), {"strides": 10**7}, "max_bytes"),
        ("deconv2d_tf", ((2, 5, 6, 6), FILTERS.mT, IMAGES), {}, "'output_shape' needs"),
        ("pointwise_conv2d", (IMAGES, FILTERS), {}, "1x1 kernel"),
    ],
)
def test_invalid_call_is_rejected(name, arguments, attributes, message):
    with pytest.raises(opsrt.OpError, match=f"{name}: .*{message}"):
        opsrt.call(name, *arguments, **attributes)
