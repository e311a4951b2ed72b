"""What the rules share: registration, conversion of operands, broadcasting and memory layout."""

import operator
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import as_strided

from opsrt.engine.ir.dims import Dim, SymbolicNumber, get_broadcast_step, is_same_shape, is_static
from opsrt.engine.ir.indices import ORIGIN, make_index
from opsrt.engine.ir.types import DType
from opsrt.engine.primitives import CONSTANT, ELEMENTWISE, VIEW
from opsrt.engine.primitives.elementwise import ElementwiseParams
from opsrt.engine.primitives.sources import encode_constant
from opsrt.engine.primitives.view import ViewParams
from opsrt.engine.tracing.trace import Trace, current_trace
from opsrt.engine.tracing.tracer import (
    RULES,
    Tracer,
    apply_view_step,
    as_tracer,
    get_axis_order,
    is_tracer,
    wrap_node,
)
from opsrt.errors import ShapeError, TraceError


def register_rule[F: Callable[..., Any]](*functions: Any) -> Callable[[F], F]:
    """Make the decorated function the rule of NumPy's ``functions``."""

    def register(rule: F) -> F:
        RULES.update(dict.fromkeys(functions, rule))
        return rule

    return register


def register_with_out[F: Callable[..., Any]](*functions: Any) -> Callable[[F], F]:
    """Like ``register_rule``, for a rule that lacks the keyword ``out``, which is added."""

    def register(rule: F) -> F:
        def call_with_out(*args: Any, out: Any = None, **kwargs: Any) -> Any:
            result = rule(*args, **kwargs)
            if out is None:
                return result
            is_same_spec = result.dtype == out.dtype and is_same_shape(result.shape, out.shape)
            require_support(is_same_spec, "an out= array of another dtype or shape")
            return store_result(result, out)

        register_rule(*functions)(call_with_out)
        return rule

    return register


def require_support(condition: Any, feature: str) -> None:
    if not condition:
        raise TraceError(f"{feature} is not supported")


def get_trace() -> Trace:
    trace = current_trace.get()
    assert trace is not None
    return trace


def is_weak_scalar(value: Any) -> bool:
    """Return whether ``value`` is a Python number, which adopts the dtype of other operands."""
    return type(value) in (int, float, complex) or issubclass(type(value), SymbolicNumber)


def get_promotion_type(value: Any) -> Any:
    """Return what stands for ``value``, a tracer or a Python number, in ``np.result_type``."""
    if issubclass(type(value), SymbolicNumber):
        return 0 if type(value) is Dim else 0.0
    return value if is_weak_scalar(value) else value.dtype


def as_operand(value: Any) -> Any:
    return value if is_weak_scalar(value) else as_tracer(value)


def make_literal(value: Any, dtype: Any) -> Tracer:
    """Return a scalar that is part of the graph's structure, and so of the machine code."""
    dtype, trace = np.dtype(dtype), get_trace()
    if dtype.kind == "c":
        return cast_operand(make_literal(value, dtype.char.lower()), dtype)
    if not issubclass(type(value), SymbolicNumber):
        array = np.asarray(value, dtype)
        value = array.item() if dtype.kind in "biu" else float(array)
    return wrap_node(trace, trace.bind(CONSTANT, (), encode_constant(value, dtype)))


def apply_elementwise(function: str, dtype: Any, *operands: Tracer, detail: Any = None) -> Tracer:
    result = operands[0].bind(
        ELEMENTWISE, ElementwiseParams(function, np.dtype(dtype), detail), *operands[1:]
    )
    result.is_scalar = result.shape == ()
    if result.trace.has_permuted_axes:
        inherit_layout(result, *operands)
    return result


def cast_operand(value: Any, dtype: DType) -> Tracer:
    """Return a tracer, an array or a Python number as a tracer of ``dtype``."""
    if issubclass(type(value), SymbolicNumber):
        return make_literal(value, dtype)
    if type(value) in (int, float, complex, bool):
        return wrap_node(get_trace(), get_trace().add_scalar(value, dtype))
    tracer = as_tracer(value)
    if tracer.dtype == dtype:
        return tracer
    if tracer.dtype.kind == "c" and dtype.kind not in "cb":
        return cast_operand(tracer.real, dtype)
    is_sized = dtype.kind not in "USMm" and not dtype.names
    require_support(is_sized and dtype.isnative and (dtype.kind != "O"), f"a cast to {dtype}")
    return apply_elementwise("cast", dtype, tracer)


def to_size(value: Any) -> Any:
    return value if type(value) is Dim else operator.index(value)


def to_shape(value: Any) -> tuple[Any, ...]:
    is_sequence = (
        type(value) is not Dim and np.ndim(value)
        if hasattr(value, "ndim")
        else isinstance(value, tuple | list | range)
    )
    return tuple(map(to_size, value)) if is_sequence else (to_size(value),)


def broadcast_to(tracer: Tracer, shape: tuple[Any, ...]) -> Tracer:
    if tracer.shape is not None and is_same_shape(tracer.shape, shape):
        return tracer
    offset = len(shape) - tracer.ndim
    if offset < 0 or any(type(size) is int and size < 0 for size in shape):
        raise ShapeError(f"shape {tracer.shape} does not broadcast to {shape}")
    steps = [
        get_broadcast_step(size, shape[axis]) for axis, size in enumerate(tracer.shape, offset)
    ]
    indices = (
        ORIGIN if str(step) == "0" else make_index(k, step) for k, step in enumerate(steps, offset)
    )
    return tracer.create_view(VIEW, ViewParams(shape, tuple(indices)))


def copy_tracer(tracer: Tracer) -> Tracer:
    """Return the same values in new storage, in C order."""
    return wrap_node(tracer.trace, tracer.get_node())


def store_result(result: Tracer, out: Any, casting: Any = "same_kind") -> Any:
    require_support(
        is_tracer(out) and out.trace is result.trace, "an out= array that is not traced"
    )
    if not np.can_cast(result.dtype, out.dtype, casting):
        raise TypeError(f"cannot cast the result from {result.dtype} to {out.dtype}")
    out.assign(broadcast_to(cast_operand(result, out.dtype), out.shape))
    return out


def make_layout_model(tracer: Tracer) -> Any:
    """Return an array with the strides that NumPy's would have. Its elements must not be read."""
    storage = tracer.storage
    model: Any = storage.array
    if model is None or (storage.is_pending and not storage.is_external):
        shape = storage.node.shape if storage.node else model.shape
        strides, stride = [0] * len(shape), 1
        for axis in reversed(storage.axis_order or range(len(shape))):
            strides[axis], stride = stride, stride * shape[axis]
        model = as_strided(np.empty(1, np.uint8), shape, strides)
    for step in tracer.views:
        model = model if step[0] is ELEMENTWISE else apply_view_step(step, model)
    return model


def has_static_layout(tracer: Tracer) -> bool:
    """Return whether the shapes of a tracer's storage and of all its views are known."""
    node = None if tracer.trace.has_values else tracer.get_node()
    for _ in range(len(tracer.views) + 1 if node else 0):
        if node is None or not is_static(node.shape):
            return False
        node = node.operands[0] if node.operands else node
    return True


def inherit_layout(result: Tracer, *operands: Tracer) -> None:
    """Give ``result`` the axis order of its operands if they agree, as NumPy's order "K" does."""
    if all(map(has_static_layout, (result, *operands))) and len(result.shape) > 1:
        models = [make_layout_model(x) for x in operands if x.shape == result.shape]
        orders = {get_axis_order(model.strides, model.shape) for model in models}
        result.storage.axis_order = orders.pop() if len(orders) == 1 else None
