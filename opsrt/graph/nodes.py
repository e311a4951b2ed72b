"""A traced graph as a list of nodes: replaying it in a trace, and storing it as plain data."""

import sys
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from opsrt.core.conversion import as_array
from opsrt.core.inlining import CheckCallee, OpCallee
from opsrt.core.slots import Arguments
from opsrt.core.spec import Spec, to_symbolic_shape
from opsrt.engine.ir.dims import Dim, Factor, SymbolicFloat, is_static, substitute_sizes
from opsrt.engine.ir.indices import Index
from opsrt.engine.ir.node import Node, sort_topologically
from opsrt.engine.primitives import CALL, INPUT, OUTPUT, PRIMITIVES
from opsrt.engine.primitives.call import Callee, CallParams
from opsrt.engine.primitives.elementwise import ElementwiseParams
from opsrt.engine.primitives.fold import FoldParams
from opsrt.engine.primitives.pad import PadParams
from opsrt.engine.primitives.sources import InputParams
from opsrt.engine.primitives.view import ViewParams
from opsrt.engine.tracing.numpy_rules.indexing import BOUNDS_CHECK
from opsrt.engine.tracing.numpy_rules.reductions import ALL_NAN_CHECK
from opsrt.engine.tracing.numpy_rules.shapes import DEFERRED_SQUEEZE
from opsrt.engine.tracing.recording import activate_trace
from opsrt.engine.tracing.trace import Trace, call_untraced
from opsrt.engine.tracing.tracer import as_tracer, find_open_trace, is_tracer, wrap_array, wrap_node
from opsrt.errors import OpError, TraceError

_MAX_FOLDED_SIZE = 64  # of an integer constant, which later steps may need as a size
_RECORD_TYPES: dict[str, Any] = {
    "index": Index,
    "input": InputParams,
    "elementwise": ElementwiseParams,
    "view": ViewParams,
    "pad": PadParams,
    "fold": FoldParams,
    "call": CallParams,
}
_ENGINE_CALLEES = {x.name: x for x in (BOUNDS_CHECK, ALL_NAN_CHECK, DEFERRED_SQUEEZE)}
_TAG_BY_RECORD_TYPE = {kind: tag for tag, kind in _RECORD_TYPES.items()}


class DeferredCallee(Callee):
    """An imported node that could not be traced, since it needs a size or a value."""

    def __init__(self, action: Any) -> None:
        self.action, self.name = action, action.type

    def evaluate(self, *arrays: Any) -> Sequence[Any]:
        return [np.array(as_array(output)) for output in self.action.run(*arrays)]

    def record(self, inputs: Sequence[Any], specs: Any) -> Sequence[Any]:
        return run_or_defer(
            self.action, inputs, lambda: [Spec.from_symbolic(*spec) for spec in specs]
        )


def run_or_defer(
    action: Any, inputs: Sequence[Any], infer_specs: Callable[[], Sequence[Spec]]
) -> list[Any]:
    """Return ``action.run(*inputs)``, or record ``action`` as one step if that cannot be traced.

    A deferred step is retried whenever its graph is traced with more specific shapes, and runs on
    arrays if it never becomes traceable. ``infer_specs`` returns the specs of its outputs.
    """
    trace = find_open_trace(inputs)
    try:
        return list(action.run(*inputs))
    except TraceError:
        if trace is None:
            raise
    with activate_trace(trace):
        return _defer_action(trace, action, inputs, infer_specs())


def _defer_action(
    trace: Trace, action: Any, inputs: Sequence[Any], specs: Sequence[Spec]
) -> list[Any]:
    callee = DeferredCallee(action)
    if trace.has_values and not all(spec.is_known for spec in specs):
        if trace.is_differentiated([x.get_node() for x in inputs if is_tracer(x)]):
            callee.check_differentiable([0])
        arrays = [x.get_array() if is_tracer(x) else x for x in inputs]
        return [
            wrap_array(trace, x, is_variable=True) for x in call_untraced(callee.evaluate, *arrays)
        ]
    shapes = [(to_symbolic_shape(spec.shape), spec.dtype) for spec in specs]
    nodes = trace.bind_call(callee, [as_tracer(value).get_node() for value in inputs], shapes)
    return [wrap_node(trace, node) for node in nodes]


def add_location(error: Exception, location: str) -> Exception:
    """Add to an ``OpError`` the user's line or the model's node, unless it has one."""
    if isinstance(error, OpError) and location and "(at " not in str(error):
        error.args = (f"{error} (at {location})",)
    return error


class NodeList(NamedTuple):
    """``constants`` holds the array of each ``Input`` slot after the first ``input_count``."""

    nodes: list[Node]  # operands first, starting with the graph's inputs
    roots: list[Node]
    input_count: int
    constants: dict[int, Any]
    locations: dict[Node, str]

    @staticmethod
    def from_trace(trace: Trace, inputs: Sequence[Node], roots: Sequence[Node]) -> NodeList:
        nodes = sort_topologically([*inputs, *trace.effects, *roots])
        locations = trace.locations or {}
        order = {node: index for index, node in enumerate(locations)}
        nodes.sort(key=lambda node: order.get(node, 0))  # as the function computed them
        slots = [node.params.slot for node in nodes[len(inputs) :] if node.primitive is INPUT]
        constants = {slot: trace.values[slot].view() for slot in slots}
        for array in constants.values():
            array.flags.writeable = False
        return NodeList(
            nodes, list(roots), len(inputs), constants, {x: locations.get(x, "") for x in nodes}
        )

    def replay(self, trace: Trace, inputs: Sequence[Any]) -> list[Any]:
        """Repeat the nodes on ``inputs``, whose sizes may be more specific. Return the roots."""
        values: dict[Node, Any] = {}
        bindings: dict[str, Any] = {}
        last_readers = {operand: node for node in self.nodes for operand in node.operands}
        last_readers |= dict.fromkeys(self.roots)  # type: ignore[arg-type]
        state = (
            trace.fixed_location,
            trace.shares_constants,
            trace.next_checkpoint,
            trace.may_abandon,
        )
        trace.shares_constants, trace.next_checkpoint, trace.may_abandon = True, sys.maxsize, False
        try:
            for node in self.nodes:
                trace.fixed_location = self.locations[node] or state[0]
                if node.primitive is INPUT:
                    slot = node.params.slot
                    value = inputs[slot] if slot < self.input_count else self.constants[slot]
                else:
                    value = _repeat_node(trace, node, [values[x] for x in node.operands], bindings)
                if node.primitive in (INPUT, OUTPUT):
                    _bind_symbols(node.shape, value.shape, bindings)
                elif node.primitive is CALL:
                    for (shape, _), output in zip(node.params.specs, value, strict=False):
                        _bind_symbols(shape, output.shape, bindings)
                values[node] = value
                for operand in node.operands:
                    if last_readers[operand] is node:
                        values.pop(operand, None)
        except Exception as error:
            raise add_location(error, trace.fixed_location or "") from error.__cause__
        finally:
            (
                trace.fixed_location,
                trace.shares_constants,
                trace.next_checkpoint,
                trace.may_abandon,
            ) = state
        return [values[root] for root in self.roots]

    def to_plain_data(self) -> dict[str, Any]:
        indices = {node: index for index, node in enumerate(self.nodes)}
        nodes = [
            (
                x.primitive.name,
                [indices[k] for k in x.operands],
                _encode_params(x.params),
                self.locations.get(x, ""),
            )
            for x in self.nodes
        ]
        roots = [indices[root] for root in self.roots]
        return {
            "nodes": nodes,
            "roots": roots,
            "input_count": self.input_count,
            "constants": self.constants,
        }

    @staticmethod
    def from_plain_data(data: dict[str, Any]) -> NodeList:
        nodes: list[Node] = []
        for name, operands, params, _ in data["nodes"]:
            nodes.append(
                Node(PRIMITIVES[name], tuple(nodes[k] for k in operands), _decode_params(params))
            )
        locations = {node: entry[-1] for node, entry in zip(nodes, data["nodes"], strict=True)}
        return NodeList(
            nodes,
            [nodes[k] for k in data["roots"]],
            data["input_count"],
            data["constants"],
            locations,
        )


def _bind_symbols(traced_shape: Any, shape: Any, bindings: dict[str, Any]) -> None:
    for axis, size in enumerate(traced_shape or ()):
        if type(size) is Dim and size.text.isidentifier():
            bindings.setdefault(size.text, size if shape is None else shape[axis])


def _repeat_node(trace: Trace, node: Node, operands: list[Any], bindings: dict[str, Any]) -> Any:
    if node.primitive is OUTPUT:
        return operands[0][node.params]
    if node.primitive is CALL:
        callee, input_count, specs = node.params
        return operands[input_count:] or callee.record(
            [as_tracer(x) if callee.is_check else x for x in operands], specs
        )
    params = substitute_sizes(node.params, bindings) if bindings else node.params
    try:
        repeated = trace.bind(
            node.primitive, tuple([as_tracer(x).get_node() for x in operands]), params
        )
    except OpError as error:
        raise type(error)(f"{node.primitive.describe(node)}: {error}") from None
    result = wrap_node(trace, repeated)
    is_size = (
        repeated.dtype.kind in "iu"
        and is_static(repeated.shape)
        and repeated.size <= _MAX_FOLDED_SIZE
    )
    return result.get_array() if is_size and not repeated.is_variable and operands else result


def _encode_params(value: Any) -> Any:
    """Return params as plain data, in which a list is a tag followed by fields."""
    kind = type(value)
    if kind in _TAG_BY_RECORD_TYPE:
        return [_TAG_BY_RECORD_TYPE[kind], *map(_encode_params, value)]
    if kind is Dim:
        return ["size", _encode_params(tuple(value.terms.items()))]
    if kind is Factor:
        return ["factor", value.function, _encode_params(value.arguments), value.bounds]
    if kind is SymbolicFloat:
        return ["real", value.function, _encode_params(value.arguments)]
    if kind in (OpCallee, CheckCallee):
        values, input_indices = value.arguments
        tag = "op" if kind is OpCallee else "check"
        return [tag, value.op, values, _encode_params(tuple(input_indices.items()))]
    if kind is range:
        return ["range", value.start, value.stop, value.step]
    if kind is DeferredCallee:
        return ["deferred", value.action]
    if isinstance(value, Callee):
        return ["engine callee", value.name]
    return tuple(map(_encode_params, value)) if kind is tuple else value


_DECODERS: dict[str, Callable[..., Any]] = {
    **_RECORD_TYPES,
    "size": lambda terms: Dim(dict(terms)),
    "factor": Factor,
    "real": SymbolicFloat,
    "op": lambda op, values, indices: OpCallee(op, Arguments(values, dict(indices))),
    "check": lambda op, values, indices: CheckCallee(op, Arguments(values, dict(indices))),
    "range": range,
    "deferred": DeferredCallee,
    "engine callee": _ENGINE_CALLEES.__getitem__,
}


def _decode_params(value: Any) -> Any:
    if type(value) is list:
        return _DECODERS[value[0]](*map(_decode_params, value[1:]))
    return tuple(map(_decode_params, value)) if type(value) is tuple else value
