"""Generates the integer passes that resample uint8 along one axis with ``FixedPointTaps``.

Both passes combine whole vectors of ``LINE_BYTES`` with one scalar weight each. The horizontal pass
transposes a block of rows first, so it wastes no lanes on any number of taps or channels.

The entry points take (source, target, starts, weights, scratch). ``source`` and ``target`` have the
axes (outer, resampled, inner), and ``weights`` is int32 with one row for each output.
"""

from collections.abc import Iterator
from contextlib import contextmanager

from opsrt.engine.codegen.vectors import VectorBuilder
from opsrt.engine.routines.resampling.taps import FRACTION_BITS
from opsrt.runtime.function_builder import ENTRY_PARAMETERS, FunctionBuilder, Int

LINE_BYTES = 32
_HALF_LINE_BYTES = LINE_BYTES // 2
_WEIGHT_BYTES = 4


class _PassEmitter:
    """Loads the operands that both passes share, and emits their common steps."""

    def __init__(self) -> None:
        self.builder = FunctionBuilder("entry", *ENTRY_PARAMETERS)
        self.vectors = VectorBuilder(self.builder, LINE_BYTES)
        arrays, self.start, self.stop, worker = self.builder.parameters
        source, target, starts, weights, scratch = map(arrays.load_item, range(5))
        self.source, self.target = source.load_data_address(), target.load_data_address()
        self.starts, self.weights = starts.load_data_address(), weights.load_data_address()
        self.scratch = scratch.load_data_address() + worker * scratch.load_stride(0)
        self.outer_count, self.input_count, self.inner_count = map(source.load_length, range(3))
        self.outer_stride, self.input_stride = source.load_stride(0), source.load_stride(1)
        self.output_count, self.tap_count = weights.load_length(0), weights.load_length(1)

    @contextmanager
    def emit_for_blocks(self, length: Int, block_size: int) -> Iterator[Int]:
        """Yield the offset of each block in ``length``. The last one overlaps its predecessor."""
        with self.builder.emit_for_range(0, length, block_size) as offset:
            yield offset.emit_min(length - block_size)

    def emit_weighted_sum(self, lines: Int, stride: Int, output: Int, target: Int) -> None:
        """Store at ``target`` the sum for ``output``. Input ``lines`` have the byte ``stride``."""
        builder, vectors = self.builder, self.vectors
        sum_type = vectors.format_type("i32")
        total = builder.allocate_stack(LINE_BYTES // 2)
        one_half = vectors.literal("i32", 1 << (FRACTION_BITS - 1))
        builder.emit_statement(f"store {sum_type} {one_half}, ptr {total}")
        first_line = lines + self.starts.load(output) * stride
        weights = self.weights + output * self.tap_count * _WEIGHT_BYTES
        with builder.emit_for_range(0, self.tap_count) as tap:
            pixels = vectors.load(first_line + tap * stride, "i8")
            weight = vectors.emit(f"load i32, ptr {(weights + tap * _WEIGHT_BYTES).to_pointer()}")
            widened = vectors.convert("zext", pixels, "i8", "i32")
            product = vectors.binary("mul", "i32", widened, vectors.splat("i32", weight))
            previous = vectors.emit(f"load {sum_type}, ptr {total}")
            updated = vectors.binary("add", "i32", previous, product)
            builder.emit_statement(f"store {sum_type} {updated}, ptr {total}")
        result = vectors.emit(f"load {sum_type}, ptr {total}")
        result = vectors.binary("ashr", "i32", result, FRACTION_BITS)
        result = vectors.intrinsic("smax", "i32", result, vectors.literal("i32", 0))
        result = vectors.intrinsic("smin", "i32", result, vectors.literal("i32", 255))
        vectors.store(target, "i8", vectors.convert("trunc", result, "i32", "i8"))

    def emit_transpose(
        self, source: Int, source_stride: Int, target: Int, target_stride: Int
    ) -> None:
        """Transpose 16 rows of 32 bytes at ``source`` into 32 rows of 16 bytes at ``target``."""
        vectors, half = self.vectors, _HALF_LINE_BYTES
        line_type = vectors.format_type("i8")
        # Four perfect shuffles transpose each half of the rows. Each is one unpack instruction.
        low_order = [
            base + k + operand
            for base in (0, half)
            for k in range(half // 2)
            for operand in (0, LINE_BYTES)
        ]
        orders = low_order, [index + half // 2 for index in low_order]
        rows = [vectors.load(source + source_stride * k, "i8") for k in range(half)]
        for _ in range(4):
            rows = [
                vectors.shuffle(line_type, rows[k], rows[k + half // 2], order)
                for k in range(half // 2)
                for order in orders
            ]
        for k, row in enumerate(rows):
            for base in 0, half:
                column = vectors.shuffle(line_type, row, "poison", range(base, base + half))
                vectors.store(target + target_stride * (base + k), "i8", column, half)


def generate_vertical_pass() -> str:
    """Return the IR that writes the lines ``start`` to ``stop`` of (outer, resampled) outputs.

    The inner axis is contiguous, and has at least ``LINE_BYTES`` elements.
    """
    emitter = _PassEmitter()
    with emitter.builder.emit_for_range(emitter.start, emitter.stop) as line:
        plane = emitter.source + line // emitter.output_count * emitter.outer_stride
        output, target = line % emitter.output_count, emitter.target + line * emitter.inner_count
        with emitter.emit_for_blocks(emitter.inner_count, LINE_BYTES) as offset:
            emitter.emit_weighted_sum(plane + offset, emitter.input_stride, output, target + offset)
    return emitter.builder.build_ir()


def generate_horizontal_pass() -> str:
    """Return the IR that writes the blocks ``start`` to ``stop`` of ``LINE_BYTES`` outer rows.

    There are at least ``LINE_BYTES`` rows, which are contiguous and at least as long. A worker's
    scratch holds one block of the source and one of the target.
    """
    emitter = _PassEmitter()
    builder, channel_count = emitter.builder, emitter.inner_count
    source_bytes = emitter.input_count * channel_count
    target_bytes = emitter.output_count * channel_count
    inputs, outputs = emitter.scratch, emitter.scratch + source_bytes * LINE_BYTES
    line_stride, pixel_stride = builder.make_constant(LINE_BYTES), channel_count * LINE_BYTES
    with builder.emit_for_range(emitter.start, emitter.stop) as block:
        first_row = (block * LINE_BYTES).emit_min(emitter.outer_count - LINE_BYTES)
        with builder.emit_for_range(0, LINE_BYTES, _HALF_LINE_BYTES) as lane:
            rows = emitter.source + (first_row + lane) * emitter.outer_stride
            with emitter.emit_for_blocks(source_bytes, LINE_BYTES) as x:
                columns = inputs + x * LINE_BYTES + lane
                emitter.emit_transpose(rows + x, emitter.outer_stride, columns, line_stride)
        with builder.emit_for_range(0, emitter.output_count) as output:
            with builder.emit_for_range(0, pixel_stride, LINE_BYTES) as channel_offset:
                target = outputs + output * pixel_stride + channel_offset
                emitter.emit_weighted_sum(inputs + channel_offset, pixel_stride, output, target)
        rows = emitter.target + first_row * target_bytes
        with emitter.emit_for_blocks(target_bytes, _HALF_LINE_BYTES) as x:
            emitter.emit_transpose(outputs + x * LINE_BYTES, line_stride, rows + x, target_bytes)
    return builder.build_ir()
