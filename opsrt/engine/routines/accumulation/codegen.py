"""Generates the loops of ``accumulate_at``. Each processes rows of a table of ``Task``."""

from functools import lru_cache
from typing import NamedTuple

import numpy as np

from opsrt.engine.codegen.elementwise import canonicalize_nans, emit_elementwise
from opsrt.engine.codegen.memory import CACHE_LINE_BYTES, emit_prefetch
from opsrt.engine.codegen.vectors import Vector, VectorBuilder, get_memory_type
from opsrt.engine.ir.types import DType
from opsrt.engine.routines.codegen_utils import emit_load_integer, emit_unsigned_less
from opsrt.runtime import llvm_jit
from opsrt.runtime.function_builder import ENTRY_PARAMETERS, WORD_BYTES, FunctionBuilder, Int

# Copies of a small private table, so that repeated indices do not wait on each other's stores.
REPLICA_COUNT = 4
_UNROLL_FACTOR = 8
_FILTER_BLOCK_SIZE = 1024
_MAX_PREFETCH_BYTES = 8 * CACHE_LINE_BYTES


class AccumulationSpecialization(NamedTuple):
    """The compile-time parameters of a loop."""

    combine: str | None  # the name of the ufunc, or None to overwrite
    target_dtype: DType
    value_dtype: DType
    index_dtypes: tuple[DType, ...]
    fixed_width: int  # the row width if it fits one short vector, or else 0
    has_strided_indices: bool
    has_scalar_value: bool
    is_ascending: bool
    is_compensated: bool  # rounding errors are accumulated in a second table
    is_filtered: bool  # each block's updates are selected first, so their rows can be prefetched
    is_always_in_range: bool  # the target has a row for every value of the index dtype


class Task(NamedTuple):
    """A range of updates, of which only those that fall in a range of rows are applied."""

    first_update: int
    stop_update: int
    first_row: int
    stop_row: int
    table_offset: int = 0  # bytes from the target's address to this task's private table
    replica_stride: int = 0  # bytes between the replicas of that table
    applied_count: int = 0  # written by the loop


class _AccumulationEmitter:
    """Emits a function of the arrays (tasks, target, corrections, values, *indices)."""

    def __init__(self, spec: AccumulationSpecialization) -> None:
        self.spec = spec
        self.builder = builder = FunctionBuilder("entry", *ENTRY_PARAMETERS)
        depth = len(spec.index_dtypes)
        arrays, start, stop, _ = builder.parameters
        tasks, target, corrections, values, *indices = map(arrays.load_item, range(4 + depth))
        self.values = values.load_data_address()
        self.corrections_offset = corrections.load_data_address() - target.load_data_address()
        self.sizes = [target.load_length(axis) for axis in range(depth)]
        self.indices = [(index.load_data_address(), index.load_stride(0)) for index in indices]
        fixed_width = spec.fixed_width
        self.width = (
            builder.make_constant(fixed_width) if fixed_width else target.load_length(depth)
        )
        with builder.emit_for_range(start, stop) as task_index:
            task = tasks.load_data_address() + task_index * (len(Task._fields) * WORD_BYTES)
            first, last, self.first_row, self.stop_row, offset, self.replica_stride = map(
                task.load, range(6)
            )
            self.target = target.load_data_address() + offset
            self.skipped_count = builder.create_variable(0)
            if spec.is_filtered:
                self.emit_filtered_loop(first, last)
            elif spec.is_ascending:
                self.emit_sorted_loop(first, last)
            else:
                self.emit_direct_loop(first, last)
            (task + 6 * WORD_BYTES).store(last - first - self.skipped_count.get())

    def emit_expect(self, condition: str, expected: bool) -> str:
        """Return ``condition``, with a hint that it usually equals ``expected``."""
        hint = "i1", "true" if expected else "false"
        return self.builder.emit_call("i1", "llvm.expect.i1", ("i1", condition), hint)

    def emit_is_owned(self, row: Int) -> str:
        """Emit the test of whether ``row`` belongs to the current task."""
        return emit_unsigned_less(row - self.first_row, self.stop_row - self.first_row)

    def emit_row_index(self, update: Int) -> Int:
        """Return the flat row of the update at index ``update``. No task owns an invalid one."""
        builder, coordinates = self.builder, []
        for dtype, (data, stride) in zip(self.spec.index_dtypes, self.indices, strict=True):
            address = data + update * (stride if self.spec.has_strided_indices else dtype.itemsize)
            coordinates.append(emit_load_integer(address, dtype.itemsize, signed=dtype.kind == "i"))
        if len(coordinates) == 1:
            return coordinates[0]
        row, in_range = builder.make_constant(0), "true"
        for coordinate, size in zip(coordinates, self.sizes, strict=True):
            row = row * size + coordinate
            in_range = builder.emit_and(in_range, emit_unsigned_less(coordinate, size))
        return builder.emit_select(in_range, row, -1)

    def emit_direct_loop(self, first: Int, last: Int) -> None:
        """Emit the updates [first, last) for narrow rows in a table that fits the cache."""
        builder = self.builder
        replicas = [self.target + self.replica_stride * k for k in range(REPLICA_COUNT)]

        def emit_update(update: Int, table: Int) -> None:
            row, in_range = self.emit_row_index(update), "true"
            if not self.spec.is_always_in_range:
                in_range = emit_unsigned_less(row, self.stop_row)
            with builder.emit_if(self.emit_expect(in_range, True)):
                self.emit_row_update(table, row, update)
            with builder.emit_if(builder.emit_value(f"xor i1 {in_range}, true")):
                self.skipped_count.set(self.skipped_count.get() + 1)

        unrolled_stop = first + ((last - first) & -_UNROLL_FACTOR)
        with builder.emit_for_range(first, unrolled_stop, _UNROLL_FACTOR) as update:
            for k in range(_UNROLL_FACTOR):
                emit_update(update + k, replicas[k % REPLICA_COUNT])
        with builder.emit_for_range(unrolled_stop, last) as update:
            emit_update(update, self.target)

    def emit_sorted_loop(self, first: Int, last: Int) -> None:
        """Emit the updates [first, last) for narrow rows at ascending indices.

        The accumulator of each run of equal indices stays in a register. The loop stops at the
        first index that decreases or that the task does not own.
        """
        builder, spec, dtype = self.builder, self.spec, self.spec.target_dtype
        vectors = VectorBuilder(builder, spec.fixed_width)
        vector_type = vectors.format_register_type(dtype)
        # The accumulator and, if compensated, its correction. LLVM promotes them to registers.
        slots = [builder.allocate_stack(vectors.width) for _ in range(1 + spec.is_compensated)]

        def load_state() -> list[Vector]:
            return [
                Vector(builder.emit_value(f"load {vector_type}, ptr {s}"), dtype) for s in slots
            ]

        def store_state(state: list[Vector]) -> None:
            for slot, vector in zip(slots, state, strict=True):
                builder.emit_statement(f"store {vector_type} {vector.name}, ptr {slot}")

        position, previous_row = builder.create_variable(first), builder.create_variable(-1)
        with builder.emit_loop() as finish_if:
            finish_if(position.get() >= last)
            row = self.emit_row_index(position.get())
            is_valid = builder.emit_and(self.emit_is_owned(row), row > previous_row.get())
            finish_if(builder.emit_value(f"xor i1 {is_valid}, true"))
            previous_row.set(row)
            address = self.target + row * (vectors.width * dtype.itemsize)
            store_state(self.emit_load_state(vectors, address))
            with builder.emit_loop() as break_if:
                update, state = position.get(), load_state()
                with builder.emit_if(self.emit_may_change(vectors, state[0], update)):
                    store_state(self.emit_combine(vectors, state, update * vectors.width))
                position.set(update + 1)
                break_if(update + 1 >= last)
                break_if(self.emit_row_index(update + 1).not_equals(row))
            self.emit_store_state(vectors, address, load_state())
        self.skipped_count.set(last - position.get())

    def emit_may_change(self, vectors: VectorBuilder, accumulator: Vector, update: Int) -> str:
        """Emit a test that is false only if ``update`` leaves ``accumulator`` unchanged.

        A float maximum or minimum has a long latency but seldom changes, so a branch is faster.
        """
        comparison = {"maximum": "greater", "minimum": "less"}.get(self.spec.combine or "")
        if not comparison or vectors.width > 1 or accumulator.dtype.kind != "f":
            return "true"
        operands = [accumulator, self.emit_load_value(vectors, update)]
        mask = emit_elementwise(vectors, comparison, np.dtype(bool), operands).name
        is_unchanged = vectors.emit(f"bitcast <1 x i1> {mask} to i1")
        return self.emit_expect(vectors.emit(f"icmp eq i1 {is_unchanged}, false"), False)

    def emit_filtered_loop(self, first: Int, last: Int) -> None:
        """Emit the updates [first, last) in blocks: select the task's own, then apply them.

        Selecting first avoids unpredictable branches, and lets rows be prefetched.
        """
        builder, spec = self.builder, self.spec
        lookahead = 32 if spec.fixed_width else 8
        buffers = [builder.allocate_stack(_FILTER_BLOCK_SIZE + lookahead) for _ in range(2)]
        rows, updates = (builder.emit_integer(f"ptrtoint ptr {b} to i64") for b in buffers)
        previous_row = builder.create_variable(0)
        with builder.emit_for_range(first, last, _FILTER_BLOCK_SIZE) as start:
            stop, cursor = (start + _FILTER_BLOCK_SIZE).emit_min(last), builder.create_variable(0)
            with builder.emit_for_range(start, stop) as update:
                row, slot = self.emit_row_index(update), cursor.get()
                (rows + slot * WORD_BYTES).store(row)
                (updates + slot * WORD_BYTES).store(update)
                is_selected = self.emit_is_owned(row)
                if spec.is_ascending:
                    is_selected = builder.emit_and(is_selected, row >= previous_row.get())
                    previous_row.set(row)
                cursor.set(slot + builder.emit_integer(f"zext i1 {is_selected} to i64"))
            selected_count = cursor.get()
            self.skipped_count.set(self.skipped_count.get() + stop - start - selected_count)
            with builder.emit_for_range(-lookahead, selected_count) as k:
                with builder.emit_if(k + lookahead < selected_count):
                    row = rows.load(k + lookahead)
                    self.emit_prefetch(self.target, row, spec.target_dtype)
                    if spec.is_compensated:
                        corrections = self.target + self.corrections_offset
                        self.emit_prefetch(corrections, row, spec.target_dtype)
                    if not spec.fixed_width and not spec.has_scalar_value:
                        update = updates.load(k + lookahead)
                        self.emit_prefetch(self.values, update, spec.value_dtype)
                with builder.emit_if(k >= 0):
                    self.emit_row_update(self.target, rows.load(k), updates.load(k))

    def emit_prefetch(self, table: Int, row: Int, dtype: DType) -> None:
        """Prefetch the start of ``row`` in the table of ``dtype`` at the address ``table``."""
        row_bytes = self.width * dtype.itemsize
        with self.builder.emit_for_range(
            0, row_bytes.emit_min(_MAX_PREFETCH_BYTES), CACHE_LINE_BYTES
        ) as offset:
            emit_prefetch(table + row * row_bytes + offset)

    def emit_row_update(self, table: Int, row: Int, update: Int) -> None:
        """Combine row ``update`` of the values into ``row`` of the table at address ``table``."""
        builder, itemsize = self.builder, self.spec.target_dtype.itemsize
        row_address, first_value = table + row * self.width * itemsize, update * self.width

        def emit_vector_update(lane_count: int, column: Int | int) -> None:
            vectors, address = VectorBuilder(builder, lane_count), row_address + column * itemsize
            state = self.emit_load_state(vectors, address)
            state = self.emit_combine(vectors, state, first_value + column)
            self.emit_store_state(vectors, address, state)

        if self.spec.fixed_width:
            emit_vector_update(self.spec.fixed_width, 0)
            return
        lane_count = CACHE_LINE_BYTES // itemsize
        vectorized_width = self.width & -lane_count
        with builder.emit_for_range(0, vectorized_width, lane_count) as column:
            emit_vector_update(lane_count, column)
        # The remainder takes one narrower vector for each bit that is set in it.
        with builder.emit_if(vectorized_width.not_equals(self.width)):
            while lane_count := lane_count // 2:
                with builder.emit_if((self.width & lane_count).not_equals(0)):
                    emit_vector_update(lane_count, self.width & -2 * lane_count)

    def emit_load_value(self, vectors: VectorBuilder, index: Int) -> Vector:
        """Load the values from the flat ``index`` on, converted to the target's dtype."""
        dtype, element = self.spec.value_dtype, get_memory_type(self.spec.value_dtype)
        if self.spec.has_scalar_value:
            # Marked invariant, so that the stores to the target do not force a reload.
            pointer = self.values.to_pointer()
            scalar = vectors.emit(f"load {element}, ptr {pointer}, align 1, !invariant.load !{{}}")
            stored = vectors.splat(element, scalar)
        else:
            stored = vectors.load(self.values + index * dtype.itemsize, element)
        value, target_dtype = vectors.unpack(stored, dtype), self.spec.target_dtype
        return (
            value
            if dtype == target_dtype
            else emit_elementwise(vectors, "cast", target_dtype, [value])
        )

    def emit_load_state(self, vectors: VectorBuilder, address: Int) -> list[Vector]:
        """Load the target's elements at ``address`` and, if compensated, their corrections."""
        dtype, addresses = self.spec.target_dtype, [address]
        if self.spec.is_compensated:
            addresses.append(address + self.corrections_offset)
        return [vectors.unpack(vectors.load(a, get_memory_type(dtype)), dtype) for a in addresses]

    def emit_combine(self, vectors: VectorBuilder, state: list[Vector], index: Int) -> list[Vector]:
        """Return ``state``, from ``emit_load_state``, combined with the values at ``index``."""
        combine, value = self.spec.combine, self.emit_load_value(vectors, index)
        if combine is None:
            return [value]

        def apply(name: str, *operands: Vector) -> Vector:
            return emit_elementwise(vectors, name, self.spec.target_dtype, list(operands))

        before, after = state[0], apply(combine, state[0], value)
        if not self.spec.is_compensated:
            return [after]
        # Knuth's TwoSum gives the exact rounding error of `after`.
        addend = apply("negative", value) if combine == "subtract" else value
        rounded = apply("subtract", after, before)
        before_error = apply("subtract", before, apply("subtract", after, rounded))
        error = apply("add", before_error, apply("subtract", addend, rounded))
        return [after, apply("add", state[1], error)]

    def emit_store_state(self, vectors: VectorBuilder, address: Int, state: list[Vector]) -> None:
        """Store ``state`` where ``emit_load_state`` loads it, with computed NaNs canonicalised."""
        builder, result = self.builder, state[0]
        element = get_memory_type(result.dtype)
        vectors.store(address, element, vectors.pack(result))
        if self.spec.is_compensated:
            vectors.store(address + self.corrections_offset, element, state[1].name)
        if self.spec.combine and result.dtype.kind == "f":
            is_nan = vectors.binary("fcmp uno", element, result.name, result.name)
            bits_type = f"i{vectors.width}"
            bits = builder.emit_value(
                f"bitcast {vectors.format_type('i1')} {is_nan} to {bits_type}"
            )
            has_nan = builder.emit_value(f"icmp ne {bits_type} {bits}, 0")
            with builder.emit_if(self.emit_expect(has_nan, False)):
                vectors.store(address, element, canonicalize_nans(vectors, result).name)


@lru_cache(maxsize=1024)
def compile_loop(spec: AccumulationSpecialization) -> int | None:
    """Return the address of the loop for ``spec``, or None if this processor cannot run it."""
    if spec.value_dtype == np.float16 and not llvm_jit.supports_float16():
        return None
    return llvm_jit.load_function(_AccumulationEmitter(spec).builder.build_ir())
