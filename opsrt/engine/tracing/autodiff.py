"""Reverse-mode differentiation: adds the backward graph of traced results to their trace."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from opsrt.engine.ir.dims import is_same_shape, is_same_size, is_static
from opsrt.engine.ir.node import Node, sort_topologically
from opsrt.engine.ir.types import is_float
from opsrt.engine.primitives import CALL, ELEMENTWISE, OUTPUT, VIEW
from opsrt.engine.primitives.elementwise import ElementwiseParams
from opsrt.engine.primitives.view import compose_strided_windows
from opsrt.engine.tracing.trace import Trace
from opsrt.engine.tracing.tracer import Tracer, as_tracer, is_injective, is_tracer, wrap_node
from opsrt.errors import GradientError

_SMALL_SLICE_RATIO = 8


def stop_gradient(x: Any) -> Any:
    """Return ``x``, as a constant for any gradient that is taken through the traced function."""
    if not is_tracer(x) or x.trace.is_direct:
        return np.array(x)
    return x.bind(ELEMENTWISE, ElementwiseParams("stop_gradient", x.dtype))


def create_seed(tracer: Tracer, index: int) -> Tracer:
    """Return ``tracer`` as a node of its own, by which the next gradient can differentiate."""
    trace = tracer.trace
    seed = tracer.bind(
        ELEMENTWISE, ElementwiseParams("seed", tracer.dtype, (len(trace.seeds), index))
    )
    seed.is_scalar = tracer.is_scalar
    return seed


def _unbroadcast_cotangent(cotangent: Any, node: Node) -> Any:
    """Sum ``cotangent`` over the axes along which ``node`` was broadcast, in the node's dtype."""
    if not is_same_shape(cotangent.shape, node.shape):
        added = cotangent.ndim - len(node.shape)
        sizes = enumerate(node.shape, added)
        axes = (
            *range(added),
            *(
                k
                for k, n in sizes
                if is_same_size(n, 1) and added >= 0 and not is_same_size(cotangent.shape[k], 1)
            ),
        )
        if axes and added >= 0:
            total = cotangent.sum(
                axes, np.float32 if cotangent.itemsize < 4 else None, keepdims=True
            )
            cotangent = total.reshape(total.shape[added:])
        cotangent = np.broadcast_to(cotangent, node.shape)
    return cotangent.astype(node.dtype, copy=False)


def _find_active_nodes(order: Sequence[Node], seeds: Sequence[Node]) -> set[Node]:
    """Return the nodes that depend on ``seeds`` through floating-point values."""
    active = set(seeds)
    for node in order:
        is_inexact = node.primitive is CALL or is_float(node.dtype) or node.dtype.kind == "c"
        is_stopped = node.primitive is ELEMENTWISE and node.params.function == "stop_gradient"
        if is_inexact and not is_stopped and not active.isdisjoint(node.operands):
            active.add(node)
    return active


def check_differentiable(outputs: Sequence[Node], seeds: Sequence[Node]) -> None:
    """Raise if a seed reaches ``outputs`` only through integers, or if a path has no gradient."""
    reached = set(sort_topologically(outputs))
    floats = sort_topologically(outputs, lambda x: () if x.dtype.kind in "biu" else x.operands)
    for index, seed in enumerate(seeds):
        if seed in reached and seed not in set(floats):
            raise GradientError(
                f"there is no gradient with respect to array {index}: "
                "it reaches the result only through integers or booleans"
            )
    active = _find_active_nodes(floats, seeds)
    for node in floats:
        if node in active and node.dtype.kind == "c":
            raise GradientError("there is no gradient through complex numbers")
        if node in active and node.primitive is CALL:
            inputs = node.operands[: node.params.input_count]
            node.params.callee.check_differentiable(
                [k for k, x in enumerate(inputs) if x in active]
            )


def _backpropagate_call(
    trace: Trace, node: Node, cotangents: dict[int, Any], active: set[Node]
) -> dict[int, Any]:
    """Return the cotangents of a call's operands, given those of some of its outputs."""
    callee, input_count, specs = node.params
    outputs = [wrap_node(trace, trace.bind(OUTPUT, (node,), k)) for k in range(len(specs))]
    inputs = [wrap_node(trace, operand) for operand in node.operands[:input_count]]
    indices = [index for index in range(input_count) if node.operands[index] in active]
    filled = [cotangents[k] if k in cotangents else np.zeros_like(x) for k, x in enumerate(outputs)]
    results = callee.compute_vjp(inputs, outputs, filled, indices) if indices else {}
    has_values = len(node.operands) > input_count
    return results | {input_count + k: value for k, value in cotangents.items() if has_values}


def _is_small_slice(node: Node) -> bool:
    if node.primitive is not VIEW or not is_static(node.shape + node.operands[0].shape):
        return False
    return (
        is_injective((VIEW, node.params))
        and node.size * _SMALL_SLICE_RATIO <= node.operands[0].size
    )


def backpropagate(
    trace: Trace, outputs: Sequence[Node], cotangents: Sequence[Any], seeds: Sequence[Node]
) -> list[Tracer]:
    """Return the cotangent of each of ``seeds``. ``None`` among ``cotangents`` stands for zero."""
    seed_set = set(seeds)
    order = sort_topologically(outputs, lambda node: () if node in seed_set else node.operands)
    active, totals = _find_active_nodes(order, seeds), dict[Node, Any]()

    def accumulate_cotangent(node: Node, cotangent: Any) -> None:
        if cotangent is not None and node in active:
            cotangent = _unbroadcast_cotangent(as_tracer(cotangent), node)
            totals[node] = totals[node] + cotangent if node in totals else cotangent

    for node, cotangent in zip(outputs, cotangents, strict=True):
        accumulate_cotangent(node, cotangent)
    for node in reversed(order):
        if node in seed_set or node not in totals:
            continue
        cotangent = totals.pop(node)
        if node.primitive is OUTPUT:
            totals.setdefault(node.operands[0], {})[node.params] = cotangent
        elif node.primitive is CALL:
            for index, part in _backpropagate_call(trace, node, cotangent, active).items():
                accumulate_cotangent(node.operands[index], part)
        elif windows := compose_strided_windows(node):
            # The windows that the slice skips would otherwise get a cotangent of zeros.
            source, params = windows
            operands = [wrap_node(trace, source)]
            accumulate_cotangent(source, VIEW.compute_vjp(0, cotangent, None, operands, params))
        elif _is_small_slice(node) and node.operands[0] in totals:
            # Updating in place keeps a loop over the rows of an array linear in their number.
            total = totals[node.operands[0]] = totals[node.operands[0]].copy()
            part = total.create_view(VIEW, node.params)
            part += cotangent
        else:
            result, *operands = (wrap_node(trace, x) for x in (node, *node.operands))
            for index, operand in enumerate(node.operands):
                if operand in active:
                    accumulate_cotangent(
                        operand,
                        node.primitive.compute_vjp(index, cotangent, result, operands, node.params),
                    )
            del result, operands
    gradients: list[Any] = [
        np.copy(totals[x]) if x in totals else np.zeros_like(wrap_node(trace, x)) for x in seeds
    ]
    return gradients
