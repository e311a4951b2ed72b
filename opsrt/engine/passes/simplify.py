"""Brings a graph with static shapes into the form that the partitioner and the interpreter take."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from opsrt.engine.ir.indices import ORIGIN
from opsrt.engine.ir.node import Node, sort_topologically
from opsrt.engine.primitives import CALL, CONSTANT, ELEMENTWISE, INPUT, OUTPUT, RESHAPE, VIEW
from opsrt.engine.primitives.elementwise import apply_function, cast_node
from opsrt.engine.primitives.sources import get_constant_value, make_constant
from opsrt.engine.primitives.view import ViewParams, broadcast_scalar, get_view_indices


def _get_operands(node: Node) -> tuple[Node, ...]:
    """Return the operands that the value of ``node`` needs, leaving out those kept for autodiff."""
    known = OUTPUT.get_known_value(node) if node.primitive is OUTPUT else None
    return node.operands if known is None else (known,)


def _remove_broadcast(node: Node) -> Node:
    """Return the operand of a view that only broadcasts, and any other node unchanged."""
    if node.primitive is not VIEW:
        return node
    (source,) = node.operands
    offset = len(node.shape) - len(source.shape)
    for axis, (index, size) in enumerate(
        zip(node.params.indices, source.shape, strict=True), offset
    ):
        if size != 1 and (index != (0, ((axis, 1),)) or node.shape[axis] != size):
            return node
    return source if offset >= 0 else node


def _is_constant(node: Node, value: float) -> bool:
    return node.primitive is CONSTANT and get_constant_value(node) == value


def _simplify_elementwise(node: Node) -> Node:
    function, operands = node.params.function, tuple(map(_remove_broadcast, node.operands))
    if function == "copy":
        return node
    result = ELEMENTWISE(*operands, params=node.params) if operands != node.operands else node
    if function == "scale_cotangent" and _is_constant(operands[0], 1):
        result = operands[1]
    elif function == "cast" and operands[0].primitive is CONSTANT and node.dtype.kind == "f":
        value = np.asarray(get_constant_value(operands[0]), operands[0].dtype).astype(node.dtype)
        result = make_constant(float(value), node.dtype)
    if result.shape == node.shape:
        return result
    offset = len(node.shape) - len(result.shape)
    indices = [
        ORIGIN._replace(terms=((k, 1),) * (n > 1)) for k, n in enumerate(result.shape, offset)
    ]
    return VIEW.decompose(VIEW(result, params=ViewParams(node.shape, tuple(indices))))


def _make_empty(node: Node) -> Node:
    return broadcast_scalar(cast_node(make_constant(False, np.dtype(bool)), node.dtype), node.shape)


def _simplify_node(node: Node) -> Node:
    if node.primitive in (INPUT, CALL, OUTPUT):
        return node
    if 0 in node.shape:
        return node if node.dtype.hasobject else _make_empty(node)
    node = node.primitive.decompose(node)
    if node.primitive is ELEMENTWISE:
        return _simplify_elementwise(node)
    if node.primitive is RESHAPE and node.operands[0].primitive is VIEW:
        if get_view_indices(node) is None:  # NumPy would copy, on one thread
            return RESHAPE(apply_function("copy", node.dtype, *node.operands), params=node.shape)
    return node


def _merge_common_subexpressions(roots: Sequence[Node]) -> list[Node]:
    merged: dict[Node, Node] = {}
    node_by_key: dict[Any, Node] = {}
    for node in sort_topologically(roots):
        operands = tuple([merged[operand] for operand in node.operands])
        key = node.primitive, operands, node.params
        if key not in node_by_key:
            node_by_key[key] = node if operands == node.operands else Node(*key)
        merged[node] = node_by_key[key]
    return [merged[root] for root in roots]


def simplify(roots: Sequence[Node], origins: dict[Node, Node] | None = None) -> list[Node]:
    """Return ``roots`` with every node decomposed, and without repeated or redundant nodes.

    If ``origins`` is given, it receives the original of each node that has one.
    """
    simplified: dict[Node, Node] = {}
    for node in sort_topologically(roots, get_operands=_get_operands):
        operands = tuple([simplified[operand] for operand in _get_operands(node)])
        if node.primitive is OUTPUT and operands[0].primitive is not CALL:
            simplified[node] = operands[0]
            continue
        rebuilt = node if operands == node.operands else Node(node.primitive, operands, node.params)
        simplified[node] = _simplify_node(rebuilt)
    results = [simplified[root] for root in roots]
    merged = _merge_common_subexpressions(
        [*results, *(simplified.values() if origins is not None else ())]
    )
    if origins is not None:
        origins.update(reversed(list(zip(merged[len(results) :], simplified, strict=True))))
    return merged[: len(results)]
