"""``If`` and ``Scan``, the operators that run a subgraph.

Each function takes ``run_subgraph(attribute_name, inputs)``, which returns the outputs of the
subgraph in that attribute of the node.
"""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from opsrt import ops
from opsrt.core.spec import Spec
from opsrt.errors import FormatError, OpError, ShapeError, TraceError
from opsrt.formats.importer.static_values import require_array, require_axis_size, require_shape
from opsrt.formats.importer.tracing import get_spec, is_traced

type SubgraphRunner = Callable[[str, Sequence[Any]], list[Any]]

_MAX_UNROLLED_ITERATIONS = 16


def run_if(run_subgraph: SubgraphRunner, condition: Any) -> list[Any]:
    return run_subgraph("then_branch" if require_array(condition).item() else "else_branch", ())


def infer_if_specs(run_subgraph: SubgraphRunner, output_count: int) -> list[Spec]:
    """Trace both branches of an ``If`` node, and merge the specs of their outputs."""
    branch_specs, errors = [], []
    for attribute_name in "then_branch", "else_branch":
        try:
            branch_specs.append(list(map(get_spec, run_subgraph(attribute_name, ()))))
        except FormatError:
            raise
        except (OpError, LookupError, ValueError) as error:
            errors.append(error)  # the condition may exclude this branch for these shapes
    if not branch_specs or any(len(specs) != output_count for specs in branch_specs):
        reason = errors[0] if errors else f"it must have {output_count} output(s)"
        raise FormatError(f"If: a branch is invalid: {reason}")
    return [_merge_specs(specs) for specs in zip(*branch_specs, strict=True)]


def _merge_specs(specs: Sequence[Spec]) -> Spec:
    """Return the most specific spec that admits all ``specs``, which must have one dtype."""
    if len({spec.dtype for spec in specs}) > 1:
        raise FormatError(f"If: the branches must return the same dtypes, got {specs}")
    shapes = [spec.shape for spec in specs if spec.shape is not None]
    if len(shapes) < len(specs) or len(set(map(len, shapes))) > 1:
        return Spec(None, specs[0].dtype)
    sizes = [column[0] if len(set(column)) == 1 else None for column in zip(*shapes, strict=True)]
    return Spec(sizes, specs[0].dtype)


def run_scan(
    run_subgraph: SubgraphRunner,
    *inputs: Any,
    has_traced_captures: bool,
    num_scan_inputs: int,
    scan_input_axes: Sequence[int] = (),
    scan_input_directions: Sequence[int] = (),
    scan_output_axes: Sequence[int] = (),
    scan_output_directions: Sequence[int] = (),
) -> list[Any]:
    """Return the final states, followed by the stacked outputs of all iterations.

    ``inputs`` are the initial states followed by the scanned sequences. A short scan is unrolled
    into the trace, and a longer one is deferred until its inputs are arrays.
    """
    state_count = len(inputs) - num_scan_inputs
    states, sequences = list(inputs[:state_count]), list(inputs[state_count:])
    for index, axis in enumerate(scan_input_axes):
        sequences[index] = np.moveaxis(sequences[index], axis, 0)
    for index in np.flatnonzero(scan_input_directions).tolist():
        sequences[index] = sequences[index][::-1]
    lengths = {require_axis_size(sequence, 0) for sequence in sequences}
    if len(lengths) != 1:
        raise ShapeError(f"the scanned inputs must have one length, got {sorted(lengths)}")
    (length,) = lengths
    if length > _MAX_UNROLLED_ITERATIONS and (has_traced_captures or any(map(is_traced, inputs))):
        raise TraceError(f"a scan of {length} iterations is not unrolled")
    iterations = []
    for index in range(length):
        results = run_subgraph("body", [*states, *(item[index, ...] for item in sequences)])
        states = results[:state_count]
        iterations.append(results[state_count:])
    if length:
        outputs = [ops.stack(*elements, axis=0) for elements in zip(*iterations, strict=True)]
    else:  # run the body once on zeros, for the shapes and dtypes of its outputs
        zeros = [np.zeros(require_shape(item)[1:], item.dtype) for item in sequences]
        elements = run_subgraph("body", [*states, *zeros])[state_count:]
        outputs = [np.empty((0, *require_shape(item)), item.dtype) for item in elements]
    for index in np.flatnonzero(scan_output_directions).tolist():
        outputs[index] = outputs[index][::-1]
    for index, axis in enumerate(scan_output_axes):
        outputs[index] = np.moveaxis(outputs[index], 0, axis)
    return [*states, *outputs]
