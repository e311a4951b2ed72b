"""Kernels from machine learning."""

import numpy as np

from benchmarks.kernels.corpus.registry import (
    ROWS,
    VECTOR,
    make_builder,
    register_kernel,
)

FEATURES = ((512,), (16,))


ANGLES = ((1024, 64), (5, 4))


ROTARY = make_builder(((8, 1024, 128), (2, 5, 8)), ANGLES, ANGLES)


@register_kernel(make_builder(ROWS))
def softmax(x):
    e = np.exp(x - x.max(axis=-1, keepdims=True))
    return e / e.sum(axis=-1, keepdims=True)


@register_kernel(make_builder(ROWS, FEATURES, FEATURES))
def layer_norm(x, gamma, beta, *, eps=1e-5):
    mean = x.mean(axis=-1, keepdims=True)
    variance = x.var(axis=-1, keepdims=True)
    return (x - mean) / np.sqrt(variance + eps) * gamma + beta


@register_kernel(make_builder(VECTOR))
def gelu(x):
    return 0.5 * x * (1 + np.tanh(0.7978845608028654 * (x + 0.044715 * x**3)))


def build_cross_entropy_inputs(small=False):
    (logits,) = make_builder(ROWS)(small)
    return logits, np.random.default_rng(1).integers(0, logits.shape[1], len(logits))


@register_kernel(build_cross_entropy_inputs)
def cross_entropy(logits, labels):
    shifted = logits - logits.max(axis=1, keepdims=True)
    log_probabilities = shifted - np.log(np.exp(shifted).sum(axis=1, keepdims=True))
    return -log_probabilities[np.arange(len(labels)), labels].mean()


@register_kernel(ROTARY)
def rotary_halves(x, cos, sin):
    x1, x2 = np.split(x, 2, axis=-1)
    return np.concatenate([x1 * cos - x2 * sin, x1 * sin + x2 * cos], axis=-1)


@register_kernel(make_builder(VECTOR, VECTOR, VECTOR, VECTOR, low=0.1))
def adam_step(p, g, m, v, *, step=1, lr=1e-3, beta1=0.9, beta2=0.999, eps=1e-8):
    m = beta1 * m + (1 - beta1) * g
    v = beta2 * v + (1 - beta2) * g * g
    m_hat = m / (1 - beta1**step)
    v_hat = v / (1 - beta2**step)
    return p - lr * m_hat / (np.sqrt(v_hat) + eps), m, v


@register_kernel(make_builder(((30_000, 3), (20, 3)), ((16, 3), (16, 3))), is_differentiable=False)
def kmeans_assign(points, centroids):
    return ((points[:, None] - centroids[None]) ** 2).sum(-1).argmin(axis=1)


@register_kernel(make_builder(VECTOR), is_differentiable=False)
def fake_quantize(x, *, scale=0.02, zero_point=3):
    q = np.clip(np.round(x / scale) + zero_point, -128, 127).astype(np.int8)
    return (q.astype(np.float32) - zero_point) * scale


@register_kernel(make_builder(VECTOR, VECTOR, dtype=np.float16), is_differentiable=False)
def leaky_float16(x, y):
    z = x * 0.5 + y
    return np.where(z > 0, z, 0.1 * z)


@register_kernel(make_builder(((20_000, 64), (9, 5)), ((64,), (5,)), ((20_000,), (9,))))
def logistic_loss(features, weights, targets, *, penalty=0.01):
    margins = targets * (features @ weights)
    return np.log1p(np.exp(-margins)).mean() + penalty * (weights**2).sum()


@register_kernel(make_builder(((8, 128, 128, 16), (2, 4, 6, 3))))
def max_pool(x):
    count, height, width, channels = x.shape
    return x.reshape(count, height // 2, 2, width // 2, 2, channels).max(axis=(2, 4))
