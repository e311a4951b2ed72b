"""Records an op's call in a trace: as its kernel's operations, or as one opaque node."""

from collections.abc import Collection, Sequence
from typing import Any

import numpy as np

from opsrt.core import gradients
from opsrt.core.dtypes import Array
from opsrt.core.inference import InferredCall
from opsrt.core.spec import Spec, to_symbolic_shape
from opsrt.engine.ir.dims import is_same_size, is_static
from opsrt.engine.passes.halo import measure_halo
from opsrt.engine.primitives.call import Callee
from opsrt.engine.tracing.analysis import make_guard
from opsrt.engine.tracing.autodiff import stop_gradient
from opsrt.engine.tracing.numpy_rules.common import copy_tracer, make_literal
from opsrt.engine.tracing.numpy_rules.creation import create_iota
from opsrt.engine.tracing.trace import Trace, call_untraced
from opsrt.engine.tracing.tracer import (
    Tracer,
    as_tracer,
    is_tracer,
    log_interruption,
    wrap_array,
    wrap_node,
)
from opsrt.runtime import buffers


class OpCallee(Callee):
    """An op with its attributes. ``op`` is the callable ``Op``."""

    def __init__(self, op: Any, arguments: Any) -> None:
        self.op, self.arguments, self.name = op, arguments, op.name

    def evaluate(self, *arrays: Array) -> Sequence[Array]:
        try:
            outputs: Sequence[Array] = self.op.prepare(self.arguments, arrays).run(arrays)
        except Exception as error:
            self.op.raise_with_op_name(error)
        return [buffers.full(x.shape, x, x.dtype) for x in outputs] if self.op.view else outputs

    def record(self, inputs: Sequence[Any], specs: Any = None) -> Sequence[Any]:
        args, kwargs = self.op.signature.split_arguments(self.arguments.to_dict(inputs))
        result = self.op(*args, **kwargs)
        return result if isinstance(result, tuple) else [result]

    def check_differentiable(self, input_indices: Collection[int]) -> None:
        if not self.op.jit:
            gradients.require_gradient_rules(self.op, self.arguments, input_indices)

    def compute_vjp(
        self, inputs: Any, outputs: Any, cotangents: Any, input_indices: Collection[int]
    ) -> dict[int, Any]:
        self.check_differentiable(input_indices)
        call = self.op.prepare(self.arguments, list(map(Spec.from_array, inputs)))
        if not self.op.jit and (region := call.valid_region) is not None:
            cotangents = [zero_outside(cotangent, region) for cotangent in cotangents]
        return gradients.apply_gradient_rules(call, inputs, outputs, cotangents, input_indices)


class CheckCallee(Callee):
    """An op's ``check`` rule. Its inputs are the op's at ``input_indices``."""

    is_check = True

    def __init__(self, op: Any, arguments: Any) -> None:
        self.op, self.arguments, self.name = op, arguments, f"check of {op.name}"
        rule, names = op.check_rule, arguments.get_input_names()
        self.input_indices = [
            k
            for k, name in enumerate(names)
            if rule.takes_all_inputs or name in rule.parameter_names
        ]

    def evaluate(self, *arrays: Array) -> Sequence[Array]:
        by_index = dict(zip(self.input_indices, arrays, strict=True))
        inputs = list(map(by_index.get, range(len(self.arguments.get_input_names()))))
        try:
            self.op.check_rule(self.arguments.to_dict(inputs), inputs)
        except Exception as error:
            self.op.raise_with_op_name(error)
        return ()


def zero_outside(array: Any, region: Sequence[range | slice]) -> Any:
    """Return the traced ``array`` with zeros outside ``region``."""
    for axis, bounds in enumerate(region):
        if bounds.start or not is_same_size(bounds.stop, array.shape[axis]):
            index = create_iota(array.shape[axis])[(..., *[None] * (array.ndim - 1 - axis))]
            array = np.where(
                (index >= bounds.start) & (index < bounds.stop), array, make_literal(0, array.dtype)
            )
    return array


def get_valid_region(margins: dict[int, int], shape: Sequence[int]) -> tuple[range, ...] | None:
    """Return the region of ``shape`` inside ``margins``, or ``None`` if that is all of it."""
    if not any(margins.values()):
        return None
    widths = [min(margins.get(axis, 0), size) for axis, size in enumerate(shape)]
    return tuple(range(k, max(size - k, k)) for k, size in zip(widths, shape, strict=True))


def _record_check(call: Any, trace: Trace, values: Sequence[Any]) -> None:
    callee = call.check_callee
    operands = [values[index] for index in callee.input_indices]
    if any(is_tracer(operand) and operand.is_variable() for operand in operands):
        trace.bind_call(callee, [as_tracer(operand).get_node() for operand in operands], ())
    else:
        call_untraced(callee.evaluate, *(x.get_array() if is_tracer(x) else x for x in operands))


def _protect_input(tracer: Tracer) -> Tracer:
    protected = copy_tracer(tracer)
    protected.storage.is_read_only = True
    return protected


def inline_kernel(call: Any, trace: Trace, values: Sequence[Any]) -> list[Tracer]:
    op, inputs = call.op, list(map(as_tracer, values))
    if op.check_rule:
        _record_check(call, trace, values)
    names = call.arguments.get_input_names()
    if trace.seeds and not op.is_builtin:  # a rule that is declared later changes the gradient
        trace.guards += [make_guard(op.gradients, name) for name in names]
    has_rules = bool(trace.seeds and op.jit and op.gradients) and trace.is_differentiated(
        [x.get_node() for x in inputs]
    )
    arguments = [
        stop_gradient(x) if has_rules and name in op.gradients else x
        for x, name in zip(inputs, names, strict=True)
    ]
    arguments = arguments if op.view else list(map(_protect_input, arguments))
    had_undefined_border, trace.has_undefined_border = trace.has_undefined_border, False
    outputs = call.trace_kernel(trace, arguments)
    region: Sequence[range | slice] | None = None
    is_known = all(is_static(output.shape) for output in outputs)
    declares_border = op.border_rule and call.arguments.values.get("border") == "undefined"
    has_border = declares_border or trace.has_undefined_border
    if has_border and (is_known or trace.call_hook):  # an export keeps its symbols
        nodes, leaves = ([x.get_node() for x in tracers] for tracers in (outputs, arguments))
        margins = call.halo if declares_border else measure_halo(nodes, leaves, undefined_only=True)
        shape = outputs[0].shape
        region = [slice(margins.get(k, 0), n - margins.get(k, 0)) for k, n in enumerate(shape)]
    trace.has_undefined_border = had_undefined_border
    outputs = [zero_outside(output, region or ()) for output in outputs]
    if not has_rules:
        return outputs if op.view else list(map(copy_tracer, outputs))
    specs = [(output.shape, output.dtype) for output in outputs]
    nodes = trace.bind_call(
        call.callee, [x.get_node() for x in inputs], specs, [x.get_node() for x in outputs]
    )
    return [zero_outside(wrap_node(trace, node), region or ()) for node in nodes]


def _run_now(call: Any, trace: Trace, inputs: list[Tracer]) -> list[Tracer]:
    arrays = [tracer.get_array() for tracer in inputs]
    outputs = [
        wrap_array(trace, x, is_variable=True) for x in call_untraced(call.callee.evaluate, *arrays)
    ]
    if not trace.seeds:
        return outputs
    specs = [(output.shape, output.dtype) for output in outputs]
    nodes = trace.bind_call(
        call.callee, [x.get_node() for x in inputs], specs, [x.get_node() for x in outputs]
    )
    return [wrap_node(trace, node) for node in nodes]


def record_op_call(call: InferredCall, trace: Trace, values: Sequence[Any]) -> Sequence[Any]:
    """Return the outputs of ``call`` on ``values``, which are tracers of ``trace`` and arrays."""
    op = call.op
    if op.reads_only_specs and all(is_static(value.shape) for value in values):
        blanks = [
            np.broadcast_to(
                np.zeros((), x.dtype)
                if not x.dtype.hasobject
                else np.array(buffers.get_zero_value(x.dtype), x.dtype),
                x.shape,
            )
            for x in values
        ]
        return call_untraced(call.callee.evaluate, *blanks)  # type: ignore[attr-defined, no-any-return]
    if trace.call_hook and (replaced := trace.call_hook(call, trace, values)) is not None:
        return replaced
    if (op.jit or op.view) and not trace.keeps_calls:
        return inline_kernel(call, trace, values)
    inputs = list(map(as_tracer, values))
    if trace.has_values and (trace.runs_calls_now or not call.is_known):
        log_interruption(trace, op.name, "has a size that depends on values", inputs)
        return _run_now(call, trace, inputs)
    specs = [(to_symbolic_shape(spec.shape), spec.dtype) for spec in call.outputs]
    nodes = trace.bind_call(call.callee, [tracer.get_node() for tracer in inputs], specs)  # type: ignore[attr-defined]
    outputs = [wrap_node(trace, node) for node in nodes]
    for tracer in (*inputs, *outputs) if op.view else ():
        tracer.storage.is_read_only = True  # a write would not reach the other one
    return outputs
