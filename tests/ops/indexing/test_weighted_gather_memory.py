"""Memory use of ``weighted_gather``."""

import numpy as np
import pytest

import opsrt
from opsrt import ops


@pytest.mark.parametrize("engine", ["numpy", "compiled"])
@pytest.mark.parametrize("axis", [0, 1])
def test_scattered_taps_take_no_more_memory_than_the_result(axis, engine):
    rng = np.random.default_rng(0)
    x, weights = rng.random((5000, 9)), rng.random((3000, 6))
    indices = rng.integers(-5, 5005, weights.shape)
    x[indices[7, 2]], weights[indices == indices[7, 2]] = np.nan, 0
    expected = (np.nan_to_num(x)[indices.clip(0, 4999)] * weights[..., None]).sum(1)
    weight_sums = np.bincount(indices.clip(0, 4999).ravel(), weights.ravel(), 5000)

    def gather(x):
        return ops.weighted_gather(x.swapaxes(0, axis), indices, weights, axis=axis)

    with opsrt.config(engine=engine, max_bytes=x.nbytes):
        actual, pullback = opsrt.vjp(gather, x)
        (gradient,) = pullback(np.ones_like(actual))
    np.testing.assert_allclose(actual.swapaxes(0, axis), expected, 1e-12)
    np.testing.assert_allclose(gradient, np.tile(weight_sums[:, None], 9), 1e-12)
