"""Norms, moments, order statistics and predicates, against NumPy and SciPy."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import opsrt
from opsrt import ops

X, Y = np.random.default_rng(0).normal(size=(2, 3, 4, 5))
AXES = [None, 1, (0, 2)]


@pytest.mark.parametrize("axis", AXES)
def test_norms_match_numpy(axis):
    for kind, order in ("l1", 1), ("l2", 2), ("max", np.inf):
        expected = np.linalg.vector_norm(X, axis=axis, ord=order)
        assert_allclose(ops.norm(X, axis, kind=kind), expected)
    assert_array_equal(ops.reduce_norm_max(X, axis), expected)
    assert_allclose(ops.reduce_sqnorm(X, axis), np.linalg.vector_norm(X, axis=axis) ** 2)
    assert_allclose(ops.reduce_dot(X, Y, axis), np.sum(X * Y, axis))


def test_magnitudes_of_integers_do_not_overflow():
    x = np.int8([127, -128, 3])
    assert (ops.reduce_norm_max(x), ops.argamax(x), ops.argamin(x)) == (128, 1, 2)
    assert ops.reduce_sqnorm(x) == 127**2 + 128**2 + 9
    assert ops.reduce_norm_max(x[:0]) == 0


@pytest.mark.parametrize("axis", AXES)
@pytest.mark.parametrize("shift", [None, 0.75])
def test_moments_match_numpy(axis, shift):
    expected = X.mean(axis), X.var(axis)
    assert_allclose(ops.moments(X, axis), expected)
    statistics = ops.sufficient_statistics(X, axis, shift=shift)
    assert statistics[3:] == (() if shift is None else (shift,))
    assert_allclose(ops.normalize_moments(*statistics[:3], shift=shift or 0), expected)


@pytest.mark.parametrize("axis", AXES)
def test_order_statistics_match_numpy(axis):
    for method in "lower", "higher", "nearest":
        for q in 0, 31, 77, 100:
            expected = np.percentile(X, q, axis, method=method)
            assert_array_equal(ops.percentile(X, q, axis, interpolation=method), expected)
    assert_array_equal(ops.ismax(X, axis), X.max(axis, keepdims=True) == X)


def test_selection_by_rank_matches_sorting():
    assert_array_equal(ops.nth_element(X, 1), np.sort(X)[..., 1])
    assert_array_equal(ops.nth_element(X, 1, reverse=True), np.sort(X)[..., -2])
    assert_array_equal(ops.argamax(X, 1), np.abs(X).argsort(1)[:, -1])
    assert_array_equal(ops.argamin(X, 1), np.abs(X).argsort(1)[:, 0])


def test_counts_match_numpy():
    assert_array_equal(ops.histogram(X, 7), np.histogram(X, 7)[0])
    assert_array_equal(ops.histogram([3, 3], 2), [2, 0])
    assert_array_equal(ops.histogram([2**62, 2**62 + 1], 2), [1, 1])
    assert_array_equal(ops.histogram(np.int8([-128, -1, 0, 127]), 2), [2, 2])
    assert ops.zero_fraction(X.round()) == 1 - np.count_nonzero(X.round()) / X.size


@pytest.mark.parametrize(
    ("values", "expected"),
    [
        ([], (True, True)),
        ([[1, 2], [3, 4]], (True, True)),
        ([1, 1, 2], (True, False)),
        ([[1, 3], [2, 4]], (False, False)),
        ([1, np.nan], (False, False)),
    ],
)
def test_order_predicates(values, expected):
    assert (ops.is_non_decreasing(values), ops.is_strictly_increasing(values)) == expected


def test_numeric_checks():
    assert [ops.is_numeric_tensor(x) for x in ([1], [1j], [True], ["a"])] == [1, 1, 0, 0]
    with pytest.raises(opsrt.ArgumentError, match=r"got inf at \(0, 1\): diverged"):
        ops.check_numerics([[1, np.inf]], "diverged")


def test_statistics_over_every_axis_of_a_larger_array():
    x = np.ones((1, 17, 65), np.float16)
    assert ops.sufficient_statistics(x, (0, 1, 2)) == (1105, 1105, 1105)
