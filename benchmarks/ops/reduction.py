"""Benchmarks of the reductions and arg-reductions in `opsrt/ops/reduction`."""

from functools import partial

import cv2
import jax
import jax.numpy as jnp
import numpy as np
import scipy.special
import tensorflow as tf
import torch

from benchmarks.harness import BenchmarkRow
from benchmarks.ops.array_cases import (
    IMAGE_SHAPE,
    POSITIVE,
    SIGNED,
    Formulations,
    build_axis_rows,
    build_case,
    build_random_case,
    make_inputs,
)
from opsrt import ops

TITLE = "Reductions"


def compute_argmax_in_numpy(x, axis):
    """Along columns, `np.argmax` transposes its input, which is cheaper to do on a boolean mask."""
    return (x == x.max(0)).argmax(0) if axis == 0 else x.argmax(axis)


# The formulations of each op in NumPy, PyTorch and JAX.
REDUCTIONS = {
    "reduce_sum": (np.sum, torch.sum, jnp.sum),
    "reduce_mean": (np.mean, torch.mean, jnp.mean),
    "reduce_max": (np.max, torch.amax, jnp.max),
    "reduce_min": (np.min, torch.amin, jnp.min),
    "reduce_prod": (np.prod, torch.prod, jnp.prod),
    "reduce_variance": (np.var, partial(torch.var, correction=0), jnp.var),
    "reduce_stdev": (np.std, partial(torch.std, correction=0), jnp.std),
    "reduce_norm1": tuple(partial(module.linalg.vector_norm, ord=1) for module in (np, torch, jnp)),
    "reduce_norm2": (
        lambda x, axis: np.sqrt(np.vecdot(x, x, axis=axis)),
        torch.linalg.vector_norm,
        jnp.linalg.vector_norm,
    ),
    "reduce_logsumexp": (scipy.special.logsumexp, torch.logsumexp, jax.nn.logsumexp),
    "all": (np.all, torch.all, jnp.all),
    "any": (np.any, torch.any, jnp.any),
    "argmax": (compute_argmax_in_numpy, torch.argmax, jnp.argmax),
    "argmin": (np.argmin, torch.argmin, jnp.argmin),
}
# `all` and `any` get inputs that rule out an early exit.
DOMAINS = {"reduce_sum": POSITIVE, "reduce_prod": (0.99, 1.01), "all": POSITIVE, "any": (0, 0)}
CHANNEL_FORMULAS = {
    "reduce_sum": lambda r, g, b: r + g + b,
    "reduce_max": lambda r, g, b: jnp.maximum(jnp.maximum(r, g), b),
    "argmax": lambda r, g, b: jnp.where(b > jnp.maximum(r, g), 2, (g > r).astype(np.int64)),
}


def build_pixel_mean_case():
    image = make_inputs(SIGNED, IMAGE_SHAPE)[0]
    formulations = Formulations(ops.reduce_mean, *REDUCTIONS["reduce_mean"]).bind_axis((0, 1))
    case = build_case(formulations, [image])
    case.peers["NumPy, rows first"] = lambda: image.mean(0).mean(0)
    case.peers["OpenCV"] = lambda: np.array(cv2.mean(image)[:3])
    return case


def build_rows():
    for name, peers in REDUCTIONS.items():
        formulations, domain = Formulations(getattr(ops, name), *peers), DOMAINS.get(name, SIGNED)
        yield from build_axis_rows(name, formulations, domain, CHANNEL_FORMULAS.get(name))
    total = Formulations(ops.reduce_sum, *REDUCTIONS["reduce_sum"], tf.reduce_sum)
    yield BenchmarkRow("reduce_sum", "4M float32, all", partial(build_random_case, total, POSITIVE))
    yield BenchmarkRow("reduce_mean", "1080p float32, pixels", build_pixel_mean_case)
