"""Builds the forward and backward rows of network ops, against PyTorch and TensorFlow."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np
import tensorflow as tf
import torch

import opsrt
from benchmarks.harness import BenchmarkCase, BenchmarkRow, list_outputs
from benchmarks.peers import copy_aligned, make_torch_peer


class Layer(NamedTuple):
    """One computation in each library, as a function of the arrays that `make_inputs` returns.

    Attributes:
        gradient_count: How many of the leading inputs the backward row differentiates.
    """

    make_inputs: Callable
    opsrt: Callable
    pytorch: Callable | None
    tensorflow: Callable | None = None
    gradient_count: int = 1


def make_normal_arrays(*shapes, scale=1.0):
    rng = np.random.default_rng(0)
    return [copy_aligned(scale * rng.standard_normal(shape, np.float32)) for shape in shapes]


def check_close(result, peer_result, peer_name):
    """Compare results relative to their largest magnitude, since a mean has tiny gradients."""
    for actual, expected in zip(list_outputs(result), list_outputs(peer_result), strict=True):
        assert actual.shape == expected.shape, f"{peer_name} returned shape {expected.shape}"
        tolerance = 1e-4 * np.abs(expected).max()
        assert np.allclose(actual, expected, 0, tolerance), f"{peer_name} differs"


def make_tensorflow_peer(function, *arrays):
    """Return a peer that runs `function` as a graph, on tensors that are created beforehand."""
    graph, tensors = tf.function(function, autograph=False), list(map(tf.constant, arrays))
    return lambda: tf.nest.map_structure(lambda y: np.asarray(memoryview(y)), graph(*tensors))


def build_case(function, torch_function, tensorflow_function, arrays):
    peers = {}
    if torch_function:
        peers["PyTorch"] = make_torch_peer(torch_function, *arrays)
    if tensorflow_function:
        peers["TensorFlow"] = make_tensorflow_peer(tensorflow_function, *arrays)
    return BenchmarkCase(partial(function, *arrays), peers, check_agreement=check_close)


def build_forward_case(layer):
    return build_case(layer.opsrt, layer.pytorch, layer.tensorflow, layer.make_inputs())


def build_backward_case(layer):
    """Return the case that computes the output and the gradients, as a training step does."""
    function, arrays, count = layer.opsrt, layer.make_inputs(), layer.gradient_count
    cotangent = np.random.default_rng(1).uniform(0.5, 1.5, function(*arrays).shape)

    @opsrt.fuse
    def differentiate(cotangent, *inputs):
        output, pullback = opsrt.vjp(lambda *x: function(*x, *inputs[count:]), *inputs[:count])
        return output, *pullback(cotangent)

    def differentiate_in_pytorch(cotangent, *inputs):
        leaves = [x.requires_grad_() for x in inputs[:count]]
        output = layer.pytorch(*inputs)
        return output.detach(), *torch.autograd.grad(output, leaves, cotangent)

    def differentiate_in_tensorflow(cotangent, *inputs):
        output = layer.tensorflow(*inputs)
        gradients = tf.gradients(output, list(inputs[:count]), cotangent)
        return output, *map(tf.convert_to_tensor, gradients)

    return build_case(
        differentiate,
        layer.pytorch and differentiate_in_pytorch,
        layer.tensorflow and differentiate_in_tensorflow,
        [copy_aligned(np.asarray(cotangent, np.float32)), *arrays],
    )


def build_layer_rows(name, case, layer, headline=True):
    """Yield the forward row of the op `name`, and its backward row if it has gradients."""
    yield BenchmarkRow(name, case, partial(build_forward_case, layer), headline)
    if layer.gradient_count:
        yield BenchmarkRow(name, f"{case}, with gradients", partial(build_backward_case, layer))
