"""Batch, layer and local response normalization."""

import math
from collections.abc import Sequence
from typing import Annotated, Any, Literal, NamedTuple

import numpy as np

import opsrt
from opsrt import Arg, Array, Between, Floats, Rank, Shape
from opsrt.ops.nn.declarations import LikeX, NonNegative, declare_float_op
from opsrt.ops.shape.axes import Axes, Integers, normalize_axes

type Flagged = Annotated[LikeX, Arg("i", flags_input=True)]
type Radius = Annotated[int, Between(0)]
type DataFormat = Annotated[Literal["NHWC", "NCHW"], Arg("i", codes=("NHWC", "NCHW"))]


class CenteredMoments(NamedTuple):
    """A mean and a population variance with their reduced axes kept, and ``x - mean``."""

    mean: Any
    variance: Any
    centered: Any


class NormalizedBatch(NamedTuple):
    y: Array
    mean: Array
    variance: Array


def compute_moments(x: Array, axes: Sequence[int]) -> CenteredMoments:
    """Compute the moments over the non-negative ``axes``. A constant ``x`` centers to exactly 0."""
    axes = tuple(axes)
    count = math.prod(x.shape[axis] for axis in axes)
    # Measuring from one of the values keeps the rounding error of a large mean out of the result.
    first = x[tuple(slice(1 if axis in axes else None) for axis in range(x.ndim))]
    origin = opsrt.stop_gradient(first) if count else x.sum(axes, keepdims=True)
    offset = (x - origin).sum(axes, keepdims=True) / count
    centered = x - origin - offset
    return CenteredMoments(
        origin + offset, np.square(centered).sum(axes, keepdims=True) / count, centered
    )


def _get_parameter_shape(shape: Shape, axes: Sequence[int]) -> Any:
    """Return ``shape`` with size 1 on every axis but ``axes``."""
    return tuple(size if axis in axes else 1 for axis, size in enumerate(shape))


def _check_parameters(x: Shape, axes: Sequence[int], **parameters: Shape | None) -> Shape:
    """Return ``x``, if each parameter that is given has a value for each index along ``axes``."""
    expected = (x[axes[0]],) if len(axes) == 1 else _get_parameter_shape(x, axes)
    for name, shape in parameters.items():
        try:
            opsrt.same_shape(expected=expected, actual=expected if shape is None else shape)
        except opsrt.ShapeError:
            raise opsrt.ShapeError(
                f"{name!r} needs shape {expected}, to match the axes {tuple(axes)} of 'x' with "
                f"shape {x}, got {shape}"
            ) from None
    return x


def _scale_and_shift(
    centered: Array, scale: Array, gain: Array | None, bias: Array | None, axes: Sequence[int]
) -> Array:
    """Return ``centered * scale * gain + bias``, with ``gain`` and ``bias`` along ``axes``."""
    shape = _get_parameter_shape(centered.shape, axes)
    y: Array = centered * scale
    if gain is not None:
        y = y * gain.reshape(shape)
    return y if bias is None else y + bias.reshape(shape)


def _invert_deviation(variance: Array) -> Array:
    """Return ``1 / sqrt(variance)``, or 0 with a finite gradient where ``variance`` is 0."""
    return np.where(variance == 0, 0, 1 / np.sqrt(np.where(variance == 0, 1, variance)))


@declare_float_op(lambda x, axis: _check_parameters(x, normalize_axes(axis, len(x))))
def standardize(x: Floats, axis: Integers = -1, *, epsilon: NonNegative = 0.0) -> Floats:
    """Return ``(x - mean) / sqrt(variance + epsilon)``, with the moments taken over ``axis``.

    Constant values give zeros. NaN propagates, whereas ND4J replaces it with 0.

    >>> ops.standardize([[1.0, 3.0], [0.1, 0.1]])
    array([[-1.,  1.], [ 0.,  0.]])
    """
    _, variance, centered = compute_moments(x, normalize_axes(axis, x.ndim))
    return _scale_and_shift(centered, _invert_deviation(variance + epsilon), None, None, ())


def _get_channel_axis(rank: int, axis: Axes, channels_first: bool | None) -> int:
    normalizes_last_axis = normalize_axes(axis, rank) == (rank - 1,)
    if channels_first is None:
        channels_first = not normalizes_last_axis
    return min(1, rank - 1) if channels_first else rank - 1


def _infer_layer_norm_shape(
    x: Shape, gain: Shape, bias: Shape | None, axis: Axes, channels_first: bool | None
) -> Shape:
    channel_axis = _get_channel_axis(len(x), axis, channels_first)
    return _check_parameters(x, [channel_axis], gain=gain, bias=bias)


@declare_float_op(_infer_layer_norm_shape)
def layer_norm(
    x: Annotated[Floats, Rank(1)],
    gain: LikeX,
    bias: LikeX | None = None,
    *,
    axis: Axes = -1,
    channels_first: bool | None = None,
    epsilon: NonNegative = 0.0,
) -> Floats:
    """Return ``standardize(x, axis, epsilon=epsilon) * gain + bias``.

    ``gain`` and ``bias`` are vectors along axis 1 if ``channels_first``, and otherwise along the
    last axis. By default they follow the last axis if it alone is normalized, and otherwise axis 1,
    which is always ND4J's default. ND4J has no ``epsilon``; PyTorch's default is 1e-5.

    >>> ops.layer_norm([[1.0, 3.0]], [2, 3], [10, 10])
    array([[ 8., 13.]])
    """
    _, variance, centered = compute_moments(x, normalize_axes(axis, x.ndim))
    channel_axis = _get_channel_axis(x.ndim, axis, channels_first)
    scale = _invert_deviation(variance + epsilon)
    return _scale_and_shift(centered, scale, gain, bias, [channel_axis])


def _infer_batchnorm_shape(
    x: Shape, mean: Shape, variance: Shape, gain: Shape | None, bias: Shape | None, axis: Axes
) -> Shape:
    axes = normalize_axes(axis, len(x))
    return _check_parameters(x, axes, mean=mean, variance=variance, gain=gain, bias=bias)


@declare_float_op(_infer_batchnorm_shape)
def batchnorm(
    x: Floats,
    mean: LikeX,
    variance: LikeX,
    gain: Flagged | None = None,
    bias: Flagged | None = None,
    *,
    epsilon: NonNegative = 1e-5,
    axis: Axes = -1,
) -> Floats:
    """Return ``(x - mean) / sqrt(variance + epsilon) * gain + bias``, for given statistics.

    The four parameters are vectors along ``axis``. With several axes they have the rank of ``x``,
    and size 1 on its other axes. ``fused_batch_norm`` computes the statistics from the batch.

    ``opsrt.vjp`` gives the derivatives of this formula. ``batchnorm_bp`` follows ND4J instead: it
    treats ``mean`` and ``variance`` as the moments of ``x``, and their own gradients are 0.

    >>> ops.batchnorm([[3.0, 10.0]], [1, 4], [4, 9], epsilon=0)
    array([[1., 2.]])
    """
    axes = normalize_axes(axis, x.ndim)
    shape = _get_parameter_shape(x.shape, axes)
    scale = (1 if gain is None else gain) / np.sqrt(variance + epsilon)
    return _scale_and_shift(x - mean.reshape(shape), scale.reshape(shape), None, bias, axes)


@opsrt.declare_backward_slots(batchnorm)
def _normalize_as_in_training(
    x: Floats,
    mean: LikeX,
    variance: LikeX,
    gain: Flagged | None = None,
    bias: Flagged | None = None,
    grad: Annotated[Floats, opsrt.Cotangent()] | None = None,
    *,
    epsilon: NonNegative = 1e-5,
    axis: Axes = -1,
) -> Any:
    """Return ``batchnorm``, with statistics that vary with ``x`` as its own moments do."""
    axes = normalize_axes(axis, x.ndim)
    batch = compute_moments(x, [index for index in range(x.ndim) if index not in axes])
    mean, variance = (
        opsrt.stop_gradient(given) + (moment - opsrt.stop_gradient(moment)).reshape(given.shape)
        for given, moment in [(mean, batch.mean), (variance, batch.variance)]
    )
    return batchnorm(x, mean, variance, gain, bias, epsilon=epsilon, axis=axis)


def _infer_fused_shapes(
    x: Shape,
    gain: Shape,
    bias: Shape,
    mean: Shape | None,
    variance: Shape | None,
    data_format: str,
    training: bool | None,
) -> tuple[Shape, ...]:
    axis = 1 if data_format == "NCHW" else len(x) - 1
    _check_parameters(x, [axis], gain=gain, bias=bias)
    if training is False or (training is None and (mean, variance) != (None, None)):
        if mean is None or variance is None:
            raise opsrt.ArgumentError("inference needs both 'mean' and 'variance'")
        _check_parameters(x, [axis], mean=mean, variance=variance)
    return x, (x[axis],), (x[axis],)


@declare_float_op(_infer_fused_shapes)
def fused_batch_norm(
    x: Annotated[Floats, Rank(2)],
    gain: LikeX,
    bias: LikeX,
    mean: LikeX | None = None,
    variance: LikeX | None = None,
    *,
    data_format: DataFormat = "NHWC",
    training: Annotated[bool | None, Arg("i")] = None,
    epsilon: NonNegative = 1e-3,
) -> NormalizedBatch:
    """Normalize each channel as ``batchnorm`` does, and return the statistics too.

    The channels are the last axis for ``"NHWC"`` and axis 1 for ``"NCHW"``, at any rank. With
    ``training``, which is the default if ``mean`` is omitted, the statistics come from the batch,
    and the returned variance has Bessel's correction. Otherwise ``mean`` and ``variance`` are used
    and returned. The values are TensorFlow's; ND4J scales ``bias`` by the centered input.

    >>> ops.fused_batch_norm([[1.0], [5.0]], [1], [0], epsilon=0)
    NormalizedBatch(y=array([[-1.], [ 1.]]), mean=array([3.]), variance=array([8.]))
    """
    axis = 1 if data_format == "NCHW" else x.ndim - 1
    if not training and mean is not None and variance is not None:
        y = batchnorm(x, mean, variance, gain, bias, epsilon=epsilon, axis=axis)
        return NormalizedBatch(y, mean, variance)
    batch_axes = [index for index in range(x.ndim) if index != axis]
    batch = compute_moments(x, batch_axes)
    scale = gain.reshape(batch.variance.shape) / np.sqrt(batch.variance + epsilon)
    count = math.prod(x.shape[index] for index in batch_axes)
    return NormalizedBatch(
        _scale_and_shift(batch.centered, scale, None, bias, [axis]),
        batch.mean.reshape(gain.shape),
        batch.variance.reshape(gain.shape) * (count / max(count - 1, 1)),
    )


@declare_float_op(
    lambda x, axis: _check_parameters(x, normalize_axes(axis, len(x))),
    aliases=["local_response_normalization"],
)
def lrn(
    x: Floats,
    *,
    radius: Radius | tuple[Radius, Radius] = 5,
    bias: float = 1.0,
    alpha: float = 1.0,
    beta: float = 0.5,
    axis: int = -1,
) -> Floats:
    """Return ``x / (bias + alpha * total) ** beta``: local response normalization.

    ``total`` is the sum of the squares within ``radius`` indices along ``axis``. A pair gives the
    radius before and after each element.

    >>> ops.lrn([3.0, 4.0, 0.0], radius=1, bias=0)
    array([0.6, 0.8, 0. ])
    """
    x = np.moveaxis(x, axis, -1)
    size = x.shape[-1]
    before, after = (min(side, size) for side in np.broadcast_to(radius, 2).tolist())
    squares = np.pad(np.square(x), [(0, 0)] * (x.ndim - 1) + [(before, after)])
    total = sum(squares[..., start : start + size] for start in range(before + after + 1))
    return np.moveaxis(x * (bias + alpha * total) ** -beta, -1, axis)
