"""Normalizations.

ONNX's function bodies for these compute the variance as ``E[x^2] - E[x]^2``, which cancels when the
mean is large relative to the deviations. The adapters subtract the mean first.
"""

from collections.abc import Sequence
from typing import Any, Literal, NamedTuple

import numpy as np

from opsrt import axis_index, ops
from opsrt.errors import ArgumentError
from opsrt.formats.importer.adapter_utils import cast, widen_half
from opsrt.formats.importer.static_values import require_shape
from opsrt.onnx.adapters.table import register
from opsrt.onnx.tensors import get_dtype


class _Moments(NamedTuple):
    """A mean and a population variance with their reduced axes kept, and ``x - mean``."""

    mean: Any
    variance: Any
    centered: Any


def _compute_moments(x: Any, axes: Sequence[int]) -> _Moments:
    """Compute the moments over ``axes``, in at least single precision."""
    x, axes = widen_half(x), tuple(axes)
    estimate = ops.reduce_mean(x, axes, keepdims=True)
    deviations = x - estimate
    # Correct the rounding error of the first mean, so that a constant input centers to zero.
    correction = ops.reduce_mean(deviations, axes, keepdims=True)
    centered = deviations - correction
    variance = ops.reduce_mean(ops.square(centered), axes, keepdims=True)
    return _Moments(estimate + correction, variance, centered)


def _standardize(x: Any, axes: Sequence[int], epsilon: float) -> Any:
    _, variance, centered = _compute_moments(x, axes)
    return centered / ops.sqrt(variance + epsilon)


def _align_channels(parameter: Any, rank: int) -> Any:
    """Return ``parameter`` with its first axis aligned to axis 1 of an array of ``rank``."""
    return widen_half(parameter)[(..., *[None] * (rank - 1 - parameter.ndim))]


def _scale_channels(normalized: Any, scale: Any, bias: Any, dtype: Any) -> Any:
    rank = normalized.ndim
    return cast(normalized * _align_channels(scale, rank) + _align_channels(bias, rank), dtype)


@register("LayerNormalization", since=17)
def _convert_layer_normalization(
    x: Any,
    scale: Any,
    bias: Any = None,
    *,
    axis: int = -1,
    epsilon: float = 1e-5,
    stash_type: int = 1,
) -> Any:
    mean, variance, centered = _compute_moments(x, range(axis_index(axis, x.ndim), x.ndim))
    inverse_deviation = ops.rsqrt(variance + epsilon)
    y = centered * inverse_deviation * widen_half(scale)
    if bias is not None:
        y = y + widen_half(bias)
    stash_dtype = get_dtype(stash_type)
    return cast(y, x.dtype), cast(mean, stash_dtype), cast(inverse_deviation, stash_dtype)


@register("InstanceNormalization", since=6)
def _convert_instance_normalization(x: Any, scale: Any, bias: Any, *, epsilon: float = 1e-5) -> Any:
    return _scale_channels(_standardize(x, range(2, x.ndim), epsilon), scale, bias, x.dtype)


def _split_groups(x: Any, group_count: int) -> Any:
    """Reshape ``x`` from (N, C, ...) to (N, group_count, C / group_count, ...)."""
    batch_size, channel_count, *spatial_shape = require_shape(x)
    if group_count < 1 or channel_count % group_count:
        raise ArgumentError(f"'num_groups' must divide {channel_count} channels, got {group_count}")
    return x.reshape(batch_size, group_count, channel_count // group_count, *spatial_shape)


@register("GroupNormalization", since=18)
def _convert_group_normalization_with_group_scale(
    x: Any, scale: Any, bias: Any, *, num_groups: int, epsilon: float = 1e-5
) -> Any:
    groups = _split_groups(x, num_groups)
    y = _convert_instance_normalization(groups, scale, bias, epsilon=epsilon)
    return y.reshape(require_shape(x))


# stash_type is a minimum precision, which _compute_moments meets unless it is double.
@register("GroupNormalization", since=21)
def _convert_group_normalization(
    x: Any, scale: Any, bias: Any, *, num_groups: int, epsilon: float = 1e-5, stash_type: int = 1
) -> Any:
    groups = _split_groups(x, num_groups)
    if get_dtype(stash_type) == np.float64:
        groups = cast(groups, np.float64)
    normalized = _standardize(groups, range(2, groups.ndim), epsilon).reshape(require_shape(x))
    return _scale_channels(normalized, scale, bias, x.dtype)


@register("MeanVarianceNormalization", since=9)
def _convert_mean_variance_normalization(
    x: Any, *, axes: Sequence[int] = (0, 2, 3), epsilon: float = 1e-9
) -> Any:
    _, variance, centered = _compute_moments(x, axes or range(x.ndim))
    return cast(centered / (ops.sqrt(variance) + epsilon), x.dtype)


@register("BatchNormalization", since=7)
def _convert_batch_normalization(
    x: Any,
    scale: Any,
    bias: Any,
    mean: Any,
    variance: Any,
    *,
    epsilon: float = 1e-5,
    momentum: float = 0.9,
    spatial: int = 1,
    training_mode: int = 0,
) -> Any:
    """With ``spatial=0`` the parameters have the shape of one sample, and broadcast as usual."""
    if not training_mode:
        centered = widen_half(x) - _align_channels(mean, x.ndim)
        normalized = centered / ops.sqrt(_align_channels(variance, x.ndim) + epsilon)
        return _scale_channels(normalized, scale, bias, x.dtype)

    def update_running_statistic(running: Any, current: Any) -> Any:
        average = widen_half(running) * momentum + current.reshape(-1) * (1 - momentum)
        return cast(average, running.dtype)

    batch = _compute_moments(x, [0, *range(2, x.ndim)])
    return (
        _scale_channels(batch.centered / ops.sqrt(batch.variance + epsilon), scale, bias, x.dtype),
        update_running_statistic(mean, batch.mean),
        update_running_statistic(variance, batch.variance),
    )


@register("LpNormalization")
def _convert_lp_normalization(x: Any, *, axis: int = -1, p: Literal[1, 2] = 2) -> Any:
    wide = widen_half(x)
    norm = (ops.reduce_norm1 if p == 1 else ops.reduce_norm2)(wide, axis, keepdims=True)
    return cast(ops.select(ops.equals(norm, 0), 0, ops.divide(wide, norm)), x.dtype)


@register("LRN", op="lrn")
def _convert_lrn(
    x: Any, *, size: int, alpha: float = 1e-4, beta: float = 0.75, bias: float = 1.0
) -> Any:
    radius = (size - 1) // 2, size // 2
    return ops.lrn(x, radius=radius, bias=bias, alpha=alpha / size, beta=beta, axis=1)
