"""Fits a kernel to the strides of its arrays: loop nests without sizes, and run-time parameters.

Every nest loops over batch axes, then over rows, then over a vectorized run of columns.
"""

import math
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from opsrt.engine.ir.indices import Region, get_region_shape, make_full_region
from opsrt.engine.ir.node import Node
from opsrt.engine.loops.fold_passes import FoldPass, plan_fold_passes
from opsrt.engine.loops.gather_plans import GatherPlan, LocatedView, plan_gathers
from opsrt.engine.loops.instructions import Access, Instruction, LineBuffer, NotCompilableError
from opsrt.engine.loops.kernel import Kernel
from opsrt.engine.loops.line_buffers import Stage, align_size, allocate_line_buffers, plan_stages
from opsrt.engine.loops.lowering import MAX_PITCH, MAX_UNROLLED_AXIS, LoopBody, SplitRequest
from opsrt.engine.loops.streams import Stream, choose_prefetch_distances, group_streams

SHORT_VECTOR_LANES = 8
_BLOCK_LENGTH = 8192  # a longer row is cut into blocks, so that threads can share it
_FOLDED_BLOCK_LENGTH = 512
_MIN_TRANSPOSED_RESULTS = 32
_MAX_UNROLLED_REGIONS = 256
# Pieces of one shape share a nest up to these limits, so that their loads are shared too.
_MAX_MERGED_REGIONS, _MAX_MERGED_INSTRUCTIONS = 4, 400
_MAX_SCALAR_FRACTION = 1 / 64  # a smaller piece of a kernel is not vectorized


class Nest(NamedTuple):
    """All that determines the machine code of a loop nest."""

    instructions: tuple[Instruction, ...]
    streams: tuple[Stream, ...]
    access_lanes: tuple[tuple[int, int], ...]  # the stream and the lane of each access
    stores: tuple[tuple[int, int], ...]  # the access and the instruction of each result
    line_buffers: tuple[LineBuffer, ...]
    stages: tuple[Stage, ...]
    gather_plans: tuple[GatherPlan, ...]
    fold_passes: tuple[FoldPass, ...]
    cached_instructions: tuple[int, ...]
    is_row_fold: bool  # the folds run along the columns
    chunk_start: int | None
    batch_rank: int
    lane_limit: int | None  # 1 for scalar code, or the lanes of rows shorter than two vectors


class Schedule(NamedTuple):
    nest: Nest
    parameters: dict[Any, int]
    arrays: tuple[Node, ...]  # in the order of the nest's array indices
    row_count: int  # over all the batch axes
    iteration_count: int
    unsafe_inputs: frozenset[Node]  # read elsewhere than at the element that is being written


class _Loop(NamedTuple):
    length: int
    strides: tuple[int, ...]  # in bytes, for each access
    axes: tuple[int, ...]


type _Loops = tuple[list[_Loop], _Loop, _Loop]  # batch axes, rows and columns


def _locate_access(access: Access, strides: Sequence[int], rank: int) -> tuple[int, list[int]]:
    """Return the first byte of ``access``, and its byte stride along each of ``rank`` loop axes."""
    offset, loop_strides = access.byte_offset, [0] * rank
    for (start, terms), stride in zip(access.position, strides, strict=True):
        offset += start * stride
        for axis, step in terms:
            loop_strides[axis] += step * stride
    return offset, loop_strides


def _are_adjacent(outer: _Loop, inner: _Loop) -> bool:
    return outer.strides == tuple([stride * inner.length for stride in inner.strides])


def _coalesce_loops(loops: Sequence[_Loop]) -> list[_Loop]:
    merged: list[_Loop] = []
    for loop in loops:
        if merged and _are_adjacent(merged[-1], loop):
            outer = merged.pop()
            loop = _Loop(outer.length * loop.length, loop.strides, outer.axes + loop.axes)
        merged.append(loop)
    return merged


def _unroll_channels(outer_loops: Sequence[_Loop], columns: _Loop, limit: int) -> None:
    """Request the unrolling of a loop of up to ``limit`` that is interleaved with the columns."""
    for loop in outer_loops:
        pairs = zip(loop.strides, columns.strides, strict=True)
        if loop.length <= limit and any(0 < abs(outer) < abs(inner) for outer, inner in pairs):
            raise SplitRequest(loop.axes[-1])


def _order_flat_loops(
    body: LoopBody, loops: list[_Loop], unit: _Loop, parameters: dict[Any, int], may_unroll: bool
) -> _Loops:
    *batch, columns = _coalesce_loops(loops) or [unit]
    if may_unroll and body.chunk_start is None:
        if batch and columns.length <= MAX_PITCH:
            raise SplitRequest(columns.axes[-1])
        _unroll_channels(batch, columns, MAX_UNROLLED_AXIS)
    block = _BLOCK_LENGTH if body.kernel.fold_axis is None else _FOLDED_BLOCK_LENGTH
    if columns.length > block and math.prod(loop.length for loop in batch) < 64 // (
        1 + 7 * (block < _BLOCK_LENGTH)
    ):
        rows = _Loop(-(-columns.length // block), tuple(s * block for s in columns.strides), ())
    else:
        rows, block = batch.pop() if batch else unit, 0
    parameters.update({"block length": block, "width": block or columns.length})
    return batch, rows, columns


def _order_spatial_loops(
    body: LoopBody, loops: list[_Loop], parameters: dict[Any, int], may_unroll: bool
) -> _Loops:
    x_axis = body.spatial_axes[1]
    rows, columns = (next(x for x in loops if x.axes == (axis,)) for axis in body.spatial_axes)
    batch = _coalesce_loops([loop for loop in loops if loop.axes[0] < x_axis and loop is not rows])
    trailing = _coalesce_loops([loop for loop in loops if loop.axes[0] > x_axis])
    parameters.update({"width": columns.length, "pixel size": 1})
    is_strided = any(line_buffer.strides[1] > 1 for line_buffer in body.line_buffers)
    if len(trailing) == 1 and _are_adjacent(columns, trailing[0]) and not is_strided:
        columns = trailing.pop()
        parameters["pixel size"] = columns.length
    elif may_unroll:
        _unroll_channels(batch + trailing, columns, MAX_UNROLLED_AXIS)
    return batch + trailing, rows, columns


def _order_loops(
    body: LoopBody, loops: list[_Loop], parameters: dict[Any, int], may_unroll: bool
) -> _Loops:
    """Choose the batch, row and column loops from one loop for each axis."""
    kernel, unit = body.kernel, _Loop(1, (0,) * len(body.accesses), ())
    outer = [x for x in loops[:-1] if x.length > 1 and x.axes != (kernel.fold_axis,)]
    if body.spatial_axes:
        return _order_spatial_loops(body, outer, parameters, may_unroll)
    # Follow the output through memory, which matters if it is in Fortran order.
    outer.sort(key=lambda loop: -abs(loop.strides[body.stores[0][0]]))
    if not body.is_row_fold:
        return _order_flat_loops(body, outer, unit, parameters, may_unroll)
    columns = loops[kernel.fold_axis or 0]
    if may_unroll:
        chunk_start = body.chunk_start
        unchunked = [x for x in outer if chunk_start is None or not x.strides[chunk_start]]
        _unroll_channels(unchunked, columns, MAX_PITCH - 1)
    *batch, rows = _coalesce_loops(outer) or [unit]
    has_column_outputs = kernel.fold_axis != len(kernel.shape)
    parameters.update({"block length": 0, "width": columns.length if has_column_outputs else 1})
    return batch, rows, columns


def _is_fold_transposed(body: LoopBody, loops: Sequence[_Loop]) -> bool:
    """Return whether the results are adjacent in memory, and the elements of one are far apart."""
    if body.kernel.fold_axis != len(body.kernel.shape) or body.chunk_start is not None:
        return False
    innermost = next((loop for loop in loops[-2::-1] if loop.length > 1), None)
    return (
        innermost is not None
        and innermost.length >= _MIN_TRANSPOSED_RESULTS
        and any(
            abs(across) == access.dtype.itemsize and abs(along) > MAX_PITCH * access.dtype.itemsize
            for access, across, along in zip(
                body.accesses, innermost.strides, loops[-1].strides, strict=True
            )
        )
    )


def _find_unsafe_inputs(body: LoopBody) -> frozenset[Node]:
    accesses, nodes = list(body.accesses), list(body.arrays)
    written = {accesses[access].position for access, _ in body.stores}
    safe = set() if body.line_buffers else {access.array for access in accesses}
    safe -= {access.array for access in accesses if access.position not in written}
    safe -= {access.array for access, _ in body.gathered_views}
    return frozenset(node for index, node in enumerate(nodes) if index not in safe)


def _schedule_body(
    body: LoopBody, strides: Mapping[Node, Sequence[int]], region_count: int
) -> Schedule:
    kernel, parameters = body.kernel, dict[Any, int]()
    array_strides = [*(strides[node] for node in body.arrays), (1,)]  # the last is COORDINATE's
    located = [_locate_access(x, array_strides[x.array], len(body.extents)) for x in body.accesses]
    loops = [
        _Loop(length, tuple([loop_strides[axis] for _, loop_strides in located]), (axis,))
        for axis, length in enumerate(body.extents)
    ]
    body.is_row_fold &= not _is_fold_transposed(body, loops)
    element_count = math.prod(body.extents[:-1])
    is_scalar = element_count * region_count <= _MAX_SCALAR_FRACTION * math.prod(kernel.shape)
    is_scalar &= not (body.line_buffers or kernel.looped_folds)
    may_unroll = region_count <= MAX_UNROLLED_AXIS and not is_scalar
    batch, rows, columns = _order_loops(body, loops, parameters, may_unroll)
    parameters.update({("batch", axis): loop.length for axis, loop in enumerate(batch)})
    parameters.update({"height": rows.length, "total width": columns.length})
    parameters.update({"fold length": kernel.fold_length, "fold total": body.fold_total})
    fold_strides = (0,) * len(located) if body.is_row_fold else loops[-1].strides
    access_strides = list(
        zip(fold_strides, *(x.strides for x in (*batch, rows, columns)), strict=True)
    )
    offsets = [offset for offset, _ in located]
    streams, lanes = group_streams(body, offsets, access_strides, parameters, is_scalar)
    choose_prefetch_distances(streams, len(batch), columns.length, parameters)
    views = []
    for access, axes in body.gathered_views:
        offset, view_strides = _locate_access(access, array_strides[access.array], len(axes))
        views.append(LocatedView(access, axes, offset, tuple(view_strides)))
    fold_passes, cached = plan_fold_passes(body)
    stages, lane_limit = plan_stages(body), None
    if is_scalar or (not body.spatial_axes and parameters["width"] < SHORT_VECTOR_LANES):
        lane_limit = 1
    elif not body.spatial_axes and rows.length > 1 and parameters["width"] < 2 * SHORT_VECTOR_LANES:
        lane_limit = SHORT_VECTOR_LANES
    nest = Nest(
        tuple(body.instructions),
        streams,
        lanes,
        tuple(body.stores),
        tuple(body.line_buffers),
        stages,
        plan_gathers(views, parameters),
        fold_passes,
        cached,
        body.is_row_fold,
        body.chunk_start,
        len(batch),
        lane_limit,
    )
    scratch_bytes = allocate_line_buffers(body, stages, parameters)
    for index in cached:
        parameters["cache offset", index] = scratch_bytes
        scratch_bytes += align_size(kernel.fold_length * body.instructions[index].dtype.itemsize)
    parameters["scratch bytes"] = scratch_bytes
    row_count = rows.length * math.prod(loop.length for loop in batch)
    iterations = element_count * (
        kernel.fold_length if kernel.fold_axis == len(kernel.shape) else 1
    )
    return Schedule(
        nest, parameters, tuple(body.arrays), row_count, iterations, _find_unsafe_inputs(body)
    )


def _split_regions(regions: list[Region], request: SplitRequest) -> list[list[Region]]:
    """Return the groups of regions that ``request`` asks for. Each group becomes one nest."""
    axis = request.axis

    def slice_regions(part: slice) -> list[Region]:
        return [(*region[:axis], region[axis][part], *region[axis + 1 :]) for region in regions]

    if request.parts:
        return [group for group in map(slice_regions, request.parts) if group[0][axis]]
    extent = len(regions[0][axis])
    if extent * len(regions) > _MAX_UNROLLED_REGIONS:
        return [slice_regions(slice(k, k + 1)) for k in range(extent)]
    return [[region for k in range(extent) for region in slice_regions(slice(k, k + 1))]]


def _lower_pieces(kernel: Kernel) -> list[tuple[list[Region], LoopBody | None]]:
    """Split the kernel until each piece has one loop body. Merged pieces have no body yet."""
    pending = [[make_full_region(kernel.shape)]]
    pieces: list[tuple[list[Region], LoopBody | None]] = []
    open_pieces: dict[tuple[int, ...], int] = {}
    while pending:
        regions = pending.pop()
        try:
            body = LoopBody(kernel, regions)
        except SplitRequest as request:
            pending += reversed(_split_regions(regions, request))
            continue
        index = open_pieces.get(shape := get_region_shape(regions[0]))
        merged = [] if index is None else pieces[index][0] + regions
        merged_size = len(merged) * len(body.instructions) / len(regions)
        if (
            index is None
            or len(merged) > _MAX_MERGED_REGIONS
            or merged_size > _MAX_MERGED_INSTRUCTIONS
        ):
            open_pieces[shape] = len(pieces)
            pieces.append((regions, body))
        else:
            pieces[index] = merged, None
    return pieces


def schedule_kernel(kernel: Kernel, strides: Mapping[Node, Sequence[int]]) -> list[Schedule]:
    """Return the loop nests that compute ``kernel``, given the strides of its inputs and roots."""
    schedules = []
    for regions, body in _lower_pieces(kernel):
        while True:
            try:
                schedules.append(
                    _schedule_body(body or LoopBody(kernel, regions), strides, len(regions))
                )
                break
            except SplitRequest as request:
                if request.parts:
                    raise NotCompilableError from None
                (regions,), body = _split_regions(regions, request), None
    return schedules
