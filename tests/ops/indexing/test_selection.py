"""The ops that select by a condition, against Python loops and NumPy."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import opsrt
from opsrt import ops

X = np.random.default_rng(0).integers(-3, 4, (3, 3))


def test_coordinates_match_a_loop():
    expected = [list(index) for index in np.ndindex(X.shape) if X[index]]
    assert ops.Where(X).tolist() == expected
    assert np.transpose(ops.where_np(X)).tolist() == expected


def test_vector_condition_selects_rows():
    for op in ops.Where, ops.where_np:
        assert_array_equal(op([1, 0, 1], X, -X), [X[0], -X[1], X[2]])


def test_where_np_places_values_in_turn():
    expected = X.copy()
    np.place(expected, X > 0, [7, 8])
    assert_array_equal(ops.where_np(X > 0, X, [7, 8]), expected)


@pytest.mark.parametrize(
    ("code", "expected"),
    [(0, [2, 2.000001]), (2, [-3, 1]), (5, [2, 2.000001, np.inf]), (6, [1]), (8, [np.inf])],
)
def test_choose_reads_condition_codes(code, expected):
    chosen = opsrt.call("choose", [-3, 1, 2, 2.000001, np.inf], iargs=[code], targs=[2.0])
    assert (chosen.values.tolist(), chosen.value_count) == (expected, len(expected))


@pytest.mark.parametrize("x", [X.ravel(), X.ravel().astype(str)], ids=["numbers", "text"])
def test_listdiff_matches_a_loop(x):
    indices = [index for index, value in enumerate(x) if value not in list(x[:2])]
    difference = ops.listdiff(x, x[:2])
    assert (difference.values.tolist(), difference.indices.tolist()) == (list(x[indices]), indices)
