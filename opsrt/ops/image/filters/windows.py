"""Window sizes and explicit borders for the filters that take a ``size``."""

from typing import Annotated, Any

import numpy as np

import opsrt
from opsrt import Array, Shape
from opsrt.ops.image.layouts import Axes, infer_image_shape

MAX_WINDOW_SIZE = 4095

WindowSize = Annotated[int | tuple[int, int], opsrt.Between(1, MAX_WINDOW_SIZE)]
Radii = tuple[int, int]


def get_window_radii(size: int | tuple[int, int]) -> Radii:
    """Return the radii (y, x) of a window whose ``size`` is one side or (height, width)."""
    height, width = size if isinstance(size, tuple) else (size, size)
    if not height % 2 or not width % 2:
        raise opsrt.ArgumentError(f"'size' needs odd sides, so that it has a centre, got {size}")
    return height // 2, width // 2


def get_border_widths(image: Shape, size: WindowSize, axes: Axes) -> dict[int, int]:
    """Return the radius of the window ``size`` for the y and x axes of the shape ``image``."""
    return dict(zip(opsrt.get_image_axes(len(image), axes), get_window_radii(size), strict=True))


def infer_filtered_shape(image: Shape, size: WindowSize, axes: Axes) -> Shape:
    """Return the shape ``image`` unchanged, after validating it and the window ``size``."""
    get_window_radii(size)
    return infer_image_shape(image, axes)


def pad_image(
    image: Array, radii: Radii, border: opsrt.Border, border_value: float, axes: Axes
) -> Array:
    """Return the non-empty ``image`` with a ``border`` of ``radii`` (y, x) pixels on each side."""
    radius_by_axis = dict(zip(opsrt.get_image_axes(image.ndim, axes), radii, strict=True))
    widths = [(radius_by_axis.get(axis, 0),) * 2 for axis in range(image.ndim)]
    opsrt.check_size(
        [length + sum(width) for length, width in zip(image.shape, widths, strict=True)],
        image.dtype,
    )
    if border == "constant":
        fill_value = opsrt.cast_scalar_checked(border_value, image.dtype, "border_value")
        return np.pad(image, widths, constant_values=fill_value)
    return np.pad(image, widths, "reflect" if border == "reflect" else "edge")


def slice_axis(array: Array, axis: int, start: int, length: int) -> Array:
    """Return the view of ``length`` elements from index ``start`` along ``axis`` of ``array``."""
    return array[(slice(None),) * axis + (slice(start, start + length),)]


def draw_filter_call(draw: Any, sizes: list[Any], max_side: int = 40) -> dict[str, Any]:
    """Draw a test call with one of ``sizes``, on an image with sides of at most ``max_side``."""
    height, width = draw.integer(0, min(max_side, 9)), draw.integer(0, max_side)
    shape, axes = draw.choice(
        [
            ((height, width), None),
            ((height, width, 3), None),
            ((2, height, width, 1), None),
            ((2, width, height), (2, 1)),
        ]
    )
    return {"image": draw.array("image", shape), "size": draw.choice(sizes), "axes": axes}
