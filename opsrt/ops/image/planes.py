"""Layout helpers for ops that process whole planes. A plane is one channel of one image."""

import math
from typing import Any

import numpy as np

import opsrt
from opsrt import Array, Shape
from opsrt.ops.image.layouts import Axes


def infer_per_plane_shape(image: Shape, axes: Axes) -> Shape:
    """Return the shape ``image`` without its y and x axes: one element for each plane."""
    spatial_axes = opsrt.get_image_axes(len(image), axes)
    return tuple([size for axis, size in enumerate(image) if axis not in spatial_axes])


def reshape_to_batch(image: Array, axes: Axes) -> Array:
    """Return ``image`` as a contiguous (N, H, W, C) array. The y and x axes keep their order."""
    first_axis, second_axis = sorted(opsrt.get_image_axes(image.ndim, axes))
    if second_axis > first_axis + 1:
        image = np.moveaxis(image, second_axis, first_axis + 1)
    leading_shape = image.shape[:first_axis]
    plane_shape = image.shape[first_axis : first_axis + 2]
    trailing_shape = image.shape[first_axis + 2 :]
    return opsrt.make_contiguous(image).reshape(
        math.prod(leading_shape), *plane_shape, math.prod(trailing_shape)
    )


def expand_plane_values(values: Array, image: Array, axes: Axes) -> Array:
    """Reshape ``values``, which has one element for each plane, to broadcast against ``image``."""
    spatial_axes = opsrt.get_image_axes(image.ndim, axes)
    return values.reshape([1 if axis in spatial_axes else n for axis, n in enumerate(image.shape)])


def reshape_to_planes(image: Array, axes: Axes) -> Array:
    """Return ``image`` with shape (planes, H, W). The result need not be contiguous."""
    moved = np.moveaxis(image, opsrt.get_image_axes(image.ndim, axes), (-2, -1))
    return moved.reshape(math.prod(moved.shape[:-2]), *moved.shape[-2:])


def reshape_from_planes(planes: Array, shape: tuple[int, ...], axes: Axes) -> Array:
    """Invert ``reshape_to_planes``: return ``planes`` as a contiguous image of ``shape``."""
    other_sizes: Any = infer_per_plane_shape(shape, axes)
    moved = planes.reshape(*other_sizes, *planes.shape[1:])
    return opsrt.make_contiguous(
        np.moveaxis(moved, (-2, -1), opsrt.get_image_axes(len(shape), axes))
    )
