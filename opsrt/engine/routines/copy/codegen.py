"""Generates the loops of ``copy_into`` and ``take_into``."""

from opsrt.engine.codegen.memory import (
    CACHE_LINE_BYTES,
    StoreChunk,
    emit_prefetch,
    emit_store_fence,
    store,
)
from opsrt.engine.routines.codegen_utils import (
    Launcher,
    emit_load_integer,
    emit_memcpy,
    emit_unsigned_less,
    make_launcher,
)
from opsrt.engine.routines.copy.specializations import (
    MAX_MOVE_BYTES,
    CopySpecialization,
    MoveStrategy,
    TakeSpecialization,
)
from opsrt.runtime import llvm_jit
from opsrt.runtime.function_builder import ENTRY_PARAMETERS, WORD_BYTES, FunctionBuilder, Int

_UNROLL_FACTOR = 4
_PREFETCH_DISTANCE = 16  # in indices


def _emit_streaming_copy(target: Int, source: Int, size: Int) -> None:
    """Copy ``size`` bytes, with non-temporal stores for the aligned cache lines of ``target``."""
    builder, vector_type = target.function, f"<{CACHE_LINE_BYTES // WORD_BYTES} x i64>"
    head = ((builder.make_constant(0) - target) & CACHE_LINE_BYTES - 1).emit_min(size)
    tail = head + ((size - head) & -CACHE_LINE_BYTES)
    with builder.emit_if(head > 0):
        emit_memcpy(target, source, head)
    with builder.emit_for_range(head, tail, CACHE_LINE_BYTES) as offset:
        value = builder.emit_value(
            f"load {vector_type}, ptr {(source + offset).to_pointer()}, align 1"
        )
        store(target + offset, [StoreChunk(vector_type, value, CACHE_LINE_BYTES)], streamed=True)
    with builder.emit_if(size > tail):
        emit_memcpy(target + tail, source + tail, size - tail)


def _finish_function(builder: FunctionBuilder, strategy: MoveStrategy) -> str:
    """Return the IR of ``builder``, after a store fence if ``strategy`` is streaming."""
    if strategy.is_streaming:
        emit_store_fence(builder)
    return builder.build_ir()


def _emit_run_copy(strategy: MoveStrategy, target: Int, source: Int, size: Int) -> None:
    """Copy ``size`` bytes in moves of ``strategy``'s size. The last may overlap the one before."""
    builder, vector_type = target.function, f"<{strategy.move_bytes} x i8>"

    def emit_move(offset: Int | int) -> None:
        value = builder.emit_value(
            f"load {vector_type}, ptr {(source + offset).to_pointer()}, align 1"
        )
        builder.emit_statement(
            f"store {vector_type} {value}, ptr {(target + offset).to_pointer()}, align 1"
        )

    if strategy.is_streaming:
        _emit_streaming_copy(target, source, size)
        return
    emit_move(0)
    if not strategy.is_single_move:
        last_offset = size - strategy.move_bytes
        if strategy.move_bytes == MAX_MOVE_BYTES:
            with builder.emit_for_range(MAX_MOVE_BYTES, last_offset, MAX_MOVE_BYTES) as offset:
                emit_move(offset)
        emit_move(last_offset)


def _generate_copy(spec: CopySpecialization) -> str:
    """Return the IR of a strided copy, in which each task is one block of the innermost axis."""
    builder = FunctionBuilder("entry", *ENTRY_PARAMETERS)
    arrays, start, stop, _ = builder.parameters
    parameters, target, source = (arrays.load_item(k).load_data_address() for k in range(3))
    run_bytes, length, block_length, target_stride, source_stride = (
        parameters.load(k) for k in range(5)
    )
    outer_axes = [
        [parameters.load(5 + 4 * axis + k) for k in range(4)] for axis in range(spec.outer_rank)
    ]
    with builder.emit_for_range(start, stop) as task:
        block_target, block_source, first_column, quotient = (
            target,
            source,
            builder.make_constant(0),
            task,
        )
        for axis_length, target_step, source_step, column_step in outer_axes:
            quotient, index = quotient // axis_length, quotient % axis_length
            block_target, block_source = (
                block_target + index * target_step,
                block_source + index * source_step,
            )
            first_column = first_column + index * column_step
        column_count = (length - first_column).emit_min(block_length)
        if spec.has_contiguous_rows:
            (_emit_streaming_copy if spec.strategy.is_streaming else emit_memcpy)(
                block_target, block_source, column_count * run_bytes
            )
        else:
            unroll_factor = _UNROLL_FACTOR if spec.strategy.move_bytes < MAX_MOVE_BYTES else 1
            unrolled_stop = column_count & -unroll_factor
            for begin, end, step in (
                (0, unrolled_stop, unroll_factor),
                (unrolled_stop, column_count, 1),
            ):
                with builder.emit_for_range(begin, end, step) as column:
                    run_target, run_source = (
                        block_target + column * target_stride,
                        block_source + column * source_stride,
                    )
                    for k in range(step):
                        _emit_run_copy(
                            spec.strategy,
                            run_target + target_stride * k,
                            run_source + source_stride * k,
                            run_bytes,
                        )
    return _finish_function(builder, spec.strategy)


def _generate_take(spec: TakeSpecialization) -> str:
    """Return the IR of a gather, in which each task is one row of the target."""
    builder = FunctionBuilder("entry", *ENTRY_PARAMETERS)
    arrays, start, stop, _ = builder.parameters
    parameters, target, source, indices = (
        arrays.load_item(k).load_data_address() for k in range(4)
    )
    row_bytes, index_count, tables_per_batch, table_bytes = (parameters.load(k) for k in range(4))
    row_bytes = (
        builder.make_constant(spec.strategy.move_bytes)
        if spec.strategy.is_single_move
        else row_bytes
    )
    indexed_sizes = [parameters.load(4 + axis) for axis in range(spec.index_depth)]
    index_bytes = spec.index_dtype.itemsize

    def emit_row_offset(batch_indices: Int, column: Int) -> Int:
        """Return the byte offset that index ``column`` names. An invalid coordinate reads 0."""
        flat_index = builder.make_constant(0)
        for axis, length in enumerate(indexed_sizes):
            address = batch_indices + (column * spec.index_depth + axis) * index_bytes
            index = emit_load_integer(address, index_bytes, signed=spec.index_dtype.kind == "i")
            in_range = emit_unsigned_less(index, length)
            flat_index = flat_index * length + builder.emit_select(in_range, index, 0)
        return flat_index * row_bytes

    with builder.emit_for_range(start // index_count, (stop - 1) // index_count + 1) as table_index:
        first_row, table = table_index * index_count, source + table_index * table_bytes
        batch_indices = indices + table_index // tables_per_batch * index_count * (
            spec.index_depth * index_bytes
        )
        table_target = target + first_row * row_bytes
        with builder.emit_for_range(
            (start - first_row).emit_max(0), (stop - first_row).emit_min(index_count)
        ) as column:
            if spec.use_prefetch:
                upcoming_row = table + emit_row_offset(
                    batch_indices, (column + _PREFETCH_DISTANCE).emit_min(index_count - 1)
                )
                emit_prefetch(upcoming_row)
                if spec.strategy.move_bytes == MAX_MOVE_BYTES:
                    with builder.emit_for_range(
                        0, row_bytes.emit_min(512), CACHE_LINE_BYTES
                    ) as offset:
                        emit_prefetch(upcoming_row + offset + (CACHE_LINE_BYTES - 1))
            _emit_run_copy(
                spec.strategy,
                table_target + column * row_bytes,
                table + emit_row_offset(batch_indices, column),
                row_bytes,
            )
    return _finish_function(builder, spec.strategy)


def compile_loop(spec: CopySpecialization | TakeSpecialization) -> Launcher:
    ir = _generate_copy(spec) if isinstance(spec, CopySpecialization) else _generate_take(spec)
    return make_launcher(llvm_jit.load_function(ir))
