"""Cuts a simplified graph into kernels, and single nodes that a library function computes.

Nodes are visited from the results towards the inputs. Each is fused into the kernels that read it,
if that is legal and costs less than storing it. Otherwise it is stored by an earlier step.
"""

import math
from collections import defaultdict
from collections.abc import Sequence
from typing import Any

from opsrt.engine.ir.indices import Position
from opsrt.engine.ir.node import Node, sort_topologically
from opsrt.engine.loops.kernel import Kernel
from opsrt.engine.loops.lowering import MAX_UNROLLED_AXIS
from opsrt.engine.passes.costs import estimate_costs, get_own_cost, is_fusible
from opsrt.engine.passes.fusion_groups import FusionGroup, Use, get_chunking
from opsrt.engine.primitives import (
    CONCATENATE,
    CONSTANT,
    ELEMENTWISE,
    FOLD,
    GATHER,
    INPUT,
    IOTA,
    PAD,
    RESHAPE,
    UPDATE_SLICE,
    VIEW,
)
from opsrt.engine.primitives.fold import get_fold_index
from opsrt.engine.primitives.pad import get_stencil_radii
from opsrt.engine.primitives.view import get_source_position, list_view_chain

_STORAGE_COST = 7  # of storing an element and loading it again
# A kernel ends at this cost where few values cross the cut, and at the maximum in any case.
_TARGET_KERNEL_COST, _MAX_KERNEL_COST, _MAX_CUT_VALUES = 700, 6000, 6
_MAX_USES = 256
_MAX_SCALAR_COST = 20_000  # scalar code of this total cost takes as long as starting another loop
_FREE_PRIMITIVES = (VIEW, RESHAPE, CONSTANT, IOTA)  # fusing them adds no work


def _count_evaluations(node: Node, use: Use) -> int:
    """Estimate how many elements of ``node`` the kernel computes for ``use``."""
    kernel, axes = use.group.kernel, use.get_axes()
    count = math.prod(use.extents[axis] for axis in axes)
    if all(len(index.terms) < 2 for index in use.position):
        count = min(count, node.size)
    # What does not depend on the inner loops is hoisted, and unrolled axes share their values.
    rank = len(kernel.shape)
    outer_rank = rank if rank in axes else max((axis for axis in axes if axis < rank), default=0)
    repeats = (n for axis, n in enumerate(use.extents[:outer_rank]) if axis not in axes)
    return count * math.prod(size for size in repeats if size > MAX_UNROLLED_AXIS)


def _has_expensive_consumers(fold: Node, group: FusionGroup) -> bool:
    """Return whether ``group`` is faster as a vector loop than as scalar code after each row."""
    is_scalar_code = fold.params.lanes > 1 and math.prod(group.kernel.shape) == fold.size
    is_expensive = group.cost > _STORAGE_COST and group.cost * fold.size > _MAX_SCALAR_COST
    return is_scalar_code and is_expensive and not group.kernel.looped_folds


class _Partitioner:
    def __init__(self, roots: Sequence[Node], effects: Sequence[Node]) -> None:
        self.nodes = sort_topologically([*roots, *effects])
        self.costs, self.unrolled_folds = estimate_costs(self.nodes)
        self.uses: dict[Node, dict[FusionGroup, dict[Use, None]]] = defaultdict(dict)
        self.min_depths = dict.fromkeys(roots, 0) | dict.fromkeys(effects, 1)  # of stored nodes
        self.steps: list[tuple[int, Kernel | Node]] = []
        self.shared_groups: dict[Any, FusionGroup] = {}

    def run(self) -> list[Kernel | Node]:
        heights: dict[Node, int] = {}
        for node in self.nodes:
            heights[node] = max([heights[operand] + 1 for operand in node.operands], default=0)
        for node in sorted(self.nodes, key=heights.__getitem__)[::-1]:
            if node.primitive is not INPUT:
                self._place_node(
                    node, {g: list(uses) for g, uses in self.uses.pop(node, {}).items()}
                )
        return [step for _, step in sorted(self.steps, key=lambda step: step[0])[::-1]]

    def _place_node(self, node: Node, uses: dict[FusionGroup, list[Use]]) -> None:
        for group in uses:
            group.pending_count -= 1
        can_fuse = is_fusible(node)
        is_free = can_fuse and node.primitive in _FREE_PRIMITIVES
        if is_free or (can_fuse and node not in self.min_depths and self._should_fuse(node, uses)):
            for group, group_uses in uses.items():
                self._fuse_node(node, group, group_uses)
            if node not in self.min_depths:
                return
            uses = {}
        depth = max([self.min_depths.get(node, 0), *(group.depth + 1 for group in uses)])
        if can_fuse and not is_free and self._store_in_kernel(node, uses, depth):
            return
        step: Kernel | Node = node
        if node.primitive is ELEMENTWISE and node.size:
            step = Kernel(node.shape, [node], {node}, is_compilable=False)
        self.steps.append((depth, step))
        for operand in node.operands:
            self._require_stored(operand, depth + 1)

    def _require_stored(self, node: Node, depth: int) -> None:
        self.min_depths[node] = max(self.min_depths.get(node, 0), depth)

    def _should_fuse(self, node: Node, uses: dict[FusionGroup, list[Use]]) -> bool:
        if not all(self._is_legal(node, group, group_uses) for group, group_uses in uses.items()):
            return False
        if node.primitive is FOLD and node not in self.unrolled_folds:
            return len(uses) == 1
        if node.primitive is PAD or node.size == 1:
            return True
        for group in uses:
            is_narrow = group.pending_count < _MAX_CUT_VALUES
            if group.cost > (_TARGET_KERNEL_COST if is_narrow else _MAX_KERNEL_COST):
                return False
        all_uses = [use for group_uses in uses.values() for use in group_uses]
        repeats = sum(_count_evaluations(node, use) for use in all_uses) / node.size - 1
        return repeats * (self.costs[node] - 1) <= _STORAGE_COST and len(all_uses) <= _MAX_USES

    def _is_legal(self, node: Node, group: FusionGroup, uses: list[Use]) -> bool:
        if (
            node.primitive not in (FOLD, PAD, CONCATENATE, UPDATE_SLICE)
            or node in self.unrolled_folds
        ):
            return True
        if not all(use.is_exact for use in uses):
            return False
        if node.primitive is FOLD:
            has_axis = group.find_fold_axis(node, uses) is not None
            return has_axis and not _has_expensive_consumers(node, group)
        if node.primitive is PAD and group.plan_line_buffer(node, uses):
            return True
        return group.plan_cuts(node, uses) is not None

    def _store_in_kernel(self, node: Node, uses: dict[FusionGroup, list[Use]], depth: int) -> bool:
        """Make ``node`` a root of a kernel that reads it, of a sibling, or of a new kernel."""
        is_looped = node.primitive is FOLD and node not in self.unrolled_folds
        key = depth, node.shape, is_looped and (node.params, node.operands[0].shape)
        candidates = [self.shared_groups[key]] if key in self.shared_groups else []
        readers = [group for group in uses if group.depth == depth - 1]
        if len(readers) == 1 and self.min_depths.get(node, 0) < depth:
            root_position = readers[0].make_root_use().position
            if all(
                x.position == root_position and x.is_exact and not x.in_line_buffer
                for x in uses[readers[0]]
            ):
                candidates.insert(0, readers[0])
        is_exclusive = node.primitive in (PAD, CONCATENATE, UPDATE_SLICE)
        new_group = FusionGroup(Kernel(node.shape), depth)
        for group in [*candidates, new_group]:
            is_open = group.cost <= _TARGET_KERNEL_COST and not (is_exclusive or group.cuts)
            if group.kernel.shape != node.shape or not (is_open or group is new_group):
                continue
            if self._is_legal(node, group, root_uses := [group.make_root_use()]):
                if group is new_group:
                    self.steps.append((depth, group.kernel))
                    if not is_exclusive:
                        self.shared_groups[key] = group
                group.kernel.roots.insert(0, node)
                self._fuse_node(node, group, root_uses)
                return True
        return False

    def _add_use(self, node: Node, use: Use, position: Position) -> None:
        uses = self.uses[node]
        if use.group not in uses:
            uses[use.group] = {}
            use.group.pending_count += node.primitive is not INPUT
        uses[use.group][use.move_to(position, node)] = None

    def _fuse_node(self, node: Node, group: FusionGroup, uses: list[Use]) -> None:
        """Add ``node`` to the kernel of ``group``, and record how that reads its operands."""
        primitive, rank = node.primitive, len(group.kernel.shape)
        group.kernel.nodes.add(node)
        for use in uses:
            copies = math.prod(use.extents[axis] for axis in use.get_axes() if axis > rank)
            group.cost += get_own_cost(node) * copies
        if primitive is FOLD:
            self._fuse_fold(node, group, uses)
        elif primitive is PAD and (source_uses := group.plan_line_buffer(node, uses)):
            group.kernel.line_buffered.add(node)
            for use in source_uses.values():
                axes = (use.position[axis].terms for axis in get_stencil_radii(node))
                group.spatial_axes = tuple(sorted(terms[0][0] for terms in axes))
                self._add_use(node.operands[0], use, use.position)
                self._add_use(node.operands[1], use, ())
        elif primitive in (PAD, CONCATENATE, UPDATE_SLICE):
            self._fuse_piecewise(node, group, uses)
        elif primitive is GATHER:
            *views, source = list_view_chain(node.operands[0])
            group.kernel.nodes.update(views)
            self._require_stored(source, group.depth + 1)
            for index in node.operands[1:]:
                for use in uses:
                    self._add_use(index, use, use.position[: GATHER.get_index_rank(node)])
        else:
            for use in uses:
                position = (
                    use.position
                    if primitive is ELEMENTWISE
                    else get_source_position(node, use.position)
                )
                for operand in node.operands:
                    self._add_use(operand, use, position)

    def _fuse_piecewise(self, node: Node, group: FusionGroup, uses: list[Use]) -> None:
        """Record the reads of each operand, at positions that ignore the bounds of its piece."""
        group.cuts = group.plan_cuts(node, uses) or group.cuts
        for operand_index, operand in enumerate(node.operands):
            offsets, is_shift = [0] * len(node.shape), True
            if node.primitive is CONCATENATE:
                offsets[node.params] = CONCATENATE.get_offsets(node)[operand_index]
            elif node.primitive is PAD:
                offsets = [before for before, _ in node.params.widths]
                is_shift = node.params.mode == "constant"
            elif operand_index:
                offsets = [start for start, _ in node.params]
                is_shift = all(step == 1 for _, step in node.params)
            for use in uses:
                position = tuple(x.shift(-k) for x, k in zip(use.position, offsets, strict=True))
                self._add_use(operand, use._replace(is_exact=use.is_exact and is_shift), position)

    def _fuse_fold(self, node: Node, group: FusionGroup, uses: list[Use]) -> None:
        kernel, axis, length = group.kernel, node.params.axis, FOLD.get_length(node)
        if node not in self.unrolled_folds:
            kernel.fold_axis, kernel.fold_length = group.find_fold_axis(node, uses), length
            kernel.is_row_fold, group.chunking = node.params.lanes > 1, get_chunking(node)
            kernel.looped_folds.add(node)
        for use in uses:
            if node in self.unrolled_folds:
                # Unrolled axes that the position does not use are renumbered, so reads are shared.
                loop_axis = max([len(kernel.shape), *use.get_axes()]) + 1
                extents = (*use.extents[:loop_axis], length)
            else:
                loop_axis = kernel.fold_axis or 0
                extents = tuple(length if k == loop_axis else n for k, n in enumerate(use.extents))
            index = get_fold_index(node, use.position, loop_axis)
            position = (*use.position[:axis], index, *use.position[axis + 1 :])
            self._add_use(node.operands[0], use._replace(extents=extents), position)


def partition(roots: Sequence[Node], effects: Sequence[Node] = ()) -> list[Kernel | Node]:
    """Return the steps that compute ``roots``, in an order in which they can run."""
    return _Partitioner(roots, effects).run()
