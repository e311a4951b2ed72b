"""Plans a chain of stencils: the stages along each row, and the line buffers between them."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from opsrt.engine.loops.instructions import NotCompilableError, find_dependencies
from opsrt.engine.loops.lowering import LoopBody
from opsrt.runtime.buffers import ALIGNMENT


class Stage(NamedTuple):
    """One loop along a row, which fills ``line_buffers`` or, if it is the last, the outputs."""

    line_buffers: tuple[int, ...]
    lookahead_rows: int  # by which it leads the output, and starts above the top of a band
    margin: int  # columns that it computes beyond those of the output
    row_count: int  # kept in each line buffer; a power of two
    border_width: int  # columns on each side of a row
    scale: tuple[int, int]  # its rows and columns for each row and column of the output


OUTPUT_STAGE = Stage((), 0, 0, 0, 0, (1, 1))


def _size_stage(
    line_buffers: tuple[int, ...], strides: Sequence[int], reads: Sequence[tuple[Stage, int, int]]
) -> Stage:
    """Size a stage from ``reads``: each reading stage with its row and column distances."""
    row_stride, column_stride = strides
    scales = {(row_stride * x.scale[0], column_stride * x.scale[1]) for x, _, _ in reads}
    if len(scales) > 1:
        raise NotCompilableError
    newest = max(row_stride * x.lookahead_rows + dy for x, dy, _ in reads)
    oldest = min(row_stride * (x.lookahead_rows + 1 - x.scale[0]) - dy for x, dy, _ in reads)
    margin = max(column_stride * x.margin + dx for x, _, dx in reads)
    row_count = 1 << max(newest - oldest, min(scales)[0] - 1).bit_length()
    return Stage(line_buffers, newest, margin, row_count, max(x[2] for x in reads), scales.pop())


def plan_stages(body: LoopBody) -> tuple[Stage, ...]:
    """Group the line buffers by the number of stencils below them, and by their shape."""
    if not body.line_buffers:
        return (OUTPUT_STAGE,)
    line_buffers = list(body.line_buffers)

    def list_reads(roots: list[int]) -> list[tuple[int, int, int]]:
        required = (body.instructions[k] for k in find_dependencies(body.instructions, roots))
        return [x.immediate for x in required if x.opcode == "read_line"]

    levels: list[int] = []
    groups: dict[tuple[int, tuple[int, ...], tuple[int, ...]], list[int]] = {}
    for index, line_buffer in enumerate(line_buffers):
        sources = list_reads([line_buffer.instruction])
        levels.append(max((levels[source] + 1 for source, _, _ in sources), default=0))
        key = levels[-1], line_buffer.strides, body.line_buffer_shapes[index]
        groups.setdefault(key, []).append(index)
    stages = [OUTPUT_STAGE]
    reads = [(OUTPUT_STAGE, read) for read in list_reads([value for _, value in body.stores])]
    for (_, strides, _), members in sorted(groups.items(), key=lambda group: -group[0][0]):
        distances = [(reader, abs(dy), abs(dx)) for reader, (k, dy, dx) in reads if k in members]
        stages.insert(0, _size_stage(tuple(members), strides, distances))
        roots = [line_buffers[index].instruction for index in members]
        reads += [(stages[0], read) for read in list_reads(roots)]
    return tuple(stages)


def align_size(size: int) -> int:
    return -(-size // ALIGNMENT) * ALIGNMENT


def allocate_line_buffers(
    body: LoopBody, stages: Sequence[Stage], parameters: dict[Any, int]
) -> int:
    """Lay the line buffers out in scratch memory, through ``parameters``, and return its size.

    A line buffer with a constant border has one more row, which holds the constant.
    """
    line_buffers, size = list(body.line_buffers), 0
    for stage in stages:
        for index in stage.line_buffers:
            instruction, border, _, (_, column_stride) = line_buffers[index]
            height, width = body.line_buffer_shapes[index]
            pixel_bytes = parameters["pixel size"] * body.instructions[instruction].dtype.itemsize
            # A strided read also loads the columns that it skips.
            side_width = stage.border_width + column_stride - 1
            left_bytes = align_size(side_width * pixel_bytes)
            row_bytes = left_bytes + align_size((width + side_width) * pixel_bytes)
            parameters["line offset", index] = size + left_bytes
            parameters["line stride", index] = row_bytes
            parameters["line height", index], parameters["line width", index] = height, width
            size += row_bytes * (stage.row_count + (border == "constant"))
    return size
