"""Compares the recurrent ops with PyTorch. `tensorflow_cases.py` covers the block cells."""

from functools import partial

import numpy as np
import pytest

from opsrt import ops
from tests.parity.nn.support import assert_matches_torch, make_arrays, torch

TIME, BATCH, INPUT, UNITS = 4, 3, 2, 5
LENGTHS = [2, 4, 1]
SUFFIXES = "l0", "l0_reverse"
(X,) = make_arrays((TIME, BATCH, INPUT))


def run_module(module_type, x, state, directions, lengths=None, projection=None, **options):
    """Run a PyTorch layer. `directions` has the input weights, recurrent weights and biases."""
    module = module_type(INPUT, UNITS, bidirectional=len(directions) == 2, **options).double()
    parameters = {} if projection is None else {"weight_hr_l0": projection.T}
    for suffix, direction in zip(SUFFIXES, directions, strict=False):
        input_weights, recurrent_weights, *biases = direction
        parameters[f"weight_ih_{suffix}"] = input_weights.T
        parameters[f"weight_hh_{suffix}"] = recurrent_weights.T
        parameters[f"bias_ih_{suffix}"] = biases[0]
        parameters[f"bias_hh_{suffix}"] = biases[1] if biases[1:] else 0 * biases[0]
    packed = torch.nn.utils.rnn.pack_padded_sequence(
        x, lengths or [len(x)] * BATCH, enforce_sorted=False
    )
    sequence, final_state = torch.func.functional_call(module, parameters, (packed, state))
    return torch.nn.utils.rnn.pad_packed_sequence(sequence)[0], final_state


def test_rnn_matches_pytorch():
    def run_pytorch(x, input_weights, recurrent_weights, bias, hidden):
        directions = [(input_weights, recurrent_weights, *bias.chunk(2))]
        sequence, final = run_module(torch.nn.RNN, x, hidden[None], directions, LENGTHS)
        return sequence, final[0]

    def run_batch_major(x, *parameters):
        sequence, final = ops.dynamic_rnn(x.swapaxes(0, 1), *parameters, LENGTHS)
        return sequence.swapaxes(0, 1), final

    parameters = make_arrays((INPUT, UNITS), (UNITS, UNITS), 2 * UNITS, (BATCH, UNITS))
    assert_matches_torch(partial(ops.static_rnn, lengths=LENGTHS), run_pytorch, X, *parameters)
    assert_matches_torch(run_batch_major, run_pytorch, X, *parameters)


def test_bidirectional_rnn_matches_pytorch():
    def run_pytorch(x, *parameters):
        directions = [(*p[:2], *p[2].chunk(2)) for p in (parameters[:3], parameters[3:6])]
        hidden = torch.stack(parameters[6:])
        sequence, final = run_module(torch.nn.RNN, x, hidden, directions, LENGTHS)
        return sequence, *final

    def run_dynamic(*inputs):
        *sequences, forward, backward = ops.dynamic_bidirectional_rnn(
            *inputs, LENGTHS, time_major=True
        )
        return np.concatenate(sequences, -1), forward, backward

    shapes = [(INPUT, UNITS), (UNITS, UNITS), 2 * UNITS] * 2 + [(BATCH, UNITS)] * 2
    run_static = partial(ops.static_bidirectional_rnn, lengths=LENGTHS)
    assert_matches_torch(run_static, run_pytorch, X, *make_arrays(*shapes))
    assert_matches_torch(run_dynamic, run_pytorch, X, *make_arrays(*shapes))


def test_gru_matches_pytorch():
    def run_pytorch(x, hidden, *parameters):
        return run_module(torch.nn.GRU, x, hidden[None], [parameters])[0]

    shapes = (BATCH, UNITS), (INPUT, 3 * UNITS), (UNITS, 3 * UNITS), 3 * UNITS
    assert_matches_torch(ops.gru, run_pytorch, X, *make_arrays(*shapes))


def test_projected_lstm_matches_pytorch():
    def run_pytorch(x, hidden, cell, input_weights, recurrent_weights, projection, bias):
        state, directions = (hidden[None], cell[None]), [(input_weights, recurrent_weights, bias)]
        sequence, (_, cell) = run_module(
            torch.nn.LSTM, x, state, directions, projection=projection, proj_size=3
        )
        return sequence, cell[0]

    def run_layer(*inputs):
        hidden, cell = ops.lstm(*inputs[:5], None, *inputs[5:])
        return hidden, cell[-1]

    def run_cell(x, *inputs):
        hidden, cell = ops.lstmCell(x[0], *inputs[:4], None, *inputs[4:])
        return hidden[None], cell

    shapes = (BATCH, 3), (BATCH, UNITS), (INPUT, 4 * UNITS), (3, 4 * UNITS), (UNITS, 3), 4 * UNITS
    assert_matches_torch(run_layer, run_pytorch, X, *make_arrays(*shapes))
    assert_matches_torch(run_cell, run_pytorch, X[:1], *make_arrays(*shapes))


@pytest.mark.parametrize(
    ("direction", "layout", "arrange"),
    [
        ("concat", "TNC", lambda y: y),
        ("concat", "NCT", lambda y: y.permute(1, 2, 0)),
        ("sum", "NTC", lambda y: (y[..., :UNITS] + y[..., UNITS:]).transpose(0, 1)),
        ("stack", "TNC", lambda y: torch.stack(y.chunk(2, -1), 1)),
    ],
)
def test_bidirectional_lstm_layer_matches_pytorch(direction, layout, arrange):
    def run_pytorch(x, *inputs):
        directions = list(zip(*inputs[:3], strict=True))
        sequence, final = run_module(torch.nn.LSTM, x, inputs[3:], directions, LENGTHS)
        return arrange(sequence), *final

    def run_layer(x, *inputs):
        x = x.transpose(["TNC".index(letter) for letter in layout])
        options = {"direction": direction, "layout": layout}
        return ops.lstmLayer(x, *inputs[:3], LENGTHS, *inputs[3:], **options)

    shapes = (2, INPUT, 4 * UNITS), (2, UNITS, 4 * UNITS), (2, 4 * UNITS), *[(2, BATCH, UNITS)] * 2
    assert_matches_torch(run_layer, run_pytorch, X, *make_arrays(*shapes))


def test_lstm_layer_cell_matches_pytorch():
    def run_pytorch(x, input_weights, recurrent_weights, bias, *state):
        return torch.lstm_cell(x, state, input_weights.T, recurrent_weights.T, bias, 0 * bias)

    shapes = (INPUT, 4 * UNITS), (UNITS, 4 * UNITS), 4 * UNITS, *[(BATCH, UNITS)] * 2
    assert_matches_torch(ops.lstmLayerCell, run_pytorch, X[0], *make_arrays(*shapes))
