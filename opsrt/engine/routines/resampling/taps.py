"""``Taps``: the source indices and the weights of a separable resampling along one axis."""

import math
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from opsrt.engine.ir.types import DType
from opsrt.errors import ArgumentError, DTypeError, ShapeError
from opsrt.runtime.buffers import Array, check_size

# The loops process outputs and taps in full groups, so their tables are padded.
OUTPUT_BLOCK_SIZE, TAP_GROUP_SIZE = 8, 4

FRACTION_BITS = 22  # of FixedPointTaps; a sum of uint8 then fits int32
# Float sums are rounded half to even. Exact fixed-point sums are multiples of 2**-22 below 2**9,
# so this factor moves a tie upwards and takes no other sum across a tie.
_TIE_BREAKING_FACTOR = 1 + 2**-32


class TapsSpec(NamedTuple):
    """The sizes and the dtype of a ``Taps``, which determine its plan."""

    length: int  # of the source axis
    stack_shape: tuple[int, ...]  # (item_count,) for stacked taps, or else ()
    output_count: int
    width: int  # taps per output
    dtype: DType | None  # of the weights; None if there are none
    block_span: int | None  # bounds the range of starts in an output block; None if large


class Taps:
    """Output ``i`` is the sum of ``weights[i, k] * source[starts[i] + k]``, in order of ``k``.

    ``length`` is the source's size, and every window must lie inside it. A tap of weight zero is
    not read, so a NaN there does not spread. Without weights, output ``i`` is a copy of
    ``source[starts[i]]``. One more leading axis stacks taps, for ``resample``'s ``items``.
    """

    def __init__(self, length: int, starts: ArrayLike, weights: ArrayLike | None = None) -> None:
        starts = _validate_indices(starts)
        weights = None if weights is None else _validate_weights(weights)
        if starts.ndim not in (1, 2) or (
            weights is not None and weights.shape[:-1] != starts.shape
        ):
            raise ShapeError(
                "taps need starts of shape (n,) or (items, n), and weights with one more axis, "
                f"got {starts.shape} and {np.shape(weights)}"  # type: ignore[arg-type]
            )
        width, dtype = (1, None) if weights is None else (weights.shape[-1], weights.dtype)
        if starts.size and not 0 <= starts.min() <= starts.max() <= length - width:
            raise ArgumentError(
                f"windows of {width} taps need starts from 0 to {length - width}, got "
                f"{starts.min()} to {starts.max()}; Taps.clamped clamps other windows"
            )
        self._starts = np.zeros(starts.size + OUTPUT_BLOCK_SIZE, np.int64)
        self._starts[: starts.size] = starts.ravel()
        table = np.zeros((width + -width % TAP_GROUP_SIZE, self._starts.size), dtype or np.float32)
        table[:width, : starts.size] = 1 if weights is None else weights.reshape(-1, width).T
        self._tables = {table.dtype: table}
        self.block_table, block_span = (
            _build_block_table(starts) if starts.ndim == 1 else (None, None)
        )
        self.spec = TapsSpec(
            int(length), starts.shape[:-1], starts.shape[-1], width, dtype, block_span
        )
        self._starts.flags.writeable = table.flags.writeable = False

    @classmethod
    def clamped(cls, length: int, indices: ArrayLike, weights: ArrayLike) -> Taps:
        """Return the taps that read ``indices``, of shape (n, k), each clamped to the source.

        Weights of equal indices are added. Every output costs as much as the widest index span.
        """
        indices, weights = _validate_indices(indices), _validate_weights(weights)
        if indices.ndim != 2 or indices.shape != weights.shape or (indices.size and length < 1):
            raise ShapeError(
                "taps need indices and weights of one shape (n, k), and a non-empty source, "
                f"got {indices.shape}, {weights.shape} and a length of {length}"
            )
        output_indices, tap_indices = np.nonzero(weights)
        source_indices = np.clip(
            indices[output_indices, tap_indices].astype(np.int64), 0, length - 1
        )
        return _build_taps_from_sparse(
            length,
            len(indices),
            output_indices,
            source_indices,
            weights[output_indices, tap_indices],
        )

    @property
    def starts(self) -> Array:
        return self._starts[:-OUTPUT_BLOCK_SIZE].reshape(
            *self.spec.stack_shape, self.spec.output_count
        )

    @property
    def weights(self) -> Array:
        table = next(iter(self._tables.values()))[: self.spec.width, :-OUTPUT_BLOCK_SIZE]
        return table.T.reshape(*self.starts.shape, self.spec.width)

    @cached_property
    def transposed(self) -> Taps:
        """The taps that carry a gradient from the outputs back to the source."""
        if self.spec.stack_shape:
            raise ShapeError("stacked taps have no transpose, since items may share a source")
        output_indices, tap_indices = np.nonzero(self.weights)
        source_indices, weights = (
            self.starts[output_indices] + tap_indices,
            self.weights[output_indices, tap_indices],
        )
        return _build_taps_from_sparse(
            self.spec.output_count, self.spec.length, source_indices, output_indices, weights
        )

    def get_tables(self, dtype: DType) -> tuple[Array, Array]:
        """Return the padded starts, and the padded weights with one row for each tap."""
        if dtype not in self._tables:
            self._tables[dtype] = next(iter(self._tables.values())).astype(dtype)
        return self._starts, self._tables[dtype]

    def __repr__(self) -> str:
        length, _, outputs, width, *_ = self.spec
        return f"<Taps from {length} to {outputs}, {width} wide>"


class FixedPointTaps(Taps):
    """Taps whose ``weights``, of shape (n, k), are rounded to 22 fractional bits, as in Pillow.

    The absolute weights of an output sum to at most 2. Sums of uint8 are then exact, and a uint8
    result is rounded half up. Resampling one axis from uint8 to uint8 uses integer arithmetic.
    """

    def __init__(self, length: int, starts: ArrayLike, weights: ArrayLike) -> None:
        scaled = _validate_weights(weights).astype(np.float64) * 2**FRACTION_BITS
        integers = np.trunc(scaled + np.copysign(0.5, scaled))
        if integers.ndim != 2 or np.abs(integers).sum(1).max(initial=0) > 2 << FRACTION_BITS:
            raise ArgumentError(
                "fixed-point taps need a matrix of weights whose absolute values sum to at most 2 "
                "in each row"
            )
        super().__init__(length, starts, integers * (_TIE_BREAKING_FACTOR / 2**FRACTION_BITS))
        self.integer_weights = integers.astype(np.int32, order="C")
        self.integer_weights.flags.writeable = False


def _validate_indices(values: ArrayLike) -> Array:
    indices = np.asarray(values)
    if indices.dtype.kind not in "iu" and indices.size:
        raise DTypeError(f"taps need integer indices, got {indices.dtype}")
    return indices


def _validate_weights(values: ArrayLike) -> Array:
    weights = np.asarray(values)
    if weights.dtype.kind not in "fiub":
        raise DTypeError(f"taps need real weights, got {weights.dtype}")
    if not math.prod(weights.shape[-1:]) or not weights.ndim or not np.isfinite(weights).all():
        raise ArgumentError("taps need one or more weights for each output, all finite")
    return weights if weights.dtype == np.float32 else weights.astype(np.float64, copy=False)


def _build_block_table(starts: Array) -> tuple[Array | None, int | None]:
    """Return the table with which blocks of outputs are loaded by permutation, and its span.

    Each row holds a block's smallest start, then one byte per output with its offset from that.
    Both results are None if an offset is too large for the permutation.
    """
    blocks = np.append(starts, starts[-1:].repeat(-len(starts) % OUTPUT_BLOCK_SIZE)).reshape(
        -1, OUTPUT_BLOCK_SIZE
    )
    min_starts = blocks.min(1, keepdims=True)
    max_offset = int((blocks - min_starts).max(initial=0))
    if max_offset >= 2 * OUTPUT_BLOCK_SIZE:
        return None, None
    table = np.zeros((len(blocks) + 1, 2), np.int64)
    table[:-1, :1], table[:-1, 1:] = (
        min_starts,
        (blocks - min_starts).astype(np.uint8).view(np.int64),
    )
    table.flags.writeable = False
    return table, OUTPUT_BLOCK_SIZE if max_offset < OUTPUT_BLOCK_SIZE else 2 * OUTPUT_BLOCK_SIZE


def _build_taps_from_sparse(
    length: int, output_count: int, output_indices: Array, source_indices: Array, weights: Array
) -> Taps:
    """Return the taps of a sparse matrix of ``weights``, given in coordinate format."""
    starts = np.full(output_count, length, np.int64)
    np.minimum.at(starts, output_indices, source_indices)
    width = int((source_indices - starts[output_indices]).max(initial=0)) + 1
    check_size((output_count, width), np.float64)
    starts = np.minimum(starts, length - width)
    dense = np.bincount(
        output_indices * width + source_indices - starts[output_indices],
        weights,
        output_count * width,
    )
    return Taps(length, starts, dense.reshape(output_count, width).astype(weights.dtype))
