"""Elman networks with tanh, in one or both directions."""

from typing import Annotated, Any, NamedTuple

import numpy as np

from opsrt import Array, Floats, Rank, Skipped
from opsrt.ops.nn.declarations import IntegerFlag, LikeX, declare_layer
from opsrt.ops.nn.recurrent.cells import RnnCell, split_gates
from opsrt.ops.nn.recurrent.time_loop import (
    Lengths,
    check_lengths,
    draw_lengths,
    get_active_steps,
    make_initial_state,
    mask_steps,
    run_time_loop,
)
from opsrt.ops.nn.shape_patterns import ShapePatterns

type InitialState = Annotated[LikeX, Rank(2, 2)]
type PairedInitialState = Annotated[LikeX, Skipped(8)]


class RnnOutputs(NamedTuple):
    sequence: Array
    final_hidden: Array


class BidirectionalSequences(NamedTuple):
    forward_sequence: Array
    backward_sequence: Array
    forward_final_hidden: Array
    backward_final_hidden: Array


class JoinedSequence(NamedTuple):
    sequence: Array
    forward_final_hidden: Array
    backward_final_hidden: Array


def _run_rnn(
    x: Array,
    parameters: tuple[Array, Array, Array],
    hidden: Array | None,
    lengths: Array | None,
    time_major: bool,
    reverse: bool = False,
) -> RnnOutputs:
    """Run one direction. ``parameters`` are the input weights, recurrent weights and bias."""
    input_weights, recurrent_weights, bias = parameters
    time_axis = 0 if time_major else 1
    x = x.swapaxes(0, time_axis)
    is_active = get_active_steps(lengths, x.shape[0])
    projected = mask_steps(x, is_active) @ input_weights + np.add(*split_gates(bias, 2))
    state = [make_initial_state(hidden, x.shape[1:2], recurrent_weights)]
    cell = RnnCell(recurrent_weights)
    (sequence,), (final_hidden,) = run_time_loop(cell, projected, state, is_active, reverse)
    return RnnOutputs(sequence.swapaxes(0, time_axis), final_hidden)


def _make_parameter_patterns(prefix: str) -> dict[str, str]:
    units = f"{prefix}units"
    return {
        f"{prefix}input_weights": f"input {units}",
        f"{prefix}recurrent_weights": f"{units} {units}",
        f"{prefix}bias": f"2*{units}",
        f"{prefix}initial_hidden": f"batch {units}",
    }


def _make_patterns(time_major: bool = True, **_: Any) -> ShapePatterns:
    steps = "time batch" if time_major else "batch time"
    inputs = {"x": f"{steps} input", **_make_parameter_patterns(""), "lengths": "batch"}
    return ShapePatterns(inputs, (f"{steps} units", "batch units"))


def _make_bidirectional_patterns(time_major: bool, **_: Any) -> ShapePatterns:
    steps = "time batch" if time_major else "batch time"
    parameters = _make_parameter_patterns("forward_") | _make_parameter_patterns("backward_")
    sequences = f"{steps} forward_units", f"{steps} backward_units"
    return ShapePatterns(
        {"x": f"{steps} input", **parameters, "lengths": "batch"},
        (*sequences, "batch forward_units", "batch backward_units"),
    )


_JOINED_PATTERNS = _make_bidirectional_patterns(time_major=True)._replace(
    outputs=(
        "time batch forward_units+backward_units",
        "batch forward_units",
        "batch backward_units",
    )
)


def _check_lengths(x: Array, lengths: Array | None, time_major: bool = True) -> None:
    check_lengths(lengths, x.shape[0 if time_major else 1])


def _draw_lengths(draw: Any, arguments: dict[str, Any]) -> None:
    draw_lengths(draw, arguments, arguments["x"].shape[0 if arguments.get("time_major", 1) else 1])


@declare_layer(_make_patterns, _draw_lengths, check=_check_lengths)
def dynamic_rnn(
    x: Floats,
    input_weights: LikeX,
    recurrent_weights: LikeX,
    bias: LikeX,
    initial_hidden: InitialState | None = None,
    lengths: Lengths | None = None,
    *,
    time_major: IntegerFlag = False,
) -> RnnOutputs:
    """Compute ``hidden = tanh(x[t] @ input_weights + hidden @ recurrent_weights + bias)`` in turn.

    Args:
        x: Shape (batch, time, input), or (time, batch, input) if ``time_major``.
        input_weights: Shape (input, units).
        recurrent_weights: Shape (units, units).
        bias: Shape (2 * units,). Its two halves are added together.
        initial_hidden: Shape (batch, units). The default is zeros.
        lengths: The number of steps of each sequence. Later steps output zeros and keep the state.

    Returns the hidden state at each step, in the layout of ``x``, and the final one.

    >>> ops.dynamic_rnn(np.ones((1, 3, 1)), [[1]], [[1]], [0, 0], lengths=[2]).sequence.round(3)
    array([[[0.762], [0.943], [0.   ]]])
    """
    parameters = input_weights, recurrent_weights, bias
    return _run_rnn(x, parameters, initial_hidden, lengths, time_major)


@declare_layer(_make_patterns, _draw_lengths, check=_check_lengths)
def static_rnn(
    x: Floats,
    input_weights: LikeX,
    recurrent_weights: LikeX,
    bias: LikeX,
    initial_hidden: InitialState | None = None,
    lengths: Lengths | None = None,
) -> RnnOutputs:
    """Run ``dynamic_rnn`` on ``x`` of shape (time, batch, input).

    >>> ops.static_rnn(np.ones((2, 1, 1)), [[1]], [[1]], [0, 0]).final_hidden.round(3)
    array([[0.943]])
    """
    parameters = input_weights, recurrent_weights, bias
    return _run_rnn(x, parameters, initial_hidden, lengths, time_major=True)


@declare_layer(_make_bidirectional_patterns, _draw_lengths, check=_check_lengths)
def dynamic_bidirectional_rnn(
    x: Floats,
    forward_input_weights: LikeX,
    forward_recurrent_weights: LikeX,
    forward_bias: LikeX,
    backward_input_weights: LikeX,
    backward_recurrent_weights: LikeX,
    backward_bias: LikeX,
    forward_initial_hidden: PairedInitialState | None = None,
    backward_initial_hidden: PairedInitialState | None = None,
    lengths: Lengths | None = None,
    *,
    time_major: IntegerFlag = False,
) -> BidirectionalSequences:
    """Run one ``dynamic_rnn`` forwards, and another backwards from the end of each sequence.

    The two may have different numbers of units. Both sequences are in the time order of ``x``.

    >>> cell = [[1]], [[1]], [0, 0]
    >>> ops.dynamic_bidirectional_rnn(np.ones((1, 2, 1)), *cell, *cell).backward_sequence.round(3)
    array([[[0.943], [0.762]]])
    """
    parameters = forward_input_weights, forward_recurrent_weights, forward_bias
    forward = _run_rnn(x, parameters, forward_initial_hidden, lengths, time_major)
    parameters = backward_input_weights, backward_recurrent_weights, backward_bias
    backward = _run_rnn(x, parameters, backward_initial_hidden, lengths, time_major, reverse=True)
    return BidirectionalSequences(
        forward.sequence, backward.sequence, forward.final_hidden, backward.final_hidden
    )


@declare_layer(_JOINED_PATTERNS, _draw_lengths, check=_check_lengths)
def static_bidirectional_rnn(
    x: Floats,
    forward_input_weights: LikeX,
    forward_recurrent_weights: LikeX,
    forward_bias: LikeX,
    backward_input_weights: LikeX,
    backward_recurrent_weights: LikeX,
    backward_bias: LikeX,
    forward_initial_hidden: PairedInitialState | None = None,
    backward_initial_hidden: PairedInitialState | None = None,
    lengths: Lengths | None = None,
) -> JoinedSequence:
    """Run ``dynamic_bidirectional_rnn`` on (time, batch, input), and concatenate the sequences.

    >>> cell = [[1]], [[1]], [0, 0]
    >>> ops.static_bidirectional_rnn(np.ones((2, 1, 1)), *cell, *cell).sequence.round(3)
    array([[[0.762, 0.943]], [[0.943, 0.762]]])
    """
    parameters = forward_input_weights, forward_recurrent_weights, forward_bias
    forward = _run_rnn(x, parameters, forward_initial_hidden, lengths, time_major=True)
    parameters = backward_input_weights, backward_recurrent_weights, backward_bias
    backward = _run_rnn(x, parameters, backward_initial_hidden, lengths, True, reverse=True)
    sequence = np.concatenate([forward.sequence, backward.sequence], axis=-1)
    return JoinedSequence(sequence, forward.final_hidden, backward.final_hidden)
