"""Derived gradients of the benchmark's kernels match JAX's."""

import numpy as np
import pytest

import opsrt
from benchmarks.kernels.corpus import KERNELS
from benchmarks.kernels.losses import list_differentiable_names, list_float_indices, make_loss
from tests.support import import_peer

jax = import_peer("jax")


@pytest.mark.parametrize("name", list_differentiable_names())
def test_gradient_matches_jax(name):
    from benchmarks.kernels.jax_formulations import list_formulations

    inputs = KERNELS[name].build_inputs(small=True)
    argnums = list_float_indices(inputs)
    with jax.enable_x64():
        expected = jax.jit(jax.grad(make_loss(list_formulations(name)["JAX"]), argnums))(*inputs)
    actual = opsrt.grad(make_loss(KERNELS[name].function), argnums)(*inputs)
    for gradient, jax_gradient in zip(actual, map(np.asarray, expected), strict=True):
        tolerance = 500 * np.finfo(gradient.dtype).eps * np.abs(jax_gradient).max()
        np.testing.assert_allclose(gradient, jax_gradient, 0, tolerance, strict=True)
