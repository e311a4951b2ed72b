import operator

import numpy as np
import pytest

import opsrt
from opsrt import ops

UPDATE_FUNCTIONS = {
    "add": operator.add,
    "sub": operator.sub,
    "mul": operator.mul,
    "div": operator.truediv,
    "max": np.maximum,
    "min": np.minimum,
    **dict.fromkeys(["upd", "update"], lambda old, new: new),
}


def scatter_sequentially(x, indices, updates, combine):
    result = x.copy()
    for index, update in zip(indices, updates, strict=True):
        result[index] = combine(result[index], update)
    return result


@pytest.mark.parametrize("kind", list(UPDATE_FUNCTIONS)[:7])
@pytest.mark.parametrize("row", [(), (3, 7)])
def test_row_scatters(engine, kind, row):
    rng = np.random.default_rng(0)
    x, updates = (rng.normal(size=(n, *row)).astype("f") for n in (6, 12))
    indices = rng.integers(0, 5, 12)
    expected = scatter_sequentially(x, indices, updates, UPDATE_FUNCTIONS[kind])
    grouped = indices.reshape(3, 4), updates.reshape(3, 4, *row)
    np.testing.assert_array_equal(opsrt.call(f"scatter_{kind}", x, *grouped), expected)
    assert opsrt.call(f"scatter_{kind}", x, indices[None], updates, out=x) is x
    np.testing.assert_array_equal(x, expected)


@pytest.mark.parametrize("kind", ["add", "sub", "update"])
@pytest.mark.parametrize("depth", range(4))
def test_scatters_at_coordinates(engine, kind, depth):
    rng = np.random.default_rng(1)
    x, indices = rng.integers(-99, 99, (3, 4, 5)) / 8, rng.integers(0, [3, 4, 5], (30, 3))
    indices, updates = indices[:, :depth], rng.integers(-99, 99, (30, *x.shape[depth:])) / 8
    expected = scatter_sequentially(x, map(tuple, indices), updates, UPDATE_FUNCTIONS[kind])
    np.testing.assert_array_equal(opsrt.call(f"scatter_nd_{kind}", x, indices, updates), expected)


def test_duplicate_indices(engine):
    assert ops.scatter_nd([[0], [0]], [1, 2], [2]).tolist() == [3, 0]
    assert ops.scatter_nd_update([0, 0], [[0], [0]], [1, 2]).tolist() == [2, 0]
    assert opsrt.call("ScatterUpdate", ["a", "b"], [1, 1], ["c", "d"]).tolist() == ["a", "d"]
    assert opsrt.call("ScatterAdd", [1j, 2], [0, 0], [1, 2j]).tolist() == [1 + 3j, 2]


def test_integer_division_rounds_towards_zero(engine):
    x = np.int8([-128, 100, -7, 7, -9])
    actual = ops.scatter_div(x, [0, 1, 1, 2, 3, 3], [3, -3, -4, 2, -128, 1])
    assert actual.tolist() == [-42, 8, -3, 0, -9]
    with pytest.raises(opsrt.ArgumentError, match="cannot be 0"):
        ops.scatter_div(x, [0], [0])


def test_sparse_half_precision_updates_are_rounded_once(engine):
    x = np.full((1000, 2), 2048, np.float16)
    ops.scatter_add(x, [7, 7, 3], np.ones((3, 2), np.float16), out=x)
    assert np.argwhere(x != 2048).tolist() == [[7, 0], [7, 1]]
    assert x[7, 0] == 2050


@pytest.mark.parametrize("invalid_index", [-1, 3])
def test_invalid_index_leaves_out_unchanged(engine, invalid_index):
    x = np.zeros((2, 3))
    with pytest.raises(opsrt.ArgumentError, match=rf"got {invalid_index} at position \(1, 1\)"):
        ops.scatter_nd_update(x, [[0, 0], [0, invalid_index]], [1, 2], out=x)
    with pytest.raises(opsrt.ArgumentError, match=f"got {invalid_index} at position 1"):
        ops.scatter_add(x, [0, invalid_index], np.ones((2, 3)), out=x)
    assert not x.any()


def test_empty_indices_leave_x_unchanged():
    assert ops.scatter_add([[1, 2]], [], []).tolist() == [[1, 2]]


@pytest.mark.parametrize("indices", [[1, 0, 0, 2, 1, 0], [[1, 0], [0, 2], [1, 0]]])
def test_sparse_to_dense(engine, indices):
    def densify(*arguments):
        return ops.compat_sparse_to_dense(indices, [2, 3], *arguments).tolist()

    assert densify([1, 2, 3]) == [[0, 0, 2], [3, 0, 0]]
    assert densify(5.0, -1) == [[-1, -1, 5], [5, -1, -1]]
    assert densify(["a", "é" * 20, "c\0"]) == [["", "", "é" * 20], ["c\0", "", ""]]
    assert densify([b"a", b"\xff", b"c\0"], b"?\0") == [
        [b"?\0", b"?\0", b"\xff"],
        [b"c\0", b"?\0", b"?\0"],
    ]


def test_sparse_to_dense_inverts_string_split():
    indices, tokens = ops.compat_string_split(["a b c", "d"], " ")
    dense = ops.compat_sparse_to_dense(indices, (2, 3), tokens)
    assert dense.tolist() == [["a", "b", "c"], ["d", "", ""]]


@pytest.mark.parametrize(
    ("indices", "shape", "message"),
    [
        ([0, 0, 1], (2, 2), "2 coordinates for each"),
        ([0, 0, 0, 2], (2, 2), r"got 2 at position \(1, 1\)"),
        ([0, 0, 0, 1], (2**30, 2**30), "over the limit"),
    ],
)
def test_sparse_to_dense_rejects_invalid_inputs(indices, shape, message):
    with pytest.raises(opsrt.OpError, match=message):
        ops.compat_sparse_to_dense(indices, shape, [1, 2])
