"""The importer's interface to the tracer. No other importer module uses the tracer's internals.

A *value* is either a NumPy array, which is a constant, or a traced value.
"""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

from opsrt.core.inlining import OpCallee
from opsrt.core.spec import Spec
from opsrt.engine.primitives import INPUT, OUTPUT
from opsrt.engine.tracing.tracer import is_tracer, wrap_node
from opsrt.graph.nodes import run_or_defer as run_or_defer
from opsrt.graph.tracing import Graph, GraphRecorder


class Producer(NamedTuple):
    """The op call that computed a traced value."""

    op_name: str
    inputs: list[Any]  # constants are arrays
    attributes: Mapping[str, Any]
    apply: Callable[..., list[Any]]  # repeats the call on other inputs


def is_traced(value: Any) -> bool:
    return is_tracer(value)


def get_spec(value: Any) -> Spec:
    """Return the dtype and the static shape of ``value``, with ``None`` for what is unknown."""
    return Spec.from_array(value)


def get_producer(value: Any) -> Producer | None:
    """Return the op call that computed ``value``, or ``None`` if no op did."""
    if (
        not is_tracer(value)
        or not value.trace.keeps_calls
        or value.get_node().primitive is not OUTPUT
    ):
        return None
    trace, (call,) = value.trace, value.get_node().operands
    callee = call.params.callee
    if not isinstance(callee, OpCallee):
        return None
    inputs = [
        trace.values[node.params.slot]
        if node.primitive is INPUT and not node.is_variable
        else wrap_node(trace, node)
        for node in call.operands
    ]
    return Producer(
        callee.name, inputs, callee.arguments.values, lambda *xs: list(callee.record(xs))
    )


class GraphTrace:
    """The recording of one graph.

    Attributes:
        inputs: The traced value of each name in ``input_specs``.
    """

    def __init__(self, input_specs: Mapping[str, Spec]) -> None:
        self._recorder = GraphRecorder(list(input_specs.values()))
        self._recorder.trace.shares_constants = True
        self.inputs: dict[str, Any] = dict(zip(input_specs, self._recorder.inputs, strict=True))

    def set_source_location(self, location: str) -> None:
        """Set the location that errors report for the steps recorded from now on."""
        self._recorder.trace.fixed_location = location

    def build_graph(self, outputs: Sequence[Any], output_names: Sequence[str]) -> Graph:
        """Return the graph of ``outputs``. It returns a tuple unless there is only one."""
        result = outputs[0] if len(outputs) == 1 else tuple(outputs)
        return self._recorder.build_graph(result, list(self.inputs), output_names)
