"""The canonical form of a resampling, and its NumPy engine."""

from typing import Any, NamedTuple

import numpy as np

from opsrt.engine.ir.types import DType, is_float
from opsrt.engine.routines.resampling.taps import Taps, TapsSpec
from opsrt.runtime.buffers import Array

_HORIZONTAL_TAP_COST = 3  # relative to a vertical tap
_TILE_SIZE = 1 << 17  # elements
_MAX_GROUPED_OUTPUTS = 1 << 10


class ResamplingSpec(NamedTuple):
    """A resampling from (sources, planes, H, W, channels) to (items, planes, h, w, channels)."""

    plane_count: int
    rows: TapsSpec
    columns: TapsSpec
    channel_count: int
    source_dtype: DType
    sum_dtype: DType | None  # None if elements are only copied
    target_dtype: DType
    is_horizontal_first: bool

    @property
    def needs_masking(self) -> bool:
        """Whether a value under a weight of zero could be NaN or infinite."""
        return is_float(self.source_dtype)


def is_bilinear(rows: TapsSpec, columns: TapsSpec) -> bool:
    return rows.width == 2 and columns.width <= 2


def estimate_cost(rows: TapsSpec, columns: TapsSpec, is_horizontal_first: bool) -> int:
    """Return the work for one channel of one plane, in units of vertical taps."""
    vertical, horizontal = (
        rows.output_count * rows.width,
        columns.output_count * columns.width * _HORIZONTAL_TAP_COST,
    )
    columns_read = columns.length
    if is_bilinear(rows, columns):  # The fused pass skips the columns that no output reads.
        columns_read = min(columns_read, 2 * columns.output_count)
    if is_horizontal_first:
        return min(rows.length, vertical) * horizontal + vertical * columns.output_count
    return vertical * columns_read + rows.output_count * horizontal


def get_clamp_range(dtype: DType) -> tuple[float, float]:
    """Return the widest range of the integer ``dtype`` whose ends float64 represents exactly."""
    low, high = np.iinfo(dtype).min, np.iinfo(dtype).max
    return float(low), float(high) if float(high) == high else float(np.nextafter(float(high), 0))


def resample_numpy(
    spec: ResamplingSpec, source: Array, rows: Taps, columns: Taps, items: Array, out: Array
) -> None:
    """Resample ``source[items]`` into ``out`` tile by tile. Both have the axes of ``spec``."""
    # A horizontal pass that comes first reads only the source rows that a band needs.
    row_fraction = (
        min(spec.rows.length / spec.rows.output_count, 1) if spec.is_horizontal_first else 1
    )
    row_size = (
        max(int(spec.columns.length * row_fraction), spec.columns.output_count) * spec.channel_count
    )
    band_height = max(_TILE_SIZE // row_size, 8)
    planes_per_tile = max(band_height // spec.rows.output_count, 1)
    for item, source_index in enumerate(items):
        vertical, horizontal = _get_item_taps(rows, item, spec), _get_item_taps(columns, item, spec)
        for plane in range(0, spec.plane_count, planes_per_tile):
            plane_range = slice(plane, plane + planes_per_tile)
            for top in range(0, spec.rows.output_count, band_height):
                band_taps = (
                    vertical[0][:, top : top + band_height],
                    vertical[1][:, top : top + band_height],
                )
                out[item, plane_range, top : top + band_height] = _resample_tile(
                    spec, source[source_index, plane_range], band_taps, horizontal
                )


def _get_item_taps(taps: Taps, item: int, spec: ResamplingSpec) -> tuple[Array, Array]:
    """Return the source indices and the weights for ``item``, with one row per tap."""
    key = item if taps.spec.stack_shape else ...
    indices = taps.starts[key] + np.arange(taps.spec.width)[:, None]
    return indices, taps.weights[key].T.astype(spec.sum_dtype)


def _resample_tile(
    spec: ResamplingSpec,
    source: Array,
    vertical: tuple[Array, Array],
    horizontal: tuple[Array, Array],
) -> Any:
    """Apply the ``vertical`` and ``horizontal`` (indices, weights) to (planes, H, W, channels)."""
    if spec.sum_dtype is None:
        return source[:, vertical[0][0]].take(horizontal[0][0], 2)
    if spec.is_horizontal_first:
        used_rows, row_indices = np.unique(vertical[0], return_inverse=True)
        sums = _sum_weighted_taps(
            spec,
            _sum_weighted_taps(spec, source[:, used_rows], 2, *horizontal),
            1,
            row_indices,
            vertical[1],
        )
    else:
        sums = _sum_weighted_taps(
            spec, _sum_weighted_taps(spec, source, 1, *vertical), 2, *horizontal
        )
    if is_float(spec.target_dtype):
        return sums.astype(np.float32, copy=False) if spec.target_dtype.itemsize < 4 else sums
    low, high = get_clamp_range(spec.target_dtype)
    return np.rint(np.clip(np.where(np.isnan(sums), 0, sums), low, high))


def _sum_weighted_taps(
    spec: ResamplingSpec, source: Array, axis: int, indices: Array, weights: Array
) -> Array:
    """Sum ``weights`` times ``source`` at ``indices`` along ``axis`` (1 or 2), in tap order."""
    indices, shape = indices.reshape(weights.shape), list(source.shape)
    shape[axis] = weights.shape[1]
    total = np.zeros(shape, spec.sum_dtype)
    # With long windows and few outputs, many taps are added per step by a prefix sum.
    group_size = (
        _TILE_SIZE // total.size if total.size < min(len(weights), _MAX_GROUPED_OUTPUTS) else 1
    )
    for tap in range(0, len(weights), group_size):
        tap_indices, tap_weights = indices[tap : tap + group_size], weights[tap : tap + group_size]
        terms = (source[:, tap_indices] if axis == 1 else source.take(tap_indices, 2)).astype(
            total.dtype
        )
        if spec.needs_masking:
            terms[(*[slice(None)] * axis, tap_weights == 0)] = 0
        # Repeated for each channel, so that NumPy's inner loop is a whole row.
        terms *= (
            tap_weights[..., None, None]
            if axis == 1
            else tap_weights[..., None].repeat(shape[3], 2)
        )
        terms = np.moveaxis(terms, axis, 0)
        total += terms[0]
        if len(terms) > 1:
            terms[0] = total
            total = np.add.accumulate(terms)[-1]
    return total
