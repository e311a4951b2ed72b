"""``Resize`` and ``Upsample``, computed one axis at a time."""

import math
from collections.abc import Callable
from typing import Any, Literal, NamedTuple

import numpy as np

import opsrt
from opsrt import Array, ops
from opsrt.errors import ArgumentError
from opsrt.formats.importer.adapter_utils import cast
from opsrt.formats.importer.static_values import (
    require_array,
    require_axis_size,
    require_element_count,
    require_ints,
)
from opsrt.onnx.adapters.table import register

CoordinateMode = Literal[
    "half_pixel",
    "half_pixel_symmetric",
    "pytorch_half_pixel",
    "tf_half_pixel_for_nn",
    "align_corners",
    "asymmetric",
    "tf_crop_and_resize",
]
NearestMode = Literal["round_prefer_floor", "round_prefer_ceil", "floor", "ceil"]
AspectRatioPolicy = Literal["stretch", "not_larger", "not_smaller"]

_ROUNDING_FUNCTIONS: dict[NearestMode, Callable[[Array], Array]] = {
    "round_prefer_floor": lambda coordinates: np.ceil(coordinates - 0.5),
    "round_prefer_ceil": lambda coordinates: np.floor(coordinates + 0.5),
    "floor": np.floor,
    "ceil": np.ceil,
}


class _AxisScaling(NamedTuple):
    input_size: int
    output_size: int
    scale: float

    def map_coordinates(self, mode: CoordinateMode, start: float, end: float) -> Any:
        """Return the input coordinate of each output index. ``[start, end]`` is the crop."""
        input_size, output_size, scale = self
        opsrt.check_size([output_size, 8], float)
        indices: Array = np.arange(output_size, dtype=float)
        if mode in ("align_corners", "tf_crop_and_resize"):
            last = input_size - 1
            if output_size == 1:
                return indices if mode == "align_corners" else indices + (start + end) * last / 2
            return start * last + indices * (end - start) * last / (output_size - 1)
        if mode == "asymmetric" or (mode == "pytorch_half_pixel" and output_size == 1):
            return indices / scale
        offset = 0.0 if mode == "tf_half_pixel_for_nn" else -0.5
        if mode == "half_pixel_symmetric":
            offset += (input_size - output_size / scale) / 2
        return (indices + 0.5) / scale + offset


def _plan_from_scales(x: Any, axes: list[int], scales: Any, crops: bool) -> dict[int, _AxisScaling]:
    """Return the scaling of each axis that changes. Unless ``crops``, a scale of 1 does not."""
    scalings = {}
    for axis, scale in zip(axes, require_array(scales).astype(float).tolist(), strict=True):
        if not 0 < scale < math.inf:
            raise ArgumentError(f"'scales' must be positive and finite, got {scale}")
        if scale != 1 or crops:
            size = require_axis_size(x, axis)
            # The product is rounded to float32, so that 10 * float32(0.7) is 7 and not 6.
            scalings[axis] = _AxisScaling(size, int(np.float32(size * scale)), scale)
    return scalings


def _plan_from_sizes(
    x: Any, axes: list[int], sizes: Any, policy: AspectRatioPolicy
) -> dict[int, _AxisScaling]:
    scalings = {}
    for axis, output_size in zip(axes, require_ints(sizes), strict=True):
        size = require_axis_size(x, axis)
        scalings[axis] = _AxisScaling(size, output_size, output_size / size if size else 1.0)
    if policy == "stretch":
        return scalings
    scale = (min if policy == "not_larger" else max)(item.scale for item in scalings.values())
    return {
        axis: _AxisScaling(size, int(size * scale + 0.5), scale)
        for axis, (size, _, _) in scalings.items()
    }


def _compute_taps(
    coordinates: Array, kernel_scale: float, cubic_coefficient: float | None
) -> tuple[Array, Array]:
    """Return the input indices and weights for each of the ``coordinates``.

    The kernel is linear if ``cubic_coefficient`` is ``None``, and is widened by ``kernel_scale``.
    """
    radius = math.ceil((1 if cubic_coefficient is None else 2) * kernel_scale)
    opsrt.check_size([coordinates.size, 2 * radius], float)
    indices = np.floor(coordinates)[:, None] + np.arange(1 - radius, radius + 1)
    distance = np.abs(indices - coordinates[:, None]) / kernel_scale
    if cubic_coefficient is None:
        return indices, np.maximum(1 - distance, 0)
    inner = ((cubic_coefficient + 2) * distance - cubic_coefficient - 3) * distance * distance + 1
    outer = cubic_coefficient * (distance - 1) * (distance - 2) ** 2
    return indices, np.where(distance < 1, inner, np.where(distance < 2, outer, 0))


@register("Resize", since=11, op="weighted_gather")
def _convert_resize(
    x: Any,
    roi: Any = None,
    scales: Any = None,
    sizes: Any = None,
    *,
    mode: Literal["nearest", "linear", "cubic"] = "nearest",
    coordinate_transformation_mode: CoordinateMode = "half_pixel",
    nearest_mode: NearestMode = "round_prefer_floor",
    keep_aspect_ratio_policy: AspectRatioPolicy = "stretch",
    antialias: int = 0,
    axes: Any = None,
    cubic_coeff_a: float = -0.75,
    exclude_outside: int = 0,
    extrapolation_value: float = 0.0,
) -> Any:
    dtype, rank = x.dtype, x.ndim
    axes = [opsrt.axis_index(axis, rank) for axis in (range(rank) if axes is None else axes)]
    crops = coordinate_transformation_mode == "tf_crop_and_resize"
    bounds: Any = (
        require_array(roi).astype(float).reshape(2, -1).T if crops else [(0, 1)] * len(axes)
    )
    has_scales = scales is not None and require_element_count(scales) > 0
    if has_scales == (sizes is not None and require_element_count(sizes) > 0):
        raise ArgumentError("exactly one of 'scales' and 'sizes' is required")
    if has_scales:
        scalings = _plan_from_scales(x, axes, scales, crops)
    else:
        scalings = _plan_from_sizes(x, axes, sizes, keep_aspect_ratio_policy)
    is_extrapolated = np.array(False)
    for axis, (start, end) in zip(axes, bounds, strict=True):
        if axis not in scalings:
            continue
        size, output_size, scale = scalings[axis]
        coordinates = scalings[axis].map_coordinates(coordinate_transformation_mode, start, end)
        is_identity = np.array_equal(coordinates, np.arange(size)) or (scale == 1 and not crops)
        if size == output_size and is_identity:
            continue
        if crops:
            is_outside = ~((coordinates >= 0) & (coordinates <= size - 1))
            is_extrapolated = is_extrapolated | is_outside.reshape(-1, *[1] * (rank - 1 - axis))
            coordinates = np.where(is_outside, 0, coordinates)
        if mode == "nearest" or not output_size:
            indices = _ROUNDING_FUNCTIONS[nearest_mode](coordinates).clip(0, size - 1)
            x = ops.gather(x, indices.astype(int), axis)
            continue
        kernel_scale = max(1 / scale, 1) if antialias else 1
        cubic_coefficient = cubic_coeff_a if mode == "cubic" else None
        indices, weights = _compute_taps(coordinates, kernel_scale, cubic_coefficient)
        if exclude_outside:
            weights = np.where((indices >= 0) & (indices < size), weights, 0)
        weights = (weights / weights.sum(1, keepdims=True)).astype(np.result_type(dtype, "f"))
        x = ops.weighted_gather(x, indices.astype(int), weights, axis=axis)
    if is_extrapolated.any():
        x = ops.select(is_extrapolated, np.array(extrapolation_value).astype(x.dtype), x)
    if dtype.kind in "iu" and x.dtype != dtype:
        x = ops.clipbyvalue(ops.rint(x), np.iinfo(dtype).min, np.iinfo(dtype).max)
    return cast(x, dtype)


@register("Resize", since=10)
@register("Upsample", since=7)
def _convert_upsample(
    x: Any, scales: Any, *, mode: Literal["nearest", "linear"] = "nearest"
) -> Any:
    """ONNX leaves the rounding of ``"nearest"`` unspecified here. This follows ONNX Runtime."""
    scales = require_array(scales)
    passes: list[tuple[Array, NearestMode]] = [(scales, "floor")]
    if mode == "nearest":
        passes = [(np.minimum(scales, 1), "ceil"), (np.maximum(scales, 1), "floor")]
    for pass_scales, nearest_mode in passes:
        x = _convert_resize(
            x,
            scales=pass_scales,
            mode=mode,
            coordinate_transformation_mode="asymmetric",
            nearest_mode=nearest_mode,
        )
    return x
