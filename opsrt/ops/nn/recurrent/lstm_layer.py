"""The general LSTM: sequence lengths, both directions and a choice of activation functions."""

from collections.abc import Sequence
from itertools import islice
from typing import Annotated, Any, Literal, NamedTuple

import numpy as np

import opsrt
from opsrt import Arg, Array, Floats
from opsrt.ops.nn.declarations import LikeX, NonNegative, declare_layer
from opsrt.ops.nn.recurrent.cells import ACTIVATIONS, ActivationFunction, LstmCell, split_gates
from opsrt.ops.nn.recurrent.layouts import convert_layout, make_sequence_pattern
from opsrt.ops.nn.recurrent.lstm import LstmState
from opsrt.ops.nn.recurrent.time_loop import (
    Lengths,
    check_lengths,
    draw_lengths,
    get_active_steps,
    make_initial_state,
    mask_steps,
    project_inputs,
    run_time_loop,
)
from opsrt.ops.nn.shape_patterns import ShapePatterns

type Flagged = Annotated[LikeX, Arg("b", flags_input=True)]
type FlaggedLengths = Annotated[Lengths, Arg("b", flags_input=True)]
# ND4J's code 3 is the time-major input that goes with the direction "stack".
type Layout = Annotated[Literal["TNC", "NTC", "NCT"], Arg("i", codes=("TNC", "NTC", "NCT", "TNC"))]
type Direction = Annotated[
    Literal["forward", "backward", "sum", "concat", "stack"],
    Arg("i", codes=("forward", "backward", "sum", "concat", "stack")),
]
type ActivationName = Annotated[
    Literal[
        "tanh",
        "relu",
        "sigmoid",
        "affine",
        "leaky_relu",
        "thresholded_relu",
        "scaled_tanh",
        "hard_sigmoid",
        "elu",
        "softsign",
        "softplus",
    ],
    Arg("i", codes=tuple(ACTIVATIONS)),
]

_ACTIVATION_SLOTS = "gate_activation", "candidate_activation", "cell_activation"
_RETURN_SLOTS = "return_sequence", "return_hidden", "return_cell"


class LstmOutputs(NamedTuple):
    sequence: Array
    final_hidden: Array
    final_cell: Array


def _count_parameters(arguments: dict[str, Any]) -> int:
    """Return how many numbers the activation functions that ``arguments`` name take."""
    return sum(len(ACTIVATIONS[arguments[slot]].defaults) for slot in _ACTIVATION_SLOTS)


def _bind_activations(
    names: Sequence[str], parameters: Sequence[float]
) -> list[ActivationFunction]:
    """Return the functions ``names``, each of which takes the next ``parameters`` that it needs."""
    remaining, activations = iter(parameters), [ACTIVATIONS[name] for name in names]
    functions = [item.bind(list(islice(remaining, len(item.defaults)))) for item in activations]
    if surplus := list(remaining):
        raise opsrt.ArgumentError(
            f"'activation_parameters' has {len(parameters)} values, but the activations "
            f"{', '.join(names)} take {len(parameters) - len(surplus)}"
        )
    return functions


def _make_cell(
    recurrent_weights: Array,
    peephole_weights: Array | None,
    cell_clip: float,
    activations: Sequence[ActivationFunction],
) -> LstmCell:
    peepholes = None if peephole_weights is None else split_gates(peephole_weights, 3)
    return LstmCell(recurrent_weights, peepholes, cell_clip=cell_clip, activations=activations)


def _make_parameter_patterns(prefix: str) -> dict[str, str]:
    return {
        "input_weights": f"{prefix} input 4*units",
        "recurrent_weights": f"{prefix} units 4*units",
        "bias": f"{prefix} 4*units",
        "peephole_weights": f"{prefix} 3*units",
    }


def _draw_activation_parameters(draw: Any, arguments: dict[str, Any]) -> None:
    count = draw.integer(0, _count_parameters(arguments))
    arguments["activation_parameters"] = tuple(draw.real(0.1, 1) for _ in range(count))


_CELL_PATTERNS = ShapePatterns(
    {"x": "... input", **_make_parameter_patterns(""), "hidden": "... units", "cell": "... units"},
    ("... units", "... units"),
)


@declare_layer(
    _CELL_PATTERNS, _draw_activation_parameters, name="lstmLayerCell", aliases=["lstm_layer_cell"]
)
def lstm_layer_cell(
    x: Floats,
    input_weights: LikeX,
    recurrent_weights: LikeX,
    bias: Flagged | None = None,
    hidden: LikeX | None = None,
    cell: LikeX | None = None,
    peephole_weights: Flagged | None = None,
    *,
    gate_activation: ActivationName = "sigmoid",
    candidate_activation: ActivationName = "tanh",
    cell_activation: ActivationName = "tanh",
    cell_clip: NonNegative = 0.0,
    activation_parameters: tuple[float, ...] = (),
) -> LstmState:
    """Compute one step of ``lstmLayer``, on ``x`` of shape (..., input).

    ``hidden`` and ``cell`` have shape (..., units), and default to zeros.

    >>> ops.lstmLayerCell([1.0], np.zeros((1, 4)), np.zeros((1, 4)), cell=[4]).cell
    array([2.])
    """
    names = gate_activation, candidate_activation, cell_activation
    activations = _bind_activations(names, activation_parameters)
    run_step = _make_cell(recurrent_weights, peephole_weights, cell_clip, activations)
    state = [make_initial_state(part, x.shape[:-1], recurrent_weights) for part in (hidden, cell)]
    return LstmState(*run_step(project_inputs(x, input_weights, bias), *state))


def _make_layer_patterns(layout: str, direction: str, **arguments: Any) -> ShapePatterns:
    prefix = "" if direction in ("forward", "backward") else "2"
    state = f"{prefix} batch units"
    inputs = {
        "x": make_sequence_pattern(layout, "input"),
        **_make_parameter_patterns(prefix),
        "lengths": "batch",
        "initial_hidden": state,
        "initial_cell": state,
    }
    sequence = make_sequence_pattern(layout, "2*units" if direction == "concat" else "units")
    outputs = "time 2 batch units" if direction == "stack" else sequence, state, state
    return ShapePatterns(inputs, _select_outputs(outputs, [arguments[s] for s in _RETURN_SLOTS]))


def _select_outputs[T](outputs: tuple[T, ...], is_returned: Sequence[bool]) -> tuple[T, ...] | T:
    """Return ``outputs`` itself, a tuple of those that are returned, or the only one."""
    selected = tuple(output for output, keep in zip(outputs, is_returned, strict=True) if keep)
    if not selected:
        raise opsrt.ArgumentError(f"one of {', '.join(_RETURN_SLOTS)} needs to be true")
    return outputs if all(is_returned) else selected if len(selected) > 1 else selected[0]


def _draw_layer_values(draw: Any, arguments: dict[str, Any]) -> None:
    _draw_activation_parameters(draw, arguments)
    draw_lengths(draw, arguments, arguments["x"].shape[arguments["layout"].index("T")])


@declare_layer(
    _make_layer_patterns,
    _draw_layer_values,
    check=lambda x, lengths, layout: check_lengths(lengths, x.shape[layout.index("T")]),
    name="lstmLayer",
    aliases=["lstm_layer"],
)
def lstm_layer(
    x: Floats,
    input_weights: LikeX,
    recurrent_weights: LikeX,
    bias: Flagged | None = None,
    lengths: FlaggedLengths | None = None,
    initial_hidden: Flagged | None = None,
    initial_cell: Flagged | None = None,
    peephole_weights: Flagged | None = None,
    *,
    layout: Layout = "TNC",
    direction: Direction = "forward",
    gate_activation: ActivationName = "sigmoid",
    candidate_activation: ActivationName = "tanh",
    cell_activation: ActivationName = "tanh",
    cell_clip: NonNegative = 0.0,
    activation_parameters: tuple[float, ...] = (),
    return_sequence: bool = True,
    return_hidden: bool = True,
    return_cell: bool = True,
) -> LstmOutputs | tuple[Floats, Floats] | Floats:
    """Run an LSTM over a batch of sequences, in one or both directions.

    Args:
        x: Its axes follow ``layout``: T is time, N the batch and C the input features.
        input_weights: Shape (input, 4 * units): the input gate, forget gate, candidate and output
            gate.
        recurrent_weights: Shape (units, 4 * units).
        bias: Shape (4 * units,).
        lengths: The number of steps of each sequence. The other steps output zeros, and an empty
            sequence has a final state of zeros. As in ND4J, ``direction="backward"`` takes the last
            steps of ``x``, and every other direction the first.
        initial_hidden: Shape (batch, units), as has ``initial_cell``. The default is zeros.
        peephole_weights: Shape (3 * units,), for the three gates.
        direction: ``"sum"``, ``"concat"`` and ``"stack"`` run both ways, and then each parameter
            and state has a leading axis of size 2. ``"stack"`` gives (time, 2, batch, units).
        cell_clip: The limit of the cell state's magnitude, or 0 for none.
        activation_parameters: In order, alpha and beta for each ``"affine"`` and ``"scaled_tanh"``,
            and alpha for each ``"leaky_relu"``, ``"thresholded_relu"`` and ``"elu"``.

    Returns the hidden state of every step, in ``layout``, and the final hidden and cell states.
    Each can be left out with its ``return_`` attribute.

    >>> outputs = ops.lstmLayer(np.ones((5, 2, 3)), np.ones((3, 16)), np.ones((4, 16)))
    >>> outputs.sequence.shape, outputs.final_cell.shape
    ((5, 2, 4), (2, 4))
    """
    names = gate_activation, candidate_activation, cell_activation
    activations = _bind_activations(names, activation_parameters)
    x = convert_layout(x, layout, "TNC")
    is_active = get_active_steps(lengths, x.shape[0])
    if is_active is not None and direction == "backward":
        is_active = is_active[::-1]
    x = mask_steps(x, is_active)

    def run_direction(index: Any, reverse: bool) -> LstmOutputs:
        """``index`` selects the direction's part of each parameter."""
        optional = bias, peephole_weights, initial_hidden, initial_cell
        own_bias, peepholes, *state = (None if item is None else item[index] for item in optional)
        weights = recurrent_weights[index]
        (sequence, _), final_state = run_time_loop(
            _make_cell(weights, peepholes, cell_clip, activations),
            project_inputs(x, input_weights[index], own_bias),
            [make_initial_state(part, x.shape[1:2], weights) for part in state],
            is_active,
            reverse,
        )
        has_steps = lengths[:, None] > 0 if lengths is not None else None
        return LstmOutputs(sequence, *(mask_steps(part, has_steps) for part in final_state))

    if direction in ("forward", "backward"):
        sequence, *final_state = run_direction(..., reverse=direction == "backward")
    else:
        sequences, *pairs = zip(run_direction(0, False), run_direction(1, True), strict=True)
        sequence, final_state = _join_directions(sequences, direction), list(map(np.stack, pairs))
    if direction != "stack":
        sequence = convert_layout(sequence, "TNC", layout)
    is_returned = return_sequence, return_hidden, return_cell
    return _select_outputs(LstmOutputs(sequence, *final_state), is_returned)  # type: ignore[return-value]


def _join_directions(sequences: Sequence[Array], direction: str) -> Any:
    if direction == "sum":
        return sequences[0] + sequences[1]
    return np.concatenate(sequences, axis=2) if direction == "concat" else np.stack(sequences, 1)
