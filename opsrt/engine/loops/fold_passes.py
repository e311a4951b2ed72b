"""Orders the folds of a loop body into passes along the folded axis."""

from typing import NamedTuple

from opsrt.engine.loops.instructions import find_dependencies
from opsrt.engine.loops.lowering import LoopBody
from opsrt.engine.primitives.fold import is_order_dependent

_MIN_CACHED_INSTRUCTIONS = 8  # a value that takes fewer is computed again in each pass
_MAX_CACHED_LENGTH = 1 << 16


class FoldPass(NamedTuple):
    """One loop along the folded axis.

    Attributes:
        folds: The instructions that it accumulates. They depend only on earlier passes.
        body: The instructions that it executes or reads from the row cache.
        order: The lane count and depth that its sums require, or ``None`` if any order is exact.
    """

    folds: tuple[int, ...]
    body: tuple[int, ...]
    order: tuple[int, int] | None


def _group_folds(body: LoopBody) -> list[tuple[list[int], tuple[int, int] | None]]:
    levels: list[int] = []
    groups: dict[tuple[int, tuple[int, int] | None], list[int]] = {}
    for index, (opcode, dtype, operands, immediate) in enumerate(body.instructions):
        levels.append(max([levels[k] for k in operands], default=0) + (opcode == "fold"))
        if opcode == "fold":
            order = immediate[1:] if is_order_dependent(immediate[0], dtype) else None
            groups.setdefault((levels[-1], order), []).append(index)
    for level, order in list(groups):  # exact folds can follow any order
        if order is not None:
            groups[level, order] += groups.pop((level, None), [])
    return [(groups[key], key[1]) for key in sorted(groups, key=lambda key: key[0])]


def plan_fold_passes(body: LoopBody) -> tuple[tuple[FoldPass, ...], tuple[int, ...]]:
    """Return the passes, and the instructions whose values are cached for the length of a row."""
    kernel, instructions, accesses = body.kernel, body.instructions, list(body.accesses)
    if kernel.fold_axis is None:
        return (), ()
    costs: list[int] = []  # of the instructions that vary along the folded axis
    for opcode, _, operands, immediate in instructions:
        cost = sum(costs[k] for k in set(operands)) if opcode != "fold" else 0
        position = accesses[immediate].position if opcode == "load" else ()
        is_varying = cost or any(kernel.fold_axis in dict(index.terms) for index in position)
        costs.append(cost + 1 if is_varying else 0)
    can_cache = body.is_row_fold and kernel.fold_length <= _MAX_CACHED_LENGTH
    passes, cacheable, cached = [], set[int](), set[int]()
    for folds, order in _group_folds(body):
        roots = [instructions[fold].operands[0] for fold in folds]
        required = find_dependencies(instructions, roots, cacheable)
        passes.append(FoldPass(tuple(folds), tuple(required), order))
        cached |= cacheable.intersection(required)
        cacheable.update(k for k in required if can_cache and costs[k] >= _MIN_CACHED_INSTRUCTIONS)
    stored = find_dependencies(instructions, [value for _, value in body.stores], cacheable)
    return tuple(passes), tuple(sorted(cached | cacheable.intersection(stored)))
