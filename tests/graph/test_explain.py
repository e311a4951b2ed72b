"""`explain` says what compiles, what does not, and where."""

import numpy as np
import pytest

import opsrt
from opsrt import ops

X = np.random.default_rng(0).random((300, 400), np.float32)


def normalize_rows(x):
    return x / x.sum(axis=1, keepdims=True)


def sort_and_scale(x):
    shifted = x - 1
    ordered = np.sort(shifted)
    return ordered * 2


@pytest.mark.parametrize(
    "function",
    [normalize_rows, opsrt.fuse(normalize_rows), opsrt.trace(normalize_rows, X), ops.gaussian5x5],
)
def test_functions_graphs_and_ops_are_explained(function):
    report = opsrt.explain(function, X)
    assert report.is_compiled
    assert "Loops: 1" in str(report)


def test_blas_counts_as_compiled():
    report = opsrt.explain(lambda x, *, gain: np.tanh(x @ x.T) * gain, X, gain=2)
    assert report.is_compiled
    assert "BLAS" in str(report)


def test_opaque_call_is_reported_with_its_line():
    report = opsrt.explain(sort_and_scale, X)
    assert not report.is_compiled
    assert "numpy.sort" in str(report)
    assert f"test_explain.py, line {sort_and_scale.__code__.co_firstlineno + 2}" in str(report)
