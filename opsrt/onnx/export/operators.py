"""``emit_node``: an ONNX operator as a step of a traced function."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from opsrt.core.dtypes import as_dtype
from opsrt.core.spec import to_symbolic_shape
from opsrt.engine.ir.dims import broadcast_shapes
from opsrt.engine.ir.node import ModelBuilder, ValueName
from opsrt.engine.primitives.call import Callee
from opsrt.engine.tracing.trace import current_trace
from opsrt.engine.tracing.tracer import as_tracer, wrap_node
from opsrt.errors import TraceError


class OperatorCallee(Callee):
    """An ONNX operator with its attributes. ``is_present`` is false for each omitted input."""

    def __init__(self, op_type: str, is_present: list[bool], attributes: dict[str, Any]) -> None:
        self.name, self._is_present, self._attributes = op_type, is_present, attributes

    def export(self, builder: ModelBuilder, input_names: Sequence[str], specs: Any) -> ValueName:
        names = iter(input_names)
        inputs = [next(names) if is_present else "" for is_present in self._is_present]
        return builder.add_operator(self.name, inputs, specs, self._attributes)


def emit_node(
    op_type: str, /, *inputs: Any, outputs: Sequence[tuple[Any, Any]] = (), **attributes: Any
) -> Any:
    """Apply the standard ONNX operator ``op_type`` inside a mapping of ``register_export``.

    ``inputs`` are traced arrays, NumPy arrays, or ``None`` for an omitted input. ``outputs`` has
    the ``(shape, dtype)`` of each output, with ``None`` for an unknown size. By default there
    is one, like the first input. Several outputs are returned as a tuple.
    """
    trace = current_trace.get()
    if trace is None or trace.call_hook is None:
        raise TraceError("emit_node can only be called by a mapping, during export_graph")
    nodes = [as_tracer(value).get_node() for value in inputs if value is not None]
    if not nodes:
        raise TraceError(f"emit_node needs an input for {op_type}")
    specs = [(to_symbolic_shape(tuple(shape)), as_dtype(dtype)) for shape, dtype in outputs]
    callee = OperatorCallee(op_type, [value is not None for value in inputs], attributes)
    results = trace.bind_call(callee, nodes, specs or [(nodes[0].shape, nodes[0].dtype)])
    tracers = tuple(wrap_node(trace, node) for node in results)
    return tracers if len(tracers) > 1 else tracers[0]


def emit_binary_node(op_type: str, left: Any, right: Any, **attributes: Any) -> Any:
    """Apply an operator to two arrays of one dtype, which broadcast."""
    shape = broadcast_shapes(left.shape, right.shape)
    return emit_node(op_type, left, right, outputs=[(shape, left.dtype)], **attributes)


def stack_sizes(sizes: Sequence[Any]) -> Any:
    """Return integers and unknown sizes as an int64 vector."""
    return np.stack([np.add(np.int64(0), size) for size in sizes])
