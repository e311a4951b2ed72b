"""Emits the loads that convert pixels to float vectors, and the conversion of sums to results."""

from collections.abc import Iterable, Sequence

import numpy as np

from opsrt.engine.codegen.vectors import Vector, VectorBuilder, get_memory_type, get_register_type
from opsrt.engine.ir.types import DType, is_float
from opsrt.engine.routines.resampling.interpreted import get_clamp_range
from opsrt.engine.routines.resampling.taps import OUTPUT_BLOCK_SIZE, TAP_GROUP_SIZE
from opsrt.runtime.function_builder import WORD_BYTES, Int

_INT32 = np.dtype(np.int32)


def _emit_float_cast(vectors: VectorBuilder, value: str, old_type: str, new_type: str) -> str:
    return vectors.convert(
        "fpext" if new_type == "double" else "fptrunc", value, old_type, new_type
    )


def emit_widen(vectors: VectorBuilder, stored: str, source_dtype: DType, sum_dtype: DType) -> str:
    """Convert the vector ``stored``, as loaded from memory, to ``sum_dtype``."""
    value, old_type, new_type = (
        vectors.unpack(stored, source_dtype).name,
        get_register_type(source_dtype),
        get_memory_type(sum_dtype),
    )
    if is_float(source_dtype):
        return _emit_float_cast(vectors, value, old_type, new_type)
    return vectors.convert(
        "sitofp" if source_dtype.kind == "i" else "uitofp", value, old_type, new_type
    )


def emit_narrow(vectors: VectorBuilder, value: str, sum_dtype: DType, target_dtype: DType) -> str:
    """Convert sums to the stored form of ``target_dtype``. Integers are clamped and rounded."""
    sum_type, new_type = get_memory_type(sum_dtype), get_register_type(target_dtype)
    if is_float(target_dtype):
        return vectors.pack(
            Vector(_emit_float_cast(vectors, value, sum_type, new_type), target_dtype)
        )
    low, high = get_clamp_range(target_dtype)
    if low:
        value = vectors.select(
            vectors.binary("fcmp ord", sum_type, value, value), sum_type, value, 0
        )
    value = vectors.select(vectors.binary("fcmp ogt", sum_type, value, low), sum_type, value, low)
    value = vectors.select(vectors.binary("fcmp olt", sum_type, value, high), sum_type, value, high)
    value = vectors.intrinsic("rint", sum_type, value)
    if target_dtype.itemsize >= 4:
        return vectors.convert("fptosi" if low else "fptoui", value, sum_type, new_type)
    return vectors.convert(
        "trunc", vectors.convert("fptosi", value, sum_type, "i32"), "i32", new_type
    )


def _emit_concatenate(vectors: VectorBuilder, element: str, parts: Sequence[str], size: int) -> str:
    """Concatenate ``parts``, a power-of-two number of vectors of ``size`` lanes each."""
    while len(parts) > 1:
        pairs = zip(parts[::2], parts[1::2], strict=True)
        parts = [
            vectors.shuffle(vectors.format_type(element, size), *pair, range(2 * size))
            for pair in pairs
        ]
        size *= 2
    return parts[0]


def emit_extract(vectors: VectorBuilder, element: str, vector: str, index: int, size: int) -> str:
    """Return the subvector ``index`` of ``size`` lanes."""
    return vectors.shuffle(
        vectors.format_type(element), vector, "poison", range(index * size, (index + 1) * size)
    )


def _emit_select_bytes(
    vectors: VectorBuilder, words: str, byte_indices: Iterable[int], sum_dtype: DType
) -> str:
    """Return, as floats, the bytes at ``byte_indices`` of the int32 vector ``words``."""
    size = 4 * vectors.width
    loaded = vectors.emit(
        f"bitcast {vectors.format_type('i32')} {words} to {vectors.format_type('i8', size)}"
    )
    order = (byte for index in byte_indices for byte in (index, size, size, size))
    expanded = vectors.shuffle(vectors.format_type("i8", size), loaded, "zeroinitializer", order)
    expanded = vectors.emit(
        f"bitcast {vectors.format_type('i8', size)} {expanded} to {vectors.format_type('i32')}"
    )
    return vectors.convert("sitofp", expanded, "i32", get_memory_type(sum_dtype))


def emit_load_contiguous(
    vectors: VectorBuilder, address: Int, source_dtype: DType, sum_dtype: DType
) -> str:
    """Load consecutive elements at ``address``, converted to ``sum_dtype``."""
    if source_dtype != np.uint8 or vectors.width < 16:
        return emit_widen(
            vectors, vectors.load(address, get_memory_type(source_dtype)), source_dtype, sum_dtype
        )
    # Widening crosses 128-bit lanes, which is slower than loading the bytes into both.
    narrow_vectors, parts = VectorBuilder(vectors.function, 8), []
    for offset in range(0, vectors.width, 16):
        half = narrow_vectors.load(address + offset, "i32", 4)
        duplicated = narrow_vectors.fence_bits(
            _emit_concatenate(narrow_vectors, "i32", [half, half], 4), _INT32
        )
        parts += [
            _emit_select_bytes(
                narrow_vectors,
                duplicated,
                [k + lane + 16 * (lane > 3) for lane in range(8)],
                sum_dtype,
            )
            for k in (0, 8)
        ]
    return _emit_concatenate(vectors, get_memory_type(sum_dtype), parts, 8)


def emit_load_permuted(
    vectors: VectorBuilder, row: Int, block_table: Int, x: Int, dtype: DType, block_span: int
) -> str:
    """Load the pixels of the output block at ``x`` by permuting ``block_span`` adjacent ones.

    ``block_table`` is the address of ``Taps.block_table``. Needs AVX2, and elements of 1 or 4
    bytes.
    """
    builder, entry = vectors.function, block_table + x * (2 * WORD_BYTES // OUTPUT_BLOCK_SIZE)
    first = row + entry.load() * dtype.itemsize
    if dtype.itemsize == 1:
        byte_vectors = VectorBuilder(builder, 2 * OUTPUT_BLOCK_SIZE)
        operands = (
            (byte_vectors.format_type("i8"), byte_vectors.load(address, "i8"))
            for address in (first, entry + WORD_BYTES)
        )
        return emit_extract(
            byte_vectors,
            "i8",
            builder.emit_call(
                byte_vectors.format_type("i8"), "llvm.x86.ssse3.pshuf.b.128", *operands
            ),
            0,
            OUTPUT_BLOCK_SIZE,
        )
    vector_type, offsets = (
        vectors.format_type("i32"),
        vectors.convert("zext", vectors.load(entry + WORD_BYTES, "i8"), "i8", "i32"),
    )
    parts = [
        builder.emit_call(
            vector_type,
            "llvm.x86.avx2.permd",
            (vector_type, vectors.load(first + 4 * k, "i32")),
            (vector_type, offsets),
        )
        for k in range(0, block_span, OUTPUT_BLOCK_SIZE)
    ]
    selected = vectors.select(
        vectors.binary("icmp slt", "i32", offsets, OUTPUT_BLOCK_SIZE), "i32", parts[0], parts[-1]
    )
    return vectors.convert("bitcast", selected, "i32", get_memory_type(dtype))


def _emit_load_byte_taps(
    vectors: VectorBuilder, pixels: Sequence[Int], channel_count: int, sum_dtype: DType
) -> list[str]:
    """Load a group of uint8 taps with a single load per address in ``pixels``."""
    lanes_per_pixel = vectors.width // len(pixels)
    words = _emit_concatenate(
        vectors,
        "i32",
        [vectors.load(pixel, "i32", lanes_per_pixel) for pixel in pixels],
        lanes_per_pixel,
    )
    words = vectors.fence_bits(words, _INT32)
    first_bytes = np.add.outer(
        np.arange(len(pixels)) * 4 * lanes_per_pixel, range(lanes_per_pixel)
    ).ravel()
    return [
        _emit_select_bytes(vectors, words, first_bytes + k * channel_count, sum_dtype)
        for k in range(TAP_GROUP_SIZE)
    ]


def _emit_load_transposed_taps(
    vectors: VectorBuilder, pixels: Sequence[Int], element: str
) -> list[str]:
    """Load four taps for each of eight ``pixels``, and transpose them within 128-bit lanes."""
    loaded = [vectors.load(pixel, element, TAP_GROUP_SIZE) for pixel in pixels]
    a, b, c, d = (
        _emit_concatenate(vectors, element, loaded[k::4], TAP_GROUP_SIZE) for k in range(4)
    )

    def emit_shuffle(first: str, second: str, order: Sequence[int]) -> str:
        return vectors.shuffle(
            vectors.format_type(element),
            first,
            second,
            [k + half for half in (0, 4) for k in order],
        )

    pairs = [(emit_shuffle(a, b, o), emit_shuffle(c, d, o)) for o in ((0, 8, 1, 9), (2, 10, 3, 11))]
    return [
        emit_shuffle(*pair, order) for pair in pairs for order in ((0, 1, 8, 9), (2, 3, 10, 11))
    ]


def emit_load_taps(
    vectors: VectorBuilder,
    pixels: Sequence[Int],
    channel_count: int,
    source_dtype: DType,
    sum_dtype: DType,
) -> list[str]:
    """Return one vector per tap, for as many taps as one load at each of ``pixels`` covers."""
    element, lanes_per_pixel = get_memory_type(source_dtype), vectors.width // len(pixels)
    if source_dtype == np.uint8 and channel_count <= 4:
        return _emit_load_byte_taps(vectors, pixels, channel_count, sum_dtype)
    if channel_count == 1:
        stored = _emit_load_transposed_taps(vectors, pixels, element)
    else:
        stored = [
            _emit_concatenate(
                vectors,
                element,
                [vectors.load(pixel, element, lanes_per_pixel) for pixel in pixels],
                lanes_per_pixel,
            )
        ]
    return [emit_widen(vectors, tap, source_dtype, sum_dtype) for tap in stored]
