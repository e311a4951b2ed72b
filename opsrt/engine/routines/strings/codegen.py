"""Generates loops over the elements of a string array, through NumPy's and CPython's C APIs.

Each loop takes one tuple: the addresses of ``FUNCTIONS``, a vector of strings, its dtype, a buffer,
contiguous starts and stops and, to create bytes objects, a zeroed cache of shape
(``OBJECT_CACHE_SIZE``, 2). It returns the number of elements processed before any failure.
"""

import sys
from collections.abc import Callable

from opsrt.runtime.function_builder import WORD_BYTES, FunctionBuilder, Int

FUNCTIONS = (
    "NpyString_load",
    "NpyString_pack",
    "NpyString_acquire_allocator",
    "NpyString_release_allocator",
    "PyBytes_AsStringAndSize",
    "PyBytes_FromStringAndSize",
    "Py_IncRef",
    "Py_DecRef",
)

OBJECT_CACHE_SIZE = 1 << 12
# A cache key holds the bytes of a string and its size in one word.
_MAX_CACHED_BYTES = 7 if sys.byteorder == "little" else -1

BreakIf = Callable[[str], None]


class _StringLoopEmitter:
    """A loop over text holds the array's allocator lock, and one over bytes holds the GIL."""

    def __init__(self, is_text: bool) -> None:
        self.builder = builder = FunctionBuilder("entry", "arguments")
        self.is_text = is_text
        table, strings, self.dtype, buffer, starts, stops = map(
            builder.parameters[0].load_item, range(6)
        )
        self.function_table, self.starts, self.stops = (
            table.load_data_address(),
            starts.load_data_address(),
            stops.load_data_address(),
        )
        self.elements, self.count, self.stride = (
            strings.load_data_address(),
            strings.load_length(0),
            strings.load_stride(0),
        )
        self.buffer, self.buffer_size = buffer.load_data_address(), buffer.load_length(0)
        self.loaded_span = builder.emit_integer(
            f"ptrtoint ptr {builder.allocate_stack(2)} to i64"
        )  # holds a size and an address
        self.scratch = (
            builder.emit_integer(f"ptrtoint ptr {builder.allocate_stack(10)} to i64") + WORD_BYTES
        )
        self.written_stop = builder.create_variable(0)

    def emit_api_call(self, result_type: str, name: str, *arguments: Int) -> Int:
        """Call the C function ``name`` from ``FUNCTIONS``, and return its result as an i64."""
        target = self.function_table.load(FUNCTIONS.index(name)).to_pointer()
        instruction = f"call {result_type} {target}({', '.join(f'i64 {x}' for x in arguments)})"
        if result_type == "void":
            self.builder.emit_statement(instruction)
            return self.builder.make_constant(0)
        value = self.builder.emit_integer(instruction)
        return (
            self.builder.emit_integer(f"sext i32 {value} to i64") if result_type == "i32" else value
        )

    def emit_load_string(self, element: Int, break_if: BreakIf) -> tuple[Int, Int]:
        """Return the address and the size of the bytes of the array element at ``element``."""
        if self.is_text:
            status = self.emit_api_call(
                "i32", "NpyString_load", self.allocator, element, self.loaded_span
            )
        else:
            item = element.load()
            break_if(item.equals(0))
            status = self.emit_api_call(
                "i32",
                "PyBytes_AsStringAndSize",
                item,
                self.loaded_span + WORD_BYTES,
                self.loaded_span,
            )
        break_if(status.not_equals(0))
        return self.loaded_span.load(1), self.loaded_span.load(0)

    def emit_copy(self, target: Int, source: Int, size: Int) -> None:
        """Copy ``size`` bytes. Short strings vary in size, which makes ``memcpy`` mispredict.

        They use moves of every width instead, and a move that is too wide goes to scratch memory.
        """
        builder = self.builder
        with builder.emit_if(size > 2 * WORD_BYTES):
            pointers = ("ptr", target.to_pointer()), ("ptr", source.to_pointer())
            builder.emit_call("ptr", "memcpy", *pointers, ("i64", size))
        with builder.emit_if(size <= 2 * WORD_BYTES):
            moves: dict[int, list[Int | int]] = {
                8: [0, size - 8],
                4: [0, size - 4],
                1: [0, size // 2, size - 1],
            }
            for width, offsets in moves.items():
                is_wide_enough, integer_type = size >= width, f"i{8 * width}"
                move_source, move_target = (
                    builder.emit_select(is_wide_enough, source, self.scratch),
                    builder.emit_select(is_wide_enough, target, self.scratch + 8 * WORD_BYTES),
                )
                for offset in offsets:
                    value = builder.emit_value(
                        f"load {integer_type}, ptr {(move_source + offset).to_pointer()}, align 1"
                    )
                    pointer = (move_target + offset).to_pointer()
                    builder.emit_statement(f"store {integer_type} {value}, ptr {pointer}, align 1")

    def emit_measure(self, k: Int, element: Int, break_if: BreakIf) -> None:
        (self.stops + k * WORD_BYTES).store(self.emit_load_string(element, break_if)[1])

    def emit_to_buffer(self, k: Int, element: Int, break_if: BreakIf) -> None:
        (source, size), start = self.emit_load_string(element, break_if), self.starts.load(k)
        break_if(start < self.written_stop.get())
        break_if(start > self.buffer_size - size)
        self.emit_copy(self.buffer + start, source, size)
        self.written_stop.set(start + size)

    def emit_bytes_object(self, source: Int, size: Int, break_if: BreakIf) -> Int:
        """Return a new reference to a bytes object with the ``size`` bytes at ``source``.

        Short strings often recur, so a direct-mapped cache shares their objects.
        """
        builder, key = self.builder, self.builder.create_variable(0)
        with builder.emit_if(
            builder.emit_and(
                size <= _MAX_CACHED_BYTES, source + WORD_BYTES <= self.buffer + self.buffer_size
            )
        ):
            word = builder.emit_integer(f"load i64, ptr {source.to_pointer()}, align 1")
            length_bit = builder.emit_integer(f"shl i64 1, {size * 8}")
            key.set((word & (length_bit - 1)) + length_bit)
        slot = key.get() * 0x1E3779B97F4A7C15 // (2**64 // OBJECT_CACHE_SIZE)
        entry = builder.parameters[0].load_item(6).load_data_address() + slot * (2 * WORD_BYTES)
        with builder.emit_if(
            builder.emit_and(key.get().not_equals(0), entry.load().equals(key.get()))
        ):
            self.emit_api_call("void", "Py_IncRef", entry.load(1))
        with builder.emit_if(
            builder.emit_value(f"or i1 {key.get().equals(0)}, {entry.load().not_equals(key.get())}")
        ):
            created = self.emit_api_call("i64", "PyBytes_FromStringAndSize", source, size)
            break_if(created.equals(0))
            entry.store(key.get())
            (entry + WORD_BYTES).store(created)
        return entry.load(1)

    def emit_from_buffer(self, k: Int, element: Int, break_if: BreakIf) -> None:
        start, stop = self.starts.load(k), self.stops.load(k)
        for is_invalid in start < 0, stop < start, stop > self.buffer_size:
            break_if(is_invalid)
        span = self.buffer + start, stop - start
        if self.is_text:
            break_if(
                self.emit_api_call("i32", "NpyString_pack", self.allocator, element, *span) < 0
            )
        else:
            old_object, new_object = element.load(), self.emit_bytes_object(*span, break_if)
            element.store(new_object)
            self.emit_api_call("void", "Py_DecRef", old_object)

    def generate(self, operation: str) -> str:
        if self.is_text:
            self.allocator: Int = self.emit_api_call(
                "i64", "NpyString_acquire_allocator", self.dtype
            )
        processed_count = self.builder.create_variable(0)
        with self.builder.emit_loop() as break_if:
            k = processed_count.get()
            break_if(k >= self.count)
            getattr(self, f"emit_{operation}")(k, self.elements + k * self.stride, break_if)
            processed_count.set(k + 1)
        if self.is_text:
            self.emit_api_call("void", "NpyString_release_allocator", self.allocator)
        return self.builder.build_ir(processed_count.get())


def generate_loop(operation: str, is_text: bool) -> str:
    """Return the IR of the ``operation`` "measure", "to_buffer" or "from_buffer"."""
    return _StringLoopEmitter(is_text).generate(operation)
