"""Resizing, with TensorFlow's values."""

from typing import Annotated, Any, Literal, get_args

import numpy as np

import opsrt
from opsrt import Array, Shape
from opsrt.ops.image.geometry import resize_taps
from opsrt.ops.image.geometry.resize_taps import Grid
from opsrt.ops.image.layouts import Axes, count_batch_axes

Size = Annotated[tuple[int, int], opsrt.Between(0)]
SizeOrArguments = Annotated[Size, opsrt.Arg("i")]
Method = Literal[
    "bilinear", "nearest", "bicubic", "area", "gaussian", "lanczos3", "lanczos5", "mitchellcubic"
]
TapsRecipe = tuple[Any, ...]  # a TapsBuilder followed by its extra arguments

_UNFILTERED_RECIPES: dict[str, TapsRecipe] = {
    "bilinear": (resize_taps.build_linear_taps, "centres"),
    "nearest": (resize_taps.build_nearest_taps, "centres"),
    "bicubic": (resize_taps.build_cubic_taps, "centres"),
    "area": (resize_taps.build_area_taps, "origin"),
}


def _infer_resized_shape(image: Shape, size: Shape, axes: Axes) -> Shape:
    """Return the shape ``image`` with its y and x axes set to ``size``."""
    shape = list(image)
    for axis, new_size in zip(opsrt.get_image_axes(len(image), axes), size, strict=True):
        if (
            image[axis] is not None
            and new_size is not None
            and (image[axis] == 0) != (new_size == 0)
        ):
            raise opsrt.ShapeError(
                f"'size' needs to be 0 where the image is empty and nowhere else, "
                f"got {size} for shape {image}"
            )
        shape[axis] = new_size
    return tuple(shape)


def _infer_fitted_shape(image: Shape, size: Size, preserve_aspect_ratio: bool, axes: Axes) -> Shape:
    """Return the resized shape, which fits inside ``size`` if ``preserve_aspect_ratio`` is set."""
    height, width = (image[axis] for axis in opsrt.get_image_axes(len(image), axes))
    if preserve_aspect_ratio and (height is None or width is None):
        return _infer_resized_shape(image, (None, None), axes)
    if not (preserve_aspect_ratio and height and width and all(size)):
        return _infer_resized_shape(image, size, axes)
    old_size = np.array([height, width], np.float32)
    fitted = np.rint((np.array(size, np.float32) / old_size).min() * old_size)
    clamped = (
        min(max(int(new_size), 1), max_size)
        for new_size, max_size in zip(fitted, size, strict=True)
    )
    return _infer_resized_shape(image, tuple(clamped), axes)


def select_grid(align_corners: bool, half_pixel_centers: bool = False) -> Grid:
    if align_corners and half_pixel_centers:
        raise opsrt.ArgumentError("'align_corners' and 'half_pixel_centers' cannot both be True")
    return "ends" if align_corners else "centres" if half_pixel_centers else "origin"


def _infer_aligned_shape(
    image: Shape, size: Size, align_corners: bool, half_pixel_centers: bool, axes: Axes
) -> Shape:
    select_grid(align_corners, half_pixel_centers)
    return _infer_resized_shape(image, size, axes)


def _get_taps_by_axis(
    image: Array, resized: Array, axes: Axes, recipe: TapsRecipe
) -> dict[int, opsrt.Taps]:
    """Return the taps of ``recipe`` from ``image`` to ``resized``, for the y and x axes."""
    return {
        axis: resize_taps.get_taps(image.shape[axis], resized.shape[axis], *recipe)
        for axis in opsrt.get_image_axes(image.ndim, axes)
    }


def _resize_into(image: Array, out: Array, axes: Axes, *recipe: Any) -> Array:
    return (
        opsrt.resample(image, _get_taps_by_axis(image, out, axes, recipe), out=out)
        if out.size
        else out
    )


def _compute_resize_vjp(grad: Array, image: Array, axes: Axes, *recipe: Any) -> Array:
    """Return the gradient of ``image``: ``grad`` resampled by the transposed taps of ``recipe``."""
    if not grad.size:
        return np.zeros_like(image)
    transposed_taps = {
        axis: taps.transposed for axis, taps in _get_taps_by_axis(image, grad, axes, recipe).items()
    }
    return opsrt.resample(grad, transposed_taps, dtype=image.dtype)


def _select_recipe(method: Method, antialias: bool) -> TapsRecipe:
    if method in ("nearest", "area") or (method in _UNFILTERED_RECIPES and not antialias):
        return _UNFILTERED_RECIPES[method]
    return resize_taps.build_filter_taps, method, antialias


@opsrt.op(
    shape=_infer_fitted_shape,
    dtype=lambda image, method: image if method == "nearest" else np.float32,
    batch=count_batch_axes,
)
def image_resize(
    image: opsrt.Numbers,
    size: Size,
    *,
    method: Annotated[Method, opsrt.Arg("i", codes=get_args(Method))] = "bilinear",
    antialias: Annotated[bool, opsrt.Arg("b", at=1)] = False,
    preserve_aspect_ratio: bool = False,
    axes: Axes = None,
    out: Array = opsrt.ALLOCATED,
) -> opsrt.Numbers:
    """Resize an image to ``size``, which is (height, width), as ``tf.image.resize`` does.

    The image is (H, W), (H, W, C) or (N, H, W, C); ``axes=(y, x)`` names any other layout. The
    result is float32 on the image's own scale, and is not clamped; ``"nearest"`` keeps the dtype.
    Pixels are aligned by their centres.

    ``antialias`` widens the filter when shrinking, as Pillow always does and OpenCV never does.
    ``"nearest"`` and ``"area"`` ignore it. ``preserve_aspect_ratio`` gives the largest image that
    fits inside ``size``, with no side below 1; ND4J keeps the height instead.

    Unlike in TensorFlow, a NaN or an infinity reaches only the outputs that give it some weight.
    OpenCV takes its size as (width, height), rounds to the image's dtype, and has a sharper cubic.

    >>> ops.image_resize(np.uint8([[0, 255]]), (1, 4))
    array([[  0.  ,  63.75, 191.25, 255.  ]], dtype=float32)
    >>> ops.image_resize(np.zeros((1080, 1920, 3)), (224, 224), preserve_aspect_ratio=True).shape
    (126, 224, 3)
    """
    return _resize_into(image, out, axes, *_select_recipe(method, antialias))


@image_resize.gradient("image")
def _(grad: Array, image: Array, method: Method, antialias: bool, axes: Axes) -> Array:
    return _compute_resize_vjp(grad, image, axes, *_select_recipe(method, antialias))


@opsrt.op(
    shape=_infer_aligned_shape,
    dtype=lambda image: np.float32 if image.kind in "iu" else image,
    batch=count_batch_axes,
)
def resize_bilinear(
    image: opsrt.Numbers,
    size: SizeOrArguments,
    *,
    align_corners: bool = False,
    half_pixel_centers: bool = False,
    axes: Axes = None,
    out: Array = opsrt.ALLOCATED,
) -> opsrt.Floats:
    """Resize to (height, width) by linear interpolation, as TensorFlow's ``ResizeBilinear`` does.

    Output ``i`` lies at ``i * old / new``. ``align_corners`` makes the first and last pixels
    coincide instead, and ``half_pixel_centers`` aligns as ``image_resize`` and OpenCV do. Layouts
    are those of ``image_resize``. Integers give float32. Floats keep their dtype, as in ND4J,
    where TensorFlow gives float32; positions are float32 in any case.

    >>> ops.resize_bilinear([[0.0, 12.0]], (1, 4))
    array([[ 0.,  6., 12., 12.]])
    >>> ops.resize_bilinear([[0.0, 12.0]], (1, 4), half_pixel_centers=True)
    array([[ 0.,  3.,  9., 12.]])
    """
    return _resize_into(
        image,
        out,
        axes,
        resize_taps.build_linear_taps,
        select_grid(align_corners, half_pixel_centers),
    )


@opsrt.op(shape=_infer_aligned_shape, dtype=lambda image: image, batch=count_batch_axes)
def resize_nearest_neighbor(
    image: opsrt.Numbers | opsrt.Bool,
    size: SizeOrArguments,
    *,
    align_corners: bool = False,
    half_pixel_centers: bool = False,
    axes: Axes = None,
    out: Array = opsrt.ALLOCATED,
) -> opsrt.Numbers | opsrt.Bool:
    """Resize to (height, width) by copying pixels, as TensorFlow's ``ResizeNearestNeighbor`` does.

    Layouts and flags are those of ``resize_bilinear``. A position is rounded down, but with
    ``align_corners`` to the nearest pixel, halves up. OpenCV's ``INTER_NEAREST`` also rounds down,
    but computes positions in float64, so for some sizes it selects an adjacent pixel. The dtype is
    kept, and may be bool too.

    >>> ops.resize_nearest_neighbor([[0, 1, 2, 3, 4, 5]], (1, 3))
    array([[0, 2, 4]])
    >>> ops.resize_nearest_neighbor([[0, 1, 2, 3, 4, 5]], (1, 3), half_pixel_centers=True)
    array([[1, 3, 5]])
    """
    return _resize_into(
        image,
        out,
        axes,
        resize_taps.build_nearest_taps,
        select_grid(align_corners, half_pixel_centers),
    )


@opsrt.op(shape=_infer_aligned_shape, dtype=lambda: np.float32, batch=count_batch_axes)
def resize_bicubic(
    image: opsrt.Numbers,
    size: Size,
    *,
    align_corners: bool = False,
    half_pixel_centers: bool = False,
    axes: Axes = None,
    out: Array = opsrt.ALLOCATED,
) -> opsrt.Float32:
    """Resize to (height, width) by cubic convolution, as TensorFlow's ``ResizeBicubic`` does.

    Layouts and flags are those of ``resize_bilinear``. The result is float32, and overshoots at
    edges. Positions are rounded to 1/1024 of a pixel. The cubic has a = -0.75, like OpenCV's, and
    the border is replicated; with ``half_pixel_centers`` it has a = -0.5, and taps outside the
    image are dropped. Sizes below 4, which ND4J rejects, work.

    >>> ops.resize_bicubic([[0, 0, 16, 16]], (1, 8))
    array([[ 0. , -1.5,  0. ,  8. , 16. , 17.5, 16. , 16. ]], dtype=float32)
    """
    return _resize_into(
        image,
        out,
        axes,
        resize_taps.build_cubic_taps,
        select_grid(align_corners, half_pixel_centers),
    )


@opsrt.op(shape=_infer_resized_shape, dtype=lambda: np.float32, batch=count_batch_axes)
def resize_area(
    image: opsrt.Numbers,
    size: SizeOrArguments,
    *,
    align_corners: bool = False,
    axes: Axes = None,
    out: Array = opsrt.ALLOCATED,
) -> opsrt.Float32:
    """Resize to (height, width) by averaging what each output covers, as ``ResizeArea`` does.

    Layouts are those of ``image_resize``, and the result is float32. ``align_corners`` makes the
    scale ``(old - 1) / (new - 1)``; an axis of one pixel is then repeated, where TensorFlow gives
    NaN. It has a gradient, which TensorFlow's lacks.

    >>> ops.resize_area([[0, 2, 4, 8]], (1, 2))
    array([[1., 6.]], dtype=float32)
    """
    return _resize_into(image, out, axes, resize_taps.build_area_taps, select_grid(align_corners))


@resize_area.gradient("image")
def _(grad: Array, image: Array, align_corners: bool, axes: Axes) -> Array:
    return _compute_resize_vjp(
        grad, image, axes, resize_taps.build_area_taps, select_grid(align_corners)
    )


def _register_gradient(op: opsrt.Op[..., Any], build: resize_taps.TapsBuilder) -> None:
    """Register the gradient rule of the resize ``op``, whose taps ``build`` creates."""

    @op.gradient("image")
    def _(
        grad: Array, image: Array, align_corners: bool, half_pixel_centers: bool, axes: Axes
    ) -> Array:
        return _compute_resize_vjp(
            grad, image, axes, build, select_grid(align_corners, half_pixel_centers)
        )


_register_gradient(resize_bilinear, resize_taps.build_linear_taps)
_register_gradient(resize_nearest_neighbor, resize_taps.build_nearest_taps)
_register_gradient(resize_bicubic, resize_taps.build_cubic_taps)


def _draw_call(draw: Any) -> dict[str, Any]:
    shape = draw.shape((2, 4))
    axes = draw.choice([None, None, (-2, -1), (1, 0), (0, -1)])
    size = tuple(shape[axis] and draw.size(1) for axis in opsrt.get_image_axes(len(shape), axes))
    return {"image": draw.array("image", shape), "size": size, "axes": axes}


for _op in image_resize, resize_bilinear, resize_nearest_neighbor, resize_bicubic, resize_area:
    _op.strategy(_draw_call)
