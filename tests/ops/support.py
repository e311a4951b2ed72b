"""Helpers that the tests of several op families share."""

import numpy as np

import opsrt


def sample_uniform(shape, dtype="float32", low=-4, high=4):
    return np.random.default_rng(0).uniform(low, high, shape).astype(dtype)


def assert_identical(actual, expected):
    np.testing.assert_array_equal(actual, np.asarray(expected), strict=True)


def compute_gradient(function, x):
    """Return the gradient of the sum of ``function(x)``."""
    return opsrt.grad(lambda x: function(x).sum())(np.asarray(x))
