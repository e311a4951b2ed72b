"""Emits the shuffles between interleaved channels in memory and one vector for each channel."""

from collections.abc import Sequence
from itertools import batched

import numpy as np

from opsrt.engine.codegen.memory import StoreChunk
from opsrt.engine.codegen.vectors import VectorBuilder, get_memory_type
from opsrt.engine.ir.types import DType
from opsrt.runtime.function_builder import Int

# AVX2 shuffles within the halves of a register several times as fast as across them.
_HALF_REGISTER_BYTES = 16
_BYTE = np.dtype(np.uint8)


def load_channels(
    vectors: VectorBuilder, address: Int, dtype: DType, pitch: int, span: int
) -> list[str]:
    """Load ``span`` channels that repeat every ``pitch`` elements, and no byte past the last."""
    element, size = get_memory_type(dtype), vectors.width * pitch
    if vectors.width == 1:
        return [vectors.load(address + k * dtype.itemsize, element) for k in range(span)]
    if pitch == span and (pair_dtype := _get_pair_dtype(vectors, dtype, pitch)) is not None:
        wide, pairs = (
            get_memory_type(pair_dtype),
            load_channels(vectors, address, pair_dtype, pitch // 2, span // 2),
        )
        shifted = (
            vectors.binary("lshr", wide, p, k * 8 * dtype.itemsize) for p in pairs for k in (0, 1)
        )
        return [vectors.convert("trunc", channel, wide, element) for channel in shifted]
    if pitch == span and _uses_half_register_blends(vectors, dtype, pitch):
        return _load_three_channels(vectors, address, dtype)
    if gap := pitch - span:
        size //= 2
        later = address + (size - gap) * dtype.itemsize
        halves = vectors.load(address, element, size), vectors.load(later, element, size)
    else:
        halves = vectors.load(address, element, size), "poison"
    orders = (range(lane, vectors.width * pitch, pitch) for lane in range(span))
    return [
        vectors.shuffle(
            vectors.format_type(element, size), *halves, (k + gap * (k >= size) for k in order)
        )
        for order in orders
    ]


def load_bytes_for_widening(
    vectors: VectorBuilder, address: Int, pitch: int, span: int
) -> list[str]:
    """Like ``load_channels``, for bytes with a pitch of 3 to 8 that are then widened to 32 bits.

    Each half of a register is given the bytes of its own four pixels, and one shuffle spreads them.
    """
    joined, starts = (vectors.width - 1) * pitch + span, range(0, vectors.width * pitch, 4 * pitch)
    byte_vectors = VectorBuilder(vectors.function, 4 * vectors.width, vectors.register_bytes)
    windows, firsts = [], []
    for window_offset in sorted({0, max(4 * pitch - _HALF_REGISTER_BYTES, 0)}):
        firsts.append(
            [min(start + window_offset, joined - _HALF_REGISTER_BYTES) for start in starts]
        )
        halves = [vectors.load(address + first, "i8", _HALF_REGISTER_BYTES) for first in firsts[-1]]
        windows.append(
            byte_vectors.fence_bits(
                concatenate_vectors(vectors, "i8", halves, _HALF_REGISTER_BYTES)[0], _BYTE
            )
        )

    def locate_byte(lane: int, channel: int) -> int:
        half, window = lane // 4, len(windows) - 1 if lane % 4 > 1 else 0
        return (
            window * byte_vectors.width
            + half * _HALF_REGISTER_BYTES
            + lane * pitch
            + channel
            - firsts[window][half]
        )

    channels = []
    for first in range(0, span, 4):
        order = (
            locate_byte(lane, min(first + k, span - 1))
            for lane in range(vectors.width)
            for k in range(4)
        )
        pixels = vectors.shuffle(byte_vectors.format_type("i8"), windows[0], windows[-1], order)
        pixels = vectors.emit(
            f"bitcast {byte_vectors.format_type('i8')} {pixels} to {vectors.format_type('i32')}"
        )
        pixels = vectors.fence_bits(pixels, np.dtype(np.int32)) if len(windows) > 1 else pixels
        shifted = (vectors.binary("lshr", "i32", pixels, 8 * k) for k in range(4))
        channels += [vectors.convert("trunc", channel, "i32", "i8") for channel in shifted]
    return channels[:span]


def interleave_channels(
    vectors: VectorBuilder, dtype: DType, channels: Sequence[str]
) -> list[StoreChunk]:
    """Return the channels as they lie in memory, in chunks of a register at most."""
    element = get_memory_type(dtype)
    if (pair_dtype := _get_pair_dtype(vectors, dtype, len(channels))) is not None:
        wide = get_memory_type(pair_dtype)
        widened = [vectors.convert("zext", channel, element, wide) for channel in channels]
        shifted = (
            vectors.binary("shl", wide, second, 8 * dtype.itemsize) for second in widened[1::2]
        )
        pairs = zip(widened[::2], shifted, strict=True)
        return interleave_channels(
            vectors, pair_dtype, [vectors.binary("or", wide, *pair) for pair in pairs]
        )
    if _uses_half_register_blends(vectors, dtype, len(channels)):
        return _interleave_three_channels(vectors, dtype, channels)
    joined, size = concatenate_vectors(vectors, element, channels, vectors.width)
    order = [c * vectors.width + k for k in range(vectors.width) for c in range(len(channels))]
    step = vectors.register_bytes // dtype.itemsize or len(order)
    parts = (order[start : start + step] for start in range(0, len(order), step))
    return [_extract_chunk(vectors, dtype, joined, size, part) for part in parts]


def _extract_chunk(
    vectors: VectorBuilder, dtype: DType, vector: str, width: int, order: Sequence[int]
) -> StoreChunk:
    element = get_memory_type(dtype)
    value = vectors.shuffle(vectors.format_type(element, width), vector, "poison", order)
    return StoreChunk(vectors.format_type(element, len(order)), value, len(order) * dtype.itemsize)


def concatenate_vectors(
    vectors: VectorBuilder, element: str, parts: Sequence[str], size: int
) -> tuple[str, int]:
    while len(parts) > 1:
        pairs = zip(parts[::2], [*parts[1::2], "poison"], strict=False)
        parts = [
            vectors.shuffle(vectors.format_type(element, size), *pair, range(2 * size))
            for pair in pairs
        ]
        size *= 2
    return parts[0], size


def transpose_lanes(
    vectors: VectorBuilder, itemsize: int, count: int, pixels: Sequence[str]
) -> list[str]:
    """Transpose ``pixels``, which has ``count`` integers for each lane, into ``count`` vectors."""
    element = f"i{8 * itemsize}"
    if count == 1 or vectors.width == 1:
        joined, size = concatenate_vectors(vectors, element, pixels, count)
        orders = (range(channel, size, count) for channel in range(count))
        return [
            vectors.shuffle(vectors.format_type(element, size), joined, "poison", order)
            for order in orders
        ]
    # With the right pixels in each half, rounds of taking evens and odds stay within the halves.
    length, dtype = _HALF_REGISTER_BYTES // itemsize, np.dtype(f"u{itemsize}")
    fit, starts = length // count, range(0, vectors.width, length)
    columns = [
        concatenate_vectors(
            vectors, element, [pixels[s + j * fit + k] for s in starts for k in range(fit)], count
        )[0]
        for j in range(count)
    ]
    evens = [
        s + other + k for s in starts for other in (0, vectors.width) for k in range(0, length, 2)
    ]
    for _ in range(count.bit_length() - 1):
        columns = [vectors.fence_bits(vector, dtype) for vector in columns]
        columns = [
            vectors.shuffle(vectors.format_type(element), *pair, (k + odd for k in evens))
            for odd in (0, 1)
            for pair in zip(columns[::2], columns[1::2], strict=True)
        ]
    return columns


def _get_pair_dtype(vectors: VectorBuilder, dtype: DType, channels: int) -> DType | None:
    """Return the integer dtype that holds two channels, if shifts are faster than shuffles."""
    narrow = dtype.itemsize < 4 and vectors.width * dtype.itemsize <= vectors.register_bytes
    return np.dtype(f"u{2 * dtype.itemsize}") if narrow and channels % 2 == 0 else None


def _uses_half_register_blends(vectors: VectorBuilder, dtype: DType, channels: int) -> bool:
    wide = vectors.width * dtype.itemsize >= 2 * _HALF_REGISTER_BYTES
    return (
        channels == 3
        and wide
        and vectors.register_bytes == 2 * _HALF_REGISTER_BYTES
        and dtype.itemsize > 1
    )


def _blend_vectors(
    vectors: VectorBuilder, dtype: DType, triple: Sequence[str], source_by_lane: Sequence[int]
) -> str:
    """Take lane ``k`` of each half register from ``triple[source_by_lane[k]]``."""
    result, vector_type = triple[0], vectors.format_type(get_memory_type(dtype))
    for source_index in 1, 2:
        order = (
            k + vectors.width * (source_by_lane[k % len(source_by_lane)] == source_index)
            for k in range(vectors.width)
        )
        result = vectors.shuffle(vector_type, result, triple[source_index], order)
    return vectors.fence_bits(result, dtype)


def _permute_halves(vectors: VectorBuilder, dtype: DType, vector: str, order: Sequence[int]) -> str:
    joined = (k - k % len(order) + order[k % len(order)] for k in range(vectors.width))
    return vectors.fence_bits(
        vectors.shuffle(vectors.format_type(get_memory_type(dtype)), vector, "poison", joined),
        dtype,
    )


# Three consecutive halves hold a channel in three different sets of lanes, since a half's
# length is no multiple of three. So blends collect a channel, and one permutation sorts it.


def _load_three_channels(vectors: VectorBuilder, address: Int, dtype: DType) -> list[str]:
    element, length = get_memory_type(dtype), _HALF_REGISTER_BYTES // dtype.itemsize
    groups, lane_indices = range(vectors.width // length), range(length)
    triple = []
    for j in range(3):
        halves = [
            vectors.load(address + (3 * g + j) * _HALF_REGISTER_BYTES, element, length)
            for g in groups
        ]
        triple.append(
            vectors.fence_bits(concatenate_vectors(vectors, element, halves, length)[0], dtype)
        )
    channels = []
    for c in range(3):
        source_by_lane = {
            (3 * pixel + c) % length: (3 * pixel + c) // length for pixel in lane_indices
        }
        collected = _blend_vectors(
            vectors, dtype, triple, [source_by_lane[lane_index] for lane_index in lane_indices]
        )
        channels.append(_permute_halves(vectors, dtype, collected, list(source_by_lane)))
    return channels


def _interleave_three_channels(
    vectors: VectorBuilder, dtype: DType, channels: Sequence[str]
) -> list[StoreChunk]:
    length = _HALF_REGISTER_BYTES // dtype.itemsize
    lane_indices, permuted = range(length), []
    for c, channel in enumerate(channels):
        pixel_at = {(3 * pixel + c) % length: pixel for pixel in lane_indices}
        permuted.append(
            _permute_halves(
                vectors,
                dtype,
                vectors.fence_bits(channel, dtype),
                [pixel_at[k] for k in lane_indices],
            )
        )
    triple = [
        _blend_vectors(vectors, dtype, permuted, [(j * length + k) % 3 for k in lane_indices])
        for j in range(3)
    ]
    halves = [(vector, start) for start in range(0, vectors.width, length) for vector in triple]
    element, chunks = get_memory_type(dtype), []
    for (low, a), (high, b) in batched(halves, 2, strict=True):
        order = *range(a, a + length), *range(vectors.width + b, vectors.width + b + length)
        value = vectors.shuffle(vectors.format_type(element), low, high, order)
        chunks.append(
            StoreChunk(vectors.format_type(element, 2 * length), value, 2 * _HALF_REGISTER_BYTES)
        )
    return chunks
