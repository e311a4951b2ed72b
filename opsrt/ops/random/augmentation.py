"""Ops that drop, crop or shuffle the elements of an array at random."""

import sys
from typing import Annotated, Any

import numpy as np

import opsrt
from opsrt import AnyArray, Array, Between, Floats, Shape
from opsrt.ops.dtype_utils import to_working_dtype
from opsrt.ops.random.seeds import Seed, make_generator

Sizes = Annotated[tuple[int, ...], Between(0)]


def _infer_dropout_shape(x: Shape, noise_shape: Sizes | None) -> Shape:
    sizes = noise_shape or ()
    pairs = zip(sizes[::-1], x[::-1], strict=False)
    if len(sizes) > len(x) or any(size != 1 and other not in (size, None) for size, other in pairs):
        raise opsrt.ShapeError(f"'noise_shape' needs to broadcast to shape {x}, got {sizes}")
    return x


@opsrt.op(shape=_infer_dropout_shape, dtype=lambda x: x)
def dropout(
    x: Floats,
    noise_shape: Sizes | None = None,
    *,
    keep_probability: Annotated[float, Between(sys.float_info.min, 1)],
    seed: Seed,
) -> Floats:
    """Keep each element with ``keep_probability`` and divide it by that, and zero the others.

    As in ND4J it is the probability to keep, not TensorFlow's rate of dropping. ``noise_shape`` is
    the shape of the random mask, which broadcasts to ``x``.

    >>> np.unique(ops.dropout(np.ones(100), keep_probability=0.5, seed=1))
    array([0., 2.])
    """
    fractions = make_generator(seed).random(x.shape if noise_shape is None else noise_shape)
    kept = np.where(fractions < keep_probability, to_working_dtype(x) / keep_probability, 0)
    return kept.astype(x.dtype, copy=False)


def _infer_crop_shape(x: Shape, shape: Sizes) -> Shape:
    pairs = zip(x, shape, strict=False)
    if len(shape) != len(x) or any(length is not None and size > length for length, size in pairs):
        raise opsrt.ShapeError(f"'shape' needs {len(x)} sizes that fit in shape {x}, got {shape}")
    return shape


def _draw_crop_slices(source_shape: tuple[int, ...], shape: Sizes, seed: int) -> tuple[Any, ...]:
    generator = make_generator(seed)
    slices = []
    for length, size in zip(source_shape, shape, strict=True):
        start = int(generator.integers(length - size + 1))
        slices.append(slice(start, start + size))
    return (*slices, ...)


@opsrt.op(shape=_infer_crop_shape, dtype=lambda x: x)
def random_crop(x: AnyArray, shape: Sizes, *, seed: Seed) -> AnyArray:
    """Copy the part of ``x`` that has ``shape`` and starts at a uniformly random offset.

    >>> np.diff(ops.random_crop(np.arange(100), [3], seed=1))
    array([1, 1])
    """
    part: Array = x[_draw_crop_slices(x.shape, shape, seed)]
    return part.copy()


@opsrt.op(shape=lambda x: x, dtype=lambda x: x)
def random_shuffle(x: AnyArray, *, seed: Seed) -> AnyArray:
    """Permute ``x`` at random along its first axis.

    >>> np.sort(ops.random_shuffle([3, 1, 2], seed=1))
    array([1, 2, 3])
    """
    return x[make_generator(seed).permutation(len(x))] if x.ndim and x.size else x.copy()


dropout.gradient("x")(
    lambda grad, noise_shape, keep_probability, seed: dropout(
        grad, noise_shape, keep_probability=keep_probability, seed=seed
    )
)


@random_crop.gradient("x")
def _compute_crop_gradient(grad: Array, x: Array, shape: Sizes, seed: int) -> Array:
    gradient = np.zeros_like(x)
    gradient[_draw_crop_slices(x.shape, shape, seed)] = grad
    return gradient


@random_shuffle.gradient("x")
def _compute_shuffle_gradient(grad: Array, seed: int) -> Array:
    if not grad.ndim or not grad.size:
        return grad
    return grad[np.argsort(make_generator(seed).permutation(len(grad)))]


@dropout.strategy
def _draw_dropout(draw: Any) -> dict[str, Any]:
    shape = draw.shape()
    return {
        "x": draw.array("x", shape),
        "noise_shape": draw.choice([None, tuple(draw.choice([size, 1]) for size in shape)]),
        "keep_probability": draw.real(0.1, 1),
    }


@random_crop.strategy
def _draw_crop(draw: Any) -> dict[str, Any]:
    shape = draw.shape()
    return {"x": draw.array("x", shape), "shape": tuple(draw.integer(0, size) for size in shape)}
