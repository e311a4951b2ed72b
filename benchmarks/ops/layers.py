"""Benchmarks of the dense, attention and recurrent layers, and of the piecewise activations."""

from functools import partial

import numpy as np
import tensorflow as tf
import torch
from torch.nn import functional

from benchmarks.ops.network_cases import Layer, build_layer_rows, make_normal_arrays
from opsrt import ops

TITLE = "Dense, attention and recurrent layers"
TIME, BATCH, UNITS = 32, 32, 256
RECURRENT_CASE = f"{TIME} steps, batch {BATCH}, {UNITS} units"


def make_recurrent_inputs(gate_count, bias_count=1):
    """Return a sequence, the input weights, the recurrent weights and the bias."""
    size = gate_count * UNITS
    parameters = make_normal_arrays((UNITS, size), (UNITS, size), bias_count * size, scale=0.04)
    return [*make_normal_arrays((TIME, BATCH, UNITS)), *parameters]


def run_in_pytorch(layer, state_count, x, input_weights, recurrent_weights, bias):
    """Run one of the functions behind `torch.nn.LSTM`, `GRU` and `RNN` from a state of zeros."""
    state = [torch.zeros(1, BATCH, UNITS)] * state_count
    biases = bias.chunk(2) if len(bias) == 2 * UNITS else (bias, torch.zeros_like(bias))
    parameters = [input_weights.T, recurrent_weights.T, *biases]
    options = True, 1, 0.0, x.requires_grad, False, False
    return layer(x, state if state_count > 1 else state[0], parameters, *options)[0]


def run_lstm_in_tensorflow(x, input_weights, recurrent_weights, bias):
    """Run `BlockLSTM`. `BlockLSTMV2` has opsrt's gate order, but its gradients disagree."""

    def reorder_gates(values):
        input_gate, forget_gate, candidate, output_gate = tf.split(values, 4, -1)
        return tf.concat([input_gate, candidate, forget_gate, output_gate], -1)

    state, peephole = tf.zeros((BATCH, UNITS)), tf.zeros(UNITS)
    return tf.raw_ops.BlockLSTM(
        seq_len_max=TIME,
        x=x,
        w=reorder_gates(tf.concat([input_weights, recurrent_weights], 0)),
        b=reorder_gates(bias),
        forget_bias=0,
        cell_clip=-1,
        **dict.fromkeys(["cs_prev", "h_prev"], state),
        **dict.fromkeys(["wci", "wcf", "wco"], peephole),
    ).h


def attend_in_pytorch(*inputs):
    return functional.scaled_dot_product_attention(*(x.mT.contiguous() for x in inputs)).mT


def attend_in_tensorflow(queries, keys, values):
    weights = tf.nn.softmax(tf.matmul(queries / 8, keys, transpose_a=True))
    return tf.matmul(values, weights, transpose_b=True)


def make_embedding_inputs():
    return [
        *make_normal_arrays((30_000, 256)),
        np.random.default_rng(0).integers(0, 30_000, 16_384),
    ]


make_dense_inputs = partial(make_normal_arrays, (512, 768), (768, 768), 768)
make_activation_inputs = partial(make_normal_arrays, (2000, 2000))
make_channel_inputs = partial(make_normal_arrays, (2000, 2000), 2000)
ZERO_STATE = np.zeros((BATCH, UNITS), np.float32)

LAYERS = {
    ("xw_plus_b", "512x768 by 768x768 float32"): Layer(
        make_dense_inputs,
        ops.xw_plus_b,
        lambda x, weights, bias: torch.addmm(bias, x, weights),
        tf.compat.v1.nn.xw_plus_b,
        gradient_count=3,
    ),
    ("biasadd", "4M float32"): Layer(
        make_channel_inputs, ops.biasadd, torch.add, tf.nn.bias_add, 0
    ),
    ("embedding_lookup", "16384 of 30000x256 float32"): Layer(
        make_embedding_inputs,
        ops.embedding_lookup,
        lambda table, indices: functional.embedding(indices, table),
        tf.gather,
    ),
    ("dot_product_attention", "batch 4, 12 heads, 64 features, 128 tokens"): Layer(
        partial(make_normal_arrays, *[(4, 12, 64, 128)] * 3),
        ops.dot_product_attention,
        attend_in_pytorch,
        attend_in_tensorflow,
        gradient_count=3,
    ),
    ("prelu", "4M float32"): Layer(make_channel_inputs, ops.prelu, functional.prelu, None, 2),
    ("hardtanh", "4M float32"): Layer(
        make_activation_inputs,
        ops.hardtanh,
        functional.hardtanh,
        lambda x: tf.clip_by_value(x, -1, 1),
    ),
    ("lstmLayer", RECURRENT_CASE): Layer(
        partial(make_recurrent_inputs, 4),
        partial(ops.lstmLayer, return_hidden=False, return_cell=False),
        partial(run_in_pytorch, torch.lstm, 2),
        run_lstm_in_tensorflow,
        gradient_count=4,
    ),
    ("gru", RECURRENT_CASE): Layer(
        partial(make_recurrent_inputs, 3),
        lambda x, *parameters: ops.gru(x, ZERO_STATE, *parameters),
        partial(run_in_pytorch, torch.gru, 1),
        gradient_count=4,
    ),
    ("static_rnn", RECURRENT_CASE): Layer(
        partial(make_recurrent_inputs, 1, bias_count=2),
        lambda *inputs: ops.static_rnn(*inputs).sequence,
        partial(run_in_pytorch, torch.rnn_tanh, 1),
        gradient_count=4,
    ),
}


def build_rows():
    for (name, case), layer in LAYERS.items():
        yield from build_layer_rows(name, case, layer)
