import math

import numpy as np
import pytest

import opsrt
from opsrt import ops

rng = np.random.default_rng(0)
X, INPUT_WEIGHTS, RECURRENT_WEIGHTS = (rng.normal(size=s) for s in [(3, 2, 4), (4, 8), (2, 8)])


def compute_sigmoid(x):
    return 1 / (1 + math.exp(-x))


def run_scalar_sru(inputs, products, biases, cell, mask=1.0):
    """Yield the hidden and cell states of one unit, by the equations of the SRU paper."""
    for x, (candidate, forget, reset) in zip(inputs, products, strict=True):
        forget, reset = compute_sigmoid(forget + biases[0]), compute_sigmoid(reset + biases[1])
        cell = forget * cell + (1 - forget) * candidate
        yield reset * math.tanh(cell) * mask + (1 - reset) * x, cell


def test_sru_matches_scalar_equations():
    weights, bias, cell, mask = (rng.normal(size=s) for s in [(4, 12), 8, (2, 4), (2, 4)])
    layer = np.stack(ops.sru(X.transpose(1, 2, 0), weights.T, bias, cell, mask), -1)
    step = np.stack(ops.sruCell(X[0] * mask, cell, weights, bias), -1)
    both = np.stack(ops.sru_bi(X, weights, bias, cell, mask), -1)
    for index in np.ndindex(2, 4):
        sample, unit = index
        x = X[:, sample] * mask[sample]
        products, biases = x @ weights, bias[unit::4]
        expected = list(run_scalar_sru(x[:, unit], products[:, unit::4], biases, cell[index]))
        np.testing.assert_allclose(layer[index], expected, 1e-12)
        np.testing.assert_allclose(step[index], expected[0], 1e-12)
        order = slice(None, None, 1 if unit < 2 else -1)
        inputs = x[order, unit], products[order, 3 * unit : 3 * unit + 3]
        expected = list(run_scalar_sru(*inputs, biases, cell[index], mask[index]))
        np.testing.assert_allclose(both[order, sample, unit], expected, 1e-12)


@pytest.mark.parametrize(
    ("code", "parameters", "function"),
    [
        (0, [], math.tanh),
        (1, [], lambda x: max(x, 0)),
        (2, [], compute_sigmoid),
        (3, [2, 3], lambda x: 2 * x + 3),
        (4, [0.3], lambda x: max(x, 0.3 * x)),
        (5, [0.7], lambda x: x * (x > 0.7)),
        (6, [2, 3], lambda x: 2 * math.tanh(3 * x)),
        (7, [], lambda x: 0.2 * x + 0.5),
        (8, [2], lambda x: x if x > 0 else 2 * math.expm1(x)),
        (9, [], lambda x: x / (1 + abs(x))),
        (10, [], lambda x: math.log1p(math.exp(x))),
    ],
)
def test_lstm_activation_codes(code, parameters, function):
    # Affine gates that are always 1 and an affine cell activation expose the candidate.
    x, zeros = np.array([[-1.0], [0.5], [2.0]]), np.zeros((3, 1))
    hidden, _ = opsrt.call(
        "lstmLayerCell",
        *(x, np.ones((1, 4)), np.zeros((1, 4)), zeros, zeros),
        iargs=[3, code, 3],
        targs=[0, 0, 1, *parameters, 1, 0],
        bargs=[False, False],
    )
    np.testing.assert_allclose(hidden[:, 0], [function(value) for value in x[:, 0]], 1e-12)


def test_slot_flags_select_inputs_and_outputs():
    cell = rng.normal(size=(2, 2))
    expected = ops.lstmLayer(X, INPUT_WEIGHTS, RECURRENT_WEIGHTS, initial_cell=cell)
    flags = [False, False, False, True, False, True, False, True]
    lists = {"iargs": [0, 0, 2, 0, 0], "targs": [0], "bargs": flags}
    sequence, final = opsrt.call("lstmLayer", X, INPUT_WEIGHTS, RECURRENT_WEIGHTS, cell, **lists)
    np.testing.assert_array_equal(sequence, expected.sequence)
    np.testing.assert_array_equal(final, expected.final_cell)


def test_padding_reaches_neither_outputs_nor_gradients():
    def compute_total(weights, x):
        return ops.lstmLayer(x, weights, RECURRENT_WEIGHTS, lengths=[3, 1]).sequence.sum()

    padded = X.copy()
    padded[1:, 1] = np.nan
    assert compute_total(INPUT_WEIGHTS, padded) == compute_total(INPUT_WEIGHTS, X)
    gradients = [opsrt.grad(compute_total)(INPUT_WEIGHTS, x) for x in (padded, X)]
    assert np.array_equal(*gradients)


def test_no_time_steps_keep_the_initial_state():
    hidden = np.ones((2, 2))
    sequence, final = ops.static_rnn(X[:0], np.ones((4, 2)), np.eye(2), np.ones(4), hidden)
    assert (sequence.shape, final.tolist()) == ((0, 2, 2), hidden.tolist())


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"lengths": [1, 4]}, "'lengths' needs whole numbers from 0 to .* 3, got 4"),
        ({"lengths": [1.5, 1]}, "'lengths' needs whole numbers"),
        ({"bias": np.ones(7)}, r"'bias' needs shape \(4\*units\) = \(8,\), got \(7,\)"),
        ({"direction": "sum"}, r"'input_weights' needs shape \(2, input, 4\*units\), got \(4, 8\)"),
        ({"activation_parameters": [1]}, "'activation_parameters' has 1 values"),
    ],
)
def test_invalid_lstm_calls(arguments, message):
    with pytest.raises(opsrt.OpError, match=f"lstmLayer: {message}"):
        ops.lstmLayer(X, INPUT_WEIGHTS, RECURRENT_WEIGHTS, **arguments)
