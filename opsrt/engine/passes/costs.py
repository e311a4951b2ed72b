"""What the partitioner knows about single nodes: whether a loop can compute them, and the cost.

The unit of cost is one vector addition.
"""

from collections.abc import Sequence

from opsrt.engine.ir.node import Node
from opsrt.engine.ir.types import is_register_dtype
from opsrt.engine.loops.expansions import is_function_supported
from opsrt.engine.primitives import (
    CONCATENATE,
    CONSTANT,
    ELEMENTWISE,
    FOLD,
    GATHER,
    IOTA,
    PAD,
    RESHAPE,
    UPDATE_SLICE,
    VIEW,
)
from opsrt.engine.primitives.elementwise import is_transcendental
from opsrt.engine.primitives.view import get_view_indices

_COST_BY_FUNCTION = {"cast": 0.5, "copy": 0, "real": 0, "imag": 0, "divide": 4, "sqrt": 5}
_TRANSCENDENTAL_COST = 30
_GATHER_COST = 8
_MAX_UNROLLED_LENGTH = 64
_MAX_UNROLLED_COST = 600
_MAX_VIEW_COST = 200
_MASK_BITS = 4096  # bits are reused beyond this, where only "expensive" matters
# An update of at most this fraction of an array is assigned in place, outside any loop.
_MAX_IN_PLACE_FRACTION = 1 / 8


def is_fusible(node: Node) -> bool:
    """Return whether ``node`` can be part of a compiled loop nest."""
    primitive = node.primitive
    if not (is_register_dtype(node.dtype) or node.dtype.char in "FD") or 0 in node.shape:
        return False
    if primitive is ELEMENTWISE:
        dtypes = tuple([operand.dtype for operand in node.operands])
        return is_function_supported(node.params.function, dtypes, node.dtype)
    if primitive is UPDATE_SLICE:
        is_small = node.operands[1].size <= _MAX_IN_PLACE_FRACTION * node.size
        return not is_small and max(step for _, step in node.params) <= 8
    if primitive is RESHAPE:
        return get_view_indices(node) is not None
    if primitive is GATHER:
        return node.dtype.kind != "c" and max(node.operands[0].shape) < 2**31
    return primitive in (VIEW, CONSTANT, IOTA, PAD, CONCATENATE, FOLD)


def get_own_cost(node: Node) -> float:
    if node.primitive is ELEMENTWISE:
        if is_transcendental(node):
            return _TRANSCENDENTAL_COST
        return _COST_BY_FUNCTION.get(node.params.function, 1)
    return _GATHER_COST if node.primitive is GATHER else int(node.primitive is FOLD)


def _should_unroll(fold: Node, total_cost: float) -> bool:
    length = FOLD.get_length(fold)
    is_affordable = length <= _MAX_UNROLLED_LENGTH and total_cost <= _MAX_UNROLLED_COST
    return (length <= 4 or is_affordable) and fold.params.lanes == 1 and not fold.params.chunk


def estimate_costs(nodes: Sequence[Node]) -> tuple[dict[Node, float], set[Node]]:
    """Return the cost of one element of each node from stored arrays, and the folds to unroll."""
    # Each node owns one bit for each half unit of its own cost. The union of the bits that a node
    # depends on counts a shared subexpression once.
    masks: dict[Node, int] = {}
    costs: dict[Node, float] = {}
    unrolled, next_bit = set(), 0
    for node in nodes:
        own_cost, inherited = float(bool(node.shape)), 0  # a load, unless the node is a scalar
        if node.primitive is FOLD:
            total_cost = FOLD.get_length(node) * (costs[node.operands[0]] + 1)
            if _should_unroll(node, total_cost):
                unrolled.add(node)
                own_cost = min(total_cost, _MAX_UNROLLED_COST)
        elif node.primitive in (VIEW, RESHAPE, CONCATENATE, UPDATE_SLICE):
            if is_fusible(node):  # each view of a value computes it again
                own_cost = min(max(costs[operand] for operand in node.operands), _MAX_VIEW_COST)
        elif node.primitive in (ELEMENTWISE, GATHER):
            own_cost = get_own_cost(node)
            for operand in set(node.operands[node.primitive is GATHER :]):
                # An operand that is broadcast is hoisted or stored, so it costs a load at most.
                inherited |= masks[operand] if operand.size == node.size else 0
                own_cost += 1 < operand.size < node.size
        bit_count = int(2 * own_cost)
        masks[node] = inherited | ((1 << bit_count) - 1) << next_bit
        costs[node], next_bit = masks[node].bit_count() / 2, (next_bit + bit_count) % _MASK_BITS
    return costs, unrolled
