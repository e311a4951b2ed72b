"""``RNN``, ``GRU`` and ``LSTM``, on the cells and the time loop of the recurrent ops."""

from collections.abc import Callable, Sequence
from typing import Any, Literal

import numpy as np

from opsrt import ops
from opsrt.errors import FormatError, ShapeError
from opsrt.formats.importer.adapter_utils import cast, widen_half
from opsrt.formats.importer.static_values import require_array, require_shape
from opsrt.onnx.adapters.table import register
from opsrt.ops.nn.recurrent import cells, time_loop

_ACTIVATIONS = {name.replace("_", ""): item for name, item in cells.ACTIVATIONS.items()} | {
    "hardsigmoid": cells.Activation(
        lambda x, alpha, beta: ops.hardsigmoid(x, alpha=alpha, beta=beta), (0.2, 0.5)
    )
}


def _parse_activations(
    names: Sequence[str], alphas: Sequence[float], betas: Sequence[float]
) -> list[cells.ActivationFunction]:
    """Return the functions ``names``. Each takes the next alpha and beta, if it has them."""
    functions, remaining = [], (iter(alphas), iter(betas))
    for name in names:
        if (activation := _ACTIVATIONS.get(name.lower())) is None:
            raise FormatError(f"the activation {name!r} is not supported")
        functions.append(activation.bind(list(map(next, remaining, activation.defaults))))
    return functions


def _clip_input(function: cells.ActivationFunction, limit: float) -> cells.ActivationFunction:
    return lambda x: function(cells.clip_magnitude(x, limit))


def _reorder_gru_gates(values: Any) -> Any:
    """Swap ONNX's update and reset gates along the last axis, into the order of ``GruCell``."""
    update, reset, candidate = cells.split_gates(values, 3)
    return np.concatenate([reset, update, candidate], axis=-1)


def _run_layer(
    prepare_direction: Callable[..., tuple[time_loop.Cell, Any, Any]],
    x: Any,
    parameters: tuple[Any, Any, Any],
    lengths: Any,
    initial_state: Sequence[Any],
    direction: str,
    layout: int,
    hidden_size: int | None,
) -> list[Any]:
    """Return the sequence of hidden states, and then each array of the final state.

    Args:
        prepare_direction: Takes the index of a direction, its transposed input and recurrent
            weights, and its two biases. Returns the cell, the input weights and the bias to apply.
        parameters: The inputs W, R and B.
    """
    weights, recurrent_weights, biases = parameters
    direction_count, gate_size, units = require_shape(recurrent_weights)
    if direction_count != 1 + (direction == "bidirectional") or hidden_size not in (None, units):
        raise ShapeError(
            f"R has shape {recurrent_weights.shape}, which does not match "
            f"direction={direction!r} and hidden_size={hidden_size}"
        )
    dtype, x = x.dtype, widen_half(x).swapaxes(0, layout)
    step_count, batch_size, _ = require_shape(x)
    lengths = None if lengths is None else require_array(lengths)
    time_loop.check_lengths(lengths, step_count, "sequence_lens")
    is_active = time_loop.get_active_steps(lengths, step_count)
    has_steps = None if lengths is None else lengths[:, None] > 0
    results = []
    for index in range(direction_count):
        recurrent = widen_half(recurrent_weights)[index].T
        bias = np.zeros(2 * gate_size, x.dtype) if biases is None else widen_half(biases)[index]
        cell, *projection = prepare_direction(
            index, widen_half(weights)[index].T, recurrent, *cells.split_gates(bias, 2)
        )
        given = [None if s is None else widen_half(s).swapaxes(0, layout) for s in initial_state]
        state = [
            time_loop.make_initial_state(None if s is None else s[index], [batch_size], recurrent)
            for s in given
        ]
        projected = time_loop.project_inputs(time_loop.mask_steps(x, is_active), *projection)
        reverse = direction == "reverse" or index == 1
        sequences, state = time_loop.run_time_loop(cell, projected, state, is_active, reverse)
        results.append([sequences[0], *(time_loop.mask_steps(part, has_steps) for part in state)])
    sequences, *final_parts = zip(*results, strict=True)
    sequence = np.stack([part.swapaxes(0, layout) for part in sequences], axis=1 + layout)
    outputs = sequence, *(np.stack(parts, axis=layout) for parts in final_parts)
    return [cast(output, dtype) for output in outputs]


@register("RNN", since=7, op="dynamic_rnn")
def _convert_rnn(
    x: Any,
    w: Any,
    r: Any,
    b: Any = None,
    lengths: Any = None,
    initial_hidden: Any = None,
    *,
    activations: Sequence[str] = ("Tanh",) * 2,
    activation_alpha: Sequence[float] = (),
    activation_beta: Sequence[float] = (),
    clip: float = 0.0,
    direction: Literal["forward", "reverse", "bidirectional"] = "forward",
    hidden_size: int | None = None,
    layout: Literal[0, 1] = 0,
) -> Any:
    functions = _parse_activations(activations, activation_alpha, activation_beta)

    def prepare_direction(index: int, weights: Any, recurrent: Any, *biases: Any) -> Any:
        cell = cells.RnnCell(recurrent, _clip_input(functions[index], clip))
        return cell, weights, biases[0] + biases[1]

    return _run_layer(
        prepare_direction, x, (w, r, b), lengths, [initial_hidden], direction, layout, hidden_size
    )


@register("GRU", since=7, op="gru")
def _convert_gru(
    x: Any,
    w: Any,
    r: Any,
    b: Any = None,
    lengths: Any = None,
    initial_hidden: Any = None,
    *,
    activations: Sequence[str] = ("Sigmoid", "Tanh") * 2,
    activation_alpha: Sequence[float] = (),
    activation_beta: Sequence[float] = (),
    clip: float = 0.0,
    direction: Literal["forward", "reverse", "bidirectional"] = "forward",
    hidden_size: int | None = None,
    layout: Literal[0, 1] = 0,
    linear_before_reset: int = 0,
) -> Any:
    functions = _parse_activations(activations, activation_alpha, activation_beta)

    def prepare_direction(index: int, *parameters: Any) -> Any:
        weights, recurrent, bias, recurrent_bias = map(_reorder_gru_gates, parameters)
        boundary = 2 * recurrent.shape[0]
        clipped = [_clip_input(function, clip) for function in functions[2 * index :][:2]]
        product_bias = recurrent_bias[boundary:]
        cell = cells.GruCell(recurrent, bool(linear_before_reset), product_bias, clipped)
        gate_bias = bias[:boundary] + recurrent_bias[:boundary]
        return cell, weights, np.concatenate([gate_bias, bias[boundary:]])

    return _run_layer(
        prepare_direction, x, (w, r, b), lengths, [initial_hidden], direction, layout, hidden_size
    )


@register("LSTM", since=7, op="lstmLayer")
def _convert_lstm(
    x: Any,
    w: Any,
    r: Any,
    b: Any = None,
    lengths: Any = None,
    initial_hidden: Any = None,
    initial_cell: Any = None,
    peepholes: Any = None,
    *,
    activations: Sequence[str] = ("Sigmoid", "Tanh", "Tanh") * 2,
    activation_alpha: Sequence[float] = (),
    activation_beta: Sequence[float] = (),
    clip: float = 0.0,
    direction: Literal["forward", "reverse", "bidirectional"] = "forward",
    hidden_size: int | None = None,
    input_forget: int = 0,
    layout: Literal[0, 1] = 0,
) -> Any:
    """As in ONNX Runtime, ``clip`` limits the sums of the gates but not the cell state."""
    functions = _parse_activations(activations, activation_alpha, activation_beta)

    def prepare_direction(index: int, weights: Any, recurrent: Any, *biases: Any) -> Any:
        gate, candidate, output = functions[3 * index :][:3]
        reordered = None
        if peepholes is not None:
            parts = cells.split_gates(widen_half(peepholes)[index], 3)
            reordered = [parts["iof".index(name)] for name in "ifo"]
        cell = cells.LstmCell(
            recurrent,
            reordered,
            gate_order="iofc",
            activations=[_clip_input(gate, clip), _clip_input(candidate, clip), output],
            couples_gates=bool(input_forget),
        )
        return cell, weights, biases[0] + biases[1]

    state = initial_hidden, initial_cell
    return _run_layer(
        prepare_direction, x, (w, r, b), lengths, state, direction, layout, hidden_size
    )
