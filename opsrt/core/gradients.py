"""Applies an op's gradient rules to traced arrays, and validates what they return."""

from collections.abc import Collection, Sequence
from typing import Any

import numpy as np

from opsrt.core.declaration import Declaration
from opsrt.core.dtypes import get_dtype_name
from opsrt.core.inference import InferredCall
from opsrt.core.slots import Arguments
from opsrt.engine.ir.dims import is_static
from opsrt.engine.ir.types import is_float
from opsrt.engine.tracing.scopes import enter_function
from opsrt.engine.tracing.tracer import Tracer, as_tracer, call_opaque
from opsrt.errors import DeclarationError, GradientError


def require_gradient_rules(
    op: Declaration, arguments: Arguments, input_indices: Collection[int]
) -> None:
    """Raise ``GradientError`` unless each input in ``input_indices`` has a gradient rule."""
    input_names = arguments.get_input_names()
    for name in (input_names[index] for index in input_indices):
        if name not in op.gradients:
            raise GradientError(
                f"{op.name}: there is no gradient with respect to {name!r}; "
                f'@{op.name}.gradient("{name}") declares one, and jit=True derives it'
            )


def apply_gradient_rules(
    call: InferredCall,
    inputs: Sequence[Tracer],
    outputs: Sequence[Tracer],
    cotangents: Sequence[Tracer],
    input_indices: Collection[int],
) -> dict[int, Tracer]:
    """Return the gradient of each input in ``input_indices`` that has a rule."""
    trace, gradients = inputs[0].trace, {}
    cotangents = [cotangent.copy() for cotangent in cotangents]
    for tracer in (*inputs, *outputs, *cotangents):
        tracer.storage.is_read_only, tracer.is_scalar = True, False
    arguments = call.arguments.to_dict(inputs) | {
        "out": call.pack_outputs(outputs),
        "grad": call.pack_outputs(cotangents),
    }
    try:
        for name, entry in call.arguments.input_indices.items():
            indices = entry if isinstance(entry, range) else [] if entry is None else [entry]
            if name in call.op.gradients and any(index in input_indices for index in indices):
                rule = call.op.gradients[name]
                trace.guards.append((call.op.gradients, name, rule))
                returned = _call_rule(call, rule, arguments, inputs)
                for index, gradient in zip(
                    indices, returned if isinstance(entry, range) else [returned], strict=True
                ):
                    if index in input_indices:
                        gradients[index] = _validate_gradient(
                            name, as_tracer(gradient), inputs[index]
                        )
    except Exception as error:
        call.op.raise_with_op_name(error)
    return gradients


def _call_rule(
    call: InferredCall, rule: Any, arguments: dict[str, Any], inputs: Sequence[Tracer]
) -> Any:
    """Trace a rule, unless it belongs to a built-in kernel that works on real arrays."""
    trace = inputs[0].trace
    keywords = {name: arguments[name] for name in rule.parameter_names}
    positional = inputs if rule.takes_all_inputs else ()
    if call.op.is_builtin and not call.op.jit and not trace.seeds and trace.has_values:
        return call_opaque(trace, np.errstate(all="ignore")(rule.function), positional, keywords)
    return enter_function(trace, rule.function)(*positional, **keywords)


def _validate_gradient(name: str, gradient: Tracer, source: Tracer) -> Tracer:
    """Check that a rule's result is a float array to whose shape the input broadcasts."""
    if not is_float(gradient.dtype):
        raise DeclarationError(
            f"the gradient of {name!r} has dtype {get_dtype_name(gradient.dtype)}"
        )
    pairs = zip(source.shape[::-1], gradient.shape[::-1], strict=False)
    if is_static(source.shape + gradient.shape) and (
        gradient.ndim < source.ndim or any(a not in (1, b) for a, b in pairs)
    ):
        raise DeclarationError(
            f"the gradient of {name!r} has shape {gradient.shape}, not {source.shape}"
        )
    return gradient
