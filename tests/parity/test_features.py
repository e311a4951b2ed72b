"""Compares the feature preprocessing ops, and their imported nodes, with TensorFlow."""

import numpy as np
import pytest

import opsrt
from opsrt import ops
from tests.support import import_peer

tf = import_peer("tensorflow")


def run_imported(function, x):
    """Freeze ``function`` as a TensorFlow graph, import that and run it on ``x``."""
    spec = tf.TensorSpec(x.shape, tf.as_dtype(x.dtype))
    graph_def = (
        tf.function(function, autograph=False).get_concrete_function(spec).graph.as_graph_def()
    )
    return opsrt.tf.load_graph(graph_def.SerializeToString())(x)


@pytest.mark.parametrize("num_buckets", [1, 1000, 2**63 - 1])
def test_hash_buckets_of_every_length(engine, num_buckets):
    rng = np.random.default_rng(0)
    strings = np.array([rng.bytes(length) for length in (*range(260), 5000)], object)
    expected = tf.strings.to_hash_bucket_fast(strings, num_buckets).numpy()
    actual = ops.string_to_hash_bucket_fast(strings, num_buckets)
    np.testing.assert_array_equal(actual, expected, strict=True)


def test_imported_hash_buckets():
    def hash_strings(strings):
        return tf.strings.to_hash_bucket_fast(strings, 97)

    strings = np.array([[b"a", b""], [b"\xff\0", b"feature" * 20]], object)
    expected = hash_strings(strings).numpy()
    np.testing.assert_array_equal(run_imported(hash_strings, strings), expected, strict=True)


@pytest.mark.parametrize("dtype", ["float32", "float64", "int32", "int64"])
def test_bucketize(dtype):
    boundaries = [-3, -3, 0, 0.7, 2.5, 2**25]

    def bucketize(x):
        return tf.raw_ops.Bucketize(input=x, boundaries=boundaries)

    special_values = [np.nan, np.inf, -np.inf] if dtype.startswith("float") else []
    x = np.array([*np.arange(-4, 4, 0.5), *special_values, 0.7, 0.69999999, 2**25 - 1]).astype(
        dtype
    )
    expected = bucketize(x).numpy()
    np.testing.assert_array_equal(run_imported(bucketize, x), expected, strict=True)
    # The last two values depend on TensorFlow's rounding to float32.
    np.testing.assert_array_equal(ops.bucketize(x[:-2], boundaries), expected[:-2], strict=True)


def test_integer_vocabulary():
    tokens, vocabulary = np.arange(-50, 50) * 2**40, np.arange(40, -40, -3) * 2**40
    entries = tf.lookup.KeyValueTensorInitializer(vocabulary, np.arange(vocabulary.size))
    expected = tf.lookup.StaticHashTable(entries, -1).lookup(tf.constant(tokens)).numpy()
    np.testing.assert_array_equal(ops.vocabulary_lookup(tokens, vocabulary), expected, strict=True)
