"""The ONNX mappings of ops, and the trace hook that applies them."""

from collections.abc import Callable, Sequence
from typing import Any

from opsrt.core import registry
from opsrt.core.inlining import inline_kernel
from opsrt.core.op import Op
from opsrt.core.rules import Rule
from opsrt.core.spec import Spec, to_symbolic_shape
from opsrt.engine.ir.dims import is_static
from opsrt.engine.ir.node import ModelBuilder
from opsrt.engine.primitives.call import Callee
from opsrt.engine.tracing.scopes import enter_function
from opsrt.engine.tracing.trace import Trace
from opsrt.engine.tracing.tracer import as_tracer, wrap_node
from opsrt.errors import ArgumentError, DeclarationError, FormatError, ShapeError, TraceError

_mappings: dict[str, Rule] = {}  # by the op's qualified name


def register_export[F: Callable[..., Any]](op: Op[..., Any] | str) -> Callable[[F], F]:
    """Return a decorator that makes a function the ONNX mapping of ``op``.

    The function names the op's parameters that it needs, and ``out`` for the result's ``Spec``. It
    computes the op's results from traced arrays, with NumPy, other ops and ``emit_node``. If it
    returns ``NotImplemented``, a ``jit=True`` kernel is exported instead.
    """
    op = registry.get(op) if isinstance(op, str) else op
    if not isinstance(op, Op):
        raise ArgumentError(f"register_export needs an op or its name, got {op!r}")

    def register_mapping(function: F) -> F:
        allowed_names = ["out", *op.signature.slots]
        _mappings[op.qualified_name] = Rule(function, allowed_names, f"ONNX mapping of {op.name}")
        return function

    return register_mapping


def has_export_rule(op: Op[..., Any]) -> bool:
    """Return whether ``op`` has a mapping, or a kernel that the exporter traces."""
    return op.jit or op.view or op.reads_only_specs or op.qualified_name in _mappings


class _RejectedCallee(Callee):
    """Replaces a call that cannot be exported, so that tracing finds the later ones too."""

    def __init__(self, name: str, cause: str) -> None:
        self.name, self._cause = name, cause

    def export(self, builder: ModelBuilder, input_names: Sequence[str], specs: Any) -> str:
        raise FormatError(self._cause)


def _apply_mapping(rule: Rule, call: Any, trace: Trace, values: Sequence[Any]) -> Any:
    inputs = [as_tracer(value).copy() for value in values]
    arguments = call.arguments.to_dict(inputs)
    arguments["out"] = call.outputs if call.has_multiple_outputs else call.outputs[0]
    kwargs = {name: arguments[name] for name in rule.parameter_names}
    result = enter_function(trace, rule.function)(
        *inputs[: len(inputs) * rule.takes_all_inputs], **kwargs
    )
    if result is NotImplemented:
        return None
    outputs = list(map(as_tracer, result if isinstance(result, tuple | list) else [result]))
    actual = list(map(Spec.from_array, outputs))
    if len(actual) != len(call.outputs) or not all(
        expected.dtype == spec.dtype and (not spec.is_known or expected.admits(spec))
        for expected, spec in zip(call.outputs, actual, strict=True)
    ):
        raise DeclarationError(f"the ONNX mapping returned {actual}, expected {list(call.outputs)}")
    return outputs


def record_exported_call(call: Any, trace: Trace, values: Sequence[Any]) -> Sequence[Any] | None:
    """Trace an op's mapping or else its kernel. Return ``None`` if it has neither."""
    op, rule = call.op, _mappings.get(call.op.qualified_name)
    try:
        if rule and (outputs := _apply_mapping(rule, call, trace, values)):
            return outputs  # type: ignore[no-any-return]
        if op.jit or op.view:
            return inline_kernel(call, trace, values)
        if rule is None:
            return None
        cause = "its ONNX mapping does not cover these arguments"
    except (TraceError, FormatError) as error:
        cause = str(error)
    except ShapeError:
        if all(is_static(value.shape) for value in values):
            raise
        cause = "it needs known sizes"
    specs = [(to_symbolic_shape(spec.shape), spec.dtype) for spec in call.outputs]
    inputs = [as_tracer(value).get_node() for value in values]
    nodes = trace.bind_call(_RejectedCallee(op.name, cause), inputs, specs)
    return [wrap_node(trace, node) for node in nodes]
