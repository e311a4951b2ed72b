import numpy as np
import pytest

import opsrt
from opsrt import ops
from tests.support import import_peer

tf = import_peer("tensorflow")

KINDS = ["sum", "mean", "prod", "max", "min"]


def make_numbers(shape, dtype="float32", seed=0):
    signs = np.random.default_rng(seed).choice([-1, 1], shape)
    return (signs * np.random.default_rng(seed + 1).uniform(1, 3.9, shape)).astype(dtype)


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("dtype", ["float64", "int32"])
def test_sorted_segments(kind, dtype):
    x, ids = make_numbers((60, 5), dtype), np.sort(np.random.default_rng(2).integers(1, 30, 60))
    expected = getattr(tf.math, f"segment_{kind}")(x, ids).numpy()
    np.testing.assert_allclose(opsrt.call(f"segment_{kind}", x, ids), expected, 1e-12, strict=True)


@pytest.mark.parametrize("kind", [*KINDS, "sqrt_n"])
def test_unsorted_segments_and_their_gradients(kind):
    x, ids = (
        make_numbers((12, 5, 3), "float64").round(),
        np.random.default_rng(2).integers(-1, 30, (12, 5)),
    )
    name, variable = f"unsorted_segment_{kind}", tf.Variable(x)
    with tf.GradientTape() as tape:
        expected = getattr(tf.math, name)(variable, ids, 32)
    out, pullback = opsrt.vjp(lambda x: opsrt.call(name, x, ids, 32), x)
    np.testing.assert_allclose(out, expected, 1e-12)
    cotangent = make_numbers(out.shape, "float64", 5)
    expected_grad = tape.gradient(expected, variable, tf.constant(cotangent))
    np.testing.assert_allclose(pullback(cotangent)[0], tf.convert_to_tensor(expected_grad), 1e-12)


@pytest.mark.parametrize("kind", ["add", "sub", "mul", "div", "max", "min", "upd"])
@pytest.mark.parametrize("dtype", ["float32", "int32"])
def test_row_scatters(kind, dtype):
    x, updates = 100 * make_numbers((9, 4), dtype), make_numbers((15, 4), dtype, 3)
    indices = np.random.default_rng(2).integers(0, 9, 15)
    scatter = getattr(tf.Variable(x), "scatter_update" if kind == "upd" else f"scatter_{kind}")
    expected = scatter(tf.IndexedSlices(updates, indices)).numpy()
    np.testing.assert_allclose(opsrt.call(f"scatter_{kind}", x, indices, updates), expected, 1e-6)


def test_scatters_at_coordinates():
    x, updates = make_numbers((4, 3, 2)), make_numbers((20, 2), seed=3)
    indices = np.random.default_rng(2).integers(0, [4, 3], (20, 2))
    for kind in "add", "sub", "update":
        expected = getattr(tf, f"tensor_scatter_nd_{kind}")(x, indices, updates)
        np.testing.assert_array_equal(
            opsrt.call(f"scatter_nd_{kind}", x, indices, updates), expected
        )
    np.testing.assert_array_equal(
        ops.scatter_nd(indices, updates, x.shape), tf.scatter_nd(indices, updates, x.shape)
    )


def test_sparse_to_dense():
    sparse = tf.strings.split([b"a b", b"", b"c \xff d"], " ").to_sparse()
    parts = sparse.indices.numpy(), sparse.dense_shape.numpy(), sparse.values.numpy()
    expected = tf.sparse.to_dense(sparse, b"-").numpy()
    assert ops.compat_sparse_to_dense(*parts, b"-").tolist() == expected.tolist()


def test_counts():
    a, b = np.random.default_rng(0).integers(0, 9, (2, 500), np.int32)
    np.testing.assert_array_equal(
        ops.bincount(a, b, 3, 7), tf.math.bincount(a, b, 3, 7), strict=True
    )
    np.testing.assert_array_equal(
        ops.confusion_matrix(a, b, a), tf.math.confusion_matrix(a, b, weights=a)
    )


@pytest.mark.parametrize("dtype", ["float32", "float64", "int32"])
def test_histogram_bin_edges(dtype):
    rng = np.random.default_rng(0)
    for _ in range(50):
        limits, bins = rng.uniform([-500, 1], [0, 500]).astype(dtype), int(rng.integers(1, 300))
        x = np.linspace(*limits.tolist(), bins + 1).astype(dtype)
        expected = tf.histogram_fixed_width(x, limits, bins)
        np.testing.assert_array_equal(ops.histogram_fixed_width(x, limits, bins), expected)
