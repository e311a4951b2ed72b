"""The loop over time steps that every recurrent layer uses, and sequence lengths."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from opsrt import ArgumentError, Array, Float32, Float64, Int32, Int64

# ND4J also passes whole numbers as floats.
type Lengths = Int32 | Int64 | Float32 | Float64

# Maps the input of one step, then each array of the state, to the arrays of the next state.
type Cell = Callable[..., Sequence[Array]]


def run_time_loop(
    cell: Cell,
    inputs: Array,
    initial_state: Sequence[Array],
    is_active: Array | None = None,
    reverse: bool = False,
) -> tuple[list[Array], list[Array]]:
    """Apply ``cell`` along axis 0 of ``inputs``, which has shape (time, batch, ...).

    Args:
        initial_state: Arrays of shape (batch, size).
        is_active: Shape (time, batch, 1). An inactive step keeps the state, and records zeros.
        reverse: Run from the last step to the first.

    Returns:
        For each array of the state, its values at every step; and the final state.
    """
    step_count, direction = inputs.shape[0], -1 if reverse else 1
    state, history = list(initial_state), []
    for step in range(step_count)[::direction]:
        updated = cell(inputs[step], *state)
        if is_active is not None:
            pairs = zip(updated, state, strict=True)
            updated = [np.where(is_active[step], new, old) for new, old in pairs]
        state = list(updated)
        history.append(state)
    # With no steps, the initial state supplies the shapes of the empty sequences.
    columns = zip(*history[::direction] or [state], strict=True)
    return [mask_steps(np.stack(column)[:step_count], is_active) for column in columns], state


def project_inputs(x: Array, weights: Array, bias: Array | None) -> Any:
    """Return the part of the gates that does not depend on the state, for all the steps at once."""
    return x @ weights if bias is None else x @ weights + bias


def get_active_steps(lengths: Array | None, step_count: int) -> Any:
    """Return ``is_active`` for sequences that have ``lengths``, or ``None`` without them."""
    if lengths is None:
        return None
    return np.arange(step_count)[:, None, None] < lengths.astype(np.int64)[:, None]


def mask_steps(sequence: Array, is_active: Array | None) -> Any:
    """Zero the inactive steps. Applied to an input, this keeps NaN padding out of the gradients."""
    return sequence if is_active is None else np.where(is_active, sequence, 0)


def make_initial_state(state: Array | None, batch_shape: Sequence[int], weights: Array) -> Array:
    """Return ``state``, or zeros that suit the recurrent ``weights`` of shape (units, ...)."""
    return np.zeros((*batch_shape, weights.shape[0]), weights.dtype) if state is None else state


def check_lengths(lengths: Array | None, step_count: int, name: str = "lengths") -> None:
    """Raise unless each of ``lengths`` is a whole number from 0 to ``step_count``."""
    if lengths is None:
        return
    values = lengths.astype(np.float64)
    is_valid = (values >= 0) & (values <= step_count) & (values == np.floor(values))
    if not is_valid.all():
        raise ArgumentError(
            f"{name!r} needs whole numbers from 0 to the number of time steps, {step_count}, "
            f"got {lengths[~is_valid][0]}"
        )


def draw_lengths(draw: Any, arguments: dict[str, Any], step_count: int) -> None:
    """Replace the drawn ``arguments["lengths"]``, if any, with valid ones."""
    if (lengths := arguments["lengths"]) is not None:
        valid = draw.array("lengths", lengths.shape, low=0, high=step_count, dtype=np.int64)
        arguments["lengths"] = valid.astype(lengths.dtype)
