"""Emits gathers: loads at computed indices, which are clamped so that none can leave the array.

Lanes are loaded one by one. A gather instruction is no faster on most processors, and it could not
fetch several taps at once.
"""

from collections.abc import Sequence
from functools import partial, reduce

from opsrt.engine.codegen import interleaving
from opsrt.engine.codegen.context import NestContext
from opsrt.engine.codegen.vectors import Vector, VectorBuilder, get_memory_type, get_register_type
from opsrt.engine.ir.types import DType
from opsrt.engine.loops.gather_plans import GatherPlan
from opsrt.runtime.function_builder import WORD_BYTES, FunctionBuilder, Int

_SHUFFLE_ENTRIES = 16  # from which one byte shuffle selects
_BYTE_VALUES = 256


def _emit_clamp(vectors: VectorBuilder, index: Vector, last: Int, offset_type: str) -> str:
    index_type, value = get_register_type(index.dtype), index.name
    wide_type = "i64" if "i64" in (index_type, offset_type) else "i32"
    if index.dtype.kind == "i":
        value = vectors.intrinsic("smax", index_type, value, "zeroinitializer")
    value = vectors.convert("zext", value, index_type, wide_type)
    value = vectors.intrinsic("umin", wide_type, value, vectors.splat_integer(last, wide_type))
    return vectors.convert("trunc", value, wide_type, offset_type)


def allocate_words(function: FunctionBuilder, word_count: int) -> Int:
    """Return the address of new memory on the stack."""
    return function.emit_integer(f"ptrtoint ptr {function.allocate_stack(word_count)} to i64")


def emit_offsets(
    context: NestContext,
    vectors: VectorBuilder,
    plan: GatherPlan,
    indices: Sequence[Vector],
    address: Int,
) -> None:
    """Store each lane's byte offset at ``address``. Reloading is cheaper than extracting lanes."""
    offset_type, offsets = "i64" if plan.has_64_bit_offsets else "i32", "zeroinitializer"
    for axis, (index, static_stride) in enumerate(zip(indices, plan.strides, strict=True)):
        last, dynamic_stride = (
            context.load_parameter(key, plan.load_group, axis)
            for key in ("gather last", "gather stride")
        )
        stride = static_stride or vectors.splat_integer(dynamic_stride, offset_type)
        term = vectors.binary(
            "mul", offset_type, _emit_clamp(vectors, index, last, offset_type), stride
        )
        offsets = vectors.binary("add", offset_type, offsets, term)
    vectors.store(address, offset_type, offsets)


def _locate_load(context: NestContext, plan: GatherPlan) -> Int:
    return context.addresses[plan.array] + context.load_parameter("packed load", plan.packed_load)


def emit_lane_loads(
    context: NestContext,
    vectors: VectorBuilder,
    plans: Sequence[GatherPlan],
    offsets: Int,
    dtype: DType,
) -> list[Vector]:
    """Load the element of each plan of one load group, at the offsets stored at ``offsets``."""
    offset_type, unit = "i64" if plans[0].has_64_bit_offsets else "i32", max(dtype.itemsize, 4)
    layouts = {
        x.packed_load: (min(x.load_bytes, unit), max(x.load_bytes // unit, 1)) for x in plans
    }
    starts = {plan.packed_load: _locate_load(context, plan).to_pointer() for plan in plans}
    loaded: dict[int, list[str]] = {load: [] for load in layouts}
    for lane in range(vectors.width):
        # Volatile keeps the loads scalar and in this order, which needs few registers.
        slot = vectors.emit(f"getelementptr {offset_type}, ptr {offsets.to_pointer()}, i64 {lane}")
        offset = vectors.emit(f"load volatile {offset_type}, ptr {slot}")
        for load, (word_bytes, word_count) in layouts.items():
            pointer = vectors.emit(f"getelementptr i8, ptr {starts[load]}, {offset_type} {offset}")
            load_type = vectors.format_type(f"i{8 * word_bytes}", word_count)
            loaded[load].append(vectors.emit(f"load volatile {load_type}, ptr {pointer}, align 1"))
    words = {k: interleaving.transpose_lanes(vectors, *layouts[k], loaded[k]) for k in layouts}
    results, bits_type = [], f"i{8 * dtype.itemsize}"
    for plan in plans:
        word_index, byte_offset = divmod(plan.byte_offset, unit)
        word_type = f"i{8 * layouts[plan.packed_load][0]}"
        bits = vectors.binary(
            "lshr", word_type, words[plan.packed_load][word_index], 8 * byte_offset
        )
        bits = vectors.convert("trunc", bits, word_type, bits_type)
        results.append(
            vectors.unpack(
                vectors.convert("bitcast", bits, bits_type, get_memory_type(dtype)), dtype
            )
        )
    return results


def emit_contiguous_loads(
    context: NestContext,
    vectors: VectorBuilder,
    plans: Sequence[GatherPlan],
    offsets: Int,
    dtype: DType,
) -> list[Vector]:
    """Like ``emit_lane_loads``, for lanes that are known to follow the first one in memory."""
    if plans[0].has_64_bit_offsets:
        first = offsets.load()
    else:
        narrow = vectors.emit(f"load i32, ptr {offsets.to_pointer()}")
        first = vectors.function.emit_integer(f"sext i32 {narrow} to i64")
    addresses = (_locate_load(context, plan) + plan.byte_offset + first for plan in plans)
    return [vectors.unpack(vectors.load(x, get_memory_type(dtype)), dtype) for x in addresses]


def emit_byte_table(context: NestContext, plan: GatherPlan) -> Int:
    """Copy a table of bytes for ``emit_byte_lookup``, as the XOR of consecutive rows of 16."""
    function, scalars = context.function, VectorBuilder(context.function, 1)
    table, start = (
        allocate_words(function, _BYTE_VALUES // WORD_BYTES),
        _locate_load(context, plan) + plan.byte_offset,
    )
    last, stride = (
        context.load_parameter(key, plan.load_group, 0) for key in ("gather last", "gather stride")
    )

    def load_entry(index: Int) -> str:
        return scalars.load(start + index.emit_max(0).emit_min(last) * stride, "i8")

    with function.emit_for_range(0, _BYTE_VALUES) as index:
        has_previous_row = scalars.splat("i1", (index & 127) >= _SHUFFLE_ENTRIES)
        previous = scalars.select(has_previous_row, "i8", load_entry(index - _SHUFFLE_ENTRIES), 0)
        scalars.store(table + index, "i8", scalars.binary("xor", "i8", load_entry(index), previous))
    return table


def emit_byte_lookup(vectors: VectorBuilder, table: Int, indices: str) -> str:
    """Read a table of 256 bytes with x86's byte shuffle, which gives 0 for a negative index."""
    part = VectorBuilder(vectors.function, min(vectors.width, 2 * _SHUFFLE_ENTRIES))
    name = (
        "llvm.x86.avx2.pshuf.b" if part.width > _SHUFFLE_ENTRIES else "llvm.x86.ssse3.pshuf.b.128"
    )
    part_type, row_type, results = (
        part.format_type("i8"),
        part.format_type("i8", _SHUFFLE_ENTRIES),
        [],
    )

    def shuffle_row(row: int, row_indices: str) -> str:
        entries = part.load(table + row * _SHUFFLE_ENTRIES, "i8", _SHUFFLE_ENTRIES)
        entries = part.shuffle(
            row_type, entries, "poison", [k % _SHUFFLE_ENTRIES for k in range(part.width)]
        )
        return vectors.function.emit_call(
            part_type, name, (part_type, entries), (part_type, row_indices)
        )

    for first in range(0, vectors.width, part.width):
        part_indices = vectors.shuffle(
            vectors.format_type("i8"), indices, "poison", range(first, first + part.width)
        )
        low_bits = part.binary("and", "i8", part_indices, 127)
        by_row = [part.binary("sub", "i8", low_bits, row * _SHUFFLE_ENTRIES) for row in range(8)]
        lower, upper = (
            reduce(
                partial(part.binary, "xor", "i8"),
                [shuffle_row(half + k, by_row[k]) for k in range(8)],
            )
            for half in (0, 8)
        )
        results.append(
            part.select(part.binary("icmp slt", "i8", part_indices, 0), "i8", upper, lower)
        )
    return interleaving.concatenate_vectors(vectors, "i8", results, part.width)[0]
