"""Kernels from statistics."""

import math

import numpy as np

from benchmarks.kernels.corpus.registry import (
    ROWS,
    make_builder,
    register_kernel,
)


def build_nan_inputs(small=False):
    (x,) = make_builder(ROWS)(small)
    x[x > 1.8] = np.nan
    return (x,)


@register_kernel(build_nan_inputs, is_differentiable=False)
def nan_zscore(x):
    return np.nan_to_num((x - np.nanmean(x, axis=0)) / np.nanstd(x, axis=0))


@register_kernel(make_builder(((1000,), (9,)), ((2000,), (14,))))
def kernel_density(grid, samples, *, bandwidth=0.5):
    z = (grid[:, None] - samples[None, :]) / bandwidth
    return np.exp(-0.5 * z**2).mean(axis=1) / (bandwidth * math.sqrt(2 * math.pi))


@register_kernel(make_builder(((100_000,), (11,)), *[((8,), (3,))] * 3, low=0.5))
def mixture_responsibilities(x, means, deviations, weights):
    densities = weights / deviations * np.exp(-0.5 * ((x[:, None] - means) / deviations) ** 2)
    return densities / densities.sum(axis=1, keepdims=True)


@register_kernel(make_builder(ROWS))
def column_moments(x):
    centered = x - x.mean(axis=0)
    variance = (centered**2).mean(axis=0)
    skewness = (centered**3).mean(axis=0) / variance**1.5
    return skewness, (centered**4).mean(axis=0) / variance**2 - 3


@register_kernel(make_builder(ROWS, ROWS))
def row_correlation(x, y):
    x = x - x.mean(axis=1, keepdims=True)
    y = y - y.mean(axis=1, keepdims=True)
    return (x * y).sum(axis=1) / np.sqrt((x * x).sum(axis=1) * (y * y).sum(axis=1))


@register_kernel(
    make_builder(((2048, 255), (12, 15))), is_differentiable=False, has_opaque_call=True
)
def robust_zscore(x):
    deviations = x - np.median(x, axis=1, keepdims=True)
    return 0.6745 * deviations / np.median(np.abs(deviations), axis=1, keepdims=True)
