"""Generates the vertical and horizontal passes of a resampling, each of which computes one row.

A horizontal pass keeps a pixel's channels in adjacent lanes, rounded up to a power of two. It
therefore reads and writes past each pixel, and the next pixel overwrites the excess.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial, reduce
from typing import NamedTuple

import numpy as np

from opsrt.engine.codegen.memory import CACHE_LINE_BYTES, emit_prefetch
from opsrt.engine.codegen.vectors import VectorBuilder, get_memory_type
from opsrt.engine.ir.types import DType
from opsrt.engine.routines.codegen_utils import emit_memcpy
from opsrt.engine.routines.resampling import codegen_loads as loads
from opsrt.engine.routines.resampling.taps import OUTPUT_BLOCK_SIZE, TAP_GROUP_SIZE
from opsrt.runtime.function_builder import WORD_BYTES, FunctionBuilder, Int

OVERREAD_BYTES = 256  # how far a horizontal pass may read past the end of its row
TERM_BYTES = 3 * WORD_BYTES  # a vertical operand: a row's address and its weight in two output rows
_MAX_PACKED_CHANNELS = 8  # more channels than these are processed in chunks
_CHUNK_SIZE = 32


class HorizontalOperands(NamedTuple):
    """The arguments of a horizontal pass. All but the counts and the stride are addresses."""

    source: Int
    target: Int
    pixel_count: Int
    channel_count: Int
    tail_buffer: Int
    starts: Int
    weights: Int
    weight_stride: Int  # bytes between the weights of consecutive taps
    tap_count: Int
    prefetch_address: Int
    lower_row: Int  # the second source row of a fused pass
    row_weights: Int  # the vertical weights of those two rows


def specialize_channel_count(channel_count: int) -> int:
    """Return the channel count to compile for: the actual one if small, or else a chunk's."""
    if channel_count <= _MAX_PACKED_CHANNELS:
        return channel_count
    return _CHUNK_SIZE if channel_count >= _CHUNK_SIZE else _CHUNK_SIZE // 2


def specialize_pixel_bytes(size: int) -> int:
    """Return the pixel size to compile for. All sizes above ``_CHUNK_SIZE`` share one loop."""
    return min(size, _CHUNK_SIZE + 1)


def specialize_tap_count(tap_count: int) -> int | None:
    """Return the tap count to unroll, or None for a loop over any count."""
    return tap_count if tap_count <= TAP_GROUP_SIZE else None


class _VectorAccumulator:
    """A vector variable that starts at zero and accumulates products."""

    def __init__(self, vectors: VectorBuilder, sum_dtype: DType) -> None:
        self.vectors, self.sum_type = vectors, get_memory_type(sum_dtype)
        self.slot = vectors.function.allocate_stack(
            -(-vectors.width * sum_dtype.itemsize // WORD_BYTES)
        )
        self._set("zeroinitializer")

    def _set(self, value: str) -> None:
        self.vectors.function.emit_statement(
            f"store {self.vectors.format_type(self.sum_type)} {value}, ptr {self.slot}"
        )

    def get(self) -> str:
        return self.vectors.emit(f"load {self.vectors.format_type(self.sum_type)}, ptr {self.slot}")

    def add(self, terms: str) -> None:
        self._set(self.vectors.binary("fadd", self.sum_type, self.get(), terms))


def _emit_load_weight(builder: FunctionBuilder, address: Int, sum_dtype: DType) -> str:
    return builder.emit_value(f"load {get_memory_type(sum_dtype)}, ptr {address.to_pointer()}")


def generate_vertical_pass(
    source_dtype: DType, sum_dtype: DType, target_dtype: DType, output_row_count: int = 1
) -> str:
    """Return the IR of a weighted sum of rows, for one output row or two with the same inputs."""
    builder = FunctionBuilder("entry", "terms", "taps", "target", "count")
    terms, term_count, out, count = builder.parameters
    sum_type, start = get_memory_type(sum_dtype), builder.make_constant(0)
    for width in 256 // sum_dtype.itemsize // output_row_count, 8, 1:
        vectors, end = VectorBuilder(builder, width), count & -width
        with builder.emit_for_range(start, end, width) as x:
            totals = [_VectorAccumulator(vectors, sum_dtype) for _ in range(output_row_count)]
            with builder.emit_for_range(terms, terms + term_count * TERM_BYTES, TERM_BYTES) as term:
                values = loads.emit_load_contiguous(
                    vectors, term.load() + x * source_dtype.itemsize, source_dtype, sum_dtype
                )
                for k, total in enumerate(totals, 1):
                    weight = vectors.splat(
                        sum_type, _emit_load_weight(builder, term + k * WORD_BYTES, sum_dtype)
                    )
                    total.add(vectors.binary("fmul", sum_type, values, weight))
            for k, total in enumerate(totals):
                result = loads.emit_narrow(vectors, total.get(), sum_dtype, target_dtype)
                vectors.store(
                    out + (count * k + x) * target_dtype.itemsize,
                    get_memory_type(target_dtype),
                    result,
                )
        start = end
    return builder.build_ir()


@contextmanager
def _emit_block_loop(
    builder: FunctionBuilder,
    block_size: int,
    pixel_bytes: Int,
    writes_past_pixel: bool,
    prefetch_line_count: int = 0,
) -> Iterator[tuple[Int, Int]]:
    """Loop over a row in blocks, yielding each block's first pixel index and its target address.

    A last block that would write past the row goes through the tail buffer. Each block prefetches
    ``prefetch_line_count`` cache lines for the next vertical pass, since its arithmetic leaves
    memory idle.
    """
    operands = HorizontalOperands(*builder.parameters)
    target, pixel_count, tail_buffer = operands.target, operands.pixel_count, operands.tail_buffer
    direct_stop = (pixel_count - int(writes_past_pixel)) & -block_size
    with builder.emit_for_range(0, pixel_count, block_size) as x:
        for k in range(prefetch_line_count):
            offset = (
                x * (prefetch_line_count * CACHE_LINE_BYTES // block_size) + k * CACHE_LINE_BYTES
            )
            emit_prefetch(operands.prefetch_address + offset, level=2)
        yield x, builder.emit_select(x < direct_stop, target + x * pixel_bytes, tail_buffer)
    with builder.emit_if(direct_stop < pixel_count):
        tail_bytes = (pixel_count - direct_stop) * pixel_bytes
        emit_memcpy(target + direct_stop * pixel_bytes, tail_buffer, tail_bytes)


def generate_copy_pass(pixel_bytes: int, block_span: int | None) -> str:
    """Return the IR of a horizontal pass without weights, which copies selected pixels."""
    builder = FunctionBuilder("entry", *HorizontalOperands._fields)
    source, _, _, runtime_pixel_bytes, _, starts, *_ = builder.parameters
    is_large = pixel_bytes > _CHUNK_SIZE
    vectors = VectorBuilder(
        builder, _CHUNK_SIZE if is_large else 1 << (pixel_bytes - 1).bit_length()
    )
    step, block_size = (
        (runtime_pixel_bytes, 1)
        if is_large
        else (builder.make_constant(pixel_bytes), OUTPUT_BLOCK_SIZE)
    )
    with _emit_block_loop(builder, block_size, step, vectors.width != pixel_bytes) as (x, target):
        if block_span:
            vectors, dtype = VectorBuilder(builder, OUTPUT_BLOCK_SIZE), np.dtype(f"u{pixel_bytes}")
            vectors.store(
                target,
                get_memory_type(dtype),
                loads.emit_load_permuted(vectors, source, starts, x, dtype, block_span),
            )
        for p in range(0 if block_span else block_size):
            pixel = source + starts.load(x + p) * step
            with builder.emit_for_range(0, step, vectors.width) as offset:
                vectors.store(target + step * p + offset, "i8", vectors.load(pixel + offset, "i8"))
    return builder.build_ir()


class HorizontalSpecialization(NamedTuple):
    """The compile-time parameters of a weighted horizontal pass."""

    source_dtype: DType
    sum_dtype: DType
    target_dtype: DType
    channel_count: int
    width: int | None  # taps per output, or None for any number
    needs_masking: bool
    block_span: int | None  # set if pixels are loaded by permuting adjacent ones
    is_fused: bool  # it reads two rows, and also performs the vertical pass


class _HorizontalPassEmitter:
    """Emits a weighted horizontal pass, which takes ``HorizontalOperands``."""

    def __init__(self, spec: HorizontalSpecialization) -> None:
        self.builder = builder = FunctionBuilder("entry", *HorizontalOperands._fields)
        self.spec, self.operands, self.sum_type = (
            spec,
            HorizontalOperands(*builder.parameters),
            get_memory_type(spec.sum_dtype),
        )
        self.lanes_per_pixel, is_packed = (
            1 << (spec.channel_count - 1).bit_length(),
            spec.channel_count <= _MAX_PACKED_CHANNELS,
        )
        count = min(OUTPUT_BLOCK_SIZE, _CHUNK_SIZE // self.lanes_per_pixel) if is_packed else 1
        self.vectors = vectors = VectorBuilder(builder, count * self.lanes_per_pixel)
        self.channel_stride = (
            builder.make_constant(spec.channel_count) if is_packed else self.operands.channel_count
        )
        self.writes_past_pixel = self.lanes_per_pixel != spec.channel_count or not is_packed
        line_count = (
            2 * count * spec.channel_count * spec.sum_dtype.itemsize // CACHE_LINE_BYTES
        )  # two rows' worth
        self.prefetch_line_count = (
            line_count
            if 1 < spec.channel_count <= _MAX_PACKED_CHANNELS and not spec.is_fused
            else 0
        )
        # A register holds pixels four apart, so their weights are shuffled within 128-bit lanes.
        self.pixel_order = (
            [0, 4, 1, 5, 2, 6, 3, 7] if self.lanes_per_pixel == 4 else list(range(count))
        )
        weight_addresses = (
            self.operands.row_weights + k * WORD_BYTES for k in range(2 * spec.is_fused)
        )
        self.row_weights = [
            vectors.splat(self.sum_type, _emit_load_weight(builder, address, spec.sum_dtype))
            for address in weight_addresses
        ]

    def emit_row(self, is_masked: bool) -> str:
        """Emit the pass over the row, and return whether any sum was NaN.

        If ``is_masked``, a value whose weight is zero counts as zero.
        """
        builder, vectors, spec, narrow_vectors = (
            self.builder,
            self.vectors,
            self.spec,
            VectorBuilder(self.builder, 8),
        )
        checksum, pixel_bytes = (
            _VectorAccumulator(narrow_vectors, spec.sum_dtype),
            self.channel_stride * spec.target_dtype.itemsize,
        )
        with _emit_block_loop(
            builder,
            len(self.pixel_order),
            pixel_bytes,
            self.writes_past_pixel,
            self.prefetch_line_count,
        ) as (x, out):
            with builder.emit_for_range(0, self.channel_stride, self.lanes_per_pixel) as channel:
                sums = self.emit_sums(x, channel, is_masked)
                self.emit_store(out + channel * spec.target_dtype.itemsize, sums)
                parts = [
                    loads.emit_extract(vectors, self.sum_type, sums, k, 8)
                    for k in range(vectors.width // 8)
                ]
                checksum.add(reduce(partial(narrow_vectors.binary, "fadd", self.sum_type), parts))
        is_nan = narrow_vectors.binary("fcmp uno", self.sum_type, checksum.get(), 0)
        return builder.emit_value(
            f"icmp ne i8 {builder.emit_value(f'bitcast <8 x i1> {is_nan} to i8')}, 0"
        )

    def emit_sums(self, x: Int, channel: Int, is_masked: bool) -> str:
        """Return the weighted sums for the block of pixels at ``x``, from ``channel`` on."""
        builder, spec, total = (
            self.builder,
            self.spec,
            _VectorAccumulator(self.vectors, self.spec.sum_dtype),
        )
        step = self.channel_stride * spec.source_dtype.itemsize
        offsets = (
            []
            if spec.block_span
            else [self.operands.starts.load(x + p) * step for p in self.pixel_order]
        )

        if spec.is_fused:
            for offset in offsets[:2]:
                emit_prefetch(self.operands.prefetch_address + offset, level=2)
                emit_prefetch(
                    self.operands.prefetch_address
                    + (self.operands.lower_row - self.operands.source)
                    + offset,
                    level=2,
                )

        def emit_load(row: Int, tap: Int) -> list[str]:
            return self.emit_load_pixels(
                row + tap * step + channel * spec.source_dtype.itemsize, x, offsets
            )

        def emit_taps(first: Int, max_count: int) -> int:
            """Add up to ``max_count`` taps from ``first`` on, and return the number loaded."""
            loaded = emit_load(self.operands.source, first)
            if spec.is_fused:
                pairs = zip(loaded, emit_load(self.operands.lower_row, first), strict=True)
                loaded = [
                    self.emit_vertical_blend(weight_addresses, is_masked)
                    for weight_addresses in pairs
                ]
            for k, values in enumerate(loaded[:max_count]):
                total.add(
                    self.emit_product(values, self.emit_load_weights(x, first + k), is_masked)
                )
            return len(loaded)

        tap_count = 0
        while spec.width and tap_count < spec.width:
            tap_count += emit_taps(builder.make_constant(tap_count), spec.width - tap_count)
        if not spec.width:
            tap = builder.create_variable(0)
            with builder.emit_loop() as break_if:
                tap.set(tap.get() + emit_taps(tap.get(), TAP_GROUP_SIZE))
                break_if(tap.get() >= self.operands.tap_count)
        return total.get()

    def emit_load_pixels(self, row: Int, x: Int, offsets: list[Int]) -> list[str]:
        """Return one vector per tap loaded, for the pixels at ``offsets`` from ``row``."""
        vectors, spec = self.vectors, self.spec
        if spec.block_span:
            stored = loads.emit_load_permuted(
                vectors, row, self.operands.starts, x, spec.source_dtype, spec.block_span
            )
            return [loads.emit_widen(vectors, stored, spec.source_dtype, spec.sum_dtype)]
        return loads.emit_load_taps(
            vectors,
            [row + offset for offset in offsets],
            spec.channel_count,
            spec.source_dtype,
            spec.sum_dtype,
        )

    def emit_load_weights(self, x: Int, tap: Int) -> str:
        """Return the weights of ``tap`` for the block at ``x``, repeated for each channel."""
        vectors, count = self.vectors, len(self.pixel_order)
        address = (
            self.operands.weights
            + tap * self.operands.weight_stride
            + x * self.spec.sum_dtype.itemsize
        )
        loaded = vectors.load(address, self.sum_type, count)
        return vectors.shuffle(
            vectors.format_type(self.sum_type, count),
            loaded,
            "poison",
            np.repeat(self.pixel_order, self.lanes_per_pixel),
        )

    def emit_product(self, values: str, weights: str, is_masked: bool) -> str:
        vectors, sum_type = self.vectors, self.sum_type
        if is_masked:
            values = vectors.select(
                vectors.binary("fcmp une", sum_type, weights, 0), sum_type, values, 0
            )
        return vectors.binary("fmul", sum_type, values, weights)

    def emit_vertical_blend(self, rows: tuple[str, str], is_masked: bool) -> str:
        upper, lower = (
            self.emit_product(*weight_addresses, is_masked)
            for weight_addresses in zip(rows, self.row_weights, strict=True)
        )
        return self.vectors.binary("fadd", self.sum_type, upper, lower)

    def emit_store(self, out: Int, sums: str) -> None:
        vectors, target = self.vectors, self.spec.target_dtype
        result, element = (
            loads.emit_narrow(vectors, sums, self.spec.sum_dtype, target),
            get_memory_type(target),
        )
        if self.lanes_per_pixel <= 2:
            vectors.store(out, element, result)
            return
        for p in range(len(self.pixel_order)):
            pixel = loads.emit_extract(
                vectors, element, result, self.pixel_order.index(p), self.lanes_per_pixel
            )
            vectors.store(
                out + self.channel_stride * p * target.itemsize,
                element,
                pixel,
                self.lanes_per_pixel,
            )


def generate_horizontal_pass(spec: HorizontalSpecialization) -> str:
    """Return the IR of the weighted sums along a row.

    Masking the values whose weight is zero is slow, so it is a second try for a row that had a NaN.
    """
    emitter = _HorizontalPassEmitter(spec)
    has_nan = emitter.emit_row(is_masked=False)
    if spec.needs_masking:
        with emitter.builder.emit_if(has_nan):
            emitter.emit_row(is_masked=True)
    return emitter.builder.build_ir()
