"""Benchmarks of convolution, pooling and upsampling, in both data formats.

PyTorch is given each format as it is stored. TensorFlow runs only channels-last data on a CPU.
"""

from functools import partial

import numpy as np
import tensorflow as tf
import torch
from torch.nn import functional

import opsrt
from benchmarks.harness import BenchmarkCase, BenchmarkRow
from benchmarks.peers import copy_aligned
from opsrt import ops

TITLE = "Convolution and pooling"

FORMAT_NAMES = {"channels_first": "NCHW", "channels_last": "NHWC"}
# The input's (N, C, H, W), the output channels, the kernel's side and the stride.
RESNET_LAYERS = [
    ((1, 3, 224, 224), 64, 7, 2),
    ((1, 64, 56, 56), 64, 3, 1),
    ((1, 64, 56, 56), 128, 3, 2),
    ((1, 128, 28, 28), 128, 3, 1),
    ((1, 256, 14, 14), 256, 3, 1),
    ((1, 512, 7, 7), 512, 3, 1),
    ((1, 256, 56, 56), 64, 1, 1),
    ((8, 128, 28, 28), 128, 3, 1),
]
DEPTHWISE_LAYERS = [((1, 32, 112, 112), 32, 3, 1), ((8, 144, 56, 56), 144, 3, 2)]
POOLED_SHAPE = (8, 64, 112, 112)
# The function in opsrt, PyTorch and TensorFlow.
POOLINGS = {
    "maxpool2d": (ops.maxpool2d, functional.max_pool2d, tf.nn.max_pool2d),
    "avgpool2d": (ops.avgpool2d, functional.avg_pool2d, tf.nn.avg_pool2d),
}


def make_images(shape, data_format):
    """Return random float32 images whose (N, C, H, W) is `shape`, stored in `data_format`."""
    images = np.random.default_rng(shape).standard_normal(shape, np.float32)
    return copy_aligned(images if data_format == "channels_first" else np.moveaxis(images, 1, -1))


def make_layout_peer(function, data_format, *arrays):
    """Return a peer that calls `function` on (N, C, H, W) tensors that view `arrays`."""
    is_last = data_format == "channels_last"

    def call_torch():
        tensors = map(torch.from_numpy, arrays)
        result = function(*(x.permute(0, 3, 1, 2) if is_last else x for x in tensors))
        parts = result if isinstance(result, tuple) else [result]
        outputs = [(x.permute(0, 2, 3, 1) if is_last else x).detach().numpy() for x in parts]
        return outputs if isinstance(result, tuple) else outputs[0]

    return call_torch


def make_tensorflow_peer(function, *arrays):
    traced = tf.function(function, autograph=False)
    return lambda: tf.nest.map_structure(np.asarray, traced(*arrays))


def build_convolution_case(shape, output_count, side, stride, data_format, groups):
    x = make_images(shape, data_format)
    weights = make_images((output_count, shape[1] // groups, side, side), data_format) / 50
    options = {"strides": stride, "pads": side // 2, "groups": groups, "data_format": data_format}
    options["weights_format"] = "oik" if data_format == "channels_first" else "oki"
    convolve = partial(functional.conv2d, stride=stride, padding=side // 2, groups=groups)
    peers = {"PyTorch": make_layout_peer(convolve, data_format, x, weights)}
    return BenchmarkCase(lambda: ops.conv_nd(x, weights, **options), peers, tolerance=1e-4)


def build_pooling_case(name, side, data_format, is_backward):
    """Pool with stride 2. If `is_backward`, return the result and the input's gradient."""
    op, torch_function, tensorflow_function = POOLINGS[name]
    pool = partial(op, kernel_size=side, strides=2, data_format=data_format)
    pool_torch = partial(torch_function, kernel_size=side, stride=2)
    pool_tensorflow = partial(tensorflow_function, ksize=side, strides=2, padding="VALID")

    def differentiate(x, cotangent):
        output, pullback = opsrt.vjp(pool, x)
        return output, *pullback(cotangent)

    def differentiate_torch(x, cotangent):
        output = pool_torch(x.requires_grad_())
        return output, *torch.autograd.grad(output, x, cotangent)

    def differentiate_tensorflow(x, cotangent):
        output = pool_tensorflow(x)
        return output, *tf.gradients(output, x, cotangent)

    arrays = [make_images(POOLED_SHAPE, data_format)]
    functions = pool, pool_torch, pool_tensorflow
    if is_backward:
        arrays.append(copy_aligned(pool(*arrays)))
        functions = opsrt.fuse(differentiate), differentiate_torch, differentiate_tensorflow
    peers = {"PyTorch": make_layout_peer(functions[1], data_format, *arrays)}
    if data_format == "channels_last":
        peers["TensorFlow"] = make_tensorflow_peer(functions[2], *arrays)
    return BenchmarkCase(partial(functions[0], *arrays), peers, tolerance=1e-5)


def build_upsampling_case(data_format):
    x = make_images((8, 64, 56, 56), data_format)
    upsample = partial(functional.interpolate, scale_factor=2)
    peers = {"PyTorch": make_layout_peer(upsample, data_format, x)}
    return BenchmarkCase(lambda: ops.upsampling2d(x, data_format=data_format), peers)


def describe_images(shape, data_format):
    return f"{'x'.join(map(str, shape))} as {FORMAT_NAMES[data_format]}"


def build_rows():
    for data_format in FORMAT_NAMES:
        is_first = data_format == "channels_first"
        for name, layers in ("conv2d", RESNET_LAYERS), ("depthwise_conv2d", DEPTHWISE_LAYERS):
            for layer in layers:
                shape, output_count, side, stride = layer
                groups = 1 if name == "conv2d" else output_count
                case = f"{describe_images(shape, data_format)} to {output_count}, "
                case += f"{side}x{side}, stride {stride}"
                build = partial(build_convolution_case, *layer, data_format, groups)
                yield BenchmarkRow(name, case, build, is_first and layer == layers[1])
        for name in POOLINGS:
            for side in 2, 3:
                case = f"{describe_images(POOLED_SHAPE, data_format)}, {side}x{side}, stride 2"
                build = partial(build_pooling_case, name, side, data_format)
                yield BenchmarkRow(name, case, partial(build, False), is_first and side == 3)
                yield BenchmarkRow(name, f"{case}, with gradient", partial(build, True))
        case = describe_images((8, 64, 56, 56), data_format)
        yield BenchmarkRow(
            "upsampling2d", case, partial(build_upsampling_case, data_format), is_first
        )
