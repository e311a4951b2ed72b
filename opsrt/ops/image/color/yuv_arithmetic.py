"""Fixed-point arithmetic for 8-bit YUV. A block is the group of pixels that share a U and a V."""

from collections.abc import Sequence
from fractions import Fraction
from typing import Any, Literal

import numpy as np

import opsrt
from opsrt import Array

Standard = Literal["bt601", "bt709"]
Range = Literal["full", "limited"]
Block = tuple[int, int]  # rows and columns

_RGB_TO_YUV = {
    "bt601": ((0.299, 0.587, 0.114), (-0.168736, -0.331264, 0.5), (0.5, -0.418688, -0.081312)),
    "bt709": ((0.2126, 0.7152, 0.0722), (-0.1146, -0.3854, 0.5), (0.5, -0.4542, -0.0458)),
}
_CHROMA_TO_RGB = {
    "bt601": ((0, 1.402), (-0.344136, -0.714136), (1.772, 0)),
    "bt709": ((0, 1.5748), (-0.1873, -0.4681), (1.8556, 0)),
}
# For each range: the black level, and the fractions of [0, 255] that luma and chroma span.
_RANGE_PARAMETERS = {
    "full": (0, Fraction(1), Fraction(1)),
    "limited": (16, Fraction(219, 255), Fraction(224, 255)),
}
_FRACTION_BITS = 22  # with 8 integer bits, a sum still fits int32
# Slightly above 0.5, so that fixed-point error cannot round an exact tie downwards.
_ROUNDING_OFFSET = 0.50005


def _sum_fixed_point(
    terms: Sequence[tuple[float, Array]], constant: float, fraction_bits: int
) -> Array:
    """Return the floor of ``constant`` plus the (weight, int32 array) ``terms``, in fixed point."""
    total: Any = round(constant * 2**fraction_bits)
    for weight, values in terms:
        if factor := round(weight * 2**fraction_bits):
            total = values * factor + total
    return total >> fraction_bits  # type: ignore[no-any-return]


def _split_blocks(plane: Array, block: Block) -> list[list[Array]]:
    """Return strided views of ``plane``, indexed by the row and column within a ``block``."""
    rows, columns = block
    return [[plane[..., y::rows, x::columns] for x in range(columns)] for y in range(rows)]


def decode_blocks(
    y: Array, u: Array, v: Array, block: Block, standard: Standard, range: Range, channels: int
) -> Array:
    """Convert the planes ``y``, ``u`` and ``v`` to RGB with ``channels`` channels.

    The result has the axes (..., block row, row within the block, block column, bytes of that row).
    """
    black_level, luma_scale, chroma_scale = _RANGE_PARAMETERS[range]
    # In units of 1 / denominator a luma step is an integer, so each sum is exact in 16 bits. The
    # bias maps white to the uint16 maximum, so that each saturation takes one instruction.
    denominator, luma_step = luma_scale.as_integer_ratio()
    bias, gain = 2**16 - 256 * denominator, float(denominator / chroma_scale)
    u, v = u.astype(np.int32) - 128, v.astype(np.int32) - 128
    constant = _ROUNDING_OFFSET * denominator - black_level * luma_step
    fraction_bits = _FRACTION_BITS + 1 - denominator.bit_length()
    offsets = [
        _sum_fixed_point(
            [(u_weight * gain, u), (v_weight * gain, v)], constant, fraction_bits
        ).astype(np.uint16)
        + bias
        for u_weight, v_weight in _CHROMA_TO_RGB[standard]
    ]

    def decode_pixel(luma: Array) -> list[Array]:
        scaled = luma.astype(np.uint16) * luma_step
        lower_bound = np.full_like(scaled, bias)
        sums = (np.minimum(scaled, ~offset) + offset for offset in offsets)
        rgb = [
            ((np.maximum(total, lower_bound) - lower_bound) // denominator).astype(np.uint8)
            for total in sums
        ]
        return [*rgb, np.full_like(luma, 255)][:channels]

    rows = (
        [byte for luma in row for byte in decode_pixel(luma)] for row in _split_blocks(y, block)
    )
    return opsrt.merge_channels([opsrt.merge_channels(row) for row in rows], -3)


def encode_blocks(
    image: Array, block: Block, standard: Standard, range: Range
) -> tuple[list[list[Array]], Array, Array]:
    """Convert the RGB ``image`` to Y, indexed by row and column within a ``block``, and U and V."""
    black_level, luma_scale, chroma_scale = _RANGE_PARAMETERS[range]
    red, green, blue, *_ = opsrt.split_channels(image.astype(np.int32))
    # With green subtracted, the terms of a grey pixel cancel exactly, and chroma has two terms.
    sources = red - green, blue - green, green

    def compute_plane(
        weights: Sequence[float], scale: Fraction, zero_level: int
    ) -> list[list[Array]]:
        factors = (float(scale) * weight for weight in (weights[0], weights[2], sum(weights)))
        codes = _sum_fixed_point(
            list(zip(factors, sources, strict=True)), zero_level + _ROUNDING_OFFSET, _FRACTION_BITS
        )
        overflows = scale == 1 and zero_level  # full-range chroma of pure blue or red is 255.5
        return _split_blocks(np.minimum(codes, 255) if overflows else codes, block)

    def compute_mean_chroma(weights: Sequence[float]) -> Array:
        first, *rest = (codes for row in compute_plane(weights, chroma_scale, 128) for codes in row)
        return (sum(rest, first) >> len(rest).bit_length()).astype(np.uint8)

    to_y, to_u, to_v = _RGB_TO_YUV[standard]
    lumas = [
        [codes.astype(np.uint8) for codes in row]
        for row in compute_plane(to_y, luma_scale, black_level)
    ]
    return lumas, compute_mean_chroma(to_u), compute_mean_chroma(to_v)
