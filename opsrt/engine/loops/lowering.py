"""Lowers the nodes of a kernel to the instructions of one loop iteration."""

import math
from bisect import bisect_right
from collections.abc import Sequence
from functools import reduce
from itertools import batched, pairwise
from typing import Any

import numpy as np

from opsrt.engine.ir.indices import (
    Index,
    Position,
    Region,
    broadcast_position,
    get_index_bounds,
    make_index,
)
from opsrt.engine.ir.node import Lowering, Node
from opsrt.engine.loops.expansions import expand_function, get_part_dtype
from opsrt.engine.loops.instructions import (
    COORDINATE,
    Access,
    GatheredAxis,
    InstructionList,
    LineBuffer,
    NotCompilableError,
    get_or_assign_index,
)
from opsrt.engine.loops.kernel import Kernel
from opsrt.engine.primitives import CONSTANT, ELEMENTWISE, FOLD, GATHER, IOTA
from opsrt.engine.primitives.fold import get_fold_index
from opsrt.engine.primitives.pad import get_stencil_radii
from opsrt.engine.primitives.sources import get_constant_value
from opsrt.engine.primitives.view import get_source_position, get_view_indices

MAX_PITCH = 8  # the widest interleaving that is read with shuffles
MAX_UNROLLED_AXIS = 4
_MAX_UNROLLED_CHANNELS = 64
_MAX_LOWERED_ELEMENTS = 100_000
_INT32 = np.dtype(np.int32)

type Value = Any  # the index of an instruction, or a pair of them for a complex number


class SplitRequest(Exception):
    """The loop along ``axis`` must be split into ``parts``, which are slices of its iterations.

    Without ``parts``, it must be unrolled.
    """

    def __init__(self, axis: int, parts: Sequence[slice] = ()) -> None:
        self.axis, self.parts = axis, parts


class LoopBody(InstructionList):
    """The instructions that compute ``regions``, which have one shape, of the roots of ``kernel``.

    Attributes:
        arrays: The index of each stored node that is read or written.
        extents: The length of each loop axis.
        stores: The access and the instruction of each result.
        spatial_axes: The loop axes along which line buffers have their rows and columns.
        chunk_start: The access whose value is the first index of the current chunk of a fold.
    """

    def __init__(self, kernel: Kernel, regions: Sequence[Region]) -> None:
        super().__init__()
        self.kernel, self.is_row_fold = kernel, kernel.is_row_fold
        self.extents = (*map(len, regions[0]), kernel.fold_length)
        self.arrays: dict[Node, int] = {}
        self.accesses: dict[Access, int] = {}
        self.gathered_views: dict[tuple[Access, tuple[GatheredAxis, ...]], int] = {}
        self.line_buffers: dict[LineBuffer, int] = {}
        self.line_buffer_shapes: dict[int, tuple[int, ...]] = {}
        self.stores: list[tuple[int, int]] = []
        self.spatial_axes: tuple[int, ...] = ()
        self.chunk_start: int | None = None
        self.fold_total = kernel.fold_length
        self._stage_extents = self.extents  # they differ while a line buffer's source is lowered
        self._values: dict[tuple[Node, Position, tuple[int, ...]], Value] = {}
        for root in kernel.roots:
            for region in regions:
                position = tuple(
                    make_index(axis, r.step, r.start) if len(r) > 1 else Index(r.start)
                    for axis, r in enumerate(region)
                )
                value = self._lower(root, position)
                parts = value if type(value) is tuple else [value]
                self.stores += zip(self._add_accesses(root, position), parts, strict=True)

    def _lower(self, root: Node, root_position: Position) -> Value:
        """Run the primitives' lowering rules, with an explicit stack for long chains."""
        stack: list[tuple[Any, Lowering]] = []
        request: tuple[Node, Position] | None = root, root_position
        value = None
        while True:
            if request is not None:
                key = (*request, self._stage_extents)
                node, position = request
                if (value := self._values.get(key)) is None:
                    if len(self._values) > _MAX_LOWERED_ELEMENTS:
                        raise NotCompilableError
                    if node in self.kernel.nodes:
                        stack.append((key, node.primitive.lower(node, position, self)))
                    else:
                        value = self._values[key] = self._add_load(node, position)
            if not stack:
                return value
            try:
                request = stack[-1][1].send(value)
            except StopIteration as result:
                value = self._values[stack.pop()[0]] = result.value
                request = None

    def _get_array(self, node: Node) -> int:
        return get_or_assign_index(self.arrays, node)

    def _add_accesses(self, node: Node, position: Position) -> list[int]:
        """Return the access of an element of ``node``, or those of its two parts."""
        array, dtype = self._get_array(node), node.dtype
        part = get_part_dtype(dtype) if dtype.kind == "c" else dtype
        offsets = range(0, dtype.itemsize, part.itemsize)
        return [
            get_or_assign_index(self.accesses, Access(array, position, part, k)) for k in offsets
        ]

    def _add_load(self, node: Node, position: Position) -> Value:
        dtype = get_part_dtype(node.dtype) if node.dtype.kind == "c" else node.dtype
        if node.size == 1:
            offsets = range(0, node.dtype.itemsize, dtype.itemsize)
            parts = [self.add("parameter", dtype, (), (self._get_array(node), k)) for k in offsets]
        else:
            parts = [self.add("load", dtype, (), k) for k in self._add_accesses(node, position)]
        return tuple(parts) if len(parts) > 1 else parts[0]

    def _add_coordinate_access(self, index: Index) -> int:
        return get_or_assign_index(self.accesses, Access(COORDINATE, (index,), _INT32))

    def add_coordinate(self, node: Node, index: Index) -> int:
        """Return element ``index`` of the iota ``node``."""
        _, start, step = node.params
        terms = tuple((axis, step * loop_step) for axis, loop_step in index.terms)
        access = self._add_coordinate_access(Index(start + step * index.start, terms))
        return self.add("load", _INT32, (), access)

    def add_elementwise(self, node: Node, operands: list[Value]) -> Value:
        function = node.params.function
        if function == "copy":
            return operands[0]
        expansion = expand_function(function, tuple([x.dtype for x in node.operands]), node.dtype)
        if expansion is None:
            return self.add(function, node.dtype, tuple(operands))
        instructions, results = expansion
        indices = [k for value in operands for k in (value if type(value) is tuple else [value])]
        for opcode, dtype, arguments, immediate in instructions[len(indices) :]:
            indices.append(
                self.add(opcode, dtype, tuple([indices[k] for k in arguments]), immediate)
            )
        return tuple(indices[k] for k in results) if len(results) > 1 else indices[results[0]]

    def _request_split(self, axis: int, parts: Sequence[slice]) -> SplitRequest:
        extent, is_last = self.extents[axis], math.prod(self.kernel.shape[axis + 1 :]) == 1
        has_short_parts = extent <= min(MAX_UNROLLED_AXIS * len(parts), _MAX_UNROLLED_CHANNELS)
        if axis == self.kernel.fold_axis or axis in self.spatial_axes:
            raise NotCompilableError
        is_unrolled = extent <= MAX_UNROLLED_AXIS or (is_last and has_short_parts)
        return SplitRequest(axis, () if is_unrolled else parts)

    def find_interval(self, index: Index, starts: Sequence[int]) -> int:
        """Return which of the intervals that begin at ``starts`` contains ``index``.

        Raise ``SplitRequest`` if that depends on the iteration.
        """
        low, high = get_index_bounds(index, tuple(map(range, self._stage_extents)))
        crossed = [start for start in starts if low < start <= high]
        if not crossed:
            return bisect_right(starts, low) - 1
        if len(index.terms) > 1:
            raise NotCompilableError
        ((axis, step),) = index.terms
        cuts = {
            -((index.start - k) // step) if step > 0 else (k - index.start) // step + 1
            for k in crossed
        }
        raise self._request_split(
            axis, [slice(*ends) for ends in pairwise([0, *sorted(cuts), None])]
        )

    def require_constant_remainder(self, index: Index, divisor: int) -> None:
        """Raise ``SplitRequest`` unless ``index % divisor`` is the same in every iteration."""
        for axis, step in index.terms:
            if step % divisor:
                period = divisor // math.gcd(step, divisor)
                raise self._request_split(axis, [slice(k, None, period) for k in range(period)])

    def add_fold(self, node: Node, position: Position) -> Lowering:
        (source,), (function, axis, lanes, depth, chunk) = node.operands, node.params
        before, after = position[:axis], position[axis + 1 :]
        if node in self.kernel.looped_folds:
            index = get_fold_index(node, position, self.kernel.fold_axis or 0)
            if chunk:
                self.chunk_start = self._add_coordinate_access(Index(index.start, index.terms[:-1]))
                self.fold_total = source.shape[axis]
            value = yield source, (*before, index, *after)
            return self.add("fold", node.dtype, (value,), (function, lanes, depth))

        def combine_values(values: Sequence[int]) -> int:
            return reduce(lambda left, right: self.add(function, node.dtype, (left, right)), values)

        values = []
        for offset in range(FOLD.get_length(node)):
            values.append((yield source, (*before, Index(offset), *after)))
        values = list(map(combine_values, batched(values, depth, strict=False)))
        while len(values) > 1:
            values = list(map(combine_values, batched(values, 2, strict=False)))
        return values[0]

    def read_line_buffer(self, node: Node, position: Position) -> Lowering:
        """Return the element of the pad ``node`` at ``position``, from the rows of its source."""
        (source, fill), center, extents = node.operands, list(position), list(self._stage_extents)
        reads = {}  # the stride and the offset along each spatial loop axis
        for own_axis, radius in get_stencil_radii(node).items():
            index = position[own_axis].shift(-node.params.widths[own_axis][0])
            if len(index.terms) != 1:
                raise NotCompilableError
            ((axis, step),) = index.terms
            center[own_axis], reads[axis] = index, (1, 0)
            if radius:
                center[own_axis], reads[axis] = make_index(axis), (step, index.start)
                extents[axis] = source.shape[own_axis]
        self.spatial_axes = tuple(sorted(reads))
        strides, offsets = zip(*(reads[axis] for axis in self.spatial_axes), strict=True)
        fill_value = yield fill, ()
        if strides[1] > 1 and self._is_widened_byte(source, fill):  # skip columns as bytes
            (source,) = source.operands
            fill_value = self.add_literal(get_constant_value(fill), source.dtype)
        outer_extents, self._stage_extents = self._stage_extents, tuple(extents)
        value = yield source, tuple(center)
        self._stage_extents = outer_extents
        mode = node.params.mode
        line_buffer = LineBuffer(value, mode, fill_value if mode == "constant" else value, strides)
        buffer_index = get_or_assign_index(self.line_buffers, line_buffer)
        shape = tuple(extents[axis] for axis in self.spatial_axes)
        if self.line_buffer_shapes.setdefault(buffer_index, shape) != shape:
            raise NotCompilableError
        value = self.add("read_line", source.dtype, (), (buffer_index, *offsets))
        return value if source.dtype == node.dtype else self.add("cast", node.dtype, (value,))

    def _is_widened_byte(self, node: Node, fill: Node) -> bool:
        """Return whether ``node`` casts bytes to integers, and a byte can also hold ``fill``."""
        if node not in self.kernel.nodes or node.primitive is not ELEMENTWISE:
            return False
        is_cast = node.params.function == "cast" and node.operands[0].dtype == np.uint8
        fits = fill.primitive is CONSTANT and 0 <= get_constant_value(fill) <= 255
        return is_cast and fits and node.dtype.kind in "iu"

    def add_gather(self, node: Node, position: Position) -> Lowering:
        (source, *indices), rank = node.operands, GATHER.get_index_rank(node)
        reads = [
            _strip_views(x, broadcast_position(position[:rank], x.shape), True) for x in indices
        ]
        trailing_sizes = source.shape[len(indices) :]
        reads += [
            (IOTA(params=(n, 0, 1)), (x,))
            for n, x in zip(trailing_sizes, position[rank:], strict=True)
        ]
        view_position, axes, operands = [], list[GatheredAxis](), []
        for size, (index, index_position), original in zip(
            source.shape, reads, [*indices, *[None] * len(trailing_sizes)], strict=True
        ):
            is_coordinate = (
                index.primitive is IOTA and index.params[1:] == (0, 1) and index.size <= size
            )
            if is_coordinate and not index_position[0].terms:
                view_position.append(index_position[0])
                continue
            view_position.append(make_index(len(axes)))
            steps = {step for _, step in index_position[0].terms} if is_coordinate else None
            axes.append(GatheredAxis(size, steps == {1} and len(index_position[0].terms) == 1))
            if is_coordinate:
                operands.append(self.add_coordinate(index, index_position[0]))
            else:
                assert original is not None
                operands.append(
                    (yield original, broadcast_position(position[:rank], original.shape))
                )
        source, source_position = _strip_views(source, tuple(view_position))
        view = Access(self._get_array(source), source_position, source.dtype), tuple(axes)
        view_index = get_or_assign_index(self.gathered_views, view)
        return self.add("gather", node.dtype, tuple(operands), view_index)


def _strip_views(node: Node, position: Position, with_casts: bool = False) -> tuple[Node, Position]:
    """Follow a read of ``node`` through views, and optionally through casts to int64."""
    while True:
        is_cast = node.primitive is ELEMENTWISE and node.params[:2] == ("cast", np.int64)
        if get_view_indices(node) is not None:
            position = get_source_position(node, position)
        elif not (with_casts and is_cast):
            return node, position
        node = node.operands[0]
