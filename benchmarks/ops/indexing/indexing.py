"""Gathers, ranking, masks and partitions of ten million float32 elements, unless a row differs."""

from functools import partial

import numpy as np
import pandas as pd
import pyarrow as pa
import tensorflow as tf
import torch

from benchmarks.harness import BenchmarkCase, BenchmarkRow
from benchmarks.onnx_peers import make_onnx_peer
from benchmarks.ops.indexing.case_utils import (
    ORT,
    TF,
    TORCH,
    make_integers,
    make_tensor_peer,
    make_uniform,
)
from benchmarks.ops.indexing.rearrangement_cases import REARRANGEMENT_CASES
from benchmarks.peers import make_jax_peer
from opsrt import ops

TITLE = "Gathers, ranking, rearrangements, pads and scans"
to_tensor = torch.from_numpy


def build_gather_case(shape, count, axis=0, has_out=False):
    x, indices = make_uniform(shape), make_integers(shape[axis], count, "int64")
    result = x.take(indices, axis)
    out = result if has_out else None
    peers = {
        "NumPy": lambda: x.take(indices, axis, out, "clip" if has_out else "raise"),
        TORCH: make_tensor_peer(
            torch.index_select,
            to_tensor(x),
            axis,
            to_tensor(indices),
            out=to_tensor(out) if has_out else None,
        ),
    }
    if not has_out:
        peers[TF] = make_tensor_peer(tf.gather, x, indices, axis=axis)
        peers[ORT] = make_onnx_peer("Gather", x, indices, axis=axis)
    function = partial(ops.gather, x, indices, axis, out=out)
    return BenchmarkCase(function, peers, transferred=[indices, result, result])


def build_gather_nd_case(shape, count):
    x, indices = make_uniform(shape), make_integers(min(shape[:2]), (count, 2), "int64")
    peers = {
        TF: make_tensor_peer(tf.gather_nd, x, indices),
        ORT: make_onnx_peer("GatherND", x, indices),
        TORCH: make_tensor_peer(to_tensor(x).__getitem__, tuple(to_tensor(indices).T)),
        "NumPy": lambda: x[tuple(indices.T)],
    }
    return BenchmarkCase(partial(ops.gather_nd, x, indices), peers)


def build_top_k_case(shape, k):
    x = make_uniform(shape)

    def run_numpy():
        top_indices = np.argpartition(x, -k)[..., -k:]
        top_indices = np.take_along_axis(
            top_indices, np.argsort(-np.take_along_axis(x, top_indices, -1)), -1
        )
        return np.take_along_axis(x, top_indices, -1), top_indices

    def check_agreement(actual, expected, peer):  # peers order equal values differently
        assert np.array_equal(actual[0], expected[0]), peer
        assert np.array_equal(np.take_along_axis(x, actual[1], -1), expected[0]), peer

    peers = {
        TF: make_tensor_peer(tf.math.top_k, x, k),
        ORT: make_onnx_peer("TopK", x, [k], output_count=2),
        TORCH: make_tensor_peer(torch.topk, to_tensor(x), k),
        "NumPy": run_numpy,
    }
    return BenchmarkCase(partial(ops.top_k, x, k), peers, check_agreement=check_agreement)


def build_in_top_k_case(shape, k):
    """Three targets in four are the best class, as with a trained model."""
    x = make_uniform(shape)
    targets = np.where(make_integers(4, len(x)), x.argmax(1), make_integers(shape[1], len(x)))
    peers = {
        TF: make_tensor_peer(tf.math.in_top_k, targets, x, k),
        "NumPy": lambda: (x > x[np.arange(len(x)), targets, None]).sum(1) < k,
    }
    return BenchmarkCase(partial(ops.in_top_k, x, targets, k=k), peers)


def build_unique_case(count, distinct_count, dtype="int64", with_counts=False):
    x = make_integers(2**31, distinct_count).astype(dtype)[make_integers(distinct_count, count)]

    def append_counts(values, inverse):
        return (values, inverse, np.bincount(inverse)) if with_counts else (values, inverse)

    def run_arrow():
        encoded = pa.array(x).dictionary_encode()
        return append_counts(encoded.dictionary.to_numpy(), encoded.indices.to_numpy())

    # NumPy and PyTorch sort, which gives another order and takes longer than any of these.
    peers = {
        TF: make_tensor_peer(tf.unique_with_counts if with_counts else tf.unique, x),
        "pandas": lambda: append_counts(*pd.factorize(x)[::-1]),
        "Arrow": run_arrow,
    }
    return BenchmarkCase(partial(ops.unique_with_counts if with_counts else ops.unique, x), peers)


def build_onehot_case(count, depth):
    indices = make_integers(depth, count, "int64")

    def run_numpy():
        result = np.zeros((count, depth), np.float32)
        result[np.arange(count), indices] = 1
        return result

    peers = {
        TF: make_tensor_peer(tf.one_hot, indices, depth),
        ORT: make_onnx_peer("OneHot", indices, depth, np.float32([0, 1])),
        TORCH: lambda: (
            torch.zeros(count, depth).scatter_(1, to_tensor(indices)[:, None], 1).numpy()
        ),
        "NumPy": run_numpy,
    }
    return BenchmarkCase(partial(ops.onehot, indices, depth), peers)


def build_sequence_mask_case(count, width):
    lengths, positions = make_integers(width + 1, count), np.arange(width, dtype=np.int32)
    peers = {
        TF: make_tensor_peer(tf.sequence_mask, lengths, width),
        TORCH: make_tensor_peer(torch.lt, to_tensor(positions), to_tensor(lengths)[:, None]),
        "NumPy": lambda: np.tri(width + 1, width, -1, bool).take(lengths, 0),
    }
    return BenchmarkCase(partial(ops.sequence_mask, lengths, width), peers)


def build_reverse_sequence_case(shape, seq_axis=1):
    x, lengths = (
        make_uniform(shape),
        make_integers(shape[seq_axis] + 1, shape[1 - seq_axis], "int64"),
    )
    peers = {
        TF: make_tensor_peer(tf.reverse_sequence, x, lengths, seq_axis, 1 - seq_axis),
        ORT: make_onnx_peer(
            "ReverseSequence", x, lengths, time_axis=seq_axis, batch_axis=1 - seq_axis
        ),
    }
    if len(shape) == 2:

        def reverse_with_jax(x, lengths):
            import jax.numpy as jnp

            steps, lengths = jnp.arange(shape[1], dtype="int32"), lengths[:, None].astype("int32")
            sources = jnp.where(steps < lengths, lengths - 1 - steps, steps)
            return jnp.take_along_axis(x, sources, 1, mode="promise_in_bounds")

        peers["JAX"] = make_jax_peer(reverse_with_jax, x, lengths)
    function = partial(ops.reverse_sequence, x, lengths, seq_axis=seq_axis, batch_axis=1 - seq_axis)
    return BenchmarkCase(function, peers, transferred=[x, x])


def build_partition_case(shape, count):
    x, ids = make_uniform(shape), make_integers(count, shape[0])
    peers = {
        TF: make_tensor_peer(tf.dynamic_partition, x, ids, count),
        "NumPy": lambda: [x.compress(ids == part_id, 0) for part_id in range(count)],
    }
    return BenchmarkCase(
        partial(ops.dynamic_partition, x, ids, count=count), peers, transferred=[x, x, ids]
    )


def build_stitch_case(shape, count):
    x, ids = make_uniform(shape), make_integers(count, shape[0])
    indices = [np.flatnonzero(ids == part_id).astype(np.int32) for part_id in range(count)]
    data = [x[part_indices] for part_indices in indices]

    def run_numpy():
        result = np.zeros(
            (max(part_indices.max() for part_indices in indices) + 1, *shape[1:]), x.dtype
        )
        for part_indices, rows in zip(indices, data, strict=True):
            result[part_indices] = rows
        return result

    peers = {TF: make_tensor_peer(tf.dynamic_stitch, indices, data), "NumPy": run_numpy}
    return BenchmarkCase(
        partial(ops.dynamic_stitch, *indices, *data), peers, transferred=[x, x, ids]
    )


def build_weighted_gather_case():
    x, indices, weights = (
        make_uniform((10_000, 1000)),
        make_integers(10_000, (10_000, 4)),
        make_uniform((10_000, 4)),
    )
    embedding_bag = partial(torch.nn.functional.embedding_bag, mode="sum")
    peers = {
        "NumPy": lambda: np.einsum("nk,nkc->nc", weights, x[indices]),
        TORCH: make_tensor_peer(
            embedding_bag, to_tensor(indices), to_tensor(x), per_sample_weights=to_tensor(weights)
        ),
    }
    return BenchmarkCase(lambda: ops.weighted_gather(x, indices, weights), peers, 1e-5)


def build_bucketize_case(boundary_count):
    x = make_uniform(10**7)
    boundaries = np.linspace(0, 1, boundary_count + 2, dtype=np.float32)[1:-1] ** 2

    def compare_with_jax(x):
        return sum((x >= boundary).astype("int32") for boundary in boundaries)

    peers = {
        TF: make_tensor_peer(tf.raw_ops.Bucketize, input=x, boundaries=boundaries.tolist()),
        TORCH: make_tensor_peer(
            torch.bucketize, to_tensor(x), to_tensor(boundaries), out_int32=True, right=True
        ),
        "JAX": make_jax_peer(compare_with_jax, x),
        "NumPy": lambda: boundaries.searchsorted(x, "right"),
    }
    function = partial(ops.bucketize, x, tuple(boundaries.tolist()))
    return BenchmarkCase(function, peers, transferred=[x, x])


# The first case of each op is its headline.
CASES = {
    "weighted_gather": {"10,000x1,000, 4 rows each": build_weighted_gather_case},
    "gather": {
        "156,250 rows of 64 from 100,000": partial(build_gather_case, (100_000, 64), 156_250),
        "the same, output given": partial(build_gather_case, (100_000, 64), 156_250, has_out=True),
        "10M elements from 1M": partial(build_gather_case, (10**6,), 10**7),
        "1,001 columns of 10,000x777": partial(build_gather_case, (10_000, 777), 1001, 1),
        "32 rows of 64": partial(build_gather_case, (1000, 64), 32),
    },
    "gather_nd": {
        "10M elements of 1000x1000": partial(build_gather_nd_case, (1000, 1000), 10**7),
        "312,500 rows of 500x500x32": partial(build_gather_nd_case, (500, 500, 32), 312_500),
    },
    "top_k": {
        "10 of 10,000x1,000": partial(build_top_k_case, (10_000, 1000), 10),
        "100 of 10M": partial(build_top_k_case, (10**7,), 100),
        "1 of 10,000x1,000": partial(build_top_k_case, (10_000, 1000), 1),
        "2 of 625,000x16": partial(build_top_k_case, (625_000, 16), 2),
        "1,000 of 1,000x10,000": partial(build_top_k_case, (1000, 10_000), 1000),
    },
    "in_top_k": {"5 of 10,000x1,000": partial(build_in_top_k_case, (10_000, 1000), 5)},
    "unique": {
        "10M int64, 100,000 distinct": partial(build_unique_case, 10**7, 10**5),
        "10M float32, 1,000 distinct": partial(build_unique_case, 10**7, 1000, "float32"),
        "2M int32, most distinct": partial(build_unique_case, 2 * 10**6, 10**7, "int32"),
    },
    "unique_with_counts": {
        "10M int64, 100,000 distinct": partial(build_unique_case, 10**7, 10**5, with_counts=True)
    },
    "bucketize": {
        "10M, 10 boundaries": partial(build_bucketize_case, 10),
        "10M, 100 boundaries": partial(build_bucketize_case, 100),
    },
    "onehot": {
        "100,000x100": partial(build_onehot_case, 10**5, 100),
        "1Mx10": partial(build_onehot_case, 10**6, 10),
        "1,000x10,000": partial(build_onehot_case, 1000, 10**4),
    },
    "sequence_mask": {
        "100,000x100": partial(build_sequence_mask_case, 10**5, 100),
        "1Mx10": partial(build_sequence_mask_case, 10**6, 10),
    },
    "reverse_sequence": {
        "1,250x125x64": partial(build_reverse_sequence_case, (1250, 125, 64)),
        "125x1,250x64, time first": partial(build_reverse_sequence_case, (125, 1250, 64), 0),
        "100,000x100": partial(build_reverse_sequence_case, (10**5, 100)),
    },
    "dynamic_partition": {
        "10M elements, 4 parts": partial(build_partition_case, (10**7,), 4),
        "156,250 rows of 64, 4 parts": partial(build_partition_case, (156_250, 64), 4),
    },
    "dynamic_stitch": {
        "10M elements, 4 parts": partial(build_stitch_case, (10**7,), 4),
        "156,250 rows of 64, 4 parts": partial(build_stitch_case, (156_250, 64), 4),
    },
    **REARRANGEMENT_CASES,
}


def build_rows():
    for name, builds in CASES.items():
        for position, (case, build) in enumerate(builds.items()):
            yield BenchmarkRow(name, case, build, headline=not position)
