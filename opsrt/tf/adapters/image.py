"""Color adjustments, resizing, patches and bounding boxes."""

from typing import Any, Literal

import numpy as np

from opsrt import get, ops
from opsrt.errors import FormatError
from opsrt.formats.importer.adapter_utils import cast
from opsrt.formats.importer.runtime_checks import RuntimeCheck, attach_check
from opsrt.formats.importer.static_values import require_array, require_int, require_ints
from opsrt.tf.adapters.table import TABLE, register

KernelType = Literal["triangle", "keyscubic", "lanczos3", "lanczos5", "gaussian", "mitchellcubic"]
_METHOD_BY_KERNEL_TYPE = {"triangle": "bilinear", "keyscubic": "bicubic"}

TABLE.register_direct_mappings(1, "RGBToHSV:rgb_to_hsv HSVToRGB:hsv_to_rgb")
TABLE.register_direct_mappings(
    2,
    "AdjustHue:adjust_hue AdjustSaturation:adjust_saturation AdjustContrastv2:adjust_contrast_v2 "
    "DrawBoundingBoxes:draw_bounding_boxes",
)


@register("DrawBoundingBoxesV2", op="draw_bounding_boxes")
def _convert_draw_bounding_boxes(images: Any, boxes: Any, colors: Any) -> Any:
    return ops.draw_bounding_boxes(images, boxes, colors)


def _register_resize(node_type: str, op_name: str, *, returns_float32: bool) -> None:
    def convert(
        images: Any, size: Any, *, align_corners: bool = False, half_pixel_centers: bool = False
    ) -> Any:
        if returns_float32 and images.dtype.kind not in "iu":  # the ops give integers float32
            images = cast(images, np.float32)
        options = {"align_corners": align_corners, "half_pixel_centers": half_pixel_centers}
        return get(op_name)(images, require_ints(size), **options)

    dtypes = ("float32",) if returns_float32 else ("T",)
    register(node_type, op=op_name, dtypes=dtypes, ranks=(4,))(convert)


_register_resize("ResizeBilinear", "resize_bilinear", returns_float32=True)
_register_resize("ResizeBicubic", "resize_bicubic", returns_float32=True)
_register_resize("ResizeNearestNeighbor", "resize_nearest_neighbor", returns_float32=False)


@register("ResizeArea", op="resize_area", dtypes=("float32",), ranks=(4,))
def _convert_resize_area(images: Any, size: Any, *, align_corners: bool = False) -> Any:
    return ops.resize_area(images, require_ints(size), align_corners=align_corners)


@register("ScaleAndTranslate", op="image_resize", dtypes=("float32",), ranks=(4,))
def _convert_scale_and_translate(
    images: Any,
    size: Any,
    scale: Any,
    translation: Any,
    *,
    kernel_type: KernelType = "lanczos3",
    antialias: bool = True,
) -> Any:
    """Only the nodes that ``tf.image.resize`` generates are supported."""
    method: Any = _METHOD_BY_KERNEL_TYPE.get(kernel_type, kernel_type)
    if require_array(translation).any():
        raise FormatError("'translation' must be zero")
    if kernel_type in _METHOD_BY_KERNEL_TYPE and not antialias:
        raise FormatError(f"kernel_type={kernel_type!r} is only supported with antialias=True")
    resized = ops.image_resize(images, require_ints(size), method=method, antialias=antialias)
    return attach_check(
        resized, RuntimeCheck("ScaleAndTranslate"), scale, size, ops.shape_of(images)
    )


@register("CropAndResize", op="crop_and_resize", dtypes=("float32",), ranks=(4,))
def _convert_crop_and_resize(
    images: Any,
    boxes: Any,
    box_indices: Any,
    size: Any,
    *,
    method: Literal["bilinear", "nearest"] = "bilinear",
    extrapolation_value: float = 0.0,
) -> Any:
    return ops.crop_and_resize(
        cast(images, np.float32),
        boxes,
        box_indices,
        require_ints(size),
        method=method,
        extrapolation_value=extrapolation_value,
    )


@register("ExtractImagePatches", op="extract_image_patches")
def _convert_extract_image_patches(
    images: Any, *, ksizes: Any, strides: Any, rates: Any, padding: Literal["SAME", "VALID"]
) -> Any:
    if any((sizes[0], sizes[3]) != (1, 1) for sizes in (ksizes, strides, rates)):
        raise FormatError("patches across the batch or the channels are not supported")
    return ops.extract_image_patches(
        images,
        sizes=ksizes[1:3],
        strides=strides[1:3],
        rates=rates[1:3],
        padding="same" if padding == "SAME" else "valid",
    )


def _register_suppression(node_type: str, op_name: str) -> None:
    def convert(
        boxes: Any, scores: Any, max_count: Any, max_overlap: Any, min_score: Any = -np.inf
    ) -> Any:
        thresholds = (require_array(value).item() for value in (max_overlap, min_score))
        return get(op_name)(boxes, scores, require_int(max_count), *thresholds)

    register(node_type, op=op_name, dtypes=("int32",), ranks=(1,))(convert)


_register_suppression("NonMaxSuppressionV2", "non_max_suppression")
_register_suppression("NonMaxSuppressionV3", "non_max_suppression_v3")
_register_suppression("NonMaxSuppressionWithOverlaps", "non_max_suppression_overlaps")
