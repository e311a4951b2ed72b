"""Benchmarks of the losses in `opsrt/ops/nn`."""

from functools import partial

import numpy as np
import scipy.special
import tensorflow as tf
import torch
from torch.nn import functional

from benchmarks.ops.network_cases import Layer, build_layer_rows, make_normal_arrays
from benchmarks.peers import copy_aligned
from opsrt import ops

TITLE = "Losses"
SHAPE = (4000, 1000)


def make_regression_inputs():
    return make_normal_arrays(SHAPE, SHAPE)


def make_binary_inputs():
    logits, scores = make_regression_inputs()
    return [logits, copy_aligned((scores > 0).astype(np.float32))]


def make_probability_inputs():
    logits, labels = make_binary_inputs()
    return [copy_aligned(scipy.special.expit(logits)), labels]


def make_distribution_inputs():
    logits, scores = make_regression_inputs()
    return [logits, copy_aligned(scipy.special.softmax(scores, -1))]


def make_class_inputs():
    logits, scores = make_regression_inputs()
    return [logits, scores.argmax(-1)]


def bind_unit_weight(loss, **options):
    return lambda predictions, labels: loss(predictions, 1, labels, **options)


def compute_huber_in_tensorflow(x, y):
    slopes = tf.clip_by_value(x - y, -1, 1)
    return tf.reduce_mean(slopes * (x - y - 0.5 * slopes))


LOSSES = {
    "mean_sqerr_loss": Layer(
        make_regression_inputs,
        bind_unit_weight(ops.mean_sqerr_loss),
        functional.mse_loss,
        lambda x, y: tf.reduce_mean(tf.math.squared_difference(x, y)),
    ),
    "absolute_difference_loss": Layer(
        make_regression_inputs,
        bind_unit_weight(ops.absolute_difference_loss),
        functional.l1_loss,
        lambda x, y: tf.reduce_mean(tf.abs(x - y)),
    ),
    "huber_loss": Layer(
        make_regression_inputs,
        bind_unit_weight(ops.huber_loss),
        functional.huber_loss,
        compute_huber_in_tensorflow,
    ),
    "hinge_loss": Layer(
        make_binary_inputs,
        bind_unit_weight(ops.hinge_loss),
        lambda x, y: torch.addcmul(1 + x, x, y, value=-2).relu_().mean(),
        lambda x, y: tf.reduce_mean(tf.nn.relu(1 - (2 * y - 1) * x)),
    ),
    "log_loss": Layer(
        make_probability_inputs,
        bind_unit_weight(ops.log_loss, epsilon=0),
        functional.binary_cross_entropy,
        lambda x, y: tf.reduce_mean((y - 1) * tf.math.log(1 - x) - y * tf.math.log(x)),
    ),
    "log_poisson_loss": Layer(
        make_binary_inputs,
        bind_unit_weight(ops.log_poisson_loss),
        functional.poisson_nll_loss,
        lambda x, y: tf.reduce_mean(tf.nn.log_poisson_loss(y, x)),
    ),
    "cosine_distance_loss": Layer(
        make_distribution_inputs,
        bind_unit_weight(ops.cosine_distance_loss),
        lambda x, y: 1 - torch.dot(x.flatten(), y.flatten()) / len(x),
        lambda x, y: 1 - tf.reduce_sum(x * y) / SHAPE[0],
    ),
    "mean_pairwssqerr_loss": Layer(
        make_regression_inputs,
        bind_unit_weight(ops.mean_pairwssqerr_loss),
        lambda x, y: 4 * (x - y).var(1).mean(),
        lambda x, y: tf.reduce_mean(tf.nn.moments(x - y, 1)[1]) * (4 / (1 - 1 / SHAPE[1])),
    ),
    "l2_loss": Layer(
        partial(make_normal_arrays, SHAPE),
        ops.l2_loss,
        lambda x: torch.dot(x.flatten(), x.flatten()) / 2,
        tf.nn.l2_loss,
    ),
    "sigm_cross_entropy_loss": Layer(
        make_binary_inputs,
        bind_unit_weight(ops.sigm_cross_entropy_loss),
        functional.binary_cross_entropy_with_logits,
        lambda x, y: tf.reduce_mean(tf.nn.sigmoid_cross_entropy_with_logits(y, x)),
    ),
    "softmax_cross_entropy_loss": Layer(
        make_distribution_inputs,
        bind_unit_weight(ops.softmax_cross_entropy_loss),
        functional.cross_entropy,
        lambda x, y: tf.reduce_mean(tf.nn.softmax_cross_entropy_with_logits(y, x)),
    ),
    "sparse_softmax_cross_entropy_loss_with_logits": Layer(
        make_class_inputs,
        lambda x, y: ops.sparse_softmax_cross_entropy_loss_with_logits(y, x),
        partial(functional.cross_entropy, reduction="none"),
        lambda x, y: tf.nn.sparse_softmax_cross_entropy_with_logits(y, x),
    ),
}


def build_rows():
    for name, layer in LOSSES.items():
        yield from build_layer_rows(name, "4000x1000 float32", layer)
