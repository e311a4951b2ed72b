"""Benchmarks of `opsrt/ops/nn`."""

from functools import partial

import jax
import jax.numpy as jnp
import numpy as np
import scipy.special
import tensorflow as tf
import torch
from torch.nn import functional

from benchmarks.ops.array_cases import Formulations, build_axis_rows, build_headline_row
from opsrt import ops

TITLE = "Activations and softmax"


def compute_sigmoid(x):
    return 1 / (1 + np.exp(-x))


def compute_elu(x, alpha=1.0):
    return np.where(x > 0, x, alpha * np.expm1(x))


def compute_mish_in_jax(x):
    """Compute x * tanh(softplus(x)) with one exponential, where `jax.nn.mish` takes three calls."""
    exponential = jnp.exp(jnp.minimum(x, 20))
    numerator = exponential * (exponential + 2)
    return x * numerator / (numerator + 2)


def compute_channel_softmax_in_jax(*planes):
    maximum = jnp.maximum(jnp.maximum(planes[0], planes[1]), planes[2])
    exponentials = [jnp.exp(plane - maximum) for plane in planes]
    scale = 1 / sum(exponentials)
    return jnp.stack([exponential * scale for exponential in exponentials], -1)


# The formulations of each op in NumPy, PyTorch and JAX.
ACTIVATIONS = {
    "relu": (lambda x: np.maximum(x, 0), torch.relu, jax.nn.relu),
    "relu6": (lambda x: x.clip(0, 6), functional.relu6, jax.nn.relu6),
    "lrelu": (lambda x: np.maximum(x, 0.01 * x), functional.leaky_relu, jax.nn.leaky_relu),
    "elu": (compute_elu, functional.elu, jax.nn.elu),
    "selu": (lambda x: 1.050701 * compute_elu(x, 1.6732632), functional.selu, jax.nn.selu),
    "sigmoid": (compute_sigmoid, torch.sigmoid, jax.nn.sigmoid, tf.sigmoid),
    "softplus": (lambda x: np.log1p(np.exp(x)), functional.softplus, jax.nn.softplus),
    "softsign": (lambda x: x / (1 + np.abs(x)), functional.softsign, jax.nn.soft_sign),
    "swish": (lambda x: x * compute_sigmoid(x), functional.silu, jax.nn.silu),
    "gelu": (
        lambda x: x * scipy.special.ndtr(x),
        functional.gelu,
        lambda x: 0.5 * x * (1 + jax.lax.erf(x * 0.5**0.5)),
    ),
    "mish": (lambda x: x * np.tanh(np.log1p(np.exp(x))), functional.mish, compute_mish_in_jax),
}


def build_rows():
    for name, peers in ACTIVATIONS.items():
        yield build_headline_row(name, Formulations(getattr(ops, name), *peers))
    hard_sigmoid = Formulations(
        partial(ops.hardsigmoid, alpha=1 / 6),
        lambda x: (x / 6 + 0.5).clip(0, 1),
        functional.hardsigmoid,
        jax.nn.hard_sigmoid,
    )
    yield build_headline_row("hardsigmoid", hard_sigmoid)
    softmax = Formulations(ops.softmax, scipy.special.softmax, torch.softmax, jax.nn.softmax)
    yield from build_axis_rows("softmax", softmax, channel_formula=compute_channel_softmax_in_jax)
    log_softmax = Formulations(
        ops.log_softmax, scipy.special.log_softmax, torch.log_softmax, jax.nn.log_softmax
    )
    yield from build_axis_rows("log_softmax", log_softmax)
