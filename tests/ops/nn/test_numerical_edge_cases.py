"""Inputs on which the textbook formulas of normalizations, losses and clipping fail."""

import math

import numpy as np
import pytest

import opsrt
from opsrt import ops


@pytest.mark.parametrize("dtype", [np.float16, np.float32, np.float64])
def test_constant_input_standardizes_to_zeros(dtype):
    x = np.full((3, 7), [[0.1], [1000.3], [-1 / 3]], dtype)
    assert not ops.standardize(x).any()
    assert not opsrt.grad(lambda x: ops.standardize(x)[:, 0].sum())(x).any()


def test_large_mean_does_not_cancel_the_variance():
    x = np.float32([0, 1, 1, 3, 8, 2, 9]) + 1e7
    expected = (x - x.mean(dtype=float)) / x.std(dtype=float)
    np.testing.assert_allclose(ops.standardize(x), expected, 1e-6)


def test_half_precision_accumulates_in_float32():
    errors = np.full(5000, 100, np.float16)
    loss = ops.mean_sqerr_loss(errors, 1, np.zeros(5000))
    assert (loss, loss.dtype) == (10_000, np.float16)
    update = ops.adam_updater(np.float16([1e-3]), [0], [0], learning_rate=1).update
    np.testing.assert_allclose(update, 1, 1e-3)


def test_sigmoid_cross_entropy_keeps_tiny_and_huge_losses():
    logits = np.float32([40, -40, 1e30])
    losses = ops.sigm_cross_entropy_loss(logits, 1, [1, 0, 0], reduction="none")
    np.testing.assert_allclose(losses, [math.exp(-40), math.exp(-40), 1e30], 1e-6)


def test_masked_class_has_a_finite_gradient():
    logits = np.array([0, 0, -np.inf])
    dense = opsrt.grad(ops.softmax_cross_entropy_loss_with_logits)(logits, [1, 0, 0])
    sparse = opsrt.grad(lambda x: ops.sparse_softmax_cross_entropy_loss_with_logits(0, x))(logits)
    assert dense.tolist() == sparse.tolist() == [-0.5, 0.5, 0]


def test_zero_weights_give_zero_gradients():
    compute_gradient = opsrt.grad(lambda x: ops.mean_sqerr_loss(x, [0, 0], [1, 2]))
    assert compute_gradient(np.zeros(2)).tolist() == [0, 0]


def test_clipping_survives_exploding_and_zero_gradients():
    exploded = np.float32([3e30, 4e30])
    np.testing.assert_allclose(ops.clipbynorm(exploded, clip_norm=5), [3, 4], 1e-6)
    np.testing.assert_allclose(ops.clip_by_global_norm(exploded, clip_norm=5)[0], [3, 4], 1e-6)
    compute_gradient = opsrt.grad(lambda x: ops.clipbynorm(x, clip_norm=1).sum())
    assert compute_gradient(np.zeros(2)).tolist() == [1, 1]


def test_rationaltanh_has_its_slope_at_zero():
    assert opsrt.grad(ops.rationaltanh)(np.array(0.0)) == pytest.approx(1.7159 * 2 / 3)


def test_updater_state_can_be_updated_in_place():
    gradient, second_moment, first_moment = np.random.default_rng(0).random((3, 100))
    expected = ops.adam_updater(gradient, second_moment, first_moment)
    state = gradient, second_moment, first_moment
    ops.adam_updater(*state, out=state)
    np.testing.assert_array_equal(state, expected)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda x: ops.mean_sqerr_loss(x, x[0], x), "'weights' needs one element, or the rank"),
        (lambda x: ops.layer_norm(x, [1, 2, 3]), r"'gain' needs shape \(2,\)"),
        (lambda x: ops.standardize(x, (1, -1)), "'axis' needs different axes"),
        (lambda x: ops.fused_batch_norm(x, *x, training=False), "needs both 'mean' and 'variance'"),
        (lambda x: ops.adam_updater(x, x, x, beta1=1), "'beta1' needs"),
        (lambda x: ops.sparse_softmax_cross_entropy_loss_with_logits([0, 2], x), "labels"),
        (lambda x: ops.embedding_lookup(x, [-1]), "indices"),
        (lambda x: ops.prelu(x, [1], shared_axes=2), "'shared_axes' needs values from 0 to 1"),
    ],
)
def test_invalid_calls(call, message):
    with pytest.raises(opsrt.OpError, match=message):
        call(np.ones((2, 2)))
