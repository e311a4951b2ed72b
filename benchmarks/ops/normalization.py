"""Benchmarks of `opsrt/ops/nn/normalization.py`."""

from functools import partial

import numpy as np
import tensorflow as tf
from torch.nn import functional

from benchmarks.ops.network_cases import Layer, build_layer_rows, make_normal_arrays
from opsrt import ops

TITLE = "Normalizations"
TOKENS, IMAGES, EPSILON = (4096, 768), (16, 56, 56, 64), 1e-3


def make_image_inputs(shape=IMAGES):
    """Return images, and a gain, bias, mean and variance for their 64 channels."""
    *arrays, variance = make_normal_arrays(shape, 64, 64, 64, 64)
    return [*arrays, np.abs(variance) + 0.5]


def normalize_tokens_in_tensorflow(x, gain=None, bias=None):
    return tf.nn.batch_normalization(x, *tf.nn.moments(x, -1, keepdims=True), bias, gain, EPSILON)


def normalize_batch_in_pytorch(x, gain, bias, mean=None, variance=None):
    options = {"training": mean is None, "eps": EPSILON}
    return functional.batch_norm(x, mean, variance, gain, bias, **options)


def bind_channels_last(function):
    """Apply a PyTorch function to NHWC images, which selects its channels-last kernels."""
    return lambda x, *parameters: function(x.permute(0, 3, 1, 2), *parameters).permute(0, 2, 3, 1)


def normalize_batch_in_tensorflow(x, *parameters):
    options = {"epsilon": EPSILON, "is_training": len(parameters) == 2}
    return tf.compat.v1.nn.fused_batch_norm(x, *parameters, **options)[0]


LAYERS = {
    ("standardize", "4096x768 float32"): Layer(
        partial(make_normal_arrays, TOKENS),
        partial(ops.standardize, epsilon=EPSILON),
        lambda x: functional.layer_norm(x, TOKENS[1:], eps=EPSILON),
        normalize_tokens_in_tensorflow,
    ),
    ("layer_norm", "4096x768 float32"): Layer(
        partial(make_normal_arrays, TOKENS, TOKENS[1], TOKENS[1]),
        partial(ops.layer_norm, epsilon=EPSILON),
        lambda x, gain, bias: functional.layer_norm(x, TOKENS[1:], gain, bias, EPSILON),
        normalize_tokens_in_tensorflow,
        gradient_count=3,
    ),
    ("batchnorm", "16x56x56x64 float32"): Layer(
        make_image_inputs,
        lambda x, gain, bias, *moments: ops.batchnorm(x, *moments, gain, bias, epsilon=EPSILON),
        bind_channels_last(normalize_batch_in_pytorch),
        normalize_batch_in_tensorflow,
        gradient_count=3,
    ),
    ("fused_batch_norm", "16x56x56x64 float32, training"): Layer(
        lambda: make_image_inputs()[:3],
        lambda *inputs: ops.fused_batch_norm(*inputs).y,
        bind_channels_last(normalize_batch_in_pytorch),
        normalize_batch_in_tensorflow,
        gradient_count=3,
    ),
    ("lrn", "16x56x56x64 float32"): Layer(
        partial(make_normal_arrays, IMAGES),
        partial(ops.lrn, radius=2, bias=2, alpha=0.01, beta=0.75),
        bind_channels_last(lambda x: functional.local_response_norm(x, 5, 0.05, 0.75, 2)),
        lambda x: tf.nn.local_response_normalization(x, 2, 2, 0.01, 0.75),
    ),
}
CHANNELS_FIRST = Layer(
    lambda: make_image_inputs((16, 64, 56, 56))[:3],
    lambda *inputs: ops.fused_batch_norm(*inputs, data_format="NCHW").y,
    normalize_batch_in_pytorch,
    gradient_count=3,
)


def build_rows():
    for (name, case), layer in LAYERS.items():
        yield from build_layer_rows(name, case, layer)
    case = "16x64x56x56 float32, training, NCHW"
    yield from build_layer_rows("fused_batch_norm", case, CHANNELS_FIRST, headline=False)
