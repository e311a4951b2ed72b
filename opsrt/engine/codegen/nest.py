"""Emits a loop nest as one function: batch items, rows, the stages of a row, and vector loops.

A stencil reads rows that an earlier stage wrote into a line buffer, with their border added. So no
inner loop tests for an edge, and a chain of stencils stays in the cache.
"""

from opsrt.engine.codegen import gather, memory
from opsrt.engine.codegen.context import NestContext
from opsrt.engine.codegen.row import RowEmitter, emit_literal
from opsrt.engine.codegen.vectors import VectorBuilder, get_memory_type
from opsrt.engine.ir.types import is_half
from opsrt.engine.loops.instructions import find_dependencies
from opsrt.engine.loops.line_buffers import Stage
from opsrt.engine.loops.schedule import SHORT_VECTOR_LANES, Nest
from opsrt.engine.loops.streams import Stream
from opsrt.runtime import llvm_jit
from opsrt.runtime.buffers import ALIGNMENT
from opsrt.runtime.function_builder import Int

# Instructions wait for each other's results, so each works on several registers at once.
_MAX_TWO_REGISTER_BODY = 64
_MIN_CHAIN_LENGTH, _MAX_CHAIN_LENGTH = 30, 160  # of a serial body that takes four registers
_MIN_STREAMED_VECTORS = 12  # in a row
_MAX_STRIDED_LANES = 64  # over all the strided streams of a stage
_MAX_CODE_SIZE = 1200  # instructions times registers


def _emit_misalignment(address: Int, stream: Stream, width: int) -> Int:
    """Return the columns, modulo ``width``, by which a row starts after an aligned vector."""
    pitch = stream.pitch or 1
    even_factor = pitch & -pitch
    return address // (stream.dtype.itemsize * even_factor) * pow(pitch // even_factor, -1, width)


def _choose_lane_counts(context: NestContext, row: RowEmitter) -> tuple[int, ...]:
    """Return the lanes of a stage's vector loops, the widest first."""
    nest, length = context.nest, len(row.all_instructions)
    if nest.lane_limit:
        return (nest.lane_limit,) * (nest.lane_limit > 1)
    dtypes = [nest.instructions[index].dtype for index in row.varying or row.body]
    sizes = [4 if is_half(dtype) else dtype.itemsize for dtype in dtypes if dtype.kind != "b"] or [
        1
    ]
    widest = max(sizes)
    has_interleaved_bytes = widest == 1 and any(stream.span > 1 for stream in nest.streams)
    depths: dict[int, int] = {}
    for index in row.all_instructions:
        operand_depths = [depths.get(k, 0) for k in nest.instructions[index].operands]
        depths[index] = max(operand_depths, default=0) + 1
    is_latency_bound = length <= _MAX_TWO_REGISTER_BODY or length < 4 * max(depths.values())
    registers = (
        2 if (is_latency_bound and not has_interleaved_bytes) or row.index_instructions else 1
    )
    if nest.fold_passes and not nest.is_row_fold and length <= _MAX_TWO_REGISTER_BODY:
        registers = 4
    elif _MIN_CHAIN_LENGTH <= length <= _MAX_CHAIN_LENGTH and length < 3 * max(depths.values()):
        registers = max(registers, 2 if row.index_instructions or has_interleaved_bytes else 4)
    # The narrowest instruction should fill a register too, as far as the code size allows.
    affordable = 1 << max(_MAX_CODE_SIZE // length, 1).bit_length() - 1
    registers = max(registers, min(widest // min(sizes), affordable))
    # A strided stream takes instructions for each lane, and their compilation time is quadratic.
    body = [nest.instructions[index] for index in row.all_instructions]
    accesses = [instruction.immediate for instruction in body if instruction.opcode == "load"]
    accesses += [] if row.targets else [access for access, _ in nest.stores]
    strided_count = sum(nest.streams[nest.access_lanes[k][0]].pitch is None for k in accesses)
    lanes = registers * context.vector_bytes // widest
    if strided_count:
        lanes = min(lanes, 1 << max(_MAX_STRIDED_LANES // strided_count, 1).bit_length() - 1)
    lanes = max(lanes, SHORT_VECTOR_LANES)
    return (lanes, SHORT_VECTOR_LANES) if lanes > 2 * SHORT_VECTOR_LANES else (lanes,)


class NestEmitter:
    """The function's tuple holds the parameter array, the scratch buffer, then the arrays.

    Attributes:
        text: The function's LLVM IR.
        parameter_keys: The key of each element of the parameter array.
    """

    def __init__(self, nest: Nest, vector_bytes: int) -> None:
        self.nest, self.context = nest, NestContext(nest, vector_bytes)
        self.function, self.load_parameter = self.context.function, self.context.load_parameter
        self._stage_by_buffer = {k: stage for stage in nest.stages for k in stage.line_buffers}
        for index, stage in self._stage_by_buffer.items():
            if self._is_unbuffered(stage):
                self.context.unbuffered_lines.add(index)
        self._emit_byte_tables()
        self._emit_constant_borders()
        self._emit_items()
        with self.function.emit_if(self.load_parameter("is streamed").not_equals(0)):
            memory.emit_store_fence(self.function)
        self.text = self.function.build_ir()
        self.parameter_keys = tuple(self.context.parameter_indices)

    def _emit_byte_tables(self) -> None:
        """Prepare the tables of bytes that bytes index, which shuffles can then read."""
        instructions = self.nest.instructions
        for opcode, dtype, operands, view in (
            instructions if llvm_jit.has_cpu_feature("avx2") else ()
        ):
            index_dtypes = [instructions[operand].dtype for operand in operands]
            if opcode == "gather" and dtype.itemsize == 1 and index_dtypes == ["uint8"]:
                self.context.byte_tables[view] = gather.emit_byte_table(
                    self.context, self.nest.gather_plans[view]
                )

    def _emit_items(self) -> None:
        """Run rows ``start`` to ``stop``, counted through the batch, one batch item at a time."""
        function, nest, load_parameter = self.function, self.nest, self.load_parameter
        height, stop = load_parameter("height"), self.context.stop
        lookahead_rows = max(stage.lookahead_rows for stage in nest.stages)
        next_row = function.create_variable(self.context.start)
        with function.emit_loop() as break_if:
            current = next_row.get()
            break_if(current >= stop)
            item, top = current // height, current % height
            row_count = (height - top).emit_min(stop - current)
            next_row.set(current + row_count)
            self._item_starts = [
                self.context.addresses[stream.array] + load_parameter("offset", index)
                for index, stream in enumerate(nest.streams)
            ]
            for axis in reversed(range(nest.batch_rank)):
                length = load_parameter("batch", axis)
                coordinate, item = item % length, item // length
                for index, start in enumerate(self._item_starts):
                    self._item_starts[index] = start + coordinate * load_parameter(
                        "stride", index, axis
                    )
            with function.emit_for_range(top - 2 * lookahead_rows, top + row_count) as output_row:
                for stage in nest.stages:
                    if len(nest.stages) == 1:
                        self._emit_row(stage, output_row)
                    elif not self._is_unbuffered(stage):
                        self._emit_required_rows(stage, output_row, top)

    def _emit_required_rows(self, stage: Stage, output_row: Int, top: Int) -> None:
        """Emit the loop over the rows of ``stage`` that must be computed before ``output_row``."""
        scale = stage.scale[0]
        newest = output_row * scale + stage.lookahead_rows
        first = (newest - (scale - 1)).emit_max((top * scale - stage.lookahead_rows).emit_max(0))
        end = newest + 1
        if stage.line_buffers:
            end = end.emit_min(self.load_parameter("line height", stage.line_buffers[0]))
        with self.function.emit_for_range(first, end) as row:
            self._emit_row(stage, row)

    def _emit_border_source(self, index: Int, length: Int, border: str) -> Int:
        """Return the index inside the image whose value a read at ``index`` receives."""
        if border != "reflect":
            return index.emit_max(0).emit_min(length - 1)
        period = ((length - 1) * 2).emit_max(1)
        phase = index.emit_max(index * -1) % period
        return phase.emit_min(period - phase)

    def _locate_buffer_row(self, line_buffer: int, slot: Int | int) -> Int:
        start = self.context.scratch + self.load_parameter("line offset", line_buffer)
        return start + self.load_parameter("line stride", line_buffer) * slot

    def _locate_stream_row(self, stream_index: int, row: Int) -> Int:
        stride = self.load_parameter("stride", stream_index, self.nest.batch_rank)
        return self._item_starts[stream_index] + row * stride

    def _find_copied_stream(self, line_buffer: int) -> int | None:
        """Return the stream whose contiguous rows ``line_buffer`` would only copy, if any."""
        instruction, _, _, (_, column_stride) = self.nest.line_buffers[line_buffer]
        opcode, _, _, access = self.nest.instructions[instruction]
        if opcode != "load" or column_stride > 1:
            return None
        stream_index, _ = self.nest.access_lanes[access]
        return stream_index if self.nest.streams[stream_index].pitch == 1 else None

    def _is_unbuffered(self, stage: Stage) -> bool:
        """Return whether the stage's rows are read from the input, as they need no side border."""
        streams = list(map(self._find_copied_stream, stage.line_buffers))
        return bool(streams) and None not in streams and not stage.border_width

    def _locate_line(self, index: int, reader_row: Int) -> Int:
        """Return the address at which the ``read_line`` instruction ``index`` starts its row."""
        _, dtype, _, (line_buffer, row_offset, column_offset) = self.nest.instructions[index]
        _, border, _, (row_stride, column_stride) = self.nest.line_buffers[line_buffer]
        stage, row = self._stage_by_buffer[line_buffer], reader_row * row_stride + row_offset
        source_row = self._emit_border_source(
            row, self.load_parameter("line height", line_buffer), border
        )
        if line_buffer in self.context.unbuffered_lines:
            address = self._locate_stream_row(
                self._find_copied_stream(line_buffer) or 0, source_row
            )
        else:
            address = self._locate_buffer_row(line_buffer, source_row & (stage.row_count - 1))
        if border == "constant":
            constant_row = self._locate_buffer_row(line_buffer, stage.row_count)
            address = self.function.emit_select(source_row.equals(row), address, constant_row)
        first_column = column_offset - column_offset % column_stride
        byte_offset: Int = self.load_parameter("pixel size") * (first_column * dtype.itemsize)
        return byte_offset + address

    def _emit_constant_borders(self) -> None:
        """Fill the line buffers of a constant border once. Rows overwrite only their interiors."""
        for index, (instruction, border, fill, _) in enumerate(self.nest.line_buffers):
            if border != "constant":
                continue
            stage, dtype = self._stage_by_buffer[index], self.nest.instructions[instruction].dtype
            vectors, element_type = (
                VectorBuilder(self.function, ALIGNMENT // dtype.itemsize),
                get_memory_type(dtype),
            )
            if fill in self.context.scalars:
                filled = vectors.splat(element_type, self.context.scalars[fill])
            else:
                filled = vectors.pack(emit_literal(vectors, self.nest.instructions[fill]))
            pixel_bytes = self.load_parameter("pixel size") * dtype.itemsize
            first = (
                self._locate_buffer_row(index, 0) - pixel_bytes * stage.border_width
            ) & -ALIGNMENT
            row_bytes = (
                self.load_parameter("line width", index) + stage.border_width
            ) * pixel_bytes
            end = self._locate_buffer_row(index, stage.row_count) + row_bytes
            with self.function.emit_for_range(first, end, ALIGNMENT) as address:
                vectors.store(address, element_type, filled)

    def _emit_side_borders(self, line_buffer: int, row_address: Int) -> None:
        instruction, border, *_ = self.nest.line_buffers[line_buffer]
        border_width, dtype = (
            self._stage_by_buffer[line_buffer].border_width,
            self.nest.instructions[instruction].dtype,
        )
        if border == "constant" or not border_width:
            return
        function, element_type, scalars = (
            self.function,
            get_memory_type(dtype),
            VectorBuilder(self.function, 1),
        )
        width = self.load_parameter("line width", line_buffer)
        pixel_bytes = self.load_parameter("pixel size") * dtype.itemsize
        with (
            function.emit_for_range(1, border_width + 1) as distance,
            function.emit_for_range(0, pixel_bytes, dtype.itemsize) as channel,
        ):
            for column in distance * -1, width - 1 + distance:
                source = self._emit_border_source(column, width, border)
                value = scalars.load(row_address + source * pixel_bytes + channel, element_type)
                scalars.store(row_address + column * pixel_bytes + channel, element_type, value)

    def _emit_column_count(self, stage: Stage, row: Int) -> Int:
        load_parameter, width = self.load_parameter, self.load_parameter("width")
        if not self.nest.line_buffers:
            return width.emit_min(
                load_parameter("total width") - row * load_parameter("block length")
            )
        if stage.line_buffers:
            width = (width - 1) * stage.scale[1] + (1 + stage.margin)
            width = width.emit_min(load_parameter("line width", stage.line_buffers[0]))
        return width * load_parameter("pixel size")

    def _emit_row(self, stage: Stage, row: Int) -> None:
        function, nest = self.function, self.nest
        targets = {
            k: self._locate_buffer_row(k, row & (stage.row_count - 1)) for k in stage.line_buffers
        }
        roots = [nest.line_buffers[k].instruction for k in targets] or [k for _, k in nest.stores]
        required = find_dependencies(nest.instructions, roots)
        lines = {
            k: self._locate_line(k, row)
            for k in required
            if nest.instructions[k].opcode == "read_line"
        }
        starts = [self._locate_stream_row(index, row) for index in range(len(nest.streams))]
        emitter, stop = (
            RowEmitter(self.context, starts, targets, lines),
            self._emit_column_count(stage, row),
        )
        if nest.is_row_fold:
            emitter.emit_row_folds()
        column = function.create_variable(0)
        for index, lanes in enumerate(_choose_lane_counts(self.context, emitter)):
            emitter.streamed_columns = None if index else self._emit_streamed_columns(stop, lanes)
            with function.emit_if(stop - column.get() >= lanes):
                column.set(self._emit_vector_loop(emitter, lanes, column.get(), stop))
        emitter.streamed_columns = None
        emitter.emit_columns(VectorBuilder(function, 1), column.get(), stop)
        for line_buffer, target in targets.items():
            self._emit_side_borders(line_buffer, target)

    def _emit_vector_loop(self, emitter: RowEmitter, lanes: int, start: Int, stop: Int) -> Int:
        """Cover the columns from ``start`` with vectors, and return the first that is left over.

        The last vector overlaps the one before, and so may the second, to align the stores. In
        place that would read results, so there the narrower loops finish the row.
        """
        function, nest = self.function, self.nest
        is_in_place = self.load_parameter("is in place").not_equals(0)
        last = function.emit_select(is_in_place, start + ((stop - start) & -lanes), stop) - lanes
        skew, stream_index = start * -1, nest.access_lanes[nest.stores[0][0]][0]
        if not emitter.targets and nest.streams[stream_index].pitch and not nest.fold_passes:
            misalignment = _emit_misalignment(
                emitter.starts[stream_index], nest.streams[stream_index], lanes
            )
            skew = function.emit_select(is_in_place, skew, misalignment)
        column = function.create_variable(start)
        with function.emit_loop() as break_if:
            first = column.get()
            is_aligned = ((first + skew) & (lanes - 1)).equals(0)
            end = function.emit_select(is_aligned, first + ((last - first) & -lanes), first)
            emitter.emit_columns(
                VectorBuilder(function, lanes, self.context.vector_bytes), first, end + 1
            )
            break_if(end.equals(last))
            column.set((((end + skew + lanes) & -lanes) - skew).emit_min(last))
        return last + lanes

    def _emit_streamed_columns(self, column_count: Int, lanes: int) -> tuple[Int, Int]:
        """Return the first column that may be stored around the cache, and the count of those.

        The vectors at the ends of a row overlap, and a line that is stored both ways is very slow.
        """
        function, is_enabled = self.function, self.load_parameter("is streamed").not_equals(0)
        is_streamed = function.emit_and(is_enabled, column_count >= _MIN_STREAMED_VECTORS * lanes)
        return function.make_constant(lanes), function.emit_select(
            is_streamed, column_count - 3 * lanes, 0
        )
