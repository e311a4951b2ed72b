"""Drawing the outlines of bounding boxes on images."""

from typing import Any

import numpy as np

import opsrt
from opsrt import Array, Shape
from opsrt.ops.image.color.color_spaces import UnitImage

PALETTE = (
    (1, 1, 0, 1),
    (0, 0, 1, 1),
    (1, 0, 0, 1),
    (0, 1, 0, 1),
    (0.5, 0, 0.5, 1),
    (0.5, 0.5, 0, 1),
    (0.5, 0, 0, 1),
    (0, 0, 0.5, 1),
    (0, 1, 1, 1),
    (1, 0, 1, 1),
)
# For each side of a box, the indices into (top, left, bottom, right) of that side's bounds.
_SIDE_INDICES = np.array([[0, 1, 0, 3], [2, 1, 2, 3], [0, 1, 2, 1], [0, 3, 2, 3]])

_copy_images = opsrt.fuse(np.copy)


def _infer_shape(images: Shape, boxes: Shape, colors: Shape | None) -> Shape:
    if len(images) != 4:
        raise opsrt.ShapeError(
            f"'images' needs shape (N, H, W, C), got {images}; np.newaxis adds an axis"
        )
    batch_sizes = {images[0], *boxes[:1]} - {None}
    if len(boxes) != 3 or boxes[2] not in (4, None) or len(batch_sizes) > 1:
        raise opsrt.ShapeError(
            f"'boxes' needs shape (N, count, 4) for images of shape {images}, got {boxes}"
        )
    channel_count = images[3] or 0
    if colors is None or 0 in colors:
        if channel_count > len(PALETTE[0]):
            raise opsrt.ShapeError(
                f"images of {channel_count} channels need 'colors'; the palette is RGBA"
            )
    elif None not in colors and (len(colors) != 2 or (colors[1] or 0) < channel_count):
        raise opsrt.ShapeError(
            f"'colors' needs shape (count, {channel_count} or more), got {colors}"
        )
    return (batch_sizes.pop() if batch_sizes else None, *images[1:])


def _compute_side_rectangles(boxes: Array, height: int, width: int) -> Array:
    """Return an (N, count, 4, 4) array: (top, left, bottom, right) of each side of each box.

    Bottom and right are exclusive. The rectangles are clipped to ``height`` and ``width``, and are
    empty for a box that is inverted or contains NaN.
    """
    size = np.array([height, width] * 2, np.int64)
    edges = np.trunc(boxes.astype(np.float32) * (size - 1).astype(np.float32))
    edges[~(edges[..., :2] <= edges[..., 2:]).all(-1)] = -1
    sides: Array = np.clip(edges.take(_SIDE_INDICES, 2) + np.array([0, 0, 1, 1]), 0, size).astype(
        np.int64
    )
    return sides


def _draw_sides_numpy(*arguments: Any) -> None:
    images, sides, colors = arguments[3:]
    for image, boxes in zip(images, sides.tolist(), strict=True):
        for box_index, box in enumerate(boxes):
            for top, left, bottom, right in box:
                image[top:bottom, left:right] = colors[box_index % len(colors)]


@opsrt.loop(numpy=_draw_sides_numpy)
def _draw_sides(
    start: int, stop: int, _worker: int, images: Array, sides: Array, colors: Array
) -> None:
    """Fill the rectangles ``sides`` in rows ``start`` to ``stop``, numbered across the batch."""
    height = images.shape[1]
    for image_index in range(start // height, (stop - 1) // height + 1):
        for box_index in range(sides.shape[1]):
            color = colors[box_index % len(colors)]
            for side in sides[image_index, box_index]:
                first_row = max(side[0], start - image_index * height)
                stop_row = min(side[2], stop - image_index * height)
                for channel in range(len(color)):
                    value = color[channel]
                    for y in range(first_row, stop_row):
                        line = images[image_index, y, side[1] : side[3]]
                        for x in range(len(line)):
                            line[x, channel] = value


@opsrt.op(
    shape=_infer_shape, dtype=lambda images: images, inplace=True, batch=lambda images, boxes: 1
)
def draw_bounding_boxes(
    images: UnitImage,
    boxes: opsrt.Floats,
    colors: opsrt.Numbers | None = None,
    *,
    out: Array = opsrt.ALLOCATED,
) -> opsrt.Floats:
    """Outline boxes on a batch of images, as ``tf.image.draw_bounding_boxes`` does.

    ``images`` is (N, H, W, C), and keeps its shape and dtype; ``out=images`` draws without a copy.
    ``boxes`` is (N, count, 4): (y1, x1, y2, x2), from 0 to 1. An edge lies at the pixel
    ``trunc(coordinate * (size - 1))``, computed in float32. Edges beyond the image are left out,
    and so is a box that is inverted or has a NaN. Later boxes cover earlier ones.

    ``colors`` is (m, C or more), and box ``i`` takes row ``i % m``. If it is absent or empty, ten
    RGBA colours are used cyclically, and one-channel images are drawn with 1. TensorFlow takes only
    1, 3 or 4 channels, and only float16 and float32.

    >>> ops.draw_bounding_boxes(np.zeros((1, 4, 5, 1)), [[[0, 0.25, 0.7, 1]]])[0, :, :, 0]
    array([[0., 1., 1., 1., 1.],
           [0., 1., 0., 0., 1.],
           [0., 1., 1., 1., 1.],
           [0., 0., 0., 0., 0.]])
    """
    batch_size, height, width, channel_count = images.shape
    if not np.may_share_memory(images, out):
        _copy_images(images, out=out)
    if not images.size or not boxes.size:
        return out
    if colors is None or not colors.size:
        colors = np.array(PALETTE if channel_count > 1 else [[1]])
    bits_dtype = f"u{out.itemsize}"
    color_bits = colors[:, :channel_count].astype(out.dtype, order="C").view(bits_dtype)
    work_estimate = boxes.size * (height + width)
    _draw_sides.parallel(
        batch_size * height,
        work_estimate,
        out.view(bits_dtype),
        _compute_side_rectangles(boxes, height, width),
        color_bits,
    )
    return out


@draw_bounding_boxes.strategy
def _(draw: Any) -> dict[str, Any]:
    batch_size, channel_count = draw.choice((1, 2, 0, 3)), draw.choice((3, 1, 4))
    limits = (-0.3, 1.3) if draw.integer(0, 3) else ()
    boxes = draw.array("boxes", (batch_size, draw.size(), 4), *limits)
    if draw.boolean():
        boxes = np.sort(boxes)
    colors = draw.array("colors", (draw.integer(0, 3), channel_count + draw.integer(0, 1)))
    return {
        "images": draw.array("images", (batch_size, draw.size(), draw.size(), channel_count)),
        "boxes": boxes,
        "colors": colors if draw.boolean() else None,
    }
