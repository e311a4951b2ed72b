"""Array types, layout rules and neighbourhood checks that the image ops share."""

import numpy as np

import opsrt
from opsrt import Array, Shape

Image = opsrt.UInt8 | opsrt.UInt16 | opsrt.Int16 | opsrt.Floats
Axes = tuple[int, int] | None
Matrix = tuple[tuple[float, ...], ...]


def infer_image_shape(image: Shape, axes: Axes) -> Shape:
    """Return the shape ``image`` unchanged, after validating its rank and ``axes``."""
    opsrt.get_image_axes(len(image), axes)
    return image


def get_radii(matrix: Matrix) -> tuple[int, int]:
    """Return the distances (y, x) from the centre of ``matrix`` to its edges."""
    return len(matrix) // 2, len(matrix[0]) // 2


def check_kernel_shape(name: str, matrix: Matrix, max_size: int) -> None:
    """Raise unless ``matrix`` is rectangular, with odd sides of at most ``max_size``.

    ``name`` is the parameter to report.
    """
    widths = sorted(set(map(len, matrix))) or [0]
    valid_sizes = range(1, max_size + 1, 2)
    if len(widths) > 1 or len(matrix) not in valid_sizes or widths[0] not in valid_sizes:
        raise opsrt.ShapeError(
            f"{name!r} needs a matrix with odd sides of at most {max_size}, "
            f"got {len(matrix)} row(s) of length {' and '.join(map(str, widths))}"
        )


def check_per_image_shape(name: str, shape: Shape, image: Shape, has_batch: bool) -> None:
    """Raise unless the parameter ``name`` of ``shape`` holds one number, or one for each image.

    ``has_batch`` tells whether the first axis of the shape ``image`` indexes images.
    """
    is_single = len(shape) <= 2 and set(shape) <= {1, None}
    matches_batch = has_batch and len(shape) == 1 and image[0] in (shape[0], None)
    if not (is_single or matches_batch):
        raise opsrt.ShapeError(
            f"{name!r} needs a single number, or a vector with one for each image of a batch, "
            f"got shape {shape} for an image of shape {image}"
        )


def is_per_image(shape: Shape) -> bool:
    """Return whether a parameter of ``shape`` has one number for each of several images."""
    return len(shape) == 1 and shape[0] not in (1, None)


def zero_border(image: Array, widths: int | tuple[int, int], axes: Axes = None) -> Array:
    """Return ``image`` with the pixels within ``widths`` (or y and x widths) of an edge set to 0.

    Accepts a tracer.
    """
    widths = widths if isinstance(widths, tuple) else (widths, widths)
    for axis, width in zip(opsrt.get_image_axes(image.ndim, axes), widths, strict=True):
        is_interior = np.zeros([n if k == axis else 1 for k, n in enumerate(image.shape)], bool)
        is_interior.ravel()[width : max(is_interior.size - width, 0)] = True
        image = np.where(is_interior, image, image.dtype.type(0))
    return image


def count_batch_axes(image: Shape, axes: Axes) -> int:
    """Return the number of leading axes of ``image`` that index independent images."""
    return min(opsrt.get_image_axes(len(image), axes))
