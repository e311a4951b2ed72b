"""Interpolation taps (source indices and weights) for resizing one axis.

Positions are computed in float32, in TensorFlow's order of operations. On a wide image, exact
positions would differ by 1e-4 of a pixel and occasionally select a different neighbour.
"""

from collections.abc import Callable
from functools import lru_cache, partial
from typing import Any, Literal

import numpy as np

import opsrt
from opsrt import Array, Taps

# How the output is aligned with the input: by pixel centres, by first pixel, or by both end pixels.
Grid = Literal["centres", "origin", "ends"]
TapsBuilder = Callable[..., Taps]

_CUBIC_STEPS = 1024
_MAX_CACHED_SIZE = 1 << 14
_HALF = np.float32(0.5)


def _compute_scale(input_size: int, output_size: int, grid: Grid) -> np.float32:
    """Return the distance between adjacent outputs, in input pixels."""
    aligns_corners = grid == "ends" and output_size > 1
    return np.float32(input_size - aligns_corners) / np.float32(output_size - aligns_corners)


def _compute_scaled_indices(input_size: int, output_size: int, grid: Grid) -> Array:
    """Return each output's index times the scale; the "centres" ``grid`` adds 0.5 to it first."""
    indices = np.arange(output_size).astype(np.float32)
    return (indices + _HALF if grid == "centres" else indices) * _compute_scale(
        input_size, output_size, grid
    )


def _compute_positions(input_size: int, output_size: int, grid: Grid) -> Array:
    """Return each output's position in the input, whose pixel centres are at integers."""
    return _compute_scaled_indices(input_size, output_size, grid) - _HALF * (grid == "centres")


def _normalize_weights(weights: Array) -> Array:
    """Scale each row of ``weights`` to sum to 1. A row that sums to 0 is unchanged."""
    totals = weights.sum(1, keepdims=True)
    return (weights / np.where(totals == 0, 1, totals)).astype(np.float32)


def build_nearest_taps(input_size: int, output_size: int, grid: Grid) -> Taps:
    positions = _compute_scaled_indices(input_size, output_size, grid).astype(np.float64) + 0.5 * (
        grid == "ends"
    )
    return Taps(input_size, np.minimum(positions.astype(np.int64), input_size - 1))


def build_interpolation_taps(length: int, positions: Array) -> Taps:
    """Return taps that interpolate linearly at ``positions``, all in [0, ``length`` - 1]."""
    starts = np.minimum(positions.astype(np.int64), max(length - 2, 0))
    weights = np.empty((2, *starts.shape), positions.dtype)
    weights[0] = 1 - (positions - starts.astype(positions.dtype))
    weights[1] = 1 - weights[0]  # so that the pair adds up to exactly 1
    return Taps(length, starts, np.moveaxis(weights[:length], 0, -1))


def build_linear_taps(input_size: int, output_size: int, grid: Grid) -> Taps:
    """Return linear taps, with a single tap for each output if all positions are integers."""
    positions = np.minimum(
        np.maximum(_compute_positions(input_size, output_size, grid), 0), input_size - 1
    )
    if (positions == np.floor(positions)).all():
        return Taps(
            input_size,
            np.minimum(positions.astype(np.int64), input_size - 1),
            np.ones((output_size, 1), "f"),
        )
    return build_interpolation_taps(input_size, positions)


def evaluate_keys_cubic(x: Array, a: float = -0.5) -> Array:
    """Evaluate Keys' cubic convolution kernel with parameter ``a`` at the distances ``x``."""
    inner, outer = ((a + 2) * x - (a + 3)) * x * x + 1, a * (((x - 5) * x + 8) * x - 4)
    return np.where(x < 1, inner, np.where(x < 2, outer, 0))


def build_cubic_taps(input_size: int, output_size: int, grid: Grid) -> Taps:
    """Return the four taps of TensorFlow's ``ResizeBicubic``, whose kernel depends on ``grid``."""
    positions = _compute_positions(input_size, output_size, grid)[:, None]
    offsets = np.arange(-1, 3)
    before = np.floor(positions)
    fraction = np.rint((positions - before) * _CUBIC_STEPS) / _CUBIC_STEPS
    indices, distances = before.astype(np.int64) + offsets, abs(offsets - fraction)
    if grid != "centres":
        return Taps.clamped(
            input_size, indices, evaluate_keys_cubic(distances, -0.75).astype(np.float32)
        )
    inside = (indices >= 0) & (indices < input_size)
    return Taps.clamped(
        input_size, indices, _normalize_weights(evaluate_keys_cubic(distances) * inside)
    )


def build_area_taps(input_size: int, output_size: int, grid: Grid) -> Taps:
    """Return taps that weight each input pixel by the fraction of the output that it covers."""
    scale = _compute_scale(input_size, output_size, grid)
    if not scale:
        return build_linear_taps(input_size, output_size, grid)
    edges = (np.arange(output_size + 1).astype(np.float32) * scale).astype(np.float64)[:, None]
    low, high = edges[:-1], edges[1:]
    indices = low.astype(np.int64) + np.arange(int((np.ceil(high) - np.floor(low)).max()))
    covered = (np.minimum(indices + 1, high) - np.maximum(indices, low)).clip(0) / scale
    within_one_pixel = (indices < low) & (indices + 1 > high)
    return Taps.clamped(
        input_size, indices, np.where(within_one_pixel, 1, covered).astype(np.float32)
    )


def _evaluate_lanczos(radius: int, x: Array) -> Array:
    lobes = np.where((x < radius) & (x % 1 != 0), np.sinc(x) * np.sinc(x / radius), 0)
    return np.where(x <= 1e-3, 1, lobes)


def _evaluate_mitchell(x: Array) -> Array:
    inner, outer = (21 * x - 36) * x * x + 16, ((36 - 7 * x) * x - 60) * x + 32
    return np.where(x < 1, inner, np.where(x < 2, outer, 0)) / 18


_FILTERS: dict[str, tuple[float, Callable[[Array], Array]]] = {
    "bilinear": (1, lambda x: np.maximum(1 - x, 0)),
    "bicubic": (2, evaluate_keys_cubic),
    "gaussian": (1.5, lambda x: np.where(x < 1.5, np.exp(-2 * x * x), 0)),
    "lanczos3": (3, partial(_evaluate_lanczos, 3)),
    "lanczos5": (5, partial(_evaluate_lanczos, 5)),
    "mitchellcubic": (2, _evaluate_mitchell),
}


def build_filter_taps(input_size: int, output_size: int, method: str, antialias: bool) -> Taps:
    """Return normalised taps of the filter ``method``, widened if ``antialias`` and shrinking."""
    radius, kernel = _FILTERS[method]
    step = 1 / (np.float32(output_size) / np.float32(input_size))
    filter_scale = max(step, np.float32(1)) if antialias else np.float32(1)
    centers = (np.arange(output_size).astype(np.float32)[:, None] + _HALF) * step
    support = radius * filter_scale
    ends = np.ceil(centers - support - _HALF), np.floor(centers + support - _HALF)
    first, last = np.array(ends, np.int64).clip(0, input_size - 1)
    width = int((last - first).max()) + 1
    indices = np.minimum(first, input_size - width) + np.arange(width)
    distances = abs((indices.astype(np.float32) + _HALF - centers) * (1 / filter_scale))
    weights = kernel(distances.astype(np.float64)) * ((first <= indices) & (indices <= last))
    return Taps(input_size, indices[:, 0], _normalize_weights(weights))


@lru_cache(maxsize=512)
def _build_cached_taps(build: TapsBuilder, *arguments: Any) -> Taps:
    return build(*arguments)


def get_taps(input_size: int, output_size: int, build: TapsBuilder, *options: Any) -> Taps:
    """Return ``build(input_size, output_size, *options)``, cached unless the sizes are large."""
    if input_size + output_size <= _MAX_CACHED_SIZE:
        return _build_cached_taps(build, input_size, output_size, *options)
    opsrt.check_size((output_size, 16), np.float64)  # approximate peak memory of the builder
    return build(input_size, output_size, *options)
