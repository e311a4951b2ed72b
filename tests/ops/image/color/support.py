"""Inputs and tolerances that the colour tests share."""

import itertools

import numpy as np

import opsrt

TOLERANCES = {"float16": 1e-3, "bfloat16": 8e-3, "float32": 2e-6, "float64": 1e-14}
INTEGERS = [f"{sign}int{bits}" for sign in ("u", "") for bits in (8, 16, 32, 64)]
# Every combination of equal channels, followed by random colours.
TIES = np.array(list(itertools.product([0, 0.25, 0.5, 1], repeat=3)))
COLORS = np.vstack([TIES, np.random.default_rng(0).random((146, 3))]).reshape(2, 5, 21, 3)


def get_dtype(name):
    return opsrt.Spec((), name).dtype


def assert_close(actual, expected, dtype="float64"):
    assert (actual.shape, actual.dtype) == (np.shape(expected), get_dtype(dtype))
    np.testing.assert_allclose(actual.astype(float), expected, TOLERANCES[dtype], TOLERANCES[dtype])
