"""Activations, reductions and slices whose semantics are TensorFlow's."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import opsrt
from opsrt import ops
from tests.support import import_peer

tf = import_peer("tensorflow")
TIES = np.float32([[-6, -1.5, 0, 0], [0.3, 6, 6, 2]])


@pytest.mark.parametrize(
    ("name", "values", "reference"),
    [
        *((name, {}, name) for name in ["relu", "relu6", "elu", "selu", "sigmoid", "softplus"]),
        *((name, {}, name) for name in ["softsign", "swish", "gelu", "softmax", "log_softmax"]),
        ("gelu", {"approximate": True}, lambda x: tf.nn.gelu(x, approximate=True)),
        ("lrelu", {"alpha": 0.2}, tf.nn.leaky_relu),
        ("erf", {}, tf.math.erf),
        ("abs", {}, tf.abs),
        ("maximum", {"y": 0}, lambda x: tf.maximum(x, 0)),
        ("clipbyvalue", {"low": 0, "high": 2}, lambda x: tf.clip_by_value(x, 0, 2)),
        ("reduce_max", {"axis": 1}, lambda x: tf.reduce_max(x, 1)),
        ("reduce_prod", {"axis": 0}, lambda x: tf.reduce_prod(x, 0)),
        ("reduce_logsumexp", {"axis": 1}, lambda x: tf.reduce_logsumexp(x, 1)),
        ("reduce_stdev", {}, tf.math.reduce_std),
        ("tile", {"reps": (2, 3)}, lambda x: tf.tile(x, (2, 3))),
    ],
)
def test_values_and_gradients_including_ties(name, values, reference):
    x = tf.constant(TIES)
    with tf.GradientTape() as tape:
        tape.watch(x)
        expected = getattr(tf.nn, reference)(x) if isinstance(reference, str) else reference(x)
    actual = opsrt.call(name, TIES, **values)
    assert_allclose(actual, expected, 1e-5, 1e-6)
    cotangent = np.random.default_rng(0).uniform(1, 2, actual.shape).astype("float32")
    gradient = opsrt.grad(lambda x: (opsrt.call(name, x, **values) * cotangent).sum())(TIES)
    assert_allclose(gradient, tape.gradient(expected, x, tf.constant(cotangent)), 1e-5, 2e-6)


def test_strided_slice():
    rng, x, compared = np.random.default_rng(0), np.arange(120).reshape(2, 3, 4, 5), 0
    for _ in range(1500):
        count = rng.integers(1, 6)
        bounds = *rng.integers(-5, 6, (2, count)), rng.choice([1, 1, 2, -1, -3], count)
        names = "begin_mask", "end_mask", "new_axis_mask", "shrink_axis_mask", "ellipsis_mask"
        masks = {name: int(np.bitwise_and(*rng.integers(0, 2**count, 2))) for name in names}
        try:
            expected = tf.strided_slice(x, *bounds, **masks).numpy()
        except tf.errors.InvalidArgumentError:
            continue
        assert_array_equal(ops.strided_slice(x, *bounds, **masks), expected, strict=True)
        compared += 1
    assert compared > 500
