"""Compares each indexing op with TensorFlow's, on the calls that the contracts generate."""

import numpy as np
import pytest
from hypothesis import assume, given, settings

import opsrt
import opsrt.testing
from tests.support import import_peer

tf = import_peer("tensorflow")


def wrap_scan(function):
    def run_peer(x, axis, exclusive, reverse):
        assume(isinstance(axis, int) and (np.abs(x) < 100).all() and (np.abs(x) > 0.01).all())
        return function(x, axis, exclusive, reverse)

    return run_peer


def wrap_rearrangement(function):
    def run_peer(x, block, layout):
        assume(block > 1 and x.size)
        if layout == "NHWC":
            return function(x, block)
        return tf.transpose(function(x.transpose(0, 2, 3, 1), block), (0, 3, 1, 2))

    return run_peer


def gather(x, indices, axis, check_indices, batch_dims):
    assume(x.size)
    return tf.gather(x, indices, axis=axis % x.ndim, batch_dims=batch_dims)


def gather_nd(x, indices, check_indices, batch_dims):
    assume(x.size and x.ndim and indices.size)
    return tf.gather_nd(x, indices, batch_dims)


def assume_no_subnormals(x):
    """TensorFlow compares subnormal numbers as zeros."""
    assume(not ((x != 0) & (np.abs(x) < np.finfo(x.dtype).tiny)).any())
    return x


def top_k(x, k, sorted):
    assume(sorted and not np.isnan(x).any())
    return tf.math.top_k(assume_no_subnormals(x), k)


def onehot(indices, depth, on, off, axis, dtype):
    return tf.one_hot(indices, depth, on, off, axis, dtype)


def pad(x, paddings, mode, value=None):
    assume(mode in ("constant", "reflect", "symmetric") and x.size and x.ndim)
    return tf.pad(x, paddings, mode, 0 if value is None else value)


PEERS = {
    "gather": gather,
    "gather_nd": gather_nd,
    "top_k": top_k,
    "in_top_k": lambda predictions, targets, k: tf.math.in_top_k(
        targets, assume_no_subnormals(predictions), k
    ),
    "unique": lambda x: tf.unique(assume_no_subnormals(x).ravel()),
    "unique_with_counts": lambda x: tf.unique_with_counts(assume_no_subnormals(x).ravel()),
    "onehot": onehot,
    "sequence_mask": tf.sequence_mask,
    "reverse_sequence": lambda x, lengths, seq_axis, batch_axis: tf.reverse_sequence(
        x, lengths, seq_axis % x.ndim, batch_axis
    ),
    "dynamic_partition": lambda x, partitions, count: tf.dynamic_partition(x, partitions, count),
    "space_to_depth": wrap_rearrangement(tf.nn.space_to_depth),
    "depth_to_space": wrap_rearrangement(tf.nn.depth_to_space),
    "space_to_batch_nd": lambda x, block, paddings: tf.space_to_batch_nd(x, block, paddings),
    "batch_to_space_nd": lambda x, block, crops: tf.batch_to_space(x, block, crops),
    "pad": pad,
    "mirror_pad": pad,
    "cumsum": wrap_scan(tf.math.cumsum),
    "cumprod": wrap_scan(tf.math.cumprod),
}
PINNED = dict.fromkeys(["indices", "targets", "lengths", "partitions"], "int32")
PINNED |= {"x": "float32", "predictions": "float32", "dtype": "float32", "sorted": True}


@pytest.mark.parametrize("name", PEERS)
def test_generated_calls(name):
    op = opsrt.get(name)

    @settings(max_examples=40)
    @given(opsrt.testing.calls(op, PINNED))
    def check_agreement(example):
        call, arrays = op.bind(*example.args, **example.kwargs)
        expected = PEERS[name](**call.arguments.to_dict([array.copy() for array in arrays]))
        actual = op(*example.args, **example.kwargs)
        for actual_array, expected_array in (
            zip(actual, expected, strict=True)
            if call.has_multiple_outputs
            else [(actual, expected)]
        ):
            assert actual_array.shape == expected_array.shape
            np.testing.assert_array_equal(actual_array, expected_array.numpy())

    check_agreement()


def test_dynamic_stitch():
    rng = np.random.default_rng(0)
    indices = [rng.permutation(12).reshape(3, 4), np.array(5), np.array([7, 0])]
    data = [rng.random((*part_indices.shape, 2, 3)) for part_indices in indices]
    # One array at a time, since TensorFlow's threads race over duplicates.
    expected = tf.dynamic_stitch([indices[0].astype(np.int32)], data[:1]).numpy()
    for part_indices, rows in zip(indices[1:], data[1:], strict=True):
        expected = tf.tensor_scatter_nd_update(
            expected, part_indices.reshape(-1, 1), rows.reshape(-1, 2, 3)
        )
    np.testing.assert_array_equal(opsrt.ops.dynamic_stitch(*indices, *data), expected)
