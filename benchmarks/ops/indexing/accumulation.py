"""Segment reductions, scatters and counts."""

from functools import cache, partial

import cv2
import numpy as np
import tensorflow as tf
import torch

from benchmarks.harness import BenchmarkCase, BenchmarkRow
from benchmarks.onnx_peers import make_onnx_peer
from benchmarks.ops.indexing.case_utils import make_integers, make_uniform
from benchmarks.peers import copy_aligned, make_jax_peer
from opsrt import ops

TITLE = "Segments, scatters and counts"

ELEMENT_COUNT = 10_000_000
WIDE, FLAT = (ELEMENT_COUNT // 64, 64), (ELEMENT_COUNT,)
UFUNCS = {
    **dict.fromkeys(["sum", "add"], np.add),
    **dict.fromkeys(["prod", "mul"], np.multiply),
    "max": np.maximum,
    "min": np.minimum,
    "sub": np.subtract,
    "div": np.divide,
}
TORCH_REDUCTIONS = {"prod": "prod", "mul": "prod", "max": "amax", "min": "amin"}
to_tensor = torch.from_numpy


@cache
def _draw_near_one():
    return np.random.default_rng(0).uniform(0.99, 1.01, 1 << 20).astype(np.float32)


def make_near_one(shape):
    """Return values near 1, so that products stay finite, aligned so that no peer copies them."""
    return copy_aligned(np.resize(_draw_near_one(), shape))


def make_ids(size, shape, seed=1):
    return make_integers(size, shape, "int64", seed)


def assert_close(actual, expected, peer):
    np.testing.assert_allclose(actual, expected, 1e-3, 1e-4, err_msg=peer)


def scatter_with_torch(kind, target, ids, x):
    if kind in ("sum", "add", "sub"):  # Negating first is faster than `alpha=-1`.
        return target.index_add_(
            0, to_tensor(ids), -to_tensor(x) if kind == "sub" else to_tensor(x)
        )
    if kind == "div":  # valid for distinct ids
        rows = target.index_select(0, to_tensor(ids)).div_(to_tensor(x))
        return target.index_copy_(0, to_tensor(ids), rows)
    if kind == "upd":
        return target.index_copy_(0, to_tensor(ids), to_tensor(x))
    index = to_tensor(ids).view(-1, *[1] * (x.ndim - 1)).expand(x.shape)
    return target.scatter_reduce_(0, index, to_tensor(x), TORCH_REDUCTIONS[kind])


def scatter_with_numpy(kind, target, index, x):
    if kind in UFUNCS:
        UFUNCS[kind].at(target, index, x)
    else:
        target[index] = x
    return target


def build_sorted_segment_case(kind, shape, size=1000):
    x, ids = make_near_one(shape), copy_aligned(np.sort(make_ids(size, shape[0])))
    op, tf_function = getattr(ops, f"segment_{kind}"), getattr(tf.math, f"segment_{kind}")

    def find_offsets():
        return ids.searchsorted(np.arange(size + 1))

    def run_numpy():
        offsets = find_offsets()
        reduced = UFUNCS.get(kind, np.add).reduceat(x, offsets[:-1])
        return (reduced.T / np.diff(offsets)).T if kind == "mean" else reduced

    peers = {
        "TensorFlow": lambda: tf_function(x, ids).numpy(),
        "PyTorch": lambda: torch.segment_reduce(
            to_tensor(x), kind, offsets=to_tensor(find_offsets())
        ).numpy(),
        "NumPy": run_numpy,
    }
    return BenchmarkCase(
        lambda: op(x, ids), peers, check_agreement=assert_close, transferred=[x, ids]
    )


def build_unsorted_segment_case(kind, shape, size=1000):
    x, ids, result_shape = make_near_one(shape), make_ids(size, shape[0]), (size, *shape[1:])
    op, tf_function = (getattr(module, f"unsorted_segment_{kind}") for module in (ops, tf.math))
    identity = {"prod": 1, "min": np.inf, "max": -np.inf}.get(kind, 0)
    reduction = "sum" if kind in ("mean", "sqrt_n") else kind

    def normalize(totals):
        """Divide the sums of a mean by their counts, or by the square roots of those."""
        if reduction == kind:
            return totals
        counts = np.maximum(np.bincount(ids, minlength=size), 1).astype(x.dtype)
        return totals / (np.sqrt(counts) if kind == "sqrt_n" else counts)[:, None]

    def run_torch():
        target = torch.full(result_shape, float(identity))
        return normalize(scatter_with_torch(reduction, target, ids, x).numpy())

    def reduce_with_jax(x, ids):
        import jax

        return getattr(jax.ops, f"segment_{reduction}")(x, ids, size)

    run_jax = make_jax_peer(reduce_with_jax, x, ids)
    peers = {
        "TensorFlow": lambda: tf_function(x, ids, size).numpy(),
        "PyTorch": run_torch,
        "JAX": lambda: normalize(run_jax()),
    }
    if kind in UFUNCS:
        peers["NumPy"] = lambda: scatter_with_numpy(
            kind, np.full(result_shape, identity, x.dtype), ids, x
        )
    function = partial(op, x, ids, size)
    return BenchmarkCase(function, peers, check_agreement=assert_close, transferred=[x, ids])


def make_onnx_scatter_peer(kind, x, indices, updates):
    reduction = kind if kind in UFUNCS else "none"
    run_node = make_onnx_peer("ScatterND", x, indices, updates, reduction=reduction)
    return lambda: run_node()[0]


def make_distinct_ids(size, count):
    """With duplicates the peers' threads race, and their results cannot be compared."""
    return copy_aligned(np.random.default_rng(1).permutation(size)[:count])


def build_scatter_case(kind, shape, in_place=False):
    x, ids = make_near_one(shape), make_distinct_ids(shape[0], shape[0] // 2)
    updates, op = make_near_one((len(ids), *shape[1:])), getattr(ops, f"scatter_{kind}")
    name = "update" if kind == "upd" else kind
    variable, slices = tf.Variable(x), tf.IndexedSlices(updates, ids)
    if in_place:
        target, numpy_target, torch_target = x.copy(), x.copy(), to_tensor(x.copy())
        peers = {
            "TensorFlow": lambda: getattr(variable, f"scatter_{name}")(slices),
            "PyTorch": lambda: scatter_with_torch(kind, torch_target, ids, updates).numpy(),
            "NumPy": lambda: scatter_with_numpy(kind, numpy_target, ids, updates),
        }
        return BenchmarkCase(
            lambda: op(target, ids, updates, out=target), peers, check_agreement=assert_close
        )
    peers = {"NumPy": lambda: scatter_with_numpy(kind, x.copy(), ids, updates)}
    if tf_function := getattr(tf, f"tensor_scatter_nd_{name}", None):
        peers["TensorFlow"] = lambda: tf_function(x, ids[:, None], updates).numpy()
    else:
        peers["TensorFlow"] = lambda: getattr(tf.Variable(x), f"scatter_{name}")(slices).numpy()
    peers["PyTorch"] = lambda: scatter_with_torch(kind, to_tensor(x).clone(), ids, updates).numpy()
    if kind in ("sub", "div"):
        method = "subtract" if kind == "sub" else "divide"
        peers["JAX"] = make_jax_peer(
            lambda x, ids, updates: getattr(x.at[ids], method)(updates), x, ids, updates
        )
    else:
        peers["ONNX Runtime"] = make_onnx_scatter_peer(kind, x, ids[:, None], updates)
    return BenchmarkCase(
        lambda: op(x, ids, updates),
        peers,
        check_agreement=assert_close,
        transferred=[x, x, updates],
    )


def make_coordinates(shape, count):
    return copy_aligned(
        np.stack(np.unravel_index(make_distinct_ids(shape[0] * shape[1], count), shape[:2]), 1)
    )


def build_scatter_nd_case(kind, shape):
    """Return the case of `scatter_nd_{kind}` or, if `kind` is empty, of `scatter_nd`."""
    indices = make_coordinates(shape, shape[0] * shape[1] // (2 if shape[2:] else 10))
    x, updates = make_near_one(shape), make_near_one((len(indices), *shape[2:]))
    flat_shape, flat_kind = (-1, *shape[2:]), {"": "add", "update": "upd"}.get(kind, kind)

    def flatten_indices():
        """NumPy and PyTorch scatter much faster along one axis than along two."""
        return indices[:, 0] * shape[1] + indices[:, 1]

    def run_torch():
        target = (to_tensor(x).clone() if kind else torch.zeros(shape)).view(flat_shape)
        return scatter_with_torch(flat_kind, target, flatten_indices(), updates).numpy()

    def run_numpy():
        target = (x.copy() if kind else np.zeros(shape, x.dtype)).reshape(flat_shape)
        return scatter_with_numpy(flat_kind, target, flatten_indices(), updates)

    peers = {"PyTorch": run_torch, "NumPy": run_numpy}
    if not kind:
        peers["TensorFlow"] = lambda: tf.scatter_nd(indices, updates, shape).numpy()
        function = partial(ops.scatter_nd, indices, updates, shape)
        return BenchmarkCase(function, peers, transferred=[x, updates])
    tf_function = getattr(tf, f"tensor_scatter_nd_{kind}")
    peers["TensorFlow"] = lambda: tf_function(x, indices, updates).numpy()
    if kind != "sub":
        peers["ONNX Runtime"] = make_onnx_scatter_peer(kind, x, indices, updates)
    function = partial(getattr(ops, f"scatter_nd_{kind}"), x, indices, updates)
    return BenchmarkCase(function, peers, transferred=[x, x, updates])


def build_sparse_to_dense_case(text):
    shape = (200_000, 16) if text else (10_000, 1000)
    indices = make_coordinates(shape, 2_000_000 if text else 1_000_000)
    indices = copy_aligned(indices[np.lexsort(indices.T[::-1])])
    values = make_ids(10**6, len(indices)).astype("T") if text else make_near_one(len(indices))
    tf_values, default = (values.astype(object), "") if text else (values, 0.0)

    def run_tensorflow():
        return tf.raw_ops.SparseToDense(
            sparse_indices=indices,
            output_shape=np.int64(shape),
            sparse_values=tf_values,
            default_value=default,
            validate_indices=False,
        ).numpy()

    def check_agreement(actual, expected, peer):
        assert np.array_equal(
            actual, expected.astype("S").astype("T") if expected.dtype == object else expected
        )

    peers = {
        "TensorFlow": run_tensorflow,
        "NumPy": lambda: scatter_with_numpy(
            "upd", np.zeros(shape, values.dtype), tuple(indices.T), values
        ),
    }
    return BenchmarkCase(
        lambda: ops.compat_sparse_to_dense(indices, shape, values),
        peers,
        check_agreement=check_agreement,
    )


def build_bincount_case(count, size, weighted=False):
    values = copy_aligned(make_ids(size, count).astype(np.int32))
    weights = make_near_one(count) if weighted else None
    peers = {
        "TensorFlow": lambda: tf.math.bincount(values, weights).numpy(),
        "PyTorch": lambda: torch.bincount(
            to_tensor(values), to_tensor(weights) if weighted else None
        ).numpy(),
        "NumPy": lambda: np.bincount(values, weights),
    }
    return BenchmarkCase(
        lambda: ops.bincount(values, weights),
        peers,
        check_agreement=assert_close,
        transferred=[values],
    )


def build_confusion_matrix_case(count, size):
    labels, predictions = make_ids(size, count), make_ids(size, count, seed=2)
    peers = {
        "TensorFlow": lambda: tf.math.confusion_matrix(labels, predictions, size).numpy(),
        "NumPy": lambda: np.bincount(labels * size + predictions, minlength=size * size),
    }
    function = partial(ops.confusion_matrix, labels, predictions, num_classes=size)
    return BenchmarkCase(function, peers, transferred=[labels, predictions])


def build_histogram_case(count):
    x = make_uniform(count)
    peers = {
        "TensorFlow": lambda: tf.histogram_fixed_width(x, [0.0, 1.0], 128).numpy(),
        "PyTorch": lambda: torch.histc(to_tensor(x), 128, 0, 1).numpy(),
        "OpenCV": lambda: cv2.calcHist([x.reshape(-1, 1000)], [0], None, [128], [0, 1]),
        "NumPy": lambda: np.bincount((x * 128).astype(np.uint8), minlength=128),
    }
    return BenchmarkCase(lambda: ops.histogram_fixed_width(x, (0, 1), 128), peers, transferred=[x])


def build_rows():
    def make_row(op, case, *build, headline=False):
        return BenchmarkRow(op, case, partial(*build), headline)

    for prefix, build in (
        ("segment", build_sorted_segment_case),
        ("unsorted_segment", build_unsorted_segment_case),
    ):
        for kind in ["sum", "mean", "prod", "max", "min", "sqrt_n"][: 5 + (prefix != "segment")]:
            yield make_row(
                f"{prefix}_{kind}", "156,250x64 into 1,000", build, kind, WIDE, headline=True
            )
        for kind in "sum", "max":
            yield make_row(f"{prefix}_{kind}", "10M into 1,000", build, kind, FLAT)
        yield make_row(f"{prefix}_sum", "500,000x64 into 1,000", build, "sum", (500_000, 64))
        yield make_row(
            f"{prefix}_sum", "3,333,333x3 into 100,000", build, "sum", (3_333_333, 3), 10**5
        )
        yield make_row(f"{prefix}_sum", "1,000x8 into 10", build, "sum", (1000, 8), 10)
    yield make_row(
        "unsorted_segment_sum",
        "1,562,500x64 into 1,000",
        build_unsorted_segment_case,
        "sum",
        (1_562_500, 64),
    )
    for kind in "add", "sub", "mul", "div", "max", "min", "upd":
        yield make_row(
            f"scatter_{kind}", "half of 156,250x64", build_scatter_case, kind, WIDE, headline=True
        )
    for kind in "add", "upd":
        yield make_row(
            f"scatter_{kind}", "half of 156,250x64, in place", build_scatter_case, kind, WIDE, True
        )
        yield make_row(f"scatter_{kind}", "half of 10M", build_scatter_case, kind, FLAT)
    for kind in "", "add", "sub", "update":
        name = f"scatter_nd_{kind}".rstrip("_")
        yield make_row(
            name,
            "a tenth of 10,000x1,000",
            build_scatter_nd_case,
            kind,
            (10_000, 1000),
            headline=True,
        )
    yield make_row(
        "scatter_nd_add", "half of 625x250x64", build_scatter_nd_case, "add", (625, 250, 64)
    )
    name = "compat_sparse_to_dense"
    yield make_row(
        name, "a tenth of 10,000x1,000", build_sparse_to_dense_case, False, headline=True
    )
    yield make_row(name, "2M tokens of 200,000 lines", build_sparse_to_dense_case, True)
    yield make_row(
        "bincount", "10M into 1,000", build_bincount_case, ELEMENT_COUNT, 1000, headline=True
    )
    yield make_row(
        "bincount", "10M into 1,000, weighted", build_bincount_case, ELEMENT_COUNT, 1000, True
    )
    yield make_row("bincount", "10M into 1M", build_bincount_case, ELEMENT_COUNT, 10**6)
    yield make_row("bincount", "1,000 into 10", build_bincount_case, 1000, 10)
    yield make_row(
        "confusion_matrix",
        "10M, 100 classes",
        build_confusion_matrix_case,
        ELEMENT_COUNT,
        100,
        headline=True,
    )
    yield make_row(
        "histogram_fixed_width", "10M into 128", build_histogram_case, ELEMENT_COUNT, headline=True
    )
