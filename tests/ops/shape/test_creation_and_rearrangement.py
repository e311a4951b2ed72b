"""The ops that create and rearrange arrays, against NumPy and Python."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import opsrt
from opsrt import ops

X = np.arange(24.0).reshape(2, 3, 4)


@pytest.mark.parametrize(
    "bounds",
    [(5,), (2, 9), (9, 2), (9, -2, -3), (2**62 + 1, 2**62 + 6, 2), (-(2**63), 2**62, 2**62)],
)
def test_integer_range_matches_python(bounds):
    assert ops.range(*bounds).tolist() == list(range(*bounds))


def test_float_ranges_match_their_formulas():
    assert_allclose(ops.range(0.5, 2.0, 0.4), [0.5, 0.9, 1.3, 1.7])
    assert_array_equal(ops.range(*np.float32([0, 0.3, 0.1])), np.float32([0, 0.1, 0.2]))
    assert_array_equal(ops.lin_space(np.float32(1), -1, 3), np.float32([1, 0, -1]), strict=True)
    assert_array_equal(ops.lin_space(3.0, 9.0, 1), [3])


def test_fills_match_numpy():
    assert_array_equal(ops.fill((2, 3), np.int8(4)), np.full((2, 3), np.int8(4)), strict=True)
    assert_array_equal(opsrt.call("fill", [2], targs=[0.5]), np.float32([0.5, 0.5]), strict=True)
    assert_array_equal(opsrt.call("fill_as", X, iargs=[3]), np.full_like(X, 3), strict=True)


@pytest.mark.parametrize("indexing", ["ij", "xy"])
def test_meshgrid_matches_numpy(indexing):
    vectors = X[0, 0], X[0, :, 0], X[:, 0, 0]
    expected = np.meshgrid(*vectors, indexing=indexing)
    assert_array_equal(ops.meshgrid(*vectors, indexing=indexing), expected)


def test_rearrangements_match_numpy():
    assert_array_equal(ops.flatten(X, X[0], order="F"), [*X.ravel("F"), *X[0].ravel("F")])
    assert_array_equal(ops.flatten_2d(X, -1), np.vstack(X))
    assert_array_equal(ops.reshapeas(X, X.T), np.arange(24).reshape(4, 3, 2))
    assert_array_equal(ops.slice(X, (1, 0, 2), (1, -1, 2)), X[1:, :, 2:])
    assert_array_equal(ops.identity_n(X, -X), [X, -X])
    assert_array_equal(ops.invert_permutation([3, 0, 2, 1]), np.argsort([3, 0, 2, 1]))
    for repeats in 2, (1, 0, 3):
        assert_array_equal(ops.repeat(X, repeats, -2), np.repeat(X, repeats, -2))
    for shift, axis in (29, None), (-1, (0, 2)), ((1, 5, 2), (1, -1, 1)):
        assert_array_equal(ops.roll(X, shift, axis), np.roll(X, shift, axis))


def test_blocks_are_strided_slices():
    padded = np.pad(X[None], [(0, 0), (0, 0), (1, 0), (0, 0)])
    expected = np.concatenate([padded[:, i::2, j::2] for i in (0, 1) for j in (0, 1)])
    assert_array_equal(ops.space_to_batch(X[None], [(0, 0), (1, 0)], 2), expected)
    assert_array_equal(ops.batch_to_space(expected, [(0, 0), (1, 0)], 2), X[None])


def test_shape_queries_match_numpy():
    assert [shape.tolist() for shape in ops.shapes_of(X, 1)] == [[2, 3, 4], []]
    assert ops.size_at(X, -2) == 3
    assert tuple(ops.broadcast_dynamic_shape([5, 1, 0], [4, 1])) == (5, 4, 0)


def test_stop_gradient_is_a_constant():
    assert_array_equal(opsrt.grad(lambda x: (x * ops.stop_gradient(x * x)).sum())(X), X * X)


@pytest.mark.parametrize(
    ("name", "inputs", "message"),
    [
        ("range", (0, 5, 0), "'delta' cannot be zero"),
        ("range", (0.0, np.inf), "'limit' needs one finite value"),
        ("range", ([1, 2],), "'start' needs one finite value"),
        ("range", (0.0, 1.0, 1e-300), "max_bytes"),
        ("fill", ((10**8, 10**8), 1.0), "max_bytes"),
        ("repeat", (X, 10**15), "max_bytes"),
        ("repeat", (X, (1, 2, 3)), "'repeats' needs 1 or 2 counts"),
        ("slice", (X, (0, 0, 3), (1, 1, 2)), "do not fit"),
        ("invert_permutation", ([0, 0],), "each integer from 0 to 1 once"),
        ("invert_permutation", ([0, 2],), "each integer from 0 to 1 once"),
    ],
)
def test_invalid_arguments_are_rejected(name, inputs, message):
    with pytest.raises(opsrt.OpError, match=f"{name}: .*{message}"):
        opsrt.call(name, *inputs)


def test_single_element_results_are_copies():
    value = np.ones(1)
    results = ops.fill(1, value), *ops.meshgrid(value, value, value)
    assert not any(np.shares_memory(result, value) for result in results)
