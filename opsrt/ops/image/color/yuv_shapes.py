"""Shape calculators for the conversions between YUV frames and RGB images."""

import opsrt
from opsrt import Shape, known


def _check_trailing_shape(name: str, shape: Shape, expected: Shape, description: str) -> None:
    """Raise unless ``shape`` ends with ``expected``, which ``description`` puts in words."""
    pairs = zip(reversed(shape), reversed(expected), strict=False)
    if len(shape) < len(expected) or any(len(set(pair) - {None}) > 1 for pair in pairs):
        raise opsrt.ShapeError(f"{name!r} needs shape {description}, got {shape}")


def _check_even_sizes(name: str, shape: Shape, **sizes: int | None) -> None:
    """Raise if one of ``sizes``, named dimensions of the input ``name``, is odd."""
    if any(size and size % 2 for size in sizes.values()):
        raise opsrt.ShapeError(
            f"{name!r} needs an even {' and '.join(sizes)} for subsampled chroma, "
            f"got shape {shape}; crop or pad it"
        )


def _infer_rgb_from_420(
    frame: Shape, channels: int, trailing_shape: Shape, **chroma: Shape | None
) -> Shape:
    """Return the RGB shape for a 4:2:0 ``frame``, which is only the Y plane if ``chroma`` is given.

    Each chroma plane has half the height and width of the Y plane, followed by ``trailing_shape``.
    """
    _check_trailing_shape("frame", frame, (None, None), "(height * 3 / 2, width)")
    *batch, rows, width = frame
    chroma_shapes = {name: shape for name, shape in chroma.items() if shape is not None}
    if not chroma_shapes:
        if (rows or 0) % 3 or (width or 0) % 2:
            raise opsrt.ShapeError(
                f"'frame' needs shape (height * 3 / 2, width), with both even, got {frame}"
            )
        return (*batch, known(lambda n: n // 3 * 2, rows), width, channels)
    if len(chroma_shapes) < len(chroma):
        raise opsrt.ArgumentError("'u' and 'v' are needed together, or neither of them")
    _check_even_sizes("frame", frame, height=rows, width=width)
    expected = (*batch, *(known(lambda n: n // 2, size) for size in (rows, width)), *trailing_shape)
    for name, shape in chroma_shapes.items():
        _check_trailing_shape(name, shape, expected, str(expected))
        if len(shape) > len(expected):
            raise opsrt.ShapeError(f"{name!r} needs shape {expected}, got {shape}")
    return (*frame, channels)


def infer_rgb_from_semiplanar(frame: Shape, chroma: Shape | None, channels: int) -> Shape:
    return _infer_rgb_from_420(frame, channels, (2,), chroma=chroma)


def infer_rgb_from_planar(frame: Shape, u: Shape | None, v: Shape | None, channels: int) -> Shape:
    return _infer_rgb_from_420(frame, channels, (), u=u, v=v)


def infer_rgb_from_packed(frame: Shape, channels: int) -> Shape:
    _check_trailing_shape(
        "frame", frame, (None, None, 2), "(height, width, 2), two bytes to a pixel"
    )
    _check_even_sizes("frame", frame, width=frame[-2])
    return (*frame[:-1], channels)


def infer_rgb_from_444(frame: Shape, channels: int) -> Shape:
    _check_trailing_shape("frame", frame, (3, None, None), "(3, height, width)")
    return (*frame[:-3], *frame[-2:], channels)


def _remove_channel_axis(image: Shape) -> Shape:
    """Return the shape ``image`` without its last axis, which must hold 3 or 4 channels."""
    if len(image) < 3 or image[-1] not in (3, 4, None):
        raise opsrt.ShapeError(f"'image' needs shape (height, width, 3 or 4), got {image}")
    return image[:-1]


def infer_420_from_rgb(image: Shape) -> Shape:
    *batch, height, width = _remove_channel_axis(image)
    _check_even_sizes("image", image, height=height, width=width)
    return (*batch, known(lambda n: n // 2 * 3, height), width)


def infer_packed_from_rgb(image: Shape) -> Shape:
    _check_even_sizes("image", image, width=_remove_channel_axis(image)[-1])
    return (*image[:-1], 2)


def infer_444_from_rgb(image: Shape) -> Shape:
    *batch, height, width = _remove_channel_axis(image)
    return (*batch, 3, height, width)
