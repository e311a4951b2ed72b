"""One time step of each kind of recurrent cell.

Each takes ``projected``, the step's input times the input weights plus the bias, so that a layer
computes that product for all the steps at once.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from opsrt import Array, ops

type ActivationFunction = Callable[[Array], Array]


class Activation(NamedTuple):
    """A function of an array and of as many numbers as it has ``defaults``: alpha, then beta."""

    function: Callable[..., Array]
    defaults: tuple[float, ...] = ()

    def bind(self, parameters: Sequence[float] = ()) -> ActivationFunction:
        """Return the function of the array alone. Missing ``parameters`` take their defaults."""
        return lambda x: self.function(x, *parameters, *self.defaults[len(parameters) :])


# In the order of ND4J's codes.
ACTIVATIONS = {
    "tanh": Activation(np.tanh),
    "relu": Activation(ops.relu),
    "sigmoid": Activation(ops.sigmoid),
    "affine": Activation(lambda x, alpha, beta: alpha * x + beta, (1.0, 0.0)),
    "leaky_relu": Activation(lambda x, alpha: ops.lrelu(x, alpha=alpha), (0.01,)),
    "thresholded_relu": Activation(
        lambda x, alpha: ops.thresholdedrelu(x, threshold=alpha), (1.0,)
    ),
    "scaled_tanh": Activation(lambda x, alpha, beta: alpha * np.tanh(beta * x), (1.0, 1.0)),
    "hard_sigmoid": Activation(ops.hardsigmoid),
    "elu": Activation(lambda x, alpha: ops.elu(x, alpha=alpha), (1.0,)),
    "softsign": Activation(ops.softsign),
    "softplus": Activation(ops.softplus),
}


def split_gates(values: Array, count: int) -> list[Array]:
    """Split the last axis of ``values`` into ``count`` equal parts."""
    size = values.shape[-1] // count
    return [values[..., index * size : (index + 1) * size] for index in range(count)]


def clip_magnitude(values: Array, limit: float) -> Any:
    """Clip ``values`` to [-limit, limit], unless ``limit`` is 0."""
    return np.clip(values, -limit, limit) if limit else values


class LstmGates(NamedTuple):
    """All that an LSTM step computes. ``hidden`` is its output."""

    input_gate: Array
    cell: Array
    forget_gate: Array
    output_gate: Array
    candidate: Array
    activated_cell: Array
    hidden: Array


@dataclass(frozen=True)
class LstmCell:
    """A long short-term memory cell.

    Attributes:
        recurrent_weights: Shape (hidden size, 4 * units).
        peepholes: The weights of the cell state in the input, forget and output gates.
        gate_order: The order in the weights of the input gate, forget gate, candidate and output
            gate, as a permutation of ``"ifco"``.
        cell_clip: The limit of the cell state's magnitude, or 0 for none.
        activations: The functions for the gates, the candidate and the cell state.
        couples_gates: The forget gate is 1 minus the input gate.
    """

    recurrent_weights: Array
    peepholes: Sequence[Array] | None = None
    gate_order: str = "ifco"
    forget_bias: float = 0.0
    cell_clip: float = 0.0
    activations: Sequence[ActivationFunction] = (ops.sigmoid, np.tanh, np.tanh)
    couples_gates: bool = False

    def compute_gates(self, projected: Array, hidden: Array, cell: Array) -> LstmGates:
        activate_gate, activate_candidate, activate_cell = self.activations
        parts = split_gates(projected + hidden @ self.recurrent_weights, 4)
        sums = dict(zip(self.gate_order, parts, strict=True))
        if self.forget_bias:
            sums["f"] = sums["f"] + self.forget_bias

        def compute_gate(name: str, cell: Array) -> Array:
            if self.peepholes is None:
                return activate_gate(sums[name])
            return activate_gate(sums[name] + cell * self.peepholes["ifo".index(name)])

        input_gate, candidate = compute_gate("i", cell), activate_candidate(sums["c"])
        forget_gate = 1 - input_gate if self.couples_gates else compute_gate("f", cell)
        cell = clip_magnitude(forget_gate * cell + input_gate * candidate, self.cell_clip)
        output_gate, activated = compute_gate("o", cell), activate_cell(cell)
        hidden = output_gate * activated
        return LstmGates(input_gate, cell, forget_gate, output_gate, candidate, activated, hidden)

    def __call__(self, projected: Array, hidden: Array, cell: Array) -> tuple[Array, Array]:
        gates = self.compute_gates(projected, hidden, cell)
        return gates.hidden, gates.cell


class GruGates(NamedTuple):
    """All that a GRU step computes. ``hidden`` is its output."""

    reset_gate: Array
    update_gate: Array
    candidate: Array
    hidden: Array


@dataclass(frozen=True)
class GruCell:
    """A gated recurrent unit. Its weights are ordered reset gate, update gate, candidate.

    Attributes:
        recurrent_weights: Shape (units, 3 * units).
        resets_product: The reset gate scales the candidate's recurrent product plus
            ``product_bias``, and not the hidden state before that product.
        activations: The functions for the gates and the candidate.
    """

    recurrent_weights: Array
    resets_product: bool
    product_bias: Array | float = 0.0
    activations: Sequence[ActivationFunction] = (ops.sigmoid, np.tanh)

    def compute_gates(self, projected: Array, hidden: Array) -> GruGates:
        activate_gate, activate_candidate = self.activations
        weights, boundary = self.recurrent_weights, 2 * hidden.shape[-1]
        products = hidden @ (weights if self.resets_product else weights[:, :boundary])
        gates = activate_gate(projected[..., :boundary] + products[..., :boundary])
        reset_gate, update_gate = split_gates(gates, 2)
        if self.resets_product:
            recurrent = reset_gate * (products[..., boundary:] + self.product_bias)
        else:
            recurrent = (reset_gate * hidden) @ weights[:, boundary:] + self.product_bias
        candidate = activate_candidate(projected[..., boundary:] + recurrent)
        hidden = update_gate * hidden + (1 - update_gate) * candidate
        return GruGates(reset_gate, update_gate, candidate, hidden)

    def __call__(self, projected: Array, hidden: Array) -> tuple[Array]:
        return (self.compute_gates(projected, hidden).hidden,)


@dataclass(frozen=True)
class RnnCell:
    """An Elman cell, whose ``recurrent_weights`` have shape (units, units)."""

    recurrent_weights: Array
    activation: ActivationFunction = np.tanh

    def __call__(self, projected: Array, hidden: Array) -> tuple[Array]:
        return (self.activation(projected + hidden @ self.recurrent_weights),)
