"""Crops of a fixed size in pixels, at the centre or at given offsets."""

from collections.abc import Iterator, Sequence
from typing import Annotated, Any

import numpy as np

import opsrt
from opsrt import Array, Shape
from opsrt.ops.image.layouts import Axes, count_batch_axes

Size = Annotated[int | tuple[int, int], opsrt.Between(0)]


def _get_lengths_by_axis(rank: int, size: Size, axes: Axes) -> dict[int, int]:
    """Return the crop's length for the y axis and the x axis of an image of ``rank``."""
    lengths = size if isinstance(size, tuple) else (size, size)
    return dict(zip(opsrt.get_image_axes(rank, axes), lengths, strict=True))


def _infer_cropped_shape(image: Shape, size: Size, axes: Axes) -> Shape:
    shape = list(image)
    for axis, length in _get_lengths_by_axis(len(image), size, axes).items():
        image_length, shape[axis] = shape[axis], length
        if image_length is not None and image_length < length:
            raise opsrt.ShapeError(
                f"'size' needs to fit inside the image, got {size} for shape {image}; "
                "pad or resize the image first"
            )
    return tuple(shape)


def _make_crop_key(rank: int, lengths: dict[int, int], starts: Sequence[int]) -> tuple[slice, ...]:
    """Return the index that selects ``lengths``, by axis, from the (y, x) ``starts``."""
    key = [slice(None)] * rank
    for (axis, length), start in zip(lengths.items(), starts, strict=True):
        key[axis] = slice(start, start + length)
    return tuple(key)


def _make_center_key(shape: Sequence[int], size: Size, axes: Axes) -> tuple[slice, ...]:
    lengths = _get_lengths_by_axis(len(shape), size, axes)
    margins = [shape[axis] - length for axis, length in lengths.items()]
    # Half of the margin, with ties rounded to even.
    starts = [(margin + margin // 2 % 2) // 2 for margin in margins]
    return _make_crop_key(len(shape), lengths, starts)


@opsrt.op(shape=_infer_cropped_shape, dtype=lambda image: image, jit=True)
def center_crop(
    image: opsrt.Numbers | opsrt.Bool, size: Size, *, axes: Axes = None
) -> opsrt.Numbers | opsrt.Bool:
    """Copy the central ``size`` pixels, as torchvision's ``CenterCrop`` does.

    ``size`` is (height, width), or one side of a square, and must fit inside the image; torchvision
    pads a smaller image. The crop starts at half of the spare pixels, with a half rounded to even.
    The image is (H, W), (H, W, C) or (N, H, W, C), unless ``axes=(y, x)`` names another layout.

    >>> ops.center_crop(np.arange(15).reshape(3, 5), (1, 2))
    array([[7, 8]])
    """
    return image[_make_center_key(image.shape, size, axes)]


@center_crop.strategy
def _(draw: Any) -> dict[str, Any]:
    shape, axes = draw.shape((2, 4)), draw.choice([None, None, (-1, -2)])
    size = tuple(draw.integer(0, shape[axis]) for axis in opsrt.get_image_axes(len(shape), axes))
    return {"image": draw.array("image", shape), "size": size, "axes": axes}


def _infer_offset_crop_shape(image: Shape, offsets: Shape, size: Size, axes: Axes) -> Shape:
    has_batch = count_batch_axes(image, axes) > 0
    if not 1 <= len(offsets) <= 1 + has_batch or offsets[-1] not in (2, None):
        raise opsrt.ShapeError(
            f"'offsets' needs shape (2,), or (N, 2) for a batch of N images, got {offsets} "
            f"for an image of shape {image}"
        )
    shape = _infer_cropped_shape(image, size, axes)
    if len(offsets) == 1:
        return shape
    return *opsrt.same_shape(**{"image's batch": image[:1], "offsets": offsets[:1]}), *shape[1:]


def _check_offsets(image: Array, offsets: Array, size: Size, axes: Axes) -> None:
    lengths = _get_lengths_by_axis(image.ndim, size, axes)
    max_y, max_x = (image.shape[axis] - length for axis, length in lengths.items())
    for y, x in offsets.reshape(-1, 2).tolist():
        if not (0 <= y <= max_y and 0 <= x <= max_x):
            raise opsrt.ArgumentError(
                f"'offsets' needs (y, x) from (0, 0) to ({max_y}, {max_x}), got ({y}, {x})"
            )


def _iterate_crop_keys(
    rank: int, offsets: Array, size: Size, axes: Axes
) -> Iterator[tuple[slice, tuple[slice, ...]]]:
    """Yield for each of ``offsets`` its slice of the first axis, and the crop's index in that."""
    lengths = _get_lengths_by_axis(rank, size, axes)
    for index, starts in enumerate(offsets.reshape(-1, 2).tolist()):
        images = slice(index, index + 1) if offsets.ndim == 2 else slice(None)
        yield images, _make_crop_key(rank, lengths, starts)


def _describe_batching(image: Shape, offsets: Shape, axes: Axes) -> tuple[Any, ...]:
    return (
        (1, "image", "offsets") if len(offsets) == 2 else (count_batch_axes(image, axes), "image")
    )


@opsrt.op(
    shape=_infer_offset_crop_shape,
    dtype=lambda image: image,
    check=_check_offsets,
    batch=_describe_batching,
)
def crop(
    image: opsrt.Numbers | opsrt.Bool,
    offsets: opsrt.Integers,
    size: Size,
    *,
    axes: Axes = None,
    out: Array = opsrt.ALLOCATED,
) -> opsrt.Numbers | opsrt.Bool:
    """Copy ``size`` pixels from the top left corner ``offsets``, which may differ for each image.

    ``offsets`` is (y, x), or has shape (N, 2) for a batch of N images. Every crop must lie inside
    its image. ``size`` and the layouts are those of ``center_crop``.

    >>> images = np.arange(12).reshape(2, 2, 3)
    >>> ops.crop(images, [[0, 0], [1, 1]], (1, 2), axes=(1, 2)).tolist()
    [[[0, 1]], [[10, 11]]]
    """
    keys = _iterate_crop_keys(image.ndim, offsets, size, axes)
    copies = [(out[images], image[images][key]) for images, key in keys]
    opsrt.each(lambda pair: np.copyto(*pair), copies)
    return out


@crop.gradient("image")
def _(grad: Array, image: Array, offsets: Array, size: Size, axes: Axes) -> Array:
    result = np.zeros_like(image)
    for images, key in _iterate_crop_keys(image.ndim, offsets, size, axes):
        result[images][key] = grad[images]
    return result


@crop.strategy
def _(draw: Any) -> dict[str, Any]:
    count, height, width = draw.integer(0, 3), draw.size(), draw.size()
    return {
        "image": draw.array("image", (count, height + 2, width + 2, draw.integer(1, 3))),
        "offsets": draw.array("offsets", draw.choice([(count, 2), (2,)]), 0, 2),
        "size": (height, width),
        "axes": None,
    }
