"""LSTM cells and layers in the styles of TensorFlow's ``LSTMCell`` and ``LSTMBlockCell``."""

from typing import Annotated, Any, Literal, NamedTuple

import numpy as np

from opsrt import Arg, Array, Between, Floats
from opsrt.ops.nn.declarations import IntegerFlag, LikeX, NonNegative, declare_layer
from opsrt.ops.nn.recurrent.cells import LstmCell, LstmGates, clip_magnitude, split_gates
from opsrt.ops.nn.recurrent.layouts import convert_layout, make_sequence_pattern
from opsrt.ops.nn.recurrent.time_loop import Cell, project_inputs, run_time_loop
from opsrt.ops.nn.shape_patterns import ShapePatterns

type BlockLayout = Annotated[Literal["TNC", "NCT", "NTC"], Arg("i", codes=("TNC", "NCT", "NTC"))]


class LstmState(NamedTuple):
    hidden: Array
    cell: Array


def _make_patterns(
    steps: str, projection: bool, projection_weights: Any = (), **_: Any
) -> ShapePatterns:
    """``steps`` is the pattern of the leading axes of ``x`` and of the outputs."""
    output = "output" if projection and projection_weights is not None else "units"
    inputs = {
        "x": f"{steps} input",
        "cell": "batch units",
        "hidden": f"batch {output}",
        "input_weights": "input 4*units",
        "recurrent_weights": f"{output} 4*units",
        "peephole_weights": "3*units",
        "projection_weights": f"units {output}",
        "bias": "4*units",
    }
    return ShapePatterns(inputs, (f"{steps} {output}", f"{steps} units"))


def _make_projecting_cell(
    recurrent_weights: Array,
    peephole_weights: Array | None,
    projection_weights: Array | None,
    cell_clip: float,
    projection_clip: float,
    forget_bias: float,
) -> Cell:
    peepholes = None if peephole_weights is None else split_gates(peephole_weights, 3)
    inner = LstmCell(recurrent_weights, peepholes, forget_bias=forget_bias, cell_clip=cell_clip)
    if projection_weights is None:
        return inner

    def run_step(projected: Array, hidden: Array, cell: Array) -> tuple[Array, Array]:
        hidden, cell = inner(projected, hidden, cell)
        return clip_magnitude(hidden @ projection_weights, projection_clip), cell

    return run_step


@declare_layer(
    lambda **arguments: _make_patterns("batch", **arguments), name="lstmCell", aliases=["lstm_cell"]
)
def lstm_cell(
    x: Floats,
    hidden: LikeX,
    cell: LikeX,
    input_weights: LikeX,
    recurrent_weights: LikeX,
    peephole_weights: LikeX | None = None,
    projection_weights: LikeX | None = None,
    bias: LikeX | None = None,
    *,
    peephole: IntegerFlag = True,
    projection: IntegerFlag = True,
    cell_clip: NonNegative = 0.0,
    projection_clip: NonNegative = 0.0,
    forget_bias: float = 0.0,
) -> LstmState:
    """Compute one LSTM step, with optional peepholes and an optional projection of its output.

    Args:
        x: Shape (batch, input).
        hidden: Shape (batch, output). Without a projection, ``output`` equals ``units``.
        cell: Shape (batch, units).
        input_weights: Shape (input, 4 * units): the input gate, forget gate, candidate and output
            gate.
        recurrent_weights: Shape (output, 4 * units).
        peephole_weights: Shape (3 * units,), for the three gates. ``peephole=False`` ignores them.
        projection_weights: Shape (units, output). ``projection=False`` ignores them.
        bias: Shape (4 * units,). ``forget_bias`` is added to that of the forget gate.
        cell_clip: The limit of the cell state's magnitude, or 0 for none.
        projection_clip: The same for the projected output.

    >>> ops.lstmCell([[1.0]], [[0]], [[4]], np.zeros((1, 4)), np.zeros((1, 4))).cell
    array([[2.]])
    """
    run_step = _make_projecting_cell(
        recurrent_weights,
        peephole_weights if peephole else None,
        projection_weights if projection else None,
        cell_clip,
        projection_clip,
        forget_bias,
    )
    return LstmState(*run_step(project_inputs(x, input_weights, bias), hidden, cell))


@declare_layer(lambda **arguments: _make_patterns("time batch", **arguments))
def lstm(
    x: Floats,
    hidden: LikeX,
    cell: LikeX,
    input_weights: LikeX,
    recurrent_weights: LikeX,
    peephole_weights: LikeX | None = None,
    projection_weights: LikeX | None = None,
    bias: LikeX | None = None,
    *,
    peephole: IntegerFlag = True,
    projection: IntegerFlag = True,
    cell_clip: NonNegative = 0.0,
    projection_clip: NonNegative = 0.0,
    forget_bias: float = 0.0,
) -> LstmState:
    """Run ``lstmCell`` over ``x`` of shape (time, batch, input), and return every step's state.

    ``lstmLayer`` has sequence lengths, both directions and other activation functions.

    >>> ops.lstm(np.ones((2, 1, 1)), [[0]], [[4]], np.zeros((1, 4)), np.zeros((1, 4))).cell
    array([[[2.]], [[1.]]])
    """
    run_step = _make_projecting_cell(
        recurrent_weights,
        peephole_weights if peephole else None,
        projection_weights if projection else None,
        cell_clip,
        projection_clip,
        forget_bias,
    )
    sequences, _ = run_time_loop(run_step, project_inputs(x, input_weights, bias), [hidden, cell])
    return LstmState(*sequences)


def _make_block_patterns(layout: str = "NC", **_: Any) -> ShapePatterns:
    inputs = {
        "x": make_sequence_pattern(layout, "input"),
        "cell": "batch units",
        "hidden": "batch units",
        "weights": "input+units 4*units",
        **dict.fromkeys(["input_peephole", "forget_peephole", "output_peephole"], "units"),
        "bias": "4*units",
    }
    return ShapePatterns(inputs, (make_sequence_pattern(layout, "units"),) * len(LstmGates._fields))


@declare_layer(_make_block_patterns, name="lstmBlockCell", aliases=["lstm_block_cell"])
def lstm_block_cell(
    x: Floats,
    cell: LikeX,
    hidden: LikeX,
    weights: LikeX,
    input_peephole: LikeX,
    forget_peephole: LikeX,
    output_peephole: LikeX,
    bias: LikeX,
    *,
    peephole: IntegerFlag = False,
    forget_bias: float = 1.0,
    cell_clip: NonNegative = 0.0,
) -> LstmGates:
    """Compute one LSTM step and return all its gates, as TensorFlow's ``LSTMBlockCell`` does.

    Args:
        x: Shape (batch, input).
        cell: Shape (batch, units), as are ``hidden`` and each output.
        weights: Shape (input + units, 4 * units): the input gate, candidate, forget gate and output
            gate.
        input_peephole: Shape (units,), as are the other two. They are used only if ``peephole``.
        bias: Shape (4 * units,). ``forget_bias`` is added to that of the forget gate.
        cell_clip: The limit of the cell state's magnitude, or 0 for none.

    >>> parameters = np.zeros((2, 4)), [0], [0], [0], np.zeros(4)
    >>> ops.lstmBlockCell([[1.0]], [[4]], [[0]], *parameters, forget_bias=0).cell
    array([[2.]])
    """
    peepholes = [input_peephole, forget_peephole, output_peephole] if peephole else None
    block = LstmCell(weights[x.shape[1] :], peepholes, "icfo", forget_bias, cell_clip)
    return block.compute_gates(project_inputs(x, weights[: x.shape[1]], bias), hidden, cell)


@declare_layer(_make_block_patterns, name="lstmBlock", aliases=["lstm_block"])
def lstm_block(
    max_length: Annotated[int, Between(0)],
    x: Floats,
    cell: LikeX,
    hidden: LikeX,
    weights: LikeX,
    input_peephole: LikeX,
    forget_peephole: LikeX,
    output_peephole: LikeX,
    bias: LikeX,
    *,
    peephole: IntegerFlag = False,
    layout: BlockLayout = "TNC",
    forget_bias: float = 1.0,
    cell_clip: NonNegative = 0.0,
) -> LstmGates:
    """Run ``lstmBlockCell`` over a sequence, and return the gates of every step.

    ``layout`` orders the axes of ``x`` and of the outputs: T is time, N the batch and C the
    features. Steps from ``max_length`` on are zeros, as in TensorFlow; ND4J ignores that input.

    >>> parameters = np.zeros((2, 4)), [0], [0], [0], np.zeros(4)
    >>> ops.lstmBlock(2, np.ones((3, 1, 1)), [[4]], [[0]], *parameters, forget_bias=0).cell
    array([[[2.]], [[1.]], [[0.]]])
    """
    x = convert_layout(x, layout, "TNC")
    step_count, _, input_size = x.shape
    peepholes = [input_peephole, forget_peephole, output_peephole] if peephole else None
    block = LstmCell(weights[input_size:], peepholes, "icfo", forget_bias, cell_clip)

    def run_step(projected: Array, *state: Array) -> LstmGates:
        previous = LstmGates(*state)
        return block.compute_gates(projected, previous.hidden, previous.cell)

    # A step reads only the cell and hidden states. The other fields supply a shape.
    state = LstmGates._make([cell] * len(LstmGates._fields))._replace(hidden=hidden)
    projected = project_inputs(x[:max_length], weights[:input_size], bias)
    sequences, _ = run_time_loop(run_step, projected, state)
    padding = [(0, max(step_count - max_length, 0)), (0, 0), (0, 0)]
    return LstmGates._make(convert_layout(np.pad(y, padding), "TNC", layout) for y in sequences)
