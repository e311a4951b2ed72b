"""Emits the work of one stage on one row: its instructions, for a vector of columns at a time."""

from collections.abc import Iterable, Mapping, Sequence
from functools import partial

from opsrt.engine.codegen import folds, gather, interleaving, memory
from opsrt.engine.codegen.context import NestContext
from opsrt.engine.codegen.elementwise import canonicalize_nans, emit_c_call, emit_elementwise
from opsrt.engine.codegen.vectors import Vector, VectorBuilder, get_memory_type, get_register_type
from opsrt.engine.loops.fold_passes import FoldPass
from opsrt.engine.loops.gather_plans import GatherPlan
from opsrt.engine.loops.instructions import COORDINATE, Instruction, find_dependencies
from opsrt.engine.loops.streams import PREFETCH_BYTES
from opsrt.runtime.function_builder import Int

_STRIP_COLUMNS = 256  # whose gather indices are computed before any of them is loaded
_MIN_STRIP_INSTRUCTIONS = 6  # fewer index instructions do not get a loop of their own
_MAX_STRIP_INSTRUCTIONS = 500  # what the two loops exchange must fit on the stack

type Lookup = tuple[int, tuple[int, ...]]  # a load group, and the instructions of its indices


def emit_literal(vectors: VectorBuilder, instruction: Instruction) -> Vector:
    _, dtype, _, value = instruction
    value = float.fromhex(value) if type(value) is str else value
    return Vector(vectors.literal(get_register_type(dtype), value), dtype)


class RowEmitter:
    """Emits one row of a stage.

    Attributes:
        starts: The address of each stream at the first column.
        targets: The address of each line buffer's row to fill, or nothing in the output stage.
        lines: The address that each ``read_line`` instruction reads at the first column.
        body: The instructions of the loop along the row.
        varying: Those that differ between columns. The optimizer hoists the others.
        streamed_columns: The first column and the count of those stored around the cache.
    """

    def __init__(
        self,
        context: NestContext,
        starts: Sequence[Int],
        targets: dict[int, Int],
        lines: dict[int, Int],
    ) -> None:
        self.context, self.nest, self.function = context, context.nest, context.function
        self.starts, self.targets, self.lines = starts, targets, lines
        self.streamed_columns: tuple[Int, Int] | None = None
        nest, instructions = self.nest, self.nest.instructions
        self._roots = [nest.line_buffers[k].instruction for k in targets] or [
            k for _, k in nest.stores
        ]
        self.body = find_dependencies(instructions, self._roots, nest.cached_instructions)
        self.all_instructions = sorted({*self.body, *(k for x in nest.fold_passes for k in x.body)})
        self._row_scalars = dict(context.scalars)
        self._filled_caches: set[int] = set()
        self.varying: set[int] = set()
        for index in self.all_instructions:
            opcode, dtype, operands, immediate = instructions[index]
            if opcode == "load":
                stream_index, _ = nest.access_lanes[immediate]
                stream = nest.streams[stream_index]
                if stream.pitch != 0:
                    self.varying.add(index)
                elif stream.array != COORDINATE and (nest.is_row_fold or not nest.fold_passes):
                    self._row_scalars[index] = context.load_scalar(starts[stream_index], dtype)
            elif opcode in ("read_line", "gather") or self.varying.intersection(operands):
                if not (opcode == "fold" and nest.is_row_fold):
                    self.varying.add(index)
        self.index_instructions = self._find_index_instructions()
        # Of the rows that are read from the input itself, only the lowest is not yet cached.
        reads = sorted((instructions[index].immediate, index) for index in lines)
        self._leading_reads = {
            k: index for (k, _, _), index in reads if k in context.unbuffered_lines
        }.values()

    def _get_lookup(self, index: int) -> Lookup:
        _, _, operands, view = self.nest.instructions[index]
        return self.nest.gather_plans[view].load_group, operands

    def _list_gathers(self, indices: Iterable[int]) -> list[int]:
        return [index for index in indices if self.nest.instructions[index].opcode == "gather"]

    def _find_index_instructions(self) -> list[int]:
        """List the instructions that compute gather indices, and what follows from those alone.

        The chain from a coordinate through a load to the result is too long for a processor to
        overlap with the next iteration's. It can overlap them once the chain is cut into two loops.
        """
        instructions = self.nest.instructions
        indices = [
            k for index in self._list_gathers(self.body) for k in instructions[index].operands
        ]
        early = set(find_dependencies(instructions, indices))
        is_too_long = len(self.body) > _MAX_STRIP_INSTRUCTIONS
        if (
            len(early & self.varying) < _MIN_STRIP_INSTRUCTIONS
            or is_too_long
            or self.nest.fold_passes
        ):
            return []
        for index in self.body:
            opcode, _, operands, _ = instructions[index]
            varying_operands = self.varying.intersection(operands)
            if opcode != "gather" and varying_operands and varying_operands <= early:
                early.add(index)
        return sorted(early & self.varying)

    def _get_fold_length(self) -> Int:
        length, access = self.context.load_parameter("fold length"), self.nest.chunk_start
        if access is None:
            return length
        chunk_start = self.starts[self.nest.access_lanes[access][0]]
        return length.emit_min(self.context.load_parameter("fold total") - chunk_start)

    def emit_row_folds(self) -> None:
        """Run the passes along the row, whose results are then constant for its other loops."""
        for fold_pass in self.nest.fold_passes:
            emit_body = partial(self._emit_pass_body, fold_pass)
            totals = folds.emit_row_pass(
                self.context, fold_pass, self._get_fold_length(), emit_body
            )
            for index, (name, dtype) in totals.items():
                extraction = f"extractelement <1 x {get_register_type(dtype)}> {name}, i32 0"
                self._row_scalars[index] = self.function.emit_value(extraction)
            self._filled_caches.update(set(fold_pass.body) & set(self.nest.cached_instructions))

    def _locate_cache(self, index: int, column: Int) -> Int:
        start = self.context.scratch + self.context.load_parameter("cache offset", index)
        return start + column * self.nest.instructions[index].dtype.itemsize

    def _emit_pass_body(
        self, fold_pass: FoldPass, vectors: VectorBuilder, column: Int
    ) -> dict[int, Vector]:
        values = self._emit_instructions(vectors, column, fold_pass.body, {})
        for index in sorted(set(self.nest.cached_instructions) - self._filled_caches):
            if index in values:
                element_type = get_memory_type(values[index].dtype)
                vectors.store(
                    self._locate_cache(index, column), element_type, vectors.pack(values[index])
                )
        return values

    def _emit_column_folds(self, vectors: VectorBuilder, column: Int) -> dict[int, Vector]:
        totals: dict[int, Vector] = {}

        def emit_body(fold_pass: FoldPass, vectors: VectorBuilder, step: Int) -> dict[int, Vector]:
            return self._emit_instructions(
                vectors, column, fold_pass.body, dict(totals), fold_step=step
            )

        for fold_pass in () if self.nest.is_row_fold else self.nest.fold_passes:
            length, emit_pass_body = self._get_fold_length(), partial(emit_body, fold_pass)
            totals |= folds.emit_column_pass(
                self.context, fold_pass, vectors, length, emit_pass_body
            )
        return totals

    def emit_columns(self, vectors: VectorBuilder, start: Int, stop: Int) -> None:
        """Compute and store the vectors that start at the columns ``range(start, stop, width)``."""
        if self.index_instructions and vectors.width > 1:
            self._emit_strips(vectors, start, stop)
            return
        with self.function.emit_for_range(start, stop, vectors.width) as column:
            values = self._emit_column_folds(vectors, column)
            self._emit_stores(
                vectors, column, self._emit_instructions(vectors, column, self.body, values)
            )

    def _emit_strips(self, vectors: VectorBuilder, start: Int, stop: Int) -> None:
        """For each strip of columns, compute the gather offsets in one loop and load in another."""
        function, instructions = self.function, self.nest.instructions
        early = [k for k in self.body if k in self.index_instructions or k not in self.varying]
        late = [index for index in self.body if index not in self.index_instructions]
        used = set(self._roots)
        for opcode, _, operands, immediate in (instructions[index] for index in late):
            if opcode != "gather" or immediate in self.context.byte_tables:
                used.update(operands)
        allocate_strip = partial(gather.allocate_words, function, _STRIP_COLUMNS)
        saved = {index: allocate_strip() for index in self.index_instructions if index in used}
        plans = {self._get_lookup(k): self._get_plan(k) for k in self._list_gathers(late)}
        offset_buffers = {lookup: allocate_strip() for lookup in plans}
        with function.emit_for_range(start, stop, _STRIP_COLUMNS) as first:
            end = (first + _STRIP_COLUMNS).emit_min(stop)

            def locate_saved(index: int, column: Int) -> tuple[Int, str]:
                dtype = instructions[index].dtype
                return saved[index] + (column - first) * dtype.itemsize, get_memory_type(dtype)

            def locate_offsets(column: Int) -> dict[Lookup, Int]:
                sizes = {
                    lookup: 8 if plan.has_64_bit_offsets else 4 for lookup, plan in plans.items()
                }
                return {key: offset_buffers[key] + (column - first) * n for key, n in sizes.items()}

            with function.emit_for_range(first, end, vectors.width) as column:
                values = self._emit_instructions(vectors, column, early, {})
                for lookup, address in locate_offsets(column).items():
                    indices = [values[index] for index in lookup[1]]
                    gather.emit_offsets(self.context, vectors, plans[lookup], indices, address)
                for index in saved:
                    vectors.store(*locate_saved(index, column), vectors.pack(values[index]))
            with function.emit_for_range(first, end, vectors.width) as column:
                values = {
                    k: vectors.unpack(vectors.load(*locate_saved(k, column)), instructions[k].dtype)
                    for k in saved
                }
                values = self._emit_instructions(
                    vectors, column, late, values, locate_offsets(column)
                )
                self._emit_stores(vectors, column, values)

    def _get_plan(self, index: int) -> GatherPlan:
        plan: GatherPlan = self.nest.gather_plans[self.nest.instructions[index].immediate]
        return plan

    def _emit_gathers(
        self,
        vectors: VectorBuilder,
        members: list[int],
        values: Mapping[int, Vector],
        offsets: Int | None,
    ) -> dict[int, Vector]:
        """Compute the gathers ``members``, which share their indices and their loads."""
        _, dtype, operands, view = self.nest.instructions[members[0]]
        plans = list(map(self._get_plan, members))
        if (
            view in self.context.byte_tables
            and values[operands[0]].dtype == "uint8"
            and vectors.width >= 16
        ):
            table, index_name = self.context.byte_tables[view], values[operands[0]].name
            return {
                members[0]: vectors.unpack(
                    gather.emit_byte_lookup(vectors, table, index_name), dtype
                )
            }
        if offsets is None:
            offsets = gather.allocate_words(self.function, vectors.width)
            gather.emit_offsets(
                self.context, vectors, plans[0], [values[k] for k in operands], offsets
            )
        moving = [
            plans[0].is_contiguous[axis] for axis, k in enumerate(operands) if k in self.varying
        ]
        emit_loads = gather.emit_contiguous_loads if moving == [True] else gather.emit_lane_loads
        return dict(
            zip(members, emit_loads(self.context, vectors, plans, offsets, dtype), strict=True)
        )

    def _locate_column(
        self, stream_index: int, column: Int, fold_step: Int | None = None
    ) -> tuple[Int, Int]:
        """Return the address of a stream at ``column``, and its byte stride between columns."""
        stream, load_parameter = self.nest.streams[stream_index], self.context.load_parameter
        if stream.anchor is not None:
            address, stride = self._locate_column(stream.anchor, column, fold_step)
            return address + stream.displacement, stride
        if stream.pitch is None:
            stride = load_parameter("stride", stream_index, self.nest.batch_rank + 1)
        else:
            stride = self.function.make_constant(stream.pitch * stream.dtype.itemsize)
        start = self.starts[stream_index]
        if fold_step is not None:
            start += fold_step * load_parameter("stride", stream_index, -1)
        return start + column * stride, stride

    def _load_stream(
        self, vectors: VectorBuilder, stream_index: int, column: Int, fold_step: Int | None
    ) -> list[str]:
        """Return a vector for each lane of a stream, in its memory type."""
        array, dtype, pitch, span, anchor, _ = self.nest.streams[stream_index]
        address, stride = self._locate_column(stream_index, column, fold_step)
        if array == COORDINATE:
            return [vectors.emit_iota(address, stride)]
        if pitch is None:
            return [vectors.load_strided(address, stride, get_memory_type(dtype))]
        if pitch == 0:
            return [vectors.splat(get_memory_type(dtype), self.context.load_scalar(address, dtype))]
        if anchor is None:
            distance = self.context.load_parameter("prefetch distance", array)
            memory.emit_prefetch_range(address + distance, vectors.width * pitch * dtype.itemsize)
        has_irregular_stride = pitch > 2 and (span < pitch or pitch.bit_count() > 1)
        if has_irregular_stride and vectors.width > 1 and self._is_always_widened(stream_index):
            return interleaving.load_bytes_for_widening(vectors, address, pitch, span)
        return interleaving.load_channels(vectors, address, dtype, pitch, span)

    def _is_always_widened(self, stream_index: int) -> bool:
        """Return whether a stream holds bytes that are only ever cast to four bytes or more."""
        body = [(index, self.nest.instructions[index]) for index in self.all_instructions]
        lanes = self.nest.access_lanes
        loads = {k for k, x in body if x.opcode == "load" and lanes[x.immediate][0] == stream_index}
        readers = [x for _, x in body if loads.intersection(x.operands)]
        is_widened = all(x.opcode == "cast" and x.dtype.itemsize >= 4 for x in readers)
        return is_widened and bool(readers) and self.nest.streams[stream_index].dtype == "uint8"

    def _read_line(self, vectors: VectorBuilder, index: int, column: Int) -> str:
        _, dtype, _, (line_buffer, _, column_offset) = self.nest.instructions[index]
        stride = self.nest.line_buffers[line_buffer].strides[1]
        address = self.lines[index] + column * (stride * dtype.itemsize)
        if index in self._leading_reads:
            memory.emit_prefetch_range(
                address + PREFETCH_BYTES, vectors.width * stride * dtype.itemsize
            )
        return str(
            interleaving.load_channels(vectors, address, dtype, stride, stride)[
                column_offset % stride
            ]
        )

    def _emit_instructions(
        self,
        vectors: VectorBuilder,
        column: Int,
        indices: Sequence[int],
        values: dict[int, Vector],
        gather_offsets: Mapping[Lookup, Int] | None = None,
        fold_step: Int | None = None,
    ) -> dict[int, Vector]:
        """Add the instructions ``indices`` to ``values``, for the vector at ``column``."""
        nest, streams = self.nest, dict[int, list[str]]()
        for index in indices:
            opcode, dtype, operands, immediate = nest.instructions[index]
            if index in values:
                continue
            if index in self._row_scalars:
                value = vectors.unpack(
                    vectors.splat(get_memory_type(dtype), self._row_scalars[index]), dtype
                )
            elif index in self._filled_caches:
                value = vectors.unpack(
                    vectors.load(self._locate_cache(index, column), get_memory_type(dtype)), dtype
                )
            elif opcode == "literal":
                value = emit_literal(vectors, nest.instructions[index])
            elif opcode == "read_line":
                value = vectors.unpack(self._read_line(vectors, index, column), dtype)
            elif opcode == "load":
                stream_index, lane = nest.access_lanes[immediate]
                if stream_index not in streams:
                    streams[stream_index] = self._load_stream(
                        vectors, stream_index, column, fold_step
                    )
                value = vectors.unpack(streams[stream_index][lane], dtype)
            elif opcode == "gather":
                lookup = self._get_lookup(index)
                members = [
                    k
                    for k in self._list_gathers(indices)
                    if self._get_lookup(k) == lookup and k not in values
                ]
                members = [k for k in members if k == index or k not in self._filled_caches]
                values |= self._emit_gathers(
                    vectors, members, values, (gather_offsets or {}).get(lookup)
                )
                continue
            elif opcode == "call":
                value = emit_c_call(vectors, immediate, *(values[k] for k in operands))
            else:
                value = emit_elementwise(vectors, opcode, dtype, [values[k] for k in operands])
            values[index] = value
        return values

    def _emit_stores(
        self, vectors: VectorBuilder, column: Int, values: Mapping[int, Vector]
    ) -> None:
        nest, channels_by_stream = self.nest, dict[int, list[str]]()
        for line_buffer, target in self.targets.items():
            value = values[nest.line_buffers[line_buffer].instruction]
            address = target + column * value.dtype.itemsize
            vectors.store(address, get_memory_type(value.dtype), vectors.pack(value))
        stores = () if self.targets else nest.stores
        for access, index in sorted(stores, key=lambda store: nest.access_lanes[store[0]]):
            packed = vectors.pack(canonicalize_nans(vectors, values[index]))
            channels_by_stream.setdefault(nest.access_lanes[access][0], []).append(packed)
        for stream_index, channels in channels_by_stream.items():
            stream, (address, stride) = (
                nest.streams[stream_index],
                self._locate_column(stream_index, column),
            )
            if stream.pitch:
                self._store_chunks(
                    column,
                    address,
                    interleaving.interleave_channels(vectors, stream.dtype, channels),
                )
            else:
                vectors.store_strided(address, stride, get_memory_type(stream.dtype), channels[0])

    def _store_chunks(self, column: Int, address: Int, chunks: Sequence[memory.StoreChunk]) -> None:
        """Store around the cache if the chunks are whole lines within ``streamed_columns``."""
        function, size = self.function, sum(chunk.size for chunk in chunks)
        if size % memory.CACHE_LINE_BYTES or self.streamed_columns is None:
            memory.store(address, chunks)
            return
        first, count = self.streamed_columns
        is_inside = function.emit_value(f"icmp ult i64 {column - first}, {count}")
        is_streamed = function.emit_and(
            is_inside, (address & (memory.CACHE_LINE_BYTES - 1)).equals(0)
        )
        with function.emit_if(is_streamed):
            memory.store(address, chunks, streamed=True)
        with function.emit_if(function.emit_value(f"xor i1 {is_streamed}, true")):
            memory.store(address, chunks)
