"""A kernel while it is being formed, and the legality of adding a node to it."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from opsrt.engine.ir.indices import (
    Index,
    Position,
    broadcast_position,
    get_index_bounds,
    make_identity_position,
    make_index,
)
from opsrt.engine.ir.node import Node
from opsrt.engine.ir.types import Shape
from opsrt.engine.loops.kernel import Kernel
from opsrt.engine.loops.lowering import MAX_PITCH, MAX_UNROLLED_AXIS
from opsrt.engine.primitives import CONCATENATE, CONSTANT, FOLD, INPUT, PAD, UPDATE_SLICE
from opsrt.engine.primitives.fold import TAIL_LANES
from opsrt.engine.primitives.pad import get_stencil_radii

_MAX_PIECES = 36  # into which concatenations, updates and pads may split one kernel
_MAX_STENCIL_OFFSET = 40
_MAX_LINE_BUFFERS = 48


class Use(NamedTuple):
    """One way in which a kernel reads a node.

    ``extents`` are the lengths of the loop axes: the kernel's, its fold's, then unrolled ones.
    """

    group: FusionGroup
    position: Position
    extents: Shape
    in_line_buffer: bool = False
    is_exact: bool = True  # false below a mirrored border or a strided update

    def move_to(self, position: Position, node: Node) -> Use:
        return self._replace(position=broadcast_position(position, node.shape))

    def get_axes(self) -> set[int]:
        return {axis for index in self.position for axis, _ in index.terms}

    def split_terms(self, index: Index) -> tuple[list[tuple[int, int]], range]:
        """Return the terms of ``index`` along real loops, and the starts that unrolling gives."""
        first_unrolled = len(self.group.kernel.shape) + 1
        unrolled = Index(index.start, tuple(t for t in index.terms if t[0] >= first_unrolled))
        low, high = get_index_bounds(unrolled, tuple(map(range, self.extents)))
        return [term for term in index.terms if term[0] < first_unrolled], range(low, high + 1)


def _list_boundaries(node: Node) -> Iterator[tuple[int, Sequence[int], int]]:
    """Yield each axis along which ``node`` is defined piecewise, its boundaries and its period."""
    if node.primitive is CONCATENATE:
        yield node.params, CONCATENATE.get_offsets(node)[1:], 1
    elif node.primitive is PAD:
        for axis, segments in enumerate(PAD.get_segments(node)):
            yield axis, [segment.start for segment in segments[1:]], 1
    else:
        for axis, written in enumerate(UPDATE_SLICE.get_region(node)):
            yield axis, [written.start, written.stop], written.step if len(written) > 1 else 1


@dataclass(eq=False)
class FusionGroup:
    """``depth`` orders the steps: a step runs before every step of a lower depth."""

    kernel: Kernel
    depth: int
    cost: float = 0
    pending_count: int = 0  # nodes that are read, and not yet fused or stored
    cuts: dict[int, tuple[set[int], int]] = field(default_factory=dict)  # and the period, by axis
    spatial_axes: tuple[int, ...] = ()
    chunking: tuple[int, ...] = ()

    def make_root_use(self) -> Use:
        shape = self.kernel.shape
        return Use(self, make_identity_position(shape), (*shape, 1))

    def plan_cuts(self, node: Node, uses: Sequence[Use]) -> dict[int, tuple[set[int], int]] | None:
        """Return the loop axes' cuts after adding a piecewise ``node``, or None if illegal."""
        cuts, shape = dict(self.cuts), self.kernel.shape
        for own_axis, boundaries, period in _list_boundaries(node):
            for use in uses:
                index = use.position[own_axis]
                low, high = get_index_bounds(index, tuple(map(range, use.extents)))
                crossed = [boundary for boundary in boundaries if low < boundary <= high]
                terms, starts = use.split_terms(index)
                if not terms or (not crossed and period == 1):
                    continue
                axis, step = terms[0]
                if len(terms) > 1 or axis == self.kernel.fold_axis or axis in self.spatial_axes:
                    return None
                points, old_period = cuts.get(axis, (set(), 1))
                added = {(b - start - (step < 0)) // step for b in crossed for start in starts}
                cuts[axis] = points | added, math.lcm(old_period, period // math.gcd(period, step))
        counts = [
            min((len(points) + 1) * period, shape[axis])
            for axis, (points, period) in cuts.items()
            if shape[axis] > MAX_UNROLLED_AXIS
        ]
        return cuts if math.prod(counts) <= _MAX_PIECES else None

    def plan_line_buffer(self, node: Node, uses: Sequence[Use]) -> dict[Use, Use] | None:
        """Map each use of a pad to the use of its source by a line buffer, or return None."""
        (source, fill), radii = node.operands, get_stencil_radii(node)
        is_eligible = len(radii) == 2 and node.params.mode not in ("symmetric", "wrap")
        is_eligible &= fill.primitive in (INPUT, CONSTANT) and node.dtype.kind != "c"
        is_eligible &= self.kernel.fold_axis is None and source.size > 0
        if not is_eligible or len(self.kernel.line_buffered) >= _MAX_LINE_BUFFERS:
            return None
        if any(pair != (0, 0) for k, pair in enumerate(node.params.widths) if k not in radii):
            return None
        # A strided stencil over many channels is vectorized along them, which needs no buffer.
        channel_count = math.prod(source.shape[max(radii) + 1 :])
        max_step = MAX_PITCH if channel_count <= MAX_UNROLLED_AXIS else 1
        source_uses, spatial_axes = {}, {self.spatial_axes} - {()}
        for use in uses:
            position, extents, axes = list(use.position), list(use.extents), []
            for own_axis, radius in radii.items():
                terms, starts = use.split_terms(use.position[own_axis])
                before, size = node.params.widths[own_axis][0], source.shape[own_axis]
                if len(terms) != 1 or terms[0][0] in self.cuts:
                    return None
                axis, step = terms[0]
                offset = max(abs(starts[0] - before), abs(starts[-1] - before))
                if not radius:
                    position[own_axis] = position[own_axis].shift(-before)
                elif (
                    0 < step <= max_step
                    and offset <= _MAX_STENCIL_OFFSET
                    and step * (extents[axis] - 1) < size
                ):
                    position[own_axis], extents[axis] = make_index(axis), size
                else:
                    return None
                axes.append(axis)
            other_axes = (x.terms for k, x in enumerate(use.position) if k not in radii)
            if axes[0] == axes[1] or any(a in axes for terms in other_axes for a, _ in terms):
                return None
            spatial_axes.add(tuple(sorted(axes)))
            source_uses[use] = Use(self, tuple(position), tuple(extents), True)
        return source_uses if len(spatial_axes) == 1 else None

    def find_fold_axis(self, node: Node, uses: Sequence[Use]) -> int | None:
        """Return the loop axis along which the fold ``node`` can run, or None if there is none."""
        kernel, (use, *_), is_row = self.kernel, uses, node.params.lanes > 1
        rank, length, axes = len(kernel.shape), FOLD.get_length(node), use.get_axes()
        if kernel.line_buffered or any(other.position != use.position for other in uses):
            return None
        if (
            any(axis >= rank for axis in axes)
            or math.prod(kernel.shape[a] for a in axes) > node.size
        ):
            return None
        if node.params.chunk and use.position != make_identity_position(kernel.shape):
            return None
        unused = [axis for axis, size in enumerate(kernel.shape) if size > 1 and axis not in axes]
        fold_axis = unused[0] if unused else rank
        if unused:
            is_innermost = math.prod(kernel.shape[fold_axis + 1 :]) < TAIL_LANES
            if len(unused) > 1 or not (
                is_row and is_innermost and kernel.shape[fold_axis] == length
            ):
                return None
        current = kernel.fold_axis, kernel.fold_length, kernel.is_row_fold, self.chunking
        required = fold_axis, length, is_row, get_chunking(node)
        is_compatible = kernel.fold_axis is None or current == required
        return fold_axis if is_compatible and fold_axis not in self.cuts else None


def get_chunking(node: Node) -> tuple[int, ...]:
    """Return the axis and the full length of a chunked fold, and nothing for another fold."""
    axis = node.params.axis
    return (axis, node.operands[0].shape[axis]) if node.params.chunk else ()
