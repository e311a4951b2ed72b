"""Emits a scan over the middle axis of C-order arrays of shape (outer, length, inner)."""

from opsrt.engine.codegen.elementwise import canonicalize_nans, emit_elementwise
from opsrt.engine.codegen.vectors import Vector, VectorBuilder, get_memory_type
from opsrt.engine.ir.types import DType
from opsrt.runtime.function_builder import ENTRY_PARAMETERS, FunctionBuilder, Int

SCAN_BLOCK_COLUMNS = 256  # of the inner axis, in one work item
_REGISTER_BYTES = 32


def emit_scan(function_name: str, dtype: DType, has_inner_axis: bool) -> str:
    """Return the IR of a function of the source and the result.

    A work item is one outer index, or with ``has_inner_axis`` one block of its columns.
    """
    function = FunctionBuilder("entry", *ENTRY_PARAMETERS)
    arguments, start, stop, _ = function.parameters
    source, result = arguments.load_item(0), arguments.load_item(1)
    length, inner = source.load_length(1), source.load_length(2)
    source_address, result_address = source.load_data_address(), result.load_data_address()
    element_type, scalars = get_memory_type(dtype), VectorBuilder(function, 1)

    def load_vector(vectors: VectorBuilder, address: Int, index: Int) -> Vector:
        return vectors.unpack(vectors.load(address + index * dtype.itemsize, element_type), dtype)

    def store_vector(vectors: VectorBuilder, index: Int, value: Vector) -> None:
        packed = vectors.pack(canonicalize_nans(vectors, value))
        vectors.store(result_address + index * dtype.itemsize, element_type, packed)

    def emit_row_scan(item: Int) -> None:
        total, total_type = function.allocate_stack(1), scalars.format_register_type(dtype)
        first = load_vector(scalars, source_address, item * length)
        store_vector(scalars, item * length, first)
        function.emit_statement(f"store {total_type} {first.name}, ptr {total}")
        with function.emit_for_range(item * length + 1, (item + 1) * length) as index:
            operands = [Vector(function.emit_value(f"load {total_type}, ptr {total}"), dtype)]
            operands.append(load_vector(scalars, source_address, index))
            value = emit_elementwise(scalars, function_name, dtype, operands)
            function.emit_statement(f"store {total_type} {value.name}, ptr {total}")
            store_vector(scalars, index, value)

    def emit_column_scan(item: Int) -> None:
        block_count = (inner + (SCAN_BLOCK_COLUMNS - 1)) // SCAN_BLOCK_COLUMNS
        left = item % block_count * SCAN_BLOCK_COLUMNS
        width, first = (
            (inner - left).emit_min(SCAN_BLOCK_COLUMNS),
            item // block_count * length * inner + left,
        )
        with function.emit_for_range(first, first + width) as index:
            store_vector(scalars, index, load_vector(scalars, source_address, index))
        wide = VectorBuilder(function, _REGISTER_BYTES // dtype.itemsize)
        with function.emit_for_range(1, length) as step:
            row = first + step * inner
            middle = row + (width & -wide.width)
            for vectors, begin, end in (wide, row, middle), (scalars, middle, row + width):
                with function.emit_for_range(begin, end, vectors.width) as index:
                    operands = [load_vector(vectors, result_address, index - inner)]
                    operands.append(load_vector(vectors, source_address, index))
                    store_vector(
                        vectors, index, emit_elementwise(vectors, function_name, dtype, operands)
                    )

    with function.emit_for_range(start, stop) as item:
        (emit_column_scan if has_inner_axis else emit_row_scan)(item)
    return function.build_ir()
