"""Generates the driver of a resampling, which calls the passes for each row of a band."""

from collections.abc import Callable
from typing import Any, Literal, NamedTuple

from opsrt.engine.routines.codegen_utils import emit_memcpy
from opsrt.engine.routines.resampling.codegen_passes import (
    OVERREAD_BYTES,
    TERM_BYTES,
    HorizontalOperands,
)
from opsrt.runtime.buffers import ALIGNMENT
from opsrt.runtime.function_builder import ENTRY_PARAMETERS, WORD_BYTES, FunctionBuilder, Int

PassOrder = Literal["vertical", "horizontal", "vertical_first", "horizontal_first", "fused"]


class DriverParameters(NamedTuple):
    """The driver's run-time parameters, which the offsets of ``WorkerScratch`` follow."""

    vertical_pass: Any  # a function address, like the next two
    paired_vertical_pass: Any
    horizontal_pass: Any
    plane_count: Any
    height: Any
    width: Any
    row_tap_count: Any
    column_tap_count: Any
    row_item_stride: Any  # table entries per item; 0 if all items share their taps
    column_item_stride: Any
    channel_count: Any
    vertical_length: Any  # elements per row of the vertical pass
    source_bytes: Any  # of a row, like the next two
    target_bytes: Any
    line_bytes: Any
    line_count: Any
    scratch_bytes: Any  # per worker


class WorkerScratch(NamedTuple):
    terms: Int  # the operands of the vertical pass
    tags: Int  # the index of the source row that each line holds
    tail_buffer: Int  # receives the last, partial block of a row
    last_row: Int  # a copy of a row whose over-read would leave the source
    lines: Int  # the line buffer between the passes; if fused, a second `last_row`


class _DriverEmitter:
    """Emits a function of (parameters, scratch, source, out, items) and the four tap tables."""

    def __init__(self, order: PassOrder, weight_bytes: int) -> None:
        self.builder = builder = FunctionBuilder("entry", *ENTRY_PARAMETERS)
        self.order, self.weight_bytes = order, weight_bytes
        self.weight_type = "float" if weight_bytes == 4 else "double"
        arrays, start, stop, worker = builder.parameters
        parameter_array, scratch, source, out, items, *tables = map(arrays.load_item, range(9))
        word_count = len(DriverParameters._fields + WorkerScratch._fields)
        words = list(map(parameter_array.load_data_address().load, range(word_count)))
        self.parameters = parameters = DriverParameters(*words[: len(DriverParameters._fields)])
        aligned_scratch = (scratch.load_data_address() + (ALIGNMENT - 1)) & -ALIGNMENT
        base = aligned_scratch + worker * parameters.scratch_bytes
        self.scratch = WorkerScratch(*(base + offset for offset in words[len(parameters) :]))
        self.source_row_stride = source.load_stride(2)
        self.source_end = source.load_data_address() + parameters.source_bytes
        for axis in range(3):
            extent = (source.load_length(axis) - 1) * source.load_stride(axis)
            self.source_end += extent.emit_max(0)
        self.row_stride, self.column_stride = tables[1].load_stride(0), tables[3].load_stride(0)
        if order == "vertical_first":  # Padding taps read past the line, which must not hold NaN.
            with builder.emit_for_range(0, OVERREAD_BYTES, WORD_BYTES) as offset:
                (self.scratch.lines + parameters.vertical_length * weight_bytes + offset).store(0)
        height = parameters.height
        with builder.emit_for_range(start // height, (stop - 1) // height + 1) as plane:
            item, first_row = plane // parameters.plane_count, plane * height
            source_index = items.load_data_address().load(item)
            self.image = source.load_data_address() + source_index * source.load_stride(0)
            self.image += plane % parameters.plane_count * source.load_stride(1)
            row_entry = item * parameters.row_item_stride
            self.row_starts, self.row_weights = self.emit_table_addresses(tables[:2], row_entry)
            column_entry = item * parameters.column_item_stride
            self.columns = self.emit_table_addresses(tables[2:], column_entry)
            with builder.emit_for_range(0, parameters.line_count) as slot:
                (self.scratch.tags + slot * WORD_BYTES).store(-1)
            self.stop_row = (stop - first_row).emit_min(height)
            self.paired_row = builder.create_variable(-1)  # already written with the row above
            with builder.emit_for_range((start - first_row).emit_max(0), self.stop_row) as y:
                offset = (first_row + y) * parameters.target_bytes
                self.emit_row(y, out.load_data_address() + offset)

    def emit_table_addresses(self, tables: list[Int], first_output: Int) -> tuple[Int, Int]:
        """Return the addresses of entry ``first_output`` in the (starts, weights) ``tables``."""
        starts, weights = (table.load_data_address() for table in tables)
        return starts + first_output * WORD_BYTES, weights + first_output * self.weight_bytes

    def emit_row(self, y: Int, target: Int) -> None:
        """Emit output row ``y``, which is stored at the address ``target``."""
        first_source_row, lines = self.row_starts.load(y), self.scratch.lines
        if self.order == "horizontal":
            self.emit_selected_row(first_source_row, target)
        elif self.order == "fused":
            for k in range(2):
                self.emit_store_weight(
                    self.emit_load_weight(y, k), self.scratch.terms + k * WORD_BYTES
                )
            lower_row = self.emit_padded_row(first_source_row + 1, lines)
            self.emit_horizontal_pass(
                self.emit_padded_row(first_source_row, self.scratch.last_row),
                target,
                self.emit_source_address(self.row_starts.load(y + 1)),
                lower_row,
            )
        elif self.order == "vertical_first":
            self.emit_vertical_pass(
                y, self.emit_source_address, lines, self.parameters.vertical_pass
            )
            next_source_row = (first_source_row + self.parameters.row_tap_count).emit_max(
                self.row_starts.load(y + 1)
            )
            self.emit_horizontal_pass(
                lines, target, prefetch_address=self.emit_source_address(next_source_row)
            )
        elif self.order == "horizontal_first":
            self.emit_row_from_lines(y, target)
        else:
            self.emit_vertical_pass(
                y, self.emit_source_address, target, self.parameters.vertical_pass
            )

    def emit_source_address(self, row: Int) -> Int:
        return self.image + row * self.source_row_stride

    def emit_selected_row(self, row: Int, target: Int) -> None:
        """Resample source ``row`` horizontally, or copy the previous output of that row."""
        builder, size = self.builder, self.parameters.target_bytes
        previous = self.scratch.tags.load()
        with builder.emit_if(row.equals(previous)):
            emit_memcpy(target, target - size, size)
        with builder.emit_if(row.not_equals(previous)):
            self.emit_horizontal_pass(self.emit_padded_row(row, self.scratch.last_row), target)
        self.scratch.tags.store(row)

    def emit_buffered_line(self, row: Int, target: Int) -> Int:
        """Return the address of source ``row`` after the horizontal pass, computed on a miss."""
        slot = row & (self.parameters.line_count - 1)
        line: Int = self.scratch.lines + slot * self.parameters.line_bytes
        tag = self.scratch.tags + slot * WORD_BYTES
        with self.builder.emit_if(tag.load().not_equals(row)):
            self.emit_horizontal_pass(
                self.emit_padded_row(row, self.scratch.last_row), line, prefetch_address=target
            )
            tag.store(row)
        return line

    def emit_padded_row(self, row: Int, buffer: Int) -> Int:
        """Return the address of source ``row``, or of a copy in ``buffer`` if it ends too late.

        The horizontal pass reads up to ``OVERREAD_BYTES`` past the row.
        """
        address, size = self.emit_source_address(row), self.parameters.source_bytes
        is_near_end = address + size + OVERREAD_BYTES > self.source_end
        with self.builder.emit_if(is_near_end):
            emit_memcpy(buffer, address, size)
        return self.builder.emit_select(is_near_end, buffer, address)

    def emit_horizontal_pass(
        self,
        source: Int,
        target: Int,
        prefetch_address: Int | None = None,
        lower_row: Int | None = None,
    ) -> None:
        """Call the horizontal pass on the row at ``source`` and, if fused, ``lower_row``."""
        parameters, row_weights = self.parameters, self.scratch.terms
        row = source, target, parameters.width, parameters.channel_count, self.scratch.tail_buffer
        taps = *self.columns, self.column_stride, parameters.column_tap_count
        extra_operands = prefetch_address or target, lower_row or source, row_weights
        operands = HorizontalOperands(*row, *taps, *extra_operands)
        self.builder.emit_indirect_call(parameters.horizontal_pass, *operands)

    def emit_load_weight(self, y: Int, tap: Int | int) -> str:
        address = self.row_weights + y * self.weight_bytes + self.row_stride * tap
        return self.builder.emit_value(f"load {self.weight_type}, ptr {address.to_pointer()}")

    def emit_is_nonzero(self, weight: str) -> str:
        return self.builder.emit_value(f"fcmp one {self.weight_type} {weight}, 0.0")

    def emit_store_weight(self, weight: str, address: Int) -> None:
        self.builder.emit_statement(
            f"store {self.weight_type} {weight}, ptr {address.to_pointer()}"
        )

    def emit_vertical_pass(
        self, y: Int, emit_row_address: Callable[[Int], Int], target: Int, function: Int
    ) -> None:
        """Call ``function`` to sum the rows that have a non-zero weight in output row ``y``."""
        builder, parameters, terms = self.builder, self.parameters, self.scratch.terms
        first_source_row, term_count = self.row_starts.load(y), builder.create_variable(0)
        with builder.emit_for_range(0, parameters.row_tap_count) as k:
            weight = self.emit_load_weight(y, k)
            with builder.emit_if(self.emit_is_nonzero(weight)):
                term = terms + term_count.get() * TERM_BYTES
                term.store(emit_row_address(first_source_row + k))
                self.emit_store_weight(weight, term + WORD_BYTES)
                self.emit_store_weight(self.emit_load_weight(y + 1, k), term + 2 * WORD_BYTES)
                term_count.set(term_count.get() + 1)
        builder.emit_indirect_call(
            function, terms, term_count.get(), target, parameters.vertical_length
        )

    def emit_row_from_lines(self, y: Int, target: Int) -> None:
        """Emit row ``y`` from the line buffer, and the next too if it reads the same lines."""
        builder, parameters = self.builder, self.parameters
        with builder.emit_if(y.not_equals(self.paired_row.get())):
            has_same_window = self.row_starts.load(y).equals(self.row_starts.load(y + 1))
            self.paired_row.set(
                builder.emit_select(
                    builder.emit_and(has_same_window, y + 1 < self.stop_row), y + 1, -1
                )
            )
            with builder.emit_for_range(0, parameters.row_tap_count) as k:
                are_both_nonzero = builder.emit_and(
                    self.emit_is_nonzero(self.emit_load_weight(y, k)),
                    self.emit_is_nonzero(self.emit_load_weight(y + 1, k)),
                )
                self.paired_row.set(
                    builder.emit_select(are_both_nonzero, self.paired_row.get(), -1)
                )
            function = builder.emit_select(
                self.paired_row.get() < 0, parameters.vertical_pass, parameters.paired_vertical_pass
            )
            self.emit_vertical_pass(
                y, lambda row: self.emit_buffered_line(row, target), target, function
            )


def generate_driver(order: PassOrder, weight_bytes: int) -> str:
    return _DriverEmitter(order, weight_bytes).builder.build_ir()
