"""Gated recurrent units."""

import numpy as np

from opsrt import Floats
from opsrt.ops.nn.declarations import LikeX, declare_layer
from opsrt.ops.nn.recurrent.cells import GruCell, GruGates
from opsrt.ops.nn.recurrent.time_loop import run_time_loop
from opsrt.ops.nn.shape_patterns import ShapePatterns

_CELL_INPUTS = {
    "x": "batch input",
    "hidden": "batch units",
    "gate_weights": "input+units 2*units",
    "candidate_weights": "input+units units",
    "gate_bias": "2*units",
    "candidate_bias": "units",
}
_LAYER_INPUTS = {
    "x": "time batch input",
    "initial_hidden": "batch units",
    "input_weights": "input 3*units",
    "recurrent_weights": "units 3*units",
    "bias": "3*units",
}


@declare_layer(
    ShapePatterns(_CELL_INPUTS, ("batch units",) * 4), name="gruCell", aliases=["gru_cell"]
)
def gru_cell(
    x: Floats,
    hidden: LikeX,
    gate_weights: LikeX,
    candidate_weights: LikeX,
    gate_bias: LikeX,
    candidate_bias: LikeX,
) -> GruGates:
    """Compute one step of a gated recurrent unit, as TensorFlow's ``GRUBlockCell`` does.

    Args:
        x: Shape (batch, input).
        hidden: Shape (batch, units), as is each output.
        gate_weights: Shape (input + units, 2 * units): the reset gate, then the update gate.
        candidate_weights: Shape (input + units, units), for ``x`` and ``reset_gate * hidden``.
        gate_bias: Shape (2 * units,).
        candidate_bias: Shape (units,).

    The new hidden state is ``update_gate * hidden + (1 - update_gate) * candidate``.

    >>> ops.gruCell([[1.0]], [[4.0]], np.zeros((2, 2)), np.zeros((2, 1)), [0, 0], [0]).hidden
    array([[2.]])
    """
    weights, input_size = np.concatenate([gate_weights, candidate_weights], axis=1), x.shape[1]
    projected = x @ weights[:input_size] + np.concatenate([gate_bias, candidate_bias])
    return GruCell(weights[input_size:], resets_product=False).compute_gates(projected, hidden)


@declare_layer(ShapePatterns(_LAYER_INPUTS, "time batch units"))
def gru(
    x: Floats, initial_hidden: LikeX, input_weights: LikeX, recurrent_weights: LikeX, bias: LikeX
) -> Floats:
    """Return the hidden states of a gated recurrent unit, of shape (time, batch, units).

    Args:
        x: Shape (time, batch, input).
        initial_hidden: Shape (batch, units).
        input_weights: Shape (input, 3 * units): the reset gate, update gate and candidate.
        recurrent_weights: Shape (units, 3 * units).
        bias: Shape (3 * units,).

    As in PyTorch, and unlike in ``gruCell``, the reset gate scales the recurrent product.

    >>> ops.gru(np.ones((2, 1, 1)), [[4.0]], np.zeros((1, 3)), np.zeros((1, 3)), np.zeros(3))
    array([[[2.]], [[1.]]])
    """
    cell = GruCell(recurrent_weights, resets_product=True)
    (sequence,), _ = run_time_loop(cell, x @ input_weights + bias, [initial_hidden])
    return sequence
