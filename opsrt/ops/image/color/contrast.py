"""Contrast adjustment: each channel is scaled about its mean."""

import math
from typing import Any

import numpy as np

import opsrt
from opsrt import Array, Shape
from opsrt.ops.dtype_utils import widen_to_float32
from opsrt.ops.image.color.color_spaces import (
    Amount,
    UnitImage,
    infer_adjusted_shape,
    sum_amount_terms,
)
from opsrt.ops.image.layouts import is_per_image

_PARTITION_COUNT = 16


@opsrt.fuse
def _sum_partitions(partitions: Array) -> Array:
    """Sum ``partitions`` pairwise over axis 1, whose length is a power of two."""
    terms = list(opsrt.split_channels(widen_to_float32(partitions), 1))
    while len(terms) > 1:
        terms = [a + b for a, b in zip(terms[::2], terms[1::2], strict=True)]
    return terms[0]


def _compute_channel_means(images: Array) -> Array:
    """Return the float64 means of the (N, H, W, C) ``images``, with shape (N, 1, 1, C).

    Repeatedly adding equal partitions of the pixels vectorises, and has pairwise summation's error.
    """
    batch_size, height, width, channel_count = images.shape
    pixels = images.reshape(batch_size, height * width, channel_count)
    total = np.zeros((batch_size, channel_count))
    while (length := pixels.shape[1] // _PARTITION_COUNT) >= _PARTITION_COUNT:
        if pixels.shape[1] % _PARTITION_COUNT:
            total += pixels[:, length * _PARTITION_COUNT :].sum(1, np.float64)
        pixels = _sum_partitions(
            pixels[:, : length * _PARTITION_COUNT].reshape(
                batch_size, _PARTITION_COUNT, length, channel_count
            )
        )
    total += pixels.sum(1, np.float64)
    means: Array = total[:, None, None] / (height * width)
    return means


@opsrt.fuse
def _scale_about_means(images: Array, means: Array, factor: Array) -> Array:
    result: Array = ((widen_to_float32(images) - means) * factor + means).astype(images.dtype)
    return result


def _reshape_to_groups(image: Array, across_batch: bool) -> Array:
    """Reshape ``image`` to (N, H, W, C), with N = 1 if the means are taken ``across_batch``."""
    batch_rank = 0 if across_batch else image.ndim - 3
    sizes = math.prod(image.shape[:batch_rank]), math.prod(image.shape[batch_rank:-2])
    return image.reshape(*sizes, *image.shape[-2:])


def _apply_contrast(image: Array, factor: Array, out: Array, *, across_batch: bool) -> Array:
    """Write ``(image - mean) * factor + mean`` to ``out``; ``across_batch`` shares the means."""
    if image.size:
        images = _reshape_to_groups(image, across_batch)
        working_dtype = np.float64 if image.itemsize == 8 else np.float32
        # Repeating the means along a row saves the loop from deinterleaving the channels.
        means = _compute_channel_means(images).astype(working_dtype).repeat(images.shape[2], 2)
        factors = factor.astype(working_dtype).ravel().repeat(len(images) // factor.size)
        _scale_about_means(
            images, means, factors.reshape(-1, 1, 1, 1), out=out.reshape(images.shape)
        )
    return out


def _compute_factor_vjp(grad: Array, image: Array, factor: Array, *, across_batch: bool) -> Any:
    """Return the gradient of ``factor``: the sum of ``grad * (image - mean)``."""
    images = _reshape_to_groups(image, across_batch)
    deviations = (images - _compute_channel_means(images)).reshape(image.shape)
    return sum_amount_terms(grad * deviations, factor)


def _infer_shape(image: Shape, factor: Shape) -> Shape:
    return infer_adjusted_shape(image, -1, factor=factor)


def _infer_shared_mean_shape(image: Shape, factor: Shape) -> Shape:
    if is_per_image(factor):
        raise opsrt.ShapeError(
            f"'factor' needs a single number, got shape {factor}; "
            "adjust_contrast_v2 takes one for each image"
        )
    return _infer_shape(image, factor)


def _describe_batching(image: Shape, factor: Shape) -> tuple[Any, ...]:
    return (1, "image", "factor") if is_per_image(factor) else (len(image) - 3, "image")


@opsrt.op(shape=_infer_shared_mean_shape, dtype=lambda image: image, inplace=True)
def adjust_contrast(
    image: UnitImage, factor: Amount, *, out: Array = opsrt.ALLOCATED
) -> opsrt.Floats:
    """Return ``(image - mean) * factor + mean``, with one mean per channel for the whole batch.

    The image has rank 3 or more, with its channels last, and keeps its shape and dtype. ``factor``
    is one number. Nothing is clipped. This is ND4J's op; ``tf.image.adjust_contrast``, which uses
    separate means for each image, is ``adjust_contrast_v2``.

    >>> ops.adjust_contrast(np.reshape([0.0, 2.0, 4.0, 6.0], (2, 1, 2, 1)), 2).ravel()
    array([-3.,  1.,  5.,  9.])
    """
    return _apply_contrast(image, factor, out, across_batch=True)


@adjust_contrast.gradient("image")
def _(grad: Array, factor: Array) -> Array:
    return adjust_contrast(grad, factor)


@adjust_contrast.gradient("factor")
def _(grad: Array, image: Array, factor: Array) -> Any:
    return _compute_factor_vjp(grad, image, factor, across_batch=True)


@opsrt.op(shape=_infer_shape, dtype=lambda image: image, inplace=True, batch=_describe_batching)
def adjust_contrast_v2(
    image: UnitImage, factor: Amount, *, out: Array = opsrt.ALLOCATED
) -> opsrt.Floats:
    """Return ``(image - mean) * factor + mean``, as ``tf.image.adjust_contrast`` does.

    The image has shape (..., H, W, C), and keeps its shape and dtype. Each channel of each image
    has its own mean; for channels first, pass ``image[..., None]``. ``factor`` is one number, or
    one for each index of a batch's first axis. Nothing is clipped. TensorFlow also takes integer
    images, and computes float64 in float32.

    >>> ops.adjust_contrast_v2(np.reshape([0.0, 2.0, 4.0, 6.0], (2, 1, 2, 1)), 2).ravel()
    array([-1.,  3.,  3.,  7.])
    """
    return _apply_contrast(image, factor, out, across_batch=False)


@adjust_contrast_v2.gradient("image")
def _(grad: Array, factor: Array) -> Array:
    return adjust_contrast_v2(grad, factor)


@adjust_contrast_v2.gradient("factor")
def _(grad: Array, image: Array, factor: Array) -> Any:
    return _compute_factor_vjp(grad, image, factor, across_batch=False)


def _draw_call(draw: Any) -> dict[str, Any]:
    factor = draw.array("factor", draw.choice([(), (), (1,)]), -1, 4)
    return {"image": draw.array("image", draw.shape((3, 5))), "factor": factor}


adjust_contrast.strategy(_draw_call)
adjust_contrast_v2.strategy(_draw_call)
