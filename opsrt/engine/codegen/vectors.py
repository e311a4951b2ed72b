"""SIMD values, and how they move between memory and registers."""

import struct
from collections.abc import Iterable
from typing import NamedTuple

from opsrt.engine.ir.types import DType, is_half
from opsrt.engine.loops.instructions import NotCompilableError
from opsrt.runtime.function_builder import FunctionBuilder, Int


class Vector(NamedTuple):
    name: str
    dtype: DType


def get_memory_type(dtype: DType) -> str:
    if dtype.kind in "iub" or is_half(dtype):
        return f"i{8 * dtype.itemsize}"
    if dtype.kind == "f" and dtype.itemsize <= 8:
        return "float" if dtype.itemsize == 4 else "double"
    raise NotCompilableError


def get_register_type(dtype: DType) -> str:
    """Return a lane's LLVM type. Half precision is held as float32, rounded after each step."""
    return "i1" if dtype.kind == "b" else "float" if is_half(dtype) else get_memory_type(dtype)


class VectorBuilder:
    """Emits instructions on vectors of ``width`` lanes. Values are passed by their SSA names."""

    def __init__(self, function: FunctionBuilder, width: int, register_bytes: int = 0) -> None:
        self.function, self.width, self.emit = function, width, function.emit_value
        self.register_bytes = register_bytes

    def format_type(self, element: str, width: int | None = None) -> str:
        return f"<{width or self.width} x {element}>"

    def format_register_type(self, dtype: DType) -> str:
        return self.format_type(get_register_type(dtype))

    def literal(self, element: str, value: float) -> str:
        if element in ("float", "double"):
            return f"splat ({element} 0x{struct.pack('>d', value).hex()})"
        return f"splat ({element} {int(value)})"

    def splat(self, element: str, scalar: object) -> str:
        first = self.emit(
            f"insertelement {self.format_type(element)} poison, {element} {scalar}, i32 0"
        )
        return self.shuffle(self.format_type(element), first, "poison", [0] * self.width)

    def shuffle(self, vector_type: str, first: str, second: str, order: Iterable[int]) -> str:
        items = [f"i32 {k}" for k in order]
        mask = f"<{len(items)} x i32> <{', '.join(items)}>"
        return self.emit(f"shufflevector {vector_type} {first}, {vector_type} {second}, {mask}")

    def convert(self, instruction: str, value: str, source: str, target: str) -> str:
        if source == target:
            return value
        return self.emit(
            f"{instruction} {self.format_type(source)} {value} to {self.format_type(target)}"
        )

    def binary(self, instruction: str, element: str, first: str, second: str | float) -> str:
        second = second if isinstance(second, str) else self.literal(element, second)
        return self.emit(f"{instruction} {self.format_type(element)} {first}, {second}")

    def select(self, mask: str, element: str, chosen: str | float, otherwise: str | float) -> str:
        a, b = (x if isinstance(x, str) else self.literal(element, x) for x in (chosen, otherwise))
        vector_type = self.format_type(element)
        return self.emit(
            f"select {self.format_type('i1')} {mask}, {vector_type} {a}, {vector_type} {b}"
        )

    def intrinsic(self, name: str, element: str, *operands: str) -> str:
        suffix = {"float": "f32", "double": "f64"}.get(element, element)
        typed = ((self.format_type(element), operand) for operand in operands)
        return self.function.emit_call(
            self.format_type(element), f"llvm.{name}.v{self.width}{suffix}", *typed
        )

    def unpack(self, stored: str, dtype: DType) -> Vector:
        """Convert elements from their memory type to their register type."""
        if dtype.kind == "b":
            stored = self.binary("icmp ne", "i8", stored, 0)
        elif dtype.char == "e":
            half = self.convert("bitcast", stored, "i16", "half")
            stored = self.convert("fpext", half, "half", "float")
        elif is_half(dtype):
            bits = self.binary("shl", "i32", self.convert("zext", stored, "i16", "i32"), 16)
            stored = self.convert("bitcast", bits, "i32", "float")
        return Vector(stored, dtype)

    def pack(self, vector: Vector) -> str:
        """The reverse of ``unpack``. It rounds half precision to nearest, ties to even."""
        value, dtype = vector
        if dtype.kind == "b":
            return self.convert("zext", value, "i1", "i8")
        if not is_half(dtype):
            return value
        if dtype.char == "e":
            half = self.convert("fptrunc", value, "float", "half")
            return self.convert("bitcast", half, "half", "i16")
        bits = self.convert("bitcast", value, "float", "i32")
        odd = self.binary("and", "i32", self.binary("lshr", "i32", bits, 16), 1)
        biased = self.binary("add", "i32", self.binary("add", "i32", bits, 0x7FFF), odd)
        is_nan = self.binary("fcmp uno", "float", value, value)
        upper = self.select(is_nan, "i32", 0x7FC0, self.binary("lshr", "i32", biased, 16))
        return self.convert("trunc", upper, "i32", "i16")

    def load(self, address: Int, element: str, width: int | None = None) -> str:
        return self.emit(
            f"load {self.format_type(element, width)}, ptr {address.to_pointer()}, align 1"
        )

    def store(self, address: Int, element: str, value: str, width: int | None = None) -> None:
        vector_type = self.format_type(element, width)
        self.function.emit_statement(
            f"store {vector_type} {value}, ptr {address.to_pointer()}, align 1"
        )

    def fence_bits(self, stored: str, dtype: DType) -> str:
        """Return ``stored`` behind an optimization barrier. It must fill whole 32-bit words."""
        vector_type, words = (
            self.format_type(get_memory_type(dtype)),
            self.width * dtype.itemsize // 4,
        )
        floats = self.format_type("float", words)
        value = self.emit(f"bitcast {vector_type} {stored} to {floats}")
        value = self.function.emit_call(
            floats, f"llvm.arithmetic.fence.v{words}f32", (floats, value)
        )
        return self.emit(f"bitcast {floats} {value} to {vector_type}")

    def load_strided(self, address: Int, stride: Int, element: str) -> str:
        vector = "poison"
        for k in range(self.width):
            scalar = self.emit(
                f"load {element}, ptr {(address + stride * k).to_pointer()}, align 1"
            )
            vector = self.emit(
                f"insertelement {self.format_type(element)} {vector}, {element} {scalar}, i32 {k}"
            )
        return vector

    def store_strided(self, address: Int, stride: Int, element: str, vector: str) -> None:
        for k in range(self.width):
            scalar = self.emit(f"extractelement {self.format_type(element)} {vector}, i32 {k}")
            target = (address + stride * k).to_pointer()
            self.function.emit_statement(f"store {element} {scalar}, ptr {target}, align 1")

    def splat_integer(self, number: Int, element: str) -> str:
        """Return ``number`` in every lane."""
        scalar = number if element == "i64" else self.emit(f"trunc i64 {number} to {element}")
        return self.splat(element, scalar)

    def emit_iota(self, first: Int, step: Int) -> str:
        """Return the int32 values ``first + step * lane``."""
        lanes = f"<{', '.join(f'i32 {k}' for k in range(self.width))}>"
        offsets = self.binary("mul", "i32", self.splat_integer(step, "i32"), lanes)
        return self.binary("add", "i32", self.splat_integer(first, "i32"), offsets)
