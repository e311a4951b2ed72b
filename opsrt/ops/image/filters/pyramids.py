"""Gaussian and Laplacian pyramids."""

import math
from itertools import pairwise
from typing import Annotated, Any, Literal

import numpy as np

import opsrt
from opsrt import Array, Shape
from opsrt.ops.dtype_utils import cast_saturating, is_integer_dtype
from opsrt.ops.image.filters.smoothing import Rounding, gaussian5x5
from opsrt.ops.image.layouts import Axes, Image, count_batch_axes, infer_image_shape

Scale = Literal["half", "orb"]
Keep = Literal["last", "first"]
PyramidBorder = Literal["replicate", "reflect"]
LevelCount = Annotated[int, opsrt.Between(1, 64)]


def _infer_level_shape(image: Shape, axes: Axes, level: int, scale: Scale = "half") -> Shape:
    """Return the shape of pyramid level ``level``, where level 0 has the shape ``image``."""
    ratio = 2.0 ** (-level if scale == "half" else -level / 4)
    spatial = opsrt.get_image_axes(len(image), axes)
    return tuple(
        math.ceil(length * ratio) if length and axis in spatial else length
        for axis, length in enumerate(image)
    )


@opsrt.op(
    shape=lambda image, axes: _infer_level_shape(image, axes, 1),
    dtype=lambda image: image,
    jit=True,
)
def pyramid_down(
    image: Image,
    *,
    keep: Keep = "last",
    rounding: Rounding = "floor",
    border: opsrt.Border = "replicate",
    border_value: float = 0,
    axes: Axes = None,
) -> Image:
    """Halve an image: ``gaussian5x5``, then every second row and column.

    An (H, W) image becomes (ceil(H / 2), ceil(W / 2)), in its own dtype. The samples are counted
    back from the last, as in the Arm Compute Library, so an even length keeps its odd indices.
    ``keep="first", rounding="nearest", border="reflect"`` gives ``cv2.pyrDown``, to rounding error
    for floats.

    >>> ops.pyramid_down(np.uint8([[0, 0, 160, 0, 0, 0]]))
    array([[40, 40,  0]], dtype=uint8)
    >>> ops.pyramid_down(np.uint8([[0, 0, 160, 0, 0, 0]]), keep="first")
    array([[10, 60, 10]], dtype=uint8)
    """
    slices, (y, x) = [slice(None)] * image.ndim, opsrt.get_image_axes(image.ndim, axes)
    # The blur is symmetric, so the passes can be swapped. Subsampling columns is cheapest while the
    # data is still uint8.
    axes = (max(y, x), min(y, x)) if image.dtype == np.uint8 else axes
    for axis in y, x:
        slices[axis] = slice(1 - image.shape[axis] % 2 if keep == "last" else 0, None, 2)
    blurred = gaussian5x5(
        image, rounding=rounding, border=border, border_value=border_value, axes=axes
    )
    return blurred[tuple(slices)]


@opsrt.fuse
def _downsample_nearest(image: Array, *, shape: tuple[int, ...], axes: Axes) -> Array:
    """Resize ``image`` to ``shape`` by taking the pixel under the centre of each output pixel."""
    indices = list(opsrt.coordinates(shape, image))
    for axis in opsrt.get_image_axes(image.ndim, axes):
        centers = (2 * np.arange(shape[axis]) + 1) * image.shape[axis] // max(2 * shape[axis], 1)
        indices[axis] = centers.astype(np.int32).reshape(indices[axis].shape)
    return opsrt.sample(image, *indices)


def _infer_gaussian_shapes(image: Shape, levels: int, scale: Scale, axes: Axes) -> list[Shape]:
    return [_infer_level_shape(image, axes, level, scale) for level in range(levels)]


@opsrt.op(
    shape=_infer_gaussian_shapes,
    dtype=lambda image, levels: (image,) * levels,
    batch=count_batch_axes,
    view=True,
)
def gaussian_pyramid(
    image: Image,
    levels: LevelCount,
    *,
    scale: Scale = "half",
    keep: Keep = "last",
    rounding: Rounding = "floor",
    border: Literal["replicate", "reflect", "constant"] = "replicate",
    border_value: float = 0,
    axes: Axes = None,
) -> tuple[Array, ...]:
    """Return ``levels`` successively smaller images. The first is ``image``, not a copy.

    Each level is ``pyramid_down`` of the one before, which explains the other arguments. With
    ``scale="orb"`` four levels make an octave: level k has ceil(size / 2 ** (k / 4)) pixels a side,
    each the nearest in ``gaussian5x5`` of the level before.

    >>> [level.shape for level in ops.gaussian_pyramid(np.zeros((9, 12), np.uint8), 3)]
    [(9, 12), (5, 6), (3, 3)]
    """
    options: Any = {"rounding": rounding, "border": border, "border_value": border_value}
    pyramid = [image]
    for level in range(1, levels):
        if scale == "half":
            pyramid.append(pyramid_down(pyramid[-1], keep=keep, axes=axes, **options))
        else:
            shape: Any = _infer_level_shape(image.shape, axes, level, scale)
            blurred = gaussian5x5(pyramid[-1], axes=axes, **options)
            pyramid.append(_downsample_nearest(blurred, shape=shape, axes=axes))
    return tuple(pyramid)


def _get_detail_dtype(image: np.dtype[Any]) -> np.dtype[Any]:
    """Return a dtype that holds the difference of two pixels of dtype ``image``."""
    if is_integer_dtype(image):
        return np.dtype(f"i{2 * image.itemsize}")
    return image if image.itemsize > 2 else np.dtype(np.float32)


@opsrt.fuse
def _interleave_zeros(image: Array, *, spatial: tuple[int, ...]) -> Array:
    """Insert an axis of length 2 after each of the axes ``spatial``: the pixel, then a zero."""
    for axis in sorted(spatial, reverse=True):
        image = opsrt.merge_channels([image, np.zeros_like(image)], axis + 1)
    return image


def _upsample_with_zeros(coarse: Array, shape: tuple[int, ...], axes: Axes) -> Array:
    """Return zeros of ``shape``, with ``coarse`` at the even rows and columns."""
    spatial = opsrt.get_image_axes(coarse.ndim, axes)
    doubled_shape = [length * (1 + (axis in spatial)) for axis, length in enumerate(coarse.shape)]
    upsampled: Array = _interleave_zeros(coarse, spatial=spatial).reshape(doubled_shape)
    return upsampled[tuple(map(slice, shape))]


def _predict_fine_level(upsampled: Array, border: PyramidBorder, axes: Axes) -> Array:
    """Interpolate the zeros in ``upsampled``. They are 3 of every 4 pixels, hence the gain of 4."""
    dtype = _get_detail_dtype(upsampled.dtype)
    upsampled = upsampled if is_integer_dtype(dtype) else upsampled.astype(dtype)
    predicted: Array = gaussian5x5(upsampled, border=border, axes=axes).astype(dtype) * 4
    return predicted


@opsrt.fuse
def _compute_detail(fine: Array, upsampled: Array, *, border: PyramidBorder, axes: Axes) -> Array:
    """Return the level ``fine`` minus its prediction from the ``upsampled`` coarser level."""
    predicted = _predict_fine_level(upsampled, border, axes)
    return fine.astype(predicted.dtype) - predicted  # type: ignore[no-any-return]


@opsrt.fuse
def _reconstruct_level(
    detail: Array, upsampled: Array, *, border: PyramidBorder, axes: Axes
) -> Array:
    """Return ``detail`` plus the prediction from the ``upsampled`` coarser level, saturated."""
    # Prevent overflow; a detail beyond these limits saturates anyway.
    if is_integer_dtype(detail.dtype):
        detail = np.minimum(detail, np.iinfo(detail.dtype).max // 2)
        detail = np.maximum(detail, np.iinfo(detail.dtype).min // 2)
    return cast_saturating(detail + _predict_fine_level(upsampled, border, axes), upsampled.dtype)


@opsrt.op(
    shape=lambda image, levels, axes: _infer_gaussian_shapes(image, levels + 1, "half", axes),
    dtype=lambda image, levels: (*[_get_detail_dtype(image)] * levels, image),
    batch=count_batch_axes,
)
def laplacian_pyramid(
    image: Image,
    levels: LevelCount,
    *,
    keep: Keep = "last",
    border: PyramidBorder = "replicate",
    axes: Axes = None,
) -> tuple[Array, ...]:
    """Return a tuple of ``levels`` detail images, finest first, and then the residual.

    With G the levels of ``gaussian_pyramid``, detail k is ``G[k] - up(G[k + 1])`` and the residual
    is ``G[levels]``, as in OpenVX. ``up`` puts the pixels at the even indices of an image of zeros,
    takes ``gaussian5x5`` and then multiplies by 4, where ``cv2.pyrUp`` multiplies before it rounds.

    Details are int16 for uint8, int32 for 16-bit integers and at least float32 for floats; the
    residual has the image's dtype. ``keep="first", border="reflect"`` is OpenCV's alignment, which
    leaves the smallest details.

    >>> detail, residual = ops.laplacian_pyramid(np.uint8([[8, 8, 72, 8]]), 1, border="reflect")
    >>> detail.dtype, residual
    (dtype('int16'), array([[24, 40]], dtype=uint8))
    """
    gaussian = gaussian_pyramid(image, levels + 1, keep=keep, border=border, axes=axes)
    details = [
        _compute_detail(
            fine, _upsample_with_zeros(coarse, fine.shape, axes), border=border, axes=axes
        )
        for fine, coarse in pairwise(gaussian)
    ]
    return (*details, gaussian[-1])


def _infer_reconstructed_shape(pyramid: tuple[Shape, ...], axes: Axes) -> Shape:
    for level, (fine, coarse) in enumerate(pairwise(pyramid), 1):
        expected = _infer_level_shape(fine, axes, 1)
        try:
            opsrt.same_shape(expected=expected, actual=coarse)
        except opsrt.ShapeError:
            raise opsrt.ShapeError(
                f"level {level} of 'pyramid' needs shape {expected}, half of {fine}, got {coarse}"
            ) from None
    return infer_image_shape(pyramid[0], axes)


def _infer_reconstructed_dtype(pyramid: tuple[np.dtype[Any], ...]) -> np.dtype[Any]:
    *details, residual = pyramid
    if not details:
        raise opsrt.ArgumentError(
            "'pyramid' needs details and then a residual, got one array; unpack it: *pyramid"
        )
    if residual == np.int32 or set(details) != {_get_detail_dtype(residual)}:
        raise opsrt.DTypeError(
            "'pyramid' needs the dtypes that laplacian_pyramid gives, such as int16 details and "
            f"a uint8 residual, got {', '.join(map(str, pyramid))}"
        )
    return residual


@opsrt.op(
    shape=_infer_reconstructed_shape,
    dtype=_infer_reconstructed_dtype,
    batch=lambda pyramid, axes: count_batch_axes(pyramid[0], axes),
)
def laplacian_reconstruct(
    *pyramid: Image | opsrt.Int32, border: PyramidBorder = "replicate", axes: Axes = None
) -> Image:
    """Rebuild an image from its ``laplacian_pyramid``: the details, finest first, and the residual.

    Each step enlarges as that op does, so ``border`` must be the same, and adds a detail image. The
    result has the residual's dtype, to which every step is clamped. An integer image is
    reconstructed exactly.

    >>> pyramid = ops.laplacian_pyramid(np.uint8([[8, 8, 72, 8]]), 2)
    >>> ops.laplacian_reconstruct(*pyramid)
    array([[ 8,  8, 72,  8]], dtype=uint8)
    """
    image = pyramid[-1]
    for detail in reversed(pyramid[:-1]):
        image = _reconstruct_level(
            detail, _upsample_with_zeros(image, detail.shape, axes), border=border, axes=axes
        )
    return image


@gaussian_pyramid.strategy
@laplacian_pyramid.strategy
def _(draw: Any) -> dict[str, Any]:
    return {"levels": draw.integer(1, 3)}


@laplacian_reconstruct.strategy
def _(draw: Any) -> dict[str, Any]:
    dtype = np.dtype(draw.choice(["uint8", "int16", "uint16", "float32", "float64", "float16"]))
    shape, axes = draw.shape((2, 4)), draw.choice([None, (-2, -1), (1, 0)])
    *fine, coarse = _infer_gaussian_shapes(shape, draw.integer(2, 3), "half", axes)
    details = [draw.array("pyramid", level, dtype=_get_detail_dtype(dtype)) for level in fine]
    return {"pyramid": (*details, draw.array("pyramid", coarse, dtype=dtype)), "axes": axes}
