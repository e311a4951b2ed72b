"""Simple recurrent units (Lei and Zhang, 2017), whose recurrence is elementwise."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from opsrt import Array, Floats, ops
from opsrt.ops.nn.declarations import LikeX, declare_layer
from opsrt.ops.nn.recurrent.cells import split_gates
from opsrt.ops.nn.recurrent.time_loop import run_time_loop
from opsrt.ops.nn.shape_patterns import ShapePatterns

_CELL_INPUTS = {
    "x": "batch units",
    "cell": "batch units",
    "weights": "units 3*units",
    "bias": "2*units",
}
_LAYER_INPUTS = {
    "x": "batch units time",
    "weights": "3*units units",
    "bias": "2*units",
    "initial_cell": "batch units",
    "mask": "batch units",
}
_BIDIRECTIONAL_INPUTS = {
    "x": "time batch 2*units",
    "weights": "2*units 6*units",
    "bias": "4*units",
    "initial_cell": "batch 2*units",
    "mask": "batch 2*units",
}


class SruOutputs(NamedTuple):
    hidden: Array
    cell: Array


def _update_cell(step: Array, cell: Array) -> tuple[Array]:
    """Return the next cell state. ``step`` stacks the forget gate and the candidate."""
    forget_gate, candidate = step
    return (forget_gate * cell + (1 - forget_gate) * candidate,)


def _run_sru(
    x: Array,
    products: Sequence[Array],
    biases: Sequence[Array],
    initial_cell: Array,
    output_mask: Array | float = 1.0,
    reverse: bool = False,
) -> SruOutputs:
    """Run the units over ``x`` of shape (time, batch, units).

    ``products`` are those of ``x`` with the weights of the candidate, forget gate and reset gate,
    and ``biases`` belong to the two gates. ``output_mask`` scales the activated cell state.
    """
    candidate, forget_product, reset_product = products
    steps = np.stack([ops.sigmoid(forget_product + biases[0]), candidate], axis=1)
    (cells,), _ = run_time_loop(_update_cell, steps, [initial_cell], reverse=reverse)
    reset_gate = ops.sigmoid(reset_product + biases[1])
    return SruOutputs(reset_gate * np.tanh(cells) * output_mask + (1 - reset_gate) * x, cells)


@declare_layer(
    ShapePatterns(_CELL_INPUTS, ("batch units",) * 2), name="sruCell", aliases=["sru_cell"]
)
def sru_cell(x: Floats, cell: LikeX, weights: LikeX, bias: LikeX) -> SruOutputs:
    """Compute one step of a simple recurrent unit.

    Args:
        x: Shape (batch, units), as are ``cell`` and the outputs.
        weights: Shape (units, 3 * units): the candidate, forget gate ``f`` and reset gate ``r``.
        bias: Shape (2 * units,), for the two gates, which are sigmoids.

    The new cell state is ``f * cell + (1 - f) * candidate``, and the hidden state is
    ``r * tanh(cell) + (1 - r) * x``.

    >>> ops.sruCell([[2.0]], [[-2.0]], [[1, 0, 0]], [0, 0])
    SruOutputs(hidden=array([[1.]]), cell=array([[0.]]))
    """
    outputs = _run_sru(x[None], split_gates(x[None] @ weights, 3), split_gates(bias, 2), cell)
    return SruOutputs(outputs.hidden[0], outputs.cell[0])


@declare_layer(ShapePatterns(_LAYER_INPUTS, ("batch units time",) * 2))
def sru(
    x: Floats, weights: LikeX, bias: LikeX, initial_cell: LikeX, mask: LikeX | None = None
) -> SruOutputs:
    """Run ``sruCell`` over ``x``, and return the states of every step.

    Args:
        x: Shape (batch, units, time), as are the outputs.
        weights: Shape (3 * units, units): the transpose of the cell's weights.
        bias: Shape (2 * units,).
        initial_cell: Shape (batch, units).
        mask: Shape (batch, units). It multiplies every step of ``x``, as dropout does.

    >>> ops.sru(np.zeros((1, 1, 2)), np.zeros((3, 1)), [0, 0], [[4.0]]).cell
    array([[[2., 1.]]])
    """
    x = x.transpose(2, 0, 1) if mask is None else x.transpose(2, 0, 1) * mask
    outputs = _run_sru(x, split_gates(x @ weights.T, 3), split_gates(bias, 2), initial_cell)
    return SruOutputs(*(output.transpose(1, 2, 0) for output in outputs))


@declare_layer(ShapePatterns(_BIDIRECTIONAL_INPUTS, ("time batch 2*units",) * 2))
def sru_bi(
    x: Floats, weights: LikeX, bias: LikeX, initial_cell: LikeX, mask: LikeX | None = None
) -> SruOutputs:
    """Run ``sruCell`` forwards on the first half of the features, and backwards on the second.

    Args:
        x: Shape (time, batch, 2 * units), as are the outputs.
        weights: Shape (2 * units, 6 * units). Each feature has three adjacent columns: its
            candidate, forget gate and reset gate.
        bias: Shape (4 * units,): all the forget gates, then all the reset gates.
        initial_cell: Shape (batch, 2 * units).
        mask: Shape (batch, 2 * units). It multiplies ``x`` and the activated cell state.

    >>> ops.sru_bi(np.zeros((2, 1, 2)), np.zeros((2, 6)), np.zeros(4), [[4.0, 4.0]]).cell
    array([[[2., 1.]], [[1., 2.]]])
    """
    x = x if mask is None else x * mask
    products, units = x @ weights, x.shape[2] // 2
    directions = [
        _run_sru(
            x[..., half],
            [products[..., index::3][..., half] for index in range(3)],
            [gate_bias[half] for gate_bias in split_gates(bias, 2)],
            initial_cell[:, half],
            1.0 if mask is None else mask[:, half],
            reverse,
        )
        for half, reverse in [(slice(units), False), (slice(units, None), True)]
    ]
    return SruOutputs(*(np.concatenate(pair, axis=-1) for pair in zip(*directions, strict=True)))
