"""The compiled engine of ``resample``: chooses the passes, and binds them to their driver."""

from collections.abc import Callable
from functools import lru_cache, partial
from typing import Any

import numpy as np

from opsrt.engine.routines.resampling import codegen_driver as driver
from opsrt.engine.routines.resampling import codegen_passes as passes
from opsrt.engine.routines.resampling.interpreted import ResamplingSpec, is_bilinear
from opsrt.engine.routines.resampling.taps import OUTPUT_BLOCK_SIZE, Taps
from opsrt.runtime import llvm_jit, thread_pool
from opsrt.runtime.buffers import ALIGNMENT, Array, allocate_array
from opsrt.runtime.settings import Settings

_NANOSECONDS_PER_TAP = 0.05
_FLOAT32, _UINT8 = np.dtype(np.float32), np.dtype(np.uint8)


def can_compile(spec: ResamplingSpec) -> bool:
    converts_float16 = spec.sum_dtype is not None and np.float16 in (
        spec.source_dtype,
        spec.target_dtype,
    )
    return not converts_float16 or llvm_jit.supports_float16()


@lru_cache(maxsize=1024)
def _compile_function(generate: Callable[..., str], *arguments: Any) -> int:
    """Compile the IR that ``generate(*arguments)`` returns, and return its address."""
    return llvm_jit.load_function(generate(*arguments))


def _choose_pass_order(spec: ResamplingSpec) -> driver.PassOrder:
    if spec.sum_dtype is not None and spec.columns.dtype is None and spec.columns[:3] == (1, (), 1):
        return "vertical"
    if spec.rows.dtype is None:
        return "horizontal"
    if spec.is_horizontal_first:
        return "horizontal_first"
    # A single channel gains less from fusion, because its vertical pass is cheap.
    downscale_factor = spec.columns.length / spec.columns.output_count
    is_fusion_faster = spec.rows.stack_shape or downscale_factor >= (
        2.5 if spec.channel_count == 1 else 1.25
    )
    return (
        "fused" if is_fusion_faster and is_bilinear(spec.rows, spec.columns) else "vertical_first"
    )


def _choose_block_span(spec: ResamplingSpec, order: driver.PassOrder) -> int | None:
    """Return the columns' block span if permuting vectors beats one load per pixel, or None."""
    input_dtype = (
        spec.sum_dtype if spec.sum_dtype and order == "vertical_first" else spec.source_dtype
    )
    pixel_bytes, block_span = input_dtype.itemsize * spec.channel_count, spec.columns.block_span
    if (
        pixel_bytes not in (1, 4)
        or (spec.sum_dtype and spec.channel_count > 1)
        or not llvm_jit.has_cpu_feature("avx2")
    ):
        return None
    is_faster = pixel_bytes == 1 or spec.sum_dtype is None or block_span == OUTPUT_BLOCK_SIZE
    return block_span if is_faster else None


def _compile_passes(
    spec: ResamplingSpec, order: driver.PassOrder, block_span: int | None
) -> tuple[int, int, int]:
    """Return the addresses of the vertical passes for one and two rows, and of the horizontal one.

    A pass that ``order`` does not use has the address 0.
    """
    source_dtype, sum_dtype, target_dtype = spec.source_dtype, spec.sum_dtype, spec.target_dtype
    compile_vertical = partial(_compile_function, passes.generate_vertical_pass)
    if sum_dtype is None:
        pixel_bytes = passes.specialize_pixel_bytes(spec.channel_count * source_dtype.itemsize)
        return 0, 0, _compile_function(passes.generate_copy_pass, pixel_bytes, block_span)
    if order == "vertical":
        return compile_vertical(source_dtype, sum_dtype, target_dtype), 0, 0
    vertical_pass = paired_vertical_pass = 0
    if order == "horizontal_first":
        vertical_pass = compile_vertical(sum_dtype, sum_dtype, target_dtype, 1)
        paired_vertical_pass = compile_vertical(sum_dtype, sum_dtype, target_dtype, 2)
    elif order == "vertical_first":
        vertical_pass = compile_vertical(source_dtype, sum_dtype, sum_dtype)
    horizontal_spec = passes.HorizontalSpecialization(
        source_dtype=sum_dtype if order == "vertical_first" else source_dtype,
        sum_dtype=sum_dtype,
        target_dtype=sum_dtype if order == "horizontal_first" else target_dtype,
        channel_count=passes.specialize_channel_count(spec.channel_count),
        width=passes.specialize_tap_count(spec.columns.width),
        needs_masking=spec.needs_masking,
        block_span=block_span,
        is_fused=order == "fused",
    )
    horizontal_pass = _compile_function(passes.generate_horizontal_pass, horizontal_spec)
    return vertical_pass, paired_vertical_pass, horizontal_pass


def _pad_buffer_size(size: int) -> int:
    """Add the margin that a pass may read past the end, and round up to the alignment."""
    return size + passes.OVERREAD_BYTES + -size % ALIGNMENT


class CompiledResampling:
    """The machine code for ``spec``. ``cost`` is its total work, in units of vertical taps."""

    def __init__(self, spec: ResamplingSpec, cost: int) -> None:
        order = _choose_pass_order(spec)
        self.block_span = _choose_block_span(spec, order)
        vertical_pass, paired_vertical_pass, horizontal_pass = _compile_passes(
            spec, order, self.block_span
        )
        rows, columns, channel_count = spec.rows, spec.columns, spec.channel_count
        self.dtype = _FLOAT32 if spec.sum_dtype is None else spec.sum_dtype
        self.address = _compile_function(driver.generate_driver, order, self.dtype.itemsize)
        self.entry = llvm_jit.wrap_entry_point(self.address)
        self.output_row_count = spec.plane_count * rows.output_count
        self.estimated_nanoseconds = cost * _NANOSECONDS_PER_TAP
        # A band starts by filling its line buffer, so it should be many windows tall.
        self.grain = (
            8 * rows.width * -(-rows.output_count // rows.length) * (order == "horizontal_first")
        )
        line_count = 1 << (rows.width - 1).bit_length() if order == "horizontal_first" else 1
        line_width = {
            "horizontal_first": columns.output_count,
            "vertical_first": columns.length,
        }.get(order, 0)
        source_bytes = columns.length * channel_count * spec.source_dtype.itemsize
        line_bytes = _pad_buffer_size(
            line_width * channel_count * self.dtype.itemsize + source_bytes * (order == "fused")
        )
        scratch_sizes = [
            _pad_buffer_size(passes.TERM_BYTES * rows.width),
            _pad_buffer_size(8 * line_count),
            _pad_buffer_size(
                OUTPUT_BLOCK_SIZE * min(channel_count, 32) * 8
                + channel_count * spec.target_dtype.itemsize
            ),
            _pad_buffer_size(source_bytes * (not order.startswith("vertical"))),
            line_count * line_bytes,
        ]
        *offsets, self.scratch_bytes = np.cumsum([0, *scratch_sizes]).tolist()
        parameters = driver.DriverParameters(
            vertical_pass=vertical_pass,
            paired_vertical_pass=paired_vertical_pass,
            horizontal_pass=horizontal_pass,
            plane_count=spec.plane_count,
            height=rows.output_count,
            width=columns.output_count,
            row_tap_count=rows.width,
            column_tap_count=columns.width,
            row_item_stride=rows.output_count * len(rows.stack_shape),
            column_item_stride=columns.output_count * len(columns.stack_shape),
            channel_count=channel_count
            * (spec.source_dtype.itemsize if spec.sum_dtype is None else 1),
            vertical_length=channel_count
            * (columns.length if order == "vertical_first" else columns.output_count),
            source_bytes=source_bytes,
            target_bytes=columns.output_count * channel_count * spec.target_dtype.itemsize,
            line_bytes=line_bytes,
            line_count=line_count,
            scratch_bytes=self.scratch_bytes,
        )
        self.parameters = np.array([*parameters, *offsets], np.int64)

    def run(
        self, source: Array, rows: Taps, columns: Taps, items: Array, out: Array, settings: Settings
    ) -> None:
        row_count = len(items) * self.output_row_count
        thread_count = thread_pool.choose_thread_count(
            row_count, self.estimated_nanoseconds, settings
        )
        size = self.scratch_bytes * thread_count + ALIGNMENT
        scratch = allocate_array((size,), _UINT8, size)
        starts, weights = columns.get_tables(self.dtype)
        tables = (
            *rows.get_tables(self.dtype),
            columns.block_table if self.block_span else starts,
            weights,
        )
        arguments = self.parameters, scratch, source, out, items, *tables
        if thread_count == 1:
            self.entry(arguments, 0, row_count, 0)
        else:
            thread_pool.run_parallel(self.address, arguments, row_count, thread_count, self.grain)
